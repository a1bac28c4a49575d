// Starts and ends trials, each in one step under the study's lock.
#pragma once

#include <tenon/tune/grid.hpp>
#include <tenon/tune/store.hpp>

namespace tenon::detail::tune {

struct Started {
  std::size_t number;
  Descriptor hold;
};

/// How a trial ends. The state `waiting` puts it back, to be continued.
struct Outcome {
  TrialState state;
  double value = not_a_number;
  std::string failure{};

  static Outcome of(double value) {
    if (std::isnan(value)) return {TrialState::failed, value, "its value is NaN"};
    return {TrialState::complete, value};
  }
};

inline const StoredTrial& running_trial(const History& study, std::size_t number) {
  const StoredTrial& trial = study.trials[number];
  if (trial.state != TrialState::running)
    fail("trial ", number, " is not running, but ", name_of(trial.state));
  return trial;
}

inline void end_trial(Store::Writer& study, std::size_t number, const Outcome& outcome) {
  const StoredTrial& trial = running_trial(*study, number);
  double value = outcome.value;
  if (outcome.state == TrialState::pruned && !trial.reports.empty())
    value = trial.reports.rbegin()->second;
  std::vector<Operation> operations;
  if (!outcome.failure.empty())
    operations.push_back(set_system_attr(trial, failure_key, repaired_utf8(outcome.failure)));
  operations.push_back(
      set_state(trial, outcome.state, std::isnan(value) ? std::nullopt : std::optional(value)));
  study.append(operations);
}

inline constexpr int most_deaths = 3;

/// Whether the next trial to run would fail at its next death.
inline bool next_is_suspect(const History& study) {
  if (study.waiting.empty()) return false;
  const Json* deaths = study.trials[*study.waiting.begin()].system_attr(deaths_key);
  return deaths != nullptr && deaths->size() + 1 >= most_deaths;
}

/// A trial whose process died waits to be continued. But it may be what kills them, so it fails if
/// that happens three times with no report in between.
inline void rescue_orphans(Store::Writer& study, const Warn& warn) {
  std::vector<std::size_t> orphans;
  for (const auto& each : study->running) {
    if (study.is_orphan(each.first)) orphans.push_back(each.first);
  }
  for (const std::size_t number : orphans) {
    const StoredTrial& trial = study->trials[number];
    Json deaths = Json::array();  // the number of reports at each
    if (const Json* earlier = trial.system_attr(deaths_key);
        earlier != nullptr && earlier->is_array() && !earlier->empty() &&
        earlier->back() == trial.reports.size()) {
      deaths = *earlier;
    }
    deaths.push_back(trial.reports.size());
    if (deaths.size() < most_deaths) {
      study.append(
          {set_system_attr(trial, deaths_key, deaths), set_state(trial, TrialState::waiting)});
      continue;
    }
    const std::string failure = join("its process died ", most_deaths, " times");
    end_trial(study, number, {TrialState::failed, not_a_number, failure});
    warn(join("trial ", number, " failed: ", failure));
  }
}

/// Takes the first waiting trial, or makes one. Empty if the study has `most_trials` already, or if
/// the grid, which may be null, is used up. A trial that is `held` is rescued if its process dies.
inline std::optional<Started> start_trial(Store::Writer& study, Grid* grid, bool held,
                                          std::optional<std::int64_t> most_trials) {
  const bool waits = !study->waiting.empty();
  const std::size_t number = waits ? *study->waiting.begin() : study->trials.size();
  const std::size_t counted = study->trials.size() - study->waiting.size() - study->failed;
  if (most_trials && std::cmp_greater_equal(counted, *most_trials)) return std::nullopt;
  Json fixed;
  if (grid != nullptr && !waits) {
    fixed = grid->next(*study);
    if (fixed.is_null()) return std::nullopt;
  }
  Started started{number, {}};
  if (held) started.hold = study.hold(waits ? study->trials[number].id : study.next_trial_id());
  study.append({waits ? set_state(study->trials[number], TrialState::running)
                      : create_trial(*study, TrialState::running, fixed)},
               static_cast<bool>(started.hold));
  if (!study->running.contains(number)) fail("trial ", number, " was written, but does not run");
  return started;
}

}  // namespace tenon::detail::tune
