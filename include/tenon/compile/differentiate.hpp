// Reverse-mode differentiation. It appends the gradient of every floating-point node that a loss
// depends on; each run later prunes those that it doesn't need.
#pragma once

#include <tenon/ops/loop.hpp>
#include <tenon/ops/matmul.hpp>
#include <tenon/ops/mode.hpp>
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

/// `a + b`. The gradients of slices that don't overlap are put side by side instead.
constexpr Value sum_of(Value a, Value b) {
  if (a.node().kind != Kind::assemble || b.node().kind != Kind::assemble || b.node().count != 1 ||
      a.node().region != b.node().region) {
    return a + b;
  }
  const Range added = Range::of(b.operand(0).node().attribute);
  const Index length = b.operand(0).extents().extent[added.axis];
  Index covered = length;
  for (int k = 0; k < a.node().count; ++k) {
    const Range range = Range::of(a.operand(k).node().attribute);
    const Index taken = a.operand(k).extents().extent[added.axis];
    if (range.axis != added.axis || range.step != 1 || added.step != 1 ||
        std::min({range.start, added.start, taken, length}) < 0 ||
        (range.start < added.start + length && added.start < range.start + taken)) {
      return a + b;
    }
    covered += taken;
  }
  const Value both = emit_shaped<Assemble>(b.operand(0), a.shape(),
                                           covered == a.extents().extent[added.axis] ? 0 : 1);
  for (int k = 0; k < a.node().count; ++k) a.graph->attach(a.operand(k).id);
  return both;
}

