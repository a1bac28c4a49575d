// Random numbers for one record of one epoch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <tenon/core/error.hpp>
#include <tenon/core/philox.hpp>
#include <tenon/data/uniform.hpp>

namespace tenon {

/// A generator whose numbers depend on its arguments alone. It works with <random>'s distributions,
/// but only its own members give the same numbers on every platform.
class RecordRandom {
 public:
  using result_type = std::uint64_t;

  explicit RecordRandom(std::uint64_t seed, std::uint64_t epoch = 0, std::uint64_t position = 0)
      : key_(detail::random_bits(seed ^ stream, position, epoch)) {}

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }
  result_type operator()() { return detail::random_bits(key_, drawn_++, 0); }

  /// From 0 to `bound` - 1.
  std::size_t below(std::size_t bound) {
    if (bound == 0) detail::fail("there is no random number below 0");
    return static_cast<std::size_t>(detail::uniform_below(bound, *this));
  }

  double uniform(double low = 0, double high = 1) {
    return low + (high - low) * detail::uniform_fraction((*this)());
  }

  bool chance(double probability) { return uniform() < probability; }

 private:
  // Keeps the numbers unrelated to the weights and masks of a model with the same seed.
  static constexpr std::uint64_t stream = 0x7265636F7264;  // "record"

  std::uint64_t key_;
  std::uint64_t drawn_ = 0;
};

}  // namespace tenon
