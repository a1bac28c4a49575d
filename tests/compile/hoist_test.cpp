// What is left in a loop. The passes run at run time here.
#include <doctest/doctest.h>

#include <tenon/tenon.hpp>
#include <vector>

#include "pipeline.hpp"

namespace {

using namespace tenon;

constexpr Dim<"steps"> steps;
constexpr Dim<"width"> width;

/// A user's own LSTM, with an embedding and a classifier in the cell.
template <auto Width, auto Steps = steps>
struct Handmade {
  static constexpr void define(Graph<Handmade>& g) {
    const auto cell = [](auto carry, auto token) {
      auto [h, c] = carry;
      auto x = embedding<9, 4>("table", token);
      auto [i, f, u, o] = chunk<1, 4>(dense<4 * Width>("in", x) + dense<4 * Width>("recurrent", h));
      c = sigmoid(f) * c + sigmoid(i) * tanh(u);
      h = sigmoid(o) * tanh(c);
      return std::pair{std::tuple{h, c}, cross_entropy(dense<9>("out", h), token)};
    };
    auto zeros = constant<float, batch, Width>(g, 0);
    auto loss = mean(scan(cell, std::tuple{zeros, zeros}, input<int, Steps, batch>(g, "x")).second);
    output("loss", loss);
    action(g, "train", Adam{}.minimize(loss));
  }
};

/// The kinds of the steps in each loop over single steps.
template <class Net>
std::vector<std::vector<detail::Kind>> cells_of(const char* name) {
  const Pipeline run(detail::record<Net>(), {name}, Epilogues::any);
  std::vector<std::vector<detail::Kind>> cells;
  for (int i = 0; i < run.plan.steps.size; ++i) {
    const detail::Step& loop = run.plan.steps[i];
    if (loop.kind != detail::StepKind::loop || detail::LoopTraits::of(loop.setting).block >= 0)
      continue;
    cells.emplace_back();
    for (++i; i < loop.target; ++i) {
      const detail::Step& step = run.plan.steps[i];
      cells.back().push_back(step.kind == detail::StepKind::launch
                                 ? run.plan.forms[step.target].kind
                                 : detail::Kind::none);
    }
  }
  return cells;
}

TEST_CASE("a step of a user's LSTM is one product and one map, in either direction") {
  using detail::Kind;
  const std::vector forward{Kind::matmul, Kind::map};
  const std::vector backward{Kind::map, Kind::matmul};
  CHECK(cells_of<Handmade<8>>("loss") == std::vector<std::vector<Kind>>{forward});
  CHECK(cells_of<Handmade<8>>("train") == std::vector{forward, backward});
  CHECK(cells_of<Handmade<width>>("train") == std::vector{forward, backward});
}

TEST_CASE("the graph does not grow with a fixed length") {
  const auto size = []<class Net>(Net) {
    return Pipeline(detail::record<Net>(), {"train"}, Epilogues::any).hoisted.code.nodes.size;
  };
  CHECK(size(Handmade<8, 1'000'000>{}) == size(Handmade<8>{}));
}

}  // namespace
