#pragma once

#include <tenon/train/training.hpp>

namespace tenon::detail {

/// Calls `step` with the variables scaled, and then gives them their own values back.
auto with_scaled_variables(TrainingStatus& status, std::vector<LoopRecord::Scaling>& scalings,
                           const std::invocable auto& step) {
  for (auto& each : scalings) each.unscaled = status.read(each.variable);
  for (auto& each : scalings) {
    if (each.factor != 1) status.write(each.variable, each.unscaled * each.factor);
    each.scaled = status.read(each.variable);
    status.report(each.variable, each.scaled);
  }
  const auto undo = [&] {
    for (const auto& each : scalings) {
      if (each.factor != 1) status.write(each.variable, each.unscaled);
    }
    scalings.clear();
  };
  try {
    auto result = step();
    for (const auto& each : scalings) {
      if (each.factor != 1 && !std::isnan(each.scaled) && status.read(each.variable) != each.scaled)
        fail("a hook scales '", each.variable, "', but the step changes it too");
    }
    undo();
    return result;
  } catch (...) {
    undo();
    throw;
  }
}

}  // namespace tenon::detail
