// Trials that train models.
#include <doctest/doctest.h>

#include <support/process.hpp>
#include <train/networks.hpp>

#include "studies.hpp"

namespace {

using namespace tenon;
using support::Scratch;
using support::states;
namespace fs = std::filesystem;

constexpr Dim<"width"> width;

struct Tunable {
  static constexpr void define(Graph<Tunable>& g) {
    auto hidden = dropout("drop", dense<width>("fc1", input<float, batch, 4>(g, "x")), 0.5);
    auto loss = mean(cross_entropy(dense<3>("fc2", hidden), input<int, batch>(g, "label")));
    output("loss", loss);
    action(g, "train", Sgd{}.minimize(loss));
  }
};

/// Raises a signal, if it is not 0, after a step of a trial that was not resumed.
struct RaiseAfter {
  std::int64_t step = 0;
  int signal = 0;

  void after_step(TrainingStatus& status) const {
    if (status.step() == step && !status.resumed()) std::raise(signal);
  }
};

/// An epoch is two steps.
struct Objective {
  int epochs = 4;
  bool checkpoints = true;
  RaiseAfter raising{};
  std::int64_t steps = 0;  // that were taken here

  void before_step(TrainingStatus&) { ++steps; }

  double operator()(Trial& trial) {
    Model<Tunable> model({.seed = 1, .threads = 1},
                         extent<width>(trial.suggest_int("width", 4, 2048, {.log = true})));
    model.set<"drop.p">(trial.suggest_float("dropout", 0, 0.5));
    model.set<"train.learning_rate">(trial.suggest_float("rate", 1e-4, 0.3, {.log = true}));
    std::optional<Checkpointing> saving;
    if (checkpoints) saving.emplace(trial.folder(), CheckpointOptions{.keep = 1});
    const auto items = support::noisy_items(8);
    return fit(model, items.shuffled_batches(4, {.seed = 1}), {.epochs = epochs}, Pruning(trial),
               saving, raising, StopOnSignal(), *this)
        .figures["loss"];
  }
};

const TrialValues usual{{"width", 64}, {"dropout", 0.1}, {"rate", 0.1}};

TrialValues usual_but(const std::string& name, const TrialValue& value) {
  TrialValues changed = usual;
  changed.at(name) = value;
  return changed;
}

TrialRecord run(Study& study, const TrialValues& params, Objective objective = {}) {
  study.enqueue(params);
  study.optimize(objective, {.trials = 1});
  return study.trials().back();
}

TEST_CASE("a trial's result depends on each parameter, and on nothing that ran before") {
  fs::path temporary;
  {
    Study study({.pruner = NoPruner{}});
    const TrialRecord first = run(study, usual);
    REQUIRE(first.state == TrialState::complete);
    CHECK(run(study, usual_but("width", 65)).value != first.value);
    CHECK(run(study, usual_but("dropout", 0.4)).value != first.value);
    CHECK(run(study, usual_but("rate", 0.01)).value != first.value);
    CHECK(run(study, usual).reports == first.reports);

    for (int copy = 0; copy < 4; ++copy) study.enqueue(usual);
    study.optimize([](Trial& trial) { return Objective{}(trial); }, {.trials = 4, .jobs = 4});
    for (std::size_t number = 5; number < 9; ++number)
      CHECK(study.trials()[number].reports == first.reports);

    temporary = study.folder_of(8);
    CHECK(fs::exists(temporary / "latest.safetensors"));
  }
  CHECK_FALSE(fs::exists(temporary.parent_path()));
}

TEST_CASE("the hook reports each epoch, and stops a trial that lags") {
  Study study({.pruner = MedianPruner{.startup_trials = 1, .warmup_steps = 2}});
  const TrialRecord good = run(study, usual);
  CHECK(good.reports.size() == 4);
  CHECK(good.value == good.reports.at(4));

  Objective lagging;
  study.enqueue(usual_but("rate", 1e-4));
  study.optimize(lagging, {.trials = 1});
  CHECK(lagging.steps == 4);
  run(study, usual_but("rate", 1e-4), {.epochs = 2});  // At its end there is nothing to save.
  CHECK(states(study) == "cpc");
}

TEST_CASE("a second fit in a trial counts on, unless the first was pruned") {
  Study study({.pruner = MedianPruner{.startup_trials = 1, .warmup_steps = 2}});
  Objective once{.checkpoints = false};
  study.enqueue(usual);
  study.enqueue(usual_but("rate", 1e-4));
  study.optimize([&](Trial& trial) { return once(trial) + once(trial); }, {.trials = 2});
  CHECK(states(study) == "cp");
  CHECK(study.best_trial().reports.size() == 8);
  CHECK(once.steps == 16 + 4);
}

TEST_CASE("the hook refuses a figure that goes against the study") {
  Study study({.direction = Goal::maximize, .warn = support::quiet});
  CHECK(run(study, usual).failure.find("'loss', which should fall, but the study maximizes") !=
        std::string::npos);
}

TEST_CASE("a trial that was killed or interrupted goes on from its checkpoint") {
  Study unbroken;
  const TrialRecord expected = run(unbroken, usual);
  for (const int signal : {SIGKILL, SIGINT}) {
    const Scratch folder;
    Study study({.storage = folder / "studies.log"});
    study.enqueue(usual);
    Objective objective{.raising = {5, signal}};
    const int outcome = support::in_process([&] { study.optimize(objective, {.trials = 9}); });
    CHECK(outcome == (signal == SIGKILL ? -SIGKILL : 0));
    CHECK(states(study) == (signal == SIGKILL ? "r" : "w"));

    study.optimize(objective, {.total_trials = 1});
    CHECK(objective.steps == (signal == SIGKILL ? 4 : 3));
    CHECK(study.best_trial().reports == expected.reports);
    CHECK(study.best_value() == expected.value);
  }
}

TEST_CASE("no trial starts while an earlier signal would cut it short") {
  const int trials = support::in_process([] {
    Study study;
    {
      const StopOnSignal around_many_searches;
      std::raise(SIGTERM);
      study.optimize(support::parabola, {.trials = 5});
    }
    study.optimize(support::parabola, {.trials = 2});
    _exit(static_cast<int>(study.count()));
  });
  CHECK(trials == 2);
}

TEST_CASE("a signal is not forgotten when the next StopOnSignal is made") {
  const int caught = support::in_process([] {
    Objective twice{.checkpoints = false, .raising = {1, SIGINT}};
    Study().optimize([&](Trial& trial) { return twice(trial), Objective{}(trial); }, {.trials = 2});
    _exit(StopOnSignal::caught());
  });
  CHECK(caught == SIGINT);
}

std::int64_t resident_bytes() {
  std::int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

TEST_CASE("a thousand trials leave behind only their records" * doctest::test_suite("large")) {
  const Scratch folder;
  Study study({.storage = folder / "studies.log", .sampler = RandomSampler{}});
  const auto open_files = [] { return support::listing("/proc/self/fd"); };
  const auto objective = [](Trial& trial) {
    return Objective{.epochs = 1, .checkpoints = trial.number() % 10 == 0}(trial);
  };
  study.optimize(objective, {.trials = 100});
  const std::string files = open_files();
  const std::int64_t before = resident_bytes();
  study.optimize(objective, {.trials = 1000});
  CHECK(study.count(TrialState::complete) == 1100);
  CHECK(resident_bytes() - before < 1000 * 2000);  // The mean model has 10,000 bytes of weights.
  CHECK(open_files() == files);
}

}  // namespace
