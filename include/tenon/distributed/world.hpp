#pragma once

#include <cstdlib>
#include <string_view>
#include <tenon/runtime/group.hpp>

#ifndef TENON_NO_MPI
#include <tenon/distributed/mpi.hpp>
#endif

namespace tenon {
namespace detail {

/// How many processes a launcher says that it started for one job, or 0.
inline int launched_processes() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* count = std::getenv(name))
      return static_cast<int>(std::strtol(count, nullptr, 10));
  }
  return 0;
}

inline Group join_job() {
  const int launched = launched_processes();
#ifdef TENON_NO_MPI
  const Group all;
#else
  // MPI can start without a launcher, but that takes a daemon and a third of a second.
  const bool has_others = launched > 1 || (launched == 0 && std::getenv("PMIX_RANK") != nullptr);
  const Group all = has_others || is_mpi_started() ? join_mpi_job() : Group();
#endif
  // Each would train on all the data, and write the same files.
  if (launched > 1 && all.size() == 1) {
    fail(launched, " processes were started, but this one finds no others; was it built without ",
         "MPI, or with another than the launcher's? With srun, try --mpi=pmix");
  }
  return all;
}

}  // namespace detail

/// The processes that mpirun or srun started, or without a launcher this one alone. The first call
/// starts MPI, unless the program has, and waits for the other ranks to make theirs.
inline Group world() {
  static const Group all = detail::join_job();
  return all;
}

}  // namespace tenon
