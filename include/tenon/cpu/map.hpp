// The loops of an element-wise kernel.
#pragma once

#include <algorithm>
#include <tenon/cpu/outer_axes.hpp>
#include <tenon/cpu/threads.hpp>
#include <tenon/cpu/tile.hpp>

namespace tenon::detail::inline TENON_DETAIL_ISA {

inline constexpr Index map_task_elements = 4096;

/// `cost` is the number of instructions in the body.
inline void run_map(const Launch& launch, Tile body, int cost, int threads) {
  const Index columns = launch.extent[column_axis];
  const Index rows = launch.extent[row_axis];
  const Index outer = OuterAxes::count(launch);
  if (outer == 1 && (threads == 1 || rows * columns < parallel_work / cost)) {
    body(launch.arguments, {0, rows, 0, columns, nullptr, 0});
    return;
  }
  if (columns == 0) return;
  const Index task_rows = divide_up(map_task_elements, columns);
  const Index across = divide_up(columns, map_task_elements);
  const Index down = divide_up(rows, task_rows);
  const double work = static_cast<double>(outer * rows * columns) * cost;
  share_tasks(threads, outer * down * across, work, [&](Index first, Index last, int) {
    OuterAxes arguments(launch);
    for (Index task = first; task < last; ++task) {
      const Index column = task % across * map_task_elements;
      const Index row = task / across % down * task_rows;
      body(arguments.at(task / across / down),
           {row, std::min(task_rows, rows - row), column,
            std::min(map_task_elements, columns - column), nullptr, 0});
    }
  });
}

}  // namespace tenon::detail::inline TENON_DETAIL_ISA
