#pragma once

#include <tenon/tune/optimization.hpp>

namespace tenon {
namespace detail::tune {

template <class F>
concept Objective = requires(F& objective, Trial& trial) {
  { objective(trial) } -> std::convertible_to<double>;
};

template <class F>
concept TrialCallback =
    std::invocable<F&, const TrialRecord&> || std::invocable<F&, Study&, const TrialRecord&>;

}  // namespace detail::tune

struct EnqueueOptions {
  TrialValues user_attrs{};
  /// Does nothing if a trial that has not failed was enqueued with the same parameters.
  bool skip_if_exists = false;
};

/// A search for the parameters that make an objective best. Any thread may use it, and a copy is
/// the same study. With a `.storage` it goes on from what is there, beside other processes.
///
///     Study study({.name = "mlp", .direction = Goal::maximize, .storage = "studies.log"});
///     study.optimize([](Trial& trial) { return train(trial.suggest_int("width", 16, 512)); },
///                    {.trials = 50});
class Study {
 public:
  explicit Study(StudyOptions options = {})
      : search_(std::make_shared<detail::tune::Search>(std::move(options))) {}

  const std::string& name() const { return search_->options.name; }
  Goal direction() const { return search_->direction; }

  /// Calls the objective for each trial. If that throws or gives NaN, the trial fails and the
  /// search goes on. Then come the callbacks, one at a time, each with the trial's record or with
  /// the study and the record.
  template <detail::tune::Objective Objective, detail::tune::TrialCallback... Callbacks>
  void optimize(Objective&& objective, const OptimizeOptions& options = {},
                Callbacks&&... callbacks) {
    const auto call_back = [&]([[maybe_unused]] const TrialRecord& trial) {
      (notify(callbacks, trial), ...);
    };
    detail::tune::Optimization(
        search_, options, [&](Trial& trial) { return static_cast<double>(objective(trial)); },
        call_back)
        .run();
  }

  /// The calls of `optimize` that are under way start no more trials.
  void stop() { ++search_->stops; }

  /// Starts a trial, for a loop of your own. It runs until `tell`, which another process may call.
  Trial ask() {
    const std::optional<detail::tune::Started> started = search_->start(false);
    if (!started) detail::fail("every combination of the grid has been tried");
    return {search_, started->number};
  }

  /// A value of NaN fails the trial.
  TrialRecord tell(const Trial& trial, double value) {
    return search_->end(number_of(trial), trial.outcome(value));
  }
  TrialRecord tell(std::int64_t number, double value) {
    return search_->end(known(number), detail::tune::Outcome::of(value));
  }
  /// The number comes first. Swapped, a loss would name some other trial.
  TrialRecord tell(std::floating_point auto number, double value) = delete;

  /// The state is pruned or failed; or waiting, to have the trial continued.
  TrialRecord tell(const Trial& trial, TrialState state) {
    return search_->end(number_of(trial), outcome_of(state));
  }
  TrialRecord tell(std::int64_t number, TrialState state) {
    return search_->end(known(number), outcome_of(state));
  }

  /// Has a coming trial use these parameters. The sampler chooses any others.
  void enqueue(const TrialValues& params, const EnqueueOptions& options = {}) {
    const detail::tune::Json fixed = detail::tune::json_of(params);
    const detail::tune::Json attrs = detail::tune::json_of(options.user_attrs);
    detail::tune::require_storable(fixed, "an enqueued parameter");
    detail::tune::require_storable(attrs, "a user attribute");
    const auto is_twin = [&](const detail::tune::StoredTrial& trial) {
      const detail::tune::Json* given = trial.system_attr(detail::tune::fixed_params_key);
      return trial.state != TrialState::failed && given != nullptr && given->is_object() &&
             detail::tune::values_of(*given) == params;
    };
    Store::Writer study(search_->store);
    if (options.skip_if_exists && std::ranges::any_of(study->trials, is_twin)) return;
    study.append({create_trial(*study, TrialState::waiting, fixed, attrs)});
  }

  /// All, by number.
  std::vector<TrialRecord> trials() const {
    const Store::Reader study(search_->store);
    std::vector<TrialRecord> records;
    records.reserve(study->trials.size());
    while (records.size() < study->trials.size()) records.push_back(study->record(records.size()));
    return records;
  }

  /// Counts those in this state, or all.
  std::int64_t count(std::optional<TrialState> state = {}) const {
    const Store::Reader study(search_->store);
    return std::ranges::count_if(study->trials, [&](const detail::tune::StoredTrial& trial) {
      return trial.state == state.value_or(trial.state);
    });
  }

  /// Of the complete trials, so it has a value. Throws if there is none.
  TrialRecord best_trial() const {
    const Store::Reader study(search_->store);
    if (const std::optional<std::size_t> best = study->best()) return study->record(*best);
    std::string last_failure;
    for (std::size_t number = study->trials.size(); number > 0 && last_failure.empty(); --number)
      last_failure = study->record(number - 1).failure;
    detail::fail("the study ", detail::in_quotes(name()), " has no best trial, since none of its ",
                 study->trials.size(), " is complete",
                 last_failure.empty() ? "" : "; the last failure: ",
                 detail::printable_excerpt(last_failure));
  }
  double best_value() const { return best_trial().value.value_or(detail::tune::not_a_number); }

  /// Where that trial's `Trial::folder` is, if it asked for one.
  std::filesystem::path folder_of(std::int64_t number) const {
    return search_->folders.of(known(number));
  }

  void set_user_attr(const std::string& key, const TrialValue& value) {
    const detail::tune::Json& stored = detail::tune::storable_attr(key, value);
    Store::Writer study(search_->store);
    study.append({detail::tune::set_user_attr(*study, key, stored)});
  }
  TrialValues user_attrs() const {
    return detail::tune::values_of(Store::Reader(search_->store)->user_attrs);
  }

 private:
  using Store = detail::tune::Store;

  void notify(detail::tune::TrialCallback auto& callback, const TrialRecord& trial) {
    if constexpr (std::invocable<decltype(callback), Study&, const TrialRecord&>) {
      callback(*this, trial);
    } else {
      callback(trial);
    }
  }

  std::size_t number_of(const Trial& trial) const {
    if (trial.search_ != search_)
      detail::fail("trial ", trial.number(), " was asked of another Study");
    return trial.number_;
  }

  std::size_t known(std::int64_t number) const {
    const std::size_t size = Store::Reader(search_->store)->trials.size();
    if (number < 0 || std::cmp_greater_equal(number, size))
      detail::fail("there is no trial ", number, "; the study has ", size);
    return static_cast<std::size_t>(number);
  }

  static detail::tune::Outcome outcome_of(TrialState state) {
    if (state == TrialState::running || state == TrialState::complete)
      detail::fail("tell takes a value, or one of the states pruned, failed and waiting");
    return {state};
  }

  std::shared_ptr<detail::tune::Search> search_;
};

}  // namespace tenon
