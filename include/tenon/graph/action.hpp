// Changes to a model's state.
#pragma once

#include <tenon/graph/declare.hpp>

namespace tenon {
namespace detail {

/// The next value of a variable: operands are the variable and the value. With a third, of indices,
/// the value is that of those rows only.
struct Assign : Primitive {
  static constexpr const char* name = "assign";
  static constexpr Kind kind = Kind::assign;
};

/// Its first operand. A run that computes it also carries out the other operands.
struct After : Primitive {
  static constexpr const char* name = "after";
  static constexpr Kind kind = Kind::forward;
  static constexpr bool linear = true;
  static constexpr Value gradient(const Backward& backward, int operand);
};

constexpr Value after(Value value, Value effect) {
  Recorder* graph = value.graph;
  return {graph, graph->add(info<After>, value.type(), value.shape(), 0, value.id, effect.id)};
}

constexpr Value emit_assign(Value target, Value value) {
  return {target.graph,
          target.graph->add(info<Assign>, target.type(), target.shape(), 0, target.id, value.id)};
}

/// Carried state is a variable for each mode, and a run assigns only the one of its own.
constexpr Value record_assign(Value target, Value value) {
  Recorder& graph = *target.graph;
  const Node node = target.node();
  if (node.kind == Kind::by_mode) {
    const Value training = record_assign(target.operand(0), value);
    const Value evaluation = record_assign(target.operand(1), value);
    return {&graph, graph.add(*node.op, node.type, node.shape, 0, training.id, evaluation.id)};
  }
  if (node.kind != Kind::variable) {
    graph.report(Problem::not_assignable, -1, "the target");
  } else if (const int entry = static_cast<int>(node.attribute);
             graph.tables.entries[entry].role == Role::constant) {
    graph.report(Problem::not_assignable, entry);
  } else if (graph.region != 0) {
    graph.report(Problem::leaves_scan, entry);
  }
  return emit_assign(target, value);
}

/// What `action` takes. `record` is given the action's entry.
template <class T>
concept Effect = requires(const T& effect, int entry) {
  typename T::graph_type;
  { effect.record(entry) } -> std::same_as<Value>;
};

template <class Net>
struct [[nodiscard("give it to action or with_update")]] Assignment {
  using graph_type = Net;
  Value node;

  constexpr Value record(int) const { return node; }
};

template <class Mistake>
constexpr Assignment<Broken> invalid_effect(Mistake mistake) {
  invalid(mistake);
  return {};
}

// A run may need a layer's gradient but not its value, and must update the layer's state even so.
constexpr Value After::gradient(const Backward& backward, int operand) {
  return operand == 0 ? after(backward.gradient, backward[1]) : Value{};
}

}  // namespace detail

/// The effect of setting state or a parameter to `value`. The run itself still reads the old value.
template <detail::Operand Target, detail::Operand X>
constexpr auto assign(const Target& target, const X& value, detail::Caller caller = {}) {
  if constexpr (!detail::Alike<Target, X>) {
    return detail::invalid_effect(detail::Unlike<Target, X>{});
  } else {
    const detail::Value variable = detail::thawed(value_of(target));
    const detail::AtSite at(variable.graph, caller);
    return detail::Assignment<typename Target::graph_type>{
        detail::record_assign(variable, value_of(value))};
  }
}

/// `tensor`, such that every run that computes it also makes the assignment. This is how a layer
/// keeps its own state.
template <detail::Operand X, class Net>
constexpr auto with_update(const X& tensor, const detail::Assignment<Net>& update,
                           detail::Caller caller = {}) {
  if constexpr (!detail::Sound<X, Tensor<Net, float>>) {
    return detail::invalid(detail::Unsound<X, Tensor<Net, float>>{});
  } else {
    const detail::AtSite at(update.node.graph, caller);
    return typename X::tensor_type(detail::after(value_of(tensor), update.node));
  }
}

/// Lets runs ask for the effects, which come from `assign` or an optimizer's `minimize`, by name.
template <class Net, detail::Effect... Effects>
constexpr auto action(Graph<Net>& graph, const Label& label, const Effects&... effects) {
  if constexpr (!(std::same_as<typename Effects::graph_type, Net> && ...)) {
    detail::invalid(
        detail::Unsound<Tensor<Net, float>, Tensor<typename Effects::graph_type, float>...>{});
  } else {
    const detail::AtSite at(&graph, label.site());
    detail::Value all = detail::literal(&graph, ElementType::boolean, 0);
    const int entry = detail::declare_result(Role::action, label, all);
    const Scope scope(graph, label);
    ((all = detail::after(all, effects.record(entry))), ...);
    graph.tables.entries[entry].node = all.id;
  }
}

}  // namespace tenon
