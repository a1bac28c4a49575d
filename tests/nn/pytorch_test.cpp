// The twins of the cases in tests/reference/layers.py.
#include <support/twin.hpp>

namespace {

using namespace tenon;
using support::items;

struct Twins {
  static constexpr void define(Graph<Twins>& g) {
    support::Cases cases(g);
    cases.add("batch_norm", [&] {
      return batch_norm("n", parameter<double, 2 * items, 3>(g, "x"), {.momentum = 0.3});
    });
    cases.add("evaluated", [&] {
      auto x = parameter<double, items, 2, 3>(g, "x");
      const Scope fixed(g, "", Mode::evaluation);
      return batch_norm("n", x);
    });
    cases.add("layer_norm", [&] {
      return layer_norm<2>("n", parameter<double, items, 2, 3>(g, "x"), {.epsilon = 0.1});
    });
    cases.add("rms_norm", [&] { return rms_norm("n", parameter<double, items, 4>(g, "x")); });
    cases.add("group_norm",
              [&] { return group_norm<2>("n", parameter<double, items, 4, 3>(g, "x")); });
    cases.add("embedding", [&] {
      return embedding<5, 3, double>("e", state<std::int64_t, items, 2>(g, "i"),
                                     {.padding_index = 1});
    });
    cases.add("sparse", [&] {
      auto first =
          embedding<5, 3, double>("e", state<std::int64_t, items, 2>(g, "i"), {.sparse = true});
      return first * embedding<5, 3, double>(shared("e"), state<std::int64_t, 2>(g, "j"));
    });
    cases.add("tied", [&] {
      auto rows = embedding<4, 3, double>("e", state<std::int64_t, items>(g, "i"));
      return dense<4>(shared("e"), rows, {.bias = false});
    });
    cases.add("frozen", [&] {
      return dense<2>("b", dense<2>(frozen("a"), parameter<double, items, 3>(g, "x")));
    });
    cases.add("attention", [&] {
      return attention(
          parameter<double, items, 2, 4>(g, "q"), parameter<double, items, 3, 4>(g, "k"),
          parameter<double, items, 3, 2>(g, "v"), parameter<double, 2, 3>(g, "m"), {.scale = 0.7});
    });
    cases.add("heads", [&] {
      return multi_head_attention<2>("a", parameter<double, items, 2, 4>(g, "q"),
                                     parameter<double, items, 3, 4>(g, "k"),
                                     parameter<double, items, 3, 4>(g, "v"),
                                     unsqueeze<1>(state<std::int64_t, items, 3>(g, "m") == 1));
    });
    cases.add("block", [&] {
      return transformer_block<2, 3>("t", parameter<double, items, 3, 4>(g, "x"),
                                     {.causal = true, .dropout = 0});
    });
    cases.add("norm_first", [&] {
      return transformer_block<2, 3>("t", parameter<double, items, 3, 4>(g, "x"),
                                     {.dropout = 0, .norm_first = true, .gelu = true});
    });
    cases.finish();
  }
};

TEST_CASE("layers have PyTorch's values, gradients and weights") {
  support::check_cases<Twins>("layers");
}

}  // namespace
