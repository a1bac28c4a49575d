// What differentiation does to gradients besides applying each op's rule.
#pragma once

#include <tenon/ops/logic.hpp>
#include <tenon/ops/reduce.hpp>
#include <tenon/ops/slice.hpp>
#include <tenon/ops/window.hpp>

namespace tenon::detail {

/// Sums the gradient of a broadcast operand down to that operand's shape.
constexpr Value sum_to(Value gradient, int shape) {
  const Extents from = gradient.extents();
  const Extents to = gradient.graph->tables.shapes[shape];
  const int added = from.rank - to.rank;
  Axes repeated = 0;
  for (int axis = 0; axis < from.rank; ++axis) {
    if (from.extent[axis] != (axis < added ? 1 : to.extent[axis - added]))
      repeated |= axis_bit(axis);
  }
  if (repeated == 0) {
    AxisMap trailing;
    for (int axis = 0; axis < to.rank; ++axis) trailing.set(axis, axis + added);
    return emit_shaped<Permute>(gradient, shape, trailing.bits);
  }
  return emit_shaped<Sum>(gradient, shape, repeated);
}

/// Whether extent `a` is at most extent `b`, whatever the dimensions are.
constexpr bool never_exceeds(const Recorder& graph, Index a, Index b) {
  if (a == b || (a >= 0 && b >= 0)) return a <= b;
  const Derived room = graph.tables.formula(b) - graph.tables.formula(a);
  return std::string_view(room.formula).find('-') == std::string_view::npos;
}

/// `a + b`. The gradients of slices that don't overlap are put side by side instead.
constexpr Value sum_of(Value a, Value b) {
  if (a.node().kind != Kind::assemble || b.node().kind != Kind::assemble || b.node().count != 1 ||
      a.node().region != b.node().region) {
    return a + b;
  }
  Recorder& graph = *a.graph;
  const Range added = Range::of(b.operand(0).node().attribute);
  Index covered = b.operand(0).extents().extent[added.axis];
  const Index end = graph.total(added.start, covered);
  for (int k = 0; k < a.node().count; ++k) {
    const Range range = Range::of(a.operand(k).node().attribute);
    const Index taken = a.operand(k).extents().extent[added.axis];
    if (range.axis != added.axis || range.step != 1 || added.step != 1 ||
        !(never_exceeds(graph, end, range.start) ||
          never_exceeds(graph, graph.total(range.start, taken), added.start))) {
      return a + b;
    }
    covered = graph.total(covered, taken);
  }
  const Value both = emit_shaped<Assemble>(b.operand(0), a.shape(),
                                           covered == a.extents().extent[added.axis] ? 0 : 1);
  for (int k = 0; k < a.node().count; ++k) a.graph->attach(a.operand(k).id);
  return both;
}

/// Whether `x` is a variable or, in a loop, is made of some in a few steps.
constexpr bool is_made_of_weights(Value x, int steps) {
  const Node node = x.node();
  if (node.kind == Kind::variable || has_no_memory(node.kind)) return true;
  if (node.kind == Kind::forward || (is_view(node.kind) && node.kind != Kind::element))
    return is_made_of_weights(x.operand(0), steps);
  bool all = steps > 0 && is_computed(node.kind);
  for (int k = 0; k < node.count && all; ++k) all = is_made_of_weights(x.operand(k), steps - 1);
  return all;
}

/// A product's Backward, without the NaN and infinity of the rows (side 0) or columns (side 1)
/// whose gradient is all zero; of a convolution, the images. Weights are taken to be finite, which
/// saves a pass over them.
constexpr Backward absorbing_product(const Backward& back, int side) {
  const Value x = back[side];
  if (is_made_of_weights(x, x.graph->region == 0 ? 0 : 5)) return back;
  const Value zero = literal(x, 0);
  const Value one = literal(x, 1);
  const Node node = back.result.node();
  const int rank = back.gradient.rank();
  // The axes of the gradient that one part of `x` reaches.
  Axes reached = side == 0 ? axis_bit(rank - 1) : all_axes(rank - 1);
  if (side == 1 && x.rank() > 2) reached = axis_bit(rank - 2);
  if (node.kind == Kind::convolution) {
    if (side == 1 || is<Correlate>(node)) return back;
    reached = all_axes(rank) & ~axis_bit(0);
  }
  const Value used = select(compare<Equal>(back.gradient, zero), zero, one);
  const Value uses = emit_reduce<Sum>(used, reached, side == 0 || x.rank() > 2);
  const Value clean = emit<Absorb>(select(is_finite(x), one, uses), x);
  const int id = x.graph->add(*node.op, node.type, node.shape, node.attribute,
                              side == 0 ? clean.id : back[0].id, side == 0 ? back[1].id : clean.id);
  return {{x.graph, id}, back.gradient};
}

}  // namespace tenon::detail
