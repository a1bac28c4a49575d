// What a network's policy means for each kind of action space, in the graph and on the host. Each
// item of the output "policy" has `width` numbers.
#pragma once

#include <tenon/rl/network.hpp>

namespace tenon::detail {

template <class LogProbability, class Entropy>
struct PolicyTerms {
  LogProbability log_probability;  // of each item's action
  Entropy entropy;                 // the mean over the batch
};

template <class Space>
struct PolicyDistribution;

/// The network gives logits.
template <int Count>
struct PolicyDistribution<rl::Discrete<Count>> {
  static constexpr std::size_t width = Count;

  static constexpr auto record(AnyTensor auto logits, AnyTensor auto actions) {
    output("policy", logits);
    const auto logs = log_softmax(logits);
    const auto chances = exp(logs);
    const auto chosen = at_actions(logs, actions);
    // An action that -inf rules out adds nothing.
    const auto entropy = -mean(sum<1>(where(chances > 0, chances * logs, 0)));
    return PolicyTerms<decltype(chosen), decltype(entropy)>{chosen, entropy};
  }

  static std::int32_t likeliest(std::span<const float> policy) { return best_action(policy); }
  static auto draw(std::span<const float> policy, rl::Random& random) {
    return draw_from_logits(policy, random);
  }
  static std::int32_t allowed(rl::Discrete<Count>, std::int32_t action) { return action; }
};

/// The network gives the means of independent normal distributions. Their deviations are learned
/// apart from the observation, and their logarithms follow the means in "policy".
template <class T, int... Extents>
struct PolicyDistribution<rl::Box<T, Extents...>> {
  using Space = rl::Box<T, Extents...>;
  using Action = typename Space::value_type;
  static constexpr int size = (Extents * ...);
  static constexpr std::size_t width = 2 * Space::size;
  static constexpr float log_root_two_pi = 0.918938533F;

  static constexpr auto record(AnyTensor auto shaped_means, AnyTensor auto actions) {
    const auto means = reshape<batch, size>(shaped_means);
    const auto log_std = parameter<float, size>(means.graph(), "log_std", init::zeros);
    output("policy", concat<1>(means, broadcast<batch, size>(log_std)));
    const auto noise = (reshape<batch, size>(actions) - means) * exp(-log_std);
    const auto chosen = -sum<1>(0.5F * square(noise) + log_std + log_root_two_pi);
    const auto entropy = sum(log_std + (0.5F + log_root_two_pi));
    return PolicyTerms<decltype(chosen), decltype(entropy)>{chosen, entropy};
  }

  static Action likeliest(std::span<const float> policy) {
    Action action;
    for (std::size_t i = 0; i < action.size(); ++i) action[i] = finite(policy[i], i);
    return action;
  }

  static DrawnAction<Action> draw(std::span<const float> policy, rl::Random& random) {
    DrawnAction<Action> drawn{};
    for (std::size_t i = 0; i < Space::size; ++i) {
      const float log_std = policy[Space::size + i];
      const auto noise = static_cast<float>(random.normal());
      drawn.action[i] = finite(policy[i] + std::exp(log_std) * noise, i);
      drawn.log_probability -= 0.5F * noise * noise + log_std + log_root_two_pi;
    }
    return drawn;
  }

  /// Only the environment gets this. Learning needs the action as it was drawn.
  static Action allowed(const Space& space, Action action) {
    for (std::size_t i = 0; i < action.size(); ++i)
      action[i] = std::clamp(action[i], space.low[i], space.high[i]);
    return action;
  }

 private:
  static T finite(float element, std::size_t i) {
    if (!std::isfinite(element))
      fail_as_diverged("element ", i, " of the policy's action is ", exact_text(element));
    return static_cast<T>(element);
  }
};

}  // namespace tenon::detail