/// A product's Backward, without the NaN and infinity of the rows (side 0) or columns (side 1)
/// whose gradient is all zero; of a convolution, the images. Weights are taken to be finite, which
/// saves a pass over them.
constexpr Backward absorbing_product(const Backward& back, int side) {
  const Value x = back[side];
  if (x.graph->nodes[x.graph->storage(x.id)].kind == Kind::variable) return back;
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
  const Value finite = compare<Less>(emit<Maximum>(x, -x), literal(x, Min::identity<double>));
  const Value clean = emit<Absorb>(select(finite, one, uses), x);
  const int id = x.graph->add(*node.op, node.type, node.shape, node.attribute,
                              side == 0 ? clean.id : back[0].id, side == 0 ? back[1].id : clean.id);
  return {{x.graph, id}, back.gradient};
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
    add(loss.id, literal(loss, 1), {});
    sweep();
  }

  /// The gradient of a node, or nothing if the loss doesn't depend on it.
  constexpr Value of(int node) const {
    if (node >= adjoints_.size) return {};
    const Adjoint& adjoint = adjoints_.data[node];
    return in_any_mode({graph_, adjoint.gradient}, adjoint.path.mode);
  }

 private:
  /// What lies between the loss and a node.
  struct Path {
    /// A `where`: zeros in the gradient must absorb NaN and infinity.
    bool guarded;
    /// A `by_mode`: the gradient exists only in this mode. Zeros in the other would keep the
    /// branch, with its feeds and its assignments, alive.
    Mode mode;
  };

  struct Adjoint {
    int gradient;
    Path path;
  };

  static constexpr Value in_any_mode(Value gradient, Mode mode) {
    if (mode == Mode::automatic) return gradient;
    const Value zeros = zeros_like(gradient);
    return mode == Mode::training ? ByMode::record(gradient, zeros)
                                  : ByMode::record(zeros, gradient);
  }

  static constexpr bool takes_gradient(const Node& node) {
    return node.type <= ElementType::float64 && node.kind != Kind::literal;
  }

  constexpr void add(int node, Value gradient, Path path) {
    const int shape = graph_->nodes.data[node].shape;
    if (graph_->nodes.data[gradient.id].shape != shape) gradient = sum_to(gradient, shape);
    Adjoint& adjoint = adjoints_.data[node];
    if (adjoint.gradient != 0) {
      if (path.mode != adjoint.path.mode) {
        gradient = of(node) + in_any_mode(gradient, std::exchange(path.mode, Mode::automatic));
      } else {
        gradient = sum_of({graph_, adjoint.gradient}, gradient);
      }
    } else if (node < first_) {
      captured_.push(node);
    } else if (graph_->nodes.data[node].kind == Kind::scan_result) {
      results_.push(node);
    }
    adjoint = {gradient.id, {path.guarded || adjoint.path.guarded, path.mode}};
  }

  constexpr void sweep() {
    const Site site = graph_->site;
    const int scope = graph_->scope_id;
    const int origin = graph_->origin;
    for (int id = last_; id >= first_; --id) {
      const Kind kind = graph_->nodes.data[id].kind;
      if (kind == Kind::scan) {
        through_scan({graph_, id});
        id = graph_->operand(id, 0);
      } else if (adjoints_.data[id].gradient != 0 && kind != Kind::scan_result) {
        through_node(id);
      }
    }
    graph_->site = site;
    graph_->scope_id = scope;
    graph_->origin = origin;
  }

  constexpr void through_node(int id) {
    const Node node = graph_->nodes.data[id];
    const Adjoint adjoint = adjoints_.data[id];
    const Backward back{{graph_, id}, {graph_, adjoint.gradient}};
    graph_->follow(node);
    graph_->origin = id;
    graph_->gradients.push({id, adjoint.gradient});
    for (int k = 0; k < node.count; ++k) {
      const int operand = graph_->operands.data[node.first + k];
      if (!takes_gradient(graph_->nodes.data[operand])) continue;
      Path path{adjoint.path.guarded || node.op->selects, adjoint.path.mode};
      if (node.kind == Kind::by_mode) {
        path.mode = k == 0 ? Mode::training : Mode::evaluation;
        if (adjoint.path.mode != Mode::automatic && adjoint.path.mode != path.mode) continue;
      }
      const bool absorbs =
          path.guarded && (node.kind == Kind::matmul || node.kind == Kind::convolution);
      Value gradient = node.op->gradient(absorbs ? absorbing_product(back, 1 - k) : back, k);
      if (gradient.id == 0) continue;
      if (path.guarded && node.kind == Kind::map && !node.op->linear) {
        gradient = emit<Absorb>(back.gradient, gradient);
      }
      add(operand, gradient, path);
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
  Path path{};
  for (const int id : results_) {
    if (graph_->operand(id, 0) != scan.id) continue;
    const Path each = adjoints_[id].path;
    const bool first = results.push({graph_, id}) == 0;
    path = {path.guarded || each.guarded,
            first || path.mode == each.mode ? each.mode : Mode::automatic};
  }
  if (results.size == 0) return;
  Vec<Value> seeds;
  for (const Value result : results) {
    seeds.push(path.mode == Mode::automatic ? of(result.id)
                                            : Value{graph_, adjoints_[result.id].gradient});
  }

  graph_->follow(scan.node());
  graph_->origin = scan.id;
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
    path.guarded = path.guarded || graph_->nodes[id].op->selects;
    // A gradient taken inside the body may have asked an earlier scan for more results.
    if (graph_->nodes[id].kind == Kind::scan_result && graph_->operand(id, 0) < loop.id)
      again[id] = id;
    if (again[id] != 0) continue;
    again[id] = graph_->copy(*graph_, id, again.data);
    graph_->nodes[again[id]].origin = id;
  }

  Differentiation body(*graph_, reverse.id + 1);
  Vec<Value> incoming(carries);
  for (int i = 0; i < carries; ++i) {
    if (!takes_gradient(carry(i).node())) continue;
    Value last;
    for (int r = 0; r < results.size; ++r) {
      if (is<Final>(results[r].node()) && results[r].operand(1).id == carry(i).id) last = seeds[r];
    }
    incoming[i] = open_carry(reverse, carry(i), last);
    body.add(again[scan.operand(2 + 2 * i).id], incoming[i], {path.guarded, Mode::automatic});
  }
  for (int r = 0; r < results.size; ++r) {
    if (!is<Stacked>(results[r].node())) continue;
    body.add(again[results[r].operand(1).id], step_of(seeds[r], reverse),
             {path.guarded, Mode::automatic});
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
  Vec<std::pair<int, Value>> sequences;
  for (int id = loop.id + 1; id < scan.id; ++id) {
    if (graph_->nodes[id].kind != Kind::element || graph_->nodes[id].region != loop.id) continue;
    if (const Value each = body.of(again[id])) sequences.push({graph_->operand(id, 0), each});
  }
  const Value closed = close_loop(reverse, pairs.span());

  for (int i = 0; i < totals.size; ++i) {
    add(body.captured_[i], final_of(closed, totals[i]), path);
  }
  for (int i = 0; i < carries; ++i) {
    if (!incoming[i] || carry(i).node().count < 2) continue;
    add(carry(i).operand(1).id, final_of(closed, incoming[i]), path);
  }
  for (const auto& [sequence, each] : sequences) add(sequence, stacked(closed, each), path);
}

}  // namespace tenon::detail
