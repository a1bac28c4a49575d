// What a way of communicating between processes provides.
#pragma once

#include <concepts>
#include <cstddef>
#include <tenon/core/element.hpp>

namespace tenon {

/// Where a process stands among those of its job.
struct RankInfo {
  int rank = 0;
  int size = 1;
  /// The same, among the processes of its host.
  int local_rank = 0;
  int local_size = 1;
};

/// Sums over all ranks, in place, of float, double, int32 or int64. All get the same bits. Ranks
/// start the same sums in the same order, and leave the data alone until `wait` returns.
template <class C>
concept Collectives = requires(C ranks, std::byte* data, std::size_t count, ElementType type) {
  ranks.start_sum(data, count, type);
  // Moves the sums along, and doesn't block.
  ranks.poll();
  ranks.wait();
};

/// Collectives on the host's memory, with all else that a Group needs.
template <class C>
concept HostCollectives =
    Collectives<C> && std::movable<C> && requires(C ranks, std::byte* data, std::size_t bytes) {
      { ranks.info() } -> std::same_as<RankInfo>;
      // From rank 0. It blocks.
      ranks.broadcast(data, bytes);
      // Ends every rank's process.
      ranks.abort();
    };

}  // namespace tenon
