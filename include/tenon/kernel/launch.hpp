// What a kernel is given at run time.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <tenon/core/shape.hpp>
#include <tenon/core/slide.hpp>

namespace tenon::detail {

// A launch numbers its axes from the inside: vectors lie along the first.
inline constexpr int column_axis = 0;
inline constexpr int row_axis = 1;
/// The axis that a matrix product sums over. Only its two operands move along it.
inline constexpr int depth_axis = max_rank;

inline constexpr int max_arguments = 96;
/// See `Launch::kept`.
inline constexpr Index kept_padding = 128;

/// The element at an index is `offset + sum(index[axis] * stride[axis])` elements past `base`.
struct Argument {
  std::byte* base;
  Index offset;
  Index stride[max_rank + 1];
};

struct Launch {
  const Argument* arguments = nullptr;
  int count = 0;
  Axes reduced = 0;
  Index extent[max_rank + 1]{1, 1, 1, 1, 1, 1, 1};  // 1 where there is no axis

  // These are for windows and routines. Their axes aren't joined, and images always have four.

  /// Of each argument of a routine, and of a window's two operands. They too are numbered from the
  /// inside, and go on with ones.
  const Extents* shapes = nullptr;
  int axis = 0;  // that a routine works along
  Slides slides{};

  // The rest is for a product whose right operand is the same at each of a loop's several steps.
  /// Memory that lasts as long as the loop, or null. It has room for that operand with both extents
  /// rounded up to `kept_padding`, so a device may keep it there in the form that it likes.
  std::byte* kept = nullptr;
  /// How often the launch has run since `kept` was last lost.
  Index repeats = 0;

  template <class T>
  TENON_DETAIL_SHARED T* first(int argument) const {
    return reinterpret_cast<T*>(arguments[argument].base) + arguments[argument].offset;
  }
};

// The axes of images, and of a convolution's weights, in a launch.
inline constexpr int channel_axis = 0;
inline constexpr int width_axis = 1;
inline constexpr int height_axis = 2;
inline constexpr int image_axis = 3;
inline constexpr int output_axis = 0;
inline constexpr int input_axis = 1;
inline constexpr int tap_row_axis = 2;
inline constexpr int tap_column_axis = 3;

TENON_DETAIL_SHARED bool is_position(Index index, Index extent) {
  return index >= 0 && index < extent;
}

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
