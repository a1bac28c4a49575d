// Items in memory, to split, shuffle and batch.
#pragma once

#include <cmath>
#include <iterator>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <tenon/data/batch_options.hpp>
#include <tenon/data/batches.hpp>
#include <tenon/data/bucketing.hpp>
#include <tenon/data/padding.hpp>
#include <tenon/data/record.hpp>
#include <tenon/data/shuffle.hpp>
#include <vector>

namespace tenon {

struct ShuffleOptions {
  std::uint64_t seed = 0;
  bool drop_last = false;
};

struct SplitOptions {
  std::uint64_t seed = 0;
  /// Otherwise the second part is the last items, as for a time series.
  bool shuffle = true;
};

namespace detail {

inline std::vector<std::size_t> shuffled(const std::vector<std::size_t>& items, ShuffleKey key) {
  std::vector<std::size_t> order = shuffled_indices(items.size(), key);
  for (std::size_t& item : order) item = items[item];
  return order;
}

template <class Data>
concept ColumnData = HostArray<Data> || is_ragged<std::remove_cvref_t<Data>>;

template <class Array, auto... LengthKey>
auto as_column(Ragged<Array, LengthKey...> sequences) {
  return sequences;
}

/// A row-major array whose first axis counts the items. Its rank is fixed if that of `Data` is.
template <HostArray Data>
auto as_column(Data&& data) {
  using T = HostElement<Data>;
  constexpr int rank = shown_shape<std::remove_cvref_t<Data>>.rank;
  if constexpr (rank == flat) {
    auto column = xt::xtensor<T, 1>::from_shape({std::size(data)});
    std::copy_n(std::begin(data), column.size(), column.data());
    return column;
  } else if constexpr (rank == any_rank) {
    return xt::xarray<T>(std::forward<Data>(data));
  } else {
    return xt::xtensor<T, std::size_t{rank}>(std::forward<Data>(data));
  }
}

template <class... Key>
struct NoSequencesToBucket {
  static_assert(never<Key...>, "tenon: batches are bucketed by a field that was made with padded");
};

/// Copies and parts share their arrays.
template <class Columns>
class ItemsInMemory {
 public:
  ItemsInMemory(std::shared_ptr<const Columns> columns, ItemList items)
      : columns_(std::move(columns)), items_(std::move(items)) {}

  std::size_t size() const { return items_->size(); }

  /// The items in their order.
  Batches<Columns> batches(std::size_t batch_size, BatchOptions options = {}) const {
    return {columns_, items_, batch_size, options.drop_last};
  }

  /// A function from an epoch's number to its batches. It is no range itself, so that no epoch
  /// repeats an order by accident.
  auto shuffled_batches(std::size_t batch_size, ShuffleOptions options = {}) const {
    batches(batch_size);  // Refuses a wrong size now.
    return [all = *this, batch_size, options](std::integral auto epoch) {
      const ShuffleKey key{options.seed, static_cast<std::uint64_t>(epoch)};
      return Batches<Columns>(all.columns_, item_list(shuffled(*all.items_, key)), batch_size,
                              options.drop_last);
    };
  }

  /// The same, but the items of a batch have similar lengths in the `padded` field `Key`.
  template <Name Key>
  auto bucketed_batches(std::size_t batch_size, BucketOptions options = {}) const {
    batches(batch_size);
    check_count("the pool of batches", options.pool);
    std::vector<std::size_t> lengths;
    const auto& column = tenon::get<Key>(*columns_);
    if constexpr (is_ragged<std::remove_cvref_t<decltype(column)>>) {
      for (const std::size_t item : *items_) lengths.push_back(column.length(item));
    } else if constexpr (Columns::position(Key.text) >= 0) {
      report(NoSequencesToBucket<ShownKey<Key>>{});
    }
    return
        [all = *this, lengths = std::move(lengths), batch_size, options](std::integral auto epoch) {
          const BucketKey key{options.seed, static_cast<std::uint64_t>(epoch), options.pool};
          std::vector<std::size_t> order = bucketed_order(lengths, batch_size, key);
          for (std::size_t& item : order) item = (*all.items_)[item];
          return Batches<Columns>(all.columns_, item_list(std::move(order)), batch_size,
                                  options.drop_last);
        };
  }

