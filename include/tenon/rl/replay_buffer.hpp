#pragma once

#include <tenon/rl/option_ranges.hpp>
#include <tenon/rl/transitions.hpp>

namespace tenon::rl {

/// Keeps the latest `capacity` transitions. It reserves their memory at the start.
template <Environment Env>
class ReplayBuffer {
 public:
  explicit ReplayBuffer(std::int64_t capacity) : capacity_(static_cast<std::size_t>(capacity)) {
    detail::require_count("the replay buffer's capacity", capacity);
    detail::reserve_transitions(contents_, capacity_);
  }

  std::size_t capacity() const { return capacity_; }
  std::size_t size() const { return contents_.size(); }
  /// Once it is full, each new transition takes the row of the oldest.
  const Transitions<Env>& contents() const { return contents_; }

  /// `step` is what `action` led to, when it was taken at `observation`.
  void add(const Observation<Env>& observation, const Action<Env>& action,
           const Step<Observation<Env>>& step) {
    detail::require_observation<ObservationSpace<Env>>(observation);
    detail::require_inside(any_action, action, "action");
    detail::require_step<Env>(step);
    detail::put_transition(contents_, next_, observation, action, step);
    next_ = (next_ + 1) % capacity_;
  }

  /// Sets `drawn` to `count` uniform draws with replacement. It reuses the memory of `drawn`.
  void sample(int count, Random& random, Transitions<Env>& drawn) const {
    detail::require_count("the size of a sample", count);
    if (size() == 0) detail::fail("an empty replay buffer has nothing to sample");
    detail::resize_transitions(drawn, static_cast<std::size_t>(count));
    for (std::size_t to = 0; to < drawn.size(); ++to) {
      const std::size_t from = random.below(size());
      const auto copy = [&](const char*, auto item, const auto& source, auto& target) {
        const std::size_t width = detail::elements_in(item);
        std::copy_n(&source[from * width], width, &target[to * width]);
      };
      detail::for_each_column<Env>(copy, contents_, drawn);
    }
  }

  Transitions<Env> sample(int count, Random& random) const {
    Transitions<Env> drawn;
    sample(count, random, drawn);
    return drawn;
  }

 private:
  friend detail::ArchiveAccess;
  using SavingMistake = detail::Fine;

  // A Box's bounds may be known only to an environment.
  static constexpr ActionSpace<Env> any_action{};

  void archive(detail::Archive& archive) {
    archive.identify<Env>("ReplayBuffer");
    archive.require_same("replay.capacity", capacity_);
    archive.numbers().keep("replay.next", next_);
    const std::size_t rows = detail::archive_transitions(archive, "replay", contents_);
    if (archive.restores() && (next_ >= capacity_ || (rows != capacity_ && rows != next_)))
      detail::fail("its replay buffer can't have ", rows, " rows and write next to row ", next_);
  }

  std::size_t capacity_;
  std::size_t next_ = 0;
  Transitions<Env> contents_;
};

}  // namespace tenon::rl
