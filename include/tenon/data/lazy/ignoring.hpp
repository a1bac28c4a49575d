// The stage that passes over bad records.
#pragma once

#include <cstdio>
#include <mutex>
#include <set>
#include <tenon/data/lazy/cursor.hpp>
#include <tenon/io/excerpt.hpp>
#include <tenon/io/number_text.hpp>

namespace tenon {

struct IgnoreOptions {
  /// It is an error if more than this share of an epoch's records are bad.
  double max_share = 1;
  /// The share is judged at the epoch's end, and at each bad record once there were so many in all.
  std::size_t judge_after = 1000;
  /// Is told of each bad record once, however many epochs meet it. By default, standard error is.
  std::function<void(const RecordFault&)> log{};
};

namespace detail::lazy {

/// The bad records that one `ignore_errors` has met. Passes on several threads may share it.
class SkipLog {
 public:
  explicit SkipLog(IgnoreOptions options) : options_(std::move(options)) {
    if (const bool valid = options_.max_share >= 0 && options_.max_share <= 1; !valid)
      fail("the max_share of ignore_errors must be from 0 to 1");
  }

  const IgnoreOptions& options() const { return options_; }

  void add(const RecordFault& fault) {
    const std::scoped_lock lock(mutex_);
    const std::string text = fault.text();
    if (!known_.insert(text).second) return;
    faults_.push_back(fault);
    if (options_.log) {
      options_.log(fault);
    } else {  // A file's name may hold what a terminal would obey.
      std::fprintf(stderr, "tenon: skipped %s\n", printable(text).c_str());
    }
  }

  std::vector<RecordFault> faults() const {
    const std::scoped_lock lock(mutex_);
    return faults_;
  }

 private:
  IgnoreOptions options_;
  mutable std::recursive_mutex mutex_;  // The user's log may ask for the faults so far.
  std::set<std::string> known_;
  std::vector<RecordFault> faults_;
};

template <class T>
class Ignore final : public Cursor<T> {
 public:
  Ignore(const decltype(Recipe<T>::open)& open, std::int64_t epoch, std::shared_ptr<SkipLog> log)
      : source_(std::make_unique<Counted<T>>(open({epoch, true, &tally_}), tally_)),
        log_(std::move(log)) {}

  std::optional<Item<T>> next() override {
    while (true) {
      try {
        std::optional<Item<T>> item = source_->next();
        if (!item) judge(0);
        return item;
      } catch (const BadRecord& bad) {
        log_->add(bad.fault());
        last_ = bad.fault().text();
        judge(log_->options().judge_after);
      }
    }
  }

 private:
  void judge(std::size_t least_records) const {
    const double share = log_->options().max_share;
    const auto [bad, all] = tally_.totals();
    if (bad > 0 && all >= least_records &&
        static_cast<double>(bad) / static_cast<double>(all) > share) {
      fail(bad, " of ", all, " records are bad, which is more than the max_share of ",
           exact_text(share), last_.empty() ? "" : "; the last is ", last_);
    }
  }

  Tally tally_;
  CursorPtr<T> source_;
  std::shared_ptr<SkipLog> log_;
  std::string last_;
};

template <class T>
Recipe<T> ignoring(const Recipe<T>& source, IgnoreOptions options) {
  const auto log = std::make_shared<SkipLog>(std::move(options));
  Lineage lineage = source.lineage.then("without bad records", {});
  lineage.skip_logs.push_back(log);
  return {std::move(lineage), [open = source.open, log](const Traversal& traversal) {
            return CursorPtr<T>(std::make_unique<Ignore<T>>(open, traversal.epoch, log));
          }};
}

}  // namespace detail::lazy
}  // namespace tenon
