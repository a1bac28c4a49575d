// Which steps of padded sequences are real.
#pragma once

#include <tenon/ops/cell_checks.hpp>
#include <tenon/ops/check.hpp>

namespace tenon {
namespace detail {

/// bool [items..., steps], in a run where no length is negative or above `steps`.
constexpr Value step_mask(Value lengths, Index steps) {
  Recorder* graph = lengths.graph;
  const Value ends = insert_axes(checked_lengths(lengths, steps), axis_bit(lengths.rank()));
  return compare<Less>(iota(graph, ElementType::int64, graph->intern(Extents{1, {steps}})), ends);
}

/// Clears the rows of `x` [items..., steps, width] that are padding. This is a Where, so that NaN
/// in them stays out of all gradients.
constexpr Value without_padding(Value x, Value mask) {
  return emit_map(info<Where>, x.type(), insert_axes(mask, axis_bit(mask.rank())), x,
                  literal(x, 0));
}

template <auto Steps>
struct MaskShape {
  static constexpr Type infer(const Type& lengths) {
    return {ElementType::boolean, with_inserted(lengths.shape, lengths.shape.rank, Derived(Steps))};
  }
};

template <class... SequencesAndLengths>
struct LengthsDoNotFit {
  static_assert(never<SequencesAndLengths...>,
                "tenon: the shapes do not fit; sequences [batch, steps, ...] need Lengths of "
                "integers [batch]");
};

/// `X` has `Trailing` axes after those of the items, of which the first is the steps.
template <int Trailing, class X, class Counts>
constexpr auto padded_mistake() {
  if constexpr (!Sound<X, Counts>) {
    return Found<Unsound<X, Counts>>{};
  } else {
    constexpr bool fit = Indices<Counts> && X::rank == Counts::rank + Trailing &&
                         starts_with(X::type.shape, 0, Counts::type.shape);
    return Found<std::conditional_t<fit, Fine, LengthsDoNotFit<Shown<X>, Shown<Counts>>>>{};
  }
}

}  // namespace detail

/// Adds a last axis of `Steps` bools, of which the first so many are true. A run with a length that
/// is negative or above `Steps` throws.
template <auto Steps, detail::Operand Counts>
constexpr auto sequence_mask(const Counts& lengths, detail::Caller caller = {}) {
  if constexpr (!detail::Indices<Counts>) {
    return detail::invalid(detail::NoIndices<Counts>{});
  } else if constexpr (!detail::ValidShape<Steps>) {
    return detail::invalid(detail::InvalidShape<Steps>{});
  } else if constexpr (Counts::rank == detail::max_rank) {
    return detail::invalid(detail::TooManyAxes<detail::Shown<Counts>>{});
  } else {
    const detail::Value counts = value_of(lengths);
    const detail::AtSite at(counts.graph, caller);
    return detail::ResultOf<detail::MaskShape<Steps>, Counts>(
        detail::step_mask(counts, counts.graph->intern(Derived(Steps))));
  }
}

template <auto Steps, class Counts>
constexpr auto sequence_mask(const Lengths<Counts>& lengths, detail::Caller caller = {}) {
  return tenon::sequence_mask<Steps>(lengths.counts, caller);
}

}  // namespace tenon
