// Masks, the loss of padded sequences, and attention over a memory.
#include <limits>
#include <support/reference.hpp>
#include <tenon/nn/attention_memory.hpp>
#include <tenon/nn/sequence_loss.hpp>
#include <tenon/tenon.hpp>

namespace {

using namespace tenon;
using support::Array;

inline constexpr Dim<"steps"> steps;
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

struct Tagger {
  static constexpr void define(Graph<Tagger>& g) {
    auto length = input<std::int64_t, batch>(g, "length");
    auto scale = input<double>(g, "scale");
    auto logits = input<double, batch, steps, 2>(g, "logits") * scale;
    auto loss = mean(sequence_cross_entropy(logits, input<int, batch, steps>(g, "tag"),
                                            Lengths{length}, {.label_smoothing = 0.5}));
    output("mask", sequence_mask<steps>(length));
    output("loss", loss);
    output("slope", gradient(loss, scale));
  }
};

TEST_CASE("padding has no loss and no gradient, and the mean is over the real tokens") {
  Model<Tagger> model;
  const Array logits{{{1, 2}, {0, 3}}, {{2, 0}, {not_a_number, HUGE_VAL}}};
  xt::xtensor<int, 2> tags{{0, 1}, {0, -1}};
  std::array<std::int64_t, 2> lengths{2, 1};
  Array scale = 1.0;
  const auto run = [&] {
    return model.run<"loss", "slope", "mask">(feed<"logits">(logits), feed<"tag">(tags),
                                              feed<"length">(lengths), feed<"scale">(scale()));
  };
  const auto smoothed = [](double right, double wrong) {
    return std::log(std::exp(right) + std::exp(wrong)) - 0.75 * right - 0.25 * wrong;
  };
  const auto [loss, slope, mask] = run();
  CHECK_CLOSE(mask, Array{{1, 1}, {1, 0}});
  CHECK_CLOSE(loss, (smoothed(1, 2) + smoothed(3, 0) + smoothed(2, 0)) / 3, 1e-12);
  CHECK_CLOSE(slope, support::numeric_gradient(scale, [&] { return std::get<0>(run()); }));

  lengths = {0, 0};
  CHECK(std::get<0>(run()) == 0);
  CHECK(std::get<1>(run()) == 0);
  lengths = {2, 2};
  CHECK_ERROR("input 'tag' gives -1, which is out of range for the 2 classes", run());
  lengths = {-1, 1};
  CHECK_ERROR("input 'length' gives -1, which is out of range for a length from 0 to 2", run());
}

constexpr std::size_t width = 3;
constexpr std::size_t inner = 2;

struct Reader {
  static constexpr void define(Graph<Reader>& g) {
    auto states = input<double, batch, steps, width>(g, "states");
    auto query = input<double, batch, width>(g, "query");
    const Lengths lengths{input<int, batch>(g, "length")};
    auto dot = attend(dot_memory(states, lengths), query);
    auto general = attend(general_memory<width>("general", states, lengths), query);
    auto additive = attend(additive_memory<width, inner>("additive", states, lengths), query);
    auto contexts = stack<0>(dot.context, general.context, additive.context);
    auto loss = sum(contexts * contexts);
    output("contexts", contexts);
    output("weights", stack<0>(dot.weights, general.weights, additive.weights));
    output("loss", loss);
    output("by_states", gradient(loss, states));
    output("by_query", gradient(loss, query));
  }
};

TEST_CASE("attention over a memory weighs the real states by their scores") {
  Model<Reader> model({.seed = 3});
  const auto general = model.get<"general.key.weight">();
  const auto of_key = model.get<"additive.key.weight">();
  const auto bias = model.get<"additive.key.bias">();
  const auto of_query = model.get<"additive.query.weight">();
  const auto of_score = model.get<"additive.score.weight">();
  const std::array lengths{4, 2, 0};
  Array states = support::random_array({3, 4, width}, 1);
  Array query = support::random_array({3, width}, 2);
  states(1, 2, 0) = states(2, 0, 1) = not_a_number;

  const auto scores = [&](std::size_t item, std::size_t step) {
    std::array<double, 3> each{};
    for (std::size_t i = 0; i < width; ++i) {
      each[0] += query(item, i) * states(item, step, i);
      for (std::size_t k = 0; k < width; ++k)
        each[1] += query(item, i) * general(i, k) * states(item, step, k);
    }
    for (std::size_t i = 0; i < inner; ++i) {
      double total = bias(i);
      for (std::size_t k = 0; k < width; ++k)
        total += of_query(i, k) * query(item, k) + of_key(i, k) * states(item, step, k);
      each[2] += of_score(0, i) * std::tanh(total);
    }
    return each;
  };
  Array wanted_weights = xt::zeros<double>({3, 3, 4});
  Array wanted_contexts = xt::zeros<double>({3, 3, 3});
  for (std::size_t kind = 0; kind < 3; ++kind) {
    for (std::size_t item = 0; item < 3; ++item) {
      const auto length = static_cast<std::size_t>(lengths[item]);
      double total = 0;
      for (std::size_t step = 0; step < length; ++step) total += std::exp(scores(item, step)[kind]);
      for (std::size_t step = 0; step < length; ++step) {
        const double weight = std::exp(scores(item, step)[kind]) / total;
        wanted_weights(kind, item, step) = weight;
        for (std::size_t i = 0; i < width; ++i)
          wanted_contexts(kind, item, i) += weight * states(item, step, i);
      }
    }
  }

  const auto run = [&] {
    return model.run<"loss", "contexts", "weights", "by_states", "by_query">(
        feed<"states">(states), feed<"query">(query), feed<"length">(lengths));
  };
  const auto loss = [&] { return std::get<0>(run()); };
  const auto [total, contexts, weights, by_states, by_query] = run();
  CHECK_CLOSE(weights, wanted_weights, 1e-12);
  CHECK_CLOSE(contexts, wanted_contexts, 1e-12);
  CHECK_CLOSE(by_states, support::numeric_gradient(states, loss), 1e-6);
  CHECK_CLOSE(by_query, support::numeric_gradient(query, loss), 1e-6);
}

}  // namespace
