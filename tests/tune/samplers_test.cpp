#include <doctest/doctest.h>

#include <set>

#include "studies.hpp"

namespace {

using namespace tenon;
using support::parabola;
using support::params;
using support::quiet;
using support::states;

using Objective = std::function<double(Trial&)>;

Study searched(const Sampler& sampler, int trials, const Objective& objective,
               Goal direction = Goal::minimize) {
  Study study({.direction = direction, .sampler = sampler, .warn = quiet});
  study.optimize(objective, {.trials = trials});
  return study;
}

TEST_CASE("failed trials don't trap TPE") {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const Study study = searched(TpeSampler{.seed = seed}, 100, [](Trial& trial) {
      return trial.suggest_float("x", 0, 1) > 0.5 ? NAN : parabola(trial);
    });
    CHECK(std::ranges::count(states(study).substr(50), 'f') < 25);
    CHECK(study.best_value() < 1e-4);
  }
}

TEST_CASE("a seed fixes a search") {
  const auto xs = [](const Sampler& sampler) {
    return params(searched(sampler, 15, parabola), "x");
  };
  CHECK(xs(TpeSampler{.seed = 1}) == xs(TpeSampler{.seed = 1}));
  CHECK(xs(TpeSampler{.seed = 1}) != xs(TpeSampler{.seed = 2}));
  CHECK(xs(RandomSampler{.seed = 1}) != xs(RandomSampler{.seed = 2}));
}

TEST_CASE("random draws are even, on a log scale too, and independent of each other") {
  const Study study = searched(RandomSampler{}, 800, [](Trial& trial) {
    return trial.suggest_float("x", 1e-4, 1, {.log = true}) + trial.suggest_int("n", 0, 3);
  });
  std::array<int, 16> cells{};
  for (const TrialRecord& trial : study.trials()) {
    const auto decade = static_cast<std::size_t>(-std::log10(trial.param<double>("x")));
    ++cells.at(4 * decade + trial.param<std::size_t>("n"));
  }
  double chi_squared = 0;
  for (const int count : cells) chi_squared += (count - 50) * (count - 50) / 50.0;
  CHECK(chi_squared < 37.7);  // One in a thousand, at 15 degrees of freedom.
}

TEST_CASE("TPE beats random search, in either direction" * doctest::test_suite("large")) {
  for (const Goal direction : {Goal::minimize, Goal::maximize}) {
    const double sign = direction == Goal::minimize ? 1 : -1;
    const auto bowl = [&](Trial& trial) {
      const double exponent = std::log10(trial.suggest_float("rate", 1e-5, 1, {.log = true}));
      const double layers = trial.suggest_int("layers", 1, 9);
      return sign * (parabola(trial) + std::pow(exponent + 3, 2) + std::abs(layers - 7) +
                     trial.suggest_categorical("kind", {0.5, 0.0, 0.7}));
    };
    int wins = 0;
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
      const double ours =
          sign * searched(TpeSampler{.seed = seed}, 80, bowl, direction).best_value();
      wins += 10 * ours < sign * searched(RandomSampler{seed}, 80, bowl, direction).best_value()
                  ? 1
                  : 0;
    }
    CHECK(wins >= 15);
  }
}

TEST_CASE("TPE searches each branch of a conditional space") {
  const Study study = searched(TpeSampler{}, 80, [](Trial& trial) {
    if (trial.suggest_categorical("model", {"tree", "net"}) == "tree")
      return 0.5 + trial.suggest_int("depth", 1, 20) / 20.0;
    return parabola(trial) + std::abs(trial.suggest_float("y", -1, 1));
  });
  CHECK(params(study, "depth").size() + params(study, "y").size() == 80);
  CHECK(params(study, "y").size() > 50);
  CHECK(study.best_value() < 0.02);
}

TEST_CASE("TPE keeps to bounds that have changed") {
  Study study = searched(TpeSampler{}, 20, parabola);
  study.optimize([](Trial& trial) { return trial.suggest_float("x", 3, 4); }, {.trials = 10});
  const std::vector<double> xs = params(study, "x");
  CHECK(std::all_of(xs.begin() + 20, xs.end(), [](double x) { return x >= 3 && x <= 4; }));
}

TEST_CASE("TPE learns from pruned trials") {
  const Study study = searched(TpeSampler{}, 50, [](Trial& trial) -> double {
    trial.report(parabola(trial), 1);
    throw TrialPruned();
  });
  const std::vector<double> xs = params(study, "x");
  CHECK(std::count_if(xs.begin() + 30, xs.end(),
                      [](double x) { return std::abs(x - 0.2) < 0.1; }) >= 12);
}

TEST_CASE("TPE seldom repeats itself in a discrete space") {
  const Study study = searched(TpeSampler{}, 40, [](Trial& trial) {
    return trial.suggest_int("a", 0, 9) + 0.01 * trial.suggest_int("b", 0, 9);
  });
  std::set<std::optional<double>> values;
  for (const TrialRecord& trial : study.trials()) values.insert(trial.value);
  CHECK(values.size() >= 34);
  CHECK(study.best_value() == 0);
}

TEST_CASE("a grid tries each combination once, with any number of jobs") {
  const GridSampler grid{{{"a", {1, 2, 3, 1}}, {"b", {"x", "y"}}}};
  const auto code = [](Trial& trial) {
    return 10 * trial.suggest_int("a", 1, 3) +
           (trial.suggest_categorical("b", {"x", "y"}) == "y" ? 1 : 0);
  };
  for (const int jobs : {1, 4}) {
    Study study({.sampler = grid});
    study.enqueue({{"a", 2}, {"b", "y"}});
    study.optimize(code, {.jobs = jobs});
    std::string values;
    for (const TrialRecord& trial : study.trials())
      values += support::printed(trial.value.value_or(0)) + " ";
    CHECK(values == "21 10 11 20 30 31 ");
    CHECK_ERROR("every combination", study.ask());
  }
  Study whole({.sampler = grid});
  whole.optimize(code);
  CHECK(whole.count() == 6);
  CHECK_ERROR("no value for 'x'", searched(grid, 1, parabola).best_trial());
  CHECK_ERROR("no value for 'a'", Study({.sampler = GridSampler{{{"a", {}}}}}));
  CHECK_ERROR("at least one parameter", Study({.sampler = GridSampler{}}));
}

}  // namespace
