#include <deque>
#include <optional>
#include <support/plain_device.hpp>
#include <support/reference.hpp>
#include <tenon/tenon.hpp>
#include <thread>

namespace {

using namespace tenon;
using support::Array;
using support::random_array;

static_assert(Device<Cpu> && Device<support::PlainDevice<>> && !Device<int>);

struct Classifier {
  static constexpr void define(Graph<Classifier>& g) {
    auto image = input<float, batch, 20>(g, "image");
    auto label = input<int, batch>(g, "label");
    auto logits = dense<3>("fc2", relu(dense<300>("fc1", image)));
    auto loss = mean(cross_entropy(logits, label));
    output("logits", logits);
    output("loss", loss);
    action(g, "train", Adam{.learning_rate = 1e-2F}.minimize(loss));
  }
};

template <class M>
std::vector<float> all_floats(const M& model) {
  std::vector<float> all;
  for (const VariableInfo& variable : model.variables()) {
    if (variable.element != ElementType::float32) continue;
    for (const float value : model.template read<float>(variable.name)) all.push_back(value);
  }
  return all;
}

template <class M>
float train(M& model, int steps, std::size_t items = 500) {
  const auto images = random_array<float>({items, 20}, 1);
  const xt::xarray<int> labels = xt::cast<int>(xt::view(images, xt::all(), 0) > 0.F);
  float loss = 0;
  for (int i = 0; i < steps; ++i)
    loss = model.template run<"loss", "train">(feed<"image">(images), feed<"label">(labels));
  return loss;
}

TEST_CASE("a model learns, and what it returns has the documented types" *
          doctest::test_suite("large")) {
  Model<Classifier> model({.seed = 1});
  CHECK(train(model, 1) > 0.5);
  CHECK(train(model, 60) < 0.05);
  const std::vector<float> image(20);
  static_assert(
      std::same_as<decltype(model.run<"logits">(feed<"image">(image))), xt::xtensor<float, 2>>);
  using Both = decltype(model.run<"train", "logits", "loss">(feed<"label">(std::array{0}),
                                                             feed<"image">(image)));
  static_assert(std::same_as<Both, std::tuple<xt::xtensor<float, 2>, float>>);
}

TEST_CASE("results depend on the seed, and not on threads or on other models") {
  Model<Classifier> one({.seed = 1});
  Model<Classifier> three({.seed = 1, .threads = 3});
  CHECK(all_floats(one) != all_floats(Model<Classifier>({.seed = 2})));
  std::thread beside([&] { train(three, 5); });
  train(one, 5);
  beside.join();
  CHECK(all_floats(one) == all_floats(three));
}

TEST_CASE("a device with its own memory trains alike, and weights can be copied across") {
  Model<Classifier> cpu({.seed = 1});
  Model<Classifier, support::PlainDevice<>> plain({.seed = 1});
  CHECK(all_floats(cpu) == all_floats(plain));
  CHECK_CLOSE(train(plain, 3, 30), train(cpu, 3, 30));
  train(cpu, 2);
  copy_weights(cpu, plain);
  CHECK(plain.get<"fc1.weight">() == cpu.get<"fc1.weight">());
  CHECK(plain.get<"train.step">() == 3);
}

TEST_CASE("a copy is independent, and goes on as the original would") {
  std::optional<Model<Classifier>> original(std::in_place);
  train(*original, 2);
  std::vector<Model<Classifier>> copies(2, *original);
  const float next = train(*original, 1);
  copies.front() = *original;
  original.reset();
  copies.emplace_back();  // Moves the others.
  CHECK(train(copies[1], 1) == next);
  CHECK(all_floats(copies[0]) == all_floats(copies[1]));
}

TEST_CASE("bad data is refused by name, and changes nothing") {
  Model<Classifier> model;
  train(model, 1);
  const std::vector<float> before = all_floats(model);
  float loss = -1;
  const auto step = [&](const xt::xarray<float>& images, const std::vector<int>& labels) {
    model.run_into<"train">(into<"loss">(loss), feed<"image">(images), feed<"label">(labels));
  };
  const auto two = random_array<float>({2, 20}, 1);
  CHECK_ERROR(
      "input 'label' has 3 elements but must be [batch], where batch is 2 (from input 'image')",
      step(two, {0, 1, 2}));
  CHECK_ERROR("input 'label' gives 3, which is out of range for the 3 classes at model_test.cpp:",
              step(two, {0, 3}));
  CHECK_ERROR("input 'label' gives -1", step(two, {-1, 2}));
  CHECK_ERROR("input 'image' has shape [2, 21] but must be [batch, 20]",
              step(random_array<float>({2, 21}, 1), {0, 1}));
  CHECK_ERROR("input 'image' has shape [40]", step(random_array<float>({40}, 1), {0, 1}));
  CHECK_ERROR("is empty", step(random_array<float>({0, 20}, 1), {}));
  CHECK_ERROR("batch is 0 (from input 'image')", step(random_array<float>({0, 20}, 1), {}));
  CHECK_ERROR("input 'image' has 41 elements",
              model.run<"logits">(feed<"image">(std::vector<float>(41))));
  CHECK_ERROR("extent<batch>(-1) is negative", model.prepare<"loss", "train">(extent<batch>(-1)));
  CHECK_ERROR("is too large, where batch is",
              model.prepare<"loss", "train">(extent<batch>(1LL << 55)));
  CHECK_ERROR("can't allocate", model.prepare<"loss", "train">(extent<batch>(1LL << 45)));
  CHECK_ERROR("threads is 0", Model<Classifier>({.threads = 0}));
  CHECK(loss == -1);
  CHECK(all_floats(model) == before);
  CHECK(model.get<"train.step">() == 1);

  step(two, {0, 2});
  CHECK(loss > 0);
  CHECK(model.run<"logits">(feed<"image">(std::vector<float>())).size() == 0);
}

struct Echo {
  static constexpr void define(Graph<Echo>& g) {
    auto x = input<float, batch, 2>(g, "x");
    output("x", x);
    output("scaled", x * input<float>(g, "gain"));
    output("turned", transpose(x));
    output("count", input<std::uint8_t>(g, "count") + 1);
  }
};

TEST_CASE("every kind of host data can be fed") {
  Model<Echo> model;
  const Array expected{{1, 2}, {3, 4}};
  const auto check = [&](const auto& fed) { CHECK_CLOSE(model.run<"x">(fed), expected, 0); };
  const xt::xtensor<float, 2> wide{{0, 0, 0}, {1, 2, 0}, {3, 4, 0}};
  const xt::xtensor<float, 2> tall{{0, 0}, {1, 2}, {3, 4}};
  const xt::xtensor<float, 2, xt::layout_type::column_major> by_column{{1, 2}, {3, 4}};
  const float plain[] = {1, 2, 3, 4};
  check(feed<"x">(xt::view(wide, xt::range(1, 3), xt::range(0, 2))));
  check(feed<"x">(xt::view(tall, xt::range(1, 3))));
  check(feed<"x">(by_column));
  check(feed<"x">(xt::cast<float>(expected)));
  check(feed<"x">(plain));
  check(feed<"x">(std::span(plain)));
  check(feed<"x">(std::vector<float>{1, 2, 3, 4}));
  check(feed<"x">(std::deque<float>{1, 2, 3, 4}));
  CHECK_CLOSE(model.run<"scaled">(feed<"gain">(2), feed<"x">(plain)), 2 * expected);
  CHECK(model.run<"count">(feed<"count">(254)) == 255);
  CHECK_ERROR("input 'count' holds uint8, and the number does not fit",
              model.run<"count">(feed<"count">(256)));
}

TEST_CASE("run_into writes to views, and to the memory of a feed") {
  Model<Echo> model;
  std::array<float, 6> x{1, 2, 3, 4, 5, 6};
  xt::xtensor<float, 2> grid = xt::zeros<float>({3, 3});
  model.run_into(into<"x">(xt::view(grid, xt::all(), xt::range(1, 3))), into<"turned">(x),
                 feed<"x">(x));
  CHECK_CLOSE(grid, Array{{0, 1, 2}, {0, 3, 4}, {0, 5, 6}});
  CHECK(x == std::array<float, 6>{1, 3, 5, 2, 4, 6});
  CHECK_ERROR("output 'x' has shape [3, 3] but must be [batch, 2]",
              model.run_into(into<"x">(grid), feed<"x">(x)));
}

constexpr Dim<"width"> width;
constexpr Dim<"frames"> frames;

struct Sized {
  static constexpr void define(Graph<Sized>& g) {
    output("y", dense<2 * width>("fc", input<float, batch, width + 1>(g, "x")));
    output("grid", input<float, batch, frames>(g, "grid"));
    output("halves", input<float, frames / 2>(g, "halves"));
    output("total", sum(constant<int, 2 * frames>(g, 1)));
    output("odd", input<float, 2 * frames + 1>(g, "odd"));
  }
};

TEST_CASE("dimensions are bound at construction, by feeds or by extent") {
  Model<Sized> model({.seed = 1}, extent<width>(4));
  const std::vector<float> fifteen(15);
  CHECK(model.get<"fc.weight">().shape() == std::array<std::size_t, 2>{8, 5});
  CHECK(model.run<"y">(feed<"x">(fifteen)).shape() == std::array<std::size_t, 2>{3, 8});
  CHECK(model.run<"total">(extent<frames>(21)) == 42);
  CHECK(model.run<"total">(feed<"odd">(fifteen)) == 14);
  CHECK(model.run<"grid">(feed<"grid">(fifteen), feed<"x">(fifteen)).shape()[1] == 5);
  CHECK(model.run<"halves">(feed<"halves">(fifteen), extent<frames>(31)).size() == 15);
  CHECK_ERROR("input 'grid' has 15 elements", model.run<"grid">(feed<"grid">(fifteen)));
  CHECK_ERROR("or several", model.run<"halves">(feed<"halves">(fifteen)));
  CHECK_ERROR("input 'odd' has 2 elements", model.run<"total">(feed<"odd">(std::vector<float>(2))));
  CHECK_ERROR("where width is 4", model.run<"y">(feed<"x">(fifteen), extent<width>(2)));
  CHECK_ERROR("can't allocate", Model<Sized>({}, extent<width>(1 << 24)));

  Model<Sized> wider({}, extent<width>(5));
  CHECK_ERROR("variable 'fc.weight' has shape [8, 5]", copy_weights(model, wider));
}

struct Stateful {
  static constexpr void define(Graph<Stateful>& g) {
    auto a = state<int, 2>(g, "a", {1, 2});
    auto b = state<int, 2>(g, "b", init::constant(7));
    auto calls = state<int>(g, "calls");
    auto y = with_update(a * constant<int, 2>(g, "scale", {10, 100}), assign(calls, calls + 1));
    output("y", y);
    output("b", b);
    action(g, "swap", assign(a, b), assign(b, a));
    auto square = state<float, 2, 2>(g, "square", {1, 2, 3, 4});
    action(g, "turn", assign(square, transpose(square) * 1.5));
    parameter<float, 100, 100>(g, "normal", init::normal(3, 0.5));
    parameter<float, 100, 25>(g, "default");
    constant<float, 4>(g, "projection", init::normal());
    constant<int>(g, "two", 2);
    state<std::uint8_t, 500>(g, "bytes", init::uniform(250, 256));
    action(g, "reset", assign(a, 0));
  }
};

TEST_CASE("assignments take effect together, after the run has read") {
  Model<Stateful> model;
  const auto [y, b] = model.run<"y", "swap", "b", "turn">();
  CHECK_CLOSE(y, Array{10, 200});
  CHECK_CLOSE(b, Array{7, 7});
  CHECK_CLOSE(model.get<"a">(), Array{7, 7});
  CHECK_CLOSE(model.run<"b">(), Array{1, 2});
  CHECK_CLOSE(model.get<"square">(), Array{{1.5, 4.5}, {3, 6}});
  CHECK(model.get<"calls">() == 1);
  model.run<"reset">();
  CHECK_CLOSE(model.get<"a">(), Array{0, 0});
}

TEST_CASE("variables by run-time name") {
  Model<Stateful> model;
  model.write("a", std::array{5, 6});
  CHECK_CLOSE(model.read<int>("a"), Array{5, 6});
  CHECK_ERROR("no variable 'c'", model.read<int>("c"));
  CHECK_ERROR("variable 'a' holds int32, not float", model.read<float>("a"));
  CHECK_ERROR("variable 'a' has 3 elements", model.set<"a">(std::vector{1, 2, 3}));
  CHECK_ERROR("'scale' is a constant", model.write("scale", std::array{5, 6}));
  const Model<Stateful> taken = std::move(model);
  CHECK(taken.get<"two">() == 2);
  CHECK_ERROR("moved from", model.get<"a">());  // NOLINT(bugprone-use-after-move)
}

TEST_CASE("initializers have their distributions") {
  const Model<Stateful> model({.seed = 9});
  const Array normal = support::as_array(model.get<"normal">());
  CHECK_CLOSE(xt::mean(normal)(), 3.0, 0.01);
  CHECK_CLOSE(xt::mean(xt::square(normal - 3.0))(), 0.25, 0.02);
  CHECK(model.get<"projection">() == Model<Stateful>().get<"projection">());
  const auto bytes = model.get<"bytes">();
  CHECK(*std::min_element(bytes.begin(), bytes.end()) == 250);
  CHECK(*std::max_element(bytes.begin(), bytes.end()) == 255);
  const auto uniform = model.get<"default">();
  const auto [low, high] = std::minmax_element(uniform.begin(), uniform.end());
  CHECK((*low >= -0.2F && *low < -0.19F && *high > 0.19F && *high <= 0.2F));
}

struct Doubles {
  static constexpr void define(Graph<Doubles>& g) { output("y", input<float, 4>(g, "x") * 2); }
};

TEST_CASE("a flattened column-major array can be fed") {
  const xt::xtensor<float, 2, xt::layout_type::column_major> matrix{{1, 2}, {3, 4}};
  CHECK_CLOSE(Model<Doubles>().run<"y">(feed<"x">(xt::flatten(matrix))),
              support::Array{2, 4, 6, 8});
}

}  // namespace
