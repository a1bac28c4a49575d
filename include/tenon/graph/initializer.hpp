// The first values of parameters and state.
#pragma once

#include <cstdint>
#include <tenon/core/platform.hpp>

namespace tenon {
namespace detail {

enum class Distribution : std::uint8_t { fill, uniform, normal, fan_in, listed, seed };

struct Initializer {
  // Not an aggregate, or it would compete with a braced list of values.
  Initializer() = default;

  constexpr Initializer(Distribution kind, double first, double second, Index index)
      : distribution(kind), a(first), b(second), reference(index) {}

  Distribution distribution;
  double a;
  double b;
  /// fan_in: the extent to scale by, or 0 for the product of all but the first.
  /// listed: where the values start in the table of numbers.
  Index reference;
};

}  // namespace detail

namespace init {

constexpr detail::Initializer constant(double value) {
  return {detail::Distribution::fill, value, 0, 0};
}

inline constexpr detail::Initializer zeros = constant(0);
inline constexpr detail::Initializer ones = constant(1);

constexpr detail::Initializer uniform(double low = 0, double high = 1) {
  return {detail::Distribution::uniform, low, high, 0};
}

constexpr detail::Initializer normal(double mean = 0, double deviation = 1) {
  return {detail::Distribution::normal, mean, deviation, 0};
}

/// Uniform within 1 / sqrt(n), where n is the product of all extents but the first.
inline constexpr detail::Initializer fan_in{detail::Distribution::fan_in, 0, 0, 0};

}  // namespace init
}  // namespace tenon
