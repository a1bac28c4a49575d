#pragma once

#include <tenon/rl/environment.hpp>
#include <tenon/rl/mistakes.hpp>
#include <tenon/rl/option_ranges.hpp>
#include <utility>

namespace tenon {
namespace rl {

/// For an environment that has no `time_limit`.
inline constexpr std::int64_t default_time_limit = 1000;
inline constexpr std::int64_t no_time_limit = std::numeric_limits<std::int64_t>::max();

}  // namespace rl

namespace detail {

template <class Steps>
std::int64_t whole_steps(Steps steps) {
  report(std::conditional_t<std::floating_point<Steps>, NeedsWholeTimeLimit<Steps>, Fine>{});
  return static_cast<std::int64_t>(steps);
}

template <rl::Environment Env>
std::int64_t time_limit_of(Env& environment) {
  if constexpr (requires { environment.time_limit(); }) {
    return whole_steps(environment.time_limit());
  } else if constexpr (requires { environment.time_limit; }) {
    return whole_steps(environment.time_limit);
  } else {
    return rl::default_time_limit;
  }
}

}  // namespace detail

namespace rl {

/// Truncates episodes, and checks every action, reward and observation. Agents, VectorEnvironment
/// and evaluate_policy put one around whatever they are given.
template <Environment Env>
class TimeLimit {
 public:
  /// With the environment's own `time_limit`, or else the default.
  explicit TimeLimit(Env environment)
      : TimeLimit(detail::time_limit_of(environment), environment) {}
  TimeLimit(Env environment, std::int64_t steps) : TimeLimit(steps, environment) {}

  ObservationSpace<Env> observation_space;
  ActionSpace<Env> action_space;

  Observation<Env> reset(std::uint64_t seed) {
    running_ = false;
    const Observation<Env> first = inner_.reset(seed);
    detail::require_observation<ObservationSpace<Env>>(first);
    elapsed_ = 0;
    running_ = true;
    return first;
  }

  /// A bad action changes nothing. Any other error ends the episode.
  Step<Observation<Env>> step(const Action<Env>& action) {
    if (!running_) detail::fail("no episode is running, so reset must come before step");
    detail::require_inside(action_space, action, "action");
    running_ = false;
    Step<Observation<Env>> result = inner_.step(action);
    detail::require_step<Env>(result);
    if (++elapsed_ >= limit_) result.truncated = true;
    running_ = !result.done();
    return result;
  }

  std::int64_t time_limit() const { return limit_; }
  /// The steps of this episode so far.
  std::int64_t elapsed() const { return elapsed_; }
  /// Whether an episode has begun and not ended.
  bool running() const { return running_; }

  Env& inner() { return inner_; }
  const Env& inner() const { return inner_; }

  void persist(SavedState& saved)
    requires detail::ResumableEnvironment<Env>
  {
    saved.keep("time_limit.elapsed", elapsed_);
    saved.keep("time_limit.running", running_);
    detail::require_saved_count("time_limit.elapsed", elapsed_);
    if constexpr (detail::Persistent<Env>) inner_.persist(saved);
  }

 private:
  TimeLimit(std::int64_t steps, Env& environment)
      : observation_space(environment.observation_space),
        action_space(environment.action_space),
        inner_(std::move(environment)),
        limit_(steps) {
    detail::require_count("the time limit", steps);
  }

  Env inner_;
  std::int64_t limit_;
  std::int64_t elapsed_ = 0;
  bool running_ = false;
};

}  // namespace rl
}  // namespace tenon
