// The primitives of connectionist temporal classification.
#pragma once

#include <limits>
#include <tenon/ops/compare.hpp>
#include <tenon/ops/logic.hpp>
#include <tenon/ops/opaque.hpp>
#include <tenon/ops/slice.hpp>

namespace tenon::detail {

/// The routines below all start with these operands: log-probabilities [T, batch, C], and as int64
/// the labels [batch, L], the input lengths, the target lengths and the blank. They read nothing
/// beyond the lengths. An item with a number out of range counts as empty, since the check that
/// refuses it may still be under way.
///
/// An item has the states [2, L + 1]: at (0, j) the blank after j labels, and at (1, j) the j-th
/// label, counted from 1.
struct CtcRoutine : Primitive {
  static constexpr Kind kind = Kind::routine;
  static constexpr int shared_operands = 5;

  static constexpr Value gradient(const Backward& back, int operand) {
    return MissingGradient::gradient(back, operand);
  }
};

/// [batch, T + 1, 2, L + 1]. An item's loss is at (T, 0, 0). The rest is what the device's own
/// CtcBackward wants to know.
struct CtcForward : CtcRoutine {
  static constexpr const char* name = "ctc_forward";
};

/// From the result of CtcForward, [batch, T, 2, L + 1]: the probability, given the target, of being
/// in each state at each frame. It is 0 beyond the lengths, and means nothing if the loss is +inf.
struct CtcBackward : CtcRoutine {
  static constexpr const char* name = "ctc_backward";
};

/// From the result of CtcBackward and a factor for each item, [T, batch, C]: the sum over the
/// states of each class, times the factor. A factor of 0 gives zeros, even from NaN.
struct CtcClasses : CtcRoutine {
  static constexpr const char* name = "ctc_classes";
};

/// A routine with the shared operands of `table`, and then `first` and `second`.
template <std::derived_from<CtcRoutine> Op>
constexpr Value emit_ctc(Value table, int shape, Value first, Value second = {}) {
  Recorder* graph = table.graph;
  const int id = graph->add(info<Op>, table.type(), shape);
  for (int k = 0; k < CtcRoutine::shared_operands; ++k) graph->attach(table.operand(k).id);
  graph->attach(first.id);
  if (second) graph->attach(second.id);
  return {graph, id};
}

/// The losses in the result of CtcForward.
constexpr Value ctc_losses(Value table) {
  const Value last = cut(table, {1, table.operand(0).extents().extent[0], 1}, 1);
  return drop_axes(cut(cut(last, {2, 0, 1}, 1), {3, 0, 1}, 1), all_axes(4) & ~axis_bit(0));
}

constexpr Value zero_if_impossible(Value losses, Value x) {
  const Value infinity = literal(losses, std::numeric_limits<double>::infinity());
  return select(compare<Equal>(losses, infinity), literal(x, 0), x);
}

/// Its first operand, the losses. The gradient goes straight to the second, the log-probabilities,
/// by way of the third, the result of CtcForward.
struct CtcLoss : Primitive {
  static constexpr const char* name = "ctc_loss";
  static constexpr Kind kind = Kind::forward;

  static constexpr Value gradient(const Backward& back, int operand) {
    if (operand != 1) return {};
    const Value table = back[2];
    const int shape =
        table.graph->intern(with_extent(table.extents(), 1, back[1].extents().extent[0]));
    const Value states = emit_ctc<CtcBackward>(table, shape, table);
    const Value factors = zero_if_impossible(ctc_losses(table), -back.gradient);
    return emit_ctc<CtcClasses>(table, back[1].shape(), states, factors);
  }
};

}  // namespace tenon::detail
