// Reductions, products and views.
#include <support/op_check.hpp>

namespace {

using namespace tenon;
using support::Array;
using support::check_op;
using support::Of;
using support::product;

TEST_CASE("sum and mean") {
  check_op<Of<3, batch>, Of<2, batch, 3>>(
      [](auto a, auto b) { return sum<0>(a) * mean<0, -1>(b) + mean(a); },
      [](Array& a, Array& b) {
        return Array(xt::sum(a, {0})) * Array(xt::mean(b, {0, 2})) + xt::mean(a)();
      });
}

TEST_CASE("max and min") {
  check_op<Of<3, batch>, Of<batch, 3>>(
      [](auto a, auto b) { return max<1>(a, keepdim) * transpose(min<0>(b, keepdim)); },
      [](Array& a, Array& b) {
        Array result = Array(xt::amax(a, {1})) * Array(xt::amin(b, {0}));
        result.reshape({3, 1});
        return result;
      });
}

TEST_CASE("matmul") {
  const auto op = [](auto a, auto b) { return matmul(a, b); };
  check_op<Of<3, batch>, Of<batch, 2>, true>(op, product);
  check_op<Of<2, batch, 3>, Of<3, batch>>(op, product);
  check_op<Of<5>, Of<5, 19>>(op, product);
  check_op<Of<batch, 1>, Of<1, 3>>(op, product);
}

TEST_CASE("transpose and reshape") {
  check_op<Of<2, batch, 3>, Of<2, 3, batch>>(
      [](auto a, auto b) { return reshape<6, batch>(transpose(a)) * reshape<6, batch>(b); },
      [](Array& a, Array& b) {
        Array result = xt::transpose(a, {0, 2, 1}) * b;
        result.reshape({6, -1});
        return result;
      });
}

TEST_CASE("slice and broadcast, to second order") {
  check_op<Of<5, batch, 3>, Of<batch, 1>, true>(
      [](auto a, auto b) { return slice<2, 1, 2>(slice<0, 2, 4>(a)) * broadcast<2, batch, 1>(b); },
      [](Array& a, Array& b) {
        return Array(xt::view(a, xt::range(2, 4), xt::all(), xt::range(1, 2))) * b;
      });
}

TEST_CASE("tensors of rank 6") {
  check_op<Of<2, 1, 2, 2, 2, batch>, Of<2, 1, 2, 1>>(
      [](auto a, auto b) { return sum<2, 4>(transpose<0, 3>(a) * b); },
      [](Array& a, Array& b) {
        return Array(xt::sum(Array(xt::transpose(a, {3, 1, 2, 0, 4, 5}) * b), {2, 4}));
      });
}

constexpr Dim<"frames"> frames;

struct Differences {
  static constexpr void define(Graph<Differences>& g) {
    auto x = input<int, frames>(g, "x");
    output("steps", slice<0, 1, frames>(x) - slice<0, 0, frames - 1>(x));
    output("third", slice<0, 2, 3>(x));
  }
};

TEST_CASE("slices of a run-time dimension are checked at the call") {
  Model<Differences> model;
  CHECK_CLOSE(model.run<"steps">(feed<"x">(std::vector{1, 4, 9, 16})), Array{3, 5, 7});
  CHECK(model.run<"steps">(feed<"x">(std::vector{1})).size() == 0);
  CHECK_ERROR("[frames-1] has a negative extent, where frames is 0 (from input 'x')",
              model.run<"steps">(feed<"x">(std::vector<int>{})));
  CHECK_ERROR("[frames] has no slice up to 3", model.run<"third">(feed<"x">(std::vector{1, 2})));
}

}  // namespace
