// The graph that Reinforce and Ppo make of a network with a policy and a value.
#pragma once

#include <tenon/rl/policy_distribution.hpp>

namespace tenon::detail {

template <class T>
concept PairOfTensors = requires(T pair) {
  { pair.first } -> AnyTensor;
  { pair.second } -> AnyTensor;
};

/// `Objective::gain(g, log_probability, advantage)` is what the policy should raise for each item.
template <class Observations, class Actions, class Network, class Objective>
struct PolicyGraph {
  using Inputs = SpaceTensors<PolicyGraph, Observations>;
  using Outputs = SpaceTensors<PolicyGraph, Actions>;

  template <class V>
  static constexpr auto value_mistake() {
    if constexpr (BrokenTensor<V>) {
      return Found<AlreadyReported>{};
    } else if constexpr (Alike<V, Tensor<PolicyGraph, float, batch>> ||
                         Alike<V, Tensor<PolicyGraph, float, batch, 1>>) {
      return Found<Fine>{};
    } else {
      return Found<NeedsOneValue<Shown<typename V::tensor_type>>>{};
    }
  }

  static constexpr auto mistake() {
    using Observed = typename Inputs::Batch;
    if constexpr (is_box<Actions> && !std::same_as<typename Actions::element_type, float>) {
      return Found<NeedsFloatActions<Actions>>{};
    } else if constexpr (!Forwards<Network, Observed>) {
      return Found<NetworkRefusesObservation<Network, Shown<Observed>>>{};
    } else if constexpr (!PairOfTensors<Forwarded<Network, Observed>>) {
      return Found<NeedsPolicyAndValue<Network>>{};
    } else {
      using Pair = Forwarded<Network, Observed>;
      return detail::first_of(scores_mistake<decltype(Pair::first), typename Outputs::Scores>(),
                              value_mistake<decltype(Pair::second)>());
    }
  }

  static constexpr void define(Graph<PolicyGraph>& g) {
    if constexpr (!is_fine<decltype(mistake())>) {
      invalid(AlreadyReported{});
    } else {
      auto observation = Inputs::declare(g, "observation");
      const auto results = Network::forward(observation);
      const auto value = reshape<batch>(results.second);
      const auto terms = PolicyDistribution<Actions>::record(
          typename Outputs::Scores(results.first), Outputs::declare(g, "action"));
      const auto gain =
          Objective::gain(g, terms.log_probability, input<float, batch>(g, "advantage"));
      const auto value_error = mse(value, input<float, batch>(g, "return"));
      const auto loss = mean(input<float>(g, "value_weight") * value_error - gain) -
                        input<float>(g, "entropy_weight") * terms.entropy;
      output("value", value);
      output("loss", loss);
      action(g, "train",
             optimizer_of<Network>(Objective::optimizer).minimize(loss, {.clip_norm = 1}));
    }
  }
};

template <class Env, class Network, class Objective>
using PolicyGraphFor =
    PolicyGraph<rl::ObservationSpace<Env>, rl::ActionSpace<Env>, Network, Objective>;

}  // namespace tenon::detail
