// Keeps ranks in step. Collectives that don't match hang or mix up their data, so every exchange
// begins with a roll call: a sum of one fixed size, which tells all ranks whether they have come
// for the same thing. A rank that fails or ends answers one too, so nobody waits for it in vain.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <tenon/core/error.hpp>
#include <tenon/core/name.hpp>
#include <tenon/core/philox.hpp>
#include <tenon/runtime/collectives.hpp>
#include <vector>

namespace tenon::detail {

inline std::string current_failure() try { throw; } catch (const std::exception& error) {
  return std::string(without_library_name(error.what()));
} catch (...) {
  return "it threw what is not a std::exception";
}

class Roster {
 public:
  /// Numbers that a roll call sums on the way.
  using Votes = std::array<std::int64_t, 3>;

  const RankInfo info;
  /// While it is set, the ranks work on separate things, and may not communicate.
  const char* apart_for = nullptr;
  /// What a device needs to reach the same ranks, by its index.
  std::vector<std::shared_ptr<void>> of_devices;

  explicit Roster(const RankInfo& own) : info(own) {}
  Roster(const Roster&) = delete;
  Roster& operator=(const Roster&) = delete;
  virtual ~Roster() = default;

  virtual void start_sum(std::byte* data, std::size_t count, ElementType type) = 0;
  virtual void poll() = 0;
  virtual void wait() = 0;
  virtual void broadcast(std::byte* data, std::size_t bytes) = 0;

  template <class T>
  void sum(T* data, std::size_t count) {
    start_sum(reinterpret_cast<std::byte*>(data), count, element_type<T>);
    wait();
  }

  /// A vote whose sum shows whether all ranks have the same digest.
  static std::int64_t vote_for(std::uint64_t digest) {
    return static_cast<std::int64_t>(random_bits(digest, 0, 0) >> 20U);
  }
  bool is_unanimous(std::int64_t own, std::int64_t total) const { return total == own * info.size; }

  /// Throws on all ranks unless all have come for this `purpose`, with this `size`.
  Votes roll_call(std::string_view purpose, Votes votes = {}, std::size_t size = 0) {
    if (apart_for != nullptr) fail("the ranks can't meet for ", purpose, " while ", apart_for);
    if (has_left_) fail("the ranks can't meet for ", purpose, ", since their job has ended");
    if (answer(mixed(size, purpose), votes)) return votes;
    fail_everywhere(trouble_in(compare_notes(
        Stance::at, size == 0 ? join("is at ", purpose) : join("is at ", purpose, " ", size))));
  }

  /// A roll call. Whether all ranks have the same digest.
  bool all_have(std::uint64_t digest, std::string_view purpose) {
    const std::int64_t own = vote_for(digest);
    return is_unanimous(own, roll_call(purpose, {own})[0]);
  }

  /// For an error that every rank throws now, so that none announces it to the others.
  [[noreturn]] void fail_everywhere(const std::string& cause) {
    try {
      fail(cause);
    } catch (...) {
      heard_ = std::current_exception();
      throw;
    }
  }

  /// In a handler: makes the other ranks throw too, at their next roll call.
  void announce_failure() {
    if (heard_ == std::current_exception() || !can_meet()) return;
    if (Votes none{}; !answer(mixed(0, "a failure"), none))
      compare_notes(Stance::failed, current_failure());
  }

  void begin_work() { ++depth_; }

  /// Waits until all ranks are at the end of this work, and until then makes their roll calls
  /// throw. With `has_failed` it is in a handler. Otherwise it throws if another rank has failed.
  void end_work(bool has_failed) {
    Stance stance = Stance::at;
    if (has_failed) stance = heard_ == std::current_exception() ? Stance::heard : Stance::failed;
    const std::string text = has_failed ? current_failure() : "is at the end of its work";
    std::vector<Note> notes;
    // A rank that is not within this work will never come to its end.
    for (bool waits = can_meet() && (!has_failed || least_depth_ >= depth_); waits;) {
      Votes failures{has_failed ? 1 : 0};
      const bool all_here = answer(mixed(static_cast<std::uint64_t>(depth_), "the end"), failures);
      notes = all_here && failures[0] == 0 ? std::vector<Note>() : compare_notes(stance, text);
      waits = !all_here && least_depth_ == depth_;
    }
    --depth_;
    if (!has_failed && !notes.empty()) fail_everywhere(trouble_in(notes));
  }

