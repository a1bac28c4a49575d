// What all agents have: environments, random numbers, counts and the loop of `train`.
#pragma once

#include <tenon/rl/choice.hpp>
#include <tenon/rl/ramp.hpp>
#include <tenon/rl/vector_environment.hpp>

namespace tenon {
namespace rl {

/// Of one call of `train`: the episodes that ended in it, and what was learned.
struct TrainingFigures : EpisodeFigures {
  /// Steps of the optimizer, or changes to the table.
  std::int64_t updates = 0;
  /// NaN if there was no update.
  double mean_loss = std::numeric_limits<double>::quiet_NaN();
};

}  // namespace rl

namespace detail {

/// The 1 stands in after a mistake, so that one mistake gives one error.
template <class Space>
inline constexpr std::size_t choices_in = 1;
template <int Count>
inline constexpr std::size_t choices_in<rl::Discrete<Count>> = Count;

template <rl::Environment Env>
class Agent {
 public:
  /// The steps taken in training, in all environments together.
  std::int64_t steps() const { return steps_; }
  const rl::VectorEnvironment<Env>& environments() const { return environments_; }

 protected:
  Agent(Env environment, int count, std::uint64_t seed)
      : environments_(std::move(environment), count, seed),
        random_(seed),
        actions_(environments_.size()),
        acted_on_(environments_.size()) {}

  /// Calls `advance`, which must `take_actions` once, until `steps` more have been taken.
  template <std::invocable Advance>
  rl::TrainingFigures train_by(std::int64_t steps, const Advance& advance) {
    require_count("steps", steps, 0);
    // An error may have left figures, and an environment without an episode.
    environments_.take_figures();
    environments_.retry_resets();
    updates_ = 0;
    losses_ = 0;
    for (const std::int64_t start = steps_; steps_ - start < steps;) advance();
    rl::TrainingFigures figures{environments_.take_figures(), updates_};
    if (updates_ > 0) figures.mean_loss = losses_ / static_cast<double>(updates_);
    return figures;
  }

  /// Takes the action `choose(i)` in each environment, and then calls `record(i, observation,
  /// action, step)` for each.
  template <class Choose, class Record>
  void take_actions(const Choose& choose, const Record& record) {
    for (std::size_t i = 0; i < actions_.size(); ++i) {
      acted_on_[i] = environments_.observation(i);
      actions_[i] = choose(i);
    }
    const auto results = environments_.step(actions_);
    steps_ += std::ssize(results);
    for (std::size_t i = 0; i < results.size(); ++i)
      record(i, acted_on_[i], actions_[i], results[i]);
  }

  void count_update(double loss) {
    if (!std::isfinite(loss))
      fail_as_diverged("the loss at step ", steps_, " is ", exact_text(loss));
    ++updates_;
    losses_ += loss;
  }

  rl::Random& own_random() { return random_; }

  void archive_as(const char* kind, Archive& archive) {
    archive.identify<Env>(kind);
    archive.numbers().keep("steps", steps_);
    require_saved_count("steps", steps_);
    random_.persist(archive.numbers());
    ArchiveAccess::list(environments_, archive);
  }

  friend ArchiveAccess;
  using SavingMistake = detail::SavingMistake<rl::VectorEnvironment<Env>>;

 private:
  rl::VectorEnvironment<Env> environments_;
  rl::Random random_;
  std::int64_t steps_ = 0;
  // The rest lasts for one step or one call, and isn't saved.
  std::vector<rl::Action<Env>> actions_;
  std::vector<rl::Observation<Env>> acted_on_;
  std::int64_t updates_ = 0;
  double losses_ = 0;
};

}  // namespace detail
}  // namespace tenon
