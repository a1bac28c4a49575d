// Adagrad (Duchi, Hazan and Singer, 2011), with PyTorch's defaults and names of slots.
#pragma once

#include <tenon/optim/minimization.hpp>

namespace tenon {

/// The rate is the variable `action.learning_rate`, and the count of steps is `action.step`.
struct Adagrad {
  double learning_rate = 1e-2;
  double learning_rate_decay = 0;  ///< after n steps, the rate is divided by 1 + n times this
  double initial_accumulator = 0;
  double epsilon = 1e-10;
  double weight_decay = 0;

  /// The effect of one step on the parameters that `loss` depends on.
  template <detail::Operand Loss>
  constexpr auto minimize(const Loss& loss, const MinimizeOptions& options = {}) const {
    return detail::minimization(*this, loss, options);
  }
};

namespace detail {

template <>
struct RuleOf<Adagrad> {
  static constexpr const char* name = "adagrad";

  static constexpr void options(auto& ada, auto visit) {
    visit("learning_rate_decay", ada.learning_rate_decay, ada.learning_rate_decay >= 0);
    visit("initial_accumulator", ada.initial_accumulator, ada.initial_accumulator >= 0);
    visit("epsilon", ada.epsilon, ada.epsilon >= 0);
    visit("weight_decay", ada.weight_decay, ada.weight_decay >= 0);
  }
  static constexpr bool counts_steps(const Adagrad&) { return true; }
  static constexpr double penalty(const Adagrad& ada) { return ada.weight_decay; }

  static constexpr auto prepare(const Adagrad& ada, const Now& now) {
    const Value slowing = ada.learning_rate_decay * (now.time + -1.0) + 1.0;
    const Value rate = now.narrow(now.exact_rate() / slowing);
    const Value epsilon = now.number(ada.epsilon);
    return [=](Update& update, Value weight, Value slope) {
      const Value total = update.slot(weight, "sum", init::constant(ada.initial_accumulator));
      const Value next = total + slope * slope;
      update.assign(total, next);
      update.assign(weight, weight - rate * slope / (emit<Sqrt>(next) + epsilon));
    };
  }
};

}  // namespace detail
}  // namespace tenon
