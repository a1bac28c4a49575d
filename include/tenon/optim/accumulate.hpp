// The stage that spreads one step over several runs.
#pragma once

#include <tenon/graph/minimize.hpp>
#include <tenon/ops/compare.hpp>

namespace tenon::detail {

/// Its operand counts the runs since the last step, and its attribute is how many make a step.
struct AccumulateStage : Stage {
  static constexpr const char* name = "accumulate";

  static constexpr Value record(Recorder& graph, int runs) {
    require_option(graph, runs >= 1, "accumulate");
    return emit_stage<AccumulateStage>(
        graph, {declare_setting(graph, "accumulated", ElementType::int64, 0)}, runs);
  }

  static constexpr void update(Update& update, Value stage) {
    const std::int64_t runs = stage.node().attribute;
    const Value count = stage.operand(0) + 1.0;
    const Value due = compare<LessEqual>(literal(count, runs), count);
    update.assign(stage.operand(0), select(due, literal(count, 0), count));
    for (auto& [weight, slope] : update.trained) {
      const Value total = update.slot(weight, "grad");
      slope = total + slope / literal(slope, runs);
      update.assign(total, select(due, literal(slope, 0), slope));
    }
    update.due = due;
    update.select = &select;
  }
};

}  // namespace tenon::detail
