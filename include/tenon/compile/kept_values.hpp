// Chooses which values of a loop's body are kept for its gradient. The others are computed again.
#pragma once

#include <tenon/ops/custom_gradient.hpp>
#include <tenon/ops/loop.hpp>
#include <tenon/ops/random.hpp>

namespace tenon::detail {

/// By position in the body: whether a node is kept, should the gradient need it.
///
/// Maps are computed again, since they fuse into the gradient's own. Whatever has a kernel of its
/// own is kept, as are the maps that it alone feeds: the gradient mostly needs only the last of
/// those. A loop over blocks keeps nothing, and nested loops run again.
constexpr Vec<bool> choose_kept(const Recorder& graph, int loop, int scan) {
  struct Uses {
    int readers;
    bool varies;
    bool in_rule;  // of a custom gradient, where it stands for any gradient
  };
  Vec<Uses> uses(scan - loop);
  Vec<bool> kept(scan - loop);
  if (LoopTraits::of(graph.nodes[loop].attribute).block >= 0) return kept;
  uses[0].varies = true;
  for (int id = loop + 1; id < scan; ++id) {
    const Node& node = graph.nodes.data[id];
    for (int k = 0; k < node.count; ++k) {
      const int operand = graph.operands.data[node.first + k] - loop;
      if (operand < 0) continue;
      ++uses.data[operand].readers;
      uses.data[id - loop].varies |= uses.data[operand].varies;
    }
    if (!is<CustomGradient>(node)) continue;
    for (int rule = graph.operand(id, 1); rule < id; ++rule) uses[rule - loop].in_rule = true;
  }
  for (int id = loop + 1; id < scan; ++id) {
    const Node& node = graph.nodes.data[id];
    const Uses& own = uses.data[id - loop];
    if (node.region != loop || !own.varies || own.in_rule ||
        graph.tables.shapes.data[node.shape].rank == max_rank) {
      continue;
    }
    bool keeps = node.kind == Kind::map ? is<Uniform>(node)
                                        : is_computed(node.kind) || node.kind == Kind::scatter;
    for (int k = 0; k < node.count && node.kind == Kind::map; ++k) {
      const int operand = graph.operands.data[node.first + k];
      keeps = keeps || (operand > loop && kept.data[operand - loop] &&
                        uses.data[operand - loop].readers == 1 &&
                        graph.nodes.data[operand].shape == node.shape);
    }
    kept.data[id - loop] = keeps;
    // A step that was skipped stacked a false.
    if (node.kind == Kind::guard && graph.operand(id, 0) > loop)
      kept[graph.operand(id, 0) - loop] = true;
  }
  return kept;
}

}  // namespace tenon::detail
