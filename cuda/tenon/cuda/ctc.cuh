// CTC, with a block for each item and threads along its labels. kernel/ctc_odds.hpp has the method.
#pragma once

#include <tenon/cuda/combine.cuh>
#include <tenon/kernel/ctc.hpp>
#include <tenon/kernel/ctc_odds.hpp>
#include <tenon/kernel/kernel.hpp>
#include <tenon/ops/compare.hpp>
#include <tenon/ops/ctc.hpp>

namespace tenon::detail::gpu {

/// What a Launch points to, as a kernel's parameter.
class CtcArguments {
 public:
  explicit CtcArguments(const Launch& launch) {
    std::copy_n(launch.arguments, launch.count, arguments_);
    std::copy_n(launch.shapes, launch.count, shapes_);
  }

  TENON_DETAIL_SHARED Launch launch() const {
    Launch launch;
    launch.arguments = arguments_;
    launch.shapes = shapes_;
    return launch;
  }

 private:
  Argument arguments_[CtcItem<float>::factor_argument + 1]{};
  Extents shapes_[CtcItem<float>::factor_argument + 1]{};
};

template <class T>
class CtcBlock {
 public:
  __device__ CtcBlock(const Launch& launch, Index item)
      : item_(launch, item), all_frames_(CtcItem<T>::all_frames(launch)) {}

  __device__ void forward(const CtcStates<T>& table, Index width) const {
    fill(table, width, 0, all_frames_, 0);
    // The states live in the table's last frame.
    fill(table, width, all_frames_, all_frames_ + 1, Odds::impossible);
    T* blank = table.blanks(all_frames_);
    T* label = table.labels(all_frames_);
    if (threadIdx.x == 0) blank[0] = 0;
    __syncthreads();
    double offset = 0;
    for (Index frame = 0; frame < item_.frames; ++frame) {
      advance(frame, blank, label, table);
      if (frame % 16 == 15) offset += recentre(blank, label);
    }
    const auto end = Odds::log_add(V(blank[item_.labels]), V(label[item_.labels]));
    __syncthreads();
    fill(table, width, all_frames_, all_frames_ + 1, 0);
    if (threadIdx.x != 0) return;
    blank[0] = static_cast<T>(0 - offset - end.total.value);
    label[0] = end.odds.value;
  }

  __device__ void backward(const CtcStates<T>& table, const CtcStates<T>& states,
                           Index width) const {
    fill(states, width, 0, all_frames_, 0);
    if (item_.frames == 0) return;
    if (threadIdx.x == 0) {
      const auto end = Odds::split(V(1), V(*table.labels(all_frames_)));
      states.blanks(item_.frames - 1)[item_.labels] = end.first.value;
      states.labels(item_.frames - 1)[item_.labels] = end.second.value;
    }
    for (Index frame = item_.frames - 1; frame > 0; --frame) {
      __syncthreads();
      for (Index j = thread_in_block(); j <= item_.labels; j += block_threads)
        retreat(frame, j, table, states);
    }
  }

  /// One frame's `row`. The thread of a class's first label adds up all its labels.
  __device__ void classes(Index frame, const CtcStates<T>& states, T factor, T* row,
                          Index count) const {
    for (Index i = thread_in_block(); i < count; i += block_threads) row[i] = 0;
    if (frame >= item_.frames || factor == 0) return;
    __syncthreads();
    const auto class_of = [&](Index j) { return j == 0 ? item_.blank : item_.label(j); };
    for (Index j = thread_in_block(); j <= item_.labels; j += block_threads) {
      const Index own = class_of(j);
      T total = 0;
      bool is_first = true;
      for (Index other = 0; is_first && other <= item_.labels; ++other) {
        const bool same = class_of(other) == own;
        is_first = !same || other >= j;
        if (j == 0) total += states.blanks(frame)[other];
        if (j > 0 && same) total += states.labels(frame)[other];
      }
      if (is_first) row[own] = factor * total;
    }
  }

 private:
  using V = Scalar<T>;
  using Odds = CtcOdds<V>;

  __device__ static void fill(const CtcStates<T>& states, Index width, Index first, Index end,
                              T value) {
    for (Index i = first * width + thread_in_block(); i < end * width; i += block_threads)
      states.blanks(i / width)[i % width] = states.labels(i / width)[i % width] = value;
    __syncthreads();
  }

