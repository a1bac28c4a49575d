// Shows that the stand-in for CUDA computes what CUDA documents, and catches what it claims to.
#include <cublasLt.h>
#include <cuda_runtime.h>
#include <cudnn.h>
#include <doctest/doctest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cmath>
#include <csignal>
#include <cstddef>
#include <cstring>
#include <cub/block/block_scan.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <functional>
#include <stand_in.hpp>
#include <string>
#include <thread>
#include <vector>

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define STAND_IN_HAS_ASAN
#endif
#endif

namespace {

using Ints = std::vector<int>;
using Floats = std::vector<float>;

void ok(int status) { REQUIRE_MESSAGE(status == 0, stand_in::last_reason()); }

// Whether the action, run in a child process, ends it with this text on stderr.
bool dies_with(const std::string& text, const std::function<void()>& action) {
  int ends[2];
  REQUIRE(pipe(ends) == 0);
  const pid_t child = fork();
  if (child == 0) {
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    std::signal(SIGABRT, SIG_DFL);  // Otherwise doctest would report a crash.
    dup2(ends[1], STDERR_FILENO);
    try {
      action();
    } catch (...) {
      _exit(0);
    }
    _exit(0);
  }
  close(ends[1]);
  std::string said;
  for (char c = 0; !said.ends_with(text) && read(ends[0], &c, 1) == 1;) said += c;
  close(ends[0]);  // Spares the child a slow backtrace.
  int status = 0;
  waitpid(child, &status, 0);
  return status != 0 && said.ends_with(text);
}

// Two streams and an event, and memory that lasts as long as they do.
struct Gpu {
  stand_in::Scope quiet{{.print_reasons = false}};
  stand_in::Counters before = stand_in::counters();
  cudaStream_t stream = nullptr;
  cudaStream_t other = nullptr;
  cudaEvent_t event = nullptr;
  std::vector<void*> memory;

