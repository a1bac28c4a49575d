// Collectives on MPI, and the life of the library's part in an MPI job.
#pragma once

#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1  // NOLINT(*-macro-usage): the C++ bindings would need a library.
#endif
#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <tenon/runtime/group.hpp>
#include <vector>

namespace tenon::detail {

/// On a communicator of its own, so the program's messages never meet these. A fault of MPI ends
/// the job with MPI's message.
class MpiCollectives {
 public:
  MpiCollectives() {
    MPI_Comm_dup(MPI_COMM_WORLD, &ranks_);
    MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(ranks_, &info_.rank);
    MPI_Comm_size(ranks_, &info_.size);
    MPI_Comm host = MPI_COMM_NULL;
    MPI_Comm_split_type(ranks_, MPI_COMM_TYPE_SHARED, info_.rank, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &info_.local_rank);
    MPI_Comm_size(host, &info_.local_size);
    MPI_Comm_free(&host);
  }

  RankInfo info() const { return info_; }

  void start_sum(std::byte* data, std::size_t count, ElementType type) {
    const auto width = static_cast<std::size_t>(element_size(type));
    for (std::size_t first = 0; first < count; first += most_at_once) {
      const int length = piece(count - first);
      const std::span part(data + first * width, static_cast<std::size_t>(length) * width);
      const void* source = source_for(part);
      MPI_Iallreduce(source, part.data(), length, datatype(type), MPI_SUM, ranks_,
                     &requests_.emplace_back());
    }
  }

  /// Open MPI has no thread of its own, and moves data only within a call.
  void poll() {
    if (requests_.empty()) return;
    int done = 0;
    MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE);
    if (done != 0) requests_.clear();
  }

  void wait() {
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    requests_.clear();
  }

  void broadcast(std::byte* data, std::size_t bytes) const {
    for (std::size_t first = 0; first < bytes; first += most_at_once)
      MPI_Bcast(data + first, piece(bytes - first), MPI_BYTE, 0, ranks_);
  }

  void abort() const { MPI_Abort(ranks_, 1); }

 private:
  static constexpr std::size_t most_at_once = std::size_t{1} << 27U;  // MPI counts in an int.

  static int piece(std::size_t left) { return static_cast<int>(std::min(left, most_at_once)); }

  /// Open MPI sums in place only along a tree, whose root passes all the data log2(ranks) times
  /// each way. Given a copy, it has each rank sum one part, which it thinks worthwhile from these
  /// sizes.
  const void* source_for(std::span<const std::byte> part) {
    if (info_.size < 4 || part.size() < 65'536) return MPI_IN_PLACE;
    if (copies_.size() <= requests_.size()) copies_.resize(requests_.size() + 1);
    copies_[requests_.size()].assign(part.begin(), part.end());
    return copies_[requests_.size()].data();
  }

  static MPI_Datatype datatype(ElementType type) {
    if (is_floating(type)) return type == ElementType::float32 ? MPI_FLOAT : MPI_DOUBLE;
    return type == ElementType::int32 ? MPI_INT32_T : MPI_INT64_T;
  }

  MPI_Comm ranks_ = MPI_COMM_NULL;
  RankInfo info_;
  std::vector<MPI_Request> requests_;
  std::vector<std::vector<std::byte>> copies_;  // by request
};

static_assert(HostCollectives<MpiCollectives>);

inline bool is_mpi_started() {
  int started = 0;
  MPI_Initialized(&started);
  return started != 0;
}

inline bool is_mpi_finished() {
  int finished = 0;
  MPI_Finalized(&finished);
  return finished != 0;
}

inline void start_mpi() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  static const pid_t starter = ::getpid();  // A forked child is no rank.
  std::atexit([] {
    if (::getpid() == starter && !is_mpi_finished()) MPI_Finalize();
  });
}

/// MPI_Finalize would wait for ranks that wait for this one. It first deletes the attributes of
/// MPI_COMM_SELF, whoever calls it, so that is where this rank takes its leave.
inline void leave_before_finalizing(Roster& roster) {
  const auto leave = [](MPI_Comm, int, void* leaving, void*) -> int {
    std::fflush(nullptr);  // The job may be ended while this waits.
    static_cast<Roster*>(leaving)->leave();
    return MPI_SUCCESS;
  };
  int key = 0;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, leave, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, &roster);
}

inline Group join_mpi_job() {
  if (is_mpi_finished()) fail("the ranks can't meet after MPI_Finalize");
  if (!is_mpi_started()) start_mpi();
  // Never destroyed, since MPI and CUDA may be gone by then.
  static auto& owner = *new GroupOwner(MpiCollectives());
  const Group all = owner.group();
  leave_before_finalizing(*GroupAccess::roster(all));
  return all;
}

}  // namespace tenon::detail
