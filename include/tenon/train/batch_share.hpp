// Cuts a rank's items out of a batch.
#pragma once

#include <tenon/train/batch_run.hpp>

namespace tenon::detail {

/// The extents of a batch's fields, as a run would find them.
class BatchLayout {
 public:
  /// Of a field that holds the items: `items` runs of `inner` elements, `outer` times over.
  struct Runs {
    int axis;
    std::size_t outer;
    std::size_t inner;
  };

  BatchLayout(const Tables& tables, const Dimensions& fixed, Span<Port> ports, ItemAxis where)
      : tables_(&tables), dimensions_(tables) {
    dimensions_.reset(fixed);
    dimensions_.bind(ports, 0);
    if (where.shape < 0) return;
    symbol_ = tables.shapes[where.shape].extent[where.axis];
    items_ = static_cast<std::size_t>(dimensions_.compute(symbol_));
  }

  /// A graph with no axis for them takes one item at a time.
  std::size_t items() const { return items_; }

  void require_item_axis() const {
    if (symbol_ < 0) return;
    fail("no input has the dimension batch, so ranks can't share a batch or go without one; give ",
         "each rank equally many of its own, as per_rank(batches)");
  }

  /// Nothing for an input that is the same for all items.
  std::optional<Runs> runs_of(int entry) const {
    const int shape = tables_->entries[entry].shape;
    const Extents& extents = tables_->shapes[shape];
    const DimensionSet of_items = dimensions_in(symbol_) & ~tables_->variable_dimensions();
    std::optional<Runs> found;
    for (int axis = 0; axis < extents.rank; ++axis) {
      if ((dimensions_in(extents.extent[axis]) & of_items) == 0) continue;
      if (found || extents.extent[axis] != symbol_) {
        fail("input '", tables_->name(entry),
             "' has no single axis of items, so ranks can't share ",
             "it; give each rank equally many batches of its own, as per_rank(batches)");
      }
      found = {axis, static_cast<std::size_t>(dimensions_.elements(shape, all_axes(axis))),
               static_cast<std::size_t>(dimensions_.elements(shape, ~all_axes(axis + 1)))};
    }
    return found;
  }

 private:
  DimensionSet dimensions_in(Index extent) const {
    return extent < 0 ? tables_->symbols[static_cast<int>(~extent)].dimensions : 0;
  }

  const Tables* tables_;
  Dimensions dimensions_;
  Index symbol_ = 0;
  std::size_t items_ = 1;
};

template <class Data>
concept ListOfItems =
    std::ranges::random_access_range<const Data> && std::ranges::sized_range<const Data> &&
    !std::convertible_to<const Data&, std::string_view>;

/// Cuts the fields of records, for runs of `Net`.
template <class Net>
class BatchCutter {
 public:
  template <auto... Keys, class... Data, class... Arguments>
  BatchCutter(const Dimensions& fixed, const Record<Feed<Keys, Data>...>& batch,
              const hana::tuple<Arguments*...>& arguments)
      : layout_(hana::unpack(batch.fields, [&](const auto&... field) {
          return hana::unpack(arguments, [&](Arguments*... more) {
            Port ports[sizeof...(Keys) + sizeof...(more) + 1]{};
            Port* next = ports;
            (add_input(next, field), ...);
            (ArgumentOf<tables_of<Net>, std::remove_const_t<Arguments>>::add(next, *more), ...);
            return BatchLayout(tables_of<Net>, fixed, {ports, static_cast<int>(next - ports)},
                               item_axis_of<Keys...>);
          });
        })) {}

  const BatchLayout& layout() const { return layout_; }

  /// It owns the fields that it cuts, and refers to the others.
  template <class... Feeds>
  auto cut(const Record<Feeds...>& batch, Share share) const {
    if (share.size() != layout_.items()) layout_.require_item_axis();
    return hana::unpack(batch.fields, [&](const auto&... field) {
      return detail::record_of(this->cut_field(field, share)...);
    });
  }