  /// For a stateful model, where the items are the steps of one long sequence. It is cut into
  /// `streams` equal parts, and each batch is [steps, streams, ...], with the next `steps` items of
  /// each. The last batch may be shorter, and fewer than `streams` items are left over.
  auto stream_batches(std::size_t streams, std::size_t steps) const {
    check_count("the number of streams", streams);
    check_count("the number of steps", steps);
    const std::size_t length = size() / streams;
    if (length == 0) fail(size(), " items are too few for ", streams, " streams");
    const auto batch_at = [all = *this, streams, steps, length](std::size_t index) {
      std::vector<std::size_t> items;
      for (std::size_t step = index * steps; step < std::min(length, (index + 1) * steps); ++step) {
        for (std::size_t row = 0; row < streams; ++row)
          items.push_back((*all.items_)[row * length + step]);
      }
      return boost::hana::unpack(detail::take_items(*all.columns_, items).fields,
                                 [&](const auto&... field) {
                                   return detail::record_of(detail::by_steps(field, streams)...);
                                 });
    };
    return std::views::iota(std::size_t{0}, (length + steps - 1) / steps) |
           std::views::transform(batch_at);
  }

  /// Every `count`th item, from the one at `index` on.
  ItemsInMemory shard(std::size_t count, std::size_t index) const {
    check_shard(count, index);
    std::vector<std::size_t> items;
    for (std::size_t at = index; at < size(); at += count) items.push_back((*items_)[at]);
    return {columns_, item_list(std::move(items))};
  }

  /// The items at these positions, in this order.
  ItemsInMemory subset(std::span<const std::size_t> positions) const {
    std::vector<std::size_t> items;
    items.reserve(positions.size());
    for (const std::size_t at : positions) {
      if (at >= size()) fail("there is no item ", at, " among ", size());
      items.push_back((*items_)[at]);
    }
    return {columns_, item_list(std::move(items))};
  }

  /// Two parts with no item in common, each in the old order. The second has this share of them.
  std::pair<ItemsInMemory, ItemsInMemory> split(double share, SplitOptions options = {}) const {
    if (const bool valid = share > 0 && share < 1; !valid)
      fail("the share to split off must lie between 0 and 1");
    const auto count = static_cast<std::size_t>(std::llround(share * static_cast<double>(size())));
    if (count == 0 || count == size())
      fail("a share of ", std::to_string(share), " of ", size(), " items leaves one part empty");
    // No epoch has this number, so the split is unrelated to their orders.
    std::vector<std::size_t> items =
        options.shuffle ? shuffled(*items_, {options.seed, ~std::uint64_t{0}}) : *items_;
    const auto middle = items.end() - static_cast<std::ptrdiff_t>(count);
    std::sort(items.begin(), middle);
    std::sort(middle, items.end());
    return {{columns_, item_list({items.begin(), middle})},
            {columns_, item_list({middle, items.end()})}};
  }

 private:
  std::shared_ptr<const Columns> columns_;
  ItemList items_;
};

struct ColumnLength {
  const char* name;
  std::size_t items;
};

template <auto Key, class Column>
ColumnLength length_of(const Feed<Key, Column>& column) {
  if constexpr (is_ragged<Column>) {
    return {Key.text, column.data.size()};
  } else {
    if (column.data.dimension() == 0)
      fail("a dataset's '", Key.text, "' has no axis to count items along");
    return {Key.text, column.data.shape()[0]};
  }
}

inline ItemList all_items(std::initializer_list<ColumnLength> columns) {
  const ColumnLength& first = *columns.begin();
  for (const ColumnLength& column : columns) {
    if (column.items != first.items) {
      fail("a dataset's '", first.name, "' has ", first.items, " items, but '", column.name,
           "' has ", column.items, "; a flat range counts as one number an item");
    }
  }
  std::vector<std::size_t> items(first.items);
  std::iota(items.begin(), items.end(), std::size_t{0});
  return item_list(std::move(items));
}

}  // namespace detail

/// Takes an array for each input, with the items along its first axis, or `padded` sequences.
/// It copies those that are not moved in.
///
///     auto [training, held_out] =
///         dataset(feed<"image">(images), feed<"label">(labels)).split(0.1);
template <auto... Keys, detail::ColumnData... Data>
  requires(sizeof...(Data) > 0)
// NOLINTNEXTLINE(performance-unnecessary-value-param): arrays are moved out of them.
auto dataset(detail::Feed<Keys, Data>... feeds) {
  auto columns =
      detail::record_of(detail::Feed<Keys, decltype(detail::as_column(std::declval<Data>()))>{
          detail::as_column(std::forward<Data>(feeds.data))}...);
  auto items = boost::hana::unpack(columns.fields, [](const auto&... field) {
    return detail::all_items({detail::length_of(field)...});
  });
  using Columns = decltype(columns);
  return detail::ItemsInMemory<Columns>(std::make_shared<const Columns>(std::move(columns)),
                                        std::move(items));
}

}  // namespace tenon
