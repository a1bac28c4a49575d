// Activations. relu, tanh and sigmoid are in ops/math.hpp.
#pragma once

#include <numbers>
#include <tenon/ops/error_function.hpp>
#include <tenon/ops/exponential.hpp>
#include <tenon/ops/piecewise.hpp>

namespace tenon {
namespace detail {

/// x * gate, for a gate that falls to 0 faster than x grows. -infinity gives -0 rather than NaN.
template <class V>
TENON_DETAIL_SHARED V gated(V x, V gate) {
  return x.maximum(V(-largest_finite<typename V::value_type>)) * gate;
}

/// Keeps infinity out of a gate's slope. Every gate is exactly 0 or 1 well within these bounds.
constexpr Value before_saturation(Value x) {
  return emit<Clip>(x, literal(x, -1000), literal(x, 1000));
}

/// The slope of x * sigmoid(u), given x * du/dx.
constexpr Value sigmoid_gate_slope(Value u, Value stretch) {
  return emit<Sigmoid>(u) * (stretch * emit<Sigmoid>(-u) + 1.0);
}

}  // namespace detail

struct Gelu : detail::RealFunction<Gelu> {
  static constexpr const char* name = "gelu";
  static constexpr double root_half = std::numbers::sqrt2 / 2;

  template <class V>
  TENON_DETAIL_SHARED static V apply(V x) {
    return detail::gated(x, V(0.5F) * Erfc::apply(x * detail::filled<V>(-root_half)));
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int) {
    const detail::Value x = detail::before_saturation(back[0]);
    const detail::Value density =
        root_half * std::numbers::inv_sqrtpi * detail::emit<Exp>(-0.5 * (x * x));
    return back.gradient * (0.5 * detail::emit<Erfc>(-root_half * x) + x * density);
  }
};

/// x times the standard normal distribution function of x.
template <detail::Operand X>
constexpr auto gelu(const X& x, detail::Caller caller = {}) {
  return detail::map<Gelu>(caller, x);
}

struct GeluTanh : detail::RealFunction<GeluTanh> {
  static constexpr const char* name = "gelu_tanh";
  static constexpr double scale = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  static constexpr double cubic = 0.044715 * scale;

  // (1 + tanh(u)) / 2 is sigmoid(2 * u), which doesn't cancel for negative u.
  template <class V>
  TENON_DETAIL_SHARED static V apply(V x) {
    const V u = x * (detail::filled<V>(cubic) * x * x + detail::filled<V>(scale));
    return detail::gated(x, u.sigmoid());
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int) {
    const detail::Value x = detail::before_saturation(back[0]);
    const detail::Value bend = cubic * (x * x);
    return back.gradient * detail::sigmoid_gate_slope(x * (bend + scale), x * (3.0 * bend + scale));
  }
};

/// PyTorch's gelu with approximate="tanh".
template <detail::Operand X>
constexpr auto gelu_tanh(const X& x, detail::Caller caller = {}) {
  return detail::map<GeluTanh>(caller, x);
}

struct Silu : detail::RealFunction<Silu> {
  static constexpr const char* name = "silu";

  template <class V>
  TENON_DETAIL_SHARED static V apply(V x) {
    return detail::gated(x, x.sigmoid());
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int) {
    const detail::Value x = detail::before_saturation(back[0]);
    return back.gradient * detail::sigmoid_gate_slope(x, x);
  }
};

/// x * sigmoid(x)
template <detail::Operand X>
constexpr auto silu(const X& x, detail::Caller caller = {}) {
  return detail::map<Silu>(caller, x);
}

struct LeakyRelu : detail::RealFunction<LeakyRelu> {
  static constexpr const char* name = "leaky_relu";

