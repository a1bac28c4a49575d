// The pass that all runs share: it chooses how weights are stored, and replaces the markers of
// `gradient` and `minimize` by the nodes that compute them.
#pragma once

#include <tenon/compile/differentiate.hpp>
#include <tenon/graph/minimize.hpp>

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
    choose_layouts();
    place_named_sources();
    for (int id = 1; id < source_.nodes.size; ++id) {
      if (renamed_.data[id] == 0) renamed_.data[id] = translate(id);
    }
    for (Entry& entry : graph_.tables.entries) {
      if (entry.role == Role::output || entry.role == Role::action)
        entry.node = renamed_[entry.node];
    }
    return graph_.finish();
  }

 private:
  static constexpr std::int64_t swap_bits = 0x12;

  /// The entry of the variable that a node is, or -1.
  constexpr int variable_at(int id) const {
    const Node& node = source_.nodes.data[id];
    return node.kind == Kind::variable ? static_cast<int>(node.attribute) : -1;
  }

  /// The entry of the matrix variable that a node transposes, or -1.
  constexpr int transposed_variable_at(int id) const {
    const Node& node = source_.nodes.data[id];
    return node.kind == Kind::axes && node.attribute == swap_bits && is<Permute>(node) &&
                   graph_.tables.shapes[node.shape].rank == 2
               ? variable_at(source_.operand(id, 0))
               : -1;
  }

  /// A product is fastest with its right operand stored [K, N]. So a weight that is mostly used
  /// transposed, as a dense layer's is, is stored transposed.
  constexpr void choose_layouts() {
    Vec<int> votes(graph_.tables.entries.size);
    for (int id = 1; id < source_.nodes.size; ++id) {
      if (source_.nodes.data[id].kind != Kind::matmul) continue;
      const int right = source_.operand(id, 1);
      if (const int entry = transposed_variable_at(right); entry >= 0) ++votes[entry];
      if (const int entry = variable_at(right); entry >= 0) --votes[entry];
    }
    for (int i = 0; i < votes.size; ++i)
      graph_.tables.entries.data[i].transposed = votes.data[i] > 0;
  }

  /// Putting these first keeps them out of the bodies of scans.
  constexpr void place_named_sources() {
    for (int i = 0; i < graph_.tables.entries.size; ++i) {
      Entry& entry = graph_.tables.entries.data[i];
      if (entry.role != Role::input && entry.role < Role::parameter) continue;
      const int recorded = entry.node;
      entry.node = renamed_[recorded] = graph_.copy(source_, recorded, renamed_.data);
      if (!entry.transposed) continue;
      graph_.nodes[entry.node].shape =
          graph_.intern(with_swapped(graph_.tables.shapes[entry.shape], 0, 1));
      renamed_[recorded] = swap_axes({&graph_, entry.node}, 0, 1).id;
    }
  }

  /// The variable as it is stored, if `entry` is stored transposed.
  constexpr Value transposed_storage(int entry) {
    if (entry < 0 || !graph_.tables.entries[entry].transposed) return {};
    return {&graph_, graph_.tables.entries[entry].node};
  }

  constexpr Value operand(int id, int position) {
    return {&graph_, renamed_[source_.operand(id, position)]};
  }

  constexpr int translate(int id) {
    const Node& node = source_.nodes.data[id];
    graph_.site = node.site;
    if (any_loop_) check_regions(id);
    if (node.kind == Kind::loop) {
      any_loop_ = true;
    } else if (node.kind == Kind::axes) {
      if (const Value stored = transposed_storage(transposed_variable_at(id)))
        return alias(stored).id;
    } else if (node.kind == Kind::assign) {
      if (const Value stored = transposed_storage(variable_at(source_.operand(id, 0)))) {
        return emit_assign(stored, swap_axes(operand(id, 1), 0, 1)).id;
      }
    } else if (node.kind == Kind::gradient) {
      return expand_gradient(id).id;
    } else if (node.kind == Kind::minimize) {
      return expand_minimize(id).id;
    }
    return graph_.copy(source_, id, renamed_.data);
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
    const Value stored = transposed_storage(variable_at(source_.operand(id, 1)));
    const Value tensor = stored ? stored : operand(id, 1);
    Value gradient = differentiated(operand(id, 0)).of(tensor.id);
    if (!gradient) gradient = zeros_like(tensor);
    // The marker is a tensor in its own right, so it must not share a node with another.
    return stored ? swap_axes(gradient, 0, 1) : alias(gradient);
  }

  constexpr Value expand_minimize(int id) {
    const Node& marker = source_.nodes[id];
    const Differentiation& gradients = differentiated(operand(id, 0));
    Update update{graph_, static_cast<int>(marker.attribute), {}, {}};
    // Last layer first, which is the order in which their gradients become ready.
    for (int i = graph_.tables.entries.size - 1; i >= 0; --i) {
      const Entry& entry = graph_.tables.entries.data[i];
      if (entry.role != Role::parameter) continue;
      if (const Value gradient = gradients.of(entry.node)) {
        update.trained.push({{&graph_, entry.node}, gradient});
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
  bool any_loop_ = false;
  Differentiation gradients_;
  int loss_ = 0;
  int loss_region_ = 0;
};

constexpr ProgramOf<Vec> expand(const Program& recorded) {
  stop_speculation();
  return Expansion(recorded).run();
}

}  // namespace tenon::detail
