// Tensors put together along an axis.
#pragma once

#include <array>
#include <cstdint>
#include <tenon/ops/slice.hpp>

namespace tenon {
namespace detail {

constexpr Value joined(Span<Value> values, int axis) {
  Recorder* graph = values[0].graph;
  Vec<int> parts;
  Index length = 0;
  for (const Value value : values) {
    parts.push(emit_shaped<Part>(value, value.shape(), Range{axis, length}.bits()).id);
    length = graph->total(length, value.extents().extent[axis]);
  }
  const int shape = graph->intern(with_extent(values[0].extents(), axis, length));
  const Value whole{graph, graph->add(info<Assemble>, values[0].type(), shape)};
  for (const int part : parts) graph->attach(part);
  return whole;
}

template <class... Shapes>
struct CannotJoin {
  static_assert(never<Shapes...>,
                "tenon: the shapes do not fit; joined tensors need one element type, and may "
                "differ only along concat's axis");
};

template <int Axis, bool NewAxis>
struct Join {
  template <std::same_as<Type>... Rest>
  static constexpr bool fits(const Type& first, const Rest&... rest) {
    const auto apart = [](const Type& x) {
      return reduced_shape(x.shape, NewAxis ? 0 : axis_bit(Axis), true);
    };
    return ((rest.element == first.element && apart(rest) == apart(first)) && ...);
  }
  template <std::same_as<Type>... Rest>
  static constexpr Type infer(const Type& first, const Rest&... rest) {
    if (NewAxis)
      return {first.element, with_inserted(first.shape, Axis, Derived(1 + sizeof...(Rest)))};
    const Derived length = (first.shape.extent[Axis] + ... + rest.shape.extent[Axis]);
    return {first.element, with_extent(first.shape, Axis, length)};
  }
};

template <int Axis, bool NewAxis, class... X>
constexpr auto join_tensors(Site site, const X&... parts) {
  using First = FirstOf<X...>;
  if constexpr (!Sound<X...>) {
    return invalid(Unsound<X...>{});
  } else if constexpr (First::rank + NewAxis > max_rank) {
    return invalid(TooManyAxes<Shown<First>>{});
  } else if constexpr (!are_axes<First::rank + NewAxis, Axis>()) {
    return invalid(NoSuchAxis<Shown<First>>{});
  } else {
    constexpr int axis = resolve_axis(Axis, First::rank + NewAxis);
    if constexpr (!Join<axis, NewAxis>::fits(X::type...)) {
      return invalid(CannotJoin<Shown<X>...>{});
    } else {
      Value values[] = {value_of(parts)...};
      const AtSite at(values[0].graph, site);
      for (Value& value : values) value = NewAxis ? insert_axes(value, axis_bit(axis)) : value;
      return ResultOf<Join<axis, NewAxis>, X...>(joined({values, sizeof...(X)}, axis));
    }
  }
}

/// No default argument can follow a pack, so up to four tensors come bare, and more in a tuple.
template <int Axis, bool NewAxis>
struct Joiner {
  template <Operand A, Operand B>
  constexpr auto operator()(const A& a, const B& b, Caller caller = {}) const {
    return join_tensors<Axis, NewAxis>(caller, a, b);
  }
  template <Operand A, Operand B, Operand C>
  constexpr auto operator()(const A& a, const B& b, const C& c, Caller caller = {}) const {
    return join_tensors<Axis, NewAxis>(caller, a, b, c);
  }
  template <Operand A, Operand B, Operand C, Operand D>
  constexpr auto operator()(const A& a, const B& b, const C& c, const D& d,
                            Caller caller = {}) const {
    return join_tensors<Axis, NewAxis>(caller, a, b, c, d);
  }
  /// A std::tuple or a std::array.
  template <class Parts>
    requires(std::tuple_size<Parts>::value > 0)
  constexpr auto operator()(const Parts& parts, Caller caller = {}) const {
    return std::apply(
        [&](const auto&... each) { return join_tensors<Axis, NewAxis>(caller, each...); }, parts);
  }
};

}  // namespace detail

/// `concat<1>(a, b)` puts tensors end to end along an axis that they have.
template <int Axis = 0>
inline constexpr detail::Joiner<Axis, false> concat{};

/// `stack<0>(a, b)` puts tensors of one shape side by side along a new axis.
template <int Axis = 0>
inline constexpr detail::Joiner<Axis, true> stack{};

/// Where `pad` takes its elements from, if not from a number.
enum class Border : std::uint8_t {
  reflect,    ///< 3 2 | 1 2 3 | 2 1
  replicate,  ///< 1 1 | 1 2 3 | 3 3
  circular,   ///< 2 3 | 1 2 3 | 1 2
};

namespace detail {

/// The margin of `width` elements before or after `x`.
constexpr Value margin(Value x, int axis, int width, bool is_after, Border border) {
  if (border == Border::reflect)
    return cut(x, {axis, is_after ? from_end(x, axis, 2) : width, -1}, width);
  if (border == Border::circular)
    return cut(x, {axis, is_after ? 0 : from_end(x, axis, width)}, width);
  const Value edge = cut(x, {axis, is_after ? from_end(x, axis, 1) : 0}, 1);
  return stretch(edge, x.graph->intern(with_extent(x.extents(), axis, Index{width})));
}

constexpr Value margin(Value x, int axis, int width, bool, Value number) {
  return stretch(number, x.graph->intern(with_extent(x.extents(), axis, Index{width})));
}

template <class Fill>
constexpr Value padded(Value x, int axis, int before, int after, Fill fill) {
  if constexpr (std::same_as<Fill, Border>) {
    const Index extent = x.extents().extent[axis];
    const int least = std::max(before, after) + (fill == Border::reflect ? 1 : 0);
    if (fill != Border::replicate && extent > 0 && extent < least) {
      x.graph->report(Problem::out_of_range, -1, "the width of the padding");
      return padded(x, axis, before, after, Border::replicate);
    }
  }
  Vec<Value> parts;
  if (before > 0) parts.push(margin(x, axis, before, false, fill));
  parts.push(x);
  if (after > 0) parts.push(margin(x, axis, after, true, fill));
  return joined(parts.span(), axis);
}

template <int Axis, int Added>
struct Lengthened {
  static constexpr Type infer(const Type& x) {
    return {x.element, with_extent(x.shape, Axis, x.shape.extent[Axis] + Added)};
  }
};

template <class... Shape>
struct NegativePadding {
  static_assert(never<Shape...>, "tenon: padding can't be negative; use slice");
};

}  // namespace detail

/// Adds elements before and after `x` along an axis. `fill` is a number or a Border.
template <int Axis, int Before, int After = Before, detail::Operand X, class Fill = int>
  requires detail::Number<Fill> || std::same_as<Fill, Border>
constexpr auto pad(const X& x, Fill fill = 0, detail::Caller caller = {}) {
  if constexpr (!detail::HasAxis<X, Axis>) {
    return detail::invalid(detail::LacksAxis<X>{});
  } else if constexpr (Before < 0 || After < 0) {
    return detail::invalid(detail::NegativePadding<detail::Shown<X>>{});
  } else if constexpr (std::floating_point<Fill> && !detail::Real<X>) {
    return detail::invalid(
        detail::ElementTypesDiffer<detail::Shown<X>, detail::ShownOperand<Fill>>{});
  } else {
    constexpr int axis = detail::axis_in<X, Axis>;
    using Result = detail::ResultOf<detail::Lengthened<axis, Before + After>, X>;
    const detail::Value value = value_of(x);
    const detail::AtSite at(value.graph, caller);
    if constexpr (detail::Number<Fill>) {
      const detail::Value number =
          detail::record_operand<typename X::value_type>(value.graph, fill);
      return Result(detail::padded(value, axis, Before, After, number));
    } else {
      return Result(detail::padded(value, axis, Before, After, fill));
    }
  }
}

}  // namespace tenon
