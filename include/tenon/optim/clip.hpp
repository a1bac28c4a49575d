// The stages that clip gradients, as PyTorch's clip_grad_value_ and clip_grad_norm_ do.
#pragma once

#include <tenon/graph/minimize.hpp>
#include <tenon/ops/math.hpp>
#include <tenon/ops/reduce.hpp>

namespace tenon {
namespace detail {

constexpr Value declare_threshold(Value loss, const char* name, double threshold) {
  require_option(*loss.graph, threshold > 0, name);
  return declare_setting(*loss.graph, name, loss.type(), threshold);
}

}  // namespace detail

/// Its operand is the threshold.
struct ClipValueStage : detail::Stage {
  static constexpr const char* name = "clip_value";

  static constexpr detail::Value record(detail::Value loss, double threshold) {
    return detail::emit_stage<ClipValueStage>(*loss.graph,
                                              {detail::declare_threshold(loss, name, threshold)});
  }

  static constexpr void update(detail::Update& update, detail::Value stage) {
    for (auto& [weight, slope] : update.trained) {
      const detail::Value limit = detail::convert(stage.operand(0), weight.type());
      slope = detail::emit<Minimum>(detail::emit<Maximum>(slope, -limit), limit);
    }
  }
};

/// Its operands are the threshold, and the variable that keeps the norm.
struct ClipNormStage : detail::Stage {
  static constexpr const char* name = "clip_norm";

  static constexpr detail::Value record(detail::Value loss, double threshold) {
    return detail::emit_stage<ClipNormStage>(
        *loss.graph, {detail::declare_threshold(loss, name, threshold),
                      detail::declare_setting(*loss.graph, "gradient_norm", loss.type(), 0)});
  }

  static constexpr void update(detail::Update& update, detail::Value stage) {
    using detail::convert;
    using detail::Value;
    // In double, since a large float's square overflows.
    constexpr ElementType wide = ElementType::float64;
    detail::Vec<Value> squares;
    for (const detail::Trained& trained : update.trained) {
      const Value slope = convert(trained.gradient, wide);
      squares.push(Sum::record(slope * slope, detail::all_axes(slope.rank()), false));
    }
    Value total = detail::literal(&update.graph, wide, 0);
    for (const Value square : squares) total = total + square;
    const Value norm = detail::emit<Sqrt>(total);
    update.assign(stage.operand(1), convert(norm, stage.operand(1).type()));

    const Value ratio = convert(stage.operand(0), wide) / (norm + 1e-6);
    // In two halves, since the whole factor may be too small for a float.
    const Value root = detail::emit<Sqrt>(detail::emit<Minimum>(ratio, detail::literal(ratio, 1)));
    for (auto& [weight, slope] : update.trained) {
      const Value half = convert(root, weight.type());
      slope = slope * half * half;
    }
  }
};

}  // namespace tenon
