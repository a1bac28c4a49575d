// The functions as ops: gradients, integers, logic and `evaluate`. function_values_test.cpp has
// their accuracy.
#include <support/plain_device.hpp>
#include <support/reference.hpp>
#include <tenon/nn/activation.hpp>
#include <tenon/ops/division.hpp>
#include <tenon/ops/trigonometry.hpp>
#include <tenon/tenon.hpp>

namespace {

using namespace tenon;
using support::Array;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double no_number = std::numeric_limits<double>::quiet_NaN();

/// Every function in one sum, for |a| < 1 and b > 1. No two slopes could make up for each other.
struct Everything {
  static constexpr void define(Graph<Everything>& g) {
    auto a = input<double, batch>(g, "a");
    auto b = input<double, batch>(g, "b");
    auto y = abs(a) * sign(a - 0.5) + square(b) + reciprocal(b) + rsqrt(b) + exp2(a) + expm1(b);
    y += log1p(a) + log2(b) + 2 * log10(b) + erf(a) + erfc(b);
    y += sin(a) + cos(b) + tan(a) + asin(a) + 3 * acos(a) + atan(b) + atan2(a, b);
    y += sinh(a) + cosh(b) + asinh(a) + acosh(b) + atanh(a);
    y += floor(b) + ceil(a) + round(b) + trunc(b) + floor_divide(b, a + 2);
    y +=
        pow(b, a) + pow(a, 3) + pow(a, 2) + pow(3, a) + hypot(a, b) + logaddexp(a, b) + xlogy(a, b);
    y += b * remainder(-4 * b, a + 2) + a * fmod(-5 * b, a + 2) + b * clip(a, b - 2, b * 0.2);
    y += gelu(3 * a) + gelu_tanh(2 * a) + silu(a) + softplus(a) + log_sigmoid(b) + elu(a, 1.5);
    y += b * (leaky_relu(a, 0.3) + clipped_relu(a, 0.5) + relu6(4 * b));
    auto loss = sum(where(input<bool, batch>(g, "keep"), y, 0));
    auto da = gradient(loss, a);
    auto db = gradient(loss, b);
    auto slope = sum(da + 2 * db);
    output("y", y);
    output("da", da);
    output("db", db);
    output("dda", gradient(slope, a));
    output("ddb", gradient(slope, b));
  }
};

auto run_everything(const Array& a, const Array& b, bool keep) {
  const xt::xarray<bool> mask(a.shape(), keep);
  return Model<Everything, support::PlainDevice<>>().run<"y", "da", "db", "dda", "ddb">(
      feed<"a">(a), feed<"b">(b), feed<"keep">(mask));
}

TEST_CASE("the functions' gradients, to second order") {
  const Array a = support::random_array({67}, 1, -0.9, 0.9);
  const Array b = support::random_array({67}, 2, 1.1, 2.4);
  const auto [y, da, db, dda, ddb] = run_everything(a, b, true);
  const auto check = [&](double a_step, double b_step, const Array& first, const Array& second) {
    const auto above = run_everything(a + a_step, b + b_step, true);
    const auto below = run_everything(a - a_step, b - b_step, true);
    const double width = 2 * (a_step + b_step);
    Array change = first;
    Array slope_change = first;
    for (std::size_t i = 0; i < a.size(); ++i) {
      const auto slope = [i](const auto& at) { return get<1>(at)(i) + 2 * get<2>(at)(i); };
      change(i) = (get<0>(above)(i) - get<0>(below)(i)) / width;
      slope_change(i) = (slope(above) - slope(below)) / width;
      REQUIRE(std::isfinite(change(i) + slope_change(i)));
    }
    CHECK_CLOSE(first, change, 1e-6);
    CHECK_CLOSE(second, slope_change, 1e-6);
  };
  check(1e-6, 0, support::as_array(da), support::as_array(dda));
  check(0, 1e-6, support::as_array(db), support::as_array(ddb));
}

TEST_CASE("P2: where keeps every function's untaken branch out of the gradient") {
  const Array awkward{no_number, infinity, -infinity, 0, 1, -1, -2, 1e300};
  for (const double other : awkward) {
    const auto [y, da, db, dda, ddb] =
        run_everything(awkward, Array(awkward.shape(), other), false);
    const Array zeros(awkward.shape(), 0.0);
    CHECK_CLOSE(da, zeros, 0);
    CHECK_CLOSE(db, zeros, 0);
    CHECK_CLOSE(dda, zeros, 0);
    CHECK_CLOSE(ddb, zeros, 0);
  }
}

struct Corners {
  static constexpr void define(Graph<Corners>& g) {
    auto a = input<float, 7>(g, "a");
    auto b = input<float, 7>(g, "b");
    auto power = sum(pow(a, b));
    output("base", gradient(power, a));
    output("exponent", gradient(power, b));
    output("fixed", gradient(sum(pow(a, 0) + pow(a, 1) + pow(a, 2) + abs(a)), a));
    output("xlogy", gradient(sum(xlogy(a, b)), a));
    output("atan2", gradient(sum(atan2(a, b)), a));
    output("kinks", gradient(sum(relu6(2 * a) + leaky_relu(a) + elu(a, 4)), a));
    // At 0, the gradient that reaches sin is 0 though its branch is taken.
    auto taken = sum(where(a < 1, square(sin(a)), 0));
    output("curvature", gradient(sum(gradient(taken, a)), a));

    auto x = input<float, 7>(g, "x");
    auto low = input<float, 7>(g, "low");
    auto high = constant<float, 7>(g, 1);
    auto clipped = clip(x, low, high);
    output("clipped", clipped);
    output("shares", gradient(sum(clipped), x) + 2 * gradient(sum(clipped), low) +
                         4 * gradient(sum(clipped), high));

    auto far = input<float, 4>(g, "far");
    output("far", gradient(sum(gelu(far) + gelu_tanh(far) + silu(far) + softplus(far) + elu(far) +
                               8 * log_sigmoid(far)),
                           far));
  }
};

TEST_CASE("gradients at zeros, bounds and infinities are PyTorch's, or the limits") {
  using Seven = std::array<float, 7>;
  const auto [base, exponent, fixed, xlog, angle, kinks, curvature, clipped, shares, far] =
      Model<Corners, support::PlainDevice<>>()
          .run<"base", "exponent", "fixed", "xlogy", "atan2", "kinks", "curvature", "clipped",
               "shares", "far">(
              feed<"a">(Seven{0, 0, 0, 0, 0, -2, 3}), feed<"b">(Seven{0, 1, 2, 0.5, -1, 3, 0}),
              feed<"x">(Seven{0, 1, -1, 2, 0, 0, NAN}), feed<"low">(Seven{0, 0, 0, 0, 2, 1, 0}),
              feed<"far">(std::array{-INFINITY, -1e30F, 1e30F, INFINITY}));
  CHECK_CLOSE(base, Array{0, 1, 0, infinity, -infinity, 12, 0});
  CHECK_CLOSE(exponent, Array{0, 0, 0, 0, -infinity, no_number, 1.098612});
  CHECK_CLOSE(fixed, Array{1, 1, 1, 1, 1, -4, 8});
  CHECK_CLOSE(xlog, Array{0, 0, 0.693147, -0.693147, 0, 1.098612, -infinity});
  CHECK_CLOSE(angle, Array{0, 1, 0.5, 2, -1, 3.0 / 13, 0});
  CHECK_CLOSE(kinks, Array{4.01, 4.01, 4.01, 4.01, 4.01, 0.551341, 2});
  CHECK_CLOSE(curvature, Array{2, 2, 2, 2, 2, -1.307287, 0});
  CHECK_CLOSE(clipped, Array{0, 1, 0, 1, 1, 1, no_number});
  CHECK_CLOSE(shares, Array{1, 1, 2, 4, 4, 0, 0});
  CHECK_CLOSE(far, Array{8, 8, 5, 5});
}

template <class T>
void check_signed_integers() {
  using List = std::vector<T>;
  constexpr T lowest = std::numeric_limits<T>::min();
  const List a{7, -7, 7, -7, 6, 5, lowest, -1, 0};
  const List b{2, 2, -2, -2, -3, 0, -1, -3, 0};
  const auto list = [](const auto& result) { return List(result.begin(), result.end()); };
  CHECK(list(evaluate(floor_divide(view(a), view(b)))) == List{3, -4, -4, 3, -2, 0, lowest, 0, 0});
  CHECK(list(evaluate(remainder(view(a), view(b)))) == List{1, 1, -1, -1, 0, 0, 0, -1, 0});
  CHECK(list(evaluate(pow(view(a), view(b)))) == List{49, 49, 0, 0, 0, 1, 0, -1, 1});
  CHECK(list(evaluate(abs(round(view(b))) + 10 * sign(view(a)))) ==
        List{12, -8, 12, -8, 13, 10, -9, -7, 0});
}

TEST_CASE("integers divide as in Python, and never trap") {
  check_signed_integers<std::int32_t>();
  check_signed_integers<std::int64_t>();
  const std::vector<std::uint8_t> a{254, 255, 9};
  const std::vector<std::uint8_t> b{255, 7, 0};
  CHECK_CLOSE(evaluate(remainder(view(a), view(b))), Array{254, 3, 0});
  CHECK_CLOSE(evaluate(floor_divide(view(a), view(b))), Array{0, 36, 0});
}

/// One bit for each test.
constexpr auto truths(const auto& x, const auto& p) {
  return cast<int>(isnan(x)) + 2 * cast<int>(isinf(x)) + 4 * cast<int>(isfinite(x)) +
         8 * cast<int>(p && x > 0) + 16 * cast<int>(p || x > 0) +
         32 * cast<int>(logical_xor(p, x > 0)) + 64 * cast<int>(!p) +
         128 * cast<int>(logical_not(x)) + 256 * cast<int>(logical_and(x, 2)) +
         512 * cast<int>(logical_or(false, isfinite(p)));
}

struct Logic {
  static constexpr void define(Graph<Logic>& g) {
    output("bits", truths(input<double, 5>(g, "x"), input<bool, 5>(g, "p")));
  }
};

TEST_CASE("logic and tests for special values, in a graph and on the host") {
  const std::array x{no_number, infinity, -infinity, -0.0, 1e308};
  const std::array p{true, true, false, false, false};
  const Array bits{512 + 256 + 32 + 16 + 1, 512 + 256 + 16 + 8 + 2, 512 + 256 + 64 + 2,
                   512 + 128 + 64 + 4, 512 + 256 + 64 + 32 + 16 + 4};
  CHECK_CLOSE(Model<Logic>().run<"bits">(feed<"x">(x), feed<"p">(p)), bits);
  CHECK_CLOSE(evaluate(truths(view(x), view(p))), bits);
}

TEST_CASE("functions of host arrays") {
  const std::vector<float> x{-2, 0, 1, NAN};
  CHECK_CLOSE(evaluate(clip(gelu(view(x)), -1, 0.5) + pow(2, view(x)) * leaky_relu(view(x))),
              Array{-0.0505003, 0, 2.5, no_number});
}

}  // namespace
