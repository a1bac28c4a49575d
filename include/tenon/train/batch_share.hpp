// Cuts a rank's items out of a batch.
#pragma once

#include <tenon/train/batch_run.hpp>

namespace tenon::detail {

/// So many items, `step` apart.
struct Picks {
  std::size_t first;
  std::size_t count;
  std::size_t step;
};

/// Carried state stays on its rank, so then an item's rank must not depend on the batch's size.
inline Picks picks_of(const Group& group, std::size_t items, bool is_stateful) {
  const Share share = group.share_of(items);
  if (!is_stateful) return {share.first, share.size(), 1};
  return {static_cast<std::size_t>(group.rank()), share.size(),
          static_cast<std::size_t>(group.size())};
}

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

  std::vector<std::size_t> shape_of(int entry) const {
    const Extents shape = dimensions_.extents(tables_->entries[entry].shape);
    return {shape.extent, shape.extent + shape.rank};
  }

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
      : layout_(layout_of<sizeof...(Keys) + sizeof...(Arguments)>(fixed, batch.fields, arguments,
                                                                  item_axis_of<Keys...>)) {}

  const BatchLayout& layout() const { return layout_; }

  /// It owns the fields that it cuts, and refers to the others.
  template <class... Feeds>
  auto cut(const Record<Feeds...>& batch, Picks picks) const {
    if (picks.count != layout_.items()) layout_.require_item_axis();
    return hana::unpack(batch.fields, [&](const auto&... field) {
      return detail::record_of(this->cut_field(field, picks)...);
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

  template <std::size_t Count, class Fields, class Arguments>
  static BatchLayout layout_of(const Dimensions& fixed, const Fields& fields,
                               const Arguments& arguments, ItemAxis where) {
    Port ports[Count + 1]{};
    Port* next = ports;
    hana::for_each(fields, [&](const auto& field) { add_input(next, field); });
    hana::for_each(arguments, [&]<class Argument>(Argument* argument) {
      ArgumentOf<tables_of<Net>, std::remove_const_t<Argument>>::add(next, *argument);
    });
    return {tables_of<Net>, fixed, {ports, static_cast<int>(next - ports)}, where};
  }

  template <auto Key, class Data>
  static void add_input(Port*& next, [[maybe_unused]] const Feed<Key, Data>& field) {
    if constexpr (entry<Key> >= 0) ArgumentOf<tables_of<Net>, Feed<Key, Data>>::add(next, field);
  }

  /// A field that only a metric reads has its items first, if it has them at all.
  template <auto Key, class Data>
  std::optional<BatchLayout::Runs> runs_of(const Data& data, Picks picks) const {
    const std::size_t items = layout_.items();
    if (picks.count == items) return std::nullopt;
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
                  Picks picks, To to) const {
    if (!runs) {
      std::copy_n(from, size, to);
      return;
    }
    for (std::size_t run = 0; run < runs->outer; ++run) {
      for (std::size_t i = 0; i < picks.count && runs->inner > 0; ++i) {
        const auto skipped = (run * layout_.items() + picks.first + i * picks.step) * runs->inner;
        to = std::copy_n(std::next(from, static_cast<std::ptrdiff_t>(skipped)), runs->inner, to);
      }
    }
  }

  /// Flat data with no items would not show its other extents.
  template <auto Key>
  static constexpr bool needs_shape() {
    if (entry<Key> < 0) return false;
    const Extents shape = tables_of<Net>.shapes[tables_of<Net>.entries[entry<Key>].shape];
    return std::count_if(shape.extent, shape.extent + shape.rank,
                         [](Index each) { return each < 0; }) > 1;
  }

  template <class Array, auto Key, class Data>
  Feed<Key, Array> cut_array(const Data& data, std::vector<std::size_t> shape, Picks picks) const {
    const auto runs = runs_of<Key>(data, picks);
    if (runs) shape[static_cast<std::size_t>(runs->axis)] = picks.count;
    Array part;
    part.resize(shape);
    copy_share(first_element(data), std::size(data), runs, picks, part.data());
    return {std::move(part)};
  }

  template <auto Key, class Given>
  auto cut_field(const Feed<Key, Given>& field, [[maybe_unused]] Picks picks) const {
    using Data = std::remove_cvref_t<Given>;
    const Data& data = field.data;
    if constexpr (XExpression<Data>) {
      constexpr int rank = shown_shape<Data>.rank;
      using T = HostElement<Data>;
      using Array =
          std::conditional_t<rank == any_rank, xt::xarray<T>,
                             xt::xtensor<T, static_cast<std::size_t>(rank < 0 ? 0 : rank)>>;
      return cut_array<Array, Key>(data, {data.shape().begin(), data.shape().end()}, picks);
    } else if constexpr (FlatRange<const Data> && needs_shape<Key>()) {
      return cut_array<xt::xarray<HostElement<Data>>, Key>(data, layout_.shape_of(entry<Key>),
                                                           picks);
    } else if constexpr (FlatRange<const Data> || ListOfItems<Data>) {
      std::vector<std::remove_cv_t<std::iter_value_t<decltype(std::begin(data))>>> part;
      const auto runs = runs_of<Key>(data, picks);
      part.reserve(runs ? runs->outer * picks.count * runs->inner : std::size(data));
      copy_share(std::begin(data), std::size(data), runs, picks, std::back_inserter(part));
      return Feed<Key, decltype(part)>{std::move(part)};
    } else {
      if constexpr (entry<Key> >= 0) {
        if (picks.count != layout_.items() && layout_.runs_of(entry<Key>)) {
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
