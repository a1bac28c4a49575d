// The CPU as a Device.
#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <new>
#include <tenon/cpu/correlation.hpp>
#include <tenon/cpu/gemm.hpp>
#include <tenon/cpu/gemv.hpp>
#include <tenon/cpu/map.hpp>
#include <tenon/cpu/pages.hpp>
#include <tenon/cpu/reduce.hpp>
#include <tenon/cpu/routines.hpp>
#include <tenon/kernel/opaque.hpp>
#include <tenon/runtime/device.hpp>

namespace tenon::inline TENON_DETAIL_ISA {

/// Runs xsimd kernels for the instruction set that the program is built for, on OpenMP threads.
class Cpu {
  static constexpr std::align_val_t alignment{64};
  struct Release {
    void operator()(std::byte* memory) const { ::operator delete(memory, alignment); }
  };

 public:
  using Memory = std::unique_ptr<std::byte, Release>;
  static constexpr Epilogues epilogues = Epilogues::any;
  static constexpr bool shares_host_memory = true;

  explicit Cpu(const ModelOptions& options)
      : threads_(options.threads),
        scratch_(allocate_plainly(static_cast<std::size_t>(
            threads_ * std::max(detail::gemm_scratch_bytes, detail::window_scratch_bytes)))) {
    detail::claim_instruction_set();
    if (!scratch_) detail::fail("can't allocate working memory for ", threads_, " threads");
  }
  Cpu(const Cpu& other) : Cpu({.threads = other.threads_}) {}
  Cpu(Cpu&&) noexcept = default;
  Cpu& operator=(const Cpu& other) {
    if (this != &other) *this = Cpu(other);
    return *this;
  }
  Cpu& operator=(Cpu&&) noexcept = default;
  ~Cpu() = default;

  static Memory allocate(std::size_t bytes) {
    Memory memory = allocate_plainly(bytes);
    if (memory) detail::prefer_huge_pages(memory.get(), bytes);
    return memory;
  }
  static void upload(std::byte* to, const void* from, std::size_t bytes) {
    if (bytes > 0) std::memcpy(to, from, bytes);
  }
  static void download(void* to, const std::byte* from, std::size_t bytes) {
    if (bytes > 0) std::memcpy(to, from, bytes);
  }
  static void copy(std::byte* to, const std::byte* from, std::size_t bytes) {
    upload(to, from, bytes);
  }
  static void wait() {}

  /// Starts the threads.
  void prepare() const {
    if (threads_ > 1)
      detail::run_team(threads_, 0, [](const void*, detail::Index, detail::Index, int) {}, nullptr);
  }

  static detail::FloatingPointMode enter() { return detail::FloatingPointMode::flushing(); }

  template <class Body>
  void launch(detail::MapKernel<Body>, const detail::Launch& launch) const {
    detail::run_map(launch, detail::tile<Body>, detail::cost_of(Body{}), threads_);
  }

  template <class Op, class T, class Body>
  void launch(detail::ReduceKernel<Op, T, Body>, const detail::Launch& launch) const {
    using Loops = detail::Reduce<Op, T>;
    Loops::run(launch, detail::tile<Body>, std::same_as<Body, typename Loops::Copy>,
               detail::cost_of(Body{}), threads_);
  }

  template <class T, detail::Index Rows, detail::Index Depth, detail::Index Columns,
            detail::Access Right, class Body>
  void launch(detail::MatMulKernel<T, Rows, Depth, Columns, Right, Body>,
              const detail::Launch& launch) const {
    if constexpr (Rows == 1 && Depth > 0 && Depth <= detail::gemv_depth &&
                  (Columns == 1 || (Columns > 0 && Right == detail::Access::unit))) {
      detail::run_gemv<T, Depth, Columns, Body>(launch, threads_);
    } else {
      detail::Gemm<T>::run(launch, detail::epilogue_of<T>(Body{}), threads_, scratch_.get());
    }
  }

  template <class Op, class T, class Body>
  void launch(detail::ConvolutionKernel<Op, T, Body>, const detail::Launch& launch) const {
    if constexpr (std::same_as<Op, detail::Correlate>) {
      detail::Correlation<T>::run(launch, detail::tile<Body>, threads_, scratch_.get());
    } else {
      detail::Convolution<T>::run(launch, detail::tile<Body>,
                                  std::same_as<Op, detail::ConvolveTransposed>, threads_,
                                  scratch_.get());
    }
  }

  template <class Op, class T, class Body>
  void launch(detail::PoolingKernel<Op, T, Body>, const detail::Launch& launch) const {
    detail::Pooling<Op, T>::run(launch, detail::tile<Body>, threads_);
  }

  template <class Op, class... Types>
  void launch(detail::RoutineKernel<Op, Types...> kernel, const detail::Launch& launch) const {
    if constexpr (Op::foreign) {
      detail::with_kernel_arrays(kernel, launch,
                                 [](auto... arrays) { Op::kernel::cpu(arrays...); });
    } else {
      detail::run_routine(kernel, launch, threads_);
    }
  }

 private:
  /// Most of the scratch memory is never touched, so it is better off in small pages.
  static Memory allocate_plainly(std::size_t bytes) {
    return Memory(static_cast<std::byte*>(::operator new(bytes, alignment, std::nothrow)));
  }

  int threads_;
  Memory scratch_;
};

}  // namespace tenon::inline TENON_DETAIL_ISA
