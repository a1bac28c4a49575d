#pragma once

#include <tenon/graph/gradient.hpp>
#include <tenon/ops/math.hpp>
#include <tenon/ops/reduce.hpp>

namespace tenon {
namespace detail {

/// `x` less its maximum along `axes`, so that exp can't overflow.
constexpr Value shifted(Value x, Axes axes) {
  return x - without_gradient(emit_reduce<Max>(x, axes, true));
}

constexpr Value log_sum_exp(Value shifted_x, Axes axes, bool keep) {
  return emit<Log>(emit_reduce<Sum>(emit<Exp>(shifted_x), axes, keep));
}

template <class Op, int Axis, class X>
constexpr auto normalize(Site site, const X& x) {
  if constexpr (!Real<X>) {
    return invalid(Unreal<X>{});
  } else if constexpr (!HasAxis<X, Axis>) {
    return invalid(LacksAxis<X>{});
  } else {
    const AtSite at(value_of(x).graph, site);
    return ExprOf<Op, X>(Op::record(value_of(x), axis_bit(axis_in<X, Axis>)));
  }
}

}  // namespace detail

struct LogSoftmax {
  static constexpr detail::Type infer(const detail::Type& x) { return x; }
  static constexpr detail::Value record(detail::Value x, detail::Axes axes) {
    const detail::Value safe = detail::shifted(x, axes);
    return safe - detail::log_sum_exp(safe, axes, true);
  }
};

struct Softmax {
  static constexpr detail::Type infer(const detail::Type& x) { return x; }
  static constexpr detail::Value record(detail::Value x, detail::Axes axes) {
    return detail::emit<Exp>(LogSoftmax::record(x, axes));
  }
};

template <int Axis = -1, detail::Operand X>
constexpr auto log_softmax(const X& x, detail::Caller caller = {}) {
  return detail::normalize<LogSoftmax, Axis>(caller, x);
}

template <int Axis = -1, detail::Operand X>
constexpr auto softmax(const X& x, detail::Caller caller = {}) {
  return detail::normalize<Softmax, Axis>(caller, x);
}

template <detail::Operand X>
constexpr auto softmax(const X&, std::integral auto) {
  return detail::invalid(detail::AxisAsArgument<X>{});
}

/// The stable form: finite even where the probability rounds to 0.
template <class X>
constexpr Expr<LogSoftmax, X> log(const Expr<Softmax, X>& probabilities,
                                  detail::Caller caller = {}) {
  const detail::Value value = value_of(probabilities);
  const detail::AtSite at(value.graph, caller);
  const detail::Value plain = detail::emit<Log>(value);
  // The expression may have been assigned another tensor since.
  return Expr<LogSoftmax, X>(
      detail::is<Exp>(value.node()) ? detail::stable_form(value.operand(0), plain, value) : plain);
}

}  // namespace tenon
