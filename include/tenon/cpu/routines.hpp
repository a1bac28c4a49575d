// Gathers, scatters, running sums and ranks. Each works along one axis. If that isn't the last, it
// takes a stretch of the last axis with it, in vectors.
#pragma once

#include <algorithm>
#include <cstdint>
#include <tenon/cpu/ctc.hpp>
#include <tenon/cpu/threads.hpp>
#include <tenon/cpu/tile.hpp>
#include <tenon/kernel/scalar.hpp>
#include <tenon/ops/order.hpp>

namespace tenon::detail::inline TENON_DETAIL_ISA {

/// A task's part of an argument: `step` leads along the routine's axis, and `across` to the next of
/// the columns.
template <class T>
struct Lines {
  T* data;
  Index step;
  Index across;

  T& operator()(Index position, Index column) const {
    return data[position * step + column * across];
  }
};

/// Columns that one task takes, at most.
inline constexpr Index line_columns = 256;

class LineTask {
 public:
  Index length;  // along the axis
  Index columns = 1;

  /// Calls `work` with each task of the argument whose shape is walked.
  template <std::invocable<const LineTask&> Work>
  static void for_all(const Launch& launch, int walked, int threads, const Work& work) {
    const Index* extent = launch.shapes[walked].extent;
    Index tasks = 1;
    double elements = 1;
    for (int axis = 0; axis < max_rank; ++axis) {
      tasks *= tasks_along(launch, extent, axis);
      elements *= static_cast<double>(extent[axis]);
    }
    share_tasks(threads, tasks, 8 * elements, [&](Index first, Index last, int) {
      if (first == last) return;
      LineTask task(launch, extent, first);
      for (Index left = last - first; left > 0; --left, task.advance()) work(task);
    });
  }

  template <class T>
  Lines<T> lines(int argument) const {
    const Index* stride = launch_.arguments[argument].stride;
    T* first = launch_.first<T>(argument);
    for (int axis = 0; axis < max_rank; ++axis) first += index_[axis] * stride[axis];
    return {first, stride[launch_.axis], stride[column_axis]};
  }

 private:
  LineTask(const Launch& launch, const Index* extent, Index task)
      : length(extent[launch.axis]), launch_(launch), extent_(extent) {
    for (int axis = 0; axis < max_rank; ++axis) {
      const Index count = tasks_along(launch, extent, axis);
      index_[axis] = task % count * step_along(axis);
      task /= count;
    }
    count_columns();
  }

  /// To the next task. A short line takes less time than the constructor's divisions.
  void advance() {
    for (int axis = 0; axis < max_rank; ++axis) {
      if (axis == launch_.axis) continue;
      index_[axis] += step_along(axis);
      if (index_[axis] < extent_[axis]) break;
      index_[axis] = 0;
    }
    count_columns();
  }

  void count_columns() {
    if (launch_.axis != column_axis)
      columns = std::min(line_columns, extent_[column_axis] - index_[column_axis]);
  }

  static Index step_along(int axis) { return axis == column_axis ? line_columns : 1; }

  static Index tasks_along(const Launch& launch, const Index* extent, int axis) {
    return axis == launch.axis ? 1 : divide_up(extent[axis], step_along(axis));
  }

