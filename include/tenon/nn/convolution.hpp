// Convolutions over [batch, channels, length] and [batch, channels, height, width].
#pragma once

#include <tenon/nn/dense.hpp>
#include <tenon/nn/window.hpp>

namespace tenon {

/// A template argument, since the shape of the result depends on it.
struct ConvOptions {
  Sides stride = 1;
  Sides padding = 0;
  Sides dilation = 1;
  int groups = 1;
  bool bias = true;
  /// Of a transposed convolution: added at the end of each axis.
  Sides output_padding = 0;
};

struct ConvInit {
  detail::Initializer weight_init = init::fan_in;
  detail::Initializer bias_init = init::fan_in;
};

namespace detail {

template <class... Channels>
struct GroupsDoNotFit {
  static_assert(never<Channels...>, "tenon: the groups must divide the channels, both in and out");
};

template <class... InputAndWeight>
struct WeightDoesNotFit {
  static_assert(never<InputAndWeight...>,
                "tenon: the shapes do not fit; a weight is [out, in / groups, kernel...], or for a "
                "transposed convolution [in, out / groups, kernel...]");
};

template <int Rank>
constexpr Slidings<Rank> conv_windows(Sides kernel, const ConvOptions& options, bool transposed) {
  Slidings<Rank> windows{Sliding::of(kernel.height, options.stride.height, options.padding.height,
                                     options.dilation.height, transposed),
                         Sliding::of(kernel.width, options.stride.width, options.padding.width,
                                     options.dilation.width, transposed)};
  windows.height.padding_after -= options.output_padding.height;
  windows.width.padding_after -= options.output_padding.width;
  return windows;
}

constexpr bool has_valid_output_padding(const ConvOptions& options, bool transposed) {
  const auto valid = [&](int Sides::* side) {
    const int limit = transposed ? std::max(options.stride.*side, options.dilation.*side) : 1;
    return options.output_padding.*side >= 0 && options.output_padding.*side < limit;
  };
  return valid(&Sides::height) && valid(&Sides::width);
}

template <int Rank, bool Transposed, auto Out, auto Kernel, auto Options>
struct ConvShape {
  static constexpr int rank = Rank;
  static constexpr bool spreads = Transposed;
  static constexpr int groups = Options.groups;
  static constexpr Slidings<Rank> windows = conv_windows<Rank>(Kernel, Options, Transposed);
  static constexpr bool is_valid = windows.is_valid() && groups > 0 &&
                                   has_valid_output_padding(Options, Transposed);

  static constexpr Type infer(const Type& x) {
    return {x.element, with_extent(windows.resized(x.shape, Transposed), 1, Derived(Out))};
  }

  struct Weight {
    static constexpr Type infer(const Type& x) {
      const Derived in = x.shape.extent[1];
      Formulas shape{2,
                     {Transposed ? in : Derived(Out), (Transposed ? Derived(Out) : in) / groups}};
      if (Rank == 2) shape.push(Derived(Kernel.height));
      shape.push(Derived(Kernel.width));
      return {x.element, shape};
    }
  };

