// Threads as the ranks of a Group, for tests that need no MPI.
#pragma once

#include <barrier>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <tenon/runtime/group.hpp>
#include <thread>
#include <utility>
#include <vector>

namespace support {

/// Sums happen only in `wait`, so a read that comes too early sees a wrong value.
class ThreadCollectives {
 public:
  struct Meeting {
    explicit Meeting(int ranks) : gate(ranks), data(static_cast<std::size_t>(ranks)) {}
    std::barrier<> gate;
    std::vector<std::byte*> data;
  };

  /// What one rank has been asked to do: "sum BYTES", "poll" and "wait".
  using Log = std::vector<std::string>;

  ThreadCollectives(std::shared_ptr<Meeting> meeting, int rank, Log* log)
      : meeting_(std::move(meeting)), rank_(rank), log_(log) {}

  tenon::RankInfo info() const {
    const auto size = static_cast<int>(meeting_->data.size());
    return {rank_, size, rank_, size};
  }

  void start_sum(std::byte* data, std::size_t count, tenon::ElementType type) {
    const auto bytes = count * static_cast<std::size_t>(tenon::detail::element_size(type));
    note("sum " + std::to_string(bytes));
    started_.push_back({data, count, type});
  }
  void poll() { note("poll"); }
  void wait() {
    note("wait");
    for (const Sum& each : std::exchange(started_, {})) {
      if (each.type == tenon::ElementType::float32) add_up<float>(each);
      if (each.type == tenon::ElementType::float64) add_up<double>(each);
      if (each.type == tenon::ElementType::int32) add_up<std::int32_t>(each);
      if (each.type == tenon::ElementType::int64) add_up<std::int64_t>(each);
    }
  }

  void broadcast(std::byte* data, std::size_t bytes) {
    show(data);
    if (rank_ != 0) std::copy_n(meeting_->data[0], bytes, data);
    meeting_->gate.arrive_and_wait();
  }

  static void abort() { std::abort(); }

 private:
  struct Sum {
    std::byte* data;
    std::size_t count;
    tenon::ElementType type;
  };

  void note(std::string event) {
    if (log_ != nullptr) log_->push_back(std::move(event));
  }

  void show(std::byte* data) {
    meeting_->data[static_cast<std::size_t>(rank_)] = data;
    meeting_->gate.arrive_and_wait();
  }

  template <class T>
  void add_up(const Sum& sum) {
    show(sum.data);
    std::vector<T> totals(sum.count);
    for (const std::byte* part : meeting_->data) {
      for (std::size_t i = 0; i < sum.count; ++i) totals[i] += reinterpret_cast<const T*>(part)[i];
    }
    meeting_->gate.arrive_and_wait();
    std::copy(totals.begin(), totals.end(), reinterpret_cast<T*>(sum.data));
  }

  std::shared_ptr<Meeting> meeting_;
  int rank_;
  Log* log_;
  std::vector<Sum> started_;
};

/// Runs `work` on so many threads, and returns by rank the message of what each threw, or "".
/// `log` gets the calls of rank 0.
inline std::vector<std::string> on_ranks(int ranks,
                                         const std::function<void(const tenon::Group&)>& work,
                                         ThreadCollectives::Log* log = nullptr) {
  const auto meeting = std::make_shared<ThreadCollectives::Meeting>(ranks);
  std::vector<std::string> failures(static_cast<std::size_t>(ranks));
  std::vector<std::thread> threads;
  threads.reserve(failures.size());
  for (int rank = 0; rank < ranks; ++rank) {
    threads.emplace_back([&, rank] {
      try {
        tenon::GroupOwner owner(ThreadCollectives(meeting, rank, rank == 0 ? log : nullptr));
        work(owner.group());
      } catch (const std::exception& error) {
        failures[static_cast<std::size_t>(rank)] = error.what();
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  return failures;
}

}  // namespace support
