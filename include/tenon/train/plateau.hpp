// Hooks that act when a figure stops improving. They judge it after each evaluation or, with no
// validation, after each epoch.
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
  double best = std::numeric_limits<double>::quiet_NaN();
  int misses = 0;

  void add(double value, Goal goal, double margin) {
    const bool better = is_better(value, best, goal, margin);
    if (better) best = value;
    misses = better ? 0 : misses + 1;
  }

  void persist(SavedState& saved, const std::string& name) {
    saved.keep(name + ".best", best);
    saved.keep(name + ".misses", misses);
  }
};

/// The figure's name is part of it, so that the best of one is never compared with another.
inline std::string streak_name(std::string_view hook, const std::string& figure) {
  return figure.empty() ? std::string(hook) : join(hook, ".", figure);
}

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
    if (!status.resumed()) streak_ = {};
    stop_if_due(status, followed(status));
  }
  void after_evaluation(TrainingStatus& status) {
    const Score score = followed(status);
    streak_.add(score.value, score.goal, options_.min_delta);
    stop_if_due(status, score);
  }
  void after_epoch(TrainingStatus& status) {
    if (!status.validates()) after_evaluation(status);
  }
  void persist(SavedState& saved) {
    streak_.persist(saved, detail::streak_name("early_stopping", options_.figure));
  }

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
    if (!status.resumed()) streak_ = {}, cooling_ = 0;
    detail::followed_figure(status, options_.figure, options_.goal);
    detail::announce_variable(status, options_.variable);
  }
  /// Only so that the value is reported.
  void before_step(TrainingStatus& status) const { status.scale(options_.variable, 1); }
  void after_evaluation(TrainingStatus& status) {
    const Score score = detail::followed_figure(status, options_.figure, options_.goal);
    status.write(options_.variable,
                 update(score.value, score.goal, status.read(options_.variable)));
  }
  void after_epoch(TrainingStatus& status) {
    if (!status.validates()) after_evaluation(status);
  }
  void persist(SavedState& saved) {
    const std::string name = detail::streak_name("reduce_on_plateau", options_.figure);
    streak_.persist(saved, name);
    saved.keep(name + ".cooling", cooling_);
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
