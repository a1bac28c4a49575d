// What the workloads share. Each has a twin of the same name in ../peers.
#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>
#include <random>
#include <stdexcept>
#include <string>
#include <tenon/core/xtensor.hpp>

namespace workloads {

/// The variable that sizes the peers' thread pools sizes Tenon's too.
inline int thread_count() {
  const char* text = std::getenv("OMP_NUM_THREADS");
  return text == nullptr ? 1 : std::stoi(text);
}

/// An array of standard normal numbers.
template <std::size_t Rank>
xt::xtensor<float, Rank> normal(const std::size_t (&shape)[Rank], unsigned seed) {
  auto array = xt::xtensor<float, Rank>::from_shape(std::to_array(shape));
  std::mt19937 generator(seed);
  std::normal_distribution<float> distribution;
  std::generate_n(array.data(), array.size(), [&] { return distribution(generator); });
  return array;
}

/// Times `Workload::step`, then lets `Workload::is_correct` judge what it computed.
template <class Workload>
void measure(benchmark::State& state) {
  static Workload workload;  // Outlives the repetitions, so that training goes on as in the peers.
  for ([[maybe_unused]] auto iteration : state) {
    workload.step();
    benchmark::DoNotOptimize(&workload);
    benchmark::ClobberMemory();
  }
  if (!workload.is_correct()) throw std::runtime_error("a workload computed a wrong result");
}

}  // namespace workloads
