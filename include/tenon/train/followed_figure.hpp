// The figure that a hook judges a model by.
#pragma once

#include <tenon/train/training.hpp>

namespace tenon::detail {

inline std::string default_figure(const TrainingStatus& status) {
  return join(status.validates() ? validation_prefix : "", "loss");
}

/// Throws unless the figure exists and has a goal. By default it is the loss.
inline Score followed_figure(TrainingStatus& status, const std::string& name,
                             std::optional<Goal> goal) {
  const std::string wanted = name.empty() ? default_figure(status) : name;
  const Figure& figure = status.figures().at(wanted);
  if (!goal) goal = figure.goal;
  if (!goal) fail("it is not known whether '", figure.name, "' should rise or fall; give a .goal");
  return {figure.name, figure.value, *goal};
}

}  // namespace tenon::detail
