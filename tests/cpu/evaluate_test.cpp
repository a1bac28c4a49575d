#include <numeric>
#include <support/reference.hpp>
#include <tenon/tenon.hpp>

namespace {

using namespace tenon;
using support::Array;
using support::as_array;
using support::random_array;

TEST_CASE("a chain of ops over host arrays") {
  for (const std::size_t size : support::vector_edges) {
    const xt::xtensor<float, 2> a = random_array<float>({3, size}, 1);
    const xt::xtensor<float, 2> b = random_array<float>({3, size}, 2);
    const auto result = evaluate(tanh(view(a) * view(b) + 1.0F) - where(view(a) > 0, -view(b), 2));
    static_assert(std::same_as<decltype(result), const xt::xtensor<float, 2>>);
    const Array x = as_array(a);
    const Array y = as_array(b);
    CHECK_CLOSE(result, xt::tanh(x * y + 1.0) - xt::where(x > 0.0, -y, 2.0));
  }
}

TEST_CASE("broadcasting, and arrays that aren't row-major") {
  const Array grid = random_array({2, 5, 19}, 1);
  const Array row = random_array({19}, 2);
  const Array column = random_array({5, 1}, 3);
  CHECK_CLOSE(evaluate(view(grid) * view(row)), grid * row);
  CHECK_CLOSE(evaluate(view(grid) * view(column)), grid * column);
  CHECK_CLOSE(evaluate(view(xt::transpose(grid)) * 2), xt::transpose(grid) * 2.0);
  CHECK_ERROR("do not fit: [2, 5, 19] [19, 5, 2]",
              evaluate(view(grid) * view(xt::transpose(grid))));
  CHECK_ERROR("enlarge every operand: [5, 1] [19]", evaluate(view(column) * view(row)));
}

TEST_CASE("evaluate_into may overlap its operands") {
  std::vector<int> values(40);
  std::iota(values.begin(), values.end(), 0);
  evaluate_into(values, view(values) * 2);
  CHECK(values[39] == 78);
  evaluate_into(std::span(values).last(39), view(std::span(values).first(39)) + 1);
  for (std::size_t i = 1; i < 40; ++i) CHECK(values[i] == 2 * i - 1);
  CHECK_ERROR("does not have the shape [40]",
              evaluate_into(std::span(values).first(3), view(values) + 1));
}

TEST_CASE("an empty array gives an empty result") {
  const std::vector<float> none;
  CHECK(evaluate(exp(view(none))).size() == 0);
}

}  // namespace
