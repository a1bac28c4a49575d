// What convolutions and poolings share: the shapes of their results, and the way to and from the
// layout of their primitives.
#pragma once

#include <algorithm>
#include <limits>
#include <tenon/core/slide.hpp>
#include <tenon/ops/reduce.hpp>
#include <tenon/ops/window.hpp>

namespace tenon {

/// A number for both axes of an image, or {height, width}.
struct Sides {
  int height;
  int width;

  constexpr Sides(int both) : height(both), width(both) {}
  constexpr Sides(int down, int across) : height(down), width(across) {}
};

/// As padding: what makes the result as large as the input, divided by the stride and rounded up;
/// or for a transposed convolution, times the stride.
inline constexpr int same = std::numeric_limits<int>::min();

namespace detail {

/// A Slide with all that the extent of the result depends on.
struct Sliding {
  Slide slide;
  Index padding_after = 0;

  /// `same` puts an odd element of padding at the end.
  static constexpr Sliding of(int taps, int stride, int padding, int dilation = 1,
                              bool transposed = false) {
    Slide slide{taps, stride, padding, dilation};
    if (padding != same) return {slide, padding};
    const Index both = slide.span() - (transposed ? stride : 1);
    slide.padding = std::max(both, Index{0}) / 2;
    return {slide, both - slide.padding};
  }

  constexpr bool is_valid() const {
    return slide.taps > 0 && slide.stride > 0 && slide.dilation > 0 && slide.padding >= 0 &&
           slide.span() < Index{1} << 24;
  }
  /// The least extent that holds a window.
  constexpr Index least() const { return slide.span() - slide.padding - padding_after; }
  constexpr Derived coarse(const Derived& fine) const {
    return (fine + (slide.stride - least())) / slide.stride;
  }
  constexpr Derived fine(const Derived& coarse) const {
    return coarse * slide.stride + (least() - slide.stride);
  }
};

/// The windows of an op over `Rank` axes. With one, `height` is left out.
template <int Rank>
struct Slidings {
  Sliding height;
  Sliding width;

  constexpr Slides slides() const { return {Rank == 2 ? height.slide : Slide{}, width.slide}; }
  constexpr const Sliding& along(int axis) const { return axis == Rank + 1 ? width : height; }
  constexpr bool is_valid() const { return height.is_valid() && width.is_valid(); }

  constexpr Formulas resized(Formulas shape, bool spreads) const {
    for (int axis = 2; axis < shape.rank; ++axis) {
      shape.extent[axis] =
          spreads ? along(axis).fine(shape.extent[axis]) : along(axis).coarse(shape.extent[axis]);
    }
    return shape;
  }

  /// `result`, in a run where `x` holds a window.
  constexpr Value requiring_room(Value result, Value x) const {
    for (int axis = 2; axis < x.rank(); ++axis) {
      const auto least = static_cast<int>(along(axis).least());
      if (least > 1 && x.extents().extent[axis] < 0)
        result = requiring_items(result, x, axis_bit(axis), least);
    }
    return result;
  }
};

/// [batch, channels, ...] as [batch, ..., channels]
constexpr AxisMap channels_last_map(int rank) {
  AxisMap map;
  for (int axis = 0; axis < rank; ++axis) map.set(axis, axis == 0 ? 0 : axis % (rank - 1) + 1);
  return map;
}

constexpr Value channels_last(Value x) {
  return rearrange(x, channels_last_map(x.rank()), x.rank());
}

constexpr Value channels_first(Value x) {
  return rearrange<Relayout>(x, channels_last_map(x.rank()).inverse(x.rank()), x.rank());
}

/// The shape of a primitive whose result the user sees as `shape`.
constexpr int stored_shape(Recorder* graph, const Formulas& shape) {
  return graph->intern(channels_last_map(shape.rank).apply(shape, shape.rank));
}

template <class... Shape>
struct NotImages {
  static_assert(never<Shape...>,
                "tenon: the shapes do not fit; this takes [batch, channels, length] in 1d, and "
                "[batch, channels, height, width] in 2d");
};

template <class... Shape>
struct WindowTooLarge {
  static_assert(never<Shape...>, "tenon: the window and its padding do not fit the tensor");
};

template <class... Shape>
struct BadWindow {
  static_assert(never<Shape...>,
                "tenon: kernel, stride, dilation and groups must be positive, and padding not "
                "negative; a pooling pads by at most half its kernel, and output_padding stays "
                "below the stride or dilation");
};

template <class... Options>
struct OptionsAsArgument {
  static_assert(never<Options...>,
                "tenon: these options decide the shape, so they are a template argument: "
                "conv2d<Out, Kernel, ConvOptions{...}> or max_pool2d<Kernel, PoolOptions{...}>");
};

/// Nothing, or what is wrong with sliding `Op::windows` over `X`. `Op` has the shape rule `infer`.
template <class Op, class X>
constexpr auto window_mistake() {
  if constexpr (!Real<X>) {
    return Found<Unreal<X>>{};
  } else if constexpr (X::rank != Op::rank + 2) {
    return Found<NotImages<Shown<X>>>{};
  } else if constexpr (!Op::is_valid) {
    return Found<BadWindow<Shown<X>>>{};
  } else {
    constexpr Formulas shape = Op::windows.resized(X::type.shape, Op::spreads);
    constexpr bool fits = is_valid_extent(shape.extent[2]) && is_valid_extent(shape.last());
    return Found<std::conditional_t<fits, Fine, WindowTooLarge<Shown<X>>>>{};
  }
}

template <class Op, class X>
using WindowMistake = typename decltype(window_mistake<Op, X>())::type;

}  // namespace detail
}  // namespace tenon
