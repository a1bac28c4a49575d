// Hooks that act when a figure stops improving. They judge it after each epoch, and each
// evaluation within one.
#pragma once

#include <tenon/train/followed_figure.hpp>
#include <tenon/train/schedules.hpp>

namespace tenon {

struct EarlyStoppingOptions {
  /// By default "validation_loss" or, with no validation, "loss".
  std::string figure{};
  /// By default the figure's own, and in a hand-written loop Goal::minimize.
  std::optional<Goal> goal{};
  /// It stops after this many values in a row that are no better.
  int patience = 3;
  /// A value must beat the best by more than this.
  double min_delta = 0;
};

struct PlateauOptions {
  std::string figure{};
  std::optional<Goal> goal{};
  /// It reduces after this many values in a row that are no better.
  int patience = 3;
  double min_delta = 0;
  double factor = 0.1;
  /// The variable is not reduced below this.
  double minimum = 0;
  /// This many values after a reduction don't count against the patience.
  int cooldown = 0;
  /// By default the learning rate.
  std::string variable{};
};

namespace detail {

struct Streak {
  std::string subject;  // the figure and its goal
  double best = std::numeric_limits<double>::quiet_NaN();
  int misses = 0;

  void add(double value, Goal goal, double margin) {
    const bool better = is_better(value, best, goal, margin);
    if (better) best = value;
    misses = better ? 0 : misses + 1;
  }

  /// The best of one figure is never compared with another.
  void begin(const Score& score, bool resumed) {
    std::string now = join(score.goal == Goal::minimize ? "least " : "most ", score.name);
    if (!resumed || subject != now) *this = {std::move(now)};
  }

  void persist(SavedState& saved, const std::string& name) {
    saved.keep(name + ".subject", subject);
    saved.keep(name + ".best", best);
    saved.keep(name + ".misses", misses);
  }
};

}  // namespace detail

class EarlyStopping {
 public:
  explicit EarlyStopping(EarlyStoppingOptions options = {}) : options_(std::move(options)) {
    detail::require_setting(options_.patience >= 1 && options_.min_delta >= 0,
                            "EarlyStopping needs a patience from 1 and a min_delta from 0");
  }

  /// For a hand-written loop: whether to stop.
  bool update(double value) {
    streak_.add(value, options_.goal.value_or(Goal::minimize), options_.min_delta);
    return streak_.misses >= options_.patience;
  }

  /// A run that stopped early stays stopped, unless it has more patience now.
  void begin(TrainingStatus& status) {
    streak_.begin(followed(status), status.resumed());
    stop_if_due(status, followed(status));
  }
  void after_figures(TrainingStatus& status) {
    const Score score = followed(status);
    streak_.add(score.value, score.goal, options_.min_delta);
    stop_if_due(status, score);
  }
  void persist(SavedState& saved) { streak_.persist(saved, "early_stopping"); }

 private:
  Score followed(TrainingStatus& status) const {
    return detail::followed_figure(status, options_.figure, options_.goal);
  }

  void stop_if_due(TrainingStatus& status, const Score& score) const {
    if (streak_.misses < options_.patience) return;
    status.stop(detail::join(score.name, " did not improve ", streak_.misses, " times in a row"));
  }

  EarlyStoppingOptions options_;
  detail::Streak streak_;
};

/// Changes the variable itself, so schedules scale the reduced value.
class ReduceOnPlateau {
 public:
  explicit ReduceOnPlateau(PlateauOptions options = {}) : options_(std::move(options)) {
    detail::require_setting(
        options_.patience >= 1 && options_.factor > 0 && options_.factor < 1 &&
            options_.min_delta >= 0 && options_.minimum >= 0 && options_.cooldown >= 0,
        "ReduceOnPlateau needs a patience from 1, a factor between 0 and 1, and nothing negative");
  }

  /// For a hand-written loop: the rate to go on with.
  double update(double value, double rate) {
    return update(value, options_.goal.value_or(Goal::minimize), rate);
  }

  void begin(TrainingStatus& status) {
    if (!status.resumed()) cooling_ = 0;
    streak_.begin(detail::followed_figure(status, options_.figure, options_.goal),
                  status.resumed());
    detail::announce_variable(status, options_.variable);
  }
  /// Only so that the value is reported.
  void before_step(TrainingStatus& status) const { status.scale(options_.variable, 1); }
  void after_figures(TrainingStatus& status) {
    const Score score = detail::followed_figure(status, options_.figure, options_.goal);
    status.write(options_.variable,
                 update(score.value, score.goal, status.read(options_.variable)));
  }
  void persist(SavedState& saved) {
    streak_.persist(saved, "reduce_on_plateau");
    saved.keep("reduce_on_plateau.cooling", cooling_);
  }

 private:
  double update(double value, Goal goal, double rate) {
    streak_.add(value, goal, options_.min_delta);
    if (cooling_ > 0) --cooling_, streak_.misses = 0;
    if (streak_.misses < options_.patience) return rate;
    streak_.misses = 0;
    cooling_ = options_.cooldown;
    return std::min(rate, std::max(rate * options_.factor, options_.minimum));
  }

  PlateauOptions options_;
  detail::Streak streak_;
  int cooling_ = 0;
};

}  // namespace tenon
