// A model's stream, with the scratch memory of its launches.
#pragma once

#include <algorithm>
#include <concepts>
#include <limits>
#include <tenon/core/platform.hpp>
#include <tenon/cuda/runtime.hpp>
#include <utility>

namespace tenon::detail::gpu {

inline constexpr int block_threads = 256;
inline constexpr int warp_threads = 32;

/// Larger work is done in pieces.
struct Limits {
  Index copied_elements = Index{1} << 25;  // of patches, or of the pieces of a deep product
  Index sorted_items = Index{1} << 24;
  Index products = 65'535;
  Index pinned_bytes = Index{1} << 28;
};

using Recording = Owned<cudaGraphExec_t, &cudaGraphExecDestroy>;

class Queue {
 public:
  const Limits limits;

  explicit Queue(const Limits& pieces) : limits(pieces) {}

  cudaStream_t stream() const { return stream_.get(); }

  /// While it is, nothing may be put on the stream.
  bool is_rehearsing() const { return rehearsing_; }

  /// Launches blocks of `block_threads`, `parts` times over.
  template <class... Parameters>
  void launch(void (*kernel)(Parameters...), Index blocks, Index parts,
              const std::type_identity_t<Parameters>&... arguments) const {
    if (blocks > std::numeric_limits<int>::max())
      fail("a tensor is too large for the GPU: a kernel would need ", blocks, " blocks");
    if (rehearsing_ || blocks == 0) return;
    cudaLaunchConfig_t config{};
    config.gridDim = dim3(static_cast<unsigned>(blocks), static_cast<unsigned>(parts));
    config.blockDim = dim3(block_threads);
    config.stream = stream();
    check(cudaLaunchKernelEx(&config, kernel, arguments...), "launch a kernel");
  }

  /// Memory that is the caller's until the ScratchScope around it ends. It is aligned as cuBLAS
  /// wants it. In a rehearsal it is only an address.
  template <class T>
  T* scratch(Index count) {
    const Index first = used_;
    used_ += round_up(std::max(count, Index{1}) * Index{sizeof(T)}, scratch_alignment);
    if (rehearsing_) {
      needed_ = std::max(needed_, used_);
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      return reinterpret_cast<T*>(scratch_alignment + first);
    }
    if (used_ > room_) fail("a kernel needs more working memory than its rehearsal showed");
    return reinterpret_cast<T*>(scratch_.get() + first);
  }

  class ScratchScope {
   public:
    explicit ScratchScope(Queue& queue) : queue_(queue), used_(queue.used_) {}
    ScratchScope(const ScratchScope&) = delete;
    ScratchScope& operator=(const ScratchScope&) = delete;
    ~ScratchScope() { queue_.used_ = used_; }

   private:
    Queue& queue_;
    Index used_;
  };

  void rehearse(const std::invocable auto& launches) {
    needed_ = 0;
    rehearsing_ = true;
    try {
      launches();
    } catch (...) {
      rehearsing_ = false;
      throw;
    }
    rehearsing_ = false;
    if (needed_ > room_) grow_scratch();
  }

  /// Counts the moves of the scratch memory.
  int generation() const { return generation_; }

  Recording record(const std::invocable auto& launches) {
    // The other modes would forbid calls that other threads, with other models, may be making.
    check(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeRelaxed), "begin a graph");
    cudaGraph_t captured = nullptr;
    try {
      launches();
    } catch (...) {
      succeeded(cudaStreamEndCapture(stream(), &captured));
      const Graph discarded(captured);
      throw;
    }
    check(cudaStreamEndCapture(stream(), &captured), "end a graph");
    const Graph graph(captured);
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiateWithFlags(&executable, graph.get(), 0), "instantiate a graph");
    return Recording(executable);
  }

  void replay(const Recording& recording) const {
    check(cudaGraphLaunch(recording.get(), stream()), "launch a graph");
  }

 private:
  using Graph = Owned<cudaGraph_t, &cudaGraphDestroy>;

  static constexpr Index scratch_alignment = 256;

  /// With room to spare, if there is any, since each move costs all recordings.
  void grow_scratch() {
    synchronize(stream());
    ++generation_;
    const Index ample = std::max(needed_, std::exchange(room_, 0) / 2 * 3);
    scratch_.reset();
    scratch_ = try_to_allocate(static_cast<std::size_t>(ample));
    const Index room = scratch_ ? ample : needed_;
    if (!scratch_)
      scratch_ = allocate(static_cast<std::size_t>(room), "the kernels' working memory");
    room_ = room;
  }

  Stream stream_ = make_stream();
  DeviceMemory scratch_;
  Index room_ = 0;
  Index used_ = 0;
  Index needed_ = 0;
  int generation_ = 0;
  bool rehearsing_ = false;
};

}  // namespace tenon::detail::gpu
