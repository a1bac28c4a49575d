// 128 adaptive leaky integrate-and-fire units, classified by their mean rates.
#pragma once

#include <tenon/tenon.hpp>

namespace workloads {

template <class Units>
struct Neurons {
  Units voltage, adaptation, spikes, refractory;
  Units spikes_so_far;
};

template <bool Recompute>
struct Alif {
  static constexpr tenon::Dim<"steps"> steps{};

  static constexpr void define(tenon::Graph<Alif>& g) {
    using namespace tenon;
    constexpr float alpha = 0.95F;
    constexpr float rho = 0.99F;
    auto x = input<float, steps, batch, 20>(g, "x");
    auto from_input = parameter<float, 20, 128>(g, "w_in", init::normal(0, 0.2236));
    auto recurrent = parameter<float, 128, 128>(g, "w_rec", init::normal(0, 0.0884));

    const auto zeros = constant<float, batch, 128>(g, 0);
    using State = Neurons<Tensor<Alif, float, batch, 128>>;
    const auto cell = [&](const State& now, auto drive) {
      auto adaptation = rho * now.adaptation + (1 - rho) * now.spikes;
      auto threshold = 0.1F + 1.7F * adaptation;
      auto current = matmul(drive, from_input) + matmul(now.spikes, recurrent);
      auto voltage = alpha * now.voltage + (1 - alpha) * current - now.spikes * threshold;
      auto excess = (voltage - threshold) / threshold;
      auto fired = custom_gradient(cast<float>(excess > 0), excess, [&](auto slope) {
        return slope * (0.3F * relu(1 - abs(excess)));
      });
      auto spikes = where(now.refractory > 0.1F, 0, fired);
      auto refractory = stop_gradient(clip(now.refractory + 2 * spikes - 1, 0, 2));
      return State{voltage, adaptation, spikes, refractory, now.spikes_so_far + spikes};
    };
    const State last =
        fold(cell, State{zeros, zeros, zeros, zeros, zeros}, x, {.recompute = Recompute});

    auto logits = dense<10>("head", last.spikes_so_far / size<float, 0>(x));
    auto loss = mean(cross_entropy(logits, input<int, batch>(g, "label")));
    output("loss", loss);
    action(g, "train", Adam{}.minimize(loss));
  }
};

}  // namespace workloads
