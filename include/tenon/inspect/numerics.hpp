// Stops a run at its first NaN or infinity.
#pragma once

#include <cmath>
#include <memory>
#include <tenon/inspect/nodes.hpp>
#include <utility>

namespace tenon {

/// What a run with `check_numerics` throws. It has changed nothing.
class NumericsError : public Error {
 public:
  NumericsError(const std::string& message, NodeInfo node)
      : Error(message), node_(std::make_shared<NodeInfo>(std::move(node))) {}

  /// The first that held the value.
  const NodeInfo& node() const { return *node_; }

 private:
  std::shared_ptr<const NodeInfo> node_;  // An exception's copy must not throw.
};

namespace detail {

/// By node: whether more than the elementwise steps of its own gradient rule read it.
inline Vec<bool> find_rule_exits(const Program& program) {
  const Code& code = program.code;
  Vec<bool> leaves_rule(code.nodes.size);
  for (int id = 1; id < code.nodes.size; ++id) {
    const Node& reader = code.nodes[id];
    for (int k = 0; k < reader.count; ++k) {
      const int operand = code.operand(id, k);
      if (reader.kind != Kind::map || reader.origin != code.nodes[operand].origin)
        leaves_rule[operand] = true;
    }
  }
  for (const GradientLink& link : program.gradients) leaves_rule[link.gradient] = true;
  return leaves_rule;
}

template <class Net>
Span<bool> rule_exits() {
  static const Vec<bool> exits = find_rule_exits(named_graph<Net>().program());
  return exits.span();
}

class NumericsWatch {
 public:
  NumericsWatch(const NamedGraph& graph, Span<bool> leaves_rule, bool allows_infinity)
      : graph_(&graph),
        allows_infinity_(allows_infinity),
        seen_(graph.program().code.nodes.size),
        leaves_rule_(leaves_rule) {}

  void operator()(const RunPoint& now) {
    if (now.step < 0 || now.plan.steps[now.step].kind != StepKind::probe) return;
    const int id = now.plan.steps[now.step].origin;
    const Node& node = graph_->node(id);
    const Index count = now.elements();
    const Specials found = node.type == ElementType::float32
                               ? search(static_cast<const float*>(now.value), count)
                               : search(static_cast<const double*>(now.value), count);
    // Inside a gradient rule, a later step may still discard the value, as it does below a `where`.
    if (node.origin > 0 && node.kind == Kind::map && !leaves_rule_[id]) return;
    if ((found & nan) != 0) stop(id, "NaN");
    if (found != 0 && !allows_infinity_ && (found & ~meant(id)) != 0) stop(id, "infinity");
    seen_[id] |= found;
  }

 private:
  /// A set of these.
  using Specials = unsigned;
  static constexpr Specials below = 1;  // -inf
  static constexpr Specials above = 2;
  static constexpr Specials nan = 4;

  static Specials special(double value) {
    if (std::isfinite(value)) return 0;
    if (std::isnan(value)) return nan;
    return value < 0 ? below : above;
  }

  template <std::floating_point T>
  static Specials search(const T* values, Index count) {
    Specials found = 0;
    for (Index i = 0; i < count; ++i) found |= special(values[i]);
    return found;
  }

  /// The infinities that a node may hold: those written in the graph, as a mask's are, and those
  /// that it can take over from its operands.
  Specials meant(int id) const {
    const Program& program = graph_->program();
    const Node& node = graph_->node(id);
    if (node.kind == Kind::literal) return special(literal_value<double>(node.attribute));
    if (node.kind == Kind::variable) {
      const Entry& entry = program.tables.entries[static_cast<int>(node.attribute)];
      return entry.role == Role::constant ? below | above : special(entry.initializer.a);
    }
    // No mask explains an infinite loss.
    if (node.kind == Kind::reduce && node.shape == 0) return 0;
    Specials all = 0;
    for (int k = 0; k < node.count; ++k) {
      const int operand = program.code.operand(id, k);
      if (!is_floating(graph_->node(operand).type)) continue;
      const Specials held = is_probed(graph_->node(operand).kind) ? seen_[operand] : meant(operand);
      const Specials negated =
          ((held & below) != 0 ? above : 0) | ((held & above) != 0 ? below : 0);
      if (is<Mul>(node) || is<Div>(node)) all |= negated;
      all |= is<Neg>(node) || (is<Sub>(node) && k == 1) ? negated : held;
    }
    return all;
  }

  [[noreturn]] void stop(int id, const char* value) const {
    const NodeInfo info = node_info(*graph_, id);
    const Node& node = graph_->node(id);
    std::string cause = join("in the forward pass, from ", info.op);
    if (info.pass == Pass::backward)
      cause = join("in the backward pass, from the gradient of ", graph_->op(node.origin));
    if (info.pass == Pass::update) cause = join("in the optimizer's update, from ", info.op);
    if (node.kind == Kind::input || node.kind == Kind::variable)
      cause = join("before the forward pass, in the ", info.op, " declared");
    throw NumericsError(
        join("tenon: ", value, " ", cause, " at ", place(info), " (node '", info.name, "')"), info);
  }

  const NamedGraph* graph_;
  bool allows_infinity_;
  Vec<Specials> seen_;
  Span<bool> leaves_rule_;
};

struct CheckNumerics {
  bool allows_infinity;
};

template <const Tables& Of>
struct ArgumentOf<Of, CheckNumerics> : WatchingArgument {
  static constexpr Probing probing = Probing::numerics;

  template <class Net>
  static Watcher watcher(CheckNumerics check) {
    return NumericsWatch(named_graph<Net>(), rule_exits<Net>(), check.allows_infinity);
  }
};

}  // namespace detail

/// An argument of `run` or `run_into`. The run throws a NumericsError at its first NaN or infinity,
/// except the infinities that the graph itself spells out.
inline constexpr detail::CheckNumerics check_numerics{false};

/// The same for NaN alone, for a model that is fed infinities.
inline constexpr detail::CheckNumerics check_nan{true};

}  // namespace tenon
