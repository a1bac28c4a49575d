#pragma once

#include <tenon/train/followed_figure.hpp>
#include <tenon/tune/trial.hpp>

namespace tenon {

struct PruningOptions {
  /// By default "validation_loss" or, with no validation, "loss".
  std::string figure{};
};

/// A hook for `fit`. It reports a figure to the trial after each epoch, and each evaluation within
/// one, as steps 1, 2 and so on. If the pruner says so, it stops the training and prunes the trial.
class Pruning {
 public:
  explicit Pruning(Trial& trial, PruningOptions options = {})
      : trial_(&trial), options_(std::move(options)) {}

  /// A trial that was pruned stays so, when it is continued and in a later `fit`. That counts its
  /// steps on from those before.
  void begin(TrainingStatus& status) {
    followed(status);
    reports_ = trial_->hook_reports_ = std::max(reports_, trial_->hook_reports_);
    pruned_ = pruned_ || trial_->pruned();
    stop_if_pruned(status);
  }

  void after_figures(TrainingStatus& status) {
    trial_->hook_reports_ = ++reports_;
    trial_->report(followed(status), reports_);
    pruned_ = trial_->should_prune() && !is_done(status);
    stop_if_pruned(status);
  }

  void persist(SavedState& saved) {
    saved.keep("pruning.reports", reports_);
    saved.keep("pruning.pruned", pruned_);
  }

 private:
  /// A figure that goes the other way would have the best trials pruned.
  double followed(TrainingStatus& status) const {
    const Figure& figure = detail::figure_named(status, options_.figure);
    if (figure.goal.value_or(trial_->direction()) != trial_->direction()) {
      const bool rises = figure.goal == Goal::maximize;
      detail::fail("Pruning follows '", figure.name, "', which should ", rises ? "rise" : "fall",
                   ", but the study ", rises ? "minimizes" : "maximizes", "; name another .figure");
    }
    return figure.value;
  }

  /// Then pruning would save nothing, and lose a result.
  static bool is_done(const TrainingStatus& status) {
    const FitOptions& limits = status.limits();
    return status.stopping() || (limits.epochs && status.epoch() >= *limits.epochs) ||
           (limits.steps && status.step() >= *limits.steps);
  }

  void stop_if_pruned(TrainingStatus& status) const {
    if (!pruned_) return;
    trial_->pruned_ = true;
    status.stop(detail::join("trial ", trial_->number(), " was pruned"));
  }

  Trial* trial_;
  PruningOptions options_;
  std::int64_t reports_ = 0;
  bool pruned_ = false;
};

}  // namespace tenon
