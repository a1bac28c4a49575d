// RMSprop (Tieleman and Hinton, 2012), with PyTorch's defaults and names of slots.
#pragma once

#include <tenon/optim/minimization.hpp>

namespace tenon {

/// The rate is the variable `action.learning_rate`.
struct RmsProp {
  double learning_rate = 1e-2;
  double alpha = 0.99;
  double epsilon = 1e-8;
  double momentum = 0;
  bool centered = false;
  double weight_decay = 0;

  /// The effect of one step on the parameters that `loss` depends on.
  template <detail::Operand Loss>
  constexpr auto minimize(const Loss& loss, const MinimizeOptions& options = {}) const {
    return detail::minimization(*this, loss, options);
  }
};

namespace detail {

template <>
struct RuleOf<RmsProp> {
  static constexpr const char* name = "rmsprop";

  static constexpr void options(auto& rms, auto visit) {
    visit("alpha", rms.alpha, is_fraction(rms.alpha));
    visit("epsilon", rms.epsilon, rms.epsilon >= 0);
    visit("momentum", rms.momentum, rms.momentum >= 0);
    visit("centered", rms.centered, true);
    visit("weight_decay", rms.weight_decay, rms.weight_decay >= 0);
  }
  static constexpr bool counts_steps(const RmsProp&) { return false; }
  static constexpr double penalty(const RmsProp& rms) { return rms.weight_decay; }

  static constexpr auto prepare(const RmsProp& rms, const Now& now) {
    const Value rate = now.narrow(now.rate);
    const Value pull = now.number(1 - rms.alpha);
    const Value epsilon = now.number(rms.epsilon);
    const Value momentum = now.number(rms.momentum);
    const Value zero = now.number(0);
    return [=](Update& update, Value weight, Value slope) {
      Value square = average_into(update, update.slot(weight, "square_avg"), pull, slope * slope);
      if (rms.centered) {
        const Value mean = average_into(update, update.slot(weight, "grad_avg"), pull, slope);
        // The variance of a steady gradient can round to less than 0.
        square = emit<Maximum>(square - mean * mean, zero);
      }
      Value direction = slope / (emit<Sqrt>(square) + epsilon);
      if (rms.momentum != 0) {
        const Value buffer = update.slot(weight, "momentum_buffer");
        direction = momentum * buffer + direction;
        update.assign(buffer, direction);
      }
      update.assign(weight, weight - rate * direction);
    };
  }
};

}  // namespace detail
}  // namespace tenon
