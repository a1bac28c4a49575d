// Computes the first value of a variable. An element depends only on the seed, the variable's name
// and its own position, so adding a layer leaves the others as they were.
#pragma once

#include <cmath>
#include <numbers>
#include <tenon/core/philox.hpp>
#include <tenon/graph/op.hpp>
#include <tenon/runtime/device.hpp>
#include <tenon/runtime/dimensions.hpp>

namespace tenon::detail {

class InitialValues {
 public:
  InitialValues(const Tables& tables, const Dimensions& dimensions, int entry,
                const ModelOptions& options)
      : numbers_(tables.numbers),
        options_(options),
        key_(tables.entries[entry].hash),
        initializer_(tables.entries[entry].initializer) {
    // A constant is part of the graph, so all its models agree on it.
    if (tables.entries[entry].role == Role::constant) options_.seed = 0;
    if (initializer_.distribution != Distribution::fan_in) return;
    const Index fan = initializer_.reference == 0
                          ? dimensions.elements(tables.entries[entry].shape, ~axis_bit(0))
                          : dimensions.compute(initializer_.reference);
    const double bound = fan > 0 ? 1 / std::sqrt(static_cast<double>(fan)) : 0;
    initializer_ = init::uniform(-bound, bound);
  }

  /// The element at a row-major position.
  template <Element T>
  T at(Index position) const {
    switch (initializer_.distribution) {
      case Distribution::fill:
        return static_cast<T>(initializer_.a);
      case Distribution::listed:
        return literal_value<T>(numbers_[static_cast<int>(initializer_.reference + position)]);
      case Distribution::seed:
        return static_cast<T>(random_bits(options_.seed, options_.rank, 0));
      default:
        return static_cast<T>(std::integral<T> ? std::floor(draw(position)) : draw(position));
    }
  }

 private:
  double draw(Index position) const {
    const auto words = philox(key_, static_cast<std::uint64_t>(position), options_.seed);
    const auto fraction = [](std::uint64_t high, std::uint64_t low) {
      return static_cast<double>(((high << 32U) | low) >> 11U) * 0x1p-53;
    };
    const double first = fraction(words.w0, words.w1);
    if (initializer_.distribution == Distribution::uniform) {
      return initializer_.a + (initializer_.b - initializer_.a) * first;
    }
    const double radius = std::sqrt(-2 * std::log1p(-first));  // Box and Muller
    const double angle = 2 * std::numbers::pi * fraction(words.w2, words.w3);
    return initializer_.a + initializer_.b * radius * std::cos(angle);
  }

  Span<std::int64_t> numbers_;
  ModelOptions options_;
  std::uint64_t key_;
  Initializer initializer_;
};

}  // namespace tenon::detail
