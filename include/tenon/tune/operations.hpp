// The records of Optuna's journal, as Tenon writes them. docs/study-format.md lists them.
#pragma once

#include <chrono>
#include <ctime>
#include <tenon/tune/history.hpp>

namespace tenon::detail::tune {

enum class OpCode : std::uint8_t {
  create_study = 0,
  delete_study = 1,
  set_study_user_attr = 2,
  set_study_system_attr = 3,
  create_trial = 4,
  set_trial_param = 5,
  set_trial_state = 6,
  set_trial_report = 7,
  set_trial_user_attr = 8,
  set_trial_system_attr = 9,
};

struct Operation {
  OpCode code;
  /// All but the code and the worker.
  Json fields;
};

/// A journal's times are local, and name no zone.
inline std::string local_time_now() {
  const auto now = std::chrono::system_clock::now();
  const std::time_t seconds = std::chrono::system_clock::to_time_t(now);
  const auto micros = now.time_since_epoch() / std::chrono::microseconds(1) % 1'000'000;
  std::tm local{};
  ::localtime_r(&seconds, &local);
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%S.", &local);
  return text.data() + std::to_string(1'000'000 + micros).substr(1);
}

inline Json object_with(const std::string& key, Json value) {
  Json object;
  object[key] = std::move(value);
  return object;
}

/// Throws unless a journal can hold it.
inline const Json& storable_attr(const std::string& key, const TrialValue& value) {
  require_storable(object_with(key, ValueAccess::json(value)), "a user attribute");
  return ValueAccess::json(value);
}

inline Operation create_study(const std::string& name, Goal direction) {
  return {
      OpCode::create_study,
      {{"study_name", name}, {"directions", Json::array({direction == Goal::minimize ? 1 : 2})}}};
}

inline Operation set_user_attr(const History& study, const std::string& key, const Json& value) {
  return {OpCode::set_study_user_attr,
          {{"study_id", study.id}, {"user_attr", object_with(key, value)}}};
}

/// `state` is running or waiting. `fixed_params` and `user_attrs` may be null.
inline Operation create_trial(const History& study, TrialState state, const Json& fixed_params,
                              const Json& user_attrs = nullptr) {
  const bool runs = state == TrialState::running;
  Json fields{{"study_id", study.id}, {"datetime_start", runs ? Json(local_time_now()) : Json()}};
  if (!runs) fields["state"] = state;
  if (!fixed_params.is_null()) fields["system_attrs"] = object_with(fixed_params_key, fixed_params);
  if (!user_attrs.is_null()) fields["user_attrs"] = user_attrs;
  return {OpCode::create_trial, std::move(fields)};
}

inline Operation set_param(const StoredTrial& trial, const std::string& name, const Domain& domain,
                           double value) {
  return {OpCode::set_trial_param,
          {{"trial_id", trial.id},
           {"param_name", name},
           {"param_value_internal", value},
           {"distribution", domain.text()}}};
}

inline Operation set_state(const StoredTrial& trial, TrialState state,
                           std::optional<double> value = {}) {
  Json fields{
      {"trial_id", trial.id}, {"state", state}, {"values", value ? Json::array({*value}) : Json()}};
  if (state == TrialState::running) fields["datetime_start"] = local_time_now();
  if (is_finished(state)) fields["datetime_complete"] = local_time_now();
  return {OpCode::set_trial_state, std::move(fields)};
}

inline Operation set_report(const StoredTrial& trial, std::int64_t step, double value) {
  return {OpCode::set_trial_report,
          {{"trial_id", trial.id}, {"step", step}, {"intermediate_value", value}}};
}

inline Operation set_user_attr(const StoredTrial& trial, const std::string& key,
                               const Json& value) {
  return {OpCode::set_trial_user_attr,
          {{"trial_id", trial.id}, {"user_attr", object_with(key, value)}}};
}

inline Operation set_system_attr(const StoredTrial& trial, const std::string& key,
                                 const Json& value) {
  return {OpCode::set_trial_system_attr,
          {{"trial_id", trial.id}, {"system_attr", object_with(key, value)}}};
}

/// With its newline. The code comes first, which is how a half-written line is known for one.
inline std::string journal_line(const Operation& operation, const std::string& worker) {
  return join(R"({"op_code":)", static_cast<int>(operation.code), R"(,"worker_id":)",
              python_json(worker), ",", python_json(operation.fields).substr(1), "\n");
}

}  // namespace tenon::detail::tune
