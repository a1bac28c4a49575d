// The rules by which a study gives up on a trial. They decide as Optuna's of the same names do.
#pragma once

#include <numeric>
#include <tenon/tune/history.hpp>
#include <variant>

namespace tenon {

/// Prunes a trial whose best report is worse than the median of the complete trials at that step.
struct MedianPruner {
  /// Nothing is pruned until this many trials are complete.
  int startup_trials = 5;
  /// Nor before this step.
  std::int64_t warmup_steps = 0;
  /// Nor at a step that fewer complete trials reported.
  int min_trials = 1;
};

/// Asynchronous successive halving. At steps `min_steps`, `min_steps * reduction_factor` and so on,
/// a trial goes on only if it is in the best `1 / reduction_factor` of those that came so far.
struct SuccessiveHalvingPruner {
  std::int64_t min_steps = 1;
  int reduction_factor = 4;
};

struct NoPruner {};

using Pruner = std::variant<MedianPruner, SuccessiveHalvingPruner, NoPruner>;

namespace detail::tune {

struct Verdict {
  bool prune = false;
  /// System attributes by which later trials are judged, each with the report as its value.
  std::vector<std::string> marks{};
};

inline void check(const NoPruner&) {}
inline void check(const MedianPruner& pruner) {
  if (pruner.startup_trials < 0 || pruner.warmup_steps < 0 || pruner.min_trials < 1)
    fail("MedianPruner needs startup_trials and warmup_steps from 0, and min_trials from 1");
}
inline void check(const SuccessiveHalvingPruner& pruner) {
  if (pruner.min_steps < 1 || pruner.reduction_factor < 2)
    fail("SuccessiveHalvingPruner needs min_steps from 1, and a reduction_factor from 2");
}

/// Each `judge` is given a step that the trial has reported.
inline Verdict judge(const NoPruner&, const History&, const StoredTrial&, std::int64_t) {
  return {};
}

inline Verdict judge(const MedianPruner& pruner, const History& study, const StoredTrial& trial,
                     std::int64_t step) {
  int complete = 0;
  int reported = 0;
  std::vector<double> costs;
  for (const StoredTrial& other : study.trials) {
    if (other.state != TrialState::complete) continue;
    ++complete;
    const auto found = other.reports.find(step);
    if (found == other.reports.end()) continue;
    ++reported;
    if (!std::isnan(found->second)) costs.push_back(study.cost(found->second));
  }
  if (complete < std::max(pruner.startup_trials, 1) || step < pruner.warmup_steps) return {};

  double best = not_a_number;
  for (const auto& [at, value] : trial.reports) {
    if (at <= step && is_better(value, best, study.direction())) best = value;
  }
  if (std::isnan(best)) return {true};
  if (reported < pruner.min_trials || costs.empty()) return {};
  std::ranges::sort(costs);
  return {study.cost(best) > std::midpoint(costs[(costs.size() - 1) / 2], costs[costs.size() / 2])};
}

inline Verdict judge(const SuccessiveHalvingPruner& pruner, const History& study,
                     const StoredTrial& trial, std::int64_t step) {
  const double value = trial.reports.at(step);
  Verdict verdict;
  // Dividing the step, since multiplying the rung's could overflow.
  std::int64_t reach = step / pruner.min_steps;
  const auto report = trial.reports.find(step);
  std::int64_t earlier_reach =
      report == trial.reports.begin() ? 0 : std::prev(report)->first / pruner.min_steps;
  for (int rung = 0; reach >= 1 && !verdict.prune;
       ++rung, reach /= pruner.reduction_factor, earlier_reach /= pruner.reduction_factor) {
    std::string key = join("completed_rung_", rung);
    // A trial that is continued may repeat the step that reached the rung, and is judged again.
    if (earlier_reach >= 1 && trial.system_attr(key) != nullptr) continue;
    if (std::isnan(value)) return {true};
    int rivals = 1;
    int better = 0;
    for (const StoredTrial& other : study.trials) {
      const Json* theirs = other.system_attr(key);
      if (&other == &trial || theirs == nullptr || !theirs->is_number()) continue;
      ++rivals;
      if (is_better(theirs->get<double>(), value, study.direction())) ++better;
    }
    verdict.prune = better >= std::max(rivals / pruner.reduction_factor, 1);
    verdict.marks.push_back(std::move(key));
  }
  return verdict;
}

}  // namespace detail::tune
}  // namespace tenon
