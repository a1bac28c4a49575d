// Chooses how a loop's gradient comes by each value of the body.
#pragma once

#include <tenon/ops/custom_gradient.hpp>
#include <tenon/ops/loop.hpp>
#include <tenon/ops/random.hpp>

namespace tenon::detail {

enum class Recall : std::uint8_t {
  again,  ///< It is computed again at each step.
  kept,   ///< The first loop stacks it, should the gradient need it.
  once,   ///< It is the same at all steps, so it is computed and differentiated outside the loop.
};

struct BodyUse {
  int readers;
  bool varies;
  bool in_rule;  // of a custom gradient, where it stands for any gradient
};

/// By position in the body.
constexpr Vec<BodyUse> find_uses(const Recorder& graph, int loop, int scan) {
  Vec<BodyUse> uses(scan - loop);
  for (int id = loop + 1; id < scan; ++id) {
    if (graph.nodes.data[id].kind != Kind::custom || !is<CustomGradient>(graph.nodes[id])) continue;
    for (int rule = graph.operand(id, 1); rule < id; ++rule) uses[rule - loop].in_rule = true;
  }
  uses[0].varies = true;
  for (int id = loop + 1; id < scan; ++id) {
    const Node& node = graph.nodes.data[id];
    BodyUse& own = uses.data[id - loop];
    own.varies = own.in_rule || node.region != loop || node.kind == Kind::loop;
    for (int k = 0; k < node.count; ++k) {
      const int operand = graph.operands.data[node.first + k] - loop;
      if (operand < 0) continue;
      ++uses.data[operand].readers;
      own.varies = own.varies || uses.data[operand].varies;
    }
  }
  return uses;
}

/// By position in the body.
///
/// Maps are computed again, since they fuse into the gradient's own. Whatever has a kernel of its
/// own is kept, as are the maps that it alone feeds: the gradient mostly needs only the last of
/// those. A loop over blocks keeps nothing, and nested loops run again.
constexpr Vec<Recall> choose_recalls(const Recorder& graph, int loop, int scan) {
  Vec<Recall> recalls(scan - loop);
  const LoopTraits traits = LoopTraits::of(graph.nodes[loop].attribute);
  if (traits.block >= 0) return recalls;
  const Vec<BodyUse> uses = find_uses(graph, loop, scan);
  for (int id = loop + 1; id < scan; ++id) {
    const Node& node = graph.nodes.data[id];
    const BodyUse& own = uses.data[id - loop];
    // What a guard may skip must not be computed outside.
    if (!own.varies && !traits.guarded) recalls.data[id - loop] = Recall::once;
    if (node.region != loop || !own.varies || own.in_rule ||
        graph.tables.shapes.data[node.shape].rank == max_rank) {
      continue;
    }
    bool keeps = node.kind == Kind::map ? is<Uniform>(node)
                                        : is_computed(node.kind) || node.kind == Kind::scatter;
    for (int k = 0; k < node.count && node.kind == Kind::map; ++k) {
      const int operand = graph.operands.data[node.first + k];
      keeps = keeps || (operand > loop && recalls.data[operand - loop] == Recall::kept &&
                        uses.data[operand - loop].readers == 1 &&
                        graph.nodes.data[operand].shape == node.shape);
    }
    if (keeps) recalls.data[id - loop] = Recall::kept;
    // A step that was skipped stacked a false.
    if (node.kind == Kind::guard && graph.operand(id, 0) > loop)
      recalls[graph.operand(id, 0) - loop] = Recall::kept;
  }
  return recalls;
}

}  // namespace tenon::detail
