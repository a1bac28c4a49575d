// Reductions. How they are split depends on the shape alone, and no atomics are used, so a result
// is the same in every run.
#pragma once

#include <bit>
#include <tenon/cuda/combine.cuh>
#include <tenon/cuda/map.cuh>
#include <tenon/ops/reduce.hpp>

namespace tenon::detail::gpu {

/// How threads share a reduction. Within a block they go over `apart` results, then along `span`
/// items, then over further results. The items are dealt out to `parts` blocks.
struct ReduceLayout {
  Box kept;
  Box reduced;
  Index results;
  Index length;
  bool is_flat;
  int apart = 1;
  int span;
  Index parts = 1;

  ReduceLayout(const Launch& launch, bool may_split) : is_flat(Box::of(launch.extent).is_flat()) {
    for (int axis = 0; axis < max_rank; ++axis)
      (has_axis(launch.reduced, axis) ? reduced : kept).extent[axis] = launch.extent[axis];
    results = kept.count();
    length = reduced.count();
    // Neighbouring threads read neighbouring columns. Eight floats fill a sector of the cache.
    if (kept.extent[column_axis] > 1)
      apart = threads_for(results, results < 4096 ? 8 : warp_threads);
    span = threads_for(std::max(length / 4, std::min<Index>(length, warp_threads)),
                       block_threads / apart);
    // About as many blocks as a large GPU holds at once.
    if (may_split && results > 0)
      parts = std::max(std::min(1024 / blocks(), length / (Index{span} * 16)), Index{1});
  }

  Index blocks() const { return divide_up(results, block_threads / span); }

 private:
  static int threads_for(Index items, int most) {
    return static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::min<Index>(items, most))));
  }
};

/// Floats are summed in double, as on the CPU.
template <class Op, class T>
using TotalOf = std::conditional_t<std::same_as<Op, Sum> && std::floating_point<T>, double, T>;

template <class Op, class Item, class Result, class Prologue>
struct Reducing {
  using Total = TotalOf<Op, Item>;
  using Combine = typename Op::Combine;
  using Stored = Result;

  BoundBody<Prologue> prologue;
  ReduceLayout layout;
  View<Result> results;  // dense
  Total* partial;        // [parts, results], if there are several parts

  template <int Rank>
  TENON_DETAIL_SHARED Total fold(const Place& kept, Index first) const {
    Total total = Op::template identity<Total>;
    for (Index i = first; i < layout.length; i += layout.span * layout.parts) {
      Place place = layout.reduced.place<Rank>(i);
      for (int axis = 0; axis < max_rank; ++axis)
        place.at[axis] = axis < Rank ? place.at[axis] + kept.at[axis] : 0;
      Item item{};
      prologue(place, &item);
      total = combined<Combine>(total, static_cast<Total>(item));
    }
    return total;
  }
};

/// `Work` is a Reducing. nvcc would misspell an op that is a kernel's own template argument.
template <class Work>
__global__ void __launch_bounds__(block_threads, 1)
    reduce_blocks(const __grid_constant__ Work work) {
  using Total = typename Work::Total;
  const ReduceLayout& layout = work.layout;
  const int thread = thread_in_block();
  const int along = thread / layout.apart % layout.span;
  const int in_block = thread / (layout.apart * layout.span) * layout.apart + thread % layout.apart;
  const Index result = Index{blockIdx.x} * (block_threads / layout.span) + in_block;
  const bool has_result = result < layout.results;
  const Place kept = layout.kept.place(has_result ? result : 0);

  const Index first = has_result ? Index{blockIdx.y} * layout.span + along : layout.length;
  Total total = layout.is_flat ? work.template fold<2>(kept, first)
                               : work.template fold<max_rank>(kept, first);
  total = combine_threads<typename Work::Combine>(total, layout.span, layout.apart);
  if (!has_result || along != 0) return;
  if (layout.parts == 1) {
    work.results[kept] = static_cast<typename Work::Stored>(total);
  } else {
    work.partial[blockIdx.y * layout.results + work.results.offset(kept)] = total;
  }
}

template <class Op, class Item, class Result, class Prologue>
void launch_reduction(const Queue& queue, const Launch& launch, const ReduceLayout& layout,
                      TotalOf<Op, Item>* partial) {
  queue.launch(&reduce_blocks<Reducing<Op, Item, Result, Prologue>>, layout.blocks(), layout.parts,
               {BoundBody<Prologue>(launch), layout, View<Result>::of(launch, 0), partial});
}

template <class Op, class T, class Prologue>
void reduce(Queue& queue, const Launch& launch) {
  using Total = TotalOf<Op, T>;
  const ReduceLayout layout(launch, true);
  Total* partial =
      layout.parts == 1 ? nullptr : queue.scratch<Total>(layout.parts * layout.results);
  gpu::launch_reduction<Op, T, T, Prologue>(queue, launch, layout, partial);
  if (partial == nullptr) return;

  const Argument arguments[]{{launch.arguments[0].base, launch.arguments[0].offset, {1}},
                             {reinterpret_cast<std::byte*>(partial), 0, {1, layout.results}}};
  Launch of_parts{arguments, 2, axis_bit(row_axis)};
  of_parts.extent[column_axis] = layout.results;
  of_parts.extent[row_axis] = layout.parts;
  gpu::launch_reduction<Op, Total, T, Body<Load<Total, 1, Access::unit>, Yield<Total, 0>>>(
      queue, of_parts, ReduceLayout(of_parts, false), nullptr);
}

}  // namespace tenon::detail::gpu