  template <class X>
  static constexpr auto mistake() {
    if constexpr (!std::same_as<WindowMistake<ConvShape, X>, Fine>) {
      return Found<WindowMistake<ConvShape, X>>{};
    } else if constexpr (!ValidShape<Out>) {
      return Found<InvalidShape<Out>>{};
    } else {
      constexpr bool fits =
          is_multiple(X::type.shape.extent[1], groups) && is_multiple(Derived(Out), groups);
      return Found<std::conditional_t<fits, Fine, GroupsDoNotFit<Shown<X>>>>{};
    }
  }
};

template <class Op, class X>
constexpr ResultOf<Op, X> record_conv(Value x, Value weight, Value bias) {
  using Direction = std::conditional_t<Op::spreads, ConvolveTransposed, Convolve>;
  Recorder* graph = x.graph;
  const int shape = stored_shape(graph, ResultOf<Op, X>::type.shape);
  const Value images = channels_last(x);
  Value y =
      slide<Direction>(graph->store(Op::windows.slides()), shape, images, reverse_axes(weight));
  if (!Op::spreads) y = Op::windows.requiring_room(y, x);
  return ResultOf<Op, X>(channels_first(bias ? y + bias : y));
}

template <class Op, class X>
constexpr auto conv_layer(const Label& label, const X& tensor, bool has_bias,
                          const ConvInit& initial) {
  using Wrong = typename decltype(Op::template mistake<X>())::type;
  if constexpr (!std::same_as<Wrong, Fine>) {
    return invalid(Wrong{});
  } else {
    const Value x = value_of(tensor);
    Recorder& graph = *x.graph;
    const AtSite at(&graph, label.site());
    const Scope scope(graph, label);
    const Extents shape =
        graph.tables.shapes[graph.intern(ResultOf<typename Op::Weight, X>::type.shape)];
    const Value weight =
        declare_member(graph, Role::parameter, "weight", x.type(), shape, initial.weight_init);
    const Index outputs = graph.intern(ResultOf<Op, X>::type.shape.extent[1]);
    const Value bias = has_bias ? declare_bias(weight, outputs, initial.bias_init) : Value{};
    return record_conv<Op, X>(x, weight, bias);
  }
}

template <int Rank, bool Transposed, auto Options, class X, class W>
constexpr auto conv_with(Site site, const X& x, const W& weight) {
  if constexpr (!Sound<X, W>) {
    return invalid(Unsound<X, W>{});
  } else if constexpr (W::rank != Rank + 2 || is_run_time(W::type.shape.extent[2]) ||
                       is_run_time(W::type.shape.last())) {
    return invalid(WeightDoesNotFit<Shown<X>, Shown<W>>{});
  } else {
    constexpr Derived out =
        Transposed ? W::type.shape.extent[1] * Options.groups : W::type.shape.extent[0];
    using Op = ConvShape<Rank, Transposed, canonical<out>,
                         Sides(W::template extent<2>, W::template extent<-1>), Options>;
    using Wrong = typename decltype(Op::template mistake<X>())::type;
    if constexpr (!std::same_as<Wrong, Fine>) {
      return invalid(Wrong{});
    } else if constexpr (!Alike<ResultOf<typename Op::Weight, X>, W>) {
      return invalid(WeightDoesNotFit<Shown<X>, Shown<W>>{});
    } else {
      const AtSite at(value_of(x).graph, site);
      return record_conv<Op, X>(value_of(x), value_of(weight), {});
    }
  }
}

}  // namespace detail

// Layers, as in `conv2d<32, 3, ConvOptions{.padding = same}>("conv", x)`. As in PyTorch, `weight`
// is [Out, in / groups, kernel...], or for a transposed one [in, Out / groups, kernel...], and
// `bias` is [Out].

template <auto Out, int Kernel, ConvOptions Options = ConvOptions{}, detail::Operand X>
constexpr auto conv1d(const Label& label, const X& x, const ConvInit& initial = {}) {
  return detail::conv_layer<detail::ConvShape<1, false, Out, Sides(Kernel), Options>>(
      label, x, Options.bias, initial);
}

template <auto Out, Sides Kernel, ConvOptions Options = ConvOptions{}, detail::Operand X>
constexpr auto conv2d(const Label& label, const X& x, const ConvInit& initial = {}) {
  return detail::conv_layer<detail::ConvShape<2, false, Out, Sides(Kernel), Options>>(
      label, x, Options.bias, initial);
}

template <auto Out, int Kernel, ConvOptions Options = ConvOptions{}, detail::Operand X>
constexpr auto conv_transpose1d(const Label& label, const X& x, const ConvInit& initial = {}) {
  return detail::conv_layer<detail::ConvShape<1, true, Out, Sides(Kernel), Options>>(
      label, x, Options.bias, initial);
}

template <auto Out, Sides Kernel, ConvOptions Options = ConvOptions{}, detail::Operand X>
constexpr auto conv_transpose2d(const Label& label, const X& x, const ConvInit& initial = {}) {
  return detail::conv_layer<detail::ConvShape<2, true, Out, Sides(Kernel), Options>>(
      label, x, Options.bias, initial);
}

// With the caller's weight, and no bias: `conv2d<ConvOptions{.stride = 2}>(x, weight)`.

template <ConvOptions Options = ConvOptions{}, detail::Operand X, detail::Operand W>
constexpr auto conv1d(const X& x, const W& weight, detail::Caller caller = {}) {
  return detail::conv_with<1, false, Options>(caller, x, weight);
}

template <ConvOptions Options = ConvOptions{}, detail::Operand X, detail::Operand W>
constexpr auto conv2d(const X& x, const W& weight, detail::Caller caller = {}) {
  return detail::conv_with<2, false, Options>(caller, x, weight);
}

template <ConvOptions Options = ConvOptions{}, detail::Operand X, detail::Operand W>
constexpr auto conv_transpose1d(const X& x, const W& weight, detail::Caller caller = {}) {
  return detail::conv_with<1, true, Options>(caller, x, weight);
}

template <ConvOptions Options = ConvOptions{}, detail::Operand X, detail::Operand W>
constexpr auto conv_transpose2d(const X& x, const W& weight, detail::Caller caller = {}) {
  return detail::conv_with<2, true, Options>(caller, x, weight);
}

// These only explain.

template <auto Out, int Kernel, detail::Operand X>
constexpr auto conv1d(const Label&, const X&, const ConvOptions&) {
  return detail::invalid(detail::OptionsAsArgument<X>{});
}

template <auto Out, Sides Kernel, detail::Operand X>
constexpr auto conv2d(const Label&, const X&, const ConvOptions&) {
  return detail::invalid(detail::OptionsAsArgument<X>{});
}

template <auto Out, int Kernel, detail::Operand X>
constexpr auto conv_transpose1d(const Label&, const X&, const ConvOptions&) {
  return detail::invalid(detail::OptionsAsArgument<X>{});
}

template <auto Out, Sides Kernel, detail::Operand X>
constexpr auto conv_transpose2d(const Label&, const X&, const ConvOptions&) {
  return detail::invalid(detail::OptionsAsArgument<X>{});
}

template <detail::Operand X, detail::Operand W>
constexpr auto conv1d(const X&, const W&, const ConvOptions&) {
  return detail::invalid(detail::OptionsAsArgument<X>{});
}

template <detail::Operand X, detail::Operand W>
constexpr auto conv2d(const X&, const W&, const ConvOptions&) {
  return detail::invalid(detail::OptionsAsArgument<X>{});
}

template <detail::Operand X, detail::Operand W>
constexpr auto conv_transpose1d(const X&, const W&, const ConvOptions&) {
  return detail::invalid(detail::OptionsAsArgument<X>{});
}

template <detail::Operand X, detail::Operand W>
constexpr auto conv_transpose2d(const X&, const W&, const ConvOptions&) {
  return detail::invalid(detail::OptionsAsArgument<X>{});
}

}  // namespace tenon
