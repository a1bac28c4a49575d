// The stages that clip gradients, as PyTorch's clip_grad_value_ and clip_grad_norm_ do.
#pragma once

#include <tenon/graph/minimize.hpp>
#include <tenon/ops/math.hpp>
#include <tenon/ops/reduce.hpp>

namespace tenon::detail {

constexpr Value declare_threshold(Value loss, const char* name, double threshold) {
  require_option(*loss.graph, threshold > 0, name);
  return declare_setting(*loss.graph, name, loss.type(), threshold);
}

/// Its operand is the threshold.
struct ClipValueStage : Stage {
  static constexpr const char* name = "clip_value";

  static constexpr Value record(Value loss, double threshold) {
    return emit_stage<ClipValueStage>(*loss.graph, {declare_threshold(loss, name, threshold)});
  }

  static constexpr void update(Update& update, Value stage) {
    for (auto& [weight, slope] : update.trained) {
      const Value limit = convert(stage.operand(0), weight.type());
      slope = emit<Minimum>(emit<Maximum>(slope, -limit), limit);
    }
  }
};

/// Its operands are the threshold, and the variable that keeps the norm.
struct ClipNormStage : Stage {
  static constexpr const char* name = "clip_norm";

  static constexpr Value record(Value loss, double threshold) {
    return emit_stage<ClipNormStage>(
        *loss.graph, {declare_threshold(loss, name, threshold),
                      declare_setting(*loss.graph, "gradient_norm", loss.type(), 0)});
  }

  static constexpr void update(Update& update, Value stage) {
    // In double, since a large float's square overflows.
    constexpr ElementType wide = ElementType::float64;
    Vec<Value> squares;
    for (const Trained& trained : update.trained) {
      const Value slope = convert(trained.gradient, wide);
      squares.push(Sum::record(slope * slope, all_axes(slope.rank()), false));
    }
    Value total = literal(&update.graph, wide, 0);
    for (const Value square : squares) total = total + square;
    const Value norm = emit<Sqrt>(total);
    update.assign(stage.operand(1), convert(norm, stage.operand(1).type()));

    const Value ratio = convert(stage.operand(0), wide) / (norm + 1e-6);
    // In two halves, since the whole factor may be too small for a float.
    const Value root = emit<Sqrt>(emit<Minimum>(ratio, literal(ratio, 1)));
    for (auto& [weight, slope] : update.trained) {
      const Value half = convert(root, weight.type());
      slope = slope * half * half;
    }
  }
};

}  // namespace tenon::detail
