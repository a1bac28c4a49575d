// The processes that work on one thing.
#pragma once

#include <span>
#include <tenon/runtime/roster.hpp>

namespace tenon {
namespace detail {

template <class T>
concept Summable = std::same_as<T, float> || std::same_as<T, double> ||
                   std::same_as<T, std::int32_t> || std::same_as<T, std::int64_t>;

struct GroupAccess;

}  // namespace detail

/// The positions from `first` up to `end`.
struct Share {
  std::size_t first;
  std::size_t end;

  std::size_t size() const { return end - first; }
};

/// A handle, for one thread at a time; `world()` has the processes of an MPI job. All ranks make
/// the calls that communicate, in one order. If they don't, or one has ended, those calls throw.
class Group {
 public:
  /// This process alone.
  Group() = default;

  int rank() const { return info().rank; }
  int size() const { return info().size; }
  /// Among the ranks on this host.
  int local_rank() const { return info().local_rank; }
  int local_size() const { return info().local_size; }

  /// This rank's part of so many items. Lower ranks get the ones left over.
  Share share_of(std::size_t count) const {
    const auto ranks = static_cast<std::size_t>(size());
    const auto start = [&](std::size_t of) {
      return of * (count / ranks) + std::min(of, count % ranks);
    };
    return {start(static_cast<std::size_t>(rank())), start(static_cast<std::size_t>(rank()) + 1)};
  }

  void barrier() const {
    if (roster_ != nullptr) roster_->roll_call("a barrier");
  }

  /// Replaces each number by its sum over all ranks.
  template <detail::Summable T>
  void sum(std::span<T> numbers) const {
    if (roster_ == nullptr) return;
    roster_->roll_call(detail::join("a sum of ", detail::element_name(detail::element_type<T>),
                                    " numbers, of length"),
                       {}, numbers.size());
    roster_->sum(numbers.data(), numbers.size());
  }
  template <detail::Summable T>
  [[nodiscard]] T sum(T number) const {
    sum(std::span(&number, 1));
    return number;
  }

  /// Overwrites the bytes with those of rank 0.
  void broadcast(std::span<std::byte> bytes) const {
    if (roster_ == nullptr) return;
    roster_->roll_call("a broadcast of bytes, of length", {}, bytes.size());
    roster_->broadcast(bytes.data(), bytes.size());
  }
  /// Returns what rank 0 gives.
  template <class T>
    requires std::is_arithmetic_v<T>
  [[nodiscard]] T broadcast(T number) const {
    broadcast(std::as_writable_bytes(std::span(&number, 1)));
    return number;
  }
  [[nodiscard]] std::string broadcast(std::string text) const {
    text.resize(broadcast(text.size()));
    broadcast(std::as_writable_bytes(std::span(text)));
    return text;
  }

  /// What each rank gives, by rank.
  [[nodiscard]] std::vector<std::string> gather(std::string_view text) const {
    if (roster_ == nullptr) return {std::string(text)};
    roster_->roll_call("a gather");
    return roster_->gather(text);
  }

  /// Returns `work()` on every rank, or throws on every rank: each its own exception, or an Error
  /// with the message of a rank that had one.
  template <std::invocable Work>
  auto together(Work&& work) const {
    if (roster_ != nullptr) roster_->begin_work();
    const auto guarded = [&] {
      try {
        return std::forward<Work>(work)();
      } catch (...) {
        end_work(true);
        throw;
      }
    };
    if constexpr (std::is_void_v<std::invoke_result_t<Work>>) {
      guarded();
      end_work(false);
    } else {
      auto result = guarded();
      end_work(false);
      return result;
    }
  }

 private:
  friend detail::GroupAccess;

  RankInfo info() const { return roster_ != nullptr ? roster_->info : RankInfo{}; }
  void end_work(bool has_failed) const {
    if (roster_ != nullptr) roster_->end_work(has_failed);
  }

  detail::Roster* roster_ = nullptr;
};

namespace detail {

struct GroupAccess {
  /// Null for a process alone.
  static Roster* roster(const Group& group) { return group.roster_; }
  static Group group(Roster& roster) {
    Group made;
    made.roster_ = &roster;
    return made;
  }
};

}  // namespace detail

/// Makes a Group on collectives of your own, and must outlive all that use it. Its destructor waits
/// for those of the other ranks.
template <HostCollectives C>
class GroupOwner {
 public:
  explicit GroupOwner(C collectives) : roster_(std::move(collectives)) {}

  Group group() { return detail::GroupAccess::group(roster_); }

 private:
  detail::RosterOn<C> roster_;
};

}  // namespace tenon
