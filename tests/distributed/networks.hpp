#pragma once

#include <tenon/distributed.hpp>

namespace support {

/// The loss is the mean of (w - y)^2 / 2, so each step is w -= rate * (w - mean(y)).
struct SharedAverager {
  static constexpr void define(tenon::Graph<SharedAverager>& g) {
    using namespace tenon;
    auto miss = parameter<double>(g, "w") - input<double, batch>(g, "y");
    auto loss = mean(miss * miss) * 0.5;
    output("loss", loss);
    output("total", sum(miss));
    action(g, "train", DataParallel(Sgd{.learning_rate = 0.1}).minimize(loss));
  }
};

inline auto shared_targets(std::vector<double> values) {
  return tenon::dataset(tenon::feed<"y">(std::move(values)));
}

inline constexpr tenon::Dim<"hidden"> hidden;

/// Items with the label -1 don't count, so the ranks' means have other weights than their items.
template <bool Parallel>
struct Sorter {
  static constexpr void define(tenon::Graph<Sorter>& g) {
    using namespace tenon;
    auto logits = dense<3>("fc2", tanh(dense<hidden>("fc1", input<float, batch, 4>(g, "x"))));
    auto loss = mean(cross_entropy(logits, input<int, batch>(g, "label"), {.ignore_index = -1}));
    output("logits", logits);
    output("loss", loss);
    constexpr Sgd rule{.learning_rate = 0.3, .momentum = 0.5};
    if constexpr (Parallel) {
      action(g, "train", DataParallel(rule, {.bucket_bytes = 64}).minimize(loss));
    } else {
      action(g, "train", rule.minimize(loss));
    }
  }
};

template <bool Parallel = true, class D = tenon::Cpu>
tenon::Model<Sorter<Parallel>, D> sorter(const tenon::Group& group, std::uint64_t seed = 1) {
  return tenon::Model<Sorter<Parallel>, D>({.seed = seed, .group = group},
                                           tenon::extent<hidden>(8));
}

inline auto sorted_items(std::size_t count) {
  auto x = xt::xtensor<float, 2>::from_shape({count, 4});
  std::vector<int> labels(count);
  for (std::size_t i = 0; i < x.size(); ++i) x.data()[i] = std::sin(static_cast<float>(i + 1));
  for (std::size_t i = 0; i < count; ++i) labels[i] = i % 5 == 1 ? -1 : static_cast<int>(i % 3);
  return tenon::dataset(tenon::feed<"x">(std::move(x)), tenon::feed<"label">(labels));
}

inline auto sorting_accuracy() {
  return tenon::metric<"logits", "label">("accuracy", tenon::Accuracy({.ignore_index = -1}));
}

}  // namespace support
