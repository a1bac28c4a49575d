// A one-file program that trains the 784-256-128-10 perceptron. It succeeds if the loss falls.
#include <tenon/tenon.hpp>
#include <vector>

using namespace tenon;

struct Perceptron {
  static constexpr void define(Graph<Perceptron>& g) {
    auto image = input<float, batch, 784>(g, "image");
    auto label = input<int, batch>(g, "label");
    auto hidden = relu(dense<128>("fc2", relu(dense<256>("fc1", image))));
    auto loss = mean(cross_entropy(dense<10>("fc3", hidden), label));
    output("loss", loss);
    action(g, "train", Adam{}.minimize(loss));
  }
};

int main() try {
  const std::vector<int> labels{3, 1, 4, 1};
  const std::vector<float> images(labels.size() * 784, 0.5F);
  Model<Perceptron> model({.seed = 1});
  std::vector<float> losses(10);
  for (float& loss : losses) {
    loss = model.run<"loss", "train">(feed<"image">(images), feed<"label">(labels));
  }
  return losses.back() < losses.front() ? 0 : 1;
} catch (...) {
  return 2;
}
