// Keeps ranks in step. Collectives that don't match hang or mix up their data, so every exchange
// begins with a roll call: a sum of one fixed size, which tells all ranks whether they have come
// for the same thing. A rank that fails or ends answers one too, so nobody waits for it in vain.
#pragma once

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <tenon/core/error.hpp>
#include <tenon/core/philox.hpp>
#include <tenon/runtime/collectives.hpp>
#include <vector>

namespace tenon::detail {

inline std::uint64_t mixed(std::uint64_t digest, std::string_view bytes) {
  for (const char byte : bytes)
    digest = (digest ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
  return digest;
}

inline std::string current_failure() try { throw; } catch (const std::exception& error) {
  const std::string_view text = error.what();
  return std::string(text.substr(text.starts_with("tenon: ") ? 7 : 0));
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
    const std::vector<std::string> all =
        gather(size == 0 ? join("is at ", purpose) : join("is at ", purpose, " ", size));
    for (std::size_t rank = 0; rank < all.size(); ++rank) {
      if (all[rank].starts_with(failed)) fail_everywhere(join("rank ", rank, " ", all[rank]));
    }
    std::size_t other = 1;
    while (other + 1 < all.size() && all[other] == all[0]) ++other;
    fail_everywhere(join("the ranks are out of step: rank 0 ", all[0], ", but rank ", other, " ",
                         all[other], "; every rank must make the same calls in the same order"));
  }

  /// For an error that every rank throws now, so that none announces it to the others.
  [[noreturn]] void fail_everywhere(const std::string& cause) {
    try {
      fail(cause);
    } catch (...) {
      known_ = std::current_exception();
      throw;
    }
  }

  /// In a handler: makes the other ranks throw too, at their next roll call.
  void announce_failure() {
    if (known_ == std::current_exception() || apart_for != nullptr || has_left_) return;
    known_ = std::current_exception();
    if (Votes none{}; !answer(mixed(0, failed), none)) gather(join(failed, current_failure()));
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
    for (Votes none{}; !has_left_; none = {}) {
      has_left_ = answer(mixed(0, ended), none);
      if (!has_left_) gather(ended);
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
  static constexpr std::string_view failed = "failed: ";

  virtual void abort() = 0;

  bool answer(std::uint64_t digest, Votes& votes) {
    const std::int64_t own = vote_for(digest);
    std::array call{own, votes[0], votes[1], votes[2]};
    sum(call.data(), call.size());
    votes = {call[1], call[2], call[3]};
    return is_unanimous(own, call[0]);
  }

  std::exception_ptr known_;  // the latest failure that all ranks have heard of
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
