// Scans with all their options, over lengths that take several blocks.
#include <cmath>
#include <support/plain_device.hpp>
#include <support/reference.hpp>
#include <tenon/inspect.hpp>
#include <tenon/tenon.hpp>

namespace {

using namespace tenon;
using support::Array;

constexpr Dim<"steps"> steps;

template <class Net>
struct Memory {
  Tensor<Net, double, batch, 3> h;
  Tensor<Net, int, batch> seen;
};

template <class Id, class Gain>
struct Token {
  Id id;
  Gain gain;
};

/// The cell looks up, projects, recurs and scores, so all kinds of its work can be moved.
template <bool Recompute>
struct Reader {
  static constexpr void define(Graph<Reader>& g) {
    auto ids = input<int, steps, batch>(g, "ids");
    auto gains = input<double, steps, batch, 1>(g, "gains");
    const auto cell = [](const Memory<Reader>& before, const auto& token) {
      auto word = embedding<5, 2, double>("table", token.id) * log(token.gain);
      auto h = tanh(dense<3>("in", dropout("drop", word, 0)) + dense<3>("recurrent", before.h));
      return std::pair{Memory<Reader>{h, before.seen + 1},
                       cross_entropy(dense<5>("out", h), token.id)};
    };
    const Memory<Reader> first{constant<double, batch, 3>(g, 0.5), constant<int, batch>(g, 0)};
    auto [last, losses] =
        scan(cell, first, Token<decltype(ids), decltype(gains)>{ids, gains},
             Lengths{input<int, batch>(g, "lengths")}, {.reverse = true, .recompute = Recompute});
    auto loss = sum(losses) + sum(last.h);
    output("losses", losses);
    output("seen", last.seen);
    output("h", last.h);
    output("loss", loss);
    output("gains.slope", gradient(loss, gains));
    action(g, "train", Sgd{.learning_rate = 1}.minimize(loss));
  }
};

/// Three items, whose padding holds what must not be read.
struct Text {
  xt::xarray<int> ids;
  Array gains;
  std::vector<int> lengths;

  explicit Text(std::size_t length)
      : ids(xt::cast<int>(support::random_array({length, 3}, 1, 0, 5))),
        gains(support::random_array({length, 3, 1}, 2, 0.5, 3)),
        lengths{static_cast<int>(length), 0, static_cast<int>(length * 2 / 3)} {
    for (std::size_t item = 0; item < 3; ++item) {
      for (auto t = static_cast<std::size_t>(lengths[item]); t < length; ++t) {
        ids(t, item) = -1;
        gains(t, item, 0) = NAN;
      }
    }
  }

