#pragma once

#include <tenon/tenon.hpp>

namespace support {

/// tests/reference/format_1.safetensors holds this model, so it must never change. It has every
/// role and element type, and weights that are stored reversed. Its twin is in state_dicts.py.
template <bool Trains>
struct Sampler {
  static constexpr void define(tenon::Graph<Sampler>& g) {
    using namespace tenon;
    auto image = input<float, batch, 2, 3, 4>(g, "image");
    auto hidden = flatten(batch_norm("norm", conv2d<3, 2>("conv", image)));
    auto logits = dense<2>("fc", dropout("drop", hidden, 0.25));
    output("logits", logits);
    if constexpr (Trains) {
      state<double, 2>(g, "extra.double", {0.1, -1e300});
      state<int, 2>(g, "extra.int", {-7, 8});
      state<std::uint8_t, 3>(g, "extra.byte", {0, 200, 255});
      state<bool, 2>(g, "extra.bool", {true, false});
      constant<float, 2>(g, "extra.constant", {1, 2});
      action(g, "train", Adam{.learning_rate = 0.125}.minimize(mean(logits * logits)));
    }
  }
};

inline std::vector<float> sampler_images() {
  std::vector<float> images(std::size_t{2} * 24);
  for (std::size_t i = 0; i < images.size(); ++i)
    images[i] = static_cast<float>(i * 7 % 11) / 4 - 1;
  return images;
}

struct ThreeWeights {
  static constexpr void define(tenon::Graph<ThreeWeights>& g) {
    tenon::parameter<float, 3>(g, "w", {1, 2, 3});
  }
};

}  // namespace support
