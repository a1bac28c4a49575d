#pragma once

#include <tenon/graph/minimize.hpp>
#include <tenon/ops/arithmetic.hpp>
#include <tenon/ops/cast.hpp>

namespace tenon {

/// Gradient descent. The rate is the variable `action.learning_rate`.
struct Sgd {
  double learning_rate = 1e-3;

  /// The effect of one step on every parameter that `loss` depends on.
  template <detail::Operand Loss>
  constexpr auto minimize(const Loss& loss) const {
    return detail::minimization(*this, loss);
  }
};

/// Its operand is the rate.
struct SgdStage : detail::Primitive {
  static constexpr const char* name = "sgd";
  static constexpr detail::Kind kind = detail::Kind::stage;

  static constexpr void update(detail::Update& update, detail::Value stage) {
    for (const auto& [weight, slope] : update.trained) {
      update.assign(weight, weight - detail::convert(stage.operand(0), weight.type()) * slope);
    }
  }
};

namespace detail {

template <>
struct StageOf<Sgd> {
  static constexpr Value record(const Sgd& sgd, Value loss) {
    return emit_shaped<SgdStage>(declare_learning_rate(loss, sgd.learning_rate), 0);
  }
};

}  // namespace detail
}  // namespace tenon
