#include <cmath>
#include <support/op_check.hpp>
#include <tenon/inspect.hpp>

namespace {

using namespace tenon;
using support::Array;
using support::check_op;
using support::Of;

/// Each item goes through a wide layer, a slice, a join and a loop of its own.
struct PerItem {
  static constexpr auto function(auto x, auto w) {
    auto wide = tanh(matmul(w, x));
    auto mixed = concat<0>(slice<0, 0, 2>(wide) * max(wide), sum<1>(slice<0, 0, 1>(w)));
    return fold([&](auto h, auto each) { return sin(h * each + mixed); }, mixed, x);
  }

  static constexpr void define(Graph<PerItem>& g) {
    auto xs = input<double, batch, 2>(g, "xs");
    auto w = input<double, 500, 2>(g, "w");
    auto y = map<4>([&](auto x) { return function(x, w); }, xs);
    auto loss = sum(y * y);
    output("y", y);
    output("loss", loss);
    output("dxs", gradient(loss, xs));
    output("dw", gradient(loss, w));
  }
};

TEST_CASE("map gives each item's result and gradient, in memory that is flat in the batch") {
  Model<PerItem> model;
  Array w = support::random_array({500, 2}, 1, -0.5, 0.5);
  for (const std::size_t items : {0U, 3U, 4U, 10U}) {
    CAPTURE(items);
    Array xs = support::random_array({items, 2}, 2);
    Array expected = xt::zeros<double>({items, std::size_t{3}});
    const auto plain_loss = [&] {
      double loss = 0;
      for (std::size_t i = 0; i < items; ++i) {
        const auto wide = [&](std::size_t row) {
          return std::tanh(w(row, 0) * xs(i, 0) + w(row, 1) * xs(i, 1));
        };
        double most = -1;
        for (std::size_t row = 0; row < 500; ++row) most = std::max(most, wide(row));
        for (std::size_t k = 0; k < 3; ++k) {
          const double mixed = k < 2 ? wide(k) * most : w(0, 0) + w(0, 1);
          expected(i, k) = std::sin(std::sin(mixed * xs(i, 0) + mixed) * xs(i, 1) + mixed);
          loss += expected(i, k) * expected(i, k);
        }
      }
      return loss;
    };
    const auto [y, dxs, dw] = model.run<"y", "dxs", "dw">(feed<"xs">(xs), feed<"w">(w));
    plain_loss();
    CHECK_CLOSE(y, expected, 1e-12);
    CHECK_CLOSE(dxs, support::numeric_gradient(xs, plain_loss), 1e-6);
    if (items == 10) {
      const Array direction = support::random_array({500, 2}, 3);
      const double before = plain_loss();
      w += 1e-8 * direction;
      CHECK_CLOSE(xt::sum(dw * direction)(), (plain_loss() - before) / 1e-8, 1e-5);
    }
  }
  const auto bytes = [&](int items) {
    return summary<"y", "dxs", "dw">(model, extent<batch>(items)).arena_bytes;
  };
  // Only y, its gradient and that of xs are there for all items, not the 500 of the wide layer.
  CHECK(bytes(10'004) - bytes(4) <= sizeof(double) * 10'000 * (3 + 3 + 2) + 256);
}

TEST_CASE("a scan's matrices in a product on either side, through a mask, and under cond") {
  check_op<Of<batch, 2>, Of<2, 2>, true>(
      [](auto xs, auto w) {
        const auto cell = [&](auto h, auto x) {
          auto next = tanh(0.3 * matmul(h, w * w) + 0.3 * matmul(w, x));
          return std::pair{
              next, cond(sum(x) > 0, [&] { return matmul(next, w); }, [&] { return x * h; })};
        };
        return scan(cell, pick<0, 0>(w), xs, {.recompute = true}).second;
      },
      [](Array& xs, Array& w) {
        Array h = xt::view(w, 0);
        Array all = xs;
        for (std::size_t t = 0; t < xs.shape()[0]; ++t) {
          const Array x = xt::view(xs, t);
          const Array next = xt::tanh(0.3 * support::product(h, w * w) +
                                      0.3 * support::product(x, xt::transpose(w)));
          xt::view(all, t) = x(0) + x(1) > 0 ? support::product(next, w) : Array(x * h);
          h = next;
        }
        return all;
      });
}

/// Copies its operand, and counts its calls.
struct Counted {
  static constexpr const char* name = "counted";
  static inline int calls = 0;
  static void cpu(KernelArray<double> result, KernelArray<const double> x) {
    ++calls;
    result[0] = x[0];
  }
};

constexpr Dim<"most"> most;

struct Decisions {
  static constexpr void define(Graph<Decisions>& g) {
    auto x = input<double>(g, "x");
    auto rate = input<double>(g, "rate");
    const auto is_small = [](auto carry) { return carry.first < 10; };
    const auto grow = [&](auto carry) {
      const Scope scope(g, "grow");
      auto next = carry.first * rate;
      return std::pair{std::pair{next, carry.second + 1}, next};
    };
    auto [last, all] = while_loop<most>(is_small, grow, std::pair{x, constant<int>(g, 0)});
    output("taken", last.second);
    output("all", all);
    output("slope", gradient(last.first + sum(all), rate));
    output("halved", while_loop<1000>([](auto y) { return y > 1; },
                                      [](auto y) { return opaque<Counted, double>(y) / 2; }, x));

    auto index = input<int>(g, "index");
    auto chosen = cond(
        index < 3,
        [&] {
          return std::tuple{index_select<0>(constant<double, 3>(g, "table", {5, 6, 7}), index),
                            log(x)};
        },
        [&] { return std::tuple{opaque<Counted, double>(rate), x * x}; });
    output("chosen", std::get<0>(chosen));
    output("chosen.slope", gradient(std::get<1>(chosen), x));
  }
};

TEST_CASE("while_loop stops at its condition or its bound, and has a gradient") {
  Model<Decisions> model;
  const auto check = [&](double x, int bound, int taken, const Array& all, double slope) {
    const auto found =
        model.run<"taken", "all", "slope">(feed<"x">(x), feed<"rate">(2.0), extent<most>(bound));
    CHECK(std::get<0>(found) == taken);
    CHECK_CLOSE(std::get<1>(found), all);
    CHECK_CLOSE(std::get<2>(found), slope);
  };
  // 2 r^3 + (2 r + 2 r^2 + 2 r^3) has the slope 2 + 4 r + 12 r^2.
  check(2, 5, 3, Array{4, 8, 16, 0, 0}, 58);
  check(11, 5, 0, Array{0, 0, 0, 0, 0}, 0);
  check(2, 5, 3, Array{4, 8, 16, 0, 0}, 58);
  check(1, 2, 2, Array{2, 4}, 9);
  CHECK_CLOSE(inspect(model, "grow.mul", feed<"x">(2.0), feed<"rate">(2.0), extent<most>(4)),
              Array{4, 8, 16, 0});

  Counted::calls = 0;
  CHECK(model.run<"halved">(feed<"x">(6.0)) == 0.75);
  CHECK(Counted::calls == 3);
}

TEST_CASE("cond neither computes, checks nor differentiates the other branch") {
  Model<Decisions> model;
  const auto run = [&](int index, double x) {
    return model.run<"chosen", "chosen.slope">(feed<"index">(index), feed<"x">(x),
                                               feed<"rate">(9.0));
  };
  Counted::calls = 0;
  CHECK(run(1, 4) == std::tuple{6.0, 0.25});
  CHECK(Counted::calls == 0);
  CHECK(run(3, 0) == std::tuple{9.0, 0.0});
  CHECK(Counted::calls == 1);
  CHECK_ERROR("input 'index' gives -1", run(-1, 4));
}

struct Doubling {
  static constexpr void define(Graph<Doubling>& g) {
    auto xs = input<float, batch>(g, "xs");
    output("last", fold([](auto h, auto x) { return 2 * h + x; }, constant<float>(g, 0), xs,
                        {.reverse = true, .recompute = true}));
  }
};

TEST_CASE("to inspection, a loop in blocks is one loop") {
  Model<Doubling> model;
  CHECK_CLOSE(inspect(model, "add", feed<"xs">(std::vector<float>{1, 0, 0, 1, 1})),
              Array{25, 12, 6, 3, 1});
  CHECK(summary<"last">(model, extent<batch>(5)).flops == 10);
}

}  // namespace
