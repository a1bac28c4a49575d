// What the ranks of a `fit` agree on, and how they stay in step with unequal data.
#pragma once

#include <tenon/train/batch_ranges.hpp>
#include <tenon/train/per_rank.hpp>
#include <tenon/train/same_batches.hpp>
#include <tenon/train/training.hpp>

namespace tenon::detail {

/// If any rank's hook has stopped the training, it stops on all, for the same reason.
inline void agree_on_stopping(LoopRecord& loop) {
  Roster* roster = GroupAccess::roster(loop.group);
  if (roster == nullptr) return;
  const std::int64_t items = Roster::vote_for(loop.items_of_step);
  const Roster::Votes votes =
      roster->roll_call("the decision whether fit goes on",
                        {loop.stop_reason ? 1 : 0, loop.abandoned ? 1 : 0, items});
  if (!roster->is_unanimous(items, votes[2])) refuse_different_batches(*roster);
  if (votes[0] == 0) return;
  const bool speaks = votes[1] > 0 ? loop.abandoned : loop.stop_reason.has_value();
  const std::vector<std::string> reasons =
      roster->gather(speaks ? join(":", loop.stop_reason.value_or("")) : "");
  loop.stop_reason = std::ranges::find_if(reasons, [](const std::string& each) {
                       return !each.empty();
                     })->substr(1);
  loop.abandoned = votes[1] > 0;
}

/// Returns that of rank 0.
inline Metadata broadcast_metadata(const Group& group, const Metadata& own) {
  Metadata shared;
  auto next = own.begin();
  for (std::size_t left = group.broadcast(own.size()); left > 0; --left) {
    const auto entry = group.rank() == 0 ? *next++ : Metadata::value_type();
    const std::string key = group.broadcast(entry.first);
    shared[key] = group.broadcast(entry.second);
  }
  return shared;
}

/// Only rank 0 reads the checkpoint, so the others need no share of its file system.
inline void resume_with_first_rank(TrainingStatus& status, const LoopRecord& loop) {
  Metadata snapshot = broadcast_metadata(loop.group, loop.resumed_from.value_or(Metadata()));
  if (loop.group.rank() != 0 && !snapshot.empty()) status.resume(std::move(snapshot));
}

/// A rank's own batches, for as many steps as any rank has some.
template <std::ranges::range Batches>
class EvenedPass {
 public:
  using Batch = std::remove_cvref_t<std::ranges::range_reference_t<Batches>>;

  /// What a step takes. An idle rank gets its first batch again, to take the shapes from.
  struct Turn {
    const Batch* batch;
    bool is_idle;
  };

  class Iterator {
   public:
    using value_type = Turn;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    explicit Iterator(EvenedPass& pass) : pass_(&pass) {}

    Turn operator*() const { return pass_->turn(); }
    Iterator& operator++() { return pass_->advance(), *this; }
    void operator++(int) { pass_->advance(); }
    bool skip() { return pass_->skip(); }
    bool operator==(std::default_sentinel_t) const { return !pass_->goes_on(); }

   private:
    EvenedPass* pass_ = nullptr;
  };

  EvenedPass(const Group& group, Batches& batches) : group_(group), batches_(&batches) {
    const auto own = detail::count_of(batches);
    std::vector<std::int64_t> counts(static_cast<std::size_t>(group.size()));
    counts[static_cast<std::size_t>(group.rank())] = own.value_or(-1);
    group.sum(std::span(counts));
    if (std::ranges::min(counts) >= 0) steps_ = std::ranges::max(counts);
  }

  std::optional<std::int64_t> known_size() const { return steps_; }
  std::string order() const { return join("on each rank", detail::order_of(*batches_)); }

  Iterator begin() {
    auto& next = next_.emplace(std::ranges::begin(*batches_));
    if (next != std::ranges::end(*batches_)) first_.emplace(*next);
    return Iterator(*this);
  }
  static std::default_sentinel_t end() { return {}; }

 private:
  bool has_own() { return next_ && *next_ != std::ranges::end(*batches_); }

  bool goes_on() {
    if (!ranks_with_batch_) ranks_with_batch_ = group_.sum(has_own() ? 1 : 0);
    return *ranks_with_batch_ > 0;
  }

  Turn turn() {
    const Batch* first = first_ ? &*first_ : nullptr;
    if (first == nullptr)
      fail("rank ", group_.rank(), " has no batch at all; per_rank needs one on each");
    if (is_first_ || !has_own() || !next_) return {first, !is_first_};
    auto& next = *next_;
    return {&current_.emplace(*next), false};
  }

  void advance() {
    pass_over_own();
    ranks_with_batch_.reset();
  }

  bool skip() { return group_.sum(pass_over_own() ? 1 : 0) > 0; }

  bool pass_over_own() {
    is_first_ = false;
    return next_ && detail::pass_over_one(*next_, std::ranges::end(*batches_));
  }

  Group group_;
  Batches* batches_;
  std::optional<std::int64_t> steps_;
  std::optional<std::ranges::iterator_t<Batches>> next_;
  std::optional<Batch> first_;
  std::optional<Batch> current_;
  std::optional<int> ranks_with_batch_;  // for this step, once they have been asked
  bool is_first_ = true;
};

}  // namespace tenon::detail
