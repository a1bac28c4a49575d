// What is known at compile time about the strides of a view.
#pragma once

#include <cstdint>
#include <tenon/graph/node.hpp>

namespace tenon::detail {

/// How an operand's elements follow each other along an axis. `uniform` is repeated along all axes.
enum class Access : std::uint8_t { unit, repeated, strided, uniform };

template <template <class> class List>
constexpr Access access_along(const CodeOf<List>& code, Span<Extents> shapes, int id, int axis) {
  const Node& node = code.nodes.data[id];
  const Extents& shape = shapes.data[node.shape];
  if (axis < 0 || shape.extent[axis] == 1) return Access::repeated;
  if (node.kind == Kind::axes || node.kind == Kind::slice || node.kind == Kind::element) {
    if (node.kind == Kind::slice && Range::of(node.attribute).axis == axis &&
        Range::of(node.attribute).step != 1)
      return Access::strided;
    if (node.kind == Kind::axes) axis = AxisMap{node.attribute}.source(axis);
    const int source = code.operand(id, 0);
    if (node.kind == Kind::element)
      axis += shapes.data[code.nodes.data[source].shape].rank - shape.rank;
    return access_along(code, shapes, source, axis);
  }
  while (++axis < shape.rank) {
    if (shape.extent[axis] != 1) return Access::strided;
  }
  return Access::unit;
}

/// Whether the elements lie in row-major order without gaps.
template <template <class> class List>
constexpr bool is_dense(const CodeOf<List>& code, Span<Extents> shapes, int id) {
  const Node& node = code.nodes[id];
  if (node.kind == Kind::slice) {
    const Range range = Range::of(node.attribute);
    if (range.axis != 0 || range.step != 1) return false;
  }
  if (node.kind == Kind::axes) {
    const Extents& shape = shapes[node.shape];
    for (int axis = 0, previous = -1; axis < shape.rank; ++axis) {
      if (shape.extent[axis] == 1) continue;
      const int source = AxisMap{node.attribute}.source(axis);
      if (source <= previous) return false;
      previous = source;
    }
  }
  return !is_view(node.kind) || is_dense(code, shapes, code.operand(id, 0));
}

}  // namespace tenon::detail
