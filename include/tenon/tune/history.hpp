// One study, as the operations so far have left it.
#pragma once

#include <memory>
#include <set>
#include <tenon/io/score.hpp>
#include <tenon/tune/domain.hpp>
#include <tenon/tune/trial_record.hpp>

namespace tenon::detail::tune {

/// Keys of system attributes. Optuna knows the first two.
inline constexpr const char* fixed_params_key = "fixed_params";
inline constexpr const char* failure_key = "fail_reason";
inline constexpr const char* deaths_key = "tenon:deaths";

struct Setting {
  std::shared_ptr<const Domain> domain;
  double value;
};
using Settings = std::map<std::string, Setting, std::less<>>;

struct StoredTrial {
  /// Journals count the trials of all their studies together.
  std::int64_t id = 0;
  TrialState state = TrialState::running;
  std::optional<double> value;
  Settings params;
  std::map<std::int64_t, double> reports;
  Json user_attrs, system_attrs;  // null while there are none
  std::string started, finished;

  /// Null if there is none.
  const Json* system_attr(const std::string& key) const {
    const auto found = system_attrs.find(key);
    return found == system_attrs.end() ? nullptr : &*found;
  }
  /// What it was enqueued with, or null.
  const Json* fixed_param(const std::string& name) const {
    const Json* fixed = system_attr(fixed_params_key);
    return fixed != nullptr && fixed->contains(name) ? &fixed->at(name) : nullptr;
  }
};

/// One parameter across the trials, as samplers read it.
struct Parameter {
  /// All that follow are compatible with the first.
  std::shared_ptr<const Domain> latest_domain;
  std::vector<double> values;

  /// NaN if that trial has none.
  double in(std::size_t trial) const {
    return trial < values.size() ? values[trial] : not_a_number;
  }
};

struct History {
  std::int64_t id = 0;
  /// The worker that made the study, whose name is unique.
  std::string maker;
  std::vector<Goal> directions;
  Json user_attrs;
  /// By number.
  std::vector<StoredTrial> trials;
  std::map<std::string, Parameter, std::less<>> parameters;
  std::size_t failed = 0;
  std::set<std::size_t> waiting;
  /// With the worker that started each.
  std::map<std::size_t, std::string> running;

  Goal direction() const { return directions.front(); }

  /// No other study has it, in any file. The names of trials' folders depend on it.
  std::string identity() const { return join(maker, "/", id); }
  /// Lower is better, whatever the direction, and NaN is worst.
  double cost(double value) const {
    if (std::isnan(value)) return infinity;
    return direction() == Goal::minimize ? value : -value;
  }

  TrialRecord record(std::size_t number) const {
    const StoredTrial& trial = trials[number];
    TrialValues params;
    for (const auto& [name, setting] : trial.params)
      params.emplace(name, setting.domain->shown(setting.value));
    const Json* failure = trial.system_attr(failure_key);
    return {static_cast<std::int64_t>(number),
            trial.state,
            trial.value,
            std::move(params),
            values_of(trial.user_attrs),
            trial.reports,
            failure != nullptr && failure->is_string() ? failure->get<std::string>() : "",
            trial.started,
            trial.finished};
  }

  /// The first of the best complete trials.
  std::optional<std::size_t> best() const {
    std::optional<std::size_t> found;
    double best_value = not_a_number;
    for (std::size_t number = 0; number < trials.size(); ++number) {
      const double value = trials[number].value.value_or(not_a_number);
      if (trials[number].state == TrialState::complete && is_better(value, best_value, direction()))
        found = number, best_value = value;
    }
    return found;
  }
};

}  // namespace tenon::detail::tune
