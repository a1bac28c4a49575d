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
  /// How many the study should have, with those of earlier runs and of other processes, but
  /// without those that failed.
  std::optional<std::int64_t> total_trials{};
  std::optional<double> timeout_seconds{};
  /// Trials that run at once, each on a thread.
  int jobs = 1;
  /// So many end the search with an error. By default 50, unless `trials` or a grid limits it.
  std::optional<std::int64_t> failures_in_a_row{};

  // With either of these, every rank calls `optimize`, on a study with a storage that all reach.
  /// Each rank runs trials of its own, and its share of `trials`.
  Group spread_over{};
  /// All ranks run each trial, so its models train data-parallel. Only rank 0 calls callbacks.
  Group together_on{};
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
        !(options.timeout_seconds.value_or(0) >= 0) || options.jobs < 1 ||
        options.failures_in_a_row.value_or(1) < 1) {
      fail(
          "optimize needs trials, total_trials and timeout_seconds from 0, and "
          "failures_in_a_row and jobs from 1");
    }
    if (options.together_on.size() > 1 && (options.spread_over.size() > 1 || options.jobs > 1))
      fail("with together_on, trials run one at a time; leave out jobs and spread_over");
  }

  void run() {
    const bool is_spread = options_.spread_over.size() > 1;
    const Group& group = is_spread ? options_.spread_over : team_;
    Roster* roster = GroupAccess::roster(group);
    group.together([&] {
      if (roster != nullptr) require_one_study(group, *search_);
      if (roster != nullptr && is_spread) {
        run_own_share(group, *roster);
      } else if (group.rank() != 0) {
        follow();
      } else {
        run_jobs();
        static_cast<void>(team_.broadcast(no_more_trials));
      }
    });
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::int64_t no_more_trials = -1;

  void run_own_share(const Group& group, Roster& roster) try {
    if (options_.trials) {
      options_.trials = static_cast<std::int64_t>(
          group.share_of(static_cast<std::size_t>(*options_.trials)).size());
    }
    const Apart apart(roster);
    run_jobs();
  } catch (...) {
    roster.end_job();  // The others might go on for days before they heard of it.
  }

  /// Rank 0 hears of what the objective throws here, and records it.
  void follow() {
    for (std::int64_t number = 0; (number = team_.broadcast(no_more_trials)) != no_more_trials;) {
      evaluate(static_cast<std::size_t>(number));
      was_cut_short();
    }
  }

  /// The caller's thread is one of the jobs.
  void run_jobs() {
    std::vector<std::thread> others;
    const auto jobs =
        std::min<std::int64_t>(options_.jobs, options_.trials.value_or(options_.jobs));
    keeping_errors([&] {
      // A trial that may be what kills its process must not take the blame to others.
      while (jobs > 1 && search_->has_suspect() && run_trial()) {
      }
      for (int job = 1; job < jobs; ++job)
        others.emplace_back([this] { keeping_errors([&] { work(); }); });
      work();
    });
    for (std::thread& other : others) other.join();
    if (error_) std::rethrow_exception(error_);
  }

  /// An error of the storage or of a callback stops all jobs.
  void keeping_errors(const std::invocable auto& task) try { task(); } catch (...) {
    const std::scoped_lock guard(mutex_);
    if (!error_) error_ = std::current_exception();
  }

  bool is_interrupted() const { return SignalHandlers::caught() != 0 || is_team_interrupted_; }

  /// Whether StopOnSignal may have stopped the trial's training, on any of its ranks.
  bool was_cut_short() {
    if (team_.sum(is_interrupted() ? 1 : 0) > 0) is_team_interrupted_ = true;
    return is_team_interrupted_;
  }

  bool may_start() {
    const std::scoped_lock guard(mutex_);
    const double seconds = std::chrono::duration<double>(Clock::now() - began_).count();
    return !error_ && search_->stops == stops_before_ && !is_interrupted() &&
           seconds < options_.timeout_seconds.value_or(infinity) &&
           (!options_.trials || started_++ < *options_.trials);
  }

  /// False if none is to start.
  bool run_trial() {
    if (!may_start()) return false;
    std::optional<Started> started = search_->start(true, options_.total_trials);
    if (!started) return false;
    static_cast<void>(team_.broadcast(static_cast<std::int64_t>(started->number)));
    Outcome outcome = evaluate(started->number);
    if (was_cut_short()) outcome = {TrialState::waiting};  // Its value means nothing.
    const TrialRecord record = end(*started, outcome);
    const std::scoped_lock guard(mutex_);
    if (!is_finished(record.state) || error_) return true;
    callback_(record);
    failures_ = record.state == TrialState::failed ? failures_ + 1 : 0;
    if (failures_ == most_failures())
      fail(failures_, " trials in a row have failed; the last: ", record.failure);
    return true;
  }

  void work() {
    while (run_trial()) {
    }
  }

  /// Without some limit, an objective that always fails would fill the disk.
  std::optional<std::int64_t> most_failures() const {
    if (options_.failures_in_a_row || options_.trials || search_->grid)
      return options_.failures_in_a_row;
    return 50;
  }

  Outcome evaluate(std::size_t number) try {
    Trial trial(search_, number, team_);
    const DefaultGroup for_models(team_);
    const double value = team_.together([&] { return objective_(trial); });
    return trial.outcome(value);
  } catch (const TrialPruned&) {
    return {TrialState::pruned};
  } catch (const StorageError&) {
    throw;  // The trial is left to be continued, as if its process had died.
  } catch (const std::exception& error) {
    return {TrialState::failed, not_a_number, *error.what() == '\0' ? "it threw" : error.what()};
  } catch (...) {
    return {TrialState::failed, not_a_number, "it threw what is not a std::exception"};
  }

  /// Someone may have ended the trial from outside, as the dashboard can. Their verdict stands.
  TrialRecord end(Started& started, const Outcome& outcome) {
    if (const Store::Reader study(search_->store); !study->running.contains(started.number))
      return study->record(started.number);
    return search_->end(started.number, outcome, std::move(started.hold));
  }

  std::shared_ptr<Search> search_;
  OptimizeOptions options_;
  Group team_ = options_.together_on.size() > 1 ? options_.together_on : Group();
  std::atomic<bool> is_team_interrupted_ = false;
  Objective objective_;
  Callback callback_;
  Clock::time_point began_ = Clock::now();
  SignalHandlers::Memory signal_memory_;
  std::int64_t stops_before_ = search_->stops;

  std::mutex mutex_;
  std::int64_t started_ = 0;
  std::int64_t failures_ = 0;
  std::exception_ptr error_;
};

}  // namespace detail::tune
}  // namespace tenon
