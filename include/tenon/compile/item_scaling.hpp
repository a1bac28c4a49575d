// How each value of a graph behaves when the items of a batch are divided among ranks.
#pragma once

#include <tenon/graph/items.hpp>
#include <tenon/ops/loop.hpp>
#include <tenon/ops/math.hpp>
#include <tenon/ops/piecewise.hpp>
#include <tenon/ops/random.hpp>
#include <tenon/ops/reduce.hpp>

namespace tenon::detail {

struct Scaling {
  bool sees_items;
  /// It is made of variables and numbers alone, so all ranks have the same.
  bool is_alike;
  /// The power of the number of items that it grows with: 1 for a sum, 0 for a mean.
  int degree;
};

class ItemScalings {
 public:
  constexpr ItemScalings() = default;

  /// The items are those of the inputs that `loss` depends on.
  constexpr explicit ItemScalings(Value loss) : graph_(loss.graph) {
    Vec<bool> used(loss.id + 1);
    Vec<int> inputs;
    used[loss.id] = true;
    for (int id = loss.id; id > 0; --id) {
      const Node& node = graph_->nodes.data[id];
      for (int k = 0; k < node.count && used.data[id]; ++k)
        used.data[graph_->operands.data[node.first + k]] = true;
      if (used.data[id] && node.kind == Kind::input) inputs.push(static_cast<int>(node.attribute));
    }
    std::reverse(inputs.begin(), inputs.end());
    varying_ = ~graph_->tables.variable_dimensions();
    items_ = item_axis(graph_->tables, inputs);
    if (items_.shape >= 0) {
      const Index extent = graph_->tables.shapes[items_.shape].extent[items_.axis];
      dimensions_ = graph_->tables.symbols.data[~extent].dimensions & varying_;
    }
    known_.push({});
  }

  constexpr ItemAxis items() const { return items_; }
  constexpr DimensionSet dimensions() const { return dimensions_; }

  /// Whether it may differ from rank to rank.
  constexpr bool varies(int shape) const {
    return shape != 0 && (graph_->tables.dimensions_of(shape) & varying_) != 0;
  }

  constexpr bool counts_items(int shape, Axes axes) const {
    const Extents& extents = graph_->tables.shapes[shape];
    for (int axis = 0; axis < extents.rank; ++axis) {
      if (has_axis(axes, axis) && extents.extent[axis] < 0 &&
          (graph_->tables.symbols.data[~extents.extent[axis]].dimensions & dimensions_) != 0)
        return true;
    }
    return false;
  }

  constexpr Scaling operator[](int id) {
    while (known_.size <= id) known_.push(study(known_.size));
    return known_.data[id];
  }

 private:
  constexpr Scaling study(int id) const {
    const Node& node = graph_->nodes.data[id];
    const AttributePair counted = AttributePair::of(node.attribute);
    if (node.kind == Kind::size) {
      const bool of_items = counts_items(counted.low, static_cast<Axes>(counted.high));
      return {of_items, !varies(counted.low), of_items ? 1 : 0};
    }
    Scaling found{node.shape != 0 && counts_items(node.shape, ~Axes{0}),
                  node.kind != Kind::input && node.kind != Kind::carry && !is<Uniform>(node) &&
                      !varies(node.shape),
                  0};
    if (node.kind == Kind::variable)
      found.is_alike = graph_->tables.entries.data[node.attribute].carried == Mode::automatic;
    bool any_degree = false;
    for (int k = 0; k < node.count; ++k) {
      const Scaling& operand = known_.data[graph_->operands.data[node.first + k]];
      found.sees_items = found.sees_items || operand.sees_items;
      found.is_alike = found.is_alike && operand.is_alike;
      any_degree = any_degree || operand.degree != 0;
    }
    if (any_degree || node.kind == Kind::reduce || node.kind == Kind::matmul)
      found.degree = degree(id);
    return found;
  }

  /// 0 where it can't be told.
  constexpr int degree(int id) const {
    const Node& node = graph_->nodes[id];
    const auto of = [&](int position) { return known_[graph_->operand(id, position)].degree; };
    const int first_shape = graph_->nodes[graph_->operand(id, 0)].shape;
    if (is<Sum>(node))
      return of(0) + (counts_items(first_shape, static_cast<Axes>(node.attribute)) ? 1 : 0);
    if (node.kind == Kind::matmul) {
      const Axes depth = axis_bit(graph_->tables.shapes[first_shape].rank - 1);
      return of(0) + of(1) + (counts_items(first_shape, depth) ? 1 : 0);
    }
    if (is<Mul>(node)) return of(0) + of(1);
    if (is<Div>(node)) return of(0) - of(1);
    if (is<Stacked>(node) || is<Rejoined>(node)) return of(1);
    if (is<Add>(node) || is<Sub>(node) || is<Maximum>(node) || is<Minimum>(node))
      return leading_degree(graph_->operand(id, 0), graph_->operand(id, 1));
    if (is<Where>(node) || is<Select>(node) || node.kind == Kind::by_mode) {
      return leading_degree(graph_->operand(id, node.count - 2),
                            graph_->operand(id, node.count - 1));
    }
    const bool passes_on = is_view(node.kind) || node.kind == Kind::forward || is<Neg>(node) ||
                           is<Abs>(node) || is<Relu>(node) || is<Convert>(node);
    return passes_on ? of(0) : 0;
  }

  /// A number beside a value is an epsilon or a filler, and says nothing.
  constexpr int leading_degree(int a, int b) const {
    if (graph_->nodes[graph_->storage(a)].kind == Kind::literal) return known_[b].degree;
    if (graph_->nodes[graph_->storage(b)].kind == Kind::literal) return known_[a].degree;
    return std::max(known_[a].degree, known_[b].degree);
  }

  Recorder* graph_ = nullptr;
  Vec<Scaling> known_;
  DimensionSet varying_ = 0;
  ItemAxis items_;
  DimensionSet dimensions_ = 0;
};

}  // namespace tenon::detail
