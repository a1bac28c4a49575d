// Reverse-mode differentiation. It appends the gradient of every floating-point node that a loss
// depends on; each run later prunes those that it doesn't need.
#pragma once

#include <tenon/compile/adjoints.hpp>
#include <tenon/ops/loop.hpp>
#include <tenon/ops/matmul.hpp>
#include <tenon/ops/mode.hpp>

namespace tenon::detail {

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
    const Provenance outer = graph_->provenance();
    for (int id = last_; id >= first_; --id) {
      const Kind kind = graph_->nodes.data[id].kind;
      if (kind == Kind::scan) {
        through_scan({graph_, id});
        id = graph_->operand(id, 0);
      } else if (adjoints_.data[id].gradient != 0 && kind != Kind::scan_result) {
        through_node(id);
      }
    }
    graph_->follow(outer);
  }

  constexpr void through_node(int id) {
    const Node node = graph_->nodes.data[id];
    const Adjoint adjoint = adjoints_.data[id];
    const Backward back{{graph_, id}, {graph_, adjoint.gradient}};
    graph_->follow(node);
    graph_->origin = id;
    graph_->gradients.push({id, adjoint.gradient, adjoint.path.mode});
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
    graph_->gradients.push({result.id, seeds.end()[-1].id, path.mode});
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
  const int first_link = graph_->gradients.size;
  body.sweep();
  // The gradients of the copies are those of the body itself.
  Vec<int> original(graph_->nodes.size - reverse.id);
  for (int id = loop.id + 1; id < scan.id; ++id) {
    if (again[id] > reverse.id) original[again[id] - reverse.id] = id;
  }
  for (int i = first_link; i < graph_->gradients.size; ++i) {
    GradientLink& link = graph_->gradients[i];
    if (link.node > reverse.id && original[link.node - reverse.id] != 0)
      link.node = original[link.node - reverse.id];
    if (link.mode == Mode::automatic) link.mode = path.mode;
  }

  Vec<int> pairs;
  for (int i = 0; i < carries; ++i) {
    if (!incoming[i]) continue;
    const Value outgoing = body.of(again[carry(i).id]);
    pairs.push(incoming[i].id);
    pairs.push((outgoing ? outgoing : zeros_like(incoming[i])).id);
  }
  Vec<Value> totals;
  for (const int id : body.captured_) {
    // In double, since there may be millions of steps.
    const Value each = convert(body.of(id), ElementType::float64);
    const Value total = open_carry(reverse, each, {});
    totals.push(total);
    pairs.push(total.id);
    pairs.push((total + each).id);
  }
  Vec<std::pair<int, Value>> sequences;
  for (int id = loop.id + 1; id < scan.id; ++id) {
    if (graph_->nodes[id].kind != Kind::element || graph_->nodes[id].region != loop.id) continue;
    if (const Value each = body.of(again[id])) sequences.push({graph_->operand(id, 0), each});
  }
  const Value closed = close_loop(reverse, pairs.span());

  for (int i = 0; i < totals.size; ++i) {
    add(body.captured_[i],
        convert(final_of(closed, totals[i]), graph_->nodes[body.captured_[i]].type), path);
  }
  for (int i = 0; i < carries; ++i) {
    if (!incoming[i] || carry(i).node().count < 2) continue;
    add(carry(i).operand(1).id, final_of(closed, incoming[i]), path);
  }
  for (const auto& [sequence, each] : sequences) add(sequence, stacked(closed, each), path);
}

}  // namespace tenon::detail
