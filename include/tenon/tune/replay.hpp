// Rebuilds one study from a journal's operations. Ids are not stored but counted, so this must pass
// over exactly the operations that Optuna does: those that lost a race.
#pragma once

#include <tenon/tune/operations.hpp>

namespace tenon::detail::tune {

class Replay {
 public:
  explicit Replay(std::string name) : name_(std::move(name)) {}

  /// Null while the journal has no study of this name.
  const History* study() const { return study_.get(); }
  const std::map<std::int64_t, std::string>& study_names() const { return study_names_; }
  std::int64_t next_trial_id() const { return next_trial_id_; }

  /// Throws, with no change, if a field is missing or wrong.
  void apply(const Json& record) {
    const auto code = field<std::int64_t>(record, "op_code");
    if (code < 0 || code > static_cast<int>(OpCode::set_trial_system_attr))
      fail("its op_code, ", code, ", is not one of Optuna 4.8's");
    apply(static_cast<OpCode>(code), record, field<std::string>(record, "worker_id"));
  }

  void apply(OpCode code, const Json& fields, const std::string& worker) {
    if (code == OpCode::create_study) {
      add_study(fields, worker);
    } else if (code <= OpCode::create_trial) {
      change_study(code, fields, worker);
    } else if (const auto number = unfinished_trial(field<std::int64_t>(fields, "trial_id"))) {
      change_trial(code, *number, fields, worker);
    }
  }

 private:
  template <class T>
  static T checked(const Json& value, std::string_view name) {
    std::optional<T> typed = converted<T>(value);
    if (!typed) fail("its ", name, " is ", printable_excerpt(python_json(value)));
    return *std::move(typed);
  }

  template <class T>
  static T field(const Json& fields, const char* name) {
    if (!fields.contains(name)) fail("it has no ", name);
    return checked<T>(fields[name], name);
  }

  /// `otherwise` stands for null too.
  template <class T>
  static T field(const Json& fields, const char* name, const T& otherwise) {
    return !fields.contains(name) || fields[name].is_null() ? otherwise : field<T>(fields, name);
  }

  static TrialState state_of(std::int64_t number) {
    if (number < 0 || number > static_cast<int>(TrialState::waiting)) fail("its state is ", number);
    return static_cast<TrialState>(number);
  }

  static std::optional<double> value_in(const Json& fields) {
    const std::vector<double> values = field(fields, "values", std::vector<double>());
    if (!values.empty()) return values.front();
    if (fields.value("value", Json()).is_null()) return std::nullopt;
    return field<double>(fields, "value");
  }

  static void merge(Json& attrs, const Json::object_t& more) {
    for (const auto& [key, value] : more) attrs[key] = value;
  }

  void add_study(const Json& fields, const std::string& worker) {
    const auto name = field<std::string>(fields, "study_name");
    const auto directions = field<std::vector<int>>(fields, "directions");
    for (const auto& known : study_names_) {
      if (known.second == name) return;
    }
    if (name == name_) {
      auto made = std::make_unique<History>();
      made->id = next_study_id_;
      made->maker = worker;
      for (const int direction : directions) {
        if (direction != 1 && direction != 2) fail("its direction is ", direction);
        made->directions.push_back(direction == 1 ? Goal::minimize : Goal::maximize);
      }
      study_ = std::move(made);
    }
    study_names_.emplace(next_study_id_++, name);
  }

  void change_study(OpCode code, const Json& fields, const std::string& worker) {
    const auto id = field<std::int64_t>(fields, "study_id");
    if (!study_names_.contains(id)) return;
    const bool is_ours = study_ && study_->id == id;
    if (code == OpCode::delete_study) {
      study_names_.erase(id);
      if (is_ours) study_.reset();
    } else if (code == OpCode::create_trial) {
      if (is_ours) add_trial(fields, worker);
      ++next_trial_id_;
    } else if (code == OpCode::set_study_user_attr && is_ours) {
      merge(study_->user_attrs, field<Json::object_t>(fields, "user_attr"));
    }
  }

