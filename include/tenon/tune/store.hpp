// Keeps one study, in memory or in a journal, for any number of threads and processes.
#pragma once

#include <mutex>
#include <random>
#include <tenon/io/messages.hpp>
#include <tenon/tune/journal_file.hpp>
#include <tenon/tune/replay.hpp>
#include <tenon/tune/trial_hold.hpp>

namespace tenon::detail::tune {

struct StoreOptions {
  std::string name;
  std::optional<Goal> direction;
  std::filesystem::path storage;
  bool must_exist;
  double lock_grace_seconds;
  Warn warn;
};

/// With a journal, the history changes only by reading it, so all processes agree.
class Store {
 public:
  /// The present history, which no thread changes while this lives.
  class Reader {
   public:
    explicit Reader(Store& store) : guard_(store.mutex_) {
      store.catch_up();
      study_ = &store.study();
    }
    const History& operator*() const { return *study_; }
    const History* operator->() const { return study_; }

   private:
    std::scoped_lock<std::mutex> guard_;
    const History* study_ = nullptr;
  };

  /// The same, and no process changes it.
  class Writer {
   public:
    explicit Writer(Store& store) : guard_(store.mutex_), store_(&store) {
      if (!store.journal_) return;
      lock_.emplace(store.journal_->path(), store.options_.lock_grace_seconds, store.options_.warn);
      store.journal_->read_and_mend(store.applier(), store.options_.warn);
    }
    const History& operator*() const { return store_->study(); }
    const History* operator->() const { return &store_->study(); }

    void append(const std::vector<Operation>& operations, bool holding = false) {
      store_->append(operations, store_->worker(holding), lock_);
    }

    std::int64_t next_trial_id() const { return store_->replay_.next_trial_id(); }
    /// Empty without a journal, and while another has the trial.
    Descriptor hold(std::int64_t trial_id) const {
      return store_->journal_ ? hold_trial(store_->journal_->path(), trial_id) : Descriptor();
    }
    /// Whether a running trial's process took a hold, on this host. Then it lives while that lasts.
    bool was_held_here(std::size_t number) const {
      return (*this)->running.at(number).starts_with(holder_prefix());
    }
    bool is_orphan(std::size_t number) const {
      return was_held_here(number) && hold((*this)->trials[number].id);
    }

   private:
    std::scoped_lock<std::mutex> guard_;
    Store* store_;
    std::optional<JournalLock> lock_;
  };

  explicit Store(StoreOptions options) : options_(std::move(options)), replay_(options_.name) {
    if (!options_.storage.empty()) {
      JournalFile& journal = journal_.emplace(options_.storage, !options_.must_exist);
      catch_up();
      if (!journal.read(applier()) && journal.is_writable()) const Writer mending(*this);
    }
    if (replay_.study() == nullptr && !options_.must_exist) {
      Writer writer(*this);
      if (replay_.study() == nullptr)
        writer.append({create_study(options_.name, options_.direction.value_or(Goal::minimize))});
    }
    check_study();
  }

 private:
  JournalFile::Apply applier() {
    return [this](const Json& record) { replay_.apply(record); };
  }

  /// Needs the lock only to tell damage from a line that changed as it was read.
  void catch_up() {
    if (!journal_) return;
    JournalFile& journal = *journal_;
    if (journal.read(applier())) return;
    try {
      journal.unfinished_line();
    } catch (const Error&) {
      if (!journal.is_writable()) throw;
      const JournalLock lock(journal.path(), options_.lock_grace_seconds, options_.warn);
      journal.read_and_mend(applier(), options_.warn);
    }
  }

  void append(const std::vector<Operation>& operations, const std::string& worker,
              const std::optional<JournalLock>& lock) {
    if (!journal_ || !lock) {
      for (const Operation& each : operations) replay_.apply(each.code, each.fields, worker);
      return;
    }
    std::string lines;
    for (const Operation& each : operations) lines += journal_line(each, worker);
    if (!lock->is_held()) journal_->reject("another process broke the lock that this one held");
    journal_->append(lines, std::ranges::any_of(operations, is_durable));
    journal_->read(applier());
  }

  /// What a running trial writes is of use only once it ends, which makes all before it durable.
  static bool is_durable(const Operation& operation) {
    if (operation.code < OpCode::create_trial) return true;
    return operation.fields.value("state", TrialState::running) != TrialState::running;
  }

  static std::string holder_prefix() { return join("tenon-holding:", host_name(), ":"); }

  std::string worker(bool holding) const {
    return join(holding ? holder_prefix() : "tenon:", token_, "-", ::getpid());
  }

  const History& study() const {
    if (replay_.study() == nullptr || replay_.study()->id != study_id_)
      fail("the study ", in_quotes(options_.name), " was deleted from its file");
    return *replay_.study();
  }

  void check_study() {
    const History* found = replay_.study();
    const std::string name = in_quotes(options_.name);
    if (found == nullptr) {
      const auto quoted_name = [](const auto& each) { return in_quotes(each.second); };
      fail("'", options_.storage.string(), "' has no study ", name,
           "; it has: ", names_or_none(replay_.study_names(), quoted_name));
    }
    if (found->directions.size() != 1) {
      fail("the study ", name, " has ", found->directions.size(),
           " objectives, and Tenon's have one");
    }
    if (options_.direction.value_or(found->direction()) != found->direction()) {
      fail("the stored study ", name, " has the other direction: it ",
           found->direction() == Goal::minimize ? "minimizes" : "maximizes");
    }
    study_id_ = found->id;
  }

  static std::string random_token() {
    std::random_device random;
    return join((std::uint64_t{random()} << 32U) | random());
  }

  StoreOptions options_;
  std::string token_ = random_token();
  std::mutex mutex_;
  Replay replay_;
  std::optional<JournalFile> journal_;
  std::int64_t study_id_ = 0;
};

}  // namespace tenon::detail::tune
