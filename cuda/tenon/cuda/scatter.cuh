// Scatters. They use no atomics, whose order would differ from run to run: the values that meet in
// one element are brought together by sorting their indices.
#pragma once

#include <bit>
#include <cmath>
#include <tenon/cuda/combine.cuh>
#include <tenon/cuda/sorting.cuh>
#include <tenon/kernel/kernel.hpp>
#include <tenon/ops/gather.hpp>

namespace tenon::detail::gpu {

/// A scatter's arguments. As a kernel's work, it gives a thread each line.
template <class Op, class T>
struct Scattering {
  Lines<T> table;
  Lines<const Index> indices;
  Lines<const T> values;
  Index extent;  // of the table
  Index length;  // of the others

  TENON_DETAIL_SHARED static T take(T old, T value) {
    if constexpr (std::same_as<Op, ScatterAdd>) {
      return combined<Add>(old, value);
    } else {
      return value;
    }
  }

  /// A table that is put into may hold nothing yet.
  TENON_DETAIL_SHARED void deliver(const Place& line, Index index, T value) const {
    T& target = table(line, index);
    target = std::same_as<Op, ScatterAdd> ? take(target, value) : value;
  }

  TENON_DETAIL_SHARED void operator()(const Place& line) const {
    for (Index i = 0; i < length; ++i) {
      const Index index = indices(line, i);
      if (is_position(index, extent)) deliver(line, index, values(line, i));
    }
  }
};

/// Keys that sort by line and then by index, with those out of range last.
struct KeyingIndices {
  View<const Index> indices;
  Lines<std::uint64_t> keys;  // dense, with the routine's axis innermost
  Index* positions;
  Index extent;
  Index length;
  int axis;

  TENON_DETAIL_SHARED void operator()(const Place& place) const {
    const Index start = keys.starts.offset(place);
    const Index position = place.along(axis);
    const Index index = is_position(indices[place], extent) ? indices[place] : extent;
    keys(place, position) = static_cast<std::uint64_t>(start / length * (extent + 1) + index);
    positions[start + position] = position;
  }
};

/// The thread at the head of a run of equal indices adds it up. So that a long run doesn't keep it
/// long, lines are cut into chunks, and what each chunk begins with is added up beforehand.
template <class Op, class T>
struct ScatteringRuns {
  Scattering<Op, T> scatter;
  Lines<const std::uint64_t> keys;  // sorted
  Lines<const Index> positions;
  Lines<T> chunk_starts;
  Index chunk;
  int axis;
  bool prepares;  // Then a place is that of a chunk.

  TENON_DETAIL_SHARED void operator()(const Place& place) const {
    const Index at = place.along(axis);
    if (prepares) {
      chunk_starts(place, at) = run_from(place, at * chunk);
      return;
    }
    const std::uint64_t key = keys(place, at);
    if (at > 0 && keys(place, at - 1) == key) return;
    const Index index = scatter.indices(place, positions(place, at));
    if (!is_position(index, scatter.extent)) return;
    T total = run_from(place, at);
    for (Index i = at / chunk + 1; i * chunk < scatter.length && keys(place, i * chunk) == key; ++i)
      total = scatter.take(total, chunk_starts(place, i));
    scatter.deliver(place, index, total);
  }

  /// Up to the end of the run, or of the chunk.
  TENON_DETAIL_SHARED T run_from(const Place& line, Index first) const {
    const Index end = (first / chunk + 1) * chunk;
    T total = scatter.values(line, positions(line, first));
    for (Index i = first + 1; i < end && i < scatter.length && keys(line, i) == keys(line, first);
         ++i)
      total = scatter.take(total, scatter.values(line, positions(line, i)));
    return total;
  }
};

template <class Op, class T>
void scatter_sorted(Queue& queue, const Launch& launch, const Scattering<Op, T>& scatter) {
  const int axis = launch.axis;
  const Box box = Box::of(launch.shapes[1].extent);
  // Lines that share their indices, as the columns of an embedding do, are sorted once.
  const auto indices = View<const Index>::of(launch, 1);
  Box distinct = box.with(axis, 1);
  for (int other = 0; other < max_rank; ++other) {
    if (indices.stride[other] == 0) distinct.extent[other] = 1;
  }
  const auto by_line = [&]<class U>(U* first) {
    auto view = View<U>::dense(first, distinct);
    for (Index& stride : view.stride) stride *= scatter.length;
    view.stride[axis] = 1;
    return Lines<U>(view, axis);
  };

  const Sorting<T> sorting(queue, distinct.count() * scatter.length);
  gpu::for_each_place(queue, distinct.with(axis, scatter.length),
                      KeyingIndices{indices, by_line(sorting.keys), sorting.positions,
                                    scatter.extent, scatter.length, axis});
  const auto most = static_cast<std::uint64_t>(distinct.count() * (scatter.extent + 1));
  sorting.sort(queue, static_cast<int>(std::bit_width(most)));

  const auto chunk = static_cast<Index>(std::sqrt(static_cast<double>(scatter.length)));
  const Box chunks = box.with(axis, divide_up(scatter.length, chunk));
  ScatteringRuns<Op, T> runs{scatter,
                             by_line(static_cast<const std::uint64_t*>(sorting.sorted_keys)),
                             by_line(static_cast<const Index*>(sorting.sorted_positions)),
                             {View<T>::dense(queue.scratch<T>(chunks.count()), chunks), axis},
                             chunk,
                             axis,
                             true};
  gpu::for_each_place(queue, chunks, runs);
  runs.prepares = false;
  gpu::for_each_place(queue, box, runs);
}

template <class Op, class T>
  requires(Op::kind == Kind::scatter)
void run_routine(RoutineKernel<Op, T, std::int64_t, T>, Queue& queue, const Launch& launch) {
  const Box box = Box::of(launch.shapes[1].extent);
  if (box.count() == 0) return;
  const Scattering<Op, T> scatter{{launch, 0},
                                  {launch, 1},
                                  {launch, 2},
                                  launch.shapes[0].extent[launch.axis],
                                  box.extent[launch.axis]};
  if (scatter.length <= 32) {
    gpu::for_each_place(queue, box.with(launch.axis, 1), scatter);
  } else {
    gpu::scatter_sorted(queue, launch, scatter);
  }
}

}  // namespace tenon::detail::gpu
