#pragma once

#include <tenon/rl/spaces.hpp>

namespace tenon {
namespace rl {

/// What an action leads to.
template <class Observed>
struct Step {
  Observed observation{};
  double reward = 0;
  /// The task has ended, so nothing more can be earned.
  bool terminated = false;
  /// The episode was cut short, and would have gone on earning.
  bool truncated = false;

  constexpr bool done() const { return terminated || truncated; }
  friend bool operator==(const Step&, const Step&) = default;
};

template <class Env>
using ObservationSpace = std::remove_cv_t<decltype(Env::observation_space)>;
template <class Env>
using ActionSpace = std::remove_cv_t<decltype(Env::action_space)>;

template <class Env>
using Observation = typename ObservationSpace<Env>::value_type;
template <class Env>
using Action = typename ActionSpace<Env>::value_type;

/// It may also have a `time_limit` in steps, and needs `persist(SavedState&)` to be saved.
template <class Env>
concept Environment =
    std::move_constructible<Env> && Space<ObservationSpace<Env>> && Space<ActionSpace<Env>> &&
    requires(Env& environment, std::uint64_t seed, const Action<Env>& action) {
      { environment.reset(seed) } -> std::same_as<Observation<Env>>;
      { environment.step(action) } -> std::same_as<Step<Observation<Env>>>;
    };

}  // namespace rl

namespace detail {

template <class Env>
using EnvironmentStep = rl::Step<rl::Observation<Env>>;

template <class Env>
concept ResumableEnvironment = Persistent<Env> || std::is_empty_v<Env>;

template <rl::Environment Env>
void require_step(const EnvironmentStep<Env>& step) {
  // Agents learn from rewards as floats.
  if (!(std::abs(step.reward) <= std::numeric_limits<float>::max()))
    fail("the reward is ", exact_text(step.reward), " but must be finite as a float");
  require_observation<rl::ObservationSpace<Env>>(step.observation);
}

}  // namespace detail
}  // namespace tenon
