// Watkins and Dayan, "Q-learning" (1992).
#pragma once

#include <tenon/rl/agent.hpp>

namespace tenon {
namespace rl {

struct QLearningOptions {
  std::uint64_t seed = 0;
  Ramp learning_rate = 0.1;
  double discount = 0.99;
  /// The chance of a random action.
  Ramp epsilon = 0.1;
  /// One above what can be earned makes the agent try everything.
  double initial_value = 0;
};

}  // namespace rl

namespace detail {

inline rl::QLearningOptions checked_options(const rl::QLearningOptions& options) {
  require_throughout(require_share, "learning_rate", options.learning_rate);
  require_share("discount", options.discount);
  require_throughout(require_share, "epsilon", options.epsilon);
  if (!std::isfinite(options.initial_value))
    fail("initial_value is ", exact_text(options.initial_value), " but must be finite");
  return options;
}

template <class Observations, class Actions>
using TableMistake = std::conditional_t<
    !is_discrete<Observations>, NeedsDiscreteObservations<Observations>,
    std::conditional_t<is_discrete<Actions>, Fine, NeedsDiscreteActions<Actions>>>;

}  // namespace detail

namespace rl {

/// Learns a table with a value for each observation and action.
template <Environment Env>
class QLearning : public detail::Agent<Env> {
  using Mistake = detail::TableMistake<ObservationSpace<Env>, ActionSpace<Env>>;
  static_assert(std::is_empty_v<Mistake>);  // Instantiating it gives the error.
  static constexpr bool sound = std::same_as<Mistake, detail::Fine>;

 public:
  explicit QLearning(Env environment, const QLearningOptions& options = {})
      : detail::Agent<Env>(std::move(environment), 1, options.seed),
        options_(detail::checked_options(options)),
        table_(rows * columns, options.initial_value) {}

  const QLearningOptions& options() const { return options_; }

  /// Of each action.
  std::span<const double> values(const Observation<Env>& observation) const {
    return std::span(table_).subspan(row_of(observation) * columns, columns);
  }

  /// The best action.
  std::int32_t act(const Observation<Env>& observation) const {
    return detail::best_action(values(observation));
  }
  /// An action as training would choose it now.
  std::int32_t act(const Observation<Env>& observation, Random& random) const {
    return detail::epsilon_greedy(values(observation), options_.epsilon.at(this->steps()), random);
  }

  /// Takes `steps` more steps, and learns from each. An episode goes on from call to call.
  TrainingFigures train(std::int64_t steps) {
    return this->train_by(steps, [&] {
      if constexpr (sound) advance();
    });
  }

 private:
  friend detail::ArchiveAccess;
  static constexpr std::size_t rows = detail::choices_in<ObservationSpace<Env>>;
  static constexpr std::size_t columns = detail::choices_in<ActionSpace<Env>>;

  static std::size_t row_of(const Observation<Env>& observation) {
    detail::require_observation<ObservationSpace<Env>>(observation);
    return static_cast<std::size_t>(detail::flat_elements(observation)[0]);
  }

  void advance() {
    const double rate = options_.learning_rate.at(this->steps());
    const auto choose = [&](std::size_t i) {
      return act(this->environments().observation(i), this->own_random());
    };
    const auto learn = [&](std::size_t, std::int32_t observation, std::int32_t action,
                           const Step<std::int32_t>& step) {
      const double later = step.terminated ? 0 : std::ranges::max(values(step.observation));
      double& value = table_[row_of(observation) * columns + static_cast<std::size_t>(action)];
      const double error = step.reward + options_.discount * later - value;
      this->count_update(error * error);
      value += rate * error;
    };
    this->take_actions(choose, learn);
  }

  void archive(detail::Archive& archive) {
    this->archive_as("QLearning", archive);
    archive.array("values", table_, rows, std::array{columns}, Role::parameter);
  }

  QLearningOptions options_;
  std::vector<double> table_;
};

}  // namespace rl
}  // namespace tenon
