// Reverse-mode differentiation. It appends the gradient of every floating-point node that a loss
// depends on; each run later prunes those that it doesn't need.
#pragma once

#include <tenon/ops/loop.hpp>
#include <tenon/ops/reduce.hpp>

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

class Differentiation {
 public:
  constexpr Differentiation() = default;

  /// Covers the nodes from `first` to the newest. Earlier ones only collect gradients.
  constexpr Differentiation(Recorder& graph, int first)
      : graph_(&graph), first_(first), last_(graph.nodes.size - 1), adjoints_(graph.nodes.size) {}

  /// Differentiates a scalar.
  constexpr explicit Differentiation(Value loss) : Differentiation(*loss.graph, 1) {
    last_ = loss.id;
    add(loss.id, literal(loss, 1), false);
    sweep();
  }

  /// The gradient of a node, or nothing if the loss doesn't depend on it.
  constexpr Value of(int node) const {
    return {graph_, node < adjoints_.size ? adjoints_.data[node].gradient : 0};
  }

 private:
  struct Adjoint {
    int gradient;
    /// The node lies below a `where`, so zeros in its gradient must absorb NaN and infinity.
    bool guarded;
  };

  static constexpr bool takes_gradient(const Node& node) {
    return node.type <= ElementType::float64 && node.kind != Kind::literal;
  }

  constexpr void add(int node, Value gradient, bool guarded) {
    const int shape = graph_->nodes.data[node].shape;
    if (graph_->nodes.data[gradient.id].shape != shape) gradient = sum_to(gradient, shape);
    Adjoint& adjoint = adjoints_.data[node];
    if (adjoint.gradient != 0) {
      gradient = Value{graph_, adjoint.gradient} + gradient;
    } else if (node < first_) {
      captured_.push(node);
    }
    adjoint = {gradient.id, guarded || adjoint.guarded};
  }

  constexpr void sweep() {
    const Site site = graph_->site;
    for (int id = last_; id >= first_; --id) {
      const Kind kind = graph_->nodes.data[id].kind;
      if (kind == Kind::scan) {
        through_scan({graph_, id});
        id = graph_->operand(id, 0);
      } else if (adjoints_.data[id].gradient != 0) {
        kind == Kind::scan_result ? void(results_.push(id)) : through_node(id);
      }
    }
    graph_->site = site;
  }

  constexpr void through_node(int id) {
    const Node node = graph_->nodes.data[id];
    const Adjoint adjoint = adjoints_.data[id];
    const Backward back{{graph_, id}, {graph_, adjoint.gradient}};
    graph_->site = node.site;
    for (int k = 0; k < node.count; ++k) {
      const int operand = graph_->operands.data[node.first + k];
      if (!takes_gradient(graph_->nodes.data[operand])) continue;
      Value gradient = node.op->gradient(back, k);
      if (gradient.id == 0) continue;
      if (adjoint.guarded && node.kind == Kind::map && !node.op->linear) {
        gradient = emit<Absorb>(back.gradient, gradient);
      }
      add(operand, gradient, adjoint.guarded || node.op->selects);
    }
  }

  constexpr void through_scan(Value scan);

  Recorder* graph_ = nullptr;
  int first_ = 0;
  int last_ = 0;
  Vec<Adjoint> adjoints_;
  Vec<int> captured_;  // the nodes before `first_` that have a gradient
  Vec<int> results_;   // the results of scans that have a gradient
};

/// A scan's gradient is a scan in the other direction. It computes the body again from the carries
/// that the first one stored, and carries their gradients and those of what the body captured.
constexpr void Differentiation::through_scan(Value scan) {
  Vec<Value> results;
  bool guarded = false;
  for (const int id : results_) {
    if (graph_->operand(id, 0) != scan.id) continue;
    results.push({graph_, id});
    guarded = guarded || adjoints_[id].guarded;
  }
  if (results.size == 0) return;

  graph_->site = scan.node().site;
  const Value loop = scan.operand(0);
  const int carries = scan.node().count / 2;
  const auto carry = [&](int i) { return scan.operand(1 + 2 * i); };
  Vec<Value> histories;
  for (int i = 0; i < carries; ++i) histories.push(stacked(scan, carry(i)));

  const Value reverse = open_loop(graph_, loop.shape(), loop.node().attribute == 0);
  Vec<int> again(scan.id);
  for (int id = 0; id < loop.id; ++id) again.data[id] = id;
  again[loop.id] = reverse.id;
  for (int i = 0; i < carries; ++i) again[carry(i).id] = step_of(histories[i], reverse).id;
  for (int id = loop.id + 1; id < scan.id; ++id) {
    guarded = guarded || graph_->nodes[id].op->selects;
    if (again[id] == 0) again[id] = graph_->copy(*graph_, id, again.data);
  }

  Differentiation body(*graph_, reverse.id + 1);
  Vec<Value> incoming(carries);
  for (int i = 0; i < carries; ++i) {
    if (!takes_gradient(carry(i).node())) continue;
    Value last;
    for (const Value result : results) {
      if (is<Final>(result.node()) && result.operand(1).id == carry(i).id) last = of(result.id);
    }
    incoming[i] = open_carry(reverse, carry(i), last);
    body.add(again[scan.operand(2 + 2 * i).id], incoming[i], guarded);
  }
  for (const Value result : results) {
    if (!is<Stacked>(result.node())) continue;
    body.add(again[result.operand(1).id], step_of(of(result.id), reverse), guarded);
  }
  body.sweep();

  Vec<int> pairs;
  for (int i = 0; i < carries; ++i) {
    if (!incoming[i]) continue;
    const Value outgoing = body.of(again[carry(i).id]);
    pairs.push(incoming[i].id);
    pairs.push((outgoing ? outgoing : zeros_like(incoming[i])).id);
  }
  Vec<Value> totals;
  for (const int id : body.captured_) {
    const Value total = open_carry(reverse, {graph_, id}, {});
    totals.push(total);
    pairs.push(total.id);
    pairs.push((total + body.of(id)).id);
  }
  const Value closed = close_loop(reverse, pairs.span());

  for (int i = 0; i < totals.size; ++i)
    add(body.captured_[i], final_of(closed, totals[i]), guarded);
  for (int i = 0; i < carries; ++i) {
    if (!incoming[i] || carry(i).node().count < 2) continue;
    add(carry(i).operand(1).id, final_of(closed, incoming[i]), guarded);
  }
  for (int id = loop.id + 1; id < scan.id; ++id) {
    const Node node = graph_->nodes[id];
    if (node.kind != Kind::element || node.region != loop.id || !body.of(again[id])) continue;
    add(graph_->operand(id, 0), stacked(closed, body.of(again[id])), guarded);
  }
}

}  // namespace tenon::detail
