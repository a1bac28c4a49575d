#include <support/recorded.hpp>
#include <tenon/optim/adagrad.hpp>
#include <tenon/optim/follow.hpp>
#include <tenon/optim/rmsprop.hpp>
#include <tenon/tenon.hpp>

namespace {

using namespace tenon;
using support::Array;
using support::as_array;

/// The cases of tests/reference/optimizers.py. Each has a scope, with `w` and the action `train`.
struct Rules {
  static constexpr void define(Graph<Rules>& g) {
    auto x = input<double, 3>(g, "x");
    const auto add = [&](const char* name, auto optimizer) {
      const Scope scope(g, name);
      auto w = parameter<double, 3>(g, "w");
      action(g, "train", optimizer.minimize(sum(x * w * w + w)));
    };
    add("sgd", Sgd{});
    add("momentum", Sgd{.learning_rate = 0.1, .momentum = 0.9});
    add("dampened",
        Sgd{.learning_rate = 0.1, .momentum = 0.8, .dampening = 0.3, .weight_decay = 0.2});
    add("nesterov", Sgd{.learning_rate = 0.1, .momentum = 0.7, .nesterov = true});
    add("adam", Adam{});
    add("amsgrad", Adam{.learning_rate = 0.1,
                        .beta1 = 0.8,
                        .beta2 = 0.5,
                        .epsilon = 0.01,
                        .weight_decay = 0.2,
                        .amsgrad = true});
    add("adamw", AdamW{});
    add("amsgradw", AdamW{.learning_rate = 0.1,
                          .beta1 = 0.8,
                          .beta2 = 0.5,
                          .epsilon = 0.01,
                          .weight_decay = 0.2,
                          .amsgrad = true});
    add("rmsprop", RmsProp{});
    add("centered", RmsProp{.learning_rate = 0.05,
                            .alpha = 0.8,
                            .epsilon = 0.01,
                            .momentum = 0.6,
                            .centered = true,
                            .weight_decay = 0.2});
    add("adagrad", Adagrad{});
    add("decayed", Adagrad{.learning_rate = 0.3,
                           .learning_rate_decay = 0.1,
                           .initial_accumulator = 0.5,
                           .epsilon = 0.01,
                           .weight_decay = 0.2});
  }
};

TEST_CASE("each optimizer has PyTorch's trajectory and slots") {
  const support::Recorded reference("optimizers");
  Model<Rules> model;
  std::vector<std::string> weights;
  std::size_t slots = 0;
  for (const VariableInfo& variable : model.variables()) {
    if (variable.role == Role::parameter) weights.emplace_back(variable.name);
    if (variable.role == Role::training && !variable.shape.empty()) ++slots;
  }
  REQUIRE(weights.size() == 12);
  for (const std::string& name : weights) model.write(name, reference["start"]);

  for (std::size_t step = 0; step < 10; ++step) {
    model.run<"sgd.train", "momentum.train", "dampened.train", "nesterov.train", "adam.train",
              "amsgrad.train", "adamw.train", "amsgradw.train", "rmsprop.train", "centered.train",
              "adagrad.train", "decayed.train">(feed<"x">(support::row(reference["x"], step)));
    for (const std::string& name : weights) {
      INFO(name, " after step ", step);
      CHECK_CLOSE(model.read<double>(name), support::row(reference[name], step), 1e-11);
    }
  }

  CHECK(slots == reference.names("slots.").size());
  for (const std::string& name : reference.names("slots.")) {
    CAPTURE(name);
    const std::string scope = name.substr(6, name.rfind('.') - 5);
    std::string slot = scope;
    slot.append("train.").append(scope).append("w").append(name, name.rfind('.'));
    CHECK_CLOSE(model.read<double>(slot), reference[name], 1e-11);
  }
}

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

/// With decays above a half, the least subnormal number rounds to itself and would never leave.
struct Decaying {
  static constexpr int size = 1 << 17;  // enough for each kernel to use two threads

