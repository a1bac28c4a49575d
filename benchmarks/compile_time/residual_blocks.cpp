// A deep graph: 100 residual blocks of two layers, trained by Adam. It succeeds if the loss falls.
#include <tenon/tenon.hpp>
#include <vector>

using namespace tenon;

struct Tower {
  static constexpr void define(Graph<Tower>& g) {
    auto x = input<float, batch, 64>(g, "x");
    auto label = input<int, batch>(g, "label");
    auto h = dense<64>("stem", x);
    for (int i = 0; i < 100; ++i) {
      const Scope block(g, {"block", i});
      h = h + dense<64>("fc2", relu(dense<64>("fc1", h)));
    }
    auto loss = mean(cross_entropy(dense<10>("head", h), label));
    output("loss", loss);
    action(g, "train", Adam{.learning_rate = 1e-5F}.minimize(loss));
  }
};

int main() try {
  const std::vector<int> labels{3, 1, 4, 1};
  const std::vector<float> x(labels.size() * 64, 0.5F);
  Model<Tower> model({.seed = 1});
  std::vector<float> losses(10);
  for (float& loss : losses) loss = model.run<"loss", "train">(feed<"x">(x), feed<"label">(labels));
  return losses.back() < losses.front() ? 0 : 1;
} catch (...) {
  return 2;
}
