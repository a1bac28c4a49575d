// The twins of the cases in tests/reference/ops.py.
#include <support/plain_device.hpp>
#include <support/twin.hpp>

namespace {

using namespace tenon;
using support::items;

struct Twins {
  static constexpr void define(Graph<Twins>& g) {
    support::Cases cases(g);
    cases.add("variance", [&] { return variance<0, 2>(parameter<double, items, 3, 4>(g, "x")); });
    cases.add("stddev", [&] {
      return stddev<1>(parameter<double, items, 5>(g, "x"), {.correction = 0}, keepdim);
    });
    cases.add("norms", [&] {
      auto x = parameter<double, items, 5>(g, "x");
      return stack<1>(norm<1>(x), norm<1>(x, {.p = 1}), norm<-1>(x, {.p = 3}),
                      norm<1>(x, {.p = HUGE_VAL}));
    });
    cases.add("logsumexp", [&] { return logsumexp<0, 1>(parameter<double, items, 3, 4>(g, "x")); });
    cases.add("argmin", [&] { return argmin<1>(parameter<double, items, 5>(g, "x")); });
    cases.add("truths", [&] {
      auto x = parameter<double, 4, items>(g, "x") > 0;
      return concat<0>(all<1>(x), any<1>(x));
    });
    cases.add("cumsum",
              [&] { return cumsum<-1>(cumsum<1>(parameter<double, items, 3, 5>(g, "x"))); });
    cases.add("top_k", [&] {
      auto [values, indices] = top_k<3, 0>(parameter<double, 3 * items, 2>(g, "x"));
      return values * cast<double>(indices);
    });
    cases.add("bottom_k",
              [&] { return bottom_k<2 * items>(parameter<double, 2, 2 * items>(g, "x")).first; });
    cases.add("layout", [&] {
      return flip<1>(unsqueeze<-1>(
          flatten(squeeze<2>(permute<3, 0, 2, 1>(parameter<double, items, 3, 1, 4>(g, "x"))))));
    });
    cases.add("slices", [&] {
      auto x = parameter<double, 4 * items, 3>(g, "x");
      return concat<0>(slice<0, 1, -1, 2>(x), slice<0, -3>(x), unsqueeze<0>(pick<0, -1>(x)),
                       slice<0, items, 2 * items>(x));
    });
    cases.add("chunks", [&] {
      auto [a, b, c] = chunk<1, 3>(parameter<double, items, 6>(g, "x"));
      return a * b + c;
    });
    cases.add("gaps", [&] {
      auto [a, b, c] = split<1, 2, 2, 2>(parameter<double, items, 6>(g, "x"));
      return a * c;
    });
    cases.add("split", [&] {
      auto [a, b] = split<0, items, 3>(parameter<double, items + 3>(g, "x"));
      return concat<0>(std::tuple{b, 2 * a});
    });
    cases.add("pad", [&] {
      auto x = parameter<double, 1, 2, 2 * items>(g, "x");
      return concat<0>(pad<2, 2, 1>(x, Border::reflect), pad<2, 2, 1>(x, Border::replicate),
                       pad<2, 2, 1>(x, Border::circular), pad<-1, 2, 1>(x, 0.5));
    });
    cases.add("gather", [&] {
      return gather<1>(parameter<double, items, 4>(g, "x"), state<std::int64_t, items, 3>(g, "i"));
    });
    cases.add("index_select", [&] {
      return index_select<1>(parameter<double, 2, 4, 3>(g, "x"),
                             state<std::int64_t, items, 2>(g, "i"));
    });
    cases.add("scatter_add", [&] {
      return scatter_add<0>(parameter<double, 3, 2>(g, "x"), state<std::int64_t, items, 2>(g, "i"),
                            parameter<double, items, 2>(g, "v"));
    });
    cases.add("index_add", [&] {
      return index_add<0>(parameter<double, 3, 9>(g, "x"), state<std::int64_t, items>(g, "i"),
                          parameter<double, items, 9>(g, "v"));
    });
    cases.add("one_hot", [&] {
      auto i = state<std::int64_t, items>(g, "i");
      return one_hot<3, double>(i) * arange<double, 3>(g) * size<double, 0>(i);
    });
    cases.add("batched", [&] {
      return matmul(parameter<double, items, 3, 2, 4>(g, "a"), parameter<double, 3, 4, 5>(g, "b"));
    });
    cases.add("rows", [&] {
      return matmul(parameter<double, items, 1, 3>(g, "a"), parameter<double, items, 3, 2>(g, "b"));
    });
    cases.add("vectors", [&] {
      return matmul(matmul(parameter<double, 3>(g, "u"), parameter<double, items, 3, 4>(g, "a")),
                    parameter<double, 4>(g, "v"));
    });
    cases.add("constant_factor", [&] {
      auto w = parameter<double, 4, items>(g, "w");
      return matmul(constant<double, 3, 4>(g, 0.5), w) +
             sum(matmul(parameter<double, 3, 4>(g, "x"), w));
    });
    cases.add("second_order", [&] {
      auto x = parameter<double, items, 4>(g, "x");
      auto chosen = cumsum<1>(gather<1>(x, state<std::int64_t, items, 3>(g, "i")));
      auto y = logsumexp<1>(concat<1>(chosen, x)) * variance<1>(x);
      return gradient(sum(y * y), x);
    });
    cases.finish();
  }
};

TEST_CASE("ops have PyTorch's values and gradients") {
  support::check_cases<Twins>("ops");
  support::check_cases<Twins, support::PlainDevice<>>("ops");
}

}  // namespace
