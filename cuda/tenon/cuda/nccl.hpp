// Collectives on NCCL, between ranks that have one GPU each.
#pragma once

#include <nccl.h>

#include <tenon/cuda/runtime.hpp>
#include <tenon/runtime/group.hpp>

namespace tenon::detail::gpu {

inline void check(ncclResult_t status, const char* what) {
  if (status != ncclSuccess) {
    fail("NCCL failed to ", what, ": ", ncclGetErrorString(status), "; ",
         ncclGetLastError(nullptr));
  }
}

/// A group's communicator for the current GPU. It has a stream of its own, so that sums overlap the
/// kernels that follow them.
struct Communicator {
  Stream stream = make_stream();
  Event computed = make_event();
  Event summed = make_event();
  Owned<ncclComm_t, &ncclCommDestroy> ranks;

  explicit Communicator(Roster& roster) {
    ncclUniqueId id{};
    if (roster.info.rank == 0) check(ncclGetUniqueId(&id), "begin a communicator");
    roster.broadcast(reinterpret_cast<std::byte*>(&id), sizeof id);
    ncclComm_t made = nullptr;
    check(ncclCommInitRank(&made, roster.info.size, id, roster.info.rank),
          "join the ranks, each of which needs a GPU of its own");
    ranks.reset(made);
  }
};

/// Nothing here makes the host wait: the two streams wait for each other.
class NcclCollectives {
 public:
  /// All ranks come here at once, with the GPU of `device_index` current.
  NcclCollectives(const Group& group, int device_index, cudaStream_t kernels) : kernels_(kernels) {
    Roster& roster = *GroupAccess::roster(group);
    const auto index = static_cast<std::size_t>(device_index);
    if (roster.of_devices.size() <= index) roster.of_devices.resize(index + 1);
    if (!roster.of_devices[index])
      roster.of_devices[index] = std::make_shared<Communicator>(roster);
    own_ = static_cast<Communicator*>(roster.of_devices[index].get());
  }

  void start_sum(std::byte* data, std::size_t count, ElementType type) const {
    order(kernels_, own_->computed, own_->stream.get());
    check(ncclAllReduce(data, data, count, datatype(type), ncclSum, own_->ranks.get(),
                        own_->stream.get()),
          "start a sum");
  }

  static void poll() {}

  void wait() const {
    ncclResult_t fault = ncclSuccess;
    check(ncclCommGetAsyncError(own_->ranks.get(), &fault), "tell its state");
    check(fault, "finish a sum");
    order(own_->stream.get(), own_->summed, kernels_);
  }

 private:
  static void order(cudaStream_t earlier, const Event& event, cudaStream_t later) {
    check(cudaEventRecord(event.get(), earlier), "record an event");
    check(cudaStreamWaitEvent(later, event.get(), 0), "wait for an event");
  }

  static ncclDataType_t datatype(ElementType type) {
    if (is_floating(type)) return type == ElementType::float32 ? ncclFloat32 : ncclFloat64;
    return type == ElementType::int32 ? ncclInt32 : ncclInt64;
  }

  cudaStream_t kernels_;
  Communicator* own_;
};

static_assert(Collectives<NcclCollectives>);

}  // namespace tenon::detail::gpu
