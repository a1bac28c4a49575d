// What effects record, with the passes at run time: their mistakes, and how many nodes they take.
#include <doctest/doctest.h>

#include <string>
#include <tenon/compile/expand.hpp>
#include <tenon/optim/adagrad.hpp>
#include <tenon/optim/adam.hpp>
#include <tenon/optim/follow.hpp>
#include <tenon/optim/rmsprop.hpp>
#include <tenon/optim/sgd.hpp>

namespace {

using namespace tenon;
using detail::Problem;

struct Net;
using Expanded = detail::ProgramOf<detail::Vec>;

template <class... Effects>
Expanded expanded(Graph<Net>& g, const Effects&... effects) {
  action(g, "train", effects...);
  Expanded recorded = g.finish();
  detail::Program view;
  recorded.with_lists([&](const auto&... lists) {
    view.with_lists([&](auto&... spans) { ((spans = lists.span()), ...); });
  });
  return detail::expand(view);
}

/// What the first mistake shows, which must be a `problem`.
std::string shown(Problem problem, const Expanded& program) {
  REQUIRE(program.code.mistakes.size > 0);
  const detail::Mistake& first = program.code.mistakes[0];
  CHECK(first.problem == problem);
  return first.entry < 0 ? first.subject : program.tables.name(first.entry);
}

template <class Optimizer>
Expanded minimizing(const Optimizer& optimizer, const MinimizeOptions& options = {}, int more = 0) {
  Graph<Net> g;
  auto loss = parameter<float>(g, "generator.w");
  for (int i = 0; i < more; ++i) loss = loss + parameter<float>(g, {"w", i});
  parameter<float>(g, "unused.w");
  state<float>(g, "kept.s");
  return expanded(g, optimizer.minimize(loss, options));
}

TEST_CASE("an option out of range is a mistake that names it") {
  const auto wrong = [](const auto& optimizer, const MinimizeOptions& options = {}) {
    return shown(Problem::out_of_range, minimizing(optimizer, options));
  };
  CHECK(wrong(Sgd{.learning_rate = -1}) == "learning_rate");
  CHECK(wrong(Sgd{.momentum = -1}) == "momentum");
  CHECK(wrong(Sgd{.dampening = 2}) == "dampening");
  CHECK(wrong(Sgd{.nesterov = true}) == "nesterov");
  CHECK(wrong(Sgd{.momentum = 0.9, .dampening = 0.1, .nesterov = true}) == "nesterov");
  CHECK(wrong(Adam{.beta1 = -1}) == "beta1");
  CHECK(wrong(AdamW{.weight_decay = -1}) == "weight_decay");
  CHECK(wrong(RmsProp{.alpha = 1}) == "alpha");
  CHECK(wrong(Adagrad{.learning_rate_decay = -1}) == "learning_rate_decay");
  CHECK(wrong(Adagrad{.initial_accumulator = -1}) == "initial_accumulator");
  CHECK(wrong(Sgd{}, {.accumulate = 0}) == "accumulate");
  CHECK(wrong(Sgd{}, {.clip_value = 0}) == "clip_value");
  CHECK(wrong(Sgd{}, {.clip_norm = -1}) == "clip_norm");
}

TEST_CASE("only and except must name parameters, and leave one to train") {
  CHECK(shown(Problem::unknown_scope, minimizing(Sgd{}, {.only = {"generator", "gen"}})) == "gen");
  CHECK(shown(Problem::unknown_scope, minimizing(Sgd{}, {.except = {{"w", 3}}})) == "w3");
  CHECK(shown(Problem::unknown_scope, minimizing(Sgd{}, {.except = {"kept"}})) == "kept");
  CHECK(shown(Problem::no_parameter, minimizing(Sgd{}, {.only = {"unused"}})) == "train");
  CHECK(shown(Problem::no_parameter, minimizing(Sgd{}, {.except = {"generator.w"}})) == "train");
  CHECK(minimizing(Sgd{}, {.except = {"unused"}}).code.mistakes.size == 0);
}

TEST_CASE("each variable of a target needs a twin") {
  const auto following = [](const char* from, const char* to, double tau = 0.5) {
    Graph<Net> g;
    for (const char* name : {"online.w", "more.w", "more.v", "a.w", "b.w"})
      parameter<float, 2>(g, name);
    parameter<float, 3>(g, "longer.w");
    parameter<double, 2>(g, "wider.w");
    return expanded(g, polyak(g, "a", "b", 0.5), polyak(g, from, to, tau));
  };
  CHECK(following("more", "online").code.mistakes.size == 0);
  CHECK(shown(Problem::unknown_scope, following("on", "more")) == "on");
  CHECK(shown(Problem::unknown_scope, following("online", "target")) == "target");
  CHECK(shown(Problem::scopes_differ, following("online", "more")) == "more.v");
  CHECK(shown(Problem::scopes_differ, following("online", "longer")) == "longer.w");
  CHECK(shown(Problem::scopes_differ, following("online", "wider")) == "wider.w");
  CHECK(shown(Problem::out_of_range, following("more", "online", 1.5)) == "tau");
  CHECK(shown(Problem::repeated_name, following("more", "online", 0.1)) == "train.tau");
}

TEST_CASE("options that are not used add no nodes for a parameter") {
  const auto nodes = [](const auto& optimizer) {
    return minimizing(optimizer, {}, 2).code.nodes.size -
           minimizing(optimizer, {}, 1).code.nodes.size;
  };
  // Two of them are the parameter and its place in the loss.
  CHECK(nodes(Sgd{}) == 2 + 3);
  CHECK(nodes(Adam{}) == 2 + 18);
}

}  // namespace