  template <class V>
  TENON_DETAIL_SHARED static V apply(V x, V slope) {
    return V::select(V(0) < x, x, x * slope);
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int operand) {
    const detail::Value zero = detail::literal(back[0], 0);
    const detail::Value positive = detail::compare<Less>(zero, back[0]);
    return operand == 0 ? detail::select(positive, back.gradient, back.gradient * back[1])
                        : back.gradient * detail::select(positive, zero, back[0]);
  }
};

/// x where it is positive, and slope * x elsewhere.
template <detail::Operand X>
constexpr auto leaky_relu(const X& x, double slope = 0.01, detail::Caller caller = {}) {
  return detail::map<LeakyRelu>(caller, x, slope);
}

struct ClippedRelu : detail::MapRule<ClippedRelu> {
  static constexpr const char* name = "clipped_relu";
  static constexpr bool linear = true;

  template <class V>
  TENON_DETAIL_SHARED static V apply(V x, V ceiling) {
    return x.maximum(V(0)).minimum(ceiling);
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int operand) {
    const detail::Value zero = detail::literal(back.result, 0);
    const detail::Value below = detail::compare<Less>(back.result, back[1]);
    return operand == 0 ? detail::select(detail::compare<LogicalAnd>(
                                             detail::compare<Less>(zero, back.result), below),
                                         back.gradient, zero)
                        : detail::select(below, zero, back.gradient);
  }
};

/// clip(x, 0, ceiling), but with no gradient at the bounds, like relu.
template <detail::Operand X, detail::Number N>
constexpr auto clipped_relu(const X& x, N ceiling, detail::Caller caller = {}) {
  return detail::map<ClippedRelu>(caller, x, ceiling);
}

/// clipped_relu(x, 6)
template <detail::Operand X>
constexpr auto relu6(const X& x, detail::Caller caller = {}) {
  return detail::map<ClippedRelu>(caller, x, 6);
}

struct Elu : detail::RealFunction<Elu> {
  static constexpr const char* name = "elu";

  template <class V>
  TENON_DETAIL_SHARED static V apply(V x, V alpha) {
    // From -40 down, even a double's expm1 is -1.
    const V negative = V(0).minimum(x).maximum(V(-40));
    return V::select(V(0) < x, x, alpha * Expm1::apply(negative));
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int operand) {
    const detail::Value zero = detail::literal(back[0], 0);
    const detail::Value positive = detail::compare<Less>(zero, back[0]);
    const detail::Value negative = detail::select(positive, zero, back[0]);
    if (operand == 1) return back.gradient * detail::emit<Expm1>(negative);
    return detail::select(positive, back.gradient,
                          back.gradient * back[1] * detail::emit<Exp>(negative));
  }
};

/// x where it is positive, and alpha * expm1(x) elsewhere.
template <detail::Operand X>
constexpr auto elu(const X& x, double alpha = 1, detail::Caller caller = {}) {
  return detail::map<Elu>(caller, x, alpha);
}

struct Softplus : detail::RealFunction<Softplus> {
  static constexpr const char* name = "softplus";

  template <class V>
  TENON_DETAIL_SHARED static V apply(V x) {
    return x.maximum(V(0)) + Log1p::apply((-detail::magnitude_of(x)).exp());
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int) {
    return back.gradient * detail::emit<Sigmoid>(back[0]);
  }
};

/// log(1 + exp(x)), without overflow on the way.
template <detail::Operand X>
constexpr auto softplus(const X& x, detail::Caller caller = {}) {
  return detail::map<Softplus>(caller, x);
}

struct LogSigmoid : detail::RealFunction<LogSigmoid> {
  static constexpr const char* name = "log_sigmoid";

  template <class V>
  TENON_DETAIL_SHARED static V apply(V x) {
    return -Softplus::apply(-x);
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int) {
    return back.gradient * detail::emit<Sigmoid>(-back[0]);
  }
};

/// log(sigmoid(x)), without underflow on the way.
template <detail::Operand X>
constexpr auto log_sigmoid(const X& x, detail::Caller caller = {}) {
  return detail::map<LogSigmoid>(caller, x);
}

}  // namespace tenon