  template <class M>
  auto train(M& model) const {
    return model.template run<"losses", "seen", "loss", "gains.slope", "train">(
        feed<"ids">(ids), feed<"gains">(gains), feed<"lengths">(lengths));
  }
};

using Weights = std::map<std::string, Array>;

template <class M>
Weights weights_of(const M& model) {
  Weights all;
  for (const VariableInfo& each : model.variables()) {
    if (each.role != Role::parameter) continue;
    Array& values = all[std::string(each.name)] = model.template read<double>(each.name);
    values.reshape(each.shape);
  }
  return all;
}

/// The loss. It fills in `losses` too.
double read_plainly(const Text& text, const Weights& weights, Array& losses) {
  const auto layer = [&](const std::string& name, const std::vector<double>& x) {
    const Array& weight = weights.at(name + ".weight");
    const Array& bias = weights.at(name + ".bias");
    std::vector<double> y(bias.data(), bias.data() + bias.size());
    for (std::size_t i = 0; i < weight.size(); ++i)
      y[i / x.size()] += weight.data()[i] * x[i % x.size()];
    return y;
  };
  const double* table = weights.at("table.weight").data();
  losses = xt::zeros<double>(text.ids.shape());
  double loss = 0;
  for (std::size_t item = 0; item < 3; ++item) {
    std::vector<double> h(3, 0.5);
    for (auto t = static_cast<std::size_t>(text.lengths[item]); t-- > 0;) {
      const auto id = static_cast<std::size_t>(text.ids(t, item));
      const double gain = std::log(text.gains(t, item, 0));
      const auto drive = layer("in", {table[2 * id] * gain, table[2 * id + 1] * gain});
      h = layer("recurrent", h);
      for (std::size_t i = 0; i < 3; ++i) h[i] = std::tanh(h[i] + drive[i]);
      const auto logits = layer("out", h);
      double all = 0;
      for (const double logit : logits) all += std::exp(logit);
      loss += losses(t, item) = std::log(all) - logits[id];
    }
    loss += h[0] + h[1] + h[2];
  }
  return loss;
}

template <class M>
void check_reader(M model, std::size_t length) {
  CAPTURE(length);
  Text text(length);
  Weights weights = weights_of(model);
  const auto [losses, seen, loss, slope] = text.train(model);
  Array expected;
  CHECK_CLOSE(loss, read_plainly(text, weights, expected), 1e-12);
  CHECK_CLOSE(losses, expected, 1e-12);
  CHECK(std::ranges::equal(seen, text.lengths));

  // The slope along one direction, for each tensor.
  const auto check_slope = [&](Array& values, const Array& gradient) {
    const Array middle = values;
    const Array direction =
        support::random_array({values.shape().begin(), values.shape().end()}, 3);
    values = middle + 1e-6 * direction;
    const double above = read_plainly(text, weights, expected);
    values = middle - 1e-6 * direction;
    const double below = read_plainly(text, weights, expected);
    values = middle;
    CHECK_CLOSE(std::inner_product(gradient.begin(), gradient.end(), direction.begin(), 0.0),
                (above - below) / 2e-6, 1e-6);
  };
  check_slope(text.gains, support::as_array(slope));
  for (const auto& [name, trained] : weights_of(model)) {
    CAPTURE(name);
    check_slope(weights[name], weights[name] - trained);
  }
}

TEST_CASE("a reversed scan with lengths and a struct, stored and recomputed, at any length") {
  // One model for all lengths, so that it is bound anew each time.
  Model<Reader<false>> stored({.seed = 1});
  Model<Reader<true>, support::PlainDevice<>> recomputed({.seed = 1});
  for (const std::size_t length : {0U, 1U, 7U, 9U, 128U, 129U, 300U, 2U}) {
    check_reader(stored, length);
    check_reader(recomputed, length);
    stored.prepare<"losses", "seen", "loss", "gains.slope", "train">(extent<steps>(length),
                                                                     extent<batch>(3));
  }
}

TEST_CASE("recomputing draws the same masks, and a run after a refused one is right") {
  Model<Reader<false>> stored({.seed = 1});
  Model<Reader<true>, support::PlainDevice<>> recomputed({.seed = 1});
  Text text(140);
  const double undropped = std::get<2>(text.train(stored));
  text.train(recomputed);
  stored.set<"drop.p">(0.5);
  recomputed.set<"drop.p">(0.5);

  const int id = std::exchange(text.ids(5, 0), 5);
  CHECK_ERROR("input 'ids' gives 5", text.train(stored));
  CHECK_ERROR("input 'ids' gives 5", text.train(recomputed));
  text.ids(5, 0) = id;
  text.lengths[1] = 141;
  CHECK_ERROR("input 'lengths' gives 141, which is out of range for a length from 0 to 140",
              text.train(stored));
  text.lengths[1] = 0;

  const auto [losses, seen, loss, slope] = text.train(stored);
  const auto again = text.train(recomputed);
  CHECK(loss != undropped);
  CHECK_CLOSE(std::get<0>(again), support::as_array(losses), 1e-9);
  CHECK_CLOSE(std::get<3>(again), support::as_array(slope), 1e-9);
}

TEST_CASE("memory is constant without gradients, and grows as the root of the length with them") {
  const Model<Reader<false>> stored;
  const Model<Reader<true>, support::PlainDevice<>> recomputed;
  const auto forward = [&](int length) {
    return summary<"h">(stored, extent<steps>(length), extent<batch>(3)).arena_bytes;
  };
  CHECK(forward(1'000'000) == forward(1000));

  const auto training = [](const auto& model, int length) {
    const auto bytes = summary<"losses", "seen", "loss", "gains.slope", "train">(
                           model, extent<steps>(length), extent<batch>(64))
                           .arena_bytes;
    return static_cast<double>(bytes);
  };
  CHECK(training(stored, 1'000'000) > 90 * training(stored, 10'000));
  // What grows with the length is only this device's copies of feeds and outputs, and their
  // sources.
  constexpr double ports = 64 * (4 + 8 + 2 * 8 + 2 * 8);
  CHECK(training(recomputed, 1'000'000) - 1e6 * ports < 11 * training(recomputed, 10'000));
  CHECK(training(recomputed, 1'000'000) < training(stored, 1'000'000) / 4);
}

/// A cursor in the carry picks from the carry and from a weight's columns, and a rule divides by a
/// norm, which is 0 on the padding.
struct Picking {
  static constexpr void define(Graph<Picking>& g) {
    auto xs = input<double, steps, batch, 40>(g, "xs");
    auto w = input<double, 40, 40>(g, "w");
    const auto cell = [&](auto carry, auto x) {
      auto [h, cursor] = carry;
      auto u = matmul(x, w / 4);
      auto length = sqrt(sum<1>(u * u, keepdim));
      auto norm = custom_gradient(length, u, [&](auto slope) { return slope * u / length; });
      auto picked = gather<1>(h, unsqueeze<1>(cursor)) * transpose(index_select<1>(w, cursor));
      return std::pair{tanh(0.1 * (u + norm) + picked), cursor + 1};
    };
    const std::pair first{constant<double, batch, 40>(g, 0.5), constant<int, batch>(g, 37)};
    auto loss = sum(fold(cell, first, xs, Lengths{input<int, batch>(g, "lengths")}).first);
    output("loss", loss);
    output("slope", gradient(loss, w));
  }
};

TEST_CASE("an item that has ended is not checked, and no weight's gradient is kept for each step") {
  Model<Picking> model;
  const Array xs = support::random_array({5, 2, 40}, 1);
  const Array w = support::random_array({40, 40}, 2, -0.3, 0.3);
  const auto run = [&](const Array& at, int longest) {
    return model.run<"loss", "slope">(feed<"xs">(xs), feed<"w">(at),
                                      feed<"lengths">(std::array{longest, 1}));
  };
  const Array direction = support::random_array({40, 40}, 3);
  const double rise =
      std::get<0>(run(w + 1e-6 * direction, 3)) - std::get<0>(run(w - 1e-6 * direction, 3));
  CHECK_CLOSE(xt::sum(std::get<1>(run(w, 3)) * direction)(), rise / 2e-6, 1e-6);
  CHECK_ERROR("gives 40", run(w, 4));

  const auto bytes = [&](int length) {
    return summary<"loss", "slope">(model, extent<steps>(length), extent<batch>(2)).arena_bytes;
  };
  CHECK(bytes(2000) - bytes(1000) < sizeof(double) * 1000 * 40 * 40);
}

}  // namespace
