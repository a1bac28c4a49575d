// P21: an expression that a function returns does not dangle.
#include <array>
#include <tenon/tenon.hpp>

namespace {

auto of_a_temporary_view() {
  const xt::xtensor<float, 1> t{1, 2, 4};
  const float k = 3;
  return tenon::view(t) * k + 1;
}

auto of_a_named_view() {
  const std::array<float, 3> values{1, 2, 4};
  const auto t = tenon::view(values);
  const float k = 3;
  return t * k + 1;
}

struct Net {
  static constexpr auto in_a_graph(tenon::Graph<Net>& g) {
    const auto t = tenon::constant<float, 3>(g, "t", {1, 2, 4});
    const float k = 3;
    return t * k + 1;
  }
  static constexpr void define(tenon::Graph<Net>& g) { output("y", in_a_graph(g)); }
};

}  // namespace

int main() try {
  const xt::xtensor<float, 1> expected{4, 7, 13};
  const auto first = of_a_temporary_view();
  const auto second = of_a_named_view();
  const bool on_host = tenon::evaluate(first) == expected && tenon::evaluate(second) == expected;
  return on_host && tenon::Model<Net>().run<"y">() == expected ? 0 : 1;
} catch (...) {
  return 2;
}
