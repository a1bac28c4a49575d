// Federated averaging. Link to tenon::federated; only `world()` needs <tenon/distributed.hpp> too.
#pragma once

#include <tenon/tenon.hpp>
#include <tenon/train.hpp>
// The rest
#include <tenon/distributed/federated/averaging.hpp>
