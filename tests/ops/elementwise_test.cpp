#include <support/op_check.hpp>

namespace {

using namespace tenon;
using support::Array;
using support::check_op;
using support::Of;
using Row = Of<batch>;

TEST_CASE("add, subtract and negate") {
  check_op<Row, Row>([](auto a, auto b) { return -a + 2 - (b - a * 3); },
                     [](Array& a, Array& b) { return 2.0 + 2.0 * a - b; });
}

TEST_CASE("multiply and divide, to second order") {
  check_op<Row, Row, true>([](auto a, auto b) { return a * b + b / a; },
                           [](Array& a, Array& b) { return a * b + b / a; }, 0.8);
}

TEST_CASE("exp, log and sqrt, to second order") {
  check_op<Row, Row, true>(
      [](auto a, auto b) { return exp(-a) * log(a + b) + sqrt(a); },
      [](Array& a, Array& b) { return xt::exp(-a) * xt::log(a + b) + xt::sqrt(a); }, 0.3);
}

TEST_CASE("tanh and sigmoid, to second order") {
  check_op<Row, Row, true>(
      [](auto a, auto b) { return tanh(a) * sigmoid(a + b); },
      [](Array& a, Array& b) { return xt::tanh(a) / (1.0 + xt::exp(-a - b)); });
}

TEST_CASE("relu, maximum, minimum and where") {
  check_op<Row, Row>(
      [](auto a, auto b) {
        return relu(a) + maximum(a, b) * minimum(b, 1) + where(a < b, a * a, b);
      },
      [](Array& a, Array& b) {
        return xt::maximum(a, 0.0) + xt::maximum(a, b) * xt::minimum(b, 1.0) +
               xt::where(a < b, a * a, b);
      });
}

TEST_CASE("broadcast operands get summed gradients") {
  const auto op = [](auto a, auto b) { return a * b; };
  const auto reference = [](Array& a, Array& b) { return a * b; };
  check_op<Of<3, batch>, Row>(op, reference);
  check_op<Of<2, 3, batch>, Of<3, 1>>(op, reference);
  check_op<Of<>, Of<1, batch>>(op, reference);
  check_op<Of<1, batch>, Row>(op, reference);
}

struct Special {
  static constexpr void define(Graph<Special>& g) {
    auto x = input<float, 3>(g, "x");
    auto masked = sum(where(x > 0, x * log(x), 0));
    output("masked", masked);
    output("masked_slope", gradient(masked, x));
    output("stopped", gradient(sum(stop_gradient(x) * x), x));
    output("unrelated", gradient(masked, parameter<float, 2>(g, "w")));
    output("through_cast", gradient(sum(cast<double>(x) * cast<double>(cast<int>(x))), x));
    output("tie", gradient(sum(maximum(x, 0)) + max(x * 0 + 1), x));
    auto two = constant<float, 3>(g, 2);
    output("of_constant", gradient(sum(x * two), two));
    auto same = broadcast<3>(x);
    output("of_view", gradient(sum(same) + 10 * sum(x), same));
  }
};

TEST_CASE("P2: the branch that where doesn't take stays out of the gradient") {
  const auto [value, slope] =
      Model<Special>().run<"masked", "masked_slope">(feed<"x">(std::array{-1.F, 0.F, 2.F}));
  CHECK_CLOSE(value, 1.386294);
  CHECK_CLOSE(slope, Array{0, 0, 1.693147});
}

struct MaskedRows {
  static constexpr void define(Graph<MaskedRows>& g) {
    auto w = parameter<float, 2, 1>(g, "w", init::ones);
    auto y = matmul(input<float, batch, 2>(g, "x"), w);
    output("slope", gradient(sum(where(input<bool, batch, 1>(g, "keep"), y * y, 0)), w));
  }
};

TEST_CASE("a row that where leaves out stays out of a product's gradient") {
  const xt::xtensor<float, 2> x{{1, 2}, {NAN, INFINITY}};
  Model<MaskedRows> model;
  CHECK_CLOSE(model.run<"slope">(feed<"x">(x), feed<"keep">(std::array{true, false})),
              xt::transpose(Array{{6, 12}}));
  CHECK(std::isnan(model.run<"slope">(feed<"x">(x), feed<"keep">(std::array{true, true}))(0, 0)));
}

TEST_CASE("gradients at the edges") {
  const auto [stopped, unrelated, through_cast, tie, of_constant, of_view] =
      Model<Special>().run<"stopped", "unrelated", "through_cast", "tie", "of_constant", "of_view">(
          feed<"x">(std::array{-1.5F, 0.F, 2.5F}));
  CHECK_CLOSE(stopped, Array{-1.5, 0, 2.5});
  CHECK_CLOSE(unrelated, Array{0, 0});
  CHECK_CLOSE(through_cast, Array{-1, 0, 2});
  CHECK_CLOSE(tie, Array{0, 0.5, 1});
  CHECK_CLOSE(of_constant, Array{-1.5, 0, 2.5});
  CHECK_CLOSE(of_view, Array{1, 1, 1});
}

}  // namespace
