// A gradient rule of the user's own.
#pragma once

#include <tenon/graph/tree.hpp>
#include <tenon/ops/broadcast.hpp>
#include <utility>

namespace tenon {
namespace detail {

/// Its first operand. The second stands for the result's gradient in the rule, which is all nodes
/// from there to this one. Then come pairs of a tensor and its gradient by that rule.
struct CustomGradient : Primitive {
  static constexpr const char* name = "custom_gradient";
  static constexpr Kind kind = Kind::custom;

  /// Copies the rule, with the real gradient in it.
  static constexpr Value gradient(const Backward& back, int operand) {
    if (operand < 2 || operand % 2 != 0) return {};
    Recorder& graph = *back.result.graph;
    const int first = back[1].id;
    Vec<int> copies;
    copies.push(back.gradient.id);
    const auto copy_of = [&](int id) { return id < first ? id : copies.data[id - first]; };
    for (int id = first + 1; id < back.result.id; ++id) {
      Node node = graph.nodes.data[id];
      const int* originals = graph.operands.data + node.first;
      if (node.kind == Kind::scan_result && originals[0] < first) {
        copies.push(id);  // Its scan lies outside the rule.
        continue;
      }
      Vec<int> operands(node.count);
      for (int k = 0; k < node.count; ++k) operands.data[k] = copy_of(originals[k]);
      node.origin = graph.origin;
      copies.push(graph.append(node, operands));
    }
    return {&graph, copy_of(back[operand + 1].id)};
  }
};

template <class... TensorsAndGradients>
struct GradientsDoNotFit {
  static_assert(
      never<TensorsAndGradients...>,
      "tenon: the rule must return a gradient of the same shape and type for each tensor");
};

}  // namespace detail

/// `value`, with another gradient: `rule(gradient of value)` returns that of `tensors`, which is
/// one tensor or a std::tuple. Nothing else that `value` was computed from gets a gradient through
/// it. The rule is traced once, here, so it may capture tensors.
template <detail::Operand Y, class Tensors, class Rule>
constexpr auto custom_gradient(const Y& value, const Tensors& tensors, Rule rule,
                               detail::Caller caller = {}) {
  constexpr auto given = detail::leaves<Y> + detail::leaves<Tensors>;
  if constexpr (!detail::all_sound(given)) {
    return detail::invalid(decltype(detail::why_unsound(given)){});
  } else if constexpr (!detail::Real<Y>) {
    return detail::invalid(detail::Unreal<Y>{});
  } else {
    const detail::Value y = value_of(value);
    detail::Recorder* graph = y.graph;
    const detail::Site outer = graph->site;
    const detail::AtSite at(graph, caller);
    const detail::Value incoming = detail::alias(detail::zeros_like(y));
    const detail::Site own = std::exchange(graph->site, outer);  // The rule's nodes get its lines.
    const auto gradients = rule(typename Y::tensor_type(incoming));
    graph->site = own;

    constexpr auto returned = detail::leaves<std::remove_const_t<decltype(gradients)>>;
    if constexpr (!detail::all_sound(given + returned)) {
      return detail::invalid(decltype(detail::why_unsound(given + returned)){});
    } else if constexpr (!detail::all_alike(detail::leaves<Tensors>, returned)) {
      return detail::invalid(decltype(detail::showing<detail::GradientsDoNotFit>(
          detail::leaves<Tensors> + returned)){});
    } else {
      const detail::Vec<detail::Value> targets = detail::leaf_values(tensors);
      const detail::Vec<detail::Value> results = detail::leaf_values(gradients);
      const int id = graph->add(detail::info<detail::CustomGradient>, y.type(), y.shape(), 0, y.id,
                                incoming.id);
      for (int i = 0; i < targets.size; ++i)
        graph->attach(targets[i].id), graph->attach(results[i].id);
      return typename Y::tensor_type({graph, id});
    }
  }
}

}  // namespace tenon