  /// Optuna's `add_trial` puts a whole trial into this one operation.
  void add_trial(const Json& fields, const std::string& worker) {
    const Json::object_t none;
    StoredTrial trial;
    trial.id = next_trial_id_;
    trial.value = value_in(fields);
    trial.started = field(fields, "datetime_start", std::string());
    trial.finished = field(fields, "datetime_complete", std::string());
    merge(trial.user_attrs, field(fields, "user_attrs", none));
    merge(trial.system_attrs, field(fields, "system_attrs", none));
    for (const auto& [key, value] : field(fields, "intermediate_values", none)) {
      const std::optional<std::int64_t> step = parse_exact<std::int64_t>(key);
      if (!step) fail("it reports at step ", in_quotes(key));
      trial.reports[*step] = checked<double>(value, "intermediate value");
    }
    Settings params;
    const Json domains = field(fields, "distributions", none);
    for (const auto& [name, value] : field(fields, "params", none)) {
      if (!domains.contains(name)) fail("it has no distribution for ", in_quotes(name));
      params[name] = setting(checked<std::string>(domains[name], "distribution"),
                             checked<double>(value, "parameter"));
    }
    const TrialState state = state_of(field(fields, "state", std::int64_t{0}));

    const std::size_t number = study_->trials.size();
    trial.params = params;
    study_->trials.push_back(std::move(trial));
    enter(number, state, worker);
    for (const auto& [name, each] : params) add_param(number, name, each);
  }

  std::optional<std::size_t> unfinished_trial(std::int64_t id) const {
    if (!study_) return std::nullopt;
    const auto found = std::ranges::lower_bound(study_->trials, id, {}, &StoredTrial::id);
    if (found == study_->trials.end() || found->id != id || is_finished(found->state))
      return std::nullopt;
    return static_cast<std::size_t>(found - study_->trials.begin());
  }

  void change_trial(OpCode code, std::size_t number, const Json& fields,
                    const std::string& worker) {
    StoredTrial& trial = study_->trials[number];
    if (code == OpCode::set_trial_param) {
      add_param(number, field<std::string>(fields, "param_name"),
                setting(field<std::string>(fields, "distribution"),
                        field<double>(fields, "param_value_internal")));
    } else if (code == OpCode::set_trial_report) {
      const auto value = field<double>(fields, "intermediate_value");
      trial.reports[field<std::int64_t>(fields, "step")] = value;
    } else if (code == OpCode::set_trial_user_attr) {
      merge(trial.user_attrs, field<Json::object_t>(fields, "user_attr"));
    } else if (code == OpCode::set_trial_system_attr) {
      merge(trial.system_attrs, field<Json::object_t>(fields, "system_attr"));
    } else {
      change_state(number, fields, worker);
    }
  }

  void change_state(std::size_t number, const Json& fields, const std::string& worker) {
    StoredTrial& trial = study_->trials[number];
    const TrialState state = state_of(field<std::int64_t>(fields, "state"));
    if (state == trial.state) return;  // Another worker took it first.
    const std::optional<double> value = value_in(fields);
    if (state == TrialState::running) trial.started = field<std::string>(fields, "datetime_start");
    if (is_finished(state)) trial.finished = field<std::string>(fields, "datetime_complete");
    if (value) trial.value = value;
    enter(number, state, worker);
  }

  void enter(std::size_t number, TrialState state, const std::string& worker) {
    study_->trials[number].state = state;
    study_->waiting.erase(number);
    study_->running.erase(number);
    if (state == TrialState::failed) ++study_->failed;
    if (state == TrialState::waiting) study_->waiting.insert(number);
    if (state == TrialState::running) study_->running.emplace(number, worker);
  }

  Setting setting(const std::string& domain_text, double value) {
    auto found = domains_.find(domain_text);
    if (found == domains_.end()) {
      found =
          domains_.emplace(domain_text, std::make_shared<Domain>(Domain::parse(domain_text))).first;
    }
    if (!found->second->can_mean(value))
      fail("its parameter, ", exact_text(value), ", is not ", found->second->description());
    return {found->second, value};
  }

  void add_param(std::size_t number, const std::string& name, const Setting& setting) {
    Parameter& parameter = study_->parameters[name];
    if (parameter.latest_domain && !parameter.latest_domain->is_compatible(*setting.domain)) return;
    parameter.latest_domain = setting.domain;
    if (parameter.values.size() <= number) parameter.values.resize(number + 1, not_a_number);
    parameter.values[number] = setting.value;
    study_->trials[number].params[name] = setting;
  }

  std::string name_;
  std::unique_ptr<History> study_;
  std::map<std::int64_t, std::string> study_names_;  // of those that are not deleted
  std::int64_t next_study_id_ = 0;
  std::int64_t next_trial_id_ = 0;
  std::map<std::string, std::shared_ptr<const Domain>> domains_;
};

}  // namespace tenon::detail::tune
