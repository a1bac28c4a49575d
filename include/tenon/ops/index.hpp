// Positions and counts. Kernels compute them, so they take no memory.
#pragma once

#include <tenon/ops/broadcast.hpp>

namespace tenon {

/// Each element's position in row-major order.
struct Iota : detail::Primitive {
  static constexpr const char* name = "iota";
  static constexpr detail::Kind kind = detail::Kind::iota;
};

/// The product of some extents. The attribute is the pair {shape, axes}.
struct Count : detail::Primitive {
  static constexpr const char* name = "count";
  static constexpr detail::Kind kind = detail::Kind::size;
};

namespace detail {

constexpr Value iota(Recorder* graph, ElementType type, int shape) {
  return {graph, graph->add(info<Iota>, type, shape)};
}

/// The positions along one axis of `x`, in a shape that broadcasts against `x`.
constexpr Value positions(Value x, int axis, ElementType type) {
  const Extents shape = x.extents();
  const Axes others = all_axes(shape.rank) & ~axis_bit(axis);
  return iota(x.graph, type, x.graph->intern(reduced_shape(shape, others, true)));
}

constexpr Value count(Recorder* graph, ElementType type, int shape, Axes axes) {
  const AttributePair extents{shape, static_cast<int>(axes)};
  return {graph, graph->add(info<Count>, type, 0, extents.bits())};
}

}  // namespace detail
}  // namespace tenon
