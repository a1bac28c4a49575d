// Hands clients to threads, and takes their results in order, so that sums round alike on any
// number of threads.
#pragma once

#include <condition_variable>
#include <mutex>
#include <tenon/distributed/federated/clients.hpp>
#include <thread>

namespace tenon::detail {

class ClientTurns {
 public:
  /// Does a client's work on a worker. What it returns is called when all earlier ones have been.
  using Work = std::function<std::function<void()>(ClientId, std::size_t worker)>;

  /// Of the set's clients, this rank has every `size`th.
  ClientTurns(const ClientIds& clients, const Group& group, Work work)
      : clients_(&clients), rank_(group.rank()), ranks_(group.size()), work_(std::move(work)) {}

  /// The caller's thread is worker 0. Throws what the first client to fail threw.
  void run(std::size_t workers) {
    {
      std::vector<std::jthread> others;
      for (std::size_t worker = 1; worker < workers; ++worker)
        others.emplace_back([this, worker] { serve(worker); });
      serve(0);
    }
    if (error_) std::rethrow_exception(error_);
  }

 private:
  void serve(std::size_t worker) {
    for (std::unique_lock lock(mutex_); !error_ && !is_exhausted_;) {
      const std::int64_t turn = handed_out_++;
      std::function<void()> conclude;
      std::exception_ptr error = failure_of([&] {
        const std::optional<ClientId> client = next_own();
        is_exhausted_ = !client;
        if (!client) return;
        lock.unlock();
        conclude = work_(*client, worker);
      });
      if (!lock) lock.lock();
      has_moved_.wait(lock, [&] { return concluded_ == turn; });
      if (conclude && !error_) error = failure_of(conclude);
      if (!error_) error_ = error;
      ++concluded_;
      has_moved_.notify_all();
    }
  }

  std::optional<ClientId> next_own() {
    std::optional<ClientId> client = clients_->next(place_);
    while (client && seen_++ % ranks_ != rank_) client = clients_->next(place_);
    return client;
  }

  static std::exception_ptr failure_of(const std::invocable auto& task) try {
    task();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }

  const ClientIds* clients_;
  int rank_;
  int ranks_;
  Work work_;

  std::mutex mutex_;
  std::condition_variable has_moved_;
  std::int64_t place_ = 0;
  std::int64_t seen_ = 0;
  std::int64_t handed_out_ = 0;
  std::int64_t concluded_ = 0;
  bool is_exhausted_ = false;
  std::exception_ptr error_;
};

}  // namespace tenon::detail
