// Generates by taking the likeliest token at each step.
#pragma once

#include <tenon/nn/decoder.hpp>
#include <tenon/nn/softmax.hpp>
#include <tenon/ops/control.hpp>
#include <tenon/ops/logic.hpp>

namespace tenon {
namespace detail {

template <auto Steps, class Use>
constexpr auto record_greedy_search(const Use& use) {
  auto& g = use.graph();
  const std::int64_t start = use.tokens().start;
  const auto end = use.end();
  const std::tuple first{use.first(), constant<std::int64_t, Use::items>(g, start),
                         constant<bool, Use::items>(g, true),
                         constant<std::int64_t, Use::items>(g, 0),
                         constant<typename Use::Score, Use::items>(g, 0)};
  const auto any_live = [](const auto& carry) { return any(std::get<2>(carry)); };
  const auto advance = [&](const auto& carry) {
    const auto& [state, token, live, length, score] = carry;
    const auto [next, logits] = use.step(state, token);
    const auto chosen = argmax<1>(logits);
    const auto goes_on = live && chosen != end;
    return std::pair{
        std::tuple{next, where(goes_on, chosen, start), goes_on, length + cast<std::int64_t>(live),
                   where(live, score + max<1>(log_softmax(logits)), score)},
        chosen};
  };
  const auto [last, ids] = while_loop<Steps>(any_live, advance, first);
  const auto lengths = std::get<3>(last);
  return Generated{padded_ids(transpose(ids), lengths, use.tokens().padding), lengths,
                   std::get<4>(last)};
}

}  // namespace detail

/// Runs the decoder on its own tokens until all items have given the end token, `Steps` times at
/// most. `Steps` is a number or a dimension. Of equal logits the first wins.
template <auto Steps, class Step, class State>
constexpr auto greedy_search(Decoder<Step, State>& decoder, detail::Caller caller = {}) {
  if constexpr (!detail::is_fine<detail::DecoderMistake<Step, State>>) {
    return detail::invalid_generation(detail::AlreadyReported{});
  } else if constexpr (!detail::ValidShape<Steps>) {
    return detail::invalid_generation(detail::InvalidShape<Steps>{});
  } else {
    return detail::record_greedy_search<Steps>(detail::Decoding<Step, State>(decoder, caller));
  }
}

}  // namespace tenon
