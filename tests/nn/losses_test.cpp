// The twins of the cases in tests/reference/losses.py.
#include <support/twin.hpp>

namespace {

using namespace tenon;
using support::items;

struct Twins {
  static constexpr void define(Graph<Twins>& g) {
    support::Cases cases(g);
    cases.add("ignored", [&] {
      return mean(cross_entropy(parameter<double, 2 * items, 3>(g, "x"),
                                state<std::int64_t, 2 * items>(g, "i"), {.ignore_index = -100}));
    });
    cases.add("weighted", [&] {
      return mean(cross_entropy(parameter<double, 2 * items, 3>(g, "x"),
                                state<std::int64_t, 2 * items>(g, "i"), state<double, 3>(g, "w"),
                                {.ignore_index = -100, .label_smoothing = 0.2}));
    });
    cases.add("pixels", [&] {
      return cross_entropy<1>(parameter<double, items, 3, 2>(g, "x"),
                              state<std::int64_t, items, 2>(g, "i"));
    });
    cases.add("soft", [&] {
      return mean(cross_entropy(parameter<double, 2 * items, 3>(g, "x"),
                                softmax(parameter<double, 2 * items, 3>(g, "t")),
                                state<double, 3>(g, "w"), {.label_smoothing = 0.2}));
    });
    cases.add("binary", [&] {
      return binary_cross_entropy(abs(parameter<double, 2 * items>(g, "x")),
                                  abs(parameter<double, 2 * items>(g, "t")));
    });
    cases.add("logits", [&] {
      return mean(binary_cross_entropy_with_logits(parameter<double, items, 3>(g, "x"),
                                                   abs(parameter<double, items, 3>(g, "t")),
                                                   state<double, 3>(g, "w")));
    });
    cases.add("errors", [&] {
      auto x = parameter<double, 4 * items>(g, "x");
      auto t = parameter<double, 4 * items>(g, "t");
      return huber(x, t, 0.6) + mae(x, t);
    });
    cases.add("kl", [&] {
      return kl_div(log_softmax(parameter<double, 2 * items>(g, "x")),
                    softmax(parameter<double, 2 * items>(g, "t")));
    });
    cases.finish();
  }
};

TEST_CASE("losses have PyTorch's values and gradients") { support::check_cases<Twins>("losses"); }

}  // namespace