 private:
  template <auto Key>
  static constexpr int entry = tables_of<Net>.find(Space::inputs, Key.text);

  static constexpr ItemAxis item_axis_among(std::initializer_list<int> entries) {
    Vec<int> inputs;
    for (const int each : entries) {
      if (each >= 0) inputs.push(each);
    }
    return item_axis(tables_of<Net>, inputs);
  }
  template <auto... Keys>
  static constexpr ItemAxis item_axis_of = item_axis_among({entry<Keys>...});

  template <auto Key, class Data>
  static void add_input(Port*& next, [[maybe_unused]] const Feed<Key, Data>& field) {
    if constexpr (entry<Key> >= 0) ArgumentOf<tables_of<Net>, Feed<Key, Data>>::add(next, field);
  }

  /// A field that only a metric reads has its items first, if it has them at all.
  template <auto Key, class Data>
  std::optional<BatchLayout::Runs> runs_of(const Data& data, Share share) const {
    const std::size_t items = layout_.items();
    if (share.size() == items) return std::nullopt;
    if constexpr (entry<Key> >= 0) {
      return layout_.runs_of(entry<Key>);
    } else {
      bool has_items = std::size(data) % items == 0;
      if constexpr (XExpression<Data>) has_items = data.dimension() > 0 && data.shape()[0] == items;
      if (!has_items) return std::nullopt;
      return BatchLayout::Runs{0, 1, std::size(data) / items};
    }
  }

  template <class From, class To>
  void copy_share(From from, std::size_t size, const std::optional<BatchLayout::Runs>& runs,
                  Share share, To to) const {
    if (!runs) {
      std::copy_n(from, size, to);
      return;
    }
    for (std::size_t run = 0; run < runs->outer && share.size() * runs->inner > 0; ++run) {
      const auto skipped = (run * layout_.items() + share.first) * runs->inner;
      to = std::copy_n(std::next(from, static_cast<std::ptrdiff_t>(skipped)),
                       share.size() * runs->inner, to);
    }
  }

  template <auto Key, class Given>
  auto cut_field(const Feed<Key, Given>& field, [[maybe_unused]] Share share) const {
    using Data = std::remove_cvref_t<Given>;
    const Data& data = field.data;
    if constexpr (XExpression<Data>) {
      constexpr int rank = shown_shape<Data>.rank;
      using T = HostElement<Data>;
      using Array = std::conditional_t<rank == any_rank, xt::xarray<T>,
                                       xt::xtensor<T, std::size_t{std::max(rank, 0)}>>;
      const auto runs = runs_of<Key>(data, share);
      std::vector<std::size_t> shape(data.shape().begin(), data.shape().end());
      if (runs) shape[static_cast<std::size_t>(runs->axis)] = share.size();
      Array part;
      part.resize(shape);
      copy_share(first_element(data), data.size(), runs, share, part.data());
      return Feed<Key, Array>{std::move(part)};
    } else if constexpr (FlatRange<const Data> || ListOfItems<Data>) {
      std::vector<std::remove_cv_t<std::iter_value_t<decltype(std::begin(data))>>> part;
      const auto runs = runs_of<Key>(data, share);
      part.reserve(runs ? runs->outer * share.size() * runs->inner : std::size(data));
      copy_share(std::begin(data), std::size(data), runs, share, std::back_inserter(part));
      return Feed<Key, decltype(part)>{std::move(part)};
    } else {
      if constexpr (entry<Key> >= 0) {
        if (share.size() != layout_.items() && layout_.runs_of(entry<Key>)) {
          fail("'", Key.text,
               "' is on the device, so ranks can't share it; give each rank equally ",
               "many batches of its own, as per_rank(batches)");
        }
      }
      return Feed<Key, const Data&>{data};
    }
  }

  BatchLayout layout_;
};

}  // namespace tenon::detail
