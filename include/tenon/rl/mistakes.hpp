// The mistakes that show when a network, an agent and an environment meet.
#pragma once

#include <tenon/core/show.hpp>
#include <tenon/graph/mistakes.hpp>

namespace tenon::detail {

template <class... NetworkAndObservation>
struct NetworkRefusesObservation {
  static_assert(never<NetworkAndObservation...>,
                "tenon: the network needs a static constexpr forward that takes a batch of this "
                "environment's observations");
};
template <class... GivenAndNeeded>
struct NetworkDoesNotFitActions {
  static_assert(never<GivenAndNeeded...>,
                "tenon: the network's result does not fit the environment's action space");
};
template <class... Network>
struct NeedsOneResult {
  static_assert(never<Network...>,
                "tenon: for Dqn, forward must return one tensor, with a value for each action");
};
template <class... Network>
struct NeedsPolicyAndValue {
  static_assert(never<Network...>,
                "tenon: for Ppo and Reinforce, forward must return std::pair{policy, value}");
};
template <class... Given>
struct NeedsOneValue {
  static_assert(never<Given...>,
                "tenon: the network's value must be float[batch] or float[batch, 1]");
};
template <class... Space>
struct NeedsDiscreteActions {
  static_assert(never<Space...>,
                "tenon: this agent needs Discrete actions; for a Box, use Ppo or Reinforce");
};
template <class... Space>
struct NeedsDiscreteObservations {
  static_assert(never<Space...>, "tenon: a table needs Discrete observations; for a Box, use Dqn");
};
template <class... Space>
struct NeedsFloatActions {
  static_assert(never<Space...>, "tenon: a Box of actions must hold float");
};
template <class... Given>
struct NeedsWholeTimeLimit {
  static_assert(never<Given...>,
                "tenon: time_limit must be an integer; for none, it is rl::no_time_limit");
};
template <class... Given>
struct NeedsWholeAction {
  static_assert(never<Given...>, "tenon: for Discrete actions, a policy must return an integer");
};
template <class... AgentsAndEnvironments>
struct AgentOfAnotherSpace {
  static_assert(never<AgentsAndEnvironments...>,
                "tenon: the agent was made for an environment with other spaces");
};
template <class... Environment>
struct EnvironmentCannotResume {
  static_assert(never<Environment...>,
                "tenon: to be saved or loaded, this environment needs persist(SavedState&)");
};

}  // namespace tenon::detail
