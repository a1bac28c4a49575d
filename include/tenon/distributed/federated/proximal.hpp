// FedProx's term, as a wrapper of the clients' optimizer.
#pragma once

#include <tenon/optim/minimization.hpp>

namespace tenon {
namespace detail {

inline constexpr const char* anchor_slot = "anchor";

/// Its operand is the strength of the pull.
struct FedProxStage : Stage {
  static constexpr const char* name = "fed_prox";

  static constexpr Value record(Value loss, double mu) {
    require_option(*loss.graph, mu >= 0, "mu");
    return emit_stage<FedProxStage>(*loss.graph,
                                    {declare_setting(*loss.graph, "mu", loss.type(), mu)});
  }

  static constexpr void update(Update& update, Value stage) {
    for (auto& [weight, slope] : update.trained) {
      const Value mu = convert(stage.operand(0), weight.type());
      slope = slope + mu * (weight - update.slot(weight, anchor_slot));
    }
  }
};

}  // namespace detail

/// Minimizes the loss plus mu / 2 times the squared distance from the slots `anchor`, which
/// FederatedAveraging sets to the round's weights. mu is the variable `action.mu`.
///
///     action(g, "train", FedProx(Sgd{.learning_rate = 0.05}, 0.01).minimize(loss));
template <class Optimizer>
class FedProx {
 public:
  constexpr FedProx(const Optimizer& optimizer, double mu) : optimizer_(optimizer), mu_(mu) {}

  template <detail::Operand Loss>
  constexpr auto minimize(const Loss& loss, const MinimizeOptions& options = {}) const {
    return detail::wrapped(optimizer_, loss, options, &detail::Wrappers::proximal,
                           {true, &detail::FedProxStage::record, mu_});
  }

 private:
  Optimizer optimizer_;
  double mu_;
};

}  // namespace tenon
