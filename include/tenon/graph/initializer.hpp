// The first values of parameters and state.
#pragma once

#include <cstdint>
#include <numbers>
#include <tenon/core/platform.hpp>

namespace tenon {
namespace detail {

enum class Distribution : std::uint8_t {
  fill,              // with `a`
  uniform,           // from `a` to `b`
  normal,            // of mean `a` and deviation `b`
  truncated_normal,  // the same, within two deviations
  fan_in,
  scaled_uniform,  // of variance `a` squared over the fan, which is `b` of the way from in to out
  scaled_normal,   // likewise
  orthogonal,      // times `a`
  identity,
  listed,
  seed,
  rank,
};

struct Initializer {
  // Not an aggregate, or it would compete with a braced list of values.
  Initializer() = default;

  constexpr Initializer(Distribution kind, double first, double second, Index index)
      : distribution(kind), a(first), b(second), reference(index) {}

  Distribution distribution;
  double a;
  double b;
  /// fan_in: the extent to scale by, or 0 for the product of all but the first.
  /// normal: a row that is zero, plus 1.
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

/// Normal, but within two deviations of the mean.
constexpr detail::Initializer truncated_normal(double mean = 0, double deviation = 1) {
  return {detail::Distribution::truncated_normal, mean, deviation, 0};
}

// These take a weight to be [out, in, kernel...], as PyTorch does. Xavier's are also known as
// Glorot's, and Kaiming's as He's.

constexpr detail::Initializer xavier_uniform(double gain = 1) {
  return {detail::Distribution::scaled_uniform, gain, 0.5, 0};
}

constexpr detail::Initializer xavier_normal(double gain = 1) {
  return {detail::Distribution::scaled_normal, gain, 0.5, 0};
}

/// Whose variance Kaiming's initializers keep: the activations' or the gradients'.
enum class Fan : std::uint8_t { in, out };

constexpr detail::Initializer kaiming_uniform(double gain = std::numbers::sqrt2,
                                              Fan fan = Fan::in) {
  return {detail::Distribution::scaled_uniform, gain, fan == Fan::in ? 0.0 : 1.0, 0};
}

constexpr detail::Initializer kaiming_normal(double gain = std::numbers::sqrt2, Fan fan = Fan::in) {
  return {detail::Distribution::scaled_normal, gain, fan == Fan::in ? 0.0 : 1.0, 0};
}

// These see a matrix of the first axis by all others.

/// Rows, or if there are more of them columns, that are orthogonal and of length `gain`.
constexpr detail::Initializer orthogonal(double gain = 1) {
  return {detail::Distribution::orthogonal, gain, 0, 0};
}

inline constexpr detail::Initializer identity{detail::Distribution::identity, 0, 0, 0};

}  // namespace init
}  // namespace tenon
