// Recurrent layers and cells. `Twins` and `Ported` are those of tests/reference/recurrent.py.
#include <limits>
#include <sstream>
#include <support/twin.hpp>
#include <tenon/io/checkpoint.hpp>

namespace {

using namespace tenon;
using support::Array;
using support::items;

constexpr auto end_to_end(const auto&... parts) { return concat<0>(flatten<0>(parts)...); }

struct Twins {
  static constexpr void define(Graph<Twins>& g) {
    support::Cases cases(g);
    cases.add("lstm", [&] {
      auto [y, h, c] = lstm<3, RecurrentOptions{.layers = 2, .bidirectional = true}>(
          "n", parameter<double, 4, items, 6>(g, "x"),
          Initial{parameter<double, 4, items, 3>(g, "h"), parameter<double, 4, items, 3>(g, "c")},
          Lengths{state<std::int64_t, items>(g, "lengths")});
      return end_to_end(y, h, c);
    });
    cases.add("gru", [&] {
      auto [y, h] = gru<3, RecurrentOptions{.bidirectional = true, .batch_first = true}>(
          "n", parameter<double, items, 4, 6>(g, "x"),
          Lengths{state<std::int64_t, items>(g, "lengths")},
          Initial{parameter<double, 2, items, 3>(g, "h")});
      return end_to_end(y, h);
    });
    cases.add("rnn", [&] {
      auto [y, h] =
          rnn<3, RecurrentOptions{.layers = 2}>("n", parameter<double, 4, items, 3>(g, "x"));
      return end_to_end(y, h);
    });
    cases.add("unbatched", [&] {
      constexpr CellOptions cell{.bias = false, .nonlinearity = Nonlinearity::relu};
      auto [y, h] = rnn<3, RecurrentOptions{.batch_first = true, .cell = cell}>(
          "n", parameter<double, 4, 3>(g, "x"), Initial{parameter<double, 1, 3>(g, "h")});
      return end_to_end(y, h);
    });
    cases.add("any_width", [&] {
      auto [y, h, c] = lstm<2 * items, RecurrentOptions{.recompute = true}>(
          "n", parameter<double, items + 3, 2, items>(g, "x"));
      return end_to_end(y, h, c);
    });
    cases.add("cells", [&] {
      auto x = parameter<double, items, 3>(g, "x");
      auto [h, c] = lstm_cell(
          "l", x,
          LstmState{parameter<double, items, 3>(g, "h"), parameter<double, items, 3>(g, "c")});
      return rnn_cell("r", x, gru_cell("g", h, c));
    });
    cases.finish();
  }
};

TEST_CASE("recurrent layers and cells have PyTorch's values, gradients and weights") {
  support::check_cases<Twins>("recurrent");
}

struct Ported {
  static constexpr void define(Graph<Ported>& g) {
    output("gru", gru<3, RecurrentOptions{.layers = 2, .bidirectional = true}>(
                      "gru", input<float, 4, 2>(g, "signal"))
                      .output);
    constexpr RecurrentOptions streaming{.layers = 2, .dropout = 0.5, .stateful = true};
    output("head", dense<1>("head", lstm<5, streaming>("lstm", input<float, 1, 2>(g, "x")).output));
  }
};

TEST_CASE("a PyTorch state_dict loads as it is, also into a layer that streams") {
  Model<Ported> model;
  const LoadReport report = load(model, TENON_REFERENCE_FOLDER "/pytorch_recurrent.safetensors");
  CHECK(report.loaded.size() == 26);
  const auto expected = [&](const char* name, const support::Sizes& shape) {
    std::istringstream numbers(report.metadata.at(name));
    Array values = Array::from_shape(shape);
    for (double& value : values.storage()) numbers >> value;
    return values;
  };
  const std::vector<float> signal{-1, 0.75F, -0.25F, 1.5F, 0.5F, -0.5F, 1.25F, 0.25F};
  CHECK_CLOSE(model.run<"gru">(feed<"signal">(signal)), expected("gru", {4, 6}));
  for (std::size_t step = 0; step < 4; ++step) {
    CHECK_CLOSE(model.run<"head">(feed<"x">(std::span(signal).subspan(2 * step, 2))),
                support::row(expected("head", {4, 1, 1}), step), 1e-6);
  }
}

TEST_CASE("a recurrent layer's first weights are uniform within 1 / sqrt(hidden size)") {
  const Model<Ported> model;
  for (const char* name : {"lstm.weight_ih_l0", "lstm.weight_hh_l0", "lstm.bias_ih_l1"}) {
    float largest = 0;
    for (const float weight : model.read<float>(name))
      largest = std::max(largest, std::abs(weight));
    CHECK(largest * std::sqrt(5.0F) <= 1);
    CHECK(largest * std::sqrt(5.0F) > 0.8F);
  }
}

struct Padded {
  static constexpr void define(Graph<Padded>& g) {
    constexpr CellOptions cell{.input_init = init::constant(0.5),
                               .recurrent_init = init::constant(0.5),
                               .bias_init = init::constant(0.05)};
    auto x = input<float, 4, 1>(g, "x");
    auto [y, h, c] = lstm<1, RecurrentOptions{.bidirectional = true, .cell = cell}>(
        "lstm", x, Lengths{input<int>(g, "length")});
    auto weight = parameter<float, 4, 1>(g, shared("lstm.weight_ih_l0_reverse"));
    auto total = sum(y) + sum(h) + sum(c);
    output("y", y);
    output("h", h);
    output("slopes", concat<0>(gradient(total, x), gradient(total, weight)));
  }
};

TEST_CASE("padding reaches neither direction of an LSTM, whatever it holds") {
  Model<Padded> model;
  const auto run = [&](float padding, int length) {
    return model.run<"y", "h", "slopes">(feed<"x">(std::vector<float>{1, 2, padding, padding}),
                                         feed<"length">(length));
  };
  const auto with_zeros = std::get<2>(run(0, 2));
  for (std::size_t i = 0; i < 8; ++i) CHECK((with_zeros(i, 0) == 0) == (i == 2 || i == 3));
  using Limits = std::numeric_limits<float>;
  for (const float padding : {0.0F, 7.0F, Limits::infinity(), Limits::quiet_NaN()}) {
    const auto [y, h, slopes] = run(padding, 2);
    CHECK_CLOSE(y, Array{{0.215320, 0.485438}, {0.555396, 0.403238}, {0, 0}, {0, 0}}, 1e-6);
    CHECK_CLOSE(xt::flatten(h), Array{0.555396, 0.485438}, 1e-6);
    CHECK_CLOSE(slopes, with_zeros, 0);
  }
  CHECK(std::get<0>(run(0, 4))(0, 1) == doctest::Approx(0.510622));
  CHECK_CLOSE(std::get<1>(run(7, 0)), Array(support::Sizes{2, 1}, 0.0), 0);
  CHECK_ERROR("input 'length' gives 5", run(0, 5));
  CHECK_ERROR("input 'length' gives -1", run(0, -1));
}

/// Each of three layers passes its input on unchanged.
struct Dropping {
  static constexpr void define(Graph<Dropping>& g) {
    constexpr CellOptions cell{.bias = false,
                               .nonlinearity = Nonlinearity::relu,
                               .input_init = init::identity,
                               .recurrent_init = init::zeros};
    auto [y, h] = rnn<40, RecurrentOptions{.layers = 3, .dropout = 0.5, .cell = cell}>(
        "rnn", constant<float, 50, 40>(g, 1));
    output("y", y);
    output("h", h);
  }
};

TEST_CASE("dropout acts between layers, with a new mask for each layer and step") {
  Model<Dropping> model({.seed = 1});
  const auto [y, h] = model.run<"y", "h">(training_mode);
  const auto kept = std::count(y.begin(), y.end(), 4.0F);
  CHECK(kept + std::count(y.begin(), y.end(), 0.0F) == 2000);
  CHECK(std::abs(kept - 500) < 80);
  CHECK(!std::equal(y.data(), y.data() + 40, y.data() + 40));
  CHECK(std::count(h.data(), h.data() + 40, 1.0F) == 40);

  model.set<"rnn.dropout_l0.p">(0);
  model.set<"rnn.dropout_l1.p">(0);
  const auto whole = std::get<0>(model.run<"y", "h">(training_mode));
  CHECK(std::count(whole.begin(), whole.end(), 1.0F) == 2000);
}

}  // namespace
