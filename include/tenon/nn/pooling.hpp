// Poolings over [batch, channels, length] and [batch, channels, height, width].
#pragma once

#include <tenon/nn/window.hpp>

namespace tenon {

/// A template argument, since the shape of the result depends on it.
struct PoolOptions {
  Sides stride = 0;  ///< 0 is the kernel's size
  Sides padding = 0;
  /// Whether an average divides by the whole window, as in PyTorch, or leaves out the padding.
  bool count_padding = true;
};

namespace detail {

template <int Rank, auto Kernel, auto Options>
struct PoolShape {
  static constexpr int rank = Rank;
  static constexpr bool spreads = false;
  static constexpr Slidings<Rank> windows{
      Sliding::of(Kernel.height, Options.stride.height == 0 ? Kernel.height : Options.stride.height,
                  Options.padding.height),
      Sliding::of(Kernel.width, Options.stride.width == 0 ? Kernel.width : Options.stride.width,
                  Options.padding.width)};
  static constexpr bool is_valid = windows.is_valid() &&
                                   Options.padding.height <= Kernel.height / 2 &&
                                   Options.padding.width <= Kernel.width / 2;

  static constexpr Type infer(const Type& x) {
    return {x.element, windows.resized(x.shape, false)};
  }
};

/// The number of elements in each window of `sums`, which slid over `images`.
constexpr Value window_sizes(Value sums, Value images) {
  const Axes apart = axis_bit(0) | axis_bit(images.rank() - 1);
  Recorder* graph = images.graph;
  const Value ones =
      stretch(literal(images, 1), graph->intern(reduced_shape(images.extents(), apart, true)));
  return slide<WindowSum<false>>(sums.node().attribute,
                                 graph->intern(reduced_shape(sums.extents(), apart, true)), ones);
}

template <class Fold, int Rank, auto Kernel, auto Options, class X>
constexpr auto pool(Site site, const X& tensor) {
  using Op = PoolShape<Rank, Kernel, Options>;
  if constexpr (!std::same_as<WindowMistake<Op, X>, Fine>) {
    return invalid(WindowMistake<Op, X>{});
  } else {
    const Value x = value_of(tensor);
    const AtSite at(x.graph, site);
    constexpr Slides slides = Op::windows.slides();
    // Kernels keep one running sum for each window.
    constexpr bool is_long =
        !std::same_as<Fold, WindowMax> && slides.height.taps * slides.width.taps > 256;
    const Value images = convert(channels_last(x), is_long ? ElementType::float64 : x.type());
    Value y = slide<Fold>(x.graph->store(slides),
                          stored_shape(x.graph, ResultOf<Op, X>::type.shape), images);
    if constexpr (!std::same_as<Fold, WindowMax>) {
      y = y / (Options.count_padding ? literal(y, slides.height.taps * slides.width.taps)
                                     : window_sizes(y, images));
    } else {
      // An empty axis with enough padding would have a window, and nothing to win it.
      for (int axis = 2; axis < x.rank(); ++axis) {
        if (Op::windows.along(axis).least() < 1) y = requiring_items(y, x, axis_bit(axis));
      }
    }
    return ResultOf<Op, X>(channels_first(Op::windows.requiring_room(convert(y, x.type()), x)));
  }
}

template <class Op, class X>
constexpr auto pool_globally(Site site, const X& x) {
  if constexpr (!Sound<X>) {
    return invalid(Unsound<X>{});
  } else if constexpr (X::rank == 3) {
    return reduce<Op, std::false_type, 2>(site, x);
  } else if constexpr (X::rank == 4) {
    return reduce<Op, std::false_type, 2, 3>(site, x);
  } else {
    return invalid(NotImages<Shown<X>>{});
  }
}

}  // namespace detail

// As in `max_pool2d<3, PoolOptions{.stride = 2, .padding = 1}>(x)`. Of equal maxima, the first gets
// the gradient.

template <int Kernel, PoolOptions Options = PoolOptions{}, detail::Operand X>
constexpr auto max_pool1d(const X& x, detail::Caller caller = {}) {
  return detail::pool<detail::WindowMax, 1, Sides(Kernel), Options>(caller, x);
}

template <Sides Kernel, PoolOptions Options = PoolOptions{}, detail::Operand X>
constexpr auto max_pool2d(const X& x, detail::Caller caller = {}) {
  return detail::pool<detail::WindowMax, 2, Sides(Kernel), Options>(caller, x);
}

template <int Kernel, PoolOptions Options = PoolOptions{}, detail::Operand X>
constexpr auto avg_pool1d(const X& x, detail::Caller caller = {}) {
  return detail::pool<detail::WindowSum<false>, 1, Sides(Kernel), Options>(caller, x);
}

template <Sides Kernel, PoolOptions Options = PoolOptions{}, detail::Operand X>
constexpr auto avg_pool2d(const X& x, detail::Caller caller = {}) {
  return detail::pool<detail::WindowSum<false>, 2, Sides(Kernel), Options>(caller, x);
}

// These only explain.

template <int Kernel, detail::Operand X>
constexpr auto max_pool1d(const X&, const PoolOptions&) {
  return detail::invalid(detail::OptionsAsArgument<X>{});
}

template <Sides Kernel, detail::Operand X>
constexpr auto max_pool2d(const X&, const PoolOptions&) {
  return detail::invalid(detail::OptionsAsArgument<X>{});
}

template <int Kernel, detail::Operand X>
constexpr auto avg_pool1d(const X&, const PoolOptions&) {
  return detail::invalid(detail::OptionsAsArgument<X>{});
}

template <Sides Kernel, detail::Operand X>
constexpr auto avg_pool2d(const X&, const PoolOptions&) {
  return detail::invalid(detail::OptionsAsArgument<X>{});
}

// These give [batch, channels]. Equal maxima share the gradient.

template <detail::Operand X>
constexpr auto global_max_pool(const X& x, detail::Caller caller = {}) {
  return detail::pool_globally<Max>(caller, x);
}

template <detail::Operand X>
constexpr auto global_avg_pool(const X& x, detail::Caller caller = {}) {
  return detail::pool_globally<Mean>(caller, x);
}

}  // namespace tenon
