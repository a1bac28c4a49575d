// Catches SIGINT and SIGTERM.
#pragma once

#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <mutex>

namespace tenon::detail {

/// Handlers belong to the whole process, so all StopOnSignals share these.
class SignalHandlers {
 public:
  static void install() {
    const std::scoped_lock lock(mutex_);
    if (users_++ > 0) return;
    if (memories_ == 0) caught_ = 0;
    struct sigaction action{};
    action.sa_handler = &handle;
    action.sa_flags = SA_RESTART;
    sigemptyset(&action.sa_mask);
    for (std::size_t i = 0; i < signals_.size(); ++i)
      ::sigaction(signals_[i], &action, &earlier_[i]);
  }

  static void remove() {
    const std::scoped_lock lock(mutex_);
    if (--users_ > 0) return;
    for (std::size_t i = 0; i < signals_.size(); ++i)
      ::sigaction(signals_[i], &earlier_[i], nullptr);
  }

  static int caught() { return caught_; }

  /// While one lives, a signal that was caught is not forgotten, though StopOnSignals come and go.
  struct Memory {
    Memory() {
      const std::scoped_lock lock(mutex_);
      if (memories_++ == 0 && users_ == 0) caught_ = 0;
    }
    Memory(const Memory&) = delete;
    Memory& operator=(const Memory&) = delete;
    ~Memory() {
      const std::scoped_lock lock(mutex_);
      --memories_;
    }
  };

 private:
  static void handle(int signal) {
    timespec time{};
    ::clock_gettime(CLOCK_MONOTONIC, &time);
    const std::int64_t milliseconds = std::int64_t{time.tv_sec} * 1000 + time.tv_nsec / 1'000'000;
    if (caught_ == 0) {
      caught_at_ = milliseconds;
      caught_ = signal;
    } else if (milliseconds - caught_at_ > 1000) {  // `timeout` sends each signal twice.
      std::signal(signal, SIG_DFL);
      std::raise(signal);
    }
  }

  static constexpr std::array signals_{SIGINT, SIGTERM};
  static inline std::mutex mutex_;
  static inline int users_ = 0;
  static inline int memories_ = 0;
  static inline std::array<struct sigaction, 2> earlier_{};
  static inline std::atomic<int> caught_ = 0;
  static inline std::atomic<std::int64_t> caught_at_ = 0;
};

}  // namespace tenon::detail
