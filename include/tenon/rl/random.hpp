#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <tenon/core/philox.hpp>
#include <tenon/data/uniform.hpp>
#include <tenon/io/saved_state.hpp>
#include <tenon/rl/option_ranges.hpp>

namespace tenon::rl {

/// Random numbers that depend only on the seed and on how many came before, so they can be saved.
class Random {
 public:
  explicit Random(std::uint64_t seed = 0) : seed_(seed) {}

  std::uint64_t bits() { return detail::random_bits(seed_, drawn_++, stream); }

  /// From 0 to `bound` - 1.
  template <std::integral T>
  T below(T bound) {
    if (bound < 1) detail::fail("there is no random number from 0 to below ", bound);
    return static_cast<T>(
        detail::uniform_below(static_cast<std::uint64_t>(bound), [this] { return bits(); }));
  }

  double uniform(double low = 0, double high = 1) {
    if (!std::isfinite(low) || !std::isfinite(high)) {
      detail::fail("there is no uniform number from ", detail::exact_text(low), " to ",
                   detail::exact_text(high));
    }
    return std::lerp(low, high, detail::uniform_fraction(bits()));
  }

  /// With mean 0 and variance 1, by Box and Muller.
  double normal() {
    const double radius = std::sqrt(-2 * std::log1p(-uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  bool chance(double probability) {
    detail::require_share("the probability", probability);
    return uniform() < probability;
  }

  void persist(SavedState& saved) {
    saved.keep("random.seed", seed_);
    saved.keep("random.drawn", drawn_);
  }

 private:
  // Keeps the numbers unrelated to the weights and masks of a model with the same seed.
  static constexpr std::uint64_t stream = 0x6578706C6F7265;  // "explore"

  std::uint64_t seed_;
  std::uint64_t drawn_ = 0;
};

}  // namespace tenon::rl