  static constexpr void define(Graph<Decaying>& g) {
    auto slope = input<float>(g, "slope");
    const auto add = [&](const char* name, auto optimizer) {
      const Scope scope(g, name);
      auto w = parameter<float, size>(g, "w", init::ones);
      action(g, "train", optimizer.minimize(sum(w * slope)));
    };
    add("sgd", Sgd{.momentum = 0.6});
    add("adam", Adam{.beta1 = 0.6, .beta2 = 0.6, .amsgrad = true});
    add("adamw", AdamW{.learning_rate = 0.1, .beta1 = 0.6, .beta2 = 0.6, .weight_decay = 4});
    add("rmsprop", RmsProp{.alpha = 0.6, .momentum = 0.6, .centered = true});
    add("adagrad", Adagrad{});
    state<float, size>(g, "online.s");
    state<float, size>(g, "target.s", init::ones);
    action(g, "soften", polyak(g, "online", "target", 0.4));
  }
};

void step(Model<Decaying>& model, float slope) {
  model.run<"sgd.train", "adam.train", "adamw.train", "rmsprop.train", "adagrad.train", "soften">(
      feed<"slope">(slope));
}

bool is_subnormal(float x) { return std::fpclassify(x) == FP_SUBNORMAL; }

/// Whether this thread, and the one that helps it, can compute subnormal numbers.
bool threads_keep_subnormals() {
  bool all = true;
#ifdef _OPENMP
#pragma omp parallel num_threads(2) reduction(&& : all)
#endif
  {
    const volatile float smallest = std::numeric_limits<float>::min();
    all = is_subnormal(smallest / 4);
  }
  return all;
}

TEST_CASE("P7: no decaying state stays subnormal, and the caller keeps its subnormal numbers" *
          doctest::test_suite("large")) {
  // This also starts the second thread, which would otherwise inherit the mode of a run.
  REQUIRE(threads_keep_subnormals());
  for (const int threads : {1, 2}) {
    CAPTURE(threads);
    Model<Decaying> model({.threads = threads});
    for (int i = 0; i < 220; ++i) step(model, i == 0 ? 1 : 0);
    CHECK(threads_keep_subnormals());
    int vanished = 0;
    for (const VariableInfo& variable : model.variables()) {
      if (variable.shape.empty()) continue;
      CAPTURE(variable.name);
      const auto values = model.read<float>(variable.name);
      CHECK(std::none_of(values.data(), values.data() + values.size(), is_subnormal));
      if (std::abs(values(0)) < 1e-36F) ++vanished;
    }
    // Both states, AdamW's weight, and the slots but for two that never shrink.
    CHECK(vanished == 11);
  }
}

TEST_CASE("centered RmsProp stays finite when a steady gradient's variance rounds below 0") {
  Model<Decaying> model;
  model.write("rmsprop.train.rmsprop.w.grad_avg", std::vector(Decaying::size, 1.0F));
  model.write("rmsprop.train.rmsprop.w.square_avg",
              std::vector(Decaying::size, std::nextafter(1.0F, 0.0F)));
  step(model, 1);
  CHECK(std::isfinite(model.read<float>("rmsprop.w")(0)));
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

struct Twins {
  static constexpr void define(Graph<Twins>& g) {
    auto x = input<float, batch, 3>(g, "x");
    output("y", dense<2>("online.fc", x));
    state<float>(g, "online.mean", init::constant(8));
    state<int>(g, "online.count", init::constant(7));
    state<float>(g, "online.extra");
    // In another order, and in another layout.
    state<int>(g, "target.count");
    state<float>(g, "target.mean");
    parameter<float, 2>(g, "target.fc.bias");
    parameter<float, 2, 3>(g, "target.fc.weight");
    constant<float>(g, "target.fixed", 3);
    state<float>(g, "targets.mean", init::ones);

    state<float>(g, "q1.mean", init::constant(4));
    state<float>(g, "q2.mean");
    action(g, "sync", copy_scope(g, "online", "target"));
    action(g, "soften", polyak(g, "online", "target", 0.25), polyak(g, {"q", 1}, {"q", 2}, 0.25));
  }
};

TEST_CASE("copy_scope sets the target's parameters and state, and nothing else") {
  Model<Twins> model({.seed = 1});
  const Array weight = as_array(model.get<"online.fc.weight">());
  model.run<"sync">();
  CHECK_CLOSE(model.get<"online.fc.weight">(), weight, 0);
  CHECK_CLOSE(model.get<"target.fc.weight">(), weight, 0);
  CHECK_CLOSE(model.get<"target.fc.bias">(), model.get<"online.fc.bias">(), 0);
  CHECK(model.get<"target.mean">() == 8);
  CHECK(model.get<"target.count">() == 7);
  CHECK(model.get<"targets.mean">() == 1);
}

TEST_CASE("polyak averages what is floating-point and copies the rest, by a tau that can be set") {
  Model<Twins> model({.seed = 1});
  const Array online = as_array(model.get<"online.fc.weight">());
  Array expected = as_array(model.get<"target.fc.weight">());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    expected.data()[i] = 0.75 * expected.data()[i] + 0.25 * online.data()[i];
  }
  model.run<"soften">();
  CHECK_CLOSE(model.get<"target.fc.weight">(), expected, 1e-6);
  CHECK(model.get<"target.mean">() == 2);
  CHECK(model.get<"target.count">() == 7);
  CHECK(model.get<"q2.mean">() == 1);
  model.set<"soften.tau">(0.5);
  model.run<"soften">();
  CHECK(model.get<"target.mean">() == 5);
  CHECK(model.get<"q2.mean">() == 2.5);

  // A mask's -inf comes, stays and goes, and never becomes NaN.
  for (const float mask : {-INFINITY, -INFINITY, 3.0F}) {
    model.set<"online.mean">(mask);
    model.run<"soften">();
    CHECK(model.get<"target.mean">() == mask);
  }
}

}  // namespace
