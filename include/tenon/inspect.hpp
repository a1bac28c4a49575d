// Looking into a graph and its runs: nodes and their values, a summary, a drawing, a profile, and a
// check for NaN.
#pragma once

#include <tenon/inspect/dot.hpp>
#include <tenon/inspect/nodes.hpp>
#include <tenon/inspect/numerics.hpp>
#include <tenon/inspect/profile.hpp>
#include <tenon/inspect/summary.hpp>
#include <tenon/inspect/values.hpp>
