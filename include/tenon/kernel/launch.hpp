// What a kernel is given at run time.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <tenon/core/shape.hpp>

namespace tenon::detail {

// A launch numbers its axes from the inside: vectors lie along the first.
inline constexpr int column_axis = 0;
inline constexpr int row_axis = 1;
/// The axis that a matrix product sums over. Only its two operands move along it.
inline constexpr int depth_axis = max_rank;

inline constexpr int max_arguments = 96;

/// The element at an index is `offset + sum(index[axis] * stride[axis])` elements past `base`.
struct Argument {
  std::byte* base;
  Index offset;
  Index stride[max_rank + 1];
};

struct Launch {
  const Argument* arguments;
  int count;
  Axes reduced;
  Index extent[max_rank + 1];  // 1 where there is no axis
};

/// A number in the place of an Argument's offset.
template <Element T>
constexpr Index pack_given(T number) {
  if constexpr (std::same_as<T, float>) {
    return std::bit_cast<std::int32_t>(number);
  } else if constexpr (std::same_as<T, double>) {
    return std::bit_cast<Index>(number);
  } else {
    return number;
  }
}

template <Element T>
TENON_DETAIL_SHARED T unpack_given(Index packed) {
  if constexpr (std::floating_point<T>) {
    const auto bits = static_cast<std::conditional_t<sizeof(T) == 4, std::int32_t, Index>>(packed);
    T number;
    __builtin_memcpy(&number, &bits, sizeof number);  // std::bit_cast is not for CUDA devices.
    return number;
  } else {
    return static_cast<T>(packed);
  }
}

}  // namespace tenon::detail
