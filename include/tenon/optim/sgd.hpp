// Gradient descent, with PyTorch's defaults and names of slots.
#pragma once

#include <tenon/optim/minimization.hpp>

namespace tenon {

/// The rate is the variable `action.learning_rate`.
struct Sgd {
  double learning_rate = 1e-3;
  double momentum = 0;
  double dampening = 0;
  bool nesterov = false;  ///< needs momentum, and no dampening
  double weight_decay = 0;

  /// The effect of one step on the parameters that `loss` depends on.
  template <detail::Operand Loss>
  constexpr auto minimize(const Loss& loss, const MinimizeOptions& options = {}) const {
    return detail::minimization(*this, loss, options);
  }
};

namespace detail {

template <>
struct RuleOf<Sgd> {
  static constexpr const char* name = "sgd";

  static constexpr void options(auto& sgd, auto visit) {
    visit("momentum", sgd.momentum, sgd.momentum >= 0);
    visit("dampening", sgd.dampening, sgd.dampening >= 0 && sgd.dampening <= 1);
    visit("nesterov", sgd.nesterov, !sgd.nesterov || (sgd.momentum > 0 && sgd.dampening == 0));
    visit("weight_decay", sgd.weight_decay, sgd.weight_decay >= 0);
  }
  static constexpr bool counts_steps(const Sgd& sgd) {
    return sgd.momentum != 0 && sgd.dampening != 0;
  }
  static constexpr double penalty(const Sgd& sgd) { return sgd.weight_decay; }

  static constexpr auto prepare(const Sgd& sgd, const Now& now) {
    const Value rate = now.narrow(now.rate);
    const Value momentum = now.number(sgd.momentum);
    Value share;
    if (counts_steps(sgd)) {
      // The first gradient is not dampened.
      const Value first = compare<Equal>(now.time, literal(now.time, 1));
      share = select(first, now.number(1), now.number(1 - sgd.dampening));
    }
    return [=](Update& update, Value weight, Value slope) {
      if (sgd.momentum != 0) {
        const Value buffer = update.slot(weight, "momentum_buffer");
        const Value next = momentum * buffer + (share ? share * slope : slope);
        update.assign(buffer, next);
        slope = sgd.nesterov ? slope + momentum * next : next;
      }
      update.assign(weight, weight - rate * slope);
    };
  }
};

}  // namespace detail
}  // namespace tenon
