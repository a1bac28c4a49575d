// The ways in which a study chooses parameters. A draw depends on the seed, the trial's number and
// the parameter's name, so processes that share a study can share a seed.
#pragma once

#include <tenon/tune/value.hpp>
#include <variant>

namespace tenon {

/// The tree-structured Parzen estimator: tries what is like the best trials and unlike the others.
struct TpeSampler {
  std::uint64_t seed = 0;
  /// A parameter is random until this many finished trials have it.
  int startup_trials = 10;
  /// Each choice is the most promising of this many.
  int candidates = 24;
};

struct RandomSampler {
  std::uint64_t seed = 0;
};

/// Each combination once. The parameter whose name sorts last changes fastest.
struct GridSampler {
  std::map<std::string, std::vector<TrialValue>, std::less<>> values;
};

using Sampler = std::variant<TpeSampler, RandomSampler, GridSampler>;

}  // namespace tenon
