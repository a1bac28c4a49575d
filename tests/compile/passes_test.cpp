// What each pass achieves. They run at run time here, as they can in a debugger.
#include <doctest/doctest.h>

#include <string_view>
#include <tenon/tenon.hpp>

#include "pipeline.hpp"

namespace {

using namespace tenon;

struct Mlp {
  static constexpr void define(Graph<Mlp>& g) {
    auto x = input<float, batch, 8>(g, "x");
    auto hidden = relu(dense<16>("fc1", x));
    auto y = dense<4>("fc2", hidden);
    auto loss = mean(mse(y, input<float, batch, 4>(g, "target")));
    output("hidden", hidden);
    output("twice", exp(x * 2) + exp(x * 2));
    output("turned", transpose(transpose(x)) * 1);
    action(g, "train", Adam{}.minimize(loss));
  }
};

template <class Net>
Pipeline compile(const char* name, Epilogues epilogues = Epilogues::any) {
  return Pipeline(detail::record<Net>(), {name}, epilogues);
}

int count_of(const detail::CodeOf<detail::Vec>& code, std::string_view op) {
  int count = 0;
  for (int id = 1; id < code.nodes.size; ++id) count += code.nodes[id].op->name == op ? 1 : 0;
  return count;
}

TEST_CASE("a run keeps only what it needs") {
  const Pipeline run = compile<Mlp>("hidden");
  CHECK(count_of(run.simplified, "input") == 1);
  CHECK(count_of(run.simplified, "variable") == 2);
  CHECK(count_of(run.simplified, "matmul") == 1);
  // Training needs no gradient of x: two products forward and three back.
  CHECK(count_of(compile<Mlp>("train").simplified, "matmul") == 5);
}

TEST_CASE("equal nodes merge, and views that cancel go") {
  CHECK(count_of(compile<Mlp>("twice").simplified, "exp") == 1);
  const Pipeline run = compile<Mlp>("turned");
  CHECK(count_of(run.simplified, "mul") == 0);
  CHECK(run.plan.slots.size == 2);
}

TEST_CASE("a layer is as few kernels as the device's epilogues allow") {
  CHECK(compile<Mlp>("hidden").plan.steps.size == 1);
  const Pipeline bias = compile<Mlp>("hidden", Epilogues::none);
  CHECK(bias.plan.steps.size == 2);
  CHECK(bias.plan.forms[0].count == 2);  // the product, and its store
}

struct Pooled {
  static constexpr void define(Graph<Pooled>& g) {
    auto images = conv2d<3, 2>("conv", input<float, batch, 1, 8, 8>(g, "x"));
    auto loss = sum(square(max_pool2d<3, PoolOptions{.stride = 2, .padding = 1}>(images)));
    output("slope", gradient(loss, parameter<float, 3>(g, shared("conv.bias"))));
    action(g, "train", Sgd{}.minimize(loss));
  }
};

TEST_CASE("a max pooling's winners are found right after it, and its bias needs none") {
  const Pipeline run = compile<Pooled>("train");
  REQUIRE(count_of(run.simplified, "find_in_window") == 1);
  int pooling = 1;
  while (!detail::is<detail::WindowMax>(run.simplified.nodes[pooling])) ++pooling;
  CHECK(detail::is<detail::WindowFind>(run.simplified.nodes[pooling + 1]));

  const Pipeline bias = compile<Pooled>("slope");
  int poolings = 0;
  for (const detail::Form& form : bias.plan.forms)
    poolings += form.kind == detail::Kind::pooling ? 1 : 0;
  CHECK(poolings == 1);
}

TEST_CASE("Adam updates each weight in place, in the epilogue of its gradient's product") {
  const Pipeline run = compile<Mlp>("train");
  int fused = 0;
  for (const detail::Step& step : run.plan.steps) {
    const detail::Form& form = run.plan.forms[step.target];
    int variables_stored = 0;
    for (int i = form.first; i < form.first + form.count; ++i) {
      const detail::Instruction& instruction = run.plan.instructions[i];
      if (instruction.code != detail::Opcode::store) continue;
      const detail::Slot& slot = run.plan.slots[run.plan.arguments[step.first + instruction.a]];
      variables_stored += slot.kind == detail::Kind::variable ? 1 : 0;
    }
    fused += form.kind == detail::Kind::matmul && variables_stored == 3 ? 1 : 0;
  }
  CHECK(fused == 2);
}

struct Deep {
  static constexpr void define(Graph<Deep>& g) {
    auto h = input<float, batch, 16>(g, "x");
    for (int i = 0; i < 30; ++i) h = tanh(dense<16>({"fc", i}, h));
    output("y", h);
  }
};

TEST_CASE("thirty layers share one kernel and two buffers") {
  const Pipeline run = compile<Deep>("y");
  CHECK(run.plan.steps.size == 30);
  CHECK(run.plan.forms.size == 1);
  detail::Vec<detail::Block> blocks;
  for (const detail::Slot& slot : run.plan.slots) {
    if (slot.kind == detail::Kind::buffer) blocks.push({slot.first, slot.last, 640, 0});
  }
  CHECK(blocks.size == 29);
  CHECK(detail::place_blocks(blocks) == 2 * 640);
}

}  // namespace
