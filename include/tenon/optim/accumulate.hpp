// The stage that spreads one step over several runs.
#pragma once

#include <tenon/graph/minimize.hpp>
#include <tenon/ops/compare.hpp>

namespace tenon {

/// Its operand counts the runs since the last step, and its attribute is how many make a step.
struct AccumulateStage : detail::Stage {
  static constexpr const char* name = "accumulate";

  static constexpr detail::Value record(detail::Recorder& graph, int runs) {
    detail::require_option(graph, runs >= 1, "accumulate");
    return detail::emit_stage<AccumulateStage>(
        graph, {detail::declare_setting(graph, "accumulated", ElementType::int64, 0)}, runs);
  }

  static constexpr void update(detail::Update& update, detail::Value stage) {
    using detail::literal;
    using detail::Value;
    const std::int64_t runs = stage.node().attribute;
    const Value count = stage.operand(0) + 1.0;
    const Value due = detail::compare<LessEqual>(literal(count, runs), count);
    update.assign(stage.operand(0), detail::select(due, literal(count, 0), count));
    for (auto& [weight, slope] : update.trained) {
      const Value total = update.slot(weight, "grad");
      slope = total + slope / literal(slope, runs);
      update.assign(total, detail::select(due, literal(slope, 0), slope));
    }
    update.due = due;
    update.select = &detail::select;
  }
};

}  // namespace tenon
