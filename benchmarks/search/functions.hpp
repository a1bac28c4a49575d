// Test functions, each less its known minimum. peers/optuna_search.py has their twins.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <map>
#include <numbers>
#include <string>
#include <tenon/tune/study.hpp>

namespace functions {

inline double square(double x) { return x * x; }

template <std::size_t Size>
std::array<double, Size> point(tenon::Trial& trial, double low, double high) {
  std::array<double, Size> x{};
  for (std::size_t i = 0; i < Size; ++i)
    x[i] = trial.suggest_float(std::string("x").append(std::to_string(i)), low, high);
  return x;
}

inline double branin(tenon::Trial& trial) {
  using std::numbers::pi;
  const double x = trial.suggest_float("x", -5, 10);
  const double y = trial.suggest_float("y", 0, 15);
  return square(y - 5.1 / (4 * pi * pi) * x * x + 5 / pi * x - 6) +
         10 * (1 - 1 / (8 * pi)) * (std::cos(x) + 1);
}

inline double hartmann6(tenon::Trial& trial) {
  using Table = std::array<std::array<double, 6>, 4>;
  constexpr std::array depths{1.0, 1.2, 3.0, 3.2};
  constexpr Table steepness{{{10, 3, 17, 3.5, 1.7, 8},
                             {0.05, 10, 17, 0.1, 8, 14},
                             {3, 3.5, 1.7, 10, 17, 8},
                             {17, 8, 0.05, 10, 0.1, 14}}};
  constexpr Table centres{{{0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886},
                           {0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991},
                           {0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.6650},
                           {0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381}}};
  const auto x = point<6>(trial, 0, 1);
  double value = 3.32237;
  for (std::size_t well = 0; well < depths.size(); ++well) {
    double distance = 0;
    for (std::size_t i = 0; i < x.size(); ++i)
      distance += steepness[well][i] * square(x[i] - centres[well][i]);
    value -= depths[well] * std::exp(-distance);
  }
  return value;
}

inline double rosenbrock(tenon::Trial& trial) {
  const auto x = point<4>(trial, -5, 10);
  double value = 0;
  for (std::size_t i = 0; i + 1 < x.size(); ++i)
    value += 100 * square(x[i + 1] - x[i] * x[i]) + square(1 - x[i]);
  return value;
}

/// Like a network's loss: each optimizer has its own best rate.
inline double mixed(tenon::Trial& trial) {
  constexpr std::array optimizer_costs{0.6, 0.0, 0.3, 1.0};
  constexpr std::array best_exponents{-1.0, -3.0, -4.0, -2.0};
  constexpr std::array activation_costs{0.4, 0.2, 0.0};
  const std::size_t optimizer = trial.suggest_categorical("optimizer", {0UL, 1UL, 2UL, 3UL});
  const std::size_t activation = trial.suggest_categorical("activation", {0UL, 1UL, 2UL});
  const int layers = trial.suggest_int("layers", 1, 8);
  const double rate = trial.suggest_float("rate", 1e-5, 1, {.log = true});
  const double dropout = trial.suggest_float("dropout", 0, 0.8);
  return optimizer_costs[optimizer] + activation_costs[activation] + 0.1 * square(layers - 3) +
         square(std::log10(rate) - best_exponents[optimizer]) + 2 * square(dropout - 0.25);
}

inline const std::map<std::string, double (*)(tenon::Trial&)> by_name{
    {"branin", branin}, {"hartmann6", hartmann6}, {"rosenbrock", rosenbrock}, {"mixed", mixed}};

}  // namespace functions
