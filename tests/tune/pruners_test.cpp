// interop/optuna_test.cpp also compares many verdicts with Optuna's.
#include <doctest/doctest.h>

#include "studies.hpp"

namespace {

using namespace tenon;

/// Runs a trial that reports these at steps 1, 2 and so on. Gives the step of its pruning, or 0.
int pruned_at(Study& study, const std::vector<double>& reports) {
  Trial trial = study.ask();
  CHECK_FALSE(trial.should_prune());
  int step = 0;
  for (const double value : reports) {
    trial.report(value, ++step);
    if (!trial.should_prune()) continue;
    CHECK(trial.should_prune());
    study.tell(trial, TrialState::pruned);
    return step;
  }
  study.tell(trial, reports.back());
  return 0;
}

TEST_CASE("the median pruner compares a trial's best with the complete trials") {
  Study study({.pruner = MedianPruner{.startup_trials = 2, .warmup_steps = 2}});
  CHECK(pruned_at(study, {5, 4, 3}) == 0);
  CHECK(pruned_at(study, {9, 8, 7}) == 0);  // The medians are now 7, 6 and 5.
  CHECK(pruned_at(study, {9, 6.1, 0}) == 2);
  CHECK(pruned_at(study, {9, 6, 5.1}) == 3);
  CHECK(pruned_at(study, {NAN, NAN, 0}) == 2);
  CHECK(pruned_at(study, {5, 9, 9}) == 0);
  CHECK(study.trials()[2].value == 6.1);
}

TEST_CASE("successive halving keeps the best share at each rung") {
  Study study(
      {.direction = Goal::maximize, .pruner = SuccessiveHalvingPruner{.reduction_factor = 2}});
  CHECK(pruned_at(study, {5, 5, 5, 5}) == 0);
  CHECK(pruned_at(study, {4, 9, 9, 9}) == 1);
  CHECK(pruned_at(study, {6, 6, 0, 4}) == 4);
  CHECK(pruned_at(study, {5.5, 5.5, 9, 9}) == 2);  // Second of four, and then second of three.
  CHECK(pruned_at(study, {NAN}) == 1);

  for (int sitting = 0; sitting < 2; ++sitting) {  // The verdict stands when a trial is continued.
    Trial trial = study.ask();
    trial.report(0, 1);
    CHECK(trial.should_prune());
    study.tell(trial, TrialState::waiting);
  }
}

TEST_CASE("a trial is pruned by an exception, whatever the pruner") {
  Study study({.pruner = NoPruner{}});
  CHECK(pruned_at(study, {NAN, 1}) == 0);
  study.optimize([](Trial&) -> double { throw TrialPruned(); }, {.trials = 1});
  const auto reporting = [](Trial& trial) -> double {
    trial.report(-3, 0);
    throw TrialPruned();
  };
  study.optimize(reporting, {.trials = 1});
  CHECK(support::states(study) == "cpp");
  CHECK(study.trials()[2].value == -3);
  CHECK(study.best_value() == 1);
}

}  // namespace
