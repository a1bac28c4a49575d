// A sum reads after the work that its stream waits for, and no other, and writes as late as the
// stream allows. So a missing event on either side gives a wrong result.
#include <nccl.h>

#include <algorithm>
#include <barrier>
#include <cstring>
#include <memory>
#include <mutex>
#include <set>

#include "internal.hpp"

namespace {

struct Clique {
  explicit Clique(int ranks) : gate(ranks), parts(static_cast<std::size_t>(ranks)) {}

  std::barrier<> gate;
  std::vector<const void*> parts;
  std::multiset<int> devices;
};

std::mutex registry_mutex;
std::vector<std::weak_ptr<Clique>> registry;  // by id

}  // namespace

struct ncclComm {  // NOLINT(readability-identifier-naming)
  std::shared_ptr<Clique> clique;
  std::size_t rank;
  int device;
};

namespace {

template <class T>
ncclResult_t add_up(const void* from, void* to, std::size_t count, const ncclComm& comm,
                    cudaStream_t stream) {
  const std::size_t bytes = count * sizeof(T);
  std::vector<T> own(count);
  const bool was_read =
      cudaMemcpyAsync(own.data(), from, bytes, cudaMemcpyDeviceToHost, stream) == cudaSuccess &&
      cudaStreamSynchronize(stream) == cudaSuccess;
  comm.clique->parts[comm.rank] = own.data();
  comm.clique->gate.arrive_and_wait();
  std::vector<T> totals(count);
  for (const void* part : comm.clique->parts) {
    for (std::size_t i = 0; i < count; ++i) totals[i] += static_cast<const T*>(part)[i];
  }
  comm.clique->gate.arrive_and_wait();
  const cudaError_t status = stand_in::detail::call("ncclAllReduce", [&] {
    stand_in::detail::enqueue_on_current_device(
        stream, {{stand_in::detail::on_current_device(to, bytes, sizeof(T))},
                 [totals, to, bytes] { std::memcpy(to, totals.data(), bytes); }});
  });
  return was_read && status == cudaSuccess ? ncclSuccess : ncclUnhandledCudaError;
}

}  // namespace

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  const std::scoped_lock lock(registry_mutex);
  const std::size_t number = registry.size();
  registry.emplace_back();
  std::memcpy(id->internal, &number, sizeof number);
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int nranks, ncclUniqueId id, int rank) {
  auto made = std::make_unique<ncclComm>();
  made->rank = static_cast<std::size_t>(rank);
  cudaGetDevice(&made->device);
  {
    const std::scoped_lock lock(registry_mutex);
    std::size_t number = 0;
    std::memcpy(&number, id.internal, sizeof number);
    made->clique = registry.at(number).lock();
    if (!made->clique) registry[number] = made->clique = std::make_shared<Clique>(nranks);
    made->clique->devices.insert(made->device);
  }
  made->clique->gate.arrive_and_wait();
  const std::multiset<int>& devices = made->clique->devices;
  if (std::ranges::adjacent_find(devices) != devices.end()) return ncclInvalidUsage;
  *comm = made.release();
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  const std::unique_ptr<ncclComm> owned(comm);
  return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t, ncclResult_t* error) { return *error = ncclSuccess; }

ncclResult_t ncclAllReduce(const void* sendbuff, void* recvbuff, std::size_t count,
                           ncclDataType_t datatype, ncclRedOp_t, ncclComm_t comm,
                           cudaStream_t stream) {
  if (int current = -1; cudaGetDevice(&current) != cudaSuccess || current != comm->device)
    return ncclInvalidUsage;
  if (datatype == ncclFloat32) return add_up<float>(sendbuff, recvbuff, count, *comm, stream);
  if (datatype == ncclFloat64) return add_up<double>(sendbuff, recvbuff, count, *comm, stream);
  return ncclInvalidUsage;  // Tenon sums integers only on the host.
}

const char* ncclGetErrorString(ncclResult_t result) {
  return result == ncclInvalidUsage ? "invalid usage" : "unhandled cuda error";
}

const char* ncclGetLastError(ncclComm_t) { return ""; }
