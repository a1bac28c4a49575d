// Gathers some items of a dataset's columns into records.
#pragma once

#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <tenon/data/bucketing.hpp>
#include <tenon/data/padding.hpp>
#include <tenon/data/record.hpp>
#include <vector>

namespace tenon::detail {

using ItemList = std::shared_ptr<const std::vector<std::size_t>>;

inline ItemList item_list(std::vector<std::size_t> items) {
  return std::make_shared<const std::vector<std::size_t>>(std::move(items));
}

template <auto Key, class Column>
auto take_rows(const Feed<Key, Column>& field, std::span<const std::size_t> items) {
  const Column& column = field.data;
  auto shape = column.shape();
  const std::size_t width = column.size() / std::max<std::size_t>(shape[0], 1);
  shape[0] = items.size();
  Column rows(shape);
  auto* next = rows.data();
  for (const std::size_t item : items)
    next = std::copy_n(column.data() + item * width, width, next);
  return detail::record_of(Feed<Key, Column>{std::move(rows)});
}

template <auto Key, class Array, auto... LengthKey>
auto take_rows(const Feed<Key, Ragged<Array, LengthKey...>>& field,
               std::span<const std::size_t> items) {
  PaddedSequences<Array> rows = field.data.pad(items);
  return detail::record_of(Feed<Key, Array>{std::move(rows.values)},
                           Feed<LengthKey, decltype(rows.lengths)>{std::move(rows.lengths)}...);
}

template <class... Feeds>
auto take_items(const Record<Feeds...>& columns, std::span<const std::size_t> items) {
  return boost::hana::unpack(columns.fields, [&](const auto&... field) {
    return detail::joined(detail::take_rows(field, items)...);
  });
}

/// Splits the first axis into [steps, streams].
template <auto Key, class Column>
auto by_steps(const Feed<Key, Column>& field, std::size_t streams) {
  std::vector<std::size_t> shape(field.data.shape().begin(), field.data.shape().end());
  shape[0] /= streams;
  shape.insert(shape.begin() + 1, streams);
  using T = typename Column::value_type;
  constexpr int rank = shown_shape<Column>.rank;
  using Split = std::conditional_t<rank == any_rank, xt::xarray<T>,
                                   xt::xtensor<T, std::size_t{std::max(rank, 0) + 1}>>;
  Split values;
  values.resize(shape);
  std::copy_n(field.data.data(), values.size(), values.data());
  return Feed<Key, Split>{std::move(values)};
}

/// A range of records, each made when it is read.
template <class Columns>
class Batches : public std::ranges::view_base {
 public:
  using Batch = decltype(detail::take_items(std::declval<const Columns&>(), {}));

  class Iterator {
   public:
    using value_type = Batch;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    Iterator(const Batches* batches, std::size_t index) : batches_(batches), index_(index) {}

    Batch operator*() const { return (*batches_)[index_]; }
    Iterator& operator++() { return *this = {batches_, index_ + 1}; }
    Iterator operator++(int) { return std::exchange(*this, {batches_, index_ + 1}); }
    bool operator==(const Iterator&) const = default;

   private:
    const Batches* batches_ = nullptr;
    std::size_t index_ = 0;
  };

  Batches(std::shared_ptr<const Columns> columns, ItemList items, std::size_t batch_size,
          bool drop_last)
      : columns_(std::move(columns)), items_(std::move(items)), batch_size_(batch_size) {
    check_count("the batch size", batch_size);
    size_ = (items_->size() + (drop_last ? 0 : batch_size - 1)) / batch_size;
  }

  std::size_t size() const { return size_; }
  Iterator begin() const { return {this, 0}; }
  Iterator end() const { return {this, size_}; }

  Batch operator[](std::size_t index) const {
    if (index >= size_) fail("there is no batch ", index, " among ", size_);
    const auto rest = std::span(*items_).subspan(index * batch_size_);
    return detail::take_items(*columns_, rest.first(std::min(batch_size_, rest.size())));
  }

  /// Lets a resumed epoch see that it would not go on as it began.
  std::string order() const {
    std::uint64_t hash = 0;
    for (const std::size_t item : *items_) hash = (hash ^ item) * hash_factor + 1;
    return join(items_->size(), " items, ", batch_size_, " at a time, in order ", hash >> 40U);
  }

 private:
  std::shared_ptr<const Columns> columns_;
  ItemList items_;
  std::size_t batch_size_;
  std::size_t size_ = 0;
};

}  // namespace tenon::detail
