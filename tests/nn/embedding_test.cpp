// Sparse updates, and data that indexing and windows must refuse.
#include <support/reference.hpp>
#include <tenon/tenon.hpp>

namespace {

using namespace tenon;
using support::Array;

inline constexpr Dim<"words"> words;

template <bool Sparse>
struct Lookup {
  static constexpr void define(Graph<Lookup>& g) {
    auto rows = embedding<words, 3>("table", input<int, batch>(g, "ids"), {.sparse = Sparse});
    action(g, "train", Adam{.learning_rate = 0.1}.minimize(sum(exp(rows)), {.clip_norm = 1}));
  }
};

TEST_CASE("a sparse embedding steps the rows used as a dense one does, and touches no other") {
  Model<Lookup<true>> sparse({}, extent<words>(6));
  Model<Lookup<false>> dense({}, extent<words>(6));
  for (int step = 0; step < 3; ++step) {
    sparse.run<"train">(feed<"ids">(std::array{4, 1, 4, 4}));
    dense.run<"train">(feed<"ids">(std::array{4, 1, 4, 4}));
  }
  CHECK_CLOSE(sparse.get<"train.gradient_norm">(), dense.get<"train.gradient_norm">());
  CHECK_CLOSE(sparse.get<"table.weight">(), dense.get<"table.weight">());
  CHECK_CLOSE(sparse.get<"train.table.weight.exp_avg">(),
              dense.get<"train.table.weight.exp_avg">());

  const auto weights = sparse.get<"table.weight">();
  const auto averages = sparse.get<"train.table.weight.exp_avg">();
  sparse.run<"train">(feed<"ids">(std::array{0}));
  for (std::size_t row = 0; row < 6; ++row) {
    CHECK((sparse.get<"table.weight">()(row, 2) == weights(row, 2)) == (row != 0));
    CHECK((sparse.get<"train.table.weight.exp_avg">()(row, 2) == averages(row, 2)) == (row != 0));
  }
}

TEST_CASE("no kernel of a sparse step walks the table") {
  using Run = detail::Call<Lookup<true>, Cpu, detail::Verb::prepare,
                           detail::Names<Name("train")>>::Compiled::Run;
  const detail::Tables& tables = detail::tables_of<Lookup<true>>;
  for (const detail::Step& step : detail::plan_of<Run, Epilogues::any>.steps) {
    CHECK((tables.dimensions_of(step.shape) & tables.variable_dimensions()) == 0);
  }
}

TEST_CASE("an id out of range is refused before anything changes") {
  Model<Lookup<true>> model({}, extent<words>(6));
  const auto weights = model.get<"table.weight">();
  CHECK_ERROR(
      "input 'ids' gives 6, which is out of range for the 6 positions at embedding_test.cpp:",
      model.run<"train">(feed<"ids">(std::array{1, 6})));
  CHECK_ERROR("gives -2000000000", model.run<"train">(feed<"ids">(std::array{-2'000'000'000, 1})));
  CHECK(model.get<"table.weight">() == weights);
  CHECK(model.get<"train.step">() == 0);
}

struct Demanding {
  static constexpr void define(Graph<Demanding>& g) {
    auto x = input<float, batch, 1, words>(g, "x");
    output("convolved", conv1d<1, 3, {.dilation = 2}>("conv", x));
    output("best", top_k<5>(x).second);
    output("tail", slice<2, -5>(x));
    output("alone", batch_norm("alone", constant<float, 1, 3>(g, 1)));
    output("normalized", batch_norm("norm", x));
  }
};

TEST_CASE("data that is too short for an op is refused") {
  Model<Demanding> model;
  const auto x = feed<"x">(xt::xtensor<float, 3>{{{1, 2, 3, 4}}});
  CHECK_ERROR(
      "[batch, 1, words] is too short along axis 2 for the 5 items needed at embedding_test.cpp:",
      model.run<"convolved">(x));
  CHECK_ERROR("for the 5 items needed", model.run<"best">(x));
  CHECK_ERROR("[1, 3] is too short along axis 0", model.run<"alone">(training_mode));
  CHECK_ERROR("has no slice from -1, where batch is 1", model.run<"tail">(x));
  CHECK_ERROR("for the 2 items needed",
              model.run<"normalized">(feed<"x">(xt::xtensor<float, 3>{{{1}}}), training_mode));
}

}  // namespace
