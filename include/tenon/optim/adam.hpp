// Adam (Kingma and Ba, 2015), with PyTorch's defaults and names of slots.
#pragma once

#include <limits>
#include <numbers>
#include <tenon/graph/minimize.hpp>
#include <tenon/ops/cast.hpp>
#include <tenon/ops/math.hpp>

namespace tenon {

/// The rate is the variable `action.learning_rate`, and the count of steps is `action.step`.
struct Adam {
  double learning_rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;

  /// The effect of one step on every parameter that `loss` depends on.
  template <detail::Operand Loss>
  constexpr auto minimize(const Loss& loss) const {
    return detail::minimization(*this, loss);
  }
};

namespace detail {

/// log(x) for x in [0, 1). std::log is not constexpr.
constexpr double log_of_fraction(double x) {
  if (x <= 0) return -std::numeric_limits<double>::infinity();
  double log = 0;
  for (; x < 0.5; x *= 2) log -= std::numbers::ln2;
  const double ratio = (x - 1) / (x + 1);
  double power = ratio;
  for (int odd = 1; odd < 40; odd += 2, power *= ratio * ratio) log += 2 * power / odd;
  return log;
}

}  // namespace detail

/// Its operands are the rate, the count of steps, and the literals beta1, beta2 and epsilon.
struct AdamStage : detail::Primitive {
  static constexpr const char* name = "adam";
  static constexpr detail::Kind kind = detail::Kind::stage;

  static constexpr void update(detail::Update& update, detail::Value stage) {
    using detail::convert;
    using detail::Value;
    const auto setting = [&](int position) {
      return detail::literal_value<double>(stage.operand(position).node().attribute);
    };
    const double beta1 = setting(2);
    const double beta2 = setting(3);
    const Value step = stage.operand(1) + 1.0;
    update.assign(stage.operand(1), step);

    // In double, since 1 - beta^t cancels nearly all of a float's digits.
    const Value time = convert(step, ElementType::float64);
    const auto bias = [&](double beta) {
      return 1.0 - detail::emit<Exp>(detail::log_of_fraction(beta) * time);
    };
    const Value exact_rate = convert(stage.operand(0), ElementType::float64) / bias(beta1);
    const Value exact_unbias = 1.0 / detail::emit<Sqrt>(bias(beta2));

    for (const ElementType type : {ElementType::float32, ElementType::float64}) {
      const Value rate = convert(exact_rate, type);
      const Value unbias = convert(exact_unbias, type);
      const Value pull1 = detail::literal(rate, 1 - beta1);
      const Value pull2 = detail::literal(rate, 1 - beta2);
      const Value epsilon = detail::literal(rate, setting(4));
      for (const auto& [weight, slope] : update.trained) {
        if (weight.type() != type) continue;
        const Value mean = update.slot(weight, "exp_avg");
        const Value square = update.slot(weight, "exp_avg_sq");
        const Value next_mean = mean + pull1 * (slope - mean);
        const Value next_square = square + pull2 * (slope * slope - square);
        const Value scale = detail::emit<Sqrt>(next_square) * unbias + epsilon;
        update.assign(mean, next_mean);
        update.assign(square, next_square);
        update.assign(weight, weight - rate * next_mean / scale);
      }
    }
  }
};

namespace detail {

template <>
struct StageOf<Adam> {
  static constexpr Value record(const Adam& adam, Value loss) {
    Recorder& graph = *loss.graph;
    const auto require = [&](bool holds, const char* option) {
      if (!holds) graph.report(Problem::out_of_range, -1, option);
    };
    require(adam.beta1 >= 0 && adam.beta1 < 1, "beta1");
    require(adam.beta2 >= 0 && adam.beta2 < 1, "beta2");
    require(adam.epsilon >= 0, "epsilon");
    const Value operands[] = {declare_learning_rate(loss, adam.learning_rate),
                              declare_setting(graph, "step", ElementType::int64, 0),
                              literal(&graph, ElementType::float64, adam.beta1),
                              literal(&graph, ElementType::float64, adam.beta2),
                              literal(&graph, ElementType::float64, adam.epsilon)};
    const Value stage{&graph, graph.add(info<AdamStage>, ElementType::boolean, 0)};
    for (const Value operand : operands) graph.attach(operand.id);
    return stage;
  }
};

}  // namespace detail
}  // namespace tenon
