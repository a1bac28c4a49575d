#include <algorithm>
#include <set>
#include <sstream>
#include <support/plain_device.hpp>
#include <support/reference.hpp>
#include <tenon/inspect.hpp>
#include <tenon/tenon.hpp>

namespace {

using namespace tenon;
using support::Array;

struct Net {
  static constexpr unsigned first_line = __LINE__ + 2;
  static constexpr void define(Graph<Net>& g) {
    auto image = input<float, batch, 1, 2, 3>(g, "image");
    const Scope outer(g, "net");
    auto features = conv2d<2, {1, 2}>("conv", image);
    auto roots = sqrt(features);
    auto score = dense<1>(R"(a "b" & \)", flatten(roots));
    auto loss = sum(score * input<float>(g, "scale"));
    output("loss", loss);
    action(g, "train", Sgd{.learning_rate = 1e30}.minimize(loss));
  }
};

template <class Device = Cpu>
Model<Net, Device> known_model() {
  Model<Net, Device> model;
  model.template set<"net.conv.weight">(std::array<float, 4>{1, 0, 0, 4});
  model.template set<"net.conv.bias">(std::array<float, 2>{});
  model.write(R"(net.a "b" & \.weight)", std::array<float, 8>{2, 4, 6, 8, 10, 12, 14, 16});
  return model;
}

std::array<float, 6> image(float first = 1) { return {first, 4, 9, 16, 25, 36}; }
std::string at_line(unsigned offset) {
  return "inspect_test.cpp:" + std::to_string(Net::first_line + offset);
}

template <class Printable>
std::string printed(const Printable& value) {
  std::ostringstream out;
  out << value;
  return out.str();
}

std::set<std::string> names(const std::vector<NodeInfo>& list) {
  std::set<std::string> all;
  for (const NodeInfo& node : list) all.insert(node.name);
  return all;
}

TEST_CASE("every node has a name of its own and a line of the user's") {
  const Model<Net> model;
  const auto all = nodes(model);
  CHECK(names(all).size() == all.size());
  for (const NodeInfo& node : all) {
    CAPTURE(node.name);
    CHECK(node.file == __FILE__);
    CHECK(node.line - Net::first_line < 8);
    CHECK((node.pass == Pass::update) <= (node.line == Net::first_line + 7));
  }
  const auto roots = nodes(model, {.line = Net::first_line + 3, .file = "inspect_test.cpp"});
  CHECK(names(roots).contains("net.sqrt.grad"));
  CHECK(printed(roots.at(0)) == "net.sqrt: float[batch, 2, 2, 2] at " + at_line(3));
  CHECK(names(roots).contains("net.sqrt.backward.div"));
  CHECK(roots.at(1).pass == Pass::backward);
  CHECK(names(nodes(model, {.scope = "net.conv"})).contains("net.conv.conv.backward.correlate"));
  CHECK(nodes(model, {.scope = "net.con"}).empty());
  CHECK(nodes(model, {.file = "test.cpp"}).empty());
}

template <bool LeftFirst>
struct Ordered {
  static constexpr void define(Graph<Ordered>& g) {
    auto a = input<float>(g, "a");
    auto b = input<float>(g, "b");
    const auto half = [](auto x) -> Tensor<Ordered, float> { return exp(x); };
    const auto first = half(LeftFirst ? a : b);
    const auto second = half(LeftFirst ? b : a);
    output("y", LeftFirst ? first - second : second - first);
  }
};

TEST_CASE("names don't depend on the order in which operands are evaluated") {
  Model<Ordered<true>> one;
  Model<Ordered<false>> other;
  for (const char* name : {"exp", "exp_1"}) {
    CHECK(inspect(one, name, feed<"a">(0), feed<"b">(1)) ==
          inspect(other, name, feed<"a">(0), feed<"b">(1)));
  }
}

TEST_CASE_TEMPLATE("inspect reads any node as the user sees it, and changes nothing", Device, Cpu,
                   support::PlainDevice<>) {
  auto model = known_model<Device>();
  const auto read = [&](const std::string& name) {
    return inspect(model, name, feed<"image">(image()), feed<"net.scale">(1));
  };
  CHECK_CLOSE(read("net.sqrt"), Array{{{{1, 2}, {4, 5}}, {{4, 6}, {10, 12}}}});
  CHECK_CLOSE(read("net.sqrt.grad"), Array{{{{2, 4}, {6, 8}}, {{10, 12}, {14, 16}}}});
  CHECK_CLOSE(read("net.conv.bias.grad"), Array{3.55, 1.25 + 1 + 0.7 + 2.0 / 3});
  CHECK(read("net.conv.weight.grad").shape() == read("net.conv.weight").shape());
  for (const NodeInfo& node : nodes(model)) CHECK(read(node.name).size() > 0);
  CHECK_CLOSE(read("net.conv.weight"), Array{{{{1, 0}}}, {{{0, 4}}}});
  CHECK_ERROR("has no node 'net.sqr'", read("net.sqr"));
}

struct Normalizing {
  static constexpr void define(Graph<Normalizing>& g) {
    auto y = batch_norm("norm", dense<2>("fc", input<float, batch, 3>(g, "x")));
    output("y", y);
    action(g, "train", Sgd{.momentum = 0.9}.minimize(sum(y)));
  }
};

TEST_CASE("inspect shows slots as they are declared, and gradients as they are in the mode") {
  Model<Normalizing> model;
  const xt::xarray<float> x{{1, 2, 3}, {4, 5, 7}};
  model.set<"train.fc.weight.momentum_buffer">(x);
  const auto read = [&](const char* name) {
    return inspect(model, name, feed<"x">(x), training_mode);
  };
  CHECK(read("train.fc.weight.momentum_buffer") == x);
  CHECK_CLOSE(read("y.grad"), Array{{1, 1}, {1, 1}});
  CHECK_CLOSE(read("norm.running_mean.grad"), Array{0, 0});
}

struct Looping {
  static constexpr void define(Graph<Looping>& g) {
    auto xs = input<float, batch>(g, "xs");
    const auto cell = [](auto h, auto x) { return std::pair{h * x, h}; };
    output("slope", gradient(scan(cell, constant<float>(g, 1), xs).first, xs));
    sqrt(xs);
    exp(input<float>(g, "other"));
  }
};

TEST_CASE("inspect stacks the steps of a scan, and needs only the node's own feeds") {
  Model<Looping> model;
  const auto xs = feed<"xs">(std::array<float, 3>{4, 9, 16});
  CHECK_CLOSE(inspect(model, "mul", xs), Array{4, 36, 576});
  CHECK_CLOSE(inspect(model, "mul.backward.mul", xs), Array{4, 36, 576});
  CHECK_CLOSE(inspect(model, "sqrt", xs), Array{2, 3, 4});
  CHECK_CLOSE(inspect(model, "mul.grad", xs), Array{144, 16, 1});
  CHECK(to_dot(model).find(R"("mul" -> "carry")") != std::string::npos);
  CHECK_ERROR("node 'exp' needs an input", inspect(model, "exp", xs));
}

TEST_CASE("check_numerics names the first op that goes wrong, and leaves the weights") {
  auto model = known_model();
  const auto step = [&](float first, float scale, auto check) {
    return model.run<"net.loss", "net.train">(feed<"image">(image(first)), feed<"net.scale">(scale),
                                              check);
  };
  CHECK_ERROR("NaN in the forward pass, from sqrt at " + at_line(3) + " (node 'net.sqrt')",
              step(-1, 1, check_numerics));
  CHECK_ERROR("infinity in the backward pass, from the gradient of sqrt at " + at_line(3),
              step(0, 1, check_numerics));
  CHECK_ERROR("NaN in the backward pass, from the gradient of conv at " + at_line(2),
              step(0, 1, check_nan));
  CHECK_ERROR("infinity in the optimizer's update, from mul at " + at_line(7),
              step(1, 1e10F, check_numerics));
  CHECK_ERROR("NaN before the forward pass, in the input declared at " + at_line(0),
              step(NAN, 1, check_numerics));
  CHECK_THROWS_AS(step(-1, 1, check_nan), NumericsError);
  CHECK_CLOSE(model.get<"net.conv.weight">(), Array{{{{1, 0}}}, {{{0, 4}}}}, 0);
  CHECK_CLOSE(model.get<"net.conv.bias">(), Array{0, 0}, 0);

  auto plain = model;
  CHECK(step(1, 1, check_numerics) ==
        plain.run<"net.loss", "net.train">(feed<"image">(image()), feed<"net.scale">(1)));
  CHECK_CLOSE(model.get<"net.conv.weight">(), plain.get<"net.conv.weight">());
}

struct Masking {
  static constexpr void define(Graph<Masking>& g) {
    auto x = input<float, 2>(g, "x");
    auto loss = logsumexp(where(x > 0, sqrt(x), -HUGE_VALF) * 2);
    output("slope", gradient(loss, x));
    auto masked =
        maximum(where(x > 0, x, -HUGE_VALF), state<float, 2>(g, "best", init::constant(-HUGE_VAL)));
    output("power", dropout("all", exp(masked), 1));
    output("loss", sum(masked));
  }
};

TEST_CASE("check_numerics passes masks, and what where keeps out of a gradient") {
  CHECK_CLOSE(Model<Masking>().run<"slope">(feed<"x">(std::array<float, 2>{0, 4}), check_numerics),
              Array{0, 0.5});
}

TEST_CASE("a mask excuses no other infinity") {
  Model<Masking> model;
  const auto power = [&](float x) {
    return model.run<"power">(feed<"x">(std::array<float, 2>{0, x}), training_mode, check_numerics);
  };
  CHECK_CLOSE(power(4), Array{0, 0});
  CHECK_ERROR("infinity in the forward pass, from exp", power(200));
  CHECK_ERROR("from sum", model.run<"loss">(feed<"x">(std::array<float, 2>{0, 4}), check_numerics));
}

TEST_CASE("the summary counts parameters, operations and memory") {
  const Model<Net> model;
  const Summary forward = summary<"net.loss">(model, extent<batch>(1000));
  const LayerSummary& conv = forward.layers.at(0);
  CHECK(conv.name == "net.conv");
  CHECK(conv.shape == std::vector<std::size_t>{1000, 2, 2, 2});
  CHECK(conv.parameters == 6);
  CHECK(conv.flops == 8000 * (2 * 2 + 1));
  CHECK(forward.parameters == 15);
  CHECK(forward.flops == 40000 + 8000 + 17000 + 2000);
  CHECK(forward.arena_bytes == 2 * 32000);
  CHECK(printed(forward).find("net.conv       [1000, 2, 2, 2]           6  40,000\n") !=
        std::string::npos);
  // The weights' gradient is a second convolution, and the bias's a sum.
  CHECK(summary<"net.loss", "net.train">(model, extent<batch>(1000)).layers.at(0).flops ==
        2 * conv.flops);
}

TEST_CASE("the profile has each kernel under its line") {
  auto model = known_model();
  Profile profile;
  for (int i = 0; i < 3; ++i) {
    model.run<"net.loss", "net.train">(feed<"image">(image()), feed<"net.scale">(0),
                                       profiled(profile));
  }
  double convolutions = 0;
  std::set<std::string> seen;
  for (const KernelTime& kernel : profile.kernels()) {
    CHECK(kernel.calls == 3);
    seen.insert(kernel.node.name);
    if (kernel.node.line == Net::first_line + 2) convolutions += kernel.seconds;
  }
  CHECK(seen.contains("net.conv.conv"));
  CHECK(seen.contains("net.conv.conv.backward.correlate"));
  const auto lines = profile.lines();
  const auto line = std::find_if(lines.begin(), lines.end(),
                                 [](auto& each) { return each.line == Net::first_line + 2; });
  REQUIRE(line != lines.end());
  CHECK(line->seconds == doctest::Approx(convolutions).scale(0));
  CHECK(printed(profile).find(at_line(2)) != std::string::npos);
}

TEST_CASE("the drawing nests scopes, and keeps names as text") {
  const Model<Net> model;
  const auto has = [&](const DotOptions& options, const char* text) {
    return to_dot(model, options).find(text) != std::string::npos;
  };
  CHECK(has({}, "    subgraph \"cluster net.conv\" {\n      label=\"conv\";"));
  CHECK(has({}, R"(label="a \"b\" &amp; \\";)"));
  CHECK(has({}, R"("net.conv.add" -> "net.sqrt";)"));
  CHECK_FALSE(has({}, "backward"));
  CHECK(has({.result = "net.train"}, "correlate"));
  CHECK(has({.depth = 1}, R"("net.conv." -> "net.sqrt";)"));
  CHECK_ERROR("no output or action 'loss'", to_dot(model, {.result = "loss"}));
}

}  // namespace
