#pragma once

#include <tenon/rl/episodes.hpp>
#include <tenon/rl/time_limit.hpp>

namespace tenon {
namespace detail {

template <class P, class Env>
concept ActsIn = requires(P& agent, const rl::Observation<Env>& observation) {
  { agent.act(observation) } -> std::convertible_to<rl::Action<Env>>;
};

template <class P, class Env>
concept PolicyFor = ActsIn<P, Env> || requires(P& policy, const rl::Observation<Env>& observation) {
  { policy(observation) } -> std::convertible_to<rl::Action<Env>>;
};

}  // namespace detail

namespace rl {

struct EvaluationOptions {
  int episodes = 100;
  /// Episodes take the seeds from this one on. Training uses none below 2^63.
  std::uint64_t first_seed = 0;
};

/// Plays whole episodes under the time limit. `policy` is an agent, which acts greedily, or a
/// function from an observation to an action.
template <Environment Env, detail::PolicyFor<Env> Policy>
EpisodeFigures evaluate_policy(Policy&& policy, Env environment,
                               const EvaluationOptions& options = {}) {
  detail::require_count("episodes", options.episodes);
  TimeLimit<Env> limited(std::move(environment));
  detail::EpisodeTally tally;
  for (int episode = 0; episode < options.episodes; ++episode) {
    Step<Observation<Env>> step{
        limited.reset(options.first_seed + static_cast<std::uint64_t>(episode))};
    double total = 0;
    while (!step.done()) {
      if constexpr (detail::ActsIn<Policy, Env>) {
        step = limited.step(policy.act(step.observation));
      } else {
        step = limited.step(static_cast<Action<Env>>(policy(step.observation)));
      }
      total += step.reward;
    }
    tally.add(total, limited.elapsed(), step.terminated);
  }
  return tally.figures();
}

}  // namespace rl
}  // namespace tenon
