// The passes never change a result: random graphs go through all of them, the arena and the
// runtime, and are compared with a naive evaluation of what was recorded.
#include "interpreting_device.hpp"
#include "naive_evaluator.hpp"
#include "pipeline.hpp"
#include "random_graph.hpp"

namespace {

using namespace tenon::detail;
using support::Array;
using tenon::Role;

void check_graph(unsigned seed) {
  CAPTURE(seed);
  RandomGraph graph(seed);
  std::vector<const char*> names;
  names.reserve(graph.results.size());
  for (const std::string& name : graph.results) names.push_back(name.c_str());
  Pipeline pipeline(graph.finish(), names, static_cast<tenon::Epilogues>(seed % 3));
  REQUIRE(pipeline.expanded.code.mistakes.size == 0);
  REQUIRE(pipeline.plan.forms.size <= InterpretingDevice::max_forms);
  const auto recorded = ::view_of<Program>(pipeline.recorded);
  const Tables tables = ::view_of<Program>(pipeline.hoisted).tables;
  const auto plan = ::view_of<Plan>(pipeline.plan);
  const Executable<InterpretingDevice> executable{&plan, InterpretingDevice::launchers(),
                                                  needed_dimensions(plan, tables)};
  Workspace<InterpretingDevice> workspace(tables, {}, {});
  workspace.state().device().plan = &plan;

  for (const std::size_t items : {4U, 1U}) {
    std::map<int, Array> values;
    Vec<Port> ports;
    for (int i = 0; i < tables.entries.size; ++i) {
      const Entry& entry = tables.entries[i];
      const auto shape = NaiveEvaluator::sizes(tables.shapes[entry.shape], items);
      Array& value = values[i] =
          support::random_array(shape, 100 * seed + static_cast<unsigned>(i), -1, 1);
      if (entry.role == Role::parameter) workspace.state().write(i, value.data());
      if (entry.role == Role::input) ports.push(source_port<double>(i, value));
      if (entry.role == Role::output) ports.push(target_port<double>(i, value));
    }
    workspace.execute(workspace.bind(executable, ports.span()), ports.span());

    const NaiveEvaluator naive(recorded, values, items);
    for (int i = 0; i < tables.entries.size; ++i) {
      const Entry& entry = recorded.tables.entries[i];
      if (entry.role == Role::output && recorded.code.nodes[entry.node].kind != Kind::gradient) {
        CHECK_CLOSE(values[i], naive.value(entry.node), 1e-12);
      } else if (entry.role == Role::parameter) {
        Array expected = values[i];
        for (const auto [variable, next] : graph.assignments) {
          if (variable == i) expected = naive.value(next);
        }
        Array actual = values[i];
        workspace.state().read(i, actual.data());
        CHECK_CLOSE(actual, expected, 1e-12);
      }
    }

    // All gradients at once: the slope of the loss along a random direction.
    constexpr double step = 1e-7;
    double slope = 0;
    std::map<int, Array> above = values;
    std::map<int, Array> below = values;
    for (const auto [source, gradient] : graph.gradients) {
      for (std::size_t k = 0; k < values[source].size(); ++k) {
        const double direction = std::sin(static_cast<double>(k) + source);
        above[source].data()[k] += step * direction;
        below[source].data()[k] -= step * direction;
        slope += values[gradient].data()[k] * direction;
      }
    }
    const double rise = NaiveEvaluator(recorded, above, items).value(graph.loss)() -
                        NaiveEvaluator(recorded, below, items).value(graph.loss)();
    CHECK_CLOSE(slope, rise / (2 * step), 1e-6);
  }
}

TEST_CASE("the passes keep the meaning of random graphs") {
  for (unsigned seed = 0; seed < 750; ++seed) check_graph(seed);
}

TEST_CASE("the passes keep the meaning of more random graphs" * doctest::test_suite("large")) {
  for (unsigned seed = 750; seed < 1500; ++seed) check_graph(seed);
}

}  // namespace
