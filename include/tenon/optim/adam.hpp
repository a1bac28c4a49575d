// Adam (Kingma and Ba, 2015) and AdamW (Loshchilov and Hutter, 2019), with PyTorch's defaults and
// names of slots.
#pragma once

#include <limits>
#include <numbers>
#include <tenon/optim/minimization.hpp>

namespace tenon {

/// The rate is the variable `action.learning_rate`, and the count of steps is `action.step`.
struct Adam {
  double learning_rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;
  bool amsgrad = false;

  /// The effect of one step on the parameters that `loss` depends on.
  template <detail::Operand Loss>
  constexpr auto minimize(const Loss& loss, const MinimizeOptions& options = {}) const {
    return detail::minimization(*this, loss, options);
  }
};

/// Adam, except that decay shrinks the weights and stays out of the gradient's averages.
struct AdamW {
  double learning_rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 1e-2;
  bool amsgrad = false;

  /// The effect of one step on the parameters that `loss` depends on.
  template <detail::Operand Loss>
  constexpr auto minimize(const Loss& loss, const MinimizeOptions& options = {}) const {
    return detail::minimization(*this, loss, options);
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

template <class Optimizer>
  requires std::same_as<Optimizer, Adam> || std::same_as<Optimizer, AdamW>
struct RuleOf<Optimizer> {
  static constexpr bool decoupled = std::same_as<Optimizer, AdamW>;
  static constexpr const char* name = decoupled ? "adamw" : "adam";

  static constexpr void options(auto& adam, auto visit) {
    visit("beta1", adam.beta1, is_fraction(adam.beta1));
    visit("beta2", adam.beta2, is_fraction(adam.beta2));
    visit("epsilon", adam.epsilon, adam.epsilon >= 0);
    visit("weight_decay", adam.weight_decay, adam.weight_decay >= 0);
    visit("amsgrad", adam.amsgrad, true);
  }
  static constexpr bool counts_steps(const Optimizer&) { return true; }
  static constexpr double penalty(const Optimizer& adam) {
    return decoupled ? 0 : adam.weight_decay;
  }

  static constexpr auto prepare(const Optimizer& adam, const Now& now) {
    // In double, since 1 - beta^t cancels nearly all of a float's digits. A beta that is out of
    // range has been reported, and must not stop the pass.
    const auto bias = [&](double beta) {
      return 1.0 - emit<Exp>(log_of_fraction(is_fraction(beta) ? beta : 0) * now.time);
    };
    const Value rate = now.narrow(now.exact_rate() / bias(adam.beta1));
    const Value unbias = now.narrow(1.0 / emit<Sqrt>(bias(adam.beta2)));
    const Value shrink =
        decoupled ? now.narrow(1.0 - adam.weight_decay * now.exact_rate()) : Value{};
    const Value pull1 = now.number(1 - adam.beta1);
    const Value pull2 = now.number(1 - adam.beta2);
    const Value epsilon = now.number(adam.epsilon);
    return [=](Update& update, Value weight, Value slope) {
      const Value mean = average_into(update, update.slot(weight, "exp_avg"), pull1, slope);
      Value square = average_into(update, update.slot(weight, "exp_avg_sq"), pull2, slope * slope);
      if (adam.amsgrad) {
        const Value largest = update.slot(weight, "max_exp_avg_sq");
        square = emit<Maximum>(largest, square);
        update.assign(largest, square);
      }
      const Value scale = emit<Sqrt>(square) * unbias + epsilon;
      update.assign(weight, (decoupled ? shrink * weight : weight) - rate * mean / scale);
    };
  }
};

}  // namespace detail
}  // namespace tenon
