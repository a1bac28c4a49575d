// The order in which an epoch visits its items. std::shuffle differs between standard libraries,
// and a generator's state would have to be saved to resume a run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <tenon/core/philox.hpp>
#include <tenon/data/uniform.hpp>
#include <utility>
#include <vector>

namespace tenon {

struct ShuffleKey {
  std::uint64_t seed = 0;
  std::uint64_t epoch = 0;
};

/// The numbers 0 to `count` - 1 in a uniformly random order that depends on the arguments alone,
/// on every platform.
///
///     for (std::size_t item : shuffled_indices(60'000, {.seed = 1, .epoch = epoch})) ...
[[nodiscard]] inline std::vector<std::size_t> shuffled_indices(std::size_t count, ShuffleKey key) {
  // Keeps the order unrelated to the weights and masks of a model with the same seed.
  constexpr std::uint64_t stream = 0x73687566666C65;  // "shuffle"
  std::uint64_t position = 0;
  const auto next_bits = [&] {
    return detail::random_bits(key.seed ^ stream, position++, key.epoch);
  };

  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), std::size_t{0});
  for (std::size_t left = count; left > 1; --left) {  // Fisher-Yates.
    const auto chosen = static_cast<std::size_t>(detail::uniform_below(left, next_bits));
    std::swap(order[left - 1], order[chosen]);
  }
  return order;
}

}  // namespace tenon
