#include <support/reference.hpp>
#include <tenon/optim/follow.hpp>
#include <tenon/tenon.hpp>

namespace {

using namespace tenon;
using support::Array;
using support::as_array;

struct Twins {
  static constexpr void define(Graph<Twins>& g) {
    auto x = input<float, batch, 3>(g, "x");
    output("y", dense<2>("online.fc", x));
    state<float>(g, "online.mean", init::constant(8));
    state<int>(g, "online.count", init::constant(7));
    state<float>(g, "online.extra");
    // In another order, and in another layout.
    state<int>(g, "target.count");
    state<float>(g, "target.mean");
    parameter<float, 2>(g, "target.fc.bias");
    parameter<float, 2, 3>(g, "target.fc.weight");
    constant<float>(g, "target.fixed", 3);
    state<float>(g, "targets.mean", init::ones);

    state<float>(g, "q1.mean", init::constant(4));
    state<float>(g, "q2.mean");
    action(g, "sync", copy_scope(g, "online", "target"));
    action(g, "soften", polyak(g, "online", "target", 0.25), polyak(g, {"q", 1}, {"q", 2}, 0.25));
  }
};

TEST_CASE("copy_scope sets the target's parameters and state, and nothing else") {
  Model<Twins> model({.seed = 1});
  const Array weight = as_array(model.get<"online.fc.weight">());
  model.run<"sync">();
  CHECK_CLOSE(model.get<"online.fc.weight">(), weight, 0);
  CHECK_CLOSE(model.get<"target.fc.weight">(), weight, 0);
  CHECK_CLOSE(model.get<"target.fc.bias">(), model.get<"online.fc.bias">(), 0);
  CHECK(model.get<"target.mean">() == 8);
  CHECK(model.get<"target.count">() == 7);
  CHECK(model.get<"targets.mean">() == 1);
}

TEST_CASE("polyak averages what is floating-point and copies the rest, by a tau that can be set") {
  Model<Twins> model({.seed = 1});
  const Array online = as_array(model.get<"online.fc.weight">());
  Array expected = as_array(model.get<"target.fc.weight">());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    expected.data()[i] = 0.75 * expected.data()[i] + 0.25 * online.data()[i];
  }
  model.run<"soften">();
  CHECK_CLOSE(model.get<"target.fc.weight">(), expected, 1e-6);
  CHECK(model.get<"target.mean">() == 2);
  CHECK(model.get<"target.count">() == 7);
  CHECK(model.get<"q2.mean">() == 1);
  model.set<"soften.tau">(0.5);
  model.run<"soften">();
  CHECK(model.get<"target.mean">() == 5);
  CHECK(model.get<"q2.mean">() == 2.5);
}

}  // namespace
