// Studies and trials, in memory.
#include <doctest/doctest.h>

#include <latch>
#include <set>

#include "studies.hpp"

namespace {

using namespace tenon;
using support::parabola;
using support::params;
using support::quiet;
using support::states;
using support::Warnings;

TEST_CASE("a failed trial neither wins nor ends a search") {
  Warnings warnings;
  Study study({.warn = warnings.sink()});
  study.optimize(
      [](Trial& trial) -> double {
        if (trial.number() == 2) throw std::runtime_error("out of \xFF memory");
        return std::array<double, 5>{NAN, 3, 0, 1, 2}.at(static_cast<std::size_t>(trial.number()));
      },
      {.trials = 5});
  CHECK(states(study) == "fcfcc");
  CHECK(study.count(TrialState::failed) == 2);
  CHECK(study.best_trial().number == 3);
  CHECK(study.best_value() == 1);
  CHECK(study.trials()[2].failure == "out of \uFFFD memory");
  CHECK_FALSE(study.trials()[0].value);
  CHECK(warnings.has("trial 0 failed: its value is NaN"));
}

TEST_CASE("without a complete trial there is no best") {
  Study study({.warn = quiet});
  CHECK_ERROR("none of its 0 is complete", study.best_trial());
  study.optimize([](Trial&) -> double { throw 7; }, {.trials = 1});
  study.optimize([](Trial&) -> double { throw std::runtime_error("no data"); }, {.trials = 2});
  CHECK_ERROR("none of its 3 is complete; the last failure: no data", study.best_value());
}

TEST_CASE("the best is the first of the best complete trials, in the study's direction") {
  Study study({.direction = Goal::maximize});
  for (const double value : {-HUGE_VAL, 2.0, 5.0, 5.0}) study.tell(study.ask(), value);
  Trial pruned = study.ask();
  pruned.report(9, 0);
  CHECK(study.tell(pruned, TrialState::pruned).value == 9);
  CHECK(study.best_trial().number == 2);
}

TEST_CASE("suggestions keep to their bounds, steps and types, and reach both ends") {
  for (const Sampler& sampler :
       {Sampler(RandomSampler{}), Sampler(TpeSampler{.startup_trials = 80})}) {
    Study study({.sampler = sampler});
    study.optimize(
        [](Trial& trial) {
          static_assert(std::same_as<decltype(trial.suggest_int("", 1U, 2U)), unsigned>);
          trial.suggest_float("stepped", 0, 0.35F, {.step = 0.1F});
          trial.suggest_float("single", 2, 2);
          trial.suggest_categorical("decay", {0, 0.1});
          trial.suggest_int("odd", -3, 4, {.step = 2});
          trial.suggest_int("width", 1, 3, {.log = true});
          trial.suggest_categorical("flag", {true, false});
          trial.suggest_categorical("any", std::vector<TrialValue>{{}, 0.5, "half"});
          const bool is_adam = trial.suggest_categorical("optimizer", {"sgd", "adam"}) == "adam";
          return trial.suggest_float("rate", 1e-6, 1, {.log = true}) + (is_adam ? 1 : 0);
        },
        {.trials = 110});
    const auto seen = [&]<class T>(const T&, const char* name) {
      const std::vector<T> all = params<T>(study, name);
      return std::set<T>(all.begin(), all.end());
    };
    CHECK(study.count(TrialState::complete) == 110);
    CHECK(seen(0.0, "stepped") == std::set{0.0, 0.1, 0.2, 0.3});
    CHECK(seen(0.0, "single") == std::set{2.0});
    CHECK(seen(0, "odd") == std::set{-3, -1, 1, 3});
    CHECK(seen(0, "width") == std::set{1, 2, 3});
    CHECK(seen(true, "flag").size() == 2);
    CHECK(seen(std::string(), "optimizer") == std::set<std::string>{"adam", "sgd"});
    CHECK(*seen(0.0, "rate").begin() >= 1e-6);
    CHECK(*seen(0.0, "rate").rbegin() <= 1);
  }
}

TEST_CASE("a space that makes no sense is refused by name") {
  Study study;
  Trial trial = study.ask();
  CHECK_ERROR("'x': low, 2, is above high, 1", trial.suggest_float("x", 2, 1));
  CHECK_ERROR("must be finite", trial.suggest_float("x", 0, NAN));
  CHECK_ERROR("must be finite", trial.suggest_float("x", -1e308, 1e308));
  CHECK_ERROR("low must be above 0", trial.suggest_float("x", 0, 1, {.log = true}));
  CHECK_ERROR("step must be above 0", trial.suggest_float("x", 0, 1, {.step = 0}));
  CHECK_ERROR("step must be above 0", trial.suggest_int("x", 0, 9, {.step = -1}));
  CHECK_ERROR("can't have a step", trial.suggest_int("x", 1, 9, {.log = true, .step = 2}));
  CHECK_ERROR("within 2^53", trial.suggest_int("x", 0L, 1L << 53U));
  CHECK_ERROR("high is unsigned", trial.suggest_int("x", -1, 5U));
  CHECK_ERROR("at least one choice", trial.suggest_categorical("x", std::vector<int>()));
  CHECK_ERROR("not UTF-8", trial.suggest_float("\xFF", 0, 1));
  CHECK_ERROR("below 0", trial.report(1, -1));
  CHECK(trial.record().params.empty());
}

TEST_CASE("a parameter keeps its value in a trial, and its kind in a study") {
  Study study;
  Trial first = study.ask();
  const double x = first.suggest_float("x", 0, 1);
  first.suggest_categorical("c", {1, 2});
  CHECK(first.suggest_float("x", 0, 1) == x);
  CHECK_ERROR("in this trial, so it can't be a float from 0.0 to 2.0",
              first.suggest_float("x", 0, 2));
  Trial second = study.ask();
  CHECK_ERROR("in this study, so it can't be an int", second.suggest_int("x", 0, 1));
  CHECK_ERROR("one of [1,2] in this study", second.suggest_categorical("c", {2, 1}));
  CHECK(second.suggest_float("x", 5, 6) >= 5);
}

TEST_CASE("options that make no sense are refused") {
  CHECK_ERROR("can't be empty", Study({.name = ""}));
  CHECK_ERROR("needs a .storage", Study({.must_exist = true}));
  CHECK_ERROR("candidates from 1", Study({.sampler = TpeSampler{.candidates = 0}}));
  CHECK_ERROR("min_trials from 1", Study({.pruner = MedianPruner{.min_trials = 0}}));
  CHECK_ERROR("factor from 2", Study({.pruner = SuccessiveHalvingPruner{.reduction_factor = 1}}));
  CHECK_ERROR("above 0", Study({.lock_grace_seconds = NAN}));
  CHECK_ERROR("jobs from 1", Study().optimize(parabola, {.jobs = 0}));
  CHECK_ERROR("from 0", Study().optimize(parabola, {.trials = -1}));
  CHECK_ERROR("from 0", Study().optimize(parabola, {.timeout_seconds = NAN}));
}

TEST_CASE("attributes and records") {
  Study study;
  study.set_user_attr("data", "mnist");
  study.enqueue({{"rate", 0.1F}, {"width", 300}}, {.user_attrs = {{"why", "baseline"}}});
  study.enqueue({{"rate", 0.1}, {"width", 300}}, {.skip_if_exists = true});
  CHECK(study.count() == 1);
  Trial trial = study.ask();
  CHECK(trial.suggest_float("rate", 0, 1) == 0.1);
  trial.suggest_int("width", 1, 500);
  trial.set_user_attr("sizes", std::vector{1, 2});
  const TrialRecord record = study.tell(trial, 0.123456);
  CHECK(study.user_attrs().at("data") == "mnist");
  CHECK(record.user_attrs.at("why") == "baseline");
  CHECK(record.user_attrs.at("sizes").as<std::vector<int>>() == std::vector{1, 2});
  CHECK(record.started.size() == std::string("2026-01-31T23:59:59.000000").size());
  CHECK(support::printed(record) == "trial=0 state=complete value=0.1235 rate=0.1 width=300");
  CHECK_ERROR("300 does not fit", record.param<std::uint8_t>("width"));
  CHECK_ERROR("0.1 does not fit", record.param<int>("rate"));
  CHECK_ERROR("does not fit", record.param<std::string>("rate"));
  CHECK_ERROR("no parameter 'depth'; it has: rate, width", record.param<int>("depth"));
}

TEST_CASE("values nest, and convert only without a loss") {
  const TrialValues mixed{{"n", 1.9}, {"list", std::vector<TrialValue>{1, "two"}}};
  CHECK(support::printed(TrialValue(mixed)) == R"({"list":[1,"two"],"n":1.9})");
  CHECK(TrialValue(mixed).as<TrialValues>() == mixed);
  CHECK_ERROR("does not fit", TrialValue(TrialValues{{"n", 1.9}}).as<std::map<std::string, int>>());
  CHECK_ERROR("does not fit", TrialValue(std::vector{1, 2, 3}).as<std::array<int, 2>>());
  CHECK_ERROR("does not fit", TrialValue(1).as<std::vector<int>>());
  CHECK_ERROR("does not fit", TrialValue(1e300).as<float>());
  CHECK_ERROR("does not fit", TrialValue(true).as<float>());
}

TEST_CASE("an objective that always fails ends an open search, and uses up no total") {
  Study study({.warn = quiet});
  const auto broken = [](Trial& trial) { return parabola(trial) + trial.suggest_int("n", 1, 0); };
  CHECK_ERROR("50 trials in a row have failed; the last: tenon: cannot suggest 'n'",
              study.optimize(broken, {.total_trials = 5}));
  CHECK_ERROR("2 trials in a row", study.optimize(broken, {.trials = 9, .failures_in_a_row = 2}));
  study.optimize(broken, {.trials = 60});
  study.optimize(parabola, {.total_trials = 40});
  CHECK(states(study) == std::string(112, 'f') + std::string(40, 'c'));
  CHECK(study.best_value() < 1e-3);
}

template <class Number>
concept CanName = requires(Study study, Number number) { study.tell(number, 1); };
static_assert(CanName<int> && !CanName<double>);

TEST_CASE("ask and tell") {
  Study study({.warn = quiet});
  Trial first = study.ask();
  const Trial second = study.ask();
  Trial third = study.ask();
  const double x = third.suggest_float("x", 0, 1);
  study.tell(second.number(), 4);
  study.tell(first, NAN);
  study.tell(third, TrialState::waiting);
  CHECK(states(study) == "fcw");
  CHECK(study.ask().suggest_float("x", 0, 1) == x);

  CHECK_ERROR("trial 1 is not running, but complete", study.tell(second, 1));
  CHECK_ERROR("trial 0 is not running, but failed", first.suggest_float("x", 0, 1));
  CHECK_ERROR("there is no trial 3", study.tell(3, 1));
  CHECK_ERROR("tell takes a value", study.tell(2, TrialState::complete));
  CHECK_ERROR("another Study", Study().tell(third, 1));
  CHECK(study.best_value() == 4);
}

TEST_CASE("enqueued trials come first, and the sampler fills their gaps") {
  Warnings warnings;
  Study study({.warn = warnings.sink()});
  study.enqueue({{"x", 0.25}});
  study.enqueue({{"x", 7}, {"kind", "b"}, {"knid", "a"}});
  study.enqueue({{"kind", "z"}});
  study.optimize(
      [](Trial& trial) { return trial.suggest_categorical("kind", {"a", "b"}), parabola(trial); },
      {.trials = 4});
  CHECK(states(study) == "ccfc");
  CHECK(params(study, "x")[0] == 0.25);
  CHECK(params(study, "x")[1] == 7);
  CHECK(warnings.has("trial 1 is given 7 for 'x', which is not a float from 0.0 to 1.0"));
  CHECK(warnings.has("trial 1 was enqueued with 'knid', but never asked for it"));
  CHECK(warnings.has(R"(trial 2 failed: tenon: trial 2 is given "z" for 'kind')"));
}

TEST_CASE("each limit ends a search") {
  Study study;
  study.optimize(parabola, {.trials = 0});
  study.optimize(parabola, {.timeout_seconds = 0});
  CHECK(study.count() == 0);
  study.optimize(parabola, {.trials = 3});
  study.optimize(parabola, {.trials = 3});
  CHECK(study.count() == 6);
  study.optimize(parabola, {.total_trials = 8});
  study.optimize(parabola, {.trials = 9, .total_trials = 8});
  CHECK(study.count() == 8);

  std::string calls;
  study.optimize(
      parabola, {}, [&](const TrialRecord& trial) { calls += detail::join(trial.number, " "); },
      [](Study& own, const TrialRecord& trial) {
        if (trial.number == 10) own.stop();
      });
  CHECK(calls == "8 9 10 ");
  study.optimize(parabola, {.trials = 1});  // A stop is not for later calls.
  CHECK(study.count() == 12);

  // The trial that is under way at the timeout finishes.
  study.optimize(
      [](Trial&) { return std::this_thread::sleep_for(std::chrono::milliseconds(300)), 1; },
      {.timeout_seconds = 0.25});
  CHECK(study.count() <= 13);
  CHECK(study.count(TrialState::complete) == study.count());
}

TEST_CASE("jobs run at once, and share the count") {
  Study study;
  std::latch all_started(4);
  int called_back = 0;
  study.optimize(
      [&](Trial& trial) {
        if (trial.number() < 4) all_started.arrive_and_wait();
        return parabola(trial);
      },
      {.trials = 41, .jobs = 4}, [&](const TrialRecord&) { ++called_back; });
  CHECK(states(study) == std::string(41, 'c'));
  CHECK(called_back == 41);
}

TEST_CASE("a callback's error ends all jobs, and loses no trial") {
  Study study;
  CHECK_ERROR("full", study.optimize(parabola, {.jobs = 3},
                                     [](const TrialRecord&) { detail::fail("full"); }));
  CHECK(study.count() >= 1);
  CHECK(study.count(TrialState::complete) == study.count());
}

TEST_CASE("a trial that was ended from outside stays so") {
  Study study({.warn = quiet});
  study.optimize([&](Trial& trial) { return study.tell(trial.number(), TrialState::failed), 1; },
                 {.trials = 2});
  CHECK(states(study) == "ff");
}

}  // namespace
