#include <doctest/doctest.h>

#include <tenon/tune.hpp>

#include "networks.hpp"
#include "ranks.hpp"

namespace {

using namespace tenon;
using support::on_each_rank;
using support::SharedAverager;
using support::SharedScratch;

Study study_in(const SharedScratch& scratch, const Pruner& pruner = {}) {
  return Study(
      {.storage = scratch / "study.log", .pruner = pruner, .warn = [](const std::string&) {}});
}

/// After one step on these, w is 3 times the rate.
double train_with(Trial& trial, const Group& group, double rate, int epochs = 1) {
  Model<SharedAverager> model({.group = group});
  model.set<"train.learning_rate">(rate);
  fit(model, support::shared_targets({1, 2, 3, 4, 5}).batches(5), {.epochs = epochs},
      Pruning(trial), Checkpointing(trial.folder()));
  return model.get<"w">();
}

TEST_CASE("trials are spread over ranks, and their models stay apart") {
  on_each_rank([](const Group& group) {
    const SharedScratch scratch(group);
    Study study = study_in(scratch);
    int own = 0;
    const auto objective = [&](Trial& trial) {
      ++own;
      CHECK_ERROR("while each runs trials of its own", group.barrier());
      return train_with(trial, group, trial.suggest_float("rate", 0, 1));
    };
    study.optimize(objective, {.trials = 7, .spread_over = group});
    CHECK(std::cmp_equal(own, group.share_of(7).size()));
    CHECK(study.count(TrialState::complete) == 7);
    for (const TrialRecord& trial : study.trials())
      CHECK(trial.value.value_or(-1) == doctest::Approx(3 * trial.params.at("rate").as<double>()));

    group.barrier();

    // Under mpirun a model would join the world, where other ranks have other trials.
    study.optimize(
        [](Trial& trial) {
          Model<SharedAverager> model;
          model.run<"train">(feed<"y">(std::vector{static_cast<double>(trial.number())}));
          CHECK_CLOSE(model.get<"w">(), 0.1 * static_cast<double>(trial.number()));
          return 0;
        },
        {.trials = 1});

    Study in_memory;
    CHECK_ERROR("a .storage that all can reach",
                in_memory.optimize(objective, {.trials = 1, .spread_over = group}));
  });
}

TEST_CASE("all ranks train each trial; one that fails on any rank fails, and pruning is for all") {
  on_each_rank([](const Group& group) {
    const SharedScratch scratch(group);
    Study study = study_in(scratch, MedianPruner{.startup_trials = 1});
    if (group.rank() == 0) {
      for (const double rate : {0.5, 0.6, 0.001}) study.enqueue({{"rate", rate}});
    }
    int calls = 0;
    int callbacks = 0;
    const auto objective = [&](Trial& trial) {
      ++calls;
      const double rate = trial.suggest_float("rate", 0, 1);
      CHECK(support::is_same_on_all(group, std::to_string(rate)));
      if (trial.number() == 1 && group.rank() == 1) throw std::runtime_error("out of memory");
      const double w = train_with(trial, group, rate, 3);
      CHECK(support::is_same_on_all(group, trial.pruned() ? "pruned" : "complete"));
      return w;
    };
    study.optimize(objective, {.trials = 4, .together_on = group},
                   [&](const TrialRecord&) { ++callbacks; });
    CHECK(calls == 4);
    CHECK(callbacks == (group.rank() == 0 ? 4 : 0));
    const std::vector<TrialRecord> trials = study.trials();
    CHECK(trials.size() == 4);
    CHECK(trials.at(0).value.value_or(-1) == doctest::Approx(3 * (1 - 0.125)));
    CHECK(trials.at(1).failure == "tenon: rank 1 failed: out of memory");
    CHECK(trials.at(2).state == TrialState::pruned);

    CHECK_ERROR("1 trials in a row have failed",
                study.optimize([](Trial&) { return std::nan(""); },
                               {.failures_in_a_row = 1, .together_on = group}));
    CHECK_ERROR("leave out jobs", study.optimize(objective, {.jobs = 2, .together_on = group}));
  });
}

}  // namespace
