#include <support/op_check.hpp>

namespace {

using namespace tenon;
using support::Array;
using support::check_op;
using support::Of;

Array step_at(const Array& all, std::size_t i) { return xt::view(all, i); }

TEST_CASE("a recurrent cell that captures its weight, to second order") {
  check_op<Of<batch, 3>, Of<3, 3>, true>(
      [](auto xs, auto w) {
        const auto cell = [&](auto h, auto x) {
          auto next = tanh(0.3 * matmul(h, w) + x);
          return std::pair{next, next * x};
        };
        auto [last, all] = scan(cell, sum<0>(w), xs);
        return all + last;
      },
      [](Array& xs, Array& w) {
        Array h = xt::sum(w, {0});
        Array all = xs;
        for (std::size_t t = 0; t < xs.shape()[0]; ++t) {
          h = xt::tanh(0.3 * support::product(h, w) + step_at(xs, t));
          xt::view(all, t) = h * step_at(xs, t);
        }
        return Array(all + h);
      });
}

TEST_CASE("tuples, with carries that swap") {
  check_op<Of<batch>, Of<batch>>(
      [](auto xs, auto ys) {
        const auto cell = [](auto carry, auto step) {
          auto [p, q] = carry;
          auto [x, y] = step;
          return std::pair{std::tuple{q, tanh(p * x + y)}, std::tuple{p, x}};
        };
        auto [last, all] =
            scan(cell, std::tuple{constant<double>(xs.graph(), 1), mean(ys)}, std::tuple{xs, ys});
        return std::get<0>(all) * std::get<1>(all) + std::get<0>(last);
      },
      [](Array& xs, Array& ys) {
        double p = 1;
        double q = xt::mean(ys)();
        Array all = xs;
        for (std::size_t t = 0; t < xs.size(); ++t) {
          all(t) *= p;
          p = std::exchange(q, std::tanh(p * xs(t) + ys(t)));
        }
        return Array(all + p);
      });
}

TEST_CASE("nested scans") {
  check_op<Of<3, batch>, Of<>>(
      [](auto grid, auto gain) {
        const auto outer = [&](auto total, auto line) {
          const auto inner = [&](auto h, auto x) {
            return std::pair{tanh(h * gain + x + total), h};
          };
          return scan(inner, total, line);
        };
        return scan(outer, gain, grid).second;
      },
      [](Array& grid, Array& gain) {
        Array all = grid;
        double h = gain();
        for (std::size_t i = 0; i < 3; ++i) {
          const double total = h;
          for (std::size_t j = 0; j < grid.shape()[1]; ++j) {
            all(i, j) = h;
            h = std::tanh(h * gain() + grid(i, j) + total);
          }
        }
        return all;
      });
}

TEST_CASE("a cell that differentiates through an earlier scan") {
  check_op<Of<batch>, Of<>>(
      [](auto xs, auto w) {
        auto total =
            scan([&](auto h, auto x) { return std::pair{0.2 * h * w + x, h}; }, w, xs).first;
        return scan([&](auto h, auto x) { return std::pair{h, gradient(total * x, w)}; }, w, xs)
            .second;
      },
      [](Array& xs, Array& w) {
        double h = w();
        double slope = 1;
        for (const double x : xs) {
          slope = 0.2 * (slope * w() + h);
          h = 0.2 * h * w() + x;
        }
        return Array(slope * xs);
      });
}

constexpr Dim<"frames"> frames;

struct Tagger {
  static constexpr void define(Graph<Tagger>& g) {
    auto xs = input<float, frames, batch, 2>(g, "xs");
    auto labels = input<int, frames, batch>(g, "labels");
    const auto cell = [](auto h, auto step) {
      auto next = tanh(dense<8>("in", std::get<0>(step)) + dense<8>("recurrent", h));
      return std::pair{next, cross_entropy(dense<2>("out", next), std::get<1>(step))};
    };
    auto [last, losses] = scan(cell, constant<float, batch, 8>(g, 0.25), std::tuple{xs, labels});
    output("last", last);
    output("loss", mean(losses));
    action(g, "train", Adam{.learning_rate = 0.03}.minimize(mean(losses)));
  }
};

TEST_CASE("a cell with its own layers learns to recall the step before") {
  const auto xs = support::random_array<float>({6, 32, 2}, 3);
  xt::xarray<int> labels = xt::zeros<int>({6, 32});
  for (std::size_t t = 1; t < 6; ++t) {
    for (std::size_t i = 0; i < 32; ++i) labels(t, i) = xs(t - 1, i, 0) > 0 ? 1 : 0;
  }
  Model<Tagger> model({.seed = 1});
  const auto step = [&] {
    return model.run<"loss", "train">(feed<"xs">(xs), feed<"labels">(labels));
  };
  CHECK(step() > 0.5);
  for (int i = 0; i < 150; ++i) step();
  Model<Tagger> twin = model;

  SUBCASE("a bad label halfway through the loop changes nothing") {
    const int good = std::exchange(labels(3, 5), 2);
    CHECK_ERROR("input 'labels' gives 2", step());
    labels(3, 5) = good;
  }
  const float loss = step();
  CHECK(loss < 0.05);
  CHECK(loss == twin.run<"loss", "train">(feed<"xs">(xs), feed<"labels">(labels)));
}

TEST_CASE("a scan of no steps returns the first carry") {
  const auto last =
      Model<Tagger>().run<"last">(feed<"xs">(xt::xtensor<float, 3>::from_shape({0, 1, 2})));
  CHECK_CLOSE(last, 0.25 * xt::ones<double>({1, 8}));
}

}  // namespace