  /// In a handler, when no roll call can tell the others.
  [[noreturn]] void end_job() {
    std::fprintf(stderr, "tenon: rank %d failed, so the job ends: %s\n", info.rank,
                 current_failure().c_str());
    abort();
    std::abort();
  }

  /// Returns when all ranks have ended. Until then, it makes their roll calls throw.
  void leave() {
    constexpr std::string_view ended = "has ended";
    depth_ = 0;
    for (Votes none{}; !has_left_; none = {}) {
      has_left_ = answer(mixed(0, ended), none);
      if (!has_left_) compare_notes(Stance::at, ended);
    }
  }

  /// After a roll call: every rank's text. Each fills its own part of a sum.
  std::vector<std::string> gather(std::string_view own) {
    const auto rank = static_cast<std::size_t>(info.rank);
    std::vector<std::int64_t> lengths(static_cast<std::size_t>(info.size));
    lengths[rank] = static_cast<std::int64_t>(own.size());
    sum(lengths.data(), lengths.size());
    std::vector<std::size_t> starts{0};
    for (const std::int64_t length : lengths)
      starts.push_back(starts.back() + static_cast<std::size_t>(length) / 8 + 1);
    std::vector<std::int64_t> words(starts.back());
    own.copy(reinterpret_cast<char*>(&words[starts[rank]]), own.size());
    sum(words.data(), words.size());
    std::vector<std::string> all;
    all.reserve(lengths.size());
    for (std::size_t each = 0; each < lengths.size(); ++each) {
      all.emplace_back(reinterpret_cast<const char*>(&words[starts[each]]),
                       static_cast<std::size_t>(lengths[each]));
    }
    return all;
  }

 private:
  /// What a rank says when a roll call has failed. It may have an error of its own, or another's.
  enum class Stance : std::uint8_t { at, failed, heard };
  struct Note {
    Stance stance;
    std::string text;
  };

  virtual void abort() = 0;

  bool can_meet() const { return apart_for == nullptr && !has_left_; }

  std::vector<Note> compare_notes(Stance stance, std::string_view text) {
    std::vector<Note> notes;
    least_depth_ = depth_;
    for (const std::string& each : gather(join(static_cast<int>(stance), depth_, " ", text))) {
      notes.push_back({static_cast<Stance>(each[0] - '0'), each.substr(each.find(' ') + 1)});
      least_depth_ = std::min(least_depth_, std::stoi(each.substr(1)));
    }
    return notes;
  }

  static std::string trouble_in(const std::vector<Note>& notes) {
    for (std::size_t rank = 0; rank < notes.size(); ++rank) {
      if (notes[rank].stance == Stance::failed)
        return join("rank ", rank, " failed: ", notes[rank].text);
    }
    for (const Note& note : notes) {
      if (note.stance == Stance::heard) return note.text;
    }
    std::size_t other = 1;
    while (other + 1 < notes.size() && notes[other].text == notes[0].text) ++other;
    return join("the ranks are out of step: rank 0 ", notes[0].text, ", but rank ", other, " ",
                notes[other].text, "; every rank must make the same calls in the same order");
  }

  bool answer(std::uint64_t digest, Votes& votes) {
    const std::int64_t own = vote_for(digest);
    std::array call{own, votes[0], votes[1], votes[2]};
    sum(call.data(), call.size());
    votes = {call[1], call[2], call[3]};
    least_depth_ = std::numeric_limits<int>::max();
    return is_unanimous(own, call[0]);
  }

  std::exception_ptr heard_;                           // the latest error that a roll call threw
  int depth_ = 0;                                      // of nested work
  int least_depth_ = std::numeric_limits<int>::max();  // of any rank, if the last roll call failed
  bool has_left_ = false;
};

template <HostCollectives C>
class RosterOn final : public Roster {
 public:
  explicit RosterOn(C collectives) : Roster(collectives.info()), ranks_(std::move(collectives)) {}
  RosterOn(const RosterOn&) = delete;
  RosterOn& operator=(const RosterOn&) = delete;
  ~RosterOn() override {
    try {
      leave();
    } catch (...) {
      end_job();
    }
  }

  void start_sum(std::byte* data, std::size_t count, ElementType type) override {
    ranks_.start_sum(data, count, type);
  }
  void poll() override { ranks_.poll(); }
  void wait() override { ranks_.wait(); }
  void broadcast(std::byte* data, std::size_t bytes) override { ranks_.broadcast(data, bytes); }

 private:
  void abort() override { ranks_.abort(); }

  C ranks_;
};

}  // namespace tenon::detail
