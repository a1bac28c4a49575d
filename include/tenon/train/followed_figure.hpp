// The figure that a hook judges a model by.
#pragma once

#include <tenon/train/training.hpp>

namespace tenon::detail {

inline std::string default_figure(const TrainingStatus& status) {
  return join(status.validates() ? validation_prefix : "", "loss");
}

/// An empty name means the loss. Throws unless the figure exists.
inline const Figure& figure_named(TrainingStatus& status, const std::string& name) {
  const std::string wanted = name.empty() ? default_figure(status) : name;
  return status.figures().at(wanted);
}

/// The same, and it must have a goal.
inline Score followed_figure(TrainingStatus& status, const std::string& name,
                             std::optional<Goal> goal) {
  const Figure& figure = figure_named(status, name);
  if (!goal) goal = figure.goal;
  if (!goal) fail("it is not known whether '", figure.name, "' should rise or fall; give a .goal");
  return {figure.name, figure.value, *goal};
}

}  // namespace tenon::detail
