// What a device policy provides.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <tenon/compile/fuse.hpp>
#include <tenon/kernel/kernel.hpp>
#include <tenon/kernel/launch.hpp>
#include <tenon/ops/gather.hpp>
#include <tenon/ops/window.hpp>
#include <tenon/runtime/group.hpp>

namespace tenon {

struct ModelOptions {
  /// Fixes the initial weights and all random draws.
  std::uint64_t seed = 0;
  /// Results don't depend on it.
  int threads = 1;
  /// Models that differ only in this have the same initial weights, but draw other random numbers.
  std::uint64_t rank = 0;

  // These three are for GPUs, and Cpu passes over them.
  /// Which of the machine's GPUs.
  int device_index = 0;
  /// Lets products and convolutions round their floats to 10 bits, for speed.
  bool allow_tf32 = false;
  /// Whether a run whose sizes repeat is recorded once and then replayed.
  bool replay = true;

  /// The ranks that a graph with a DataParallel optimizer trains on. By default, `world()`.
  std::optional<Group> group{};
};

namespace detail {

using SampleMap = MapKernel<Body<Given<float, 0>, Store<float, 1, Access::unit, 0>>>;
using SampleReduce = ReduceKernel<Sum, float, Body<Given<float, 1>, Yield<float, 0>>>;
using Storing = Body<Product<float>, Store<float, 2, Access::unit, 0>>;
using SampleConvolution = ConvolutionKernel<Convolve, float, Storing>;
using SamplePooling = PoolingKernel<WindowMax, float, Storing>;
using SampleRoutine = RoutineKernel<Gather, float, float, std::int64_t>;
using SampleMatMul = MatMulKernel<float, 1, 1, 1, Access::unit, Storing>;

}  // namespace detail

/// Memory, copies, and a launcher for each kind of kernel. Copies and kernels are carried out in
/// order, but may still be under way until `wait` returns, or the device is destroyed.
template <class D>
concept Device = std::copyable<D> && std::constructible_from<D, ModelOptions> &&
                 requires(D device, const D& view, typename D::Memory memory, std::byte* there,
                          void* here, std::size_t bytes, const detail::Launch& launch) {
                   { D::epilogues } -> std::convertible_to<Epilogues>;
                   // Whether kernels can use the program's own memory, so that feeds need no copy.
                   { D::shares_host_memory } -> std::convertible_to<bool>;

                   // Memory owns what it points to, and is null if there was no room.
                   { device.allocate(bytes) } -> std::same_as<typename D::Memory>;
                   { memory.get() } -> std::same_as<std::byte*>;
                   device.upload(there, here, bytes);
                   view.download(here, there, bytes);
                   // Between two places of any devices of this type.
                   device.copy(there, there, bytes);
                   view.wait();

                   // Does now whatever would allocate during a first run.
                   device.prepare();
                   // A guard that lives as long as a run's kernels are launched.
                   device.enter();
                   device.launch(detail::SampleMap{}, launch);
                   device.launch(detail::SampleReduce{}, launch);
                   device.launch(detail::SampleMatMul{}, launch);
                   device.launch(detail::SampleConvolution{}, launch);
                   device.launch(detail::SamplePooling{}, launch);
                   device.launch(detail::SampleRoutine{}, launch);
                 };

/// A device that works through a queue while the host goes on. A run on it returns when its outputs
/// have arrived, and its kernels are replayed from recordings. All calls but the first come after
/// `enter`.
template <class D>
concept QueuedDevice = Device<D> && !D::shares_host_memory &&
                       requires(D device, const typename D::Recording recording, std::byte* there,
                                void* here, std::size_t bytes, void (*launches)()) {
                         // Like `upload`, but it takes its 8 bytes or fewer at the call.
                         device.upload_number(there, here, bytes);

                         // Begins a run that sends so many bytes, and fetches so many.
                         device.begin_transfers(bytes, bytes);
                         device.send(there, here, bytes);
                         device.fetch(here, there, bytes);
                         // Waits for what `send`, `fetch` and `copy` do to the caller's data, not
                         // for later kernels.
                         device.finish_transfers();

                         // Finds the memory that the launches need, and carries out none.
                         device.rehearse(launches);
                         // Changes when that memory moves, which spoils all recordings.
                         { device.generation() } -> std::same_as<int>;
                         { device.record(launches) } -> std::same_as<typename D::Recording>;
                         device.replay(recording);
                       };

}  // namespace tenon
