// mlp.cpp with five different sets of names to run, each compiled to a schedule of its own.
#include <cstdint>
#include <tenon/tenon.hpp>
#include <vector>

using namespace tenon;

struct Perceptron {
  static constexpr void define(Graph<Perceptron>& g) {
    auto image = input<float, batch, 784>(g, "image");
    auto label = input<std::int64_t, batch>(g, "label");
    auto hidden = relu(dense<128>("fc2", relu(dense<256>("fc1", image))));
    auto logits = dense<10>("fc3", hidden);
    auto loss = mean(cross_entropy(logits, label));
    output("logits", logits);
    output("loss", loss);
    output("accuracy", mean(cast<float>(argmax<1>(logits) == label)));
    action(g, "train", Adam{}.minimize(loss));
  }
};

int main() try {
  const std::vector<std::int64_t> labels{1, 1, 1, 1};
  const std::vector<float> images(labels.size() * 784, 0.5F);
  const auto image = feed<"image">(images);
  const auto label = feed<"label">(labels);
  Model<Perceptron> model({.seed = 1});

  const float first_loss = model.run<"loss", "train">(image, label);
  for (int step = 0; step < 10; ++step) model.run<"train">(image, label);
  const float last_loss = model.run<"loss">(image, label);
  const float accuracy = model.run<"accuracy">(image, label);
  const auto logits = model.run<"logits">(image);
  return last_loss < first_loss && accuracy == 1 && logits(0, 1) > logits(0, 0) ? 0 : 1;
} catch (...) {
  return 2;
}
