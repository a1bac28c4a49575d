// `minimize` leaves a marker that lists its stages; compile/expand.hpp finds the gradients and
// hands them to each stage in turn: first transforms, then the rule that applies. Stages are in
// optim/.
#pragma once

#include <initializer_list>
#include <tenon/graph/action.hpp>
#include <tenon/graph/gradient.hpp>

namespace tenon::detail {

/// Operands: the loss, then the stages. The attribute is the pair {the action's entry, whether the
/// loss is that of all ranks}.
struct Minimize : Primitive {
  static constexpr const char* name = "minimize";
  static constexpr Kind kind = Kind::minimize;
};

/// Whether a parameter or a slot stands for some rows of a sparse table. It is then a Gather.
constexpr bool is_rows(Value parameter) { return parameter.node().kind == Kind::routine; }

constexpr int entry_of(Value parameter) {
  return static_cast<int>((is_rows(parameter) ? parameter.operand(0) : parameter).node().attribute);
}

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
  /// Once a stage sets these, assignments take effect only in the runs where `due` holds.
  Value due{};
  Value (*select)(Value condition, Value yes, Value no) = nullptr;

  /// Numbers that persist, laid out like the parameter, named `action.parameter.suffix`.
  constexpr Value slot(Value parameter, const char* suffix,
                       const Initializer& initializer = init::zeros) const {
    const int owner = entry_of(parameter);
    Entry entry = make_entry(Role::training, parameter.type(), graph.tables.entries[owner].shape,
                             initializer);
    entry.transposed = graph.tables.entries[owner].transposed;
    Text prefix;
    prefix << graph.tables.name(action) << '.' << graph.tables.name(owner) << '.';
    const Value whole = declare_source(graph, entry, prefix.text, suffix, false);
    if (!is_rows(parameter)) return whole;
    const Node rows = parameter.node();
    return {&graph,
            graph.add(*rows.op, rows.type, rows.shape, 0, whole.id, parameter.operand(1).id)};
  }

  constexpr void assign(Value target, Value next) {
    if (is_rows(target)) {
      if (due) graph.report(Problem::sparse_rows, entry_of(target));
      assignments.push(emit_assign(target.operand(0), next).id);
      graph.attach(target.operand(1).id);
      return;
    }
    assignments.push(emit_assign(target, due.id == 0 ? next : select(due, next, target)).id);
  }
};

/// A scalar of an optimizer that `Model::set` can change, named in the action's scope.
constexpr Value declare_setting(Recorder& graph, const char* name, ElementType type, double value) {
  return declare_source(graph, make_entry(Role::training, type, 0, init::constant(value)),
                        graph.scope.text, name, false);
}

constexpr void require_option(Recorder& graph, bool in_range, const char* name) {
  if (!in_range) graph.report(Problem::out_of_range, -1, name);
}

/// The base of stages. Each has an `update`, and what that needs to know as operands.
struct Stage : Primitive {
  static constexpr Kind kind = Kind::stage;
};

template <PrimitiveOp Op, class Operands = std::initializer_list<Value>>
constexpr Value emit_stage(Recorder& graph, const Operands& operands, std::int64_t attribute = 0) {
  const int id = graph.add(info<Op>, ElementType::boolean, 0, attribute);
  for (const Value operand : operands) graph.attach(operand.id);
  return {&graph, id};
}

}  // namespace tenon::detail
