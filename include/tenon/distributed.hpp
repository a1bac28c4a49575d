// Data-parallel training over MPI. Link to tenon::distributed.
#pragma once

#include <tenon/tenon.hpp>
#include <tenon/train.hpp>
// The rest
#include <tenon/distributed/data_parallel.hpp>
#include <tenon/distributed/rate_for_ranks.hpp>
