// Batches of items of similar length, which need little padding.
#pragma once

#include <algorithm>
#include <iterator>
#include <span>
#include <tenon/core/error.hpp>
#include <tenon/data/counts.hpp>
#include <tenon/data/shuffle.hpp>

namespace tenon {
namespace detail {

inline constexpr std::size_t default_pool = 50;

}  // namespace detail

struct BucketKey {
  std::uint64_t seed = 0;
  std::uint64_t epoch = 0;
  /// How many batches' items are sorted together. More save padding, and fewer mix better.
  std::size_t pool = detail::default_pool;
};

namespace detail {

/// The items of one batch after another. Only the last batch may be smaller.
inline std::vector<std::size_t> bucketed_order(std::span<const std::size_t> lengths,
                                               std::size_t batch_size, const BucketKey& key) {
  check_count("the batch size", batch_size);
  check_count("the pool of batches", key.pool);
  const std::size_t count = lengths.size();
  const std::size_t whole = count / batch_size;
  const auto draw = [&](std::size_t size, std::uint64_t stream) {
    return shuffled_indices(size, {key.seed ^ (stream << 62U), key.epoch});
  };
  std::vector<std::size_t> items = draw(count, 0);
  const auto batch = [&](std::size_t index) {
    return items.begin() + static_cast<std::ptrdiff_t>(std::min(index * batch_size, count));
  };
  // Equal lengths keep their shuffled order. Clang 19 warns inside libstdc++ 12's stable_sort.
  std::vector<std::size_t> place(count);
  for (std::size_t i = 0; i < count; ++i) place[items[i]] = i;
  const auto is_shorter = [&](std::size_t a, std::size_t b) {
    return lengths[a] != lengths[b] ? lengths[a] < lengths[b] : place[a] < place[b];
  };
  std::size_t last_pool = 0;
  for (std::size_t first = 0; first < whole; first += key.pool) {
    last_pool = first;
    const bool is_last = whole - first <= key.pool;
    std::sort(batch(first), is_last ? items.end() : batch(first + key.pool), is_shorter);
  }

  // The smaller batch comes from anywhere in its pool, or `drop_last` would drop the longest items.
  const std::size_t gap = last_pool + draw(whole - last_pool + 1, 1)[0];
  std::rotate(batch(gap), batch(gap) + (items.end() - batch(whole)), items.end());

  std::vector<std::size_t> order;
  order.reserve(count);
  for (const std::size_t index : draw(whole, 2))
    order.insert(order.end(), batch(index), batch(index + 1));
  order.insert(order.end(), batch(whole), items.end());
  return order;
}

}  // namespace detail

/// Batches of indices into `lengths`, with each index in exactly one. Only the last may be smaller.
/// They depend on the arguments alone, on every platform.
///
///     for (const auto& items : bucketed_indices(lengths, 32, {.seed = 1, .epoch = epoch})) ...
template <class Lengths>
  requires std::integral<std::iter_value_t<decltype(std::begin(std::declval<const Lengths&>()))>>
[[nodiscard]] std::vector<std::vector<std::size_t>> bucketed_indices(const Lengths& lengths,
                                                                     std::size_t batch_size,
                                                                     BucketKey key) {
  std::vector<std::size_t> sizes;
  for (const auto length : lengths) {
    if (std::cmp_less(+length, 0))
      detail::fail("item ", sizes.size(), " has the negative length ", length);
    sizes.push_back(static_cast<std::size_t>(length));
  }
  std::vector<std::vector<std::size_t>> batches;
  for (const std::size_t item : detail::bucketed_order(sizes, batch_size, key)) {
    if (batches.empty() || batches.back().size() == batch_size) batches.emplace_back();
    batches.back().push_back(item);
  }
  return batches;
}

}  // namespace tenon
