// The loss of connectionist temporal classification.
#pragma once

#include <tenon/ops/cell_checks.hpp>
#include <tenon/ops/check.hpp>
#include <tenon/ops/ctc.hpp>

namespace tenon {

struct CtcOptions {
  int blank = 0;
  /// An item that no path can spell has the loss 0 instead of +inf.
  bool zero_infinity = false;
};

namespace detail {

/// `targets` as int64, in a run where each that lies within its length is a class, and no blank.
constexpr Value checked_targets(Value targets, Value lengths, Value blank, Index classes) {
  const Value labels = convert(targets, ElementType::int64);
  const Value counts = compare<Less>(positions(labels, axis_bit(1), ElementType::int64),
                                     insert_axes(lengths, axis_bit(1)));
  const Value passed = literal(labels, CheckIndex::passed);
  const Value blanks = select(counts, select(compare<Equal>(labels, blank), blank, passed), passed);
  const AttributePair about{labels.graph->intern(Extents{1, {classes}}), source_input(targets) + 1};
  const Value no_blank =
      emit_shaped<CheckBlank>(emit_reduce<Max>(blanks, all_axes(2), false), 0, about.bits());
  return after(checked_indices<CheckLabel>(select(counts, labels, literal(labels, 0)), classes),
               no_blank);
}

/// `lengths` may be nothing; then each item takes the whole `axis` of `x`.
constexpr Value lengths_along(Value lengths, Value x, int axis, Index items) {
  if (lengths) return checked_lengths(lengths, x.extents().extent[axis]);
  return stretch(count(x.graph, ElementType::int64, x.shape(), axis_bit(axis)),
                 x.graph->intern(Extents{1, {items}}));
}

constexpr Value record_ctc(const CtcOptions& options, Value log_probs, Value targets,
                           Value input_lengths = {}, Value target_lengths = {}) {
  Recorder* graph = log_probs.graph;
  const Extents shape = log_probs.extents();
  const Index items = shape.extent[1];
  const Index classes = shape.extent[2];
  Value blank = literal(graph, ElementType::int64, options.blank);
  if (options.blank < 0 || (classes >= 0 && options.blank >= classes))
    graph->report(Problem::out_of_range, -1, "blank");
  if (classes < 0) blank = checked_indices<CheckBlank>(blank, classes);
  input_lengths = lengths_along(input_lengths, log_probs, 0, items);
  target_lengths = lengths_along(target_lengths, targets, 1, items);
  const Value labels = checked_targets(targets, target_lengths, blank, classes);

  const int states = graph->intern(Extents{
      4, {items, graph->total(shape.extent[0], 1), 2, graph->total(targets.extents().last(), 1)}});
  const Value table{graph, graph->add(info<CtcForward>, log_probs.type(), states)};
  for (const Value operand : {log_probs, labels, input_lengths, target_lengths, blank})
    graph->attach(operand.id);
  Value losses = ctc_losses(table);
  if (options.zero_infinity) losses = zero_if_impossible(losses, losses);
  return {graph, graph->add(info<CtcLoss>, losses.type(), losses.shape(), 0, losses.id,
                            log_probs.id, table.id)};
}

template <class... LogProbsAndTargets>
struct CtcTargetsDoNotFit {
  static_assert(never<LogProbsAndTargets...>,
                "tenon: the shapes do not fit; ctc_loss needs log-probabilities [frames, batch, "
                "classes] and targets [batch, length]");
};

template <class... LogProbsAndLengths>
struct CtcLengthsDoNotFit {
  static_assert(never<LogProbsAndLengths...>,
                "tenon: the shapes do not fit; log-probabilities [frames, batch, classes] need "
                "lengths [batch]");
};

template <class LogProbs, class X>
constexpr bool has_items_of(int rank) {
  return LogProbs::rank == 3 && X::rank == rank &&
         X::type.shape.extent[0] == LogProbs::type.shape.extent[1];
}

template <class LogProbs, class Targets>
constexpr auto ctc_mistake() {
  if constexpr (!Sound<LogProbs, Targets>) {
    return Found<Unsound<LogProbs, Targets>>{};
  } else if constexpr (!Real<LogProbs>) {
    return Found<Unreal<LogProbs>>{};
  } else if constexpr (!Indices<Targets>) {
    return Found<NoIndices<Targets>>{};
  } else if constexpr (!has_items_of<LogProbs, Targets>(2)) {
    return Found<CtcTargetsDoNotFit<Shown<LogProbs>, Shown<Targets>>>{};
  } else {
    return Found<Fine>{};
  }
}

template <class LogProbs, class Targets, class Lengths, class... Others>
constexpr auto ctc_mistake() {
  using Earlier = decltype(ctc_mistake<LogProbs, Targets, Others...>());
  if constexpr (!std::same_as<Earlier, Found<Fine>>) {
    return Earlier{};
  } else if constexpr (!Sound<LogProbs, Lengths>) {
    return Found<Unsound<LogProbs, Lengths>>{};
  } else if constexpr (!Indices<Lengths>) {
    return Found<NoIndices<Lengths>>{};
  } else if constexpr (!has_items_of<LogProbs, Lengths>(1)) {
    return Found<CtcLengthsDoNotFit<Shown<LogProbs>, Shown<Lengths>>>{};
  } else {
    return Found<Fine>{};
  }
}

template <class LogProbs, class... Integers>
constexpr auto typed_ctc(Site site, const CtcOptions& options, const LogProbs& log_probs,
                         const Integers&... integers) {
  using Wrong = typename decltype(ctc_mistake<LogProbs, Integers...>())::type;
  if constexpr (!std::same_as<Wrong, Fine>) {
    return invalid(Wrong{});
  } else {
    const AtSite at(value_of(log_probs).graph, site);
    return ResultOf<Reduction<Sum, axis_bit(0) | axis_bit(2), false>, LogProbs>(
        record_ctc(options, value_of(log_probs), value_of(integers)...));
  }
}

}  // namespace detail

/// For each item, minus the logarithm of the probability of all paths that spell its target. It is
/// not divided by the target's length. `log_probs` is [frames, batch, classes], `targets` is
/// [batch, length], and the lengths are [batch]. What lies beyond an item's lengths is ignored.
///
/// An item with too few frames has the loss +inf and the gradient 0. A run throws if a length or a
/// label is out of range, or a label is the blank. There is no second derivative.
template <detail::Operand LogProbs, detail::Operand Targets, detail::Operand InputLengths,
          detail::Operand TargetLengths>
constexpr auto ctc_loss(const LogProbs& log_probs, const Targets& targets,
                        const InputLengths& input_lengths, const TargetLengths& target_lengths,
                        const CtcOptions& options = {}, detail::Caller caller = {}) {
  return detail::typed_ctc(caller, options, log_probs, targets, input_lengths, target_lengths);
}

template <detail::Operand LogProbs, detail::Operand Targets, class Frames, class Labels>
constexpr auto ctc_loss(const LogProbs& log_probs, const Targets& targets,
                        const Lengths<Frames>& input_lengths, const Lengths<Labels>& target_lengths,
                        const CtcOptions& options = {}, detail::Caller caller = {}) {
  return detail::typed_ctc(caller, options, log_probs, targets, input_lengths.counts,
                           target_lengths.counts);
}

/// The same, where each item has all the frames and all the labels.
template <detail::Operand LogProbs, detail::Operand Targets>
constexpr auto ctc_loss(const LogProbs& log_probs, const Targets& targets,
                        const CtcOptions& options = {}, detail::Caller caller = {}) {
  return detail::typed_ctc(caller, options, log_probs, targets);
}

}  // namespace tenon
