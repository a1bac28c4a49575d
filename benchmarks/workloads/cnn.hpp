// Two convolutions with pooling, and two dense layers.
#pragma once

#include <tenon/tenon.hpp>

namespace workloads {

template <class Optimizer>
struct Convolutional {
  static constexpr void define(tenon::Graph<Convolutional>& g) {
    using namespace tenon;
    auto image = input<float, batch, 1, 28, 28>(g, "x");
    auto label = input<int, batch>(g, "label");
    // Pooling before ReLU is the same function as after it. The peers do so too.
    auto edges = relu(max_pool2d<2>(conv2d<32, 3, ConvOptions{.padding = same}>("conv1", image)));
    auto shapes = relu(max_pool2d<2>(conv2d<64, 3, ConvOptions{.padding = same}>("conv2", edges)));
    auto hidden = relu(dense<128>("fc1", flatten(shapes)));
    auto loss = mean(cross_entropy(dense<10>("fc2", hidden), label));
    output("loss", loss);
    action(g, "train", Optimizer{}.minimize(loss));
  }
};

}  // namespace workloads
