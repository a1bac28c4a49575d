// The cross-entropy of padded sequences.
#pragma once

#include <tenon/nn/cross_entropy.hpp>
#include <tenon/nn/sequence_mask.hpp>

namespace tenon {
namespace detail {

constexpr Value record_sequence_loss(Value logits, Value targets, Value lengths,
                                     CrossEntropyOptions options) {
  const Value mask = step_mask(lengths, targets.extents().last());
  // Not -1, which as a real target must be refused.
  if (!options.ignore_index) options.ignore_index = Max::identity<std::int64_t>;
  const Value ids = convert(targets, ElementType::int64);
  return CrossEntropy(without_padding(logits, mask), targets.rank(), {}, options)
      .of_labels(select(mask, ids, literal(ids, *options.ignore_index)));
}

template <class... LogitsAndTargets>
struct TargetsDoNotFit {
  static_assert(never<LogitsAndTargets...>,
                "tenon: the shapes do not fit; logits [batch, steps, vocabulary] need targets of "
                "integers [batch, steps]");
};

template <class Logits, class Targets, class Counts>
constexpr auto sequence_loss_mistake() {
  if constexpr (!Sound<Logits, Targets>) {
    return Found<Unsound<Logits, Targets>>{};
  } else if constexpr (!Real<Logits>) {
    return Found<Unreal<Logits>>{};
  } else if constexpr (!Indices<Targets> || Logits::rank != Targets::rank + 1 ||
                       !starts_with(Logits::type.shape, 0, Targets::type.shape)) {
    return Found<TargetsDoNotFit<Shown<Logits>, Shown<Targets>>>{};
  } else {
    return padded_mistake<1, Targets, Counts>();
  }
}

}  // namespace detail

/// The loss of each token, [batch, steps], from logits [batch, steps, vocabulary]. Beyond an item's
/// length it is 0, whatever logits and targets hold there, and `mean` counts only the real tokens.
template <detail::Operand Logits, detail::Operand Targets, class Counts>
constexpr auto sequence_cross_entropy(const Logits& logits, const Targets& targets,
                                      const Lengths<Counts>& lengths,
                                      const CrossEntropyOptions& options = {},
                                      detail::Caller caller = {}) {
  using Wrong = decltype(detail::sequence_loss_mistake<Logits, Targets, Counts>());
  if constexpr (!detail::is_fine<Wrong>) {
    return detail::invalid(typename Wrong::type{});
  } else {
    const detail::AtSite at(value_of(logits).graph, caller);
    return detail::ResultOf<detail::GatherShape, Logits, Targets>(detail::record_sequence_loss(
        value_of(logits), value_of(targets), value_of(lengths.counts), options));
  }
}

}  // namespace tenon
