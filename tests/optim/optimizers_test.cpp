#include <support/reference.hpp>
#include <tenon/tenon.hpp>

namespace {

using namespace tenon;
using support::Array;

/// The gradient is whatever is fed.
template <class T>
struct Steered {
  static constexpr void define(Graph<Steered>& g) {
    auto w = parameter<T, 19>(g, "w", init::ones);
    parameter<T>(g, "unused", init::ones);
    auto loss = sum(w * input<T>(g, "slope"));
    output("w", w);
    action(g, "adam", Adam{.learning_rate = 0.1}.minimize(loss));
    action(g, "odd",
           Adam{.learning_rate = 0.02, .beta1 = 0, .beta2 = 0.3, .epsilon = 0.1}.minimize(loss));
    action(g, "sgd", Sgd{.learning_rate = 0.5}.minimize(loss));
  }
};

TEST_CASE("Sgd steps, outputs are from before the step, and the rate can be set") {
  Model<Steered<float>> model;
  CHECK(model.run<"w", "sgd">(feed<"slope">(4))(18) == 1);
  CHECK(model.get<"w">()(18) == -1);
  model.set<"sgd.learning_rate">(0.25);
  model.run<"sgd">(feed<"slope">(-2));
  CHECK(model.get<"w">()(0) == -0.5);
  CHECK(model.get<"unused">() == 1);
}

TEST_CASE("P8: Adam's trajectory, with all that it needs to resume in variables") {
  Model<Steered<float>> model;
  model.run<"adam">(feed<"slope">(0.5));
  CHECK_CLOSE(model.get<"w">()(0), 0.9);
  model.run<"adam">(feed<"slope">(-0.2));
  CHECK_CLOSE(model.get<"w">()(0), 0.865439);

  Model<Steered<float>> resumed;
  for (const char* name : {"w", "adam.w.exp_avg", "adam.w.exp_avg_sq"})
    resumed.write(name, model.read<float>(name));
  resumed.set<"adam.step">(model.get<"adam.step">());
  resumed.run<"adam">(feed<"slope">(0.1));
  CHECK_CLOSE(resumed.get<"w">()(18), 0.8275);
}

TEST_CASE("Adam follows its formula with other settings") {
  Model<Steered<double>> model;
  double w = 1;
  double square = 0;
  int step = 0;
  for (const double slope : support::random_array({50}, 1)) {
    model.run<"odd">(feed<"slope">(slope));
    square = 0.3 * square + 0.7 * slope * slope;
    w -= 0.02 * slope / (std::sqrt(square / (1 - std::pow(0.3, ++step))) + 0.1);
    CHECK_CLOSE(model.get<"w">()(7), w, 1e-12);
  }
}

TEST_CASE("P7: decaying state reaches 0, and the caller keeps its subnormal numbers") {
  Model<Steered<float>> model;
  for (int step = 0; step < 1000; ++step) model.run<"adam">(feed<"slope">(step == 0 ? 1 : 0));
  const float mean = model.get<"adam.w.exp_avg">()(0);
  CHECK(std::fpclassify(mean) != FP_SUBNORMAL);
  CHECK(mean < 1e-36F);
  const volatile float smallest = std::numeric_limits<float>::min();
  CHECK(std::fpclassify(smallest / 4) == FP_SUBNORMAL);
}

struct TwoLayers {
  static constexpr void define(Graph<TwoLayers>& g) {
    auto x = input<double, batch, 4>(g, "x");
    auto h = tanh(dense<4>(shared("tied"), tanh(dense<4>(shared("tied"), x))));
    auto loss = mean(mse(dense<4>("head", h), x));
    output("loss", loss);
    action(g, "train", Sgd{.learning_rate = 1}.minimize(loss));
  }
};

TEST_CASE("a step moves every weight by its gradient at the old weights") {
  const Model<TwoLayers> before({.seed = 3});
  Model<TwoLayers> after = before;
  const Array x = support::random_array({5, 4}, 1);
  after.run<"train">(feed<"x">(x));
  for (const char* name : {"tied.weight", "tied.bias", "head.weight", "head.bias"}) {
    Model<TwoLayers> probe = before;
    Array weight = before.read<double>(name);
    const Array slope = support::numeric_gradient(weight, [&] {
      probe.write(name, weight);
      return probe.run<"loss">(feed<"x">(x));
    });
    CHECK_CLOSE(after.read<double>(name), weight - slope, 1e-8);
  }
}

}  // namespace
