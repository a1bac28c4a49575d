// Positions and counts. Kernels compute them, so they take no memory.
#pragma once

#include <tenon/ops/broadcast.hpp>
#include <tenon/ops/cast.hpp>

namespace tenon {
namespace detail {

/// Each element's position in row-major order.
struct Iota : Primitive {
  static constexpr const char* name = "iota";
  static constexpr Kind kind = Kind::iota;
};

/// The product of some extents. The attribute is the pair {shape, axes}.
struct Count : Primitive {
  static constexpr const char* name = "count";
  static constexpr Kind kind = Kind::size;
};

constexpr Value iota(Recorder* graph, ElementType type, int shape) {
  return {graph, graph->add(info<Iota>, type, shape)};
}

/// The positions along some axes of `x`, in a shape that broadcasts against `x`.
constexpr Value positions(Value x, Axes axes, ElementType type) {
  const Extents shape = x.extents();
  const Axes others = all_axes(shape.rank) & ~axes;
  return iota(x.graph, type, x.graph->intern(reduced_shape(shape, others, true)));
}

constexpr Value count(Recorder* graph, ElementType type, int shape, Axes axes) {
  const AttributePair extents{shape, static_cast<int>(axes)};
  return {graph, graph->add(info<Count>, type, 0, extents.bits())};
}

}  // namespace detail

/// 0, 1, 2 and so on, `Length` in all.
template <class T, auto Length, class Net>
constexpr auto arange(Graph<Net>& graph, detail::Caller caller = {}) {
  if constexpr (!detail::Declarable<T, Length>) {
    return detail::invalid(detail::Undeclarable<T, Length>{});
  } else if constexpr (std::same_as<T, bool>) {
    return detail::invalid(detail::NeedsNumbers<T>{});
  } else {
    const detail::AtSite at(&graph, caller);
    const int shape = graph.intern(detail::type_of<T, Length>.shape);
    // Counting in floats would go wrong beyond 2^24.
    const detail::Value whole = detail::iota(&graph, ElementType::int64, shape);
    return Tensor<Net, T, detail::canonical<Length>>(
        detail::convert(whole, detail::element_type<T>));
  }
}

/// The extent of an axis, as a scalar.
template <class T, int Axis, detail::Operand X>
constexpr auto size(const X& x, detail::Caller caller = {}) {
  if constexpr (!detail::HasAxis<X, Axis>) {
    return detail::invalid(detail::LacksAxis<X>{});
  } else if constexpr (!Element<T>) {
    return detail::invalid(detail::UnsupportedElement<T>{});
  } else {
    const detail::Value value = value_of(x);
    const detail::AtSite at(value.graph, caller);
    const detail::Axes axis = detail::axis_bit(detail::axis_in<X, Axis>);
    return Tensor<typename X::graph_type, T>(
        detail::count(value.graph, detail::element_type<T>, value.shape(), axis));
  }
}

}  // namespace tenon
