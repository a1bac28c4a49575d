// An NVIDIA GPU as a Device.
#pragma once

#include <memory>
#include <tenon/cuda/convolution.cuh>
#include <tenon/cuda/ctc.cuh>
#include <tenon/cuda/gather.cuh>
#include <tenon/cuda/matmul.cuh>
#include <tenon/cuda/pooling.cuh>
#include <tenon/cuda/rank.cuh>
#include <tenon/cuda/reduce.cuh>
#include <tenon/cuda/running_sum.cuh>
#include <tenon/cuda/scatter.cuh>
#include <tenon/cuda/transfers.hpp>
#include <tenon/kernel/opaque.hpp>
#include <tenon/runtime/device.hpp>

#ifdef TENON_NCCL
#include <tenon/cuda/nccl.hpp>
#define TENON_DETAIL_CUDA_COLLECTIVES with_nccl
#else
#define TENON_DETAIL_CUDA_COLLECTIVES without_nccl
#endif

namespace tenon::detail::gpu {

template <class... Kernel>
struct LacksCuda {
  static_assert(never<Kernel...>,
                "tenon: on Cuda, an opaque kernel needs static void cuda(cudaStream_t, result, "
                "operands...)");
};

}  // namespace tenon::detail::gpu

namespace tenon::inline TENON_DETAIL_CUDA_LIBRARIES::inline TENON_DETAIL_CUDA_COLLECTIVES {

/// Runs fused kernels, cuBLAS and cuDNN on the GPU that `ModelOptions::device_index` names, on a
/// stream of its own.
class Cuda {
 public:
  using Memory = detail::gpu::DeviceMemory;
  using Recording = detail::gpu::Recording;
  /// cuBLAS has activations too, but its GELU is not PyTorch's.
  static constexpr Epilogues epilogues = Epilogues::bias;
  static constexpr bool shares_host_memory = false;

  /// The number of GPUs that the program sees, which is 0 without a driver.
  static int count() {
    int count = 0;
    return detail::gpu::succeeded(cudaGetDeviceCount(&count)) ? count : 0;
  }

  explicit Cuda(const ModelOptions& options, const detail::gpu::Limits& limits = {})
      : index_(detail::gpu::checked_device(options.device_index)),
        allows_tf32_(options.allow_tf32) {
    const auto current = enter();
    context_ = std::make_unique<Context>(allows_tf32_, limits);
  }
  Cuda(const Cuda& other)
      : Cuda({.device_index = other.index_, .allow_tf32 = other.allows_tf32_},
             other.context_->queue.limits) {}
  Cuda(Cuda&&) noexcept = default;
  Cuda& operator=(const Cuda& other) {
    if (this != &other) *this = Cuda(other);
    return *this;
  }
  Cuda& operator=(Cuda&& moved) noexcept {
    Cuda other(std::move(moved));
    std::swap(index_, other.index_);
    std::swap(allows_tf32_, other.allows_tf32_);
    std::swap(context_, other.context_);
    return *this;
  }
  ~Cuda() {
    if (!context_) return;
    try {
      const auto current = enter();
      context_.reset();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): nobody is left to tell.
    }
  }

  detail::gpu::OnDevice enter() const { return detail::gpu::OnDevice(index_); }
  static void prepare() {}

  Memory allocate(std::size_t bytes) const {
    const auto current = enter();
    return detail::gpu::try_to_allocate(bytes);
  }
  void upload(std::byte* to, const void* from, std::size_t bytes) const {
    const auto current = enter();
    detail::gpu::copy_async(to, from, bytes, cudaMemcpyHostToDevice, stream());
  }
  void upload_number(std::byte* to, const void* from, std::size_t bytes) const {
    // CUDA reads pageable memory at the call, but the caller's might be pinned.
    std::byte pageable[8];
    std::memcpy(pageable, from, bytes);
    upload(to, pageable, bytes);
  }
  void download(void* to, const std::byte* from, std::size_t bytes) const {
    const auto current = enter();
    detail::gpu::copy_async(to, from, bytes, cudaMemcpyDeviceToHost, stream());
  }
  /// Either side may lie on another GPU.
  void copy(std::byte* to, const std::byte* from, std::size_t bytes) {
    const auto current = enter();
    context_->transfers.copy(to, from, bytes, cudaMemcpyDefault);
  }
  void wait() const {
    const auto current = enter();
    detail::gpu::synchronize(stream());
  }

