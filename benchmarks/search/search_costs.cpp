// Measures the samplers, and prints JSON:
//
//     search_costs quality FUNCTION tpe|random TRIALS SEEDS   the best value for each seed
//     search_costs speed FUNCTION tpe TRIALS MORE [FILE]      seconds a suggestion, after TRIALS
//     search_costs value FUNCTION NAME=NUMBER...              the function at one point
#include <cstdint>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>
#include <vector>

#include "../training/costs.hpp"
#include "functions.hpp"

namespace {

using namespace tenon;
using Function = double (*)(Trial&);

Sampler sampler(const std::string& name, std::uint64_t seed) {
  if (name == "random") return RandomSampler{.seed = seed};
  if (name != "tpe") throw std::runtime_error("there is no sampler " + name);
  return TpeSampler{.seed = seed};
}

void print_quality(Function function, const std::string& kind, int trials, std::uint64_t seeds) {
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    Study study({.sampler = sampler(kind, seed)});
    study.optimize(function, {.trials = trials});
    std::printf("%s%.9g", seed == 0 ? "[" : ", ", study.best_value());
  }
  std::puts("]");
}

void print_speed(Function function, Study study, int trials, int more) {
  study.optimize(function, {.trials = trials});
  const double seconds = costs::seconds_of([&] { study.optimize(function, {.trials = more}); });
  std::printf("%g\n", seconds / more / static_cast<double>(study.best_trial().params.size()));
}

void print_value(Function function, const std::vector<std::string>& settings) {
  TrialValues params;
  for (const std::string& each : settings)
    params[each.substr(0, each.find('='))] = std::stod(each.substr(each.find('=') + 1));
  Study study;
  study.enqueue(params);
  study.optimize(function, {.trials = 1});
  std::printf("%.17g\n", study.best_value());
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() < 3 || !functions::by_name.contains(words[1]))
    throw std::runtime_error("usage: search_costs quality|speed|value FUNCTION ...");
  const Function function = functions::by_name.at(words[1]);
  if (words[0] == "quality") {
    print_quality(function, words[2], std::stoi(words.at(3)), std::stoul(words.at(4)));
  } else if (words[0] == "speed") {
    const Study study(
        {.storage = words.size() > 5 ? words[5] : "", .sampler = sampler(words[2], 0)});
    print_speed(function, study, std::stoi(words.at(3)), std::stoi(words.at(4)));
  } else {
    print_value(function, {words.begin() + 2, words.end()});
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
