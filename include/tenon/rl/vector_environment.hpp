#pragma once

#include <exception>
#include <tenon/rl/archive.hpp>
#include <tenon/rl/episodes.hpp>
#include <tenon/rl/mistakes.hpp>
#include <tenon/rl/time_limit.hpp>
#include <vector>

namespace tenon::rl {

/// Steps several environments together, on the calling thread and each under its time limit. One
/// whose episode ends starts the next in the same step.
template <Environment Env>
class VectorEnvironment {
 public:
  /// `seed` gives each episode of each environment a seed of its own, which is 2^63 or more.
  explicit VectorEnvironment(std::vector<Env> environments, std::uint64_t seed = 0)
      : seed_(seed),
        observations_(environments.size() * ObservationSpace<Env>::size),
        returns_(environments.size()),
        started_(environments.size()),
        steps_(environments.size()) {
    if (environments.empty()) detail::fail("a VectorEnvironment needs at least 1 environment");
    environments_.reserve(environments.size());
    for (Env& environment : environments) {
      environments_.emplace_back(std::move(environment));
      start_episode(size() - 1);
    }
  }

  /// With `count` copies.
  VectorEnvironment(Env environment, int count, std::uint64_t seed = 0)
      : VectorEnvironment(copies(std::move(environment), count), seed) {}

  std::size_t size() const { return environments_.size(); }
  const TimeLimit<Env>& operator[](std::size_t index) const {
    return environments_[checked(index)];
  }

  /// What to act on next, end to end, as `feed` takes a batch.
  std::span<const typename ObservationSpace<Env>::element_type> observations() const {
    return observations_;
  }
  Observation<Env> observation(std::size_t index) const {
    return detail::value_in_row<ObservationSpace<Env>>(observations_, checked(index));
  }

  /// Takes an action for each. The results last until the next call, and one that is `done` has
  /// its episode's last observation. A bad action changes nothing. After any other error, the
  /// environment at fault is in a new episode unless its `reset` threw, and those before it have
  /// taken their step.
  std::span<const Step<Observation<Env>>> step(std::span<const Action<Env>> actions) {
    if (actions.size() != size())
      detail::fail("there are ", actions.size(), " actions for ", size(), " environments");
    for (std::size_t i = 0; i < size(); ++i) {
      if (!environments_[i].running())
        detail::fail("the reset of environment ", i, " failed, so retry_resets must come first");
      detail::require_inside(environments_[i].action_space, actions[i], "action");
    }
    for (std::size_t i = 0; i < size(); ++i) step_one(i, actions[i]);
    return steps_;
  }

  /// Starts an episode in each environment whose `reset` threw, which changes `observations`.
  void retry_resets() {
    for (std::size_t i = 0; i < size(); ++i) {
      if (!environments_[i].running()) start_episode(i);
    }
  }

  /// Of the episodes that have ended since the last call.
  EpisodeFigures take_figures() { return std::exchange(tally_, {}).figures(); }

 private:
  friend detail::ArchiveAccess;
  using SavingMistake = std::conditional_t<detail::ResumableEnvironment<Env>, detail::Fine,
                                           detail::EnvironmentCannotResume<Env>>;

  static std::vector<Env> copies(Env environment, int count) {
    detail::require_count("environments", count);
    std::vector<Env> all;
    all.reserve(static_cast<std::size_t>(count));
    if constexpr (std::copy_constructible<Env>) {
      for (int copy = 1; copy < count; ++copy) all.push_back(environment);
    } else if (count > 1) {
      detail::fail("environments is ", count, " but must be 1, since this one can't be copied");
    }
    all.push_back(std::move(environment));
    return all;
  }

  std::size_t checked(std::size_t index) const {
    if (index >= size()) detail::fail("there is no environment ", index, " among ", size());
    return index;
  }

  void show(std::size_t index, const Observation<Env>& observation) {
    std::ranges::copy(detail::flat_elements(observation),
                      &observations_[index * ObservationSpace<Env>::size]);
  }

  void start_episode(std::size_t index) {
    // Keeps the seeds unrelated to the weights and masks of a model with the same seed.
    constexpr std::uint64_t stream = 0x657069736F6465;  // "episode"
    constexpr std::uint64_t for_training = std::uint64_t{1} << 63U;
    const auto episode = static_cast<std::uint64_t>(started_[index]);
    started_[index] = static_cast<std::int64_t>(episode + 1);
    returns_[index] = 0;
    show(index, environments_[index].reset(detail::random_bits(seed_ ^ stream, episode, index) |
                                           for_training));
  }

  /// What broke the step may break the reset too, and it is the first error that names the cause.
  [[noreturn]] void restart_and_rethrow(std::size_t index, const std::exception_ptr& cause) {
    try {
      start_episode(index);
    } catch (...) {
      std::rethrow_exception(cause);
    }
    std::rethrow_exception(cause);
  }

  void step_one(std::size_t index, const Action<Env>& action) {
    Step<Observation<Env>>& result = steps_[index];
    try {
      result = environments_[index].step(action);
    } catch (...) {
      restart_and_rethrow(index, std::current_exception());
    }
    returns_[index] += result.reward;
    if (result.done()) {
      tally_.add(returns_[index], environments_[index].elapsed(), result.terminated);
      start_episode(index);
    } else {
      show(index, result.observation);
    }
  }

  void archive(detail::Archive& archive) {
    archive.identify<Env>("VectorEnvironment");
    archive.require_same("environments", size());
    archive.numbers().keep("episodes.seed", seed_);
    tally_.persist(archive.numbers());
    archive.array("rl.episodes.observations", observations_, size(), ObservationSpace<Env>::shape);
    archive.array("rl.episodes.returns", returns_, size());
    archive.array("rl.episodes.started", started_, size());
    for (std::size_t i = 0; i < size(); ++i) {
      archive.enter(detail::join("environment", i, "."));
      if constexpr (detail::ResumableEnvironment<Env>) environments_[i].persist(archive.numbers());
    }
    archive.enter("");
  }

  std::uint64_t seed_;
  std::vector<TimeLimit<Env>> environments_;
  std::vector<typename ObservationSpace<Env>::element_type> observations_;
  std::vector<double> returns_;        // of the episodes that are running
  std::vector<std::int64_t> started_;  // how many episodes each has begun
  std::vector<Step<Observation<Env>>> steps_;
  detail::EpisodeTally tally_;
};

}  // namespace tenon::rl