  void begin_transfers(std::size_t sent, std::size_t fetched) {
    context_->transfers.begin(sent, fetched);
  }
  void send(std::byte* to, const void* from, std::size_t bytes) {
    context_->transfers.send(to, from, bytes);
  }
  void fetch(void* to, const std::byte* from, std::size_t bytes) {
    context_->transfers.fetch(to, from, bytes);
  }
  void finish_transfers() { context_->transfers.finish(); }

  void rehearse(const std::invocable auto& launches) { context_->queue.rehearse(launches); }
  int generation() const { return context_->queue.generation(); }
  Recording record(const std::invocable auto& launches) { return context_->queue.record(launches); }
  void replay(const Recording& recording) { context_->queue.replay(recording); }

#ifdef TENON_NCCL
  /// Without it, sums over ranks go by way of the host.
  detail::gpu::NcclCollectives collectives(const Group& group) const {
    return {group, index_, stream()};
  }
#endif

  template <class Kernel>
  void launch(Kernel kernel, const detail::Launch& launch) {
    const detail::gpu::Queue::ScratchScope for_this_launch(context_->queue);
    context_->run(kernel, launch);
  }

 private:
  struct Context {
    using Launch = detail::Launch;

    detail::gpu::Queue queue;
    detail::gpu::Transfers transfers{queue};
    detail::gpu::Blas blas;
    detail::gpu::Convolutions convolutions;

    Context(bool allows_tf32, const detail::gpu::Limits& limits)
        : queue(limits), blas(allows_tf32), convolutions(allows_tf32) {}
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;
    ~Context() {
      detail::gpu::succeeded(cudaStreamSynchronize(queue.stream()));
      transfers.drain();
    }

    template <class Body>
    void run(detail::MapKernel<Body>, const Launch& launch) {
      detail::gpu::for_each_place(queue, detail::gpu::Box::of(launch.extent),
                                  detail::gpu::BoundBody<Body>(launch));
    }

    template <class Op, class T, class Body>
    void run(detail::ReduceKernel<Op, T, Body>, const Launch& launch) {
      detail::gpu::reduce<Op, T, Body>(queue, launch);
    }

    template <class T, detail::Index Rows, detail::Index Depth, detail::Index Columns,
              detail::Access Right, class Body>
    void run(detail::MatMulKernel<T, Rows, Depth, Columns, Right, Body>, const Launch& launch) {
      detail::gpu::multiply<T, Body>(queue, blas, launch);
    }

    template <class Op, class T, class Body>
    void run(detail::ConvolutionKernel<Op, T, Body>, const Launch& launch) {
      convolutions.run<Op, T, Body>(queue, blas, launch);
    }

    template <class Op, class T, class Body>
    void run(detail::PoolingKernel<Op, T, Body>, const Launch& launch) {
      detail::gpu::for_each_place(queue, detail::gpu::Box::of(launch.extent),
                                  detail::gpu::Pooling<Op, T, Body>(launch));
    }

    template <class Op, class... Types>
    void run(detail::RoutineKernel<Op, Types...> kernel, const Launch& launch) {
      detail::gpu::run_routine(kernel, queue, launch);
    }

    template <class K, class Result, class... Operands>
    void run(detail::RoutineKernel<detail::Opaque<K>, Result, Operands...> kernel,
             const Launch& launch) {
      if constexpr (requires(cudaStream_t stream, KernelArray<Result> result,
                             KernelArray<const Operands>... operands) {
                      K::cuda(stream, result, operands...);
                    }) {
        detail::with_kernel_arrays(kernel, launch,
                                   [&](auto... arrays) { K::cuda(queue.stream(), arrays...); });
        if (const cudaError_t status = cudaGetLastError(); status != cudaSuccess)
          detail::fail("the kernel '", K::name, "' failed: ", cudaGetErrorString(status));
      } else {
        detail::report(detail::gpu::LacksCuda<K>{});
      }
    }
  };

  cudaStream_t stream() const { return context_->queue.stream(); }

  int index_;
  bool allows_tf32_;
  std::unique_ptr<Context> context_;
};

static_assert(QueuedDevice<Cuda>);

}  // namespace tenon::inline TENON_DETAIL_CUDA_LIBRARIES::inline TENON_DETAIL_CUDA_COLLECTIVES
