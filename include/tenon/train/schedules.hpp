// Factors for the learning rate, or any other variable. Each is a function of the position, so it
// has no state to resume, and a hook. Several multiply.
#pragma once

#include <cmath>
#include <numbers>
#include <tenon/train/training.hpp>

namespace tenon {
namespace detail {

inline void require_setting(bool in_range, const char* rule) {
  if (!in_range) fail(rule);
}

inline void announce_variable(TrainingStatus& status, std::string_view variable) {
  status.read(variable);  // A wrong name throws now.
  status.announce(status.resolve(variable));
}

}  // namespace detail

/// Multiplies by `factor` after each `epochs` epochs, or else after each `steps` steps.
struct StepDecay {
  std::int64_t epochs = 0;
  std::int64_t steps = 0;
  double factor = 0.1;
  std::string variable{};

  /// `done` counts epochs or steps, whichever is set.
  double operator()(std::int64_t done) const {
    detail::require_setting(std::min(epochs, steps) == 0 && std::max(epochs, steps) > 0,
                            "StepDecay needs either .epochs or .steps, above 0");
    detail::require_setting(factor >= 0, "StepDecay's factor can't be negative");
    const std::int64_t decays = done / std::max(epochs, steps);
    return std::pow(factor, static_cast<double>(decays));
  }

  void begin(TrainingStatus& status) const { detail::announce_variable(status, variable); }
  void before_step(TrainingStatus& status) const {
    status.scale(variable, (*this)(epochs > 0 ? status.epoch() : status.step()));
  }
};

/// Falls from 1 to `floor` along half a cosine, between the steps `after` and `steps`.
struct CosineDecay {
  /// As a hook, it can take the length of the whole training.
  std::int64_t steps = 0;
  std::int64_t after = 0;
  double floor = 0;
  std::string variable{};

  double operator()(std::int64_t step) const { return at(step, steps); }

  void begin(TrainingStatus& status) const { detail::announce_variable(status, variable); }
  void before_step(TrainingStatus& status) const {
    status.scale(variable, at(status.step(), steps != 0 ? steps : length_of(status)));
  }

 private:
  static std::int64_t length_of(const TrainingStatus& status) {
    const auto [epochs, limit] = status.limits();
    const std::optional<std::int64_t> each = status.steps_per_epoch();
    if (!epochs || !each) return limit.value_or(0);
    // Earlier epochs may have had other lengths, as on another number of ranks.
    const std::int64_t by_epochs = status.step() - status.step_in_epoch() +
                                   detail::saturated_product(*epochs - status.epoch(), *each);
    return std::min(by_epochs, limit.value_or(by_epochs));
  }

  double at(std::int64_t step, std::int64_t end) const {
    detail::require_setting(after >= 0 && end > after,
                            "CosineDecay needs .steps, above .after, unless fit knows its length");
    detail::require_setting(floor >= 0, "CosineDecay's floor can't be negative");
    const double share = static_cast<double>(std::clamp(step, after, end) - after) /
                         static_cast<double>(end - after);
    return std::lerp(floor, 1.0, (1 + std::cos(std::numbers::pi * share)) / 2);
  }
};

/// Rises in a line: the first step has 1 / `steps`, and step number `steps` has 1.
struct WarmUp {
  std::int64_t steps = 0;
  std::string variable{};

  double operator()(std::int64_t step) const {
    detail::require_setting(steps > 0, "WarmUp needs .steps, above 0");
    return static_cast<double>(std::min(step + 1, steps)) / static_cast<double>(steps);
  }

  void begin(TrainingStatus& status) const { detail::announce_variable(status, variable); }
  void before_step(TrainingStatus& status) const { status.scale(variable, (*this)(status.step())); }
};

}  // namespace tenon
