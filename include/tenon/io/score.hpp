#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <utility>

namespace tenon {

/// Which way a figure is better.
enum class Goal : std::uint8_t { minimize, maximize };

/// How good a model is.
struct Score {
  // No aggregate, whose goal could be left out.
  Score(std::string named, double valued, Goal aimed)
      : name(std::move(named)), value(valued), goal(aimed) {}

  std::string name;
  double value;
  Goal goal;
};

namespace detail {

/// NaN is never better, and every number is better than NaN.
inline bool is_better(double value, double than, Goal goal, double margin = 0) {
  if (std::isnan(than)) return !std::isnan(value);
  return goal == Goal::minimize ? value < than - margin : value > than + margin;
}

}  // namespace detail
}  // namespace tenon