  /// From the last labels to the first, so that each thread reads states that are still the old
  /// ones.
  __device__ void advance(Index frame, T* blank, T* label, const CtcStates<T>& table) const {
    for (Index first = item_.labels / block_threads * block_threads; first >= 0;
         first -= block_threads) {
      const Index j = first + thread_in_block();
      typename Odds::Sum done{};
      typename Odds::Sum next{};
      if (j <= item_.labels) done = Odds::log_add(V(blank[j]), V(label[j]));
      if (j < item_.labels)
        next = Odds::log_add(V(label[j + 1]), item_.repeats(j + 1) ? V(blank[j]) : done.total);
      __syncthreads();
      if (j <= item_.labels) {
        blank[j] = done.total.value + item_.score(frame, item_.blank);
        table.blanks(frame)[j] = done.odds.value;
      }
      if (j < item_.labels) {
        label[j + 1] = next.total.value + item_.score(frame, item_.label(j + 1));
        table.labels(frame)[j + 1] = next.odds.value;
      }
    }
    __syncthreads();
  }

  /// The probabilities of the states (0, j) and (1, j) at `frame` - 1, from those at `frame`.
  __device__ void retreat(Index frame, Index j, const CtcStates<T>& table,
                          const CtcStates<T>& states) const {
    const auto shares_of_label = [&](Index at) {
      return Odds::split(V(states.labels(frame)[at]), V(table.labels(frame)[at]));
    };
    const T entered = j < item_.labels ? shares_of_label(j + 1).second.value : 0;
    const T stayed = j > 0 ? shares_of_label(j).first.value : 0;
    const bool repeats = j < item_.labels && item_.repeats(j + 1);
    const auto done = Odds::split(V(states.blanks(frame)[j] + (repeats ? 0 : entered)),
                                  V(table.blanks(frame)[j]));
    states.blanks(frame - 1)[j] = done.first.value + (repeats ? entered : 0);
    states.labels(frame - 1)[j] = stayed + done.second.value;
  }

  /// Takes the greatest state out of all, so that they keep their digits over many frames.
  __device__ T recentre(T* blank, T* label) const {
    __shared__ T of_all;
    T greatest = Odds::impossible;
    for (Index j = thread_in_block(); j <= item_.labels; j += block_threads)
      greatest = combined<Maximum>(greatest, combined<Maximum>(blank[j], label[j]));
    greatest = combine_threads<Maximum>(greatest, block_threads, 1);
    if (threadIdx.x == 0) of_all = greatest > Odds::impossible ? greatest : 0;
    __syncthreads();
    for (Index j = thread_in_block(); j <= item_.labels; j += block_threads) {
      blank[j] -= of_all;
      label[j] -= of_all;
    }
    __syncthreads();
    return of_all;
  }

  CtcItem<T> item_;
  Index all_frames_;
};

enum class CtcPass : std::uint8_t { forward, backward, classes };

/// The last pass has a block for each frame too.
template <CtcPass Pass, class T>
__global__ void __launch_bounds__(block_threads, 1)
    ctc_blocks(const __grid_constant__ CtcArguments arguments) {
  using Item = CtcItem<T>;
  const Launch launch = arguments.launch();
  const Index item = blockIdx.x % Item::items(launch);
  const CtcBlock<T> block(launch, item);
  if constexpr (Pass == CtcPass::forward) {
    block.forward({launch, 0, item}, launch.shapes[0].extent[0]);
  } else if constexpr (Pass == CtcPass::backward) {
    block.backward({launch, Item::table_argument, item}, {launch, 0, item},
                   launch.shapes[0].extent[0]);
  } else {
    const Index frame = blockIdx.x / Item::items(launch);
    block.classes(
        frame, {launch, Item::table_argument, item},
        *Item::template of_item<T>(launch, Item::factor_argument, 0, item),
        Item::template of_item<T>(launch, 0, 1, item) + frame * launch.arguments[0].stride[2],
        Item::classes(launch));
  }
}

template <std::derived_from<CtcRoutine> Op, class T, class... Operands>
void run_routine(RoutineKernel<Op, T, Operands...>, Queue& queue, const Launch& launch) {
  constexpr CtcPass later = std::same_as<Op, CtcBackward> ? CtcPass::backward : CtcPass::classes;
  constexpr CtcPass pass = std::same_as<Op, CtcForward> ? CtcPass::forward : later;
  const Index frames = pass == CtcPass::classes ? CtcItem<T>::all_frames(launch) : 1;
  queue.launch(&ctc_blocks<pass, T>, CtcItem<T>::items(launch) * frames, 1, CtcArguments(launch));
}

}  // namespace tenon::detail::gpu
