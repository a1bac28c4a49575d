// Fits y = 2a - 3b + 1, and succeeds if the fit is close.
#include <array>
#include <exception>
#include <iostream>
#include <tenon/tenon.hpp>

using namespace tenon;

struct Plane {
  static constexpr void define(Graph<Plane>& g) {
    auto x = input<float, batch, 2>(g, "x");
    auto y = input<float, batch, 1>(g, "y");
    auto loss = mean(mse(dense<1>("fit", x), y));
    output("loss", loss);
    action(g, "train", Sgd{.learning_rate = 0.2F}.minimize(loss));
  }
};

int main() try {
  const std::array<float, 8> x{0, 0, 1, 0, 0, 1, 1, 1};
  const std::array<float, 4> y{1, 3, -2, 0};
  Model<Plane> model({.seed = 1});
  float loss = 0;
  for (int step = 0; step < 500; ++step) {
    loss = model.run<"loss", "train">(feed<"x">(x), feed<"y">(y));
  }
  std::cout << "loss=" << loss << '\n';
  return loss < 1e-6F ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
