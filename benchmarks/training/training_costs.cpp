// What the trainer and checkpoints cost. Each command prints one JSON object.
//
//     training_costs trainer ROUNDS
//     training_costs checkpoint SIDE FOLDER     of one dense layer with SIDE x SIDE weights
#include <algorithm>
#include <array>
#include <cstdio>
#include <functional>
#include <random>
#include <string>
#include <tenon/tenon.hpp>
#include <tenon/train.hpp>
#include <vector>

#include "costs.hpp"

namespace {

using namespace tenon;
using costs::seconds_of;

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values.at(values.size() / 2);
}

struct Perceptron {
  static constexpr void define(Graph<Perceptron>& g) {
    auto image = input<float, batch, 784>(g, "image");
    auto logits = dense<10>("fc3", relu(dense<128>("fc2", relu(dense<256>("fc1", image)))));
    auto loss = mean(cross_entropy(logits, input<int, batch>(g, "label")));
    output("logits", logits);
    output("loss", loss);
    action(g, "train", Adam{}.minimize(loss));
  }
};

/// The loops take short turns on one model, so that the machine's noise meets all alike.
void time_trainer(int rounds) {
  constexpr std::size_t size = 128;
  constexpr std::size_t steps = 20;
  constexpr std::size_t width = 784;
  auto images = xt::xtensor<float, 2>::from_shape({size * steps, width});
  std::vector<int> labels(size * steps);
  std::mt19937 random(1);
  std::generate_n(images.data(), images.size(),
                  [&] { return std::normal_distribution<float>()(random); });
  std::ranges::generate(labels, [&] { return static_cast<int>(random() % 10); });
  const auto batches = dataset(feed<"image">(images), feed<"label">(labels)).shuffled_batches(size);

  Model<Perceptron> model({.seed = 1});
  model.prepare<"loss", "train">(extent<batch>(size));
  std::vector<float> image(size * width);
  std::vector<int> label(size);
  std::FILE* progress = std::tmpfile();
  std::array<double, 3> losses{};
  const std::array<std::function<void()>, 3> loops{
      [&] {
        const std::vector<std::size_t> order = shuffled_indices(labels.size(), {});
        losses[0] = 0;
        for (std::size_t step = 0; step < steps; ++step) {
          for (std::size_t row = 0; row < size; ++row) {
            const std::size_t item = order[step * size + row];
            std::copy_n(images.data() + item * width, width, &image[row * width]);
            label[row] = labels[item];
          }
          float loss = 0;
          model.run_into<"train">(into<"loss">(loss), feed<"image">(image), feed<"label">(label));
          losses[0] += double{loss} / steps;
        }
      },
      [&] { losses[1] = fit(model, batches).figures["loss"]; },
      [&] {
        losses[2] = fit(model, batches, {}, metric<"logits", "label">("accuracy", Accuracy{}),
                        CosineDecay{.floor = 0.9}, StopOnNan(), ShowProgress(progress))
                        .figures["loss"];
      }};

  const Model<Perceptron> start = model;
  for (const auto& loop : loops) model = start, loop();
  if (std::abs(losses[1] - losses[0]) > 1e-6 || std::abs(losses[2] - losses[0]) > 0.1)
    throw std::runtime_error("the loops don't train alike");

  std::array<std::vector<double>, 3> results;  // the bare loop's time, and the others' ratios to it
  for (int round = 0; round < rounds; ++round) {
    std::array<double, 3> times{};
    for (std::size_t turn = 0; turn < 3; ++turn) {
      const std::size_t which = (turn + static_cast<std::size_t>(round)) % 3;
      times[which] = seconds_of(loops[which]);
    }
    for (std::size_t i = 0; i < 3; ++i)
      results[i].push_back(i == 0 ? times[0] : times[i] / times[0]);
  }
  std::fclose(progress);
  std::printf(R"({"bare_us": %.1f, "fit": %.4f, "fit_with_hooks": %.4f})"
              "\n",
              median(results[0]) / steps * 1e6, median(results[1]), median(results[2]));
}

inline constexpr Dim<"side"> side;

/// The hardest case: all is in one tensor, which is stored transposed.
struct OneLayer {
  static constexpr void define(Graph<OneLayer>& g) {
    output("y", dense<side>("fc", input<float, batch, side>(g, "x")));
  }
};

void print_cost(const char* name, const std::function<void()>& work) {
  double seconds = 0;
  const double extra_bytes = costs::rise_of_peak([&] { seconds = seconds_of(work); });
  std::printf(R"("%s": {"seconds": %.3f, "extra_bytes": %.0f})", name, seconds, extra_bytes);
}

void time_checkpoint(int size, const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / "tenon.safetensors";
  Model<OneLayer> model({.seed = 1}, extent<side>(size));
  const std::vector<float> x(static_cast<std::size_t>(size), 1);
  const auto expected = model.run<"y">(feed<"x">(x));
  std::printf("{");
  print_cost("save", [&] { save(model, path); });
  model.set<"fc.bias">(x);
  std::printf(", ");
  print_cost("load", [&] { load(model, path); });
  std::printf("}\n");
  std::filesystem::remove(path);
  if (model.run<"y">(feed<"x">(x)) != expected) throw std::runtime_error("the model has changed");
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  words.at(0) == "trainer" ? time_trainer(std::stoi(words.at(1)))
                           : time_checkpoint(std::stoi(words.at(1)), words.at(2));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
