#pragma once

#include <array>
#include <tenon/io/messages.hpp>
#include <tenon/io/number_text.hpp>
#include <tenon/tune/value.hpp>

namespace tenon {

/// A waiting trial was enqueued or interrupted, and is the next to run. Journals hold the numbers.
enum class TrialState : std::uint8_t {
  running = 0,
  complete = 1,
  pruned = 2,
  failed = 3,
  waiting = 4
};

/// A copy of what a study knows of one trial.
struct TrialRecord {
  /// From 0, in the order in which the trials were made.
  std::int64_t number = 0;
  TrialState state = TrialState::running;
  /// The objective's result or, if it was pruned, its last report.
  std::optional<double> value;
  TrialValues params;
  TrialValues user_attrs;
  /// By step.
  std::map<std::int64_t, double> reports;
  /// Why it failed, if that is known.
  std::string failure;
  /// Local times such as 2026-01-31T23:59:59.000000, or empty.
  std::string started, finished;

  /// Throws if the trial has no such parameter, or if T can't hold it.
  template <class T>
  T param(std::string_view name) const {
    const auto found = params.find(name);
    if (found != params.end()) return found->second.as<T>();
    const std::string known = detail::names_or_none(params, &TrialValues::value_type::first);
    detail::fail("trial ", number, " has no parameter ", detail::in_quotes(name),
                 "; it has: ", detail::printable_excerpt(known));
  }
};

namespace detail::tune {

inline const char* name_of(TrialState state) {
  constexpr std::array names{"running", "complete", "pruned", "failed", "waiting"};
  return names.at(static_cast<std::size_t>(state));
}

inline bool is_finished(TrialState state) {
  return state != TrialState::running && state != TrialState::waiting;
}

}  // namespace detail::tune

inline std::ostream& operator<<(std::ostream& out, TrialState state) {
  return out << detail::tune::name_of(state);
}

/// "trial=3 state=complete value=0.8912 rate=0.00131 width=128"
inline std::ostream& operator<<(std::ostream& out, const TrialRecord& trial) {
  out << detail::join("trial=", trial.number, " state=") << trial.state;
  if (trial.value) out << " value=" << detail::format_significant(*trial.value, 4);
  for (const auto& [name, value] : trial.params) {
    out << ' ' << detail::printable_excerpt(name) << '=';
    if (detail::tune::ValueAccess::json(value).is_number_float()) {
      out << detail::format_significant(value.as<double>(), 4);
    } else {
      out << value;
    }
  }
  return out;
}

}  // namespace tenon
