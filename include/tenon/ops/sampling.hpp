// Draws from other distributions than the uniform one.
#pragma once

#include <numbers>
#include <tenon/ops/exponential.hpp>
#include <tenon/ops/random.hpp>
#include <tenon/ops/reduce.hpp>
#include <tenon/ops/trigonometry.hpp>

namespace tenon {
namespace detail {

/// By Box and Muller, from `uniform` and a second draw under another key.
constexpr Value normal_from(Value uniform) {
  const Value key = uniform.operand(0) + literal(uniform.operand(0), 0x5851F42D4C957F2D);
  const Value turn =
      emit_map(info<Uniform>, uniform.type(), key, uniform.operand(1), uniform.operand(2));
  return emit<Sqrt>(-2.0 * emit<Log1p>(-uniform)) * emit<Cos>(2 * std::numbers::pi * turn);
}

}  // namespace detail

/// Numbers of mean 0 and variance 1, drawn as `random_uniform` draws.
template <class T, auto... D, class Net>
constexpr auto random_normal(Graph<Net>& graph, const Label& label) {
  const auto uniform = tenon::random_uniform<T, D...>(graph, label);
  const detail::AtSite at(&graph, label.site());
  return decltype(uniform)(detail::normal_from(value_of(uniform)));
}

/// A position along the last axis, as int64, drawn with the probabilities `softmax(logits)`.
template <detail::Operand X>
constexpr auto random_categorical(const Label& label, const X& logits) {
  if constexpr (!detail::Real<X>) {
    return detail::invalid(detail::Unreal<X>{});
  } else if constexpr (!detail::HasAxis<X, -1>) {
    return detail::invalid(detail::LacksAxis<X>{});
  } else {
    using detail::emit;
    constexpr detail::Axes classes = detail::axis_bit(X::rank - 1);
    const detail::Value x = value_of(logits);
    const detail::AtSite at(x.graph, label.site());
    // The Gumbel-max trick. The noise must be finite, and must not be lost beside large logits.
    const detail::Value uniform = detail::draw_uniform(*x.graph, label, x.type(), x.shape());
    const detail::Value noise =
        -emit<Log>(-emit<Log>(emit<Maximum>(uniform, detail::literal(x, 0x1p-54))));
    const detail::Value relative = x - detail::emit_reduce<Max>(x, classes, true);
    return detail::ResultOf<Reduction<ArgMax, classes, false>, X>(
        ArgMax::record(relative + noise, classes, false));
  }
}

}  // namespace tenon