  Gpu() {
    ok(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    ok(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    ok(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  }

  ~Gpu() {
    cudaSetDevice(0);
    for (cudaStream_t each : {stream, other}) {
      cudaStreamSynchronize(each);
      cudaStreamDestroy(each);
    }
    cudaEventDestroy(event);
    for (void* each : memory) cudaFree(each);
    cudaGetLastError();
    CHECK(stand_in::counters().live() == before.live());
  }

  template <class T = int>
  T* allocate(std::size_t count) {
    ok(cudaMalloc(&memory.emplace_back(), count * sizeof(T)));
    return static_cast<T*>(memory.back());
  }

  template <class T>
  T* upload(const std::vector<T>& values) {
    T* data = allocate<T>(values.size());
    ok(cudaMemcpyAsync(data, values.data(), values.size() * sizeof(T), cudaMemcpyDefault, stream));
    return data;
  }

  template <class T>
  std::vector<T> download(const T* data, std::size_t count) {
    std::vector<T> values(count);
    ok(cudaMemcpyAsync(values.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost, stream));
    ok(cudaStreamSynchronize(stream));
    return values;
  }

  cudaError_t launch(dim3 grid, dim3 block, auto kernel, auto... arguments) {
    const cudaLaunchConfig_t config{grid, block, 0, stream, nullptr, 0};
    return cudaLaunchKernelEx(&config, kernel, arguments...);
  }

  void run(dim3 grid, dim3 block, auto kernel, auto... arguments) {
    ok(launch(grid, block, kernel, arguments...));
    ok(cudaStreamSynchronize(stream));
  }
};

__global__ void add(int* data, int amount) {
  data[blockIdx.x * blockDim.x + threadIdx.x] += amount;
}

__global__ void number_threads(int* out) {
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const unsigned i = ((block * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y) * blockDim.x;
  out[i + threadIdx.x] = static_cast<int>(i + threadIdx.x);
}

template <class T>
__global__ void __launch_bounds__(1024) sum_blocks(T* out, bool has_barrier) {
  __shared__ T partial[32];
  auto value = static_cast<T>(threadIdx.x + blockIdx.x);
  for (unsigned delta = 16; delta > 0; delta /= 2) value += __shfl_down_sync(~0U, value, delta);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
  if (has_barrier) __syncthreads();
  if (threadIdx.x != 0) return;
  for (unsigned warp = 1; warp < blockDim.x / 32; ++warp) value += partial[warp];
  out[blockIdx.x] = value;
}

__global__ void diverge(int way) {
  if (way == 0 && threadIdx.x > 0) __syncthreads();
  if (way == 1 && threadIdx.x < 32) __syncthreads();
  if (way == 1 && threadIdx.x >= 32) __syncthreads();
  if (way == 2 && threadIdx.x > 0) __shfl_down_sync(~0U, 1, 1);
}

__global__ void scan_twice(int* out, bool has_barrier) {
  using Scan = cub::BlockScan<int, 64>;
  __shared__ Scan::TempStorage storage;
  int total = 0;
  Scan(storage).InclusiveScan(1, out[threadIdx.x], std::plus{}, total);
  if (has_barrier) __syncthreads();
  Scan(storage).InclusiveScan(out[threadIdx.x], out[threadIdx.x], std::plus{}, out[64]);
}

template <std::size_t size>
struct Bytes {
  char bytes[size];
};

template <class T>
__global__ void ignore(const __grid_constant__ T) {}

}  // namespace

TEST_CASE_FIXTURE(Gpu, "stand-in: every thread runs, within CUDA's limits") {
  int* out = allocate(1440);
  run({2, 3, 4}, {5, 4, 3}, number_threads, out);
  int expected = 0;
  int wrong = 0;
  for (const int value : download(out, 1440)) wrong += value == expected++ ? 0 : 1;
  CHECK(wrong == 0);

  CHECK(launch(0, 1, add, out, 1) == cudaErrorInvalidConfiguration);
  CHECK(launch({1, 65536}, 1, add, out, 1) == cudaErrorInvalidConfiguration);
  CHECK(launch(1, {64, 17}, add, out, 1) == cudaErrorInvalidConfiguration);
  CHECK(cudaGetLastError() == cudaErrorInvalidConfiguration);
  CHECK(cudaGetLastError() == cudaSuccess);
  CHECK(launch(1, 1, ignore<Bytes<32764>>, Bytes<32764>{}) == cudaSuccess);
  CHECK(launch(1, 1, ignore<Bytes<32765>>, Bytes<32765>{}) == cudaErrorInvalidValue);
  CHECK(stand_in::counters().misuses == before.misuses + 4);
  CHECK(stand_in::counters().kernel_launches == before.kernel_launches + 2);
}

TEST_CASE_FIXTURE(Gpu, "stand-in: barriers and shuffles work, and their misuse shows") {
  auto* sums = allocate<double>(2);
  run(2, 1024, sum_blocks<double>, sums, true);
  CHECK(download(sums, 2) == std::vector<double>{523776, 524800});

  const stand_in::Scope forward({.order = stand_in::Order::forward});
  // Another kernel, since with GCC shared memory keeps what the last launch left there.
  auto* raced = allocate<float>(1);
  run(1, 64, sum_blocks<float>, raced, false);
  CHECK(download(raced, 1)[0] != 2016);
#ifdef __clang__
  CHECK(std::isnan(download(raced, 1)[0]));
#endif
  CHECK(dies_with("diverge at a barrier", [&] { run(1, 64, diverge, 0); }));
  CHECK(dies_with("diverge at a barrier", [&] { run(1, 64, diverge, 1); }));
  CHECK(dies_with("diverge at a shuffle", [&] { run(1, 64, diverge, 2); }));
  CHECK_FALSE(dies_with("diverge", [&] { run(1, 64, diverge, 3); }));
}

struct Padded {
  int* out;
  int number;
  unsigned char flag;
};

__global__ void copy_members(Padded padded) {
  padded.out[0] = padded.number;
  padded.out[1] = padded.flag;
}

TEST_CASE_FIXTURE(Gpu,
                  "stand-in: members keep their values when their padding is a host pointer's") {
  Padded padded{};
  const auto stale = std::bit_cast<std::array<int, 2>>(&padded);
  std::memcpy(reinterpret_cast<std::byte*>(&padded) + offsetof(Padded, number), &stale,
              sizeof stale);
  padded.out = allocate(2);
  run(1, 1, copy_members, padded);
  CHECK(download(padded.out, 2) == Ints{stale[0], stale[1] & 0xFF});
}

TEST_CASE_FIXTURE(Gpu, "stand-in: memory starts as NaN, and only its device reaches it") {
  int* data = allocate(64);
  int* small = allocate(3);
  CHECK(reinterpret_cast<std::uintptr_t>(small) % 256 == 0);
  CHECK(download(small, 3) == Ints{-1, -1, -1});
  CHECK(cudaMemsetAsync(small, 0, 13, stream) == cudaErrorInvalidValue);
  CHECK(cudaFreeHost(small) == cudaErrorInvalidValue);

  Ints host(4);
  CHECK(dies_with("host code used device", [&] { *static_cast<volatile int*>(data) = 1; }));
  CHECK(dies_with("pageable host memory", [&] { run(1, 1, add, host.data(), 1); }));
  CHECK(dies_with("outside every allocation", [&] { run(1, 65, add, data, 1); }));
#ifdef STAND_IN_HAS_ASAN
  CHECK(dies_with("AddressSanitizer", [&] { run(1, 4, add, small, 1); }));
#endif
  CHECK(dies_with("direction",
                  [&] { cudaMemcpyAsync(data, host.data(), 4, cudaMemcpyDeviceToHost, stream); }));

  ok(cudaSetDevice(1));
  int* remote = allocate(3);
  CHECK(launch(1, 1, add, data, 1) == cudaErrorInvalidResourceHandle);
  std::thread([] {
    int device = -1;
    CHECK(cudaGetDevice(&device) == cudaSuccess);
    CHECK(device == 0);
  }).join();
  ok(cudaSetDevice(0));
  CHECK(dies_with("another device", [&] { run(1, 1, add, remote, 1); }));
  ok(cudaMemcpyAsync(remote, upload(Ints{1, 2, 3}), 12, cudaMemcpyDefault, stream));
  CHECK(download(remote, 3) == Ints{1, 2, 3});
}

TEST_CASE_FIXTURE(Gpu, "stand-in: memory must outlive the work that uses it") {
  int* data = allocate(1);
  CHECK(dies_with("queued work uses it", [&] {
    cudaMemsetAsync(data, 0, 4, stream);
    cudaFree(data);
  }));
  CHECK(dies_with("after it was freed", [&] {
    launch(1, 1, add, data, 1);
    cudaStreamDestroy(stream);
    cudaFree(data);
  }));
  CHECK(dies_with("after it was freed", [&] {
    launch(1, 1, add, data, 1);
    cudaFree(data);
    cudaStreamDestroy(stream);
  }));
}

TEST_CASE_FIXTURE(Gpu, "stand-in: a missing wait gives a wrong result") {
  int* data = upload(Ints{1});
  int* pinned = nullptr;
  ok(cudaMallocHost(&pinned, sizeof(int)));
  CHECK(cudaStreamQuery(stream) == cudaErrorNotReady);
  CHECK(cudaGetLastError() == cudaSuccess);

  ok(cudaMemcpyAsync(data, pinned, 4, cudaMemcpyHostToDevice, other));
  CHECK(stand_in::counters().overlapped_uploads == before.overlapped_uploads + 1);
  ok(cudaEventRecord(event, other));
  *pinned = 7;  // The copy has not read it yet.
  CHECK(download(data, 1) == Ints{1});
  ok(cudaStreamWaitEvent(stream, event));
  CHECK(download(data, 1) == Ints{7});

  for (const bool waits : {false, true}) {  // A later write overtakes an earlier one.
    ok(cudaMemsetAsync(data, 0, 4, stream));
    ok(cudaEventRecord(event, stream));
    if (waits) ok(cudaStreamWaitEvent(other, event));
    ok(cudaMemcpyAsync(data, pinned, 4, cudaMemcpyHostToDevice, other));
    ok(cudaEventRecord(event, other));
    ok(cudaStreamWaitEvent(stream, event));
    CHECK(download(data, 1) == Ints{waits ? 7 : 0});
  }
  CHECK(cudaStreamQuery(other) == cudaSuccess);
  ok(cudaFreeHost(pinned));
}

TEST_CASE_FIXTURE(Gpu, "stand-in: a graph replays what was captured") {
  int* data = upload(Ints{0});
  int* spare = allocate(1);
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  ok(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  ok(launch(1, 1, add, data, 5));
  ok(cudaMemsetAsync(spare, 0, 4, stream));
  ok(cudaStreamEndCapture(stream, &graph));
  ok(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  ok(cudaGraphDestroy(graph));
  CHECK(download(data, 1) == Ints{0});
  ok(cudaGraphLaunch(executable, other));
  ok(cudaGraphLaunch(executable, stream));
  CHECK(download(data, 1) == Ints{10});
  CHECK(stand_in::counters().kernel_launches == before.kernel_launches);
  CHECK(dies_with("uses freed memory", [&] {
    cudaFree(spare);
    cudaGraphLaunch(executable, stream);
  }));
  ok(cudaGraphExecDestroy(executable));
}

TEST_CASE_FIXTURE(Gpu, "stand-in: a capture forbids what CUDA's does") {
  int* data = allocate(1);
  const auto capture = [&](cudaStreamCaptureMode mode, const std::function<void()>& body) {
    ok(cudaStreamBeginCapture(stream, mode));
    body();
    cudaGraph_t graph = nullptr;
    const cudaError_t status = cudaStreamEndCapture(stream, &graph);
    if (graph != nullptr) ok(cudaGraphDestroy(graph));
    return status;
  };
  const auto local = cudaStreamCaptureModeThreadLocal;
  const auto spoiled = cudaErrorStreamCaptureInvalidated;
  const auto here = [&] { cudaMalloc(&memory.emplace_back(), 1); };
  const auto elsewhere = [&] { std::thread(here).join(); };
  CHECK(capture(local, here) == spoiled);
  CHECK(capture(cudaStreamCaptureModeRelaxed, here) == cudaSuccess);
  CHECK(capture(local, elsewhere) == cudaSuccess);
  CHECK(capture(cudaStreamCaptureModeGlobal, elsewhere) == spoiled);
  CHECK(capture(cudaStreamCaptureModeRelaxed, [&] { cudaStreamSynchronize(stream); }) == spoiled);
  ok(cudaEventRecord(event, other));
  CHECK(capture(local, [&] { cudaStreamWaitEvent(stream, event); }) == spoiled);

  for (const bool joins : {false, true}) {
    const cudaError_t status = capture(local, [&] {
      ok(cudaEventRecord(event, stream));
      ok(cudaStreamWaitEvent(other, event));
      ok(cudaMemsetAsync(data, 0, 4, other));
      ok(cudaEventRecord(event, other));
      if (joins) ok(cudaStreamWaitEvent(stream, event));
    });
    CHECK(status == (joins ? cudaSuccess : cudaErrorStreamCaptureUnjoined));
  }
  CHECK(cudaEventSynchronize(event) == cudaErrorCapturedEvent);
}

TEST_CASE_FIXTURE(Gpu, "stand-in: tests can take away devices and memory, and fail a call") {
  int count = 0;
  void* data = nullptr;
  {
    const stand_in::Scope none({.device_count = 0});
    CHECK(cudaGetDeviceCount(&count) == cudaErrorNoDevice);
  }
  const stand_in::Scope small({.memory_limit = 100});
  allocate<char>(60);
  CHECK(cudaMalloc(&data, 41) == cudaErrorMemoryAllocation);
  CHECK(cudaGetLastError() == cudaErrorMemoryAllocation);
  stand_in::fail_call(2);
  ok(cudaMalloc(&data, 40));
  ok(cudaFree(data));
  CHECK(cudaGetDeviceCount(&count) == cudaErrorUnknown);
  CHECK(stand_in::last_reason() == "cudaGetDeviceCount: made to fail");
  ok(cudaGetDeviceCount(&count));
  CHECK(count == 2);
  CHECK(stand_in::counters().misuses == before.misuses);
}

TEST_CASE_FIXTURE(Gpu, "stand-in: cuBLASLt multiplies, and holds callers to their promises") {
  cublasLtHandle_t handle = nullptr;
  cublasLtMatmulDesc_t operation = nullptr;
  cublasLtMatmulPreference_t preference = nullptr;
  cublasLtMatrixLayout_t tall = nullptr;
  cublasLtMatrixLayout_t square = nullptr;
  ok(cublasLtCreate(&handle));
  ok(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F_FAST_TF32, CUDA_R_32F));
  ok(cublasLtMatmulPreferenceCreate(&preference));
  CHECK(cublasLtMatrixLayoutCreate(&tall, CUDA_R_32F, 4, 2, 3) == CUBLAS_STATUS_INVALID_VALUE);
  ok(cublasLtMatrixLayoutCreate(&tall, CUDA_R_32F, 4, 2, 5));
  ok(cublasLtMatrixLayoutCreate(&square, CUDA_R_32F, 2, 2, 2));
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
    return cublasLtMatmulDescSetAttribute(operation, attribute, static_cast<const void*>(&value),
                                          sizeof value);
  };
  cublasLtMatmulHeuristicResult_t found{};
  const auto choose = [&] {
    int count = 0;
    cublasLtMatmulAlgoGetHeuristic(handle, operation, tall, tall, square, square, preference, 1,
                                   &found, &count);
    return count == 1;
  };
  const auto set_batches = [&](std::int32_t count, std::int64_t stride) {
    for (auto* layout : {tall, square}) {
      ok(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count, 4));
    }
    ok(cublasLtMatrixLayoutSetAttribute(square, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                        &stride, 8));
    REQUIRE(choose());
  };
  float* a = upload(Floats{1.0001F, 2, 3, 4, NAN, 5, 6, 7, 8});
  float* b = upload(Floats{1, 0, 0, 0, NAN, 0, 1, 0, 1});
  auto* d = allocate<float>(8);
  std::size_t bytes = 512;
  char* workspace = upload(std::vector<char>(bytes));
  const auto multiply = [&](float* result) {
    const float alpha = 2;
    const float beta = 0;
    return cublasLtMatmul(handle, operation, &alpha, a, tall, b, tall, &beta, result, square,
                          result, square, &found.algo, workspace, bytes, stream);
  };

  CHECK_FALSE(choose());  // The dimensions don't match yet.
  CHECK(set(CUBLASLT_MATMUL_DESC_TRANSA, true) == CUBLAS_STATUS_INVALID_VALUE);
  ok(set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T));
  ok(cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                          &bytes, sizeof bytes));
  REQUIRE(choose());
  ok(multiply(d));
  CHECK(download(d, 4) == Floats{2, 10, 12, 28});
  CHECK(download(workspace, 1)[0] != 0);
  CHECK(multiply(d + 1) == CUBLAS_STATUS_NOT_SUPPORTED);
  CHECK(dies_with("overlaps an operand", [&] { multiply(a); }));

