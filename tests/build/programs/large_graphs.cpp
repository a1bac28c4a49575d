// Graphs of 5,000 nodes compile within a compiler's default limits on constant evaluation.
#include <array>
#include <support/plain_device.hpp>
#include <tenon/tenon.hpp>

namespace {

using namespace tenon;

/// The nodes are all written by the user.
struct Chain {
  static constexpr void define(Graph<Chain>& g) {
    auto x = input<float, batch>(g, "x");
    auto h = x;
    for (int i = 0; i < 2500; ++i) h = relu(h + x);
    output("y", h);
  }
};

/// Most nodes come from gradients and Adam.
struct Residual {
  static constexpr void define(Graph<Residual>& g) {
    auto h = input<float, batch, 4>(g, "x");
    for (int i = 0; i < 130; ++i) {
      const Scope block(g, {"block", i});
      h = h + 0.01F * tanh(dense<4>("fc", h));
    }
    output("loss", mean(h * h));
    action(g, "train", Adam{}.minimize(mean(h * h)));
  }
};

static_assert(detail::result_of<detail::Recording<Chain>>.code.nodes.size > 5000);
static_assert(detail::result_of<detail::Expanding<Residual>>.code.nodes.size > 5000);

}  // namespace

int main() try {
  const std::array<float, 4> x{1, -1, 2, 0};
  const auto y = Model<Chain, support::PlainDevice<>>().run<"y">(feed<"x">(x));
  Model<Residual, support::PlainDevice<Epilogues::any>> model;
  const auto step = [&] { return model.run<"loss", "train">(feed<"x">(x)); };
  const float first = step();
  return y(0) == 2501 && y(1) == 0 && step() < first ? 0 : 1;
} catch (...) {
  return 2;
}
