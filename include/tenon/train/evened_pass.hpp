// Keeps ranks in step that have unequal numbers of batches.
#pragma once

#include <algorithm>
#include <iterator>
#include <ranges>
#include <span>
#include <tenon/runtime/group.hpp>
#include <tenon/train/batch_ranges.hpp>
#include <vector>

namespace tenon::detail {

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
