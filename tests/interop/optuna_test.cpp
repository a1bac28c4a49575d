#include <doctest/doctest.h>

#include <future>
#include <tune/studies.hpp>

#include "python.hpp"

namespace {

using namespace tenon;
using support::Scratch;
using support::states;

bool optuna(const std::string& command, const Scratch& folder) {
  return support::python("optuna_studies.py", command, folder.path());
}

/// The twin of `objective` in the script.
double objective(Trial& trial) {
  const double rate = trial.suggest_float("rate", 1e-4, 1, {.log = true});
  const double dropout = trial.suggest_float("dropout", 0, 0.55, {.step = 0.1});
  const int width = trial.suggest_int("width", 16, 128, {.step = 16});
  const TrialValue kind =
      trial.suggest_categorical("kind", std::vector<TrialValue>{{}, true, 2.5, "é"});
  const int depth = kind == "é" ? trial.suggest_int("depth", 1, 64, {.log = true}) : 0;
  trial.set_user_attr("by", "tenon");
  return rate + dropout + width + depth;
}

void check_values(const Study& study) {
  for (const TrialRecord& trial : study.trials()) {
    if (!trial.user_attrs.contains("by")) continue;
    const int depth = trial.params.at("kind") == "é" ? trial.param<int>("depth") : 0;
    CHECK(trial.value == trial.param<double>("rate") + trial.param<double>("dropout") +
                             trial.param<int>("width") + depth);
  }
}

TEST_CASE("Optuna and its dashboard open our study, and Optuna continues it") {
  const Scratch folder;
  const StudyOptions options{.name = "ours",
                             .direction = Goal::maximize,
                             .storage = folder / "studies.log",
                             .warn = support::quiet};
  Study({.name = "other", .storage = options.storage}).ask();
  Study study(options);
  study.set_user_attr("sizes", std::vector{1, 2});
  study.optimize(objective, {.trials = 20});
  Trial pruned = study.ask();
  pruned.report(NAN, 0);
  pruned.report(-HUGE_VAL, 3);
  study.tell(pruned, TrialState::pruned);
  study.tell(study.ask(), NAN);
  study.ask();
  study.enqueue({{"width", 48}, {"kind", {}}});

  REQUIRE(optuna("continue_ours", folder));
  CHECK(states(study) == std::string(20, 'c') + "pfrccc");
  CHECK(study.trials()[23].user_attrs.at("by") == "optuna");
  check_values(study);
}

TEST_CASE("we continue Optuna's study") {
  const Scratch folder;
  REQUIRE(optuna("write", folder));
  const std::filesystem::path file = folder / "studies.log";
  CHECK_ERROR("has 2 objectives", Study({.name = "pair", .storage = file}));
  CHECK_ERROR("has no study 'deleted'",
              Study({.name = "deleted", .storage = file, .must_exist = true}));

  Study study({.name = "theirs", .storage = file});
  REQUIRE(states(study) == std::string(12, 'c') + "pccfw");
  const std::vector<TrialRecord> trials = study.trials();
  CHECK(study.direction() == Goal::maximize);
  CHECK(study.user_attrs().at("note") == "NaN \"null\" \U0001F600 \uFFFD");
  CHECK(std::isnan(trials[12].reports.at(1)));
  CHECK(trials[12].reports.at(2) == HUGE_VAL);
  CHECK(trials[13].value == -HUGE_VAL);
  CHECK(trials[14].params == TrialValues{{"width", 32}});
  CHECK(trials[14].reports == std::map<std::int64_t, double>{{5, 0.5}});
  study.optimize(objective, {.trials = 10});
  CHECK(study.trials()[16].param<double>("rate") == 0.125);
  check_values(study);
  CHECK(optuna("check_continued", folder));
}

TEST_CASE("our jobs and Optuna's processes share a study") {
  const Scratch folder;
  Study study({.name = "shared", .storage = folder / "studies.log"});
  for (int count = 0; count < 60; ++count) study.enqueue({{"rate", 0.5}});
  auto theirs = std::async(std::launch::async, [&] { return optuna("work", folder); });
  const auto have_ended = [&](int milliseconds) {
    return theirs.wait_for(std::chrono::milliseconds(milliseconds)) == std::future_status::ready;
  };
  while (study.count(TrialState::complete) == 0 && !have_ended(1)) {
  }
  std::int64_t ours = 0;
  for (; ours == 0 || !have_ended(50); ours += 4)
    study.optimize(objective, {.trials = 4, .jobs = 2});
  REQUIRE(theirs.get());
  CHECK(states(study) == std::string(static_cast<std::size_t>(ours) + 80, 'c'));
  check_values(study);
  CHECK(optuna("check_shared", folder));
}

TEST_CASE("the pruners decide as Optuna's do") {
  const Scratch folder;
  REQUIRE(optuna("prune", folder));
  const std::map<std::string, Pruner> pruners{
      {"median", MedianPruner{}},
      {"patient", MedianPruner{.startup_trials = 1, .warmup_steps = 3, .min_trials = 4}},
      {"halving", SuccessiveHalvingPruner{}},
      {"thirds", SuccessiveHalvingPruner{.min_steps = 2, .reduction_factor = 3}}};
  for (const auto& [name, pruner] : pruners) {
    for (const std::string direction : {"minimize", "maximize"}) {
      const Study theirs({.name = name + direction, .storage = folder / "studies.log"});
      Study ours({.direction = theirs.direction(), .pruner = pruner});
      const std::vector<TrialRecord> trials = theirs.trials();
      ours.optimize(
          [&](Trial& trial) {
            const TrialRecord& twin = trials.at(static_cast<std::size_t>(trial.number()));
            for (const auto& [step, value] : twin.reports) {
              trial.report(value, step);
              if (!trial.should_prune()) continue;
              CHECK(step == twin.reports.rbegin()->first);
              throw TrialPruned();
            }
            return 0;
          },
          {.trials = theirs.count()});
      CHECK(states(ours) == states(theirs));
      CHECK(theirs.count(TrialState::pruned) >= 5);
    }
  }
}

}  // namespace
