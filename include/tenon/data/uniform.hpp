// Uniform numbers from random bits, the same on every platform.
#pragma once

#include <concepts>
#include <cstdint>

namespace tenon::detail {

/// A number below `bound`, each equally likely, from a source of 64 random bits.
constexpr std::uint64_t uniform_below(std::uint64_t bound, std::invocable auto&& next_bits) {
  // These first 2^64 mod bound values would make the low results more likely.
  const std::uint64_t surplus = (0 - bound) % bound;
  std::uint64_t bits = next_bits();
  while (bits < surplus) bits = next_bits();
  return bits % bound;
}

/// In [0, 1).
constexpr double uniform_fraction(std::uint64_t bits) {
  return static_cast<double>(bits >> 11U) * 0x1p-53;
}

}  // namespace tenon::detail
