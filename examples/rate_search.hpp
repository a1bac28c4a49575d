// Searches for the learning rate of an example that has the usual flags.
#pragma once

#include <cmath>
#include <filesystem>
#include <functional>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <tenon/train.hpp>
#include <tenon/tune.hpp>

#include "training_flags.hpp"

namespace examples {

/// With `--checkpoint-dir` the study is kept there, so that a search which was stopped goes on.
class RateSearch {
 public:
  /// Trains a fresh model with these flags and this hook. False if it was stopped.
  using Train = std::function<bool(const TrainingFlags&, tenon::Pruning)>;

  /// `sizes` has the flags that must stay the same for all trials.
  RateSearch(const TrainingFlags& flags, const std::string& sizes)
      : flags_(flags),
        study_({.name = "learning_rate",
                .storage = flags.checkpoint_dir.empty() ? "" : flags.checkpoint_dir + "/study.log",
                .sampler = tenon::TpeSampler{.seed = flags.seed, .startup_trials = 4},
                .pruner =
                    tenon::MedianPruner{.startup_trials = 2, .warmup_steps = flags.epochs / 3}}) {
    if (study_.count() == 0) study_.set_user_attr("sizes", sizes);
    if (const auto first = study_.user_attrs()["sizes"].as<std::string>(); first != sizes)
      throw std::runtime_error("to go on with this search, pass " + first);
  }

  /// Gives the best checkpoint of all, or nothing after a signal. Without `--checkpoint-dir`, that
  /// goes with this object. The first trial has the flags' own rate.
  std::optional<std::filesystem::path> run(int trials, const Train& train) {
    study_.enqueue({{"rate", flags_.learning_rate}}, {.skip_if_exists = true});
    const tenon::StopOnSignal also_between_trials;
    study_.optimize(
        [&](tenon::Trial& trial) { return least_loss(trial, train); }, {.total_trials = trials},
        [](const tenon::TrialRecord& trial) { std::cout << trial << '\n'
                                                        << std::flush; });
    if (tenon::StopOnSignal::caught() != 0) return std::nullopt;
    const tenon::TrialRecord best = study_.best_trial();
    const std::filesystem::path folder = study_.folder_of(best.number);
    std::cout << "best: " << best;
    if (!flags_.checkpoint_dir.empty()) std::cout << " checkpoint_dir=" << folder.string();
    std::cout << '\n';
    return folder / "best.safetensors";
  }

 private:
  double least_loss(tenon::Trial& trial, const Train& train) const {
    TrainingFlags own = flags_;
    own.learning_rate = static_cast<float>(trial.suggest_float("rate", 1e-4, 3e-2, {.log = true}));
    own.checkpoint_dir = trial.folder();
    if (!own.log_dir.empty()) own.log_dir += "/trial-" + std::to_string(trial.number());
    if (!train(own, tenon::Pruning(trial))) return NAN;
    // The reports reach back before a resume, which the history of `fit` doesn't.
    const tenon::TrialRecord record = trial.record();
    double least = NAN;
    for (const auto& report : record.reports) least = std::fmin(least, report.second);
    return least;
  }

  TrainingFlags flags_;
  tenon::Study study_;
};

}  // namespace examples
