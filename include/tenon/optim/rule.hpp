// The last stage of `minimize`, which is the optimizer's own. Each optimizer specialises RuleOf:
//
//   name               of the stage's op
//   options(o, visit)  calls `visit(name, option, in_range)` for each option but the rate
//   counts_steps(o)    whether it needs the variable `action.step`
//   penalty(o)         the multiple of each parameter that is added to its gradient
//   prepare(o, now)    a function of (update, weight, slope) that steps one parameter
//
// That function reaches the parameter only through its arguments, `update.slot`, `update.assign`
// and element-wise ops, so it holds for any layout.
#pragma once

#include <tenon/graph/minimize.hpp>
#include <tenon/ops/cast.hpp>
#include <tenon/ops/math.hpp>

namespace tenon::detail {

template <class Optimizer>
struct RuleOf;

/// What the parameters of one element type share in a step.
struct Now {
  ElementType type;
  Value rate;  // of the loss's element type
  Value time;  // the number of this step from 1, as a double, if the rule counts

  constexpr Value number(double value) const { return literal(rate.graph, type, value); }
  constexpr Value narrow(Value scalar) const { return convert(scalar, type); }
  constexpr Value exact_rate() const { return convert(rate, ElementType::float64); }
};

constexpr bool is_fraction(double x) { return x >= 0 && x < 1; }

/// Moves the running average in `slot` a share `pull` of the way to `sample`, and returns that.
constexpr Value average_into(Update& update, Value slot, Value pull, Value sample) {
  const Value next = slot + pull * (sample - slot);
  update.assign(slot, next);
  return next;
}

/// Its operands are the options as literals, the rate, and the count of steps if there is one.
template <class Optimizer>
struct RuleStage : Stage {
  using Rule = RuleOf<Optimizer>;
  static constexpr const char* name = Rule::name;

  static constexpr Value record(Value loss, const Optimizer& optimizer) {
    Recorder& graph = *loss.graph;
    Vec<Value> operands;
    Rule::options(optimizer, [&](const char* option, auto value, bool in_range) {
      require_option(graph, in_range, option);
      operands.push(literal(&graph, ElementType::float64, value));
    });
    require_option(graph, optimizer.learning_rate >= 0, "learning_rate");
    operands.push(declare_setting(graph, "learning_rate", loss.type(), optimizer.learning_rate));
    if (Rule::counts_steps(optimizer))
      operands.push(declare_setting(graph, "step", ElementType::int64, 0));
    return emit_stage<RuleStage>(graph, operands);
  }

  static constexpr void update(Update& update, Value stage) {
    Optimizer optimizer;
    int position = 0;
    Rule::options(optimizer, [&]<class T>(const char*, T& option, bool) {
      option = static_cast<T>(literal_value<double>(stage.operand(position++).node().attribute));
    });
    Value time;
    if (Rule::counts_steps(optimizer)) {
      const Value count = stage.operand(position + 1);
      const Value next = count + 1.0;
      update.assign(count, next);
      time = convert(next, ElementType::float64);
    }
    for (const ElementType type : {ElementType::float32, ElementType::float64}) {
      const Now now{type, stage.operand(position), time};
      const auto step = Rule::prepare(optimizer, now);
      const bool penalized = Rule::penalty(optimizer) != 0;
      const Value penalty = now.number(Rule::penalty(optimizer));
      for (const auto& [weight, slope] : update.trained) {
        if (weight.type() == type)
          step(update, weight, penalized ? slope + penalty * weight : slope);
      }
    }
  }
};

}  // namespace tenon::detail
