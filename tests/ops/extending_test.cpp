// A user's own gradients and kernels.
#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <support/plain_device.hpp>
#include <support/reference.hpp>
#include <tenon/tenon.hpp>

namespace {

using namespace tenon;
using support::Array;

constexpr auto spike(AnyTensor auto u) {
  return custom_gradient(cast<double>(u > 0), u,
                         [&](auto slope) { return slope * 0.3 * relu(1 - abs(u)); });
}

struct Surrogates {
  static constexpr void define(Graph<Surrogates>& g) {
    auto x = input<double, batch>(g, "x");
    auto w = parameter<double>(g, "w", init::constant(2));
    auto first = gradient(sum(spike(x) * 10), x);
    output("spikes", stack<0>(spike(x), first, gradient(sum(first), x)));

    auto crossed = custom_gradient(x * w, std::tuple{x, w}, [&](auto slope) {
      return std::tuple{-slope, sum(slope * x) * 100};
    });
    auto loss = sum(crossed * 3 + x);
    output("crossed", concat<0>(gradient(loss, x), unsqueeze<0>(gradient(loss, w))));

    const auto cell = [&](auto h, auto step) { return std::pair{spike(step * w) + h, h}; };
    output("in_scan", gradient(scan(cell, constant<double>(g, 0), x).first, w));
  }
};

TEST_CASE("custom_gradient replaces the gradient, also inside a scan, and can be differentiated") {
  const auto [spikes, crossed, in_scan] =
      Model<Surrogates>().run<"spikes", "crossed", "in_scan">(feed<"x">(Array{-0.25, 0.125, 2}));
  CHECK_CLOSE(spikes, Array{{0, 1, 1}, {2.25, 2.625, 0}, {3, -3, 0}});
  CHECK_CLOSE(crossed, Array{-2, -2, -2, 562.5});
  CHECK_CLOSE(in_scan, 0.3 * (0.5 * -0.25 + 0.75 * 0.125));
}

/// The products of each row, times a whole number.
struct RowProduct {
  static constexpr const char* name = "mul";  // as one of the library's ops is called

  static void cpu(KernelArray<double> result, KernelArray<const double> x,
                  KernelArray<const int> factor) {
    if (factor[0] < 0) throw std::domain_error("negative");
    for (std::size_t row = 0; row < x.shape[0]; ++row) {
      const double* first = &x[row * x.shape[1]];
      result[row] = factor[0] * std::accumulate(first, first + x.shape[1], 1.0, std::multiplies());
    }
  }
};

struct WithKernel {
  static constexpr void define(Graph<WithKernel>& g) {
    auto runs = state<int>(g, "runs");
    auto next = assign(runs, runs + 1);
    auto w = parameter<double, 3, 2>(g, "w", {1, 2, 3, 4, 5, 6});
    auto x = transpose(w);
    auto y = opaque<RowProduct, double, 2>(std::tuple{x, input<int>(g, "factor")});
    y = custom_gradient(y, x, [&](auto slope) { return unsqueeze<1>(slope * y) / x; });
    output("y", y);
    action(g, "train", next, Sgd{.learning_rate = 1}.minimize(sum(y)));
  }
};

TEST_CASE_TEMPLATE("an opaque kernel gets dense operands, and if it throws nothing changes", Device,
                   Cpu, support::PlainDevice<>) {
  Model<WithKernel, Device> model;
  CHECK_THROWS_AS((model.template run<"y", "train">(feed<"factor">(-1))), std::domain_error);
  CHECK(model.template get<"runs">() == 0);
  CHECK_CLOSE(model.template run<"y", "train">(feed<"factor">(2)), Array{30, 96});
  CHECK_CLOSE(model.template get<"w">(), Array{{-29, -46}, {-7, -20}, {-1, -10}});
}

}  // namespace
