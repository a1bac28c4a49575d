#pragma once

#include <tenon/train/schedules.hpp>

namespace tenon {

/// A schedule for a batch that has grown with the ranks. It multiplies the rate by their number,
/// raised to `power`. With a warm-up the factor starts at 1, and rises to that in a line.
struct RateForRanks {
  std::int64_t warm_up_steps = 0;
  double power = 1;
  std::string variable{};

  double operator()(std::int64_t step, int ranks) const {
    detail::require_setting(warm_up_steps >= 0 && power >= 0 && ranks > 0,
                            "RateForRanks needs warm_up_steps and power from 0, and ranks from 1");
    const double full = std::pow(ranks, power);
    if (step >= warm_up_steps) return full;
    return std::lerp(1.0, full, static_cast<double>(step) / static_cast<double>(warm_up_steps));
  }

  void begin(TrainingStatus& status) const { detail::announce_variable(status, variable); }
  void before_step(TrainingStatus& status) const {
    status.scale(variable, (*this)(status.step(), status.group().size()));
  }
};

}  // namespace tenon
