// Discounted returns, and the advantages of Schulman et al., "High-dimensional continuous control
// using generalized advantage estimation" (2016).
#pragma once

#include <cstddef>
#include <span>
#include <tenon/rl/option_ranges.hpp>
#include <vector>

namespace tenon {
namespace rl {

/// Steps in the order of time. With several environments, each moment has a step of each in turn.
struct Trajectory {
  std::span<const float> rewards;
  /// Of the observation that each step acted on.
  std::span<const float> values;
  /// Of the one that it led to, which where an episode ends is the last.
  std::span<const float> next_values;
  std::span<const std::uint8_t> terminated;
  std::span<const std::uint8_t> truncated;
  int environments = 1;
};

}  // namespace rl

namespace detail {

inline void require_finite_at(const char* name, std::size_t step, double value) {
  if (!std::isfinite(value))
    fail(name, " of step ", step, " is ", exact_text(value), " but must be finite");
}

inline void require_trajectory(const rl::Trajectory& steps) {
  require_count("environments", steps.environments);
  const std::size_t count = steps.rewards.size();
  const auto require_size = [&](const char* name, std::size_t size) {
    if (size != count) fail(name, " has ", size, " elements, but rewards has ", count);
  };
  require_size("values", steps.values.size());
  require_size("next_values", steps.next_values.size());
  require_size("terminated", steps.terminated.size());
  require_size("truncated", steps.truncated.size());
  if (count % static_cast<std::size_t>(steps.environments) != 0)
    fail(count, " steps don't divide among ", steps.environments, " environments");
}

inline void estimate_advantages(const rl::Trajectory& steps, double discount, double lambda,
                                std::vector<float>& advantages) {
  require_share("discount", discount);
  require_share("lambda", lambda);
  require_trajectory(steps);
  const auto stride = static_cast<std::size_t>(steps.environments);
  advantages.resize(steps.rewards.size());
  for (std::size_t environment = 0; environment < stride; ++environment) {
    double later = 0;
    for (std::size_t moment = advantages.size() / stride; moment-- > 0;) {
      const std::size_t at = moment * stride + environment;
      const double next_value = steps.terminated[at] != 0 ? 0 : steps.next_values[at];
      require_finite_at("the reward", at, steps.rewards[at]);
      require_finite_at("the value", at, steps.values[at]);
      require_finite_at("the next value", at, next_value);
      if (steps.terminated[at] != 0 || steps.truncated[at] != 0) later = 0;
      later = steps.rewards[at] + discount * (next_value + lambda * later) - steps.values[at];
      advantages[at] = static_cast<float>(later);
      require_finite_at("the advantage", at, advantages[at]);
    }
  }
}

}  // namespace detail

namespace rl {

/// For each step of one episode, its reward plus `discount` times the next step's return.
/// `last_value` stands for what would have followed: 0 after termination, and the value of the last
/// observation after truncation.
[[nodiscard]] inline std::vector<float> discounted_returns(std::span<const float> rewards,
                                                           double discount, double last_value = 0) {
  detail::require_share("discount", discount);
  detail::require_finite_at("the value", rewards.size(), last_value);
  std::vector<float> returns(rewards.size());
  double later = last_value;
  for (std::size_t at = rewards.size(); at-- > 0;) {
    detail::require_finite_at("the reward", at, rewards[at]);
    later = rewards[at] + discount * later;
    returns[at] = static_cast<float>(later);
    detail::require_finite_at("the return", at, returns[at]);
  }
  return returns;
}

/// A step that terminated gets nothing from its next value. One that was truncated, or is the last,
/// does. Adding `values` to the result gives the targets for learning them.
[[nodiscard]] inline std::vector<float> generalized_advantages(const Trajectory& steps,
                                                               double discount, double lambda) {
  std::vector<float> advantages;
  detail::estimate_advantages(steps, discount, lambda, advantages);
  return advantages;
}

}  // namespace rl
}  // namespace tenon