  ok(set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS));
  ok(set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, upload(Floats{100, 200})));
  CHECK(multiply(d) == CUBLAS_STATUS_INVALID_VALUE);  // The algorithm is for another problem.
  set_batches(2, 3);
  CHECK(dies_with("batched product overlap", [&] { multiply(d); }));
  set_batches(2, 5);
  CHECK(multiply(d) == CUBLAS_STATUS_EXECUTION_FAILED);
  set_batches(2, 4);
  ok(multiply(d));
  ok(set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, nullptr));
  CHECK(download(d, 8) == Floats{102, 210, 112, 228, 102, 210, 112, 228});
  bytes = 256;
  CHECK(multiply(d) == CUBLAS_STATUS_INVALID_VALUE);
  const stand_in::Scope no_bias({.bias_epilogues = false});
  CHECK_FALSE(choose());

  for (auto* layout : {tall, square}) ok(cublasLtMatrixLayoutDestroy(layout));
  ok(cublasLtMatmulPreferenceDestroy(preference));
  ok(cublasLtMatmulDescDestroy(operation));
  ok(cublasLtDestroy(handle));
}

TEST_CASE_FIXTURE(Gpu, "stand-in: CUB scans, and sorts stably by the given bits") {
  int* out = allocate(65);
  run(2, 64, scan_twice, out, true);
  CHECK(download(out, 3) == Ints{1, 3, 6});
  CHECK(download(out + 63, 2) == Ints{2080, 2080});
  CHECK(dies_with("without a barrier", [&] { run(1, 64, scan_twice, out, false); }));

  using Longs = std::vector<std::int64_t>;
  auto* keys = upload(std::vector<std::uint64_t>{0x021, 0x120, 0x010, 0x200});
  auto* values = upload(Longs{0, 1, 2, 3});
  auto* sorted_keys = allocate<std::uint64_t>(4);
  auto* sorted = allocate<std::int64_t>(4);
  std::size_t bytes = 0;
  const auto sort = [&](void* scratch, std::int64_t* to) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, sorted_keys, values, to, 4, 4, 8,
                                           stream);
  };
  ok(sort(nullptr, nullptr));
  char* scratch = allocate<char>(bytes);
  ok(sort(scratch, sorted));
  CHECK(download(sorted, 4) == Longs{3, 2, 0, 1});
  CHECK(dies_with("overlap", [&] { sort(scratch, values); }));
  int* offsets = upload(Ints{0, 3, 4});
  ok(cub::DeviceSegmentedRadixSort::SortPairs(scratch, bytes, keys, sorted_keys, values, sorted, 4,
                                              2, offsets, offsets + 1, 4, 8, stream));
  CHECK(download(sorted, 4) == Longs{2, 0, 1, 3});
  --bytes;
  CHECK(sort(scratch, sorted) == cudaErrorInvalidValue);
}