  const Launch& launch_;
  const Index* extent_;
  Index index_[max_rank];
};

/// Sets each `to` to `combine(to, from)`, for consecutive elements.
template <class T, class Combine>
TENON_DETAIL_SHARED void combine_row(T* to, const T* from, Index count, Combine combine) {
  Index i = 0;
  for (; i + lane_count <= count; i += lane_count)
    combine(Lanes<T>::load(to + i), Lanes<T>::load(from + i)).store(to + i);
  if (const auto rest = static_cast<int>(count - i); rest > 0) {
    combine(Lanes<T>::load(to + i, rest), Lanes<T>::load(from + i, rest)).store(to + i, rest);
  }
}

template <class T>
void run_routine(RoutineKernel<Gather, T, T, std::int64_t>, const Launch& launch, int threads) {
  const Index extent = launch.shapes[1].extent[launch.axis];
  LineTask::for_all(launch, 0, threads, [&](const LineTask& task) {
    const auto result = task.lines<T>(0);
    const auto table = task.lines<const T>(1);
    const auto indices = task.lines<const std::int64_t>(2);
    const bool whole_rows = task.columns > 1 && indices.across == 0 && table.across == 1;
    for (Index i = 0; i < task.length; ++i) {
      if (whole_rows && is_position(indices(i, 0), extent)) {
        std::copy_n(&table(indices(i, 0), 0), task.columns, &result(i, 0));
        continue;
      }
      for (Index j = 0; j < task.columns; ++j)
        result(i, j) = is_position(indices(i, j), extent) ? table(indices(i, j), j) : T{};
    }
  });
}

template <class Op, class T>
  requires(Op::kind == Kind::scatter)
void run_routine(RoutineKernel<Op, T, std::int64_t, T>, const Launch& launch, int threads) {
  const Index extent = launch.shapes[0].extent[launch.axis];
  const auto combine = [](auto old, auto value) {
    return std::same_as<Op, ScatterAdd> ? old + value : value;
  };
  LineTask::for_all(launch, 1, threads, [&](const LineTask& task) {
    const auto table = task.lines<T>(0);
    const auto indices = task.lines<const std::int64_t>(1);
    const auto values = task.lines<const T>(2);
    const bool whole_rows =
        task.columns > 1 && indices.across == 0 && table.across == 1 && values.across == 1;
    for (Index i = 0; i < task.length; ++i) {
      for (Index j = 0; j < (whole_rows ? 1 : task.columns); ++j) {
        if (!is_position(indices(i, j), extent)) continue;
        T& target = table(indices(i, j), j);
        if (whole_rows) {
          combine_row(&target, &values(i, 0), task.columns, combine);
        } else {
          target = combine(Scalar<T>(target), Scalar<T>(values(i, j))).value;
        }
      }
    }
  });
}

template <class T>
void run_routine(RoutineKernel<RunningSum, T, T>, const Launch& launch, int threads) {
  using Total = std::conditional_t<std::floating_point<T>, double, T>;
  LineTask::for_all(launch, 0, threads, [&](const LineTask& task) {
    const auto result = task.lines<T>(0);
    const auto x = task.lines<const T>(1);
    for (Index j = 0; j < task.columns; j += x.across == 1 ? lane_count : 1) {
      const auto count = static_cast<int>(std::min<Index>(lane_count, task.columns - j));
      if (x.across == 1 && count > 1) {
        Lanes<Total> total(Total{0});
        for (Index i = 0; i < task.length; ++i) {
          total = total + Lanes<Total>::from(Lanes<T>::load(&x(i, j), count));
          Lanes<T>::from(total).store(&result(i, j), count);
        }
        continue;
      }
      Scalar<Total> total(Total{0});
      for (Index i = 0; i < task.length; ++i) {
        total = total + Scalar<Total>(x(i, j));
        result(i, j) = static_cast<T>(total.value);
      }
    }
  });
}

/// The result is a heap of the best so far, with the worst of them on top.
template <std::derived_from<RankGreatest> Op, class T>
void run_routine(RoutineKernel<Op, std::int64_t, T>, const Launch& launch, int threads) {
  const Index count = launch.shapes[0].extent[column_axis];
  if (count == 0) return;
  LineTask::for_all(launch, 1, threads, [&](const LineTask& task) {
    std::int64_t* best = task.lines<std::int64_t>(0).data;
    const auto x = task.lines<const T>(1);
    const auto is_nan = [](T a) { return !Scalar<T>(a).equals(Scalar<T>(a)).value; };
    const auto greater = [&](T a, T b) { return a > b || (is_nan(a) && !is_nan(b)); };
    const auto better = [&](T a, T b) {
      return std::same_as<Op, RankGreatest> ? greater(a, b) : greater(b, a);
    };
    const auto comes_first = [&](Index a, Index b) {
      return better(x(a, 0), x(b, 0)) || (a < b && !better(x(b, 0), x(a, 0)));
    };
    for (Index i = 0; i < count; ++i) best[i] = i;
    std::make_heap(best, best + count, comes_first);
    for (Index i = count; i < task.length; ++i) {
      if (!better(x(i, 0), x(best[0], 0))) continue;
      std::pop_heap(best, best + count, comes_first);
      best[count - 1] = i;
      std::push_heap(best, best + count, comes_first);
    }
    std::sort_heap(best, best + count, comes_first);
  });
}

}  // namespace tenon::detail::inline TENON_DETAIL_ISA
