// What optimizers share. `minimize` leaves a marker that lists its stages; compile/expand.hpp finds
// the gradients and hands them to each stage in turn: first transforms, then the rule that applies.
#pragma once

#include <tenon/graph/action.hpp>
#include <tenon/graph/gradient.hpp>

namespace tenon {

/// Operands: the loss, then the stages. The attribute is the action's entry.
struct Minimize : detail::Primitive {
  static constexpr const char* name = "minimize";
  static constexpr detail::Kind kind = detail::Kind::minimize;
};

namespace detail {

/// A parameter, as it is stored, and its gradient.
struct Trained {
  Value parameter;
  Value gradient;
};

/// What a stage's `update` works on. It may change the gradients, and assign.
struct Update {
  Recorder& graph;
  int action;
  Vec<Trained> trained;
  Vec<int> assignments;

  /// Zeros that persist, laid out like the parameter, named `action.parameter.suffix`.
  constexpr Value slot(Value parameter, const char* suffix) const {
    const int owner = static_cast<int>(parameter.node().attribute);
    Entry entry = make_entry(Role::training, parameter.type(), graph.tables.entries[owner].shape);
    entry.transposed = graph.tables.entries[owner].transposed;
    Text prefix;
    prefix << graph.tables.name(action) << '.' << graph.tables.name(owner) << '.';
    return declare_source(graph, entry, prefix.text, suffix, false);
  }

  constexpr void assign(Value target, Value next) {
    assignments.push(emit_assign(target, next).id);
  }
};

/// A scalar of an optimizer that `Model::set` can change, named in the action's scope.
constexpr Value declare_setting(Recorder& graph, const char* name, ElementType type, double value) {
  return declare_source(graph, make_entry(Role::training, type, 0, init::constant(value)),
                        graph.scope.text, name, false);
}

constexpr Value declare_learning_rate(Value loss, double rate) {
  if (!(rate >= 0)) loss.graph->report(Problem::out_of_range, -1, "learning_rate");
  return declare_setting(*loss.graph, "learning_rate", loss.type(), rate);
}

/// Each optimizer specialises this, with `record(optimizer, loss)` that adds its stage node.
template <class Optimizer>
struct StageOf;

/// The effect that `minimize` returns. It is recorded by `action`, whose name its state takes.
template <class Net, class Optimizer>
struct [[nodiscard("give it to action")]] Minimization {
  using graph_type = Net;
  Optimizer optimizer;
  Value loss;

  constexpr Value record(int action) const {
    Recorder* graph = loss.graph;
    graph->tables.entries[action].trains = true;
    const Value stage = StageOf<Optimizer>::record(optimizer, loss);
    return {graph, graph->add(info<Minimize>, ElementType::boolean, 0, action, loss.id, stage.id)};
  }
};

template <class Optimizer, class X>
constexpr auto minimization(const Optimizer& optimizer, const X& loss) {
  if constexpr (!Loss<X>) {
    return invalid_effect(typename WhyNoLoss<X>::type{});
  } else {
    return Minimization<typename X::graph_type, Optimizer>{optimizer, value_of(loss)};
  }
}

}  // namespace detail
}  // namespace tenon
