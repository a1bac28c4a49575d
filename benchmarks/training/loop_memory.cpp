// One mode of the spiking network at one length: prints its working memory and its time as JSON.
//
//     loop_memory forward|stored|recomputed STEPS ROUNDS
#include <algorithm>
#include <cmath>
#include <iostream>
#include <limits>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "../workloads/alif.hpp"
#include "costs.hpp"

namespace {

using namespace tenon;

template <bool Recompute, Name... Actions>
void measure(std::size_t steps, int rounds) {
  constexpr std::size_t items = 50;
  std::vector<float> x(steps * items * 20);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = 2 * std::sin(static_cast<float>(i % 9973));
  const std::vector<int> labels(items, 3);
  Model<workloads::Alif<Recompute>> model({.seed = 1});

  float loss = 0;
  double least = std::numeric_limits<double>::infinity();
  // The first run gets the memory.
  const double extra_bytes = costs::rise_of_peak([&] {
    for (int round = 0; round <= rounds; ++round) {
      const double seconds = costs::seconds_of([&] {
        model.template run_into<Actions...>(into<"loss">(loss), feed<"x">(x),
                                            feed<"label">(labels));
      });
      if (round > 0) least = std::min(least, seconds);
    }
  });
  if (!std::isfinite(loss)) throw std::runtime_error("the loss is not finite");
  std::cout << R"({"seconds": )" << least << R"(, "extra_bytes": )" << extra_bytes << "}\n";
}

}  // namespace

int main(int count, char** arguments) try {
  const std::vector<std::string> words(arguments + 1, arguments + count);
  const std::string mode = words.size() == 3 ? words[0] : "";
  const std::map<std::string, void (*)(std::size_t, int)> modes{
      {"forward", measure<false>},
      {"stored", measure<false, "train">},
      {"recomputed", measure<true, "train">}};
  if (!modes.contains(mode))
    throw std::runtime_error("usage: loop_memory forward|stored|recomputed STEPS ROUNDS");
  modes.at(mode)(std::stoul(words[1]), std::stoi(words[2]));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
