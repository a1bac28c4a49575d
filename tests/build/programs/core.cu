// The core under nvcc: a model trains on the host, and each of its kernels also compiles as device
// code. No GPU is needed to run this.
#include <support/plain_device.hpp>
#include <tenon/tenon.hpp>
#include <vector>

using namespace tenon;

template <class Body>
__global__ void one_element(detail::ElementPort port) {
  detail::run_body<Body>(port);
}

struct AlsoOnGpu : support::PlainDevice<Epilogues::any> {
  using PlainDevice::PlainDevice;
  static inline const void* volatile compiled = nullptr;

  template <class Kernel>
  static void launch(Kernel kernel, const detail::Launch& launch) {
    compiled = reinterpret_cast<const void*>(&one_element<typename Kernel::body>);
    PlainDevice::launch(kernel, launch);
  }
};

inline constexpr Dim<"frames"> frames;
inline constexpr Dim<"width"> width;

struct Net {
  static constexpr void define(Graph<Net>& g) {
    auto xs = cast<float>(input<std::uint8_t, frames, batch, 2>(g, "xs"));
    const auto cell = [](auto h, auto x) {
      return std::pair{tanh(dense<2 * width>("in", x) + h), h};
    };
    auto last = scan(cell, constant<float, batch, 2 * width>(g, 0), xs).first;
    auto logits = dense<3>("out", dropout("drop", relu(sigmoid(last) - 0.4F), 0.1));
    auto loss = mean(cross_entropy(logits, input<int, batch>(g, "label")));
    output("loss", loss);
    output("best", argmax<1>(logits));
    action(g, "train", Adam{.learning_rate = 0.05}.minimize(loss));
  }
};

static_assert(sizeof(graph_t<Net>) > 0);

int main() {
#ifdef USE_CPU
  Model<Net> model({.seed = 1}, extent<width>(8));
#else
  Model<Net, AlsoOnGpu> model({.seed = 1}, extent<width>(8));
#endif
  const std::vector<std::uint8_t> xs{1, 0, 0, 1, 1, 0, 0, 1};
  const std::vector<int> labels{2, 1};
  for (int i = 0; i < 100; ++i) model.run<"train">(feed<"xs">(xs), feed<"label">(labels));
  const auto [loss, best] = model.run<"loss", "best">(feed<"xs">(xs), feed<"label">(labels));
  return loss < 0.1 && best(0) == 2 && best(1) == 1 ? 0 : 1;
}
