// Picks one of several actions by their values or logits. Each may be -inf, which rules it out.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <tenon/rl/random.hpp>

namespace tenon::detail {

template <class... Parts>
[[noreturn]] void fail_as_diverged(const Parts&... symptom) {
  fail(symptom..., "; if training has diverged, try a lower learning_rate");
}

/// The first of the best.
template <std::floating_point T>
std::int32_t best_action(std::span<const T> scores) {
  std::size_t best = 0;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    if (scores[i] > scores[best] || std::isnan(scores[i])) best = i;
  }
  if (!std::isfinite(scores[best]))
    fail_as_diverged("the score of action ", best, " is ", exact_text(scores[best]));
  return static_cast<std::int32_t>(best);
}

/// Ties are drawn for, or else a fresh table would always try its first action.
template <std::floating_point T>
std::int32_t epsilon_greedy(std::span<const T> values, double epsilon, rl::Random& random) {
  const T best = values[static_cast<std::size_t>(best_action(values))];
  const T least = random.chance(epsilon) ? std::numeric_limits<T>::lowest() : best;
  const auto qualifies = [&](T value) { return value >= least; };
  auto skipped = random.below(std::ranges::count_if(values, qualifies));
  std::size_t action = 0;
  while (!qualifies(values[action]) || skipped-- > 0) ++action;
  return static_cast<std::int32_t>(action);
}

template <class Action>
struct DrawnAction {
  Action action;
  float log_probability;
};

/// With the probabilities softmax(logits).
inline DrawnAction<std::int32_t> draw_from_logits(std::span<const float> logits,
                                                  rl::Random& random) {
  const auto best = static_cast<std::size_t>(best_action(logits));
  const auto weight = [&](std::size_t i) { return double{std::exp(logits[i] - logits[best])}; };
  double total = 0;
  for (std::size_t i = 0; i < logits.size(); ++i) total += weight(i);
  double left = random.uniform() * total;
  std::size_t action = 0;
  for (; action < logits.size(); ++action) {
    left -= weight(action);
    if (left < 0) break;
  }
  if (action == logits.size()) action = best;  // Only rounding leads here.
  return {static_cast<std::int32_t>(action),
          logits[action] - logits[best] - static_cast<float>(std::log(total))};
}

}  // namespace tenon::detail
