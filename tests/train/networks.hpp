#pragma once

#include <tenon/tenon.hpp>
#include <tenon/train.hpp>

namespace support {

/// The loss is the mean of (w - y)^2 / 2, so each step is w -= rate * (w - mean(y)).
struct Averager {
  static constexpr void define(tenon::Graph<Averager>& g) {
    using namespace tenon;
    auto miss = parameter<double>(g, "w") - input<double, batch>(g, "y");
    auto loss = mean(miss * miss) * 0.5;
    output("loss", loss);
    output("miss", miss);
    action(g, "train", Sgd{.learning_rate = 0.1}.minimize(loss));
  }
};

inline auto targets(std::vector<double> values) {
  return tenon::dataset(tenon::feed<"y">(std::move(values)));
}

/// A classifier with dropout, whose mask is an output.
struct Noisy {
  static constexpr void define(tenon::Graph<Noisy>& g) {
    using namespace tenon;
    auto kept = dropout("drop", input<float, batch, 4>(g, "x"), 0.5);
    auto logits = dense<3>("fc", kept);
    auto loss = mean(cross_entropy(logits, input<int, batch>(g, "label")));
    output("kept", kept);
    output("logits", logits);
    output("loss", loss);
    action(g, "train", Adam{.learning_rate = 0.3}.minimize(loss));
  }
};

/// No two elements are equal, and none is 0.
inline auto noisy_items(std::size_t count) {
  auto x = xt::xtensor<float, 2>::from_shape({count, 4});
  std::vector<int> labels(count);
  for (std::size_t i = 0; i < x.size(); ++i) x.data()[i] = std::sin(static_cast<float>(i + 1));
  for (std::size_t i = 0; i < count; ++i) labels[i] = static_cast<int>(i % 3);
  return tenon::dataset(tenon::feed<"x">(std::move(x)), tenon::feed<"label">(labels));
}

struct StopAfter {
  std::int64_t step;

  void after_step(tenon::TrainingStatus& status) const {
    if (status.step() == step) status.stop();
  }
};

}  // namespace support
