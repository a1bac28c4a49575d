#include <limits>
#include <support/op_check.hpp>

namespace {

using namespace tenon;
using support::Array;
using support::check_op;
using support::Of;
using support::random_array;

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr Dim<"classes"> classes;

Array softmax_of(const Array& x) {
  const Array powers = xt::exp(x);
  return powers / Array(xt::sum(powers, {1}, xt::keep_dims));
}

TEST_CASE("softmax, log_softmax and mse") {
  check_op<Of<2, batch>, Of<2, batch>>(
      [](auto a, auto b) { return mse(softmax(a), 0.2 * log_softmax<1>(b)); },
      [](Array& a, Array& b) {
        return Array(xt::square(softmax_of(a) - 0.2 * xt::log(softmax_of(b))));
      });
}

template <class T>
struct Loss {
  static constexpr void define(Graph<Loss>& g) {
    auto logits = input<T, batch, classes>(g, "logits");
    auto each = cross_entropy(logits, input<std::int64_t, batch>(g, "label") * 1);
    output("each", each);
    output("slope", gradient(sum(each), logits));
    output("softmax", softmax(logits));
    output("log", log(softmax(logits)));
  }
};

TEST_CASE("cross_entropy") {
  Model<Loss<double>> model;
  for (const std::size_t count : support::vector_edges) {
    Array logits = random_array({3, count}, 1);
    const auto labels = random_array<std::int64_t>({3}, 2, 0, static_cast<double>(count));
    const auto expected = [&] {
      const Array p = softmax_of(logits);
      return Array(-xt::log(Array{p(0, labels(0)), p(1, labels(1)), p(2, labels(2))}));
    };
    const auto [each, slope] =
        model.run<"each", "slope">(feed<"logits">(logits), feed<"label">(labels));
    CHECK_CLOSE(each, expected(), 1e-12);
    CHECK_CLOSE(slope, support::numeric_gradient(logits, [&] { return xt::sum(expected())(); }));
  }
}

TEST_CASE("P1: a class masked with -inf adds nothing, and large logits don't overflow") {
  const xt::xtensor<float, 2> logits{{1, -infinity, 3}, {1000, 0, 800}};
  const auto [each, slope, probabilities, logs] =
      Model<Loss<float>>().run<"each", "slope", "softmax", "log">(
          feed<"logits">(logits), feed<"label">(std::vector<std::int64_t>{0, 2}));
  CHECK_CLOSE(probabilities, Array{{0.119203, 0, 0.880797}, {1, 0, 0}});
  CHECK_CLOSE(each, Array{2.126928, 200});
  CHECK_CLOSE(slope, Array{{-0.880797, 0, 0.880797}, {1, 0, -1}});
  CHECK(logs(1, 1) == -1000);
}

TEST_CASE("a bad label is traced to its input through arithmetic") {
  const std::array<std::int64_t, 1> label{1LL << 32};
  CHECK_ERROR("input 'label' gives 4294967296",
              Model<Loss<double>>().run<"each", "slope">(feed<"logits">(Array{{1, 2}}),
                                                         feed<"label">(label)));
}

struct Linear {
  static constexpr void define(Graph<Linear>& g) {
    auto y = dense<3>("fc", input<double, batch, 2, 5>(g, "x"));
    output("y", y);
    output("slope", gradient(sum(y * y), parameter<double, 3, 5>(g, shared("fc.weight"))));
  }
};

TEST_CASE("dense has PyTorch's layout outside, however it is stored") {
  Model<Linear> model({.seed = 4});
  Array weight = random_array({3, 5}, 1);
  const Array x = random_array({4, 2, 5}, 2);
  model.set<"fc.weight">(weight);
  CHECK_CLOSE(model.get<"fc.weight">(), weight, 0);
  const auto expected = [&] {
    return Array(support::product(x, xt::transpose(weight)) + model.get<"fc.bias">());
  };
  const auto [y, slope] = model.run<"y", "slope">(feed<"x">(x));
  CHECK_CLOSE(y, expected(), 1e-12);
  CHECK_CLOSE(slope,
              support::numeric_gradient(weight, [&] { return xt::sum(xt::square(expected()))(); }));
}

struct Noisy {
  static constexpr void define(Graph<Noisy>& g) {
    auto x = input<float, batch>(g, "x") * parameter<float>(g, "gain", init::ones);
    auto y = dropout("drop", x, 0.25);
    output("y", y);
    output("other", dropout("other", x, 0.25));
    {
      const Scope frozen(g, "frozen", Mode::evaluation);
      output("y", dropout("drop", x));
    }
    for (int i = 0; i < 2; ++i) output({"tower", i}, dropout(shared("tower"), x));
    {
      const Scope sampled(g, "sampled", Mode::training);
      output("y", dropout("drop", x));
    }
    const auto cell = [&](auto h, auto) {
      return std::pair{h + random_uniform<float>(g, "step"), h};
    };
    auto [total, sums] = scan(cell, constant<float>(g, 0), x);
    output("sums", sums);
    action(g, "train", Sgd{.learning_rate = 0}.minimize(sum(y)));
  }
};

TEST_CASE("dropout follows the mode") {
  const xt::xtensor<float, 1> ones = xt::ones<float>({4000});
  const auto x = feed<"x">(ones);
  const auto dropped = [](const auto& y) { return std::count(y.begin(), y.end(), 0.F); };
  Model<Noisy> model({.seed = 1});
  CHECK(model.run<"y">(x) == ones);

  const auto [first, other, frozen] = model.run<"y", "other", "frozen.y", "train">(x);
  CHECK((dropped(first) > 880 && dropped(first) < 1120));
  CHECK_CLOSE(*std::max_element(first.begin(), first.end()), 4.0 / 3);
  CHECK(first != other);
  CHECK(frozen == ones);
  CHECK(model.run<"y", "train">(x, evaluation_mode) == ones);
  CHECK(model.get<"random.step">() == 1);
  CHECK(model.run<"y">(x, training_mode) != first);

  model.set<"random.step">(0);
  CHECK(model.run<"y">(x, training_mode) == first);
  CHECK(Model<Noisy>({.seed = 2}).run<"y">(x, training_mode) != first);
  CHECK(Model<Noisy>({.seed = 1, .rank = 1}).run<"y">(x, training_mode) != first);
  model.set<"drop.p">(1);
  CHECK(dropped(model.run<"y">(x, training_mode)) == 4000);
}

TEST_CASE("each use of a shared dropout, and each run of one held in training, draws anew") {
  const std::vector<float> ones(100, 1);
  Model<Noisy> model;
  const auto [left, right] = model.run<"tower0", "tower1">(feed<"x">(ones), training_mode);
  CHECK(left != right);
  const auto sample = model.run<"sampled.y">(feed<"x">(ones));
  CHECK(model.run<"sampled.y">(feed<"x">(ones)) != sample);
}

struct TwoModes {
  static constexpr void define(Graph<TwoModes>& g) {
    auto x = input<float, 2>(g, "x");
    auto runs = state<int>(g, "runs");
    const auto cell = [](auto h, auto step) { return std::pair{h, sqrt(step)}; };
    auto roots = scan(cell, runs, x).second * input<float>(g, "gain");
    auto y = by_mode(with_update(roots, assign(runs, runs + 1)), x * 2);
    output("slope", gradient(sum(y + x), x));
  }
};

TEST_CASE("a gradient leaves out the other mode's values, feeds and state") {
  Model<TwoModes> model;
  CHECK_CLOSE(model.run<"slope">(feed<"x">(std::array{-1.F, 0.F})), Array{3, 3});
  CHECK(model.get<"runs">() == 0);
  CHECK_CLOSE(model.run<"slope">(feed<"x">(std::array{1.F, 4.F}), feed<"gain">(2), training_mode),
              Array{2, 1.5});
  CHECK(model.get<"runs">() == 1);
}

TEST_CASE("each iteration of a scan draws anew, and evaluation doesn't advance the stream") {
  Model<Noisy> model;
  const std::vector<float> x(1001);
  const auto sums = model.run<"sums">(feed<"x">(x));
  CHECK(sums(2) != 2 * sums(1));
  CHECK((sums(1000) > 460 && sums(1000) < 540));
  CHECK(model.run<"sums">(feed<"x">(x)) == sums);
}

}  // namespace
