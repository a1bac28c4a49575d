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

template <class Given, class Needed>
using SpaceMistake =
    std::conditional_t<std::same_as<Given, Needed>, Fine, AgentOfAnotherSpace<Given, Needed>>;

/// All Discrete spaces have the same type of value, so that `act` compiles says little.
template <rl::Environment Env, class Policy>
constexpr void require_same_spaces() {
  if constexpr (requires(Policy& agent) { agent.environments()[0].action_space; }) {
    using Own = std::remove_cvref_t<decltype(std::declval<Policy&>().environments()[0])>;
    if constexpr (std::same_as<rl::ActionSpace<Own>, rl::ActionSpace<Env>>) {
      report(SpaceMistake<rl::ObservationSpace<Own>, rl::ObservationSpace<Env>>{});
    } else {
      report(SpaceMistake<rl::ActionSpace<Own>, rl::ActionSpace<Env>>{});
    }
  }
}

/// Checks a Discrete action before narrowing could turn it into another.
template <rl::Environment Env, class Chosen>
rl::Action<Env> as_action(const Chosen& chosen) {
  if constexpr (is_discrete<rl::ActionSpace<Env>>) {
    report(std::conditional_t<std::floating_point<Chosen>, NeedsWholeAction<Chosen>, Fine>{});
    require_inside(rl::ActionSpace<Env>{}, static_cast<std::int64_t>(chosen), "action");
  }
  return static_cast<rl::Action<Env>>(chosen);
}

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
  detail::require_same_spaces<Env, Policy>();
  detail::require_count("episodes", options.episodes);
  TimeLimit<Env> limited(std::move(environment));
  detail::EpisodeTally tally;
  for (int episode = 0; episode < options.episodes; ++episode) {
    Step<Observation<Env>> step{
        limited.reset(options.first_seed + static_cast<std::uint64_t>(episode))};
    double total = 0;
    while (!step.done()) {
      if constexpr (detail::ActsIn<Policy, Env>) {
        step = limited.step(detail::as_action<Env>(policy.act(step.observation)));
      } else {
        step = limited.step(detail::as_action<Env>(policy(step.observation)));
      }
      total += step.reward;
    }
    tally.add(total, limited.elapsed(), step.terminated);
  }
  return tally.figures();
}

}  // namespace rl
}  // namespace tenon
