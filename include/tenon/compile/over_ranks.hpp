// Makes a loss or an output into the one of all ranks' items together.
//
// Averaging the ranks' means would be wrong if they have unequal numbers of items, or of tokens. So
// each total, which is what grows in step with the items, becomes a sum over ranks, and what is
// computed from totals is computed again. A scalar that is not made of totals is averaged, weighted
// by items.
#pragma once

#include <tenon/compile/item_scaling.hpp>
#include <tenon/ops/all_reduce.hpp>

namespace tenon::detail {

class OverRanks {
 public:
  constexpr explicit OverRanks(Recorder& graph) : graph_(&graph) {}

  /// The same on every rank. The gradients of `objective` add up over the ranks to those of it.
  constexpr Value loss(Value local) {
    ItemScalings its_own(local);
    if (known_.size == 0 || its_own.dimensions() != scalings_.dimensions()) {
      scalings_ = std::move(its_own);
      known_ = Vec<Known>(1);
    }
    study_up_to(local.id);
    return rebuilt(local.id);
  }
  constexpr Value objective(Value local) {
    const Value shared = loss(local);
    return shared / convert(ranks(), shared.type());
  }

  /// 0 if the output stays each rank's own.
  constexpr int output(int id) {
    study_up_to(id);
    return known_[id].shared != 0 || known_[id].has_total ? rebuilt(id).id : 0;
  }

 private:
  static constexpr ElementType wide = ElementType::float64;

  struct Known {
    bool is_total;
    bool has_total;  // it is one, or can be computed again from some
    int shared;      // the node with its value over all ranks
  };

  /// The others of an After are effects.
  static constexpr int values_used(const Node& node) { return is<After>(node) ? 1 : node.count; }

  constexpr bool follows_totals(int id) {
    const Node& node = graph_->nodes[id];
    const bool is_plain = is_view(node.kind) || reads_in_step(node.kind) ||
                          node.kind == Kind::forward || node.kind == Kind::by_mode;
    bool any = false;
    for (int k = 0; k < values_used(node) && is_plain; ++k) {
      const int operand = graph_->operand(id, k);
      if (known_[operand].has_total) {
        any = true;
      } else if (graph_->nodes[operand].shape != 0 && !scalings_[operand].is_alike) {
        return false;
      }
    }
    return any;
  }

  constexpr void study_up_to(int last) {
    for (int id = known_.size; id <= last; ++id) {
      const Node& node = graph_->nodes.data[id];
      Known now{};
      // A gradient stays each rank's own.
      if (node.origin == 0 && node.region == 0 && !scalings_.varies(node.shape)) {
        const bool follows = follows_totals(id);
        now.is_total = !follows && scalings_[id].degree == 1;
        now.has_total = follows || now.is_total;
      }
      known_.push(now);
    }
  }

  /// Ascending, the nodes that `root` needs anew.
  constexpr Vec<int> to_rebuild(int root) const {
    Vec<bool> wanted(root + 1);
    Vec<int> found;
    wanted[root] = true;
    for (int id = root; id > 0; --id) {
      if (!wanted.data[id] || known_[id].shared != 0) continue;
      found.push(id);
      if (known_[id].is_total || !known_[id].has_total) continue;
      for (int k = 0; k < values_used(graph_->nodes[id]); ++k)
        wanted[graph_->operand(id, k)] = true;
    }
    std::reverse(found.begin(), found.end());
    return found;
  }

  /// All that is summed comes before the first sum, so that it travels in one message.
  constexpr Value rebuilt(int root) {
    const Provenance outer = graph_->provenance();
    graph_->origin = from_optimizer;
    const Vec<int> nodes = to_rebuild(root);
    Vec<Value> own(nodes.size);
    const ItemAxis items = scalings_.items();
    Value own_items;
    for (int i = 0; i < nodes.size; ++i) {
      const Value x{graph_, nodes[i]};
      const Known& known = known_[x.id];
      const bool is_averaged =
          !known.has_total && is_floating(x.type()) && !scalings_[x.id].is_alike;
      if (known.is_total || is_averaged) own[i] = convert(x, wide);
      if (!is_averaged || !scalings_[x.id].sees_items) continue;
      if (!own_items) own_items = count(graph_, wide, items.shape, axis_bit(items.axis));
      own[i] = own[i] * own_items;
    }
    const Value all_ranks = ranks();
    const Value all_items =
        own_items ? after(AllReduce::record(own_items, AllReduce::never_early, all_ranks),
                          on_some_rank(items.shape, {static_cast<int>(axis_bit(items.axis)), 1}))
                  : Value{};
    for (int i = 0; i < nodes.size; ++i) {
      Value x{graph_, nodes[i]};
      const Known known = known_[x.id];
      if (own[i]) {
        const Value total = AllReduce::record(own[i], AllReduce::never_early, all_ranks);
        x = convert(
            known.is_total ? total : total / (scalings_[x.id].sees_items ? all_items : all_ranks),
            x.type());
      } else if (known.has_total) {
        x = computed_again(x.id);
      }
      known_[nodes[i]].shared = x.id;
    }
    graph_->follow(outer);
    return {graph_, known_[root].shared};
  }

  constexpr Value computed_again(int id) {
    Node node = graph_->nodes[id];
    Vec<int> operands(node.count);
    for (int k = 0; k < node.count; ++k) {
      const int operand = graph_->operand(id, k);
      const Node used = graph_->nodes[operand];
      const AttributePair wanted = AttributePair::of(used.attribute);
      operands[k] = k < values_used(node) ? known_[operand].shared : operand;
      if (is<RequireItems>(used) && wanted.high == 1 &&
          scalings_.counts_items(used.shape, static_cast<Axes>(wanted.low))) {
        graph_->site = used.site;
        operands[k] = on_some_rank(used.shape, wanted).id;
      }
    }
    node.origin = from_optimizer;
    return {graph_, graph_->append(node, operands)};
  }

  constexpr Value on_some_rank(int shape, AttributePair wanted) {
    return {graph_,
            graph_->add(info<RequireItemsOnSomeRank>, ElementType::boolean, shape, wanted.bits())};
  }

  constexpr Value ranks() {
    if (!ranks_) ranks_ = without_gradient(AllReduce::record(literal(graph_, wide, 1)));
    return ranks_;
  }

  Recorder* graph_;
  Vec<Known> known_;
  ItemScalings scalings_;
  Value ranks_;
};

}  // namespace tenon::detail
