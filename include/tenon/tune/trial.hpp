#pragma once

#include <initializer_list>
#include <ranges>
#include <tenon/tune/ranks.hpp>
#include <tenon/tune/suggest.hpp>

namespace tenon {

struct FloatOptions {
  /// Each factor of ten is as likely as another.
  bool log = false;
  /// A number. Only low, low + step and so on are then drawn.
  std::optional<detail::tune::Decimal> step{};
};

struct IntOptions {
  bool log = false;
  std::int64_t step = 1;
};

/// An objective throws this to end its trial as pruned.
class TrialPruned : public std::exception {
 public:
  const char* what() const noexcept override { return "tenon: the trial was pruned"; }
};

class Pruning;
class Study;

namespace detail::tune {

class Optimization;

template <class T>
concept Choice = std::is_arithmetic_v<T> || std::convertible_to<const T&, std::string_view> ||
                 std::same_as<T, TrialValue>;

/// Text comes back as a string, so that `==` compares it.
template <Choice T>
using Chosen = std::conditional_t<std::convertible_to<const T&, std::string_view>, std::string, T>;

}  // namespace detail::tune

/// One evaluation of the objective, for one thread at a time. Each parameter is chosen when it is
/// first asked for, so an `if` makes a conditional space.
class Trial {
 public:
  Trial(Trial&&) = default;
  Trial& operator=(Trial&&) = default;
  ~Trial() = default;

  std::int64_t number() const { return static_cast<std::int64_t>(number_); }
  Goal direction() const { return search_->direction; }

  /// Both bounds are included.
  double suggest_float(const std::string& name, detail::tune::Decimal low,
                       detail::tune::Decimal high, FloatOptions options = {}) {
    const auto step = options.step ? std::optional(options.step->value) : std::nullopt;
    return suggest(name,
                   [&] { return Domain::of_reals(low.value, high.value, options.log, step); });
  }

  template <std::integral Low, std::integral High>
  std::common_type_t<Low, High> suggest_int(const std::string& name, Low low, High high,
                                            IntOptions options = {}) {
    using Whole = std::common_type_t<Low, High>;
    const double value = suggest(name, [&] {
      if (!std::in_range<Whole>(+low)) throw Domain::Flaw("low is negative, and high is unsigned");
      if (std::max(-static_cast<double>(low), static_cast<double>(high)) >= 0x1p53)
        throw Domain::Flaw("its bounds must lie within 2^53 of 0");
      return Domain::of_integers(static_cast<double>(low), static_cast<double>(high), options.log,
                                 static_cast<double>(options.step));
    });
    return TrialValue(std::trunc(value)).as<Whole>();
  }

  /// Choices are numbers, bools or text; or TrialValues, to mix those. They must be the same, in
  /// the same order, in every trial of a study.
  template <std::ranges::forward_range Choices, class T = std::ranges::range_value_t<Choices>>
    requires detail::tune::Choice<T> && (!std::same_as<T, char>)
  detail::tune::Chosen<T> suggest_categorical(const std::string& name, const Choices& choices) {
    using Chosen = detail::tune::Chosen<T>;
    auto stored = detail::tune::Json::array();
    for (const auto& choice : choices)
      stored.push_back(detail::tune::ValueAccess::json(TrialValue(Chosen(choice))));
    detail::tune::require_storable(stored, "a choice");
    const double index = suggest(name, [&] { return Domain::of_choices(std::move(stored)); });
    return Chosen(
        *std::ranges::next(std::ranges::begin(choices), static_cast<std::ptrdiff_t>(index)));
  }
  template <detail::tune::Choice T>
  detail::tune::Chosen<T> suggest_categorical(const std::string& name,
                                              std::initializer_list<T> choices) {
    return suggest_categorical<std::initializer_list<T>, T>(name, choices);
  }
  /// For a list such as {0, 0.1}.
  double suggest_categorical(const std::string& name, std::initializer_list<double> choices) {
    return suggest_categorical<double>(name, choices);
  }

  void set_user_attr(const std::string& key, const TrialValue& value) {
    const detail::tune::Json& stored = detail::tune::storable_attr(key, value);
    if (group_.rank() != 0) return;
    Store::Writer study(search_->store);
    study.append({detail::tune::set_user_attr(running_trial(*study, number_), key, stored)});
  }

  /// Records how good the trial is after `step`, in place of any earlier report for that step.
  void report(double value, std::int64_t step) {
    if (step < 0) detail::fail("a trial can't report at step ", step, ", which is below 0");
    if (group_.rank() == 0) {
      Store::Writer study(search_->store);
      study.append({set_report(running_trial(*study, number_), step, value)});
    }
    group_.barrier();  // So that `record` shows it on every rank.
    step_ = step;
    verdict_.reset();
  }
  /// The step comes second. Swapped, a loss would be cut to a whole number.
  void report(double value, std::floating_point auto step) = delete;

  /// The pruner's verdict on the latest report.
  bool should_prune() {
    if (!step_) return false;
    if (!verdict_) {
      verdict_ = detail::tune::decided_by_first(group_, "should_prune",
                                                [&, step = *step_] { return judge_at(step); });
    }
    return *verdict_;
  }

  /// Whether the hook `Pruning` has stopped it. Then it ends as pruned, whatever its value.
  bool pruned() const { return pruned_; }

  /// The trial's own folder, for checkpoints and logs. It is made when it is first asked for.
  std::filesystem::path folder() const {
    std::filesystem::path path = search_->folders.of(number_);
    detail::make_folders(path);
    return path;
  }

  TrialRecord record() const { return Store::Reader(search_->store)->record(number_); }

 private:
  using Domain = detail::tune::Domain;
  using Store = detail::tune::Store;
  friend Pruning;
  friend Study;
  friend detail::tune::Optimization;

  Trial(std::shared_ptr<detail::tune::Search> search, std::size_t number, Group group = {})
      : search_(std::move(search)),
        number_(number),
        group_(group),
        suggestions_(*search_, number) {}

  double suggest(const std::string& name, const std::invocable auto& make_domain) try {
    const Domain domain = make_domain();
    return detail::tune::decided_by_first(group_,
                                          detail::join("the parameter ", detail::in_quotes(name)),
                                          [&] { return suggestions_.suggest(name, domain); });
  } catch (const Domain::Flaw& flaw) {
    detail::fail("cannot suggest ", detail::in_quotes(name), ": ", flaw.what());
  }

  bool judge_at(std::int64_t step) {
    Store::Writer study(search_->store);
    const detail::tune::StoredTrial& trial = running_trial(*study, number_);
    const detail::tune::Verdict verdict = std::visit(
        [&](const auto& pruner) { return detail::tune::judge(pruner, *study, trial, step); },
        search_->options.pruner);
    for (const std::string& mark : verdict.marks)
      study.append({set_system_attr(trial, mark, trial.reports.at(step))});
    return verdict.prune;
  }

  detail::tune::Outcome outcome(double value) const {
    return pruned_ ? detail::tune::Outcome{TrialState::pruned} : detail::tune::Outcome::of(value);
  }

  std::shared_ptr<detail::tune::Search> search_;
  std::size_t number_;
  Group group_;  // that runs it; only rank 0 writes
  detail::tune::Suggestions suggestions_;
  std::optional<std::int64_t> step_;  // of the latest report
  std::optional<bool> verdict_;
  bool pruned_ = false;
  std::int64_t hook_reports_ = 0;  // over all its calls of `fit`
};

}  // namespace tenon
