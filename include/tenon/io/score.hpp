#pragma once

#include <cmath>
#include <cstdint>
#include <string>

namespace tenon {

/// Which way a figure is better.
enum class Goal : std::uint8_t { minimize, maximize };

/// How good a model is.
struct Score {
  std::string name;
  double value;
  Goal goal = Goal::minimize;
};

namespace detail {

/// NaN is never better, and every number is better than NaN.
inline bool is_better(double value, double than, Goal goal, double margin = 0) {
  if (std::isnan(than)) return !std::isnan(value);
  return goal == Goal::minimize ? value < than - margin : value > than + margin;
}

}  // namespace detail
}  // namespace tenon
