// Makes a loss or an output into the one of all ranks' items together.
//
// Averaging the ranks' means would be wrong if they have unequal numbers of items, or of tokens. So
// each sum and count along the items becomes a sum over ranks too, and what is computed from such
// totals is computed again. A scalar that is not made of totals is averaged, weighted by items.
#pragma once

#include <tenon/graph/items.hpp>
#include <tenon/ops/all_reduce.hpp>

namespace tenon::detail {

class OverRanks {
 public:
  constexpr explicit OverRanks(Recorder& graph) : graph_(&graph) {}

  /// The same on every rank. The gradients of `objective` add up over the ranks to those of it.
  constexpr Value loss(Value local) {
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
    bool sees_items;
    bool is_total;
    bool has_total;  // it is one, or can be computed again from some
    int shared;      // the node with its value over all ranks
  };

  constexpr bool counts_items(int shape, Axes axes) const {
    const Extents& extents = graph_->tables.shapes[shape];
    for (int axis = 0; axis < extents.rank; ++axis) {
      if (has_axis(axes, axis) && extents.extent[axis] < 0 &&
          (graph_->tables.symbols.data[~extents.extent[axis]].dimensions & item_dimensions_) != 0)
        return true;
    }
    return false;
  }

  constexpr bool is_alike_on_all_ranks(int id) const {
    const Node& node = graph_->nodes[graph_->storage(id)];
    return node.kind == Kind::variable || node.kind == Kind::literal;
  }

  /// The others of an After are effects.
  static constexpr int values_used(const Node& node) { return is<After>(node) ? 1 : node.count; }

  constexpr bool follows_totals(int id) const {
    const Node& node = graph_->nodes[id];
    const bool is_plain = is_view(node.kind) || reads_in_step(node.kind) ||
                          node.kind == Kind::forward || node.kind == Kind::by_mode;
    bool any = false;
    for (int k = 0; k < values_used(node) && is_plain; ++k) {
      const int operand = graph_->operand(id, k);
      if (known_[operand].has_total) {
        any = true;
      } else if (graph_->nodes[operand].shape != 0 && !is_alike_on_all_ranks(operand)) {
        return false;
      }
    }
    return any;
  }

  constexpr void study_up_to(int last) {
    if (known_.size == 0) {
      known_.push({});
      varying_ = ~graph_->tables.variable_dimensions();
      items_ = item_axis(graph_->tables);
      if (items_.shape >= 0) {
        const Index extent = graph_->tables.shapes[items_.shape].extent[items_.axis];
        item_dimensions_ = graph_->tables.symbols.data[~extent].dimensions & varying_;
      }
    }
    for (int id = known_.size; id <= last; ++id) {
      const Node& node = graph_->nodes.data[id];
      const DimensionSet dimensions =
          node.shape == 0 ? 0 : graph_->tables.dimensions_of(node.shape);
      Known now{(dimensions & item_dimensions_) != 0, false, false, 0};
      for (int k = 0; k < node.count && !now.sees_items; ++k)
        now.sees_items = known_.data[graph_->operands.data[node.first + k]].sees_items;
      // A gradient's sums have a rank's own count inside them.
      if (node.origin == 0 && node.region == 0 && (dimensions & varying_) == 0) {
        now.is_total = is_total(id);
        now.has_total = now.is_total || follows_totals(id);
      }
      known_.push(now);
    }
  }

  constexpr bool is_total(int id) const {
    const Node& node = graph_->nodes[id];
    const AttributePair counted = AttributePair::of(node.attribute);
    if (node.kind == Kind::size) return counts_items(counted.low, static_cast<Axes>(counted.high));
    return is<Sum>(node) && counts_items(graph_->nodes[graph_->operand(id, 0)].shape,
                                         static_cast<Axes>(node.attribute));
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
    Value own_items;
    for (int i = 0; i < nodes.size; ++i) {
      const Value x{graph_, nodes[i]};
      const Known& known = known_[x.id];
      const bool is_averaged =
          !known.has_total && is_floating(x.type()) && !is_alike_on_all_ranks(x.id);
      if (known.is_total || is_averaged) own[i] = convert(x, wide);
      if (!is_averaged || !known.sees_items) continue;
      if (!own_items) own_items = count(graph_, wide, items_.shape, axis_bit(items_.axis));
      own[i] = own[i] * own_items;
    }
    const Value all_ranks = ranks();
    const Value all_items =
        own_items ? after(AllReduce::record(own_items, AllReduce::never_early, all_ranks),
                          on_some_rank(items_.shape, {static_cast<int>(axis_bit(items_.axis)), 1}))
                  : Value{};
    for (int i = 0; i < nodes.size; ++i) {
      Value x{graph_, nodes[i]};
      const Known known = known_[x.id];
      if (own[i]) {
        const Value total = AllReduce::record(own[i], AllReduce::never_early, all_ranks);
        x = convert(known.is_total ? total : total / (known.sees_items ? all_items : all_ranks),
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
          counts_items(used.shape, static_cast<Axes>(wanted.low))) {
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
  DimensionSet varying_ = 0;
  ItemAxis items_;
  DimensionSet item_dimensions_ = 0;
  Value ranks_;
};

}  // namespace tenon::detail
