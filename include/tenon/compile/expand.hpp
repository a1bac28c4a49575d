// The pass that all runs share: it chooses how weights are stored, and replaces the markers of
// `gradient` and `minimize` by the nodes that compute them.
#pragma once

#include <tenon/compile/layout.hpp>
#include <tenon/compile/over_ranks.hpp>
#include <tenon/compile/scan_gradient.hpp>
#include <tenon/compile/sparse.hpp>

namespace tenon::detail {

/// About how many times larger a graph gets, at most, with gradients and an optimizer.
inline constexpr int expansion_factor = 12;

class Expansion {
 public:
  constexpr explicit Expansion(const Program& recorded)
      : source_(recorded.code),
        graph_(recorded.tables, expansion_factor * source_.nodes.size),
        renamed_(source_.nodes.size) {}

  constexpr ProgramOf<Vec> run() {
    graph_.mistakes.append(source_.mistakes);
    choose_layouts(source_, graph_.tables);
    place_named_sources();
    for (int id = 1; id < source_.nodes.size; ++id) {
      if (renamed_.data[id] == 0) renamed_.data[id] = translate(id);
    }
    for (Entry& entry : graph_.tables.entries) {
      if (entry.role == Role::output || entry.role == Role::action)
        entry.node = renamed_[entry.node];
    }
    if (is_parallel_) {
      for (Entry& entry : graph_.tables.entries) {
        if (entry.role == Role::output) entry.over_ranks = over_ranks_.output(entry.node);
      }
    }
    return graph_.finish();
  }

 private:
  /// Putting these first keeps them out of the bodies of scans.
  constexpr void place_named_sources() {
    for (int i = 0; i < graph_.tables.entries.size; ++i) {
      Entry& entry = graph_.tables.entries.data[i];
      if (entry.role != Role::input && entry.role < Role::parameter) continue;
      const int recorded = entry.node;
      entry.node = renamed_[recorded] = graph_.copy(source_, recorded, renamed_.data);
      if (!entry.transposed) continue;
      Node& stored = graph_.nodes[entry.node];
      stored.shape = graph_.intern(reversed(graph_.tables.shapes[entry.shape]));
      graph_.follow(stored);
      const Value variable{&graph_, entry.node};
      renamed_[recorded] =
          rearrange<Relayout>(variable, AxisMap::reversal(variable.rank()), variable.rank()).id;
      relaid_[recorded] = true;
    }
  }

  constexpr Value operand(int id, int position) {
    return {&graph_, renamed_[source_.operand(id, position)]};
  }

  constexpr int translate(int id) {
    const Node& node = source_.nodes.data[id];
    graph_.follow(node);
    if (any_loop_) check_regions(id);
    if (node.kind == Kind::loop) any_loop_ = true;
    if (node.kind == Kind::minimize) return expand_minimize(id).id;
    if (node.kind == Kind::gradient) return expand_gradient(id).id;
    if (node.kind == Kind::custom && is<Stable>(node)) return choose_form(id);
    for (int k = 0; k < node.count; ++k) {
      if (!relaid_.data[source_.operands.data[node.first + k]]) continue;
      if (const Value done = follow_layout(id, k)) return done.id;
    }
    relaid_.data[id] =
        node.kind == Kind::part ? relaid_[source_.operand(id, 0)] : node.op->id == op_id<Relayout>;
    return graph_.copy(source_, id, renamed_.data);
  }

  constexpr int choose_form(int id) {
    bool plain = false;
    for (int later = id; later < source_.nodes.size && !plain; ++later) {
      plain = source_.nodes.data[later].kind == Kind::gradient &&
              source_.operand(later, 1) == source_.operand(id, 2);
    }
    const int chosen = source_.operand(id, plain ? 1 : 0);
    const Value value{&graph_, renamed_[chosen]};
    relaid_[id] = relaid_[chosen];
    return (relaid_[id] ? Layout(value).show(alias(value.operand(0))) : alias(value)).id;
  }

