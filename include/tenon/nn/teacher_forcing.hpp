// Runs a decoder along given targets, as in training.
#pragma once

#include <tenon/nn/decoder.hpp>
#include <tenon/ops/concat.hpp>

namespace tenon {

struct ForcingOptions {
  /// As for `scan`.
  bool recompute = false;
};

template <class Logits, class States>
struct Forced {
  Logits logits;  ///< [batch, steps, vocabulary]
  States states;  ///< after each step: each tensor is [batch, steps, ...], and a scalar [steps]
};

namespace detail {

/// What the steps read, [steps, batch]: the start, and then the targets. Padding reads as the start
/// too, since that is sure to be a token which the step knows.
constexpr Value shifted_targets(Value targets, Value lengths, Index vocabulary,
                                std::int64_t start_id) {
  const Extents shape = targets.extents();
  const Value mask = step_mask(lengths, shape.last());
  const Value ids = convert(targets, ElementType::int64);
  const Value checked = checked_indices<CheckLabel>(select(mask, ids, literal(ids, 0)), vocabulary);
  const Value start = literal(ids, start_id);
  const Value parts[] = {stretch(start, ids.graph->intern(Extents{2, {1, shape.extent[0]}})),
                         swap_axes(checked, 0, 1)};
  return select(swap_axes(mask, 0, 1), cut(joined({parts, 2}, 0), {0, 0}, shape.last()), start);
}

template <class... TargetsAndToken>
struct NotTargetIds {
  static_assert(never<TargetsAndToken...>,
                "tenon: the shapes do not fit; targets are integers [batch, steps], with the batch "
                "of the decoder's state");
};

template <class Step, class State, class Targets, class Counts>
constexpr auto forcing_mistake() {
  if constexpr (!is_fine<DecoderMistake<Step, State>>) {
    return Found<AlreadyReported>{};
  } else if constexpr (!Sound<Targets, TokenFor<State>>) {
    return Found<Unsound<Targets, TokenFor<State>>>{};
  } else if constexpr (!Indices<Targets> || Targets::rank != 2 ||
                       !starts_with(Targets::type.shape, 0, TokenFor<State>::type.shape)) {
    return Found<NotTargetIds<Shown<Targets>, Shown<TokenFor<State>>>>{};
  } else {
    return padded_mistake<1, Targets, Counts>();
  }
}

template <class X>
constexpr auto with_batch_first(const X& steps) {
  if constexpr (X::rank == 1) {
    return steps;
  } else {
    return ResultOf<Transpose<0, 1>, X>(swap_axes(value_of(steps), 0, 1));
  }
}

}  // namespace detail

/// Step `t` reads the target `t - 1`, or the start token, so its logits are for the target `t`.
/// `targets` [batch, steps] have no start token; they have an end token, which the lengths count.
/// Padding may hold anything, and the results there mean nothing.
template <class Step, class State, detail::Operand Targets, class Counts>
constexpr auto teacher_force(Decoder<Step, State>& decoder, const Targets& targets,
                             const Lengths<Counts>& lengths, const ForcingOptions& options = {},
                             detail::Caller caller = {}) {
  using Wrong = decltype(detail::forcing_mistake<Step, State, Targets, Counts>());
  if constexpr (!detail::is_fine<Wrong>) {
    const detail::Invalid none = detail::invalid(typename Wrong::type{});
    return Forced<detail::Invalid, detail::Invalid>{none, none};
  } else {
    using Use = detail::Decoding<Step, State>;
    const Use use(decoder, caller);
    const Tensor<detail::GraphOf<Targets>, std::int64_t, Targets::template extent<1>, Use::items>
        previous(detail::shifted_targets(value_of(targets), value_of(lengths.counts),
                                         use.vocabulary(), use.tokens().start));
    const auto cell = [&](const auto& state, const auto& token) {
      const auto stepped = use.step(state, token);
      return std::pair{stepped.first, stepped};
    };
    const auto [states, logits] = detail::map_tree(
        [](const auto& each) { return detail::with_batch_first(each); },
        tenon::scan(cell, use.first(), previous, {.recompute = options.recompute}).second);
    return Forced<std::remove_const_t<decltype(logits)>, std::remove_const_t<decltype(states)>>{
        logits, states};
  }
}

}  // namespace tenon
