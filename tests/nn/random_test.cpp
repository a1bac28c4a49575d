// Samples and initial values.
#include <support/reference.hpp>
#include <tenon/tenon.hpp>

namespace {

using namespace tenon;
using support::Array;

struct Moments {
  double mean = 0;
  double deviation = 0;
  double greatest = 0;  // in size

  template <class Values>
  explicit Moments(const Values& values) {
    const auto count = static_cast<double>(values.size());
    for (const double value : values)
      mean += value / count, greatest = std::max(greatest, std::abs(value));
    for (const double value : values) deviation += (value - mean) * (value - mean) / count;
    deviation = std::sqrt(deviation);
  }
};

struct Samples {
  static constexpr void define(Graph<Samples>& g) {
    auto normal = random_normal<float, batch>(g, "noise");
    output("normal", normal);
    output("below", mean(cast<float>(normal < -1)));
    auto logits = broadcast<batch, 4>(input<float, 4>(g, "logits"));
    output("shares", mean<0>(one_hot<4>(random_categorical("choice", logits))));
  }
};

TEST_CASE("normal and categorical draws have their distributions, and follow the seed" *
          doctest::test_suite("large")) {
  const std::array logits{1e6F, -HUGE_VALF, 1e6F + 1, 1e6F - 1};
  const auto draw = [&](Model<Samples>& model) {
    return model.run<"normal", "below", "shares">(feed<"logits">(logits), extent<batch>(100'000),
                                                  training_mode);
  };
  Model<Samples> model({.seed = 1});
  const auto [normal, below, shares] = draw(model);
  CHECK_CLOSE(Moments(normal).mean, 0, 0.01);
  CHECK_CLOSE(Moments(normal).deviation, 1, 0.01);
  CHECK_CLOSE(below, 0.158655, 0.004);
  CHECK_CLOSE(shares, Array{0.244728, 0, 0.665241, 0.090031}, 0.005);
  CHECK(shares(1) == 0);

  Model<Samples> twin({.seed = 1, .threads = 2});
  Model<Samples> other({.seed = 2});
  CHECK(std::get<0>(draw(twin)) == normal);
  CHECK(std::get<0>(draw(other)) != normal);
  CHECK(std::get<0>(draw(model)) != normal);
}

TEST_CASE("a few draws follow the seed, and leave out a class masked with -inf") {
  const auto draw = [](Model<Samples> model) {
    return model.run<"normal", "below", "shares">(
        feed<"logits">(std::array{0.F, -HUGE_VALF, 1.F, 2.F}), extent<batch>(333), training_mode);
  };
  const auto drawn = draw(Model<Samples>({.seed = 1}));
  CHECK((draw(Model<Samples>({.seed = 1})) == drawn));
  CHECK(std::get<2>(drawn)(1) == 0);
}

struct Initialized {
  static constexpr void define(Graph<Initialized>& g) {
    auto x = input<double, 1, 20, 5, 5>(g, "x");
    conv2d<60, 5>("conv", x);
    conv2d<60, 5>("xavier", x, {.weight_init = init::xavier_uniform(2), .bias_init = init::zeros});
    dense<60>("kaiming", flatten(x), {.weight_init = init::kaiming_normal()});
    parameter<double, 60, 20, 25>(g, "glorot", init::xavier_normal());
    parameter<double, 60, 20, 25>(g, "out", init::kaiming_uniform(1, init::Fan::out));
    parameter<double, 30000>(g, "truncated", init::truncated_normal(0, 3));
    parameter<double, 3, 5>(g, "wide", init::orthogonal(2));
    parameter<double, 5, 3>(g, "tall", init::orthogonal());
    parameter<double, 2, 3>(g, "identity", init::identity);
    embedding<3, 2, double>("words", constant<int>(g, 0), {.padding_index = 1});
  }
};

TEST_CASE("initializers have PyTorch's scales") {
  const Model<Initialized> model;
  const auto check = [&](const char* name, double deviation, double bound) {
    CAPTURE(name);
    const Moments moments(model.read<double>(name));
    CHECK_CLOSE(moments.mean / deviation, 0, 0.02);
    CHECK_CLOSE(moments.deviation / deviation, 1, 0.02);
    if (bound > 0) CHECK_CLOSE(moments.greatest / bound, 0.995, 0.005);
  };
  // The fan is 500 in and 1500 out.
  check("conv.weight", std::sqrt(1.0 / 1500), std::sqrt(1.0 / 500));
  check("xavier.weight", 2 * std::sqrt(1.0 / 1000), 2 * std::sqrt(3.0 / 1000));
  check("kaiming.weight", std::sqrt(2.0 / 500), 0);
  check("glorot", std::sqrt(1.0 / 1000), 0);
  check("out", std::sqrt(1.0 / 1500), std::sqrt(3.0 / 1500));
  check("truncated", 3 * 0.879626, 6);
  CHECK_CLOSE(Moments(model.get<"conv.bias">()).greatest * std::sqrt(500), 0.95, 0.05);
  CHECK(Moments(model.get<"xavier.bias">()).greatest == 0);

  const Array wide = model.get<"wide">();
  const Array tall = model.get<"tall">();
  CHECK_CLOSE(support::product(wide, xt::transpose(wide)), Array{{4, 0, 0}, {0, 4, 0}, {0, 0, 4}});
  CHECK_CLOSE(support::product(xt::transpose(tall), tall), Array{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}});
  CHECK_CLOSE(model.get<"identity">(), Array{{1, 0, 0}, {0, 1, 0}});
  CHECK_CLOSE(xt::equal(model.get<"words.weight">(), 0), Array{{0, 0}, {1, 1}, {0, 0}});
}

}  // namespace