  /// Does the node in the layout of one of its operands, if that can be.
  constexpr Value follow_layout(int id, int position) {
    const Node& node = source_.nodes.data[id];
    const Value leader =
        node.kind == Kind::assemble ? operand(id, position).operand(0) : operand(id, position);
    if (node.kind == Kind::assign) {
      return position == 0 ? emit_assign(leader.operand(0), Layout(leader).store(operand(id, 1)))
                           : Value{};
    }
    if (node.kind == Kind::map && leader.shape() != node.shape) return {};
    Vec<Value> operands(node.count);
    for (int k = 0; k < node.count; ++k) operands.data[k] = operand(id, k);
    const Value result = Layout(leader).apply(node, operands.span());
    relaid_.data[id] = result && is<Relayout>(result.node());
    return result;
  }

  /// A lambda can hand a tensor out of a scan's cell, where it has no value.
  constexpr void check_regions(int id) {
    const Node& node = source_.nodes[id];
    if (node.kind == Kind::scan || node.kind == Kind::scan_result) return;
    for (int k = 0; k < node.count; ++k) {
      const int home = source_.nodes[source_.operand(id, k)].region;
      int region = node.region;
      while (region > home) region = source_.nodes[region].region;
      if (region != home) graph_.report(Problem::leaves_scan, -1, "a tensor");
    }
  }

  /// Markers in a row tend to have one loss, which is then differentiated once.
  constexpr const Differentiation& differentiated(Value loss) {
    if (loss.id != loss_ || graph_.region != loss_region_) {
      gradients_ = Differentiation(loss);
      loss_ = loss.id;
      loss_region_ = graph_.region;
    }
    return gradients_;
  }

  constexpr Value expand_gradient(int id) {
    const Value shown = operand(id, 1);
    relaid_[id] = relaid_[source_.operand(id, 1)];
    const Value tensor = relaid_[id] ? shown.operand(0) : shown;
    Value gradient = differentiated(operand(id, 0)).of(tensor.id);
    if (!gradient) gradient = zeros_like(tensor);
    // The marker is a tensor in its own right, so it must not share a node with another.
    return relaid_[id] ? Layout(shown).show(alias(gradient)) : alias(gradient);
  }

  constexpr Value expand_minimize(int id) {
    const Node& marker = source_.nodes[id];
    const auto [action, parallel] = AttributePair::of(marker.attribute);
    if (parallel == 0 && is_parallel_) graph_.report(Problem::unwrapped_optimizer, action);
    const Differentiation& gradients =
        differentiated(parallel != 0 ? over_ranks_.objective(operand(id, 0)) : operand(id, 0));
    graph_.origin = from_optimizer;
    Update update{graph_, action, {}, {}};
    // Last layer first, which is the order in which their gradients become ready.
    for (int i = graph_.tables.entries.size - 1; i >= 0; --i) {
      const Entry& entry = graph_.tables.entries.data[i];
      if (entry.role != Role::parameter) continue;
      if (const Value gradient = gradients.of(entry.node)) {
        const Value parameter{&graph_, entry.node};
        update.trained.push(entry.sparse ? rows_used(parameter, gradients)
                                         : Trained{parameter, gradient});
      }
    }
    if (update.trained.size == 0) graph_.report(Problem::no_parameter, update.action);
    for (int k = 1; k < marker.count; ++k) {
      const Value stage = operand(id, k);
      stage.node().op->update(update, stage);
    }
    const Value all = emit_shaped<After>(literal(&graph_, ElementType::boolean, 0), 0);
    for (const int assignment : update.assignments) graph_.attach(assignment);
    return all;
  }

  Code source_;
  Recorder graph_;
  Vec<int> renamed_;
  Vec<bool> relaid_{source_.nodes.size};  // whether a node became a Relayout, or a Part of one
  bool any_loop_ = false;
  bool is_parallel_ = graph_.tables.has_parallel_action();
  OverRanks over_ranks_{graph_};
  Differentiation gradients_;
  int loss_ = 0;
  int loss_region_ = 0;
};

constexpr ProgramOf<Vec> expand(const Program& recorded) {
  stop_speculation();
  return Expansion(recorded).run();
}

}  // namespace tenon::detail
