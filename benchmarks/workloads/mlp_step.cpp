// One Adam step of a 784-256-128-10 perceptron, on a batch of 128.
#include <algorithm>
#include <random>
#include <tenon/tenon.hpp>
#include <vector>

#include "measure.hpp"

namespace workloads {
namespace {

using namespace tenon;

struct Perceptron {
  static constexpr void define(Graph<Perceptron>& g) {
    auto image = input<float, batch, 784>(g, "image");
    auto label = input<int, batch>(g, "label");
    auto hidden = relu(dense<128>("fc2", relu(dense<256>("fc1", image))));
    auto loss = mean(cross_entropy(dense<10>("fc3", hidden), label));
    output("loss", loss);
    action(g, "train", Adam{.learning_rate = 1e-3F}.minimize(loss));
  }
};

class MlpStep {
 public:
  MlpStep() {
    std::mt19937 generator(2);
    std::ranges::generate(labels_, [&] { return std::uniform_int_distribution(0, 9)(generator); });
    model_.prepare<"loss", "train">(extent<batch>(batch_size));
    step();
    first_loss_ = loss_;
  }

  void step() {
    model_.run_into<"train">(into<"loss">(loss_), feed<"image">(images_), feed<"label">(labels_));
  }

  bool is_correct() const { return loss_ < first_loss_; }

 private:
  static constexpr int batch_size = 128;

  Model<Perceptron> model_{{.seed = 1, .threads = thread_count()}};
  xt::xtensor<float, 2> images_ = normal({batch_size, 784}, 1);
  std::vector<int> labels_ = std::vector<int>(batch_size);
  float loss_ = 0;
  float first_loss_ = 0;
};

BENCHMARK(measure<MlpStep>)->Name("mlp_step")->UseRealTime();

}  // namespace
}  // namespace workloads
