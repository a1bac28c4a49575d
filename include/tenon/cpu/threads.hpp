// Shares tasks among OpenMP threads. Without OpenMP, the calling thread does them all.
#pragma once

#include <concepts>
#include <tenon/cpu/floating_point_mode.hpp>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace tenon::detail::inline TENON_DETAIL_ISA {

/// Does the tasks from `first` up to `last` on the thread of that number.
using Tasks = void (*)(const void* context, Index first, Index last, int thread);

inline void run_team([[maybe_unused]] int threads, Index count, Tasks tasks, const void* context) {
#ifdef _OPENMP
  const unsigned mode = floating_point_mode();
#pragma omp parallel num_threads(threads)
  {
    const FloatingPointMode same_as_caller(mode);
    const Index team = omp_get_num_threads();
    const int thread = omp_get_thread_num();
    tasks(context, count * thread / team, count * (thread + 1) / team, thread);
  }
#else
  tasks(context, 0, count, 0);
#endif
}

/// Waking a team takes about as long as this many operations on a lane.
inline constexpr Index parallel_work = Index{1} << 19;

/// `work` estimates the operations of all tasks together. A task's result must not depend on how
/// tasks are shared.
template <std::invocable<Index, Index, int> Function>
void share_tasks(int threads, Index count, double work, const Function& function) {
  if (threads == 1 || count < 2 || work < static_cast<double>(parallel_work)) {
    function(0, count, 0);
    return;
  }
  const Tasks tasks = [](const void* context, Index first, Index last, int thread) {
    (*static_cast<const Function*>(context))(first, last, thread);
  };
  run_team(threads, count, tasks, &function);
}

}  // namespace tenon::detail::inline TENON_DETAIL_ISA
