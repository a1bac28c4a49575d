// Keeps tensors in the order of axes that suits kernels: images with their channels last, and
// weights that products use transposed with their axes reversed. The user sees such a tensor
// through a Relayout. An op on it is done on what is stored instead, and the Relayout moves to its
// result.
#pragma once

#include <tenon/graph/gradient.hpp>
#include <tenon/ops/slice.hpp>

namespace tenon::detail {

/// One order of axes.
class Layout {
 public:
  /// That of a Relayout node.
  constexpr explicit Layout(Value shown) : map_{shown.node().attribute}, rank_(shown.rank()) {}

  /// A view of `x`, which looks through a Relayout.
  static constexpr Value view(Value x, AxisMap map, int rank) {
    if (is<Relayout>(x.node())) {
      map = map.over({x.node().attribute}, rank);
      x = x.operand(0);
    }
    return rank == x.rank() && map.bits == AxisMap::identity(rank).bits ? x
                                                                        : rearrange(x, map, rank);
  }

  /// `x`, which may lack leading axes, in this order.
  constexpr Value store(Value x) const {
    if (x.rank() == 0) return x;
    AxisMap map;
    for (int axis = 0; axis < x.rank(); ++axis) map.set(map_.source(axis + rank_ - x.rank()), axis);
    return view(x, map, rank_);
  }

  constexpr Value show(Value stored) const { return rearrange<Relayout>(stored, map_, rank_); }

  /// Adds `node`, whose operands are `operands`, in this order. Nothing if it can't be done so.
  constexpr Value apply(Node node, Span<Value> operands) const {
    switch (node.kind) {
      case Kind::axes:
        return is<Permute>(node) ? permuted(node, operands[0]) : Value{};
      case Kind::reduce:
        return reduced(node, operands[0]);
      case Kind::slice:
        node.attribute = moved(node.attribute);
        [[fallthrough]];
      case Kind::map:
      case Kind::by_mode:
      case Kind::forward:
      case Kind::assemble:
        return show(with_stored_operands(node, operands));
      default:
        return {};
    }
  }

 private:
  constexpr std::int64_t moved(std::int64_t range_bits) const {
    Range range = Range::of(range_bits);
    range.axis = map_.source(range.axis);
    return range.bits();
  }

  constexpr Value with_stored_operands(Node node, Span<Value> operands) const {
    Recorder& graph = *operands[0].graph;
    Vec<int> stored;
    for (const Value operand : operands) {
      if (node.kind == Kind::assemble) {
        const Value part = store(operand.operand(0));
        stored.push(emit_shaped<Part>(part, part.shape(), moved(operand.node().attribute)).id);
      } else {
        const bool is_effect = node.kind == Kind::forward && stored.size > 0;
        stored.push(is_effect ? operand.id : store(operand).id);
      }
    }
    node.shape = graph.intern(map_.inverse(rank_).apply(graph.tables.shapes[node.shape], rank_));
    return {&graph, graph.append(node, stored)};
  }

  /// A node of its own, since a gradient may be taken with respect to it.
  constexpr Value permuted(const Node& node, Value x) const {
    const int rank = x.graph->tables.shapes[node.shape].rank;
    const Value stored = x.operand(0);
    if (rank == rank_ && node.attribute == AxisMap::identity(rank).bits) return show(alias(stored));
    return emit_shaped<Permute>(stored, node.shape, AxisMap{node.attribute}.over(map_, rank).bits);
  }

  constexpr Value reduced(const Node& node, Value x) const {
    Recorder& graph = *x.graph;
    Axes axes = 0;
    AxisMap kept;
    int rank = 0;
    for (int axis = 0; axis < rank_; ++axis) {
      if (has_axis(static_cast<Axes>(node.attribute), axis)) {
        axes |= axis_bit(map_.source(axis));
      } else {
        kept.set(rank++, map_.source(axis));
      }
    }
    const Value stored = x.operand(0);
    const int shape = graph.intern(reduced_shape(stored.extents(), axes, true));
    const Value result{&graph, graph.add(*node.op, node.type, shape, axes, stored.id)};
    return graph.tables.shapes[node.shape].rank == rank_ ? show(result)
                                                         : rearrange(result, kept, rank);
  }

  AxisMap map_;  // for each axis that the user sees, the one that is stored
  int rank_;
};

/// Decides which variables are stored with their axes reversed. A product is fastest with its right
/// operand stored [K, N], and a convolution with the outputs last, so such uses vote. A table that
/// is looked up keeps its rows together.
constexpr void choose_layouts(const Code& code, TablesOf<Vec>& tables) {
  Vec<int> votes(tables.entries.size);
  for (int id = 1; id < code.nodes.size; ++id) {
    const Kind kind = code.nodes.data[id].kind;
    if (kind != Kind::matmul && kind != Kind::convolution && kind != Kind::routine) continue;
    const Node* used = code.nodes.data + code.operand(id, kind == Kind::routine ? 0 : 1);
    int vote = kind == Kind::routine ? -code.nodes.size : -1;
    for (; used->kind == Kind::forward || used->kind == Kind::axes || used->kind == Kind::slice;
         used = code.nodes.data + code.operands.data[used->first]) {
      if (used->kind != Kind::axes) continue;
      if (used->attribute != AxisMap::reversal(tables.shapes.data[used->shape].rank).bits) break;
      vote = kind == Kind::routine ? 0 : -vote;
    }
    if (used->kind == Kind::variable) votes.data[used->attribute] += vote;
  }
  for (int i = 0; i < votes.size; ++i) {
    Entry& entry = tables.entries.data[i];
    entry.transposed = votes.data[i] > 0 && entry.carried == Mode::automatic;
  }
}

}  // namespace tenon::detail