TEST_CASE_FIXTURE(Gpu, "stand-in: cuDNN convolves, with algorithms that a caller must sift") {
  cudnnHandle_t handle = nullptr;
  cudnnTensorDescriptor_t xs = nullptr;
  cudnnTensorDescriptor_t ys = nullptr;
  cudnnFilterDescriptor_t ws = nullptr;
  cudnnConvolutionDescriptor_t window = nullptr;
  ok(cudnnCreate(&handle));
  ok(cudnnSetStream(handle, stream));
  ok(cudnnCreateTensorDescriptor(&xs));
  ok(cudnnCreateTensorDescriptor(&ys));
  ok(cudnnCreateFilterDescriptor(&ws));
  ok(cudnnCreateConvolutionDescriptor(&window));
  // One row of three pixels and two groups. The windows hold (padding, 0) and (1, 2).
  ok(cudnnSetTensor4dDescriptor(xs, CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT, 1, 2, 1, 3));
  ok(cudnnSetTensor4dDescriptor(ys, CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT, 1, 2, 1, 2));
  ok(cudnnSetFilter4dDescriptor(ws, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NHWC, 2, 1, 1, 2));
  ok(cudnnSetConvolution2dDescriptor(window, 0, 1, 1, 2, 1, 1, CUDNN_CROSS_CORRELATION,
                                     CUDNN_DATA_FLOAT));
  float* x = upload(Floats{1.0001F, 2, 3, 4, 5, 6});
  float* w = upload(Floats{10, 1, 100, 2});
  float* dy = upload(Floats{1, 2, 3, 4});
  auto* out = allocate<float>(6);
  char* workspace = allocate<char>(256);
  const float one = 1;
  const float zero = 0;
  const auto forward = [&](std::size_t bytes) {
    return cudnnConvolutionForward(handle, &one, xs, x, ws, w, window,
                                   CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, workspace,
                                   bytes, &zero, ys, out);
  };
  const auto backward = [&](cudnnConvolutionBwdDataAlgo_t algo) {
    ok(cudnnConvolutionBackwardData(handle, &one, ws, w, ys, dy, window, algo, workspace, 256,
                                    &zero, xs, out));
    return download(out, 6);
  };

  CHECK(forward(256) == CUDNN_STATUS_BAD_PARAM);  // The groups aren't set yet.
  ok(cudnnSetConvolutionGroupCount(window, 2));
  CHECK(forward(0) == CUDNN_STATUS_BAD_PARAM);
  ok(forward(256));
  CHECK(download(out, 4) == Floats{1, 4, 35, 412});
  ok(cudnnConvolutionBackwardFilter(handle, &one, xs, x, ys, dy, window,
                                    CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, workspace, 256, &zero, ws,
                                    out));
  CHECK(download(out, 4) == Floats{9, 16, 16, 28});
  ok(cudnnSetConvolutionMathType(window, CUDNN_FMA_MATH));
  ok(forward(256));
  CHECK(download(out, 1) == Floats{1.0001F});

  cudnnConvolutionBwdDataAlgoPerf_t found[3];
  int count = 0;
  ok(cudnnGetConvolutionBackwardDataAlgorithm_v7(handle, ws, ys, window, xs, 3, &count, found));
  REQUIRE(count == 3);
  CHECK(found[0].status == CUDNN_STATUS_NOT_SUPPORTED);
  CHECK(found[1].determinism == CUDNN_NON_DETERMINISTIC);
  const Floats first = backward(found[1].algo);
  CHECK(backward(found[1].algo) != first);
  CHECK(backward(found[2].algo) == Floats{1, 4, 30, 400, 3, 8});
  {
    const stand_in::Scope none({.cudnn_algorithms = false});
    CHECK(forward(256) == CUDNN_STATUS_NOT_SUPPORTED);
  }
  ok(cudnnSetTensor4dDescriptor(ys, CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT, 1, 2, 1, 3));
  CHECK(forward(256) == CUDNN_STATUS_BAD_PARAM);

  for (auto* tensor : {xs, ys}) ok(cudnnDestroyTensorDescriptor(tensor));
  ok(cudnnDestroyFilterDescriptor(ws));
  ok(cudnnDestroyConvolutionDescriptor(window));
  ok(cudnnDestroy(handle));
}
