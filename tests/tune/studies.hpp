#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <sstream>
#include <string>
#include <support/reference.hpp>
#include <support/scratch.hpp>
#include <tenon/tune.hpp>
#include <vector>

namespace support {

/// Collects a study's warnings, a line for each.
struct Warnings {
  std::string text;

  auto sink() {
    return [this](const std::string& warning) { text += warning + "\n"; };
  }
  bool has(std::string_view words) const { return text.find(words) != std::string::npos; }
};

inline void quiet(const std::string&) {}

std::string printed(const auto& value) { return (std::ostringstream() << value).str(); }

inline double parabola(tenon::Trial& trial) {
  const double x = trial.suggest_float("x", 0, 1);
  return (x - 0.2) * (x - 0.2);
}

/// A letter for each trial: complete, pruned, failed, running or waiting.
inline std::string states(const tenon::Study& study) {
  std::string letters;
  for (const tenon::TrialRecord& trial : study.trials()) letters += printed(trial.state).front();
  return letters;
}

template <class T = double>
std::vector<T> params(const tenon::Study& study, const std::string& name) {
  std::vector<T> values;
  for (const tenon::TrialRecord& trial : study.trials()) {
    if (trial.params.contains(name)) values.push_back(trial.param<T>(name));
  }
  return values;
}

}  // namespace support
