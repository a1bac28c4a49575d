// One call of Study::optimize: its jobs, and when they stop.
#pragma once

#include <exception>
#include <tenon/train/signal_handlers.hpp>
#include <tenon/tune/trial.hpp>
#include <thread>

namespace tenon {

/// No trial starts once a limit is reached; those under way finish. With no limit, the search goes
/// on until `Study::stop`, or until a grid is used up.
struct OptimizeOptions {
  /// How many this call runs.
  std::optional<std::int64_t> trials{};
  /// How many the study should have, with those of earlier runs and of other processes.
  std::optional<std::int64_t> total_trials{};
  std::optional<double> timeout_seconds{};
  /// Trials that run at once, each on a thread.
  int jobs = 1;
};

namespace detail::tune {

class Optimization {
 public:
  using Objective = std::function<double(Trial&)>;
  using Callback = std::function<void(const TrialRecord&)>;

  Optimization(std::shared_ptr<Search> search, const OptimizeOptions& options, Objective objective,
               Callback callback)
      : search_(std::move(search)),
        options_(options),
        objective_(std::move(objective)),
        callback_(std::move(callback)) {
    if (options.trials.value_or(0) < 0 || options.total_trials.value_or(0) < 0 ||
        !(options.timeout_seconds.value_or(0) >= 0) || options.jobs < 1) {
      fail("optimize needs trials, total_trials and timeout_seconds from 0, and jobs from 1");
    }
  }

  /// The caller's thread is one of the jobs.
  void run() {
    std::vector<std::thread> others;
    const auto jobs =
        std::min<std::int64_t>(options_.jobs, options_.trials.value_or(options_.jobs));
    keeping_errors([&] {
      for (int job = 1; job < jobs; ++job)
        others.emplace_back([this] { keeping_errors([&] { work(); }); });
      work();
    });
    for (std::thread& other : others) other.join();
    if (error_) std::rethrow_exception(error_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  /// An error of the storage or of a callback stops all jobs.
  void keeping_errors(const std::invocable auto& task) try { task(); } catch (...) {
    const std::scoped_lock guard(mutex_);
    if (!error_) error_ = std::current_exception();
  }

  bool is_interrupted() const { return SignalHandlers::arrivals() != signals_before_; }

  bool may_start() {
    const std::scoped_lock guard(mutex_);
    const double seconds = std::chrono::duration<double>(Clock::now() - began_).count();
    return !error_ && search_->stops == stops_before_ && !is_interrupted() &&
           seconds < options_.timeout_seconds.value_or(infinity) &&
           (!options_.trials || started_++ < *options_.trials);
  }

  void work() {
    while (may_start()) {
      std::optional<Started> started = search_->start(true, options_.total_trials);
      if (!started) return;
      Outcome outcome = evaluate(started->number);
      // StopOnSignal has cut its training short, so the value means nothing.
      if (is_interrupted()) outcome = {TrialState::waiting};
      const TrialRecord record = end(*started, outcome);
      const std::scoped_lock guard(mutex_);
      if (is_finished(record.state) && !error_) callback_(record);
    }
  }

  Outcome evaluate(std::size_t number) try {
    Trial trial(search_, number);
    const double value = objective_(trial);
    return trial.outcome(value);
  } catch (const TrialPruned&) {
    return {TrialState::pruned};
  } catch (const std::exception& error) {
    return {TrialState::failed, not_a_number, *error.what() == '\0' ? "it threw" : error.what()};
  } catch (...) {
    return {TrialState::failed, not_a_number, "it threw what is not a std::exception"};
  }

  /// Someone may have ended the trial from outside, as the dashboard can. Their verdict stands.
  TrialRecord end(Started& started, const Outcome& outcome) {
    if (const Store::Reader study(search_->store); is_finished(study->trials[started.number].state))
      return study->record(started.number);
    return search_->end(started.number, outcome, std::move(started.hold));
  }

  std::shared_ptr<Search> search_;
  OptimizeOptions options_;
  Objective objective_;
  Callback callback_;
  Clock::time_point began_ = Clock::now();
  int signals_before_ = SignalHandlers::past_signals();
  std::int64_t stops_before_ = search_->stops;

  std::mutex mutex_;
  std::int64_t started_ = 0;
  std::exception_ptr error_;
};

}  // namespace detail::tune
}  // namespace tenon
