#pragma once

#include <cmath>
#include <tenon/train/training.hpp>

namespace tenon {

/// Ends training when an output that `fit` names is NaN or infinite. No checkpoint follows.
struct StopOnNan {
  static void after_step(TrainingStatus& status) {
    for (const Figure& figure : status.step_figures()) {
      if (std::isfinite(figure.value)) continue;
      status.abandon(detail::join(figure.name,
                                  std::isnan(figure.value) ? " is NaN" : " is infinite",
                                  " at step ", status.step()));
      return;
    }
  }

  static void begin(TrainingStatus& status) {
    if (status.step_figures().begin() != status.step_figures().end()) return;
    detail::fail("StopOnNan has no output to watch; name the loss among those that fit runs");
  }
};

}  // namespace tenon
