// Reductions that are composed, and written so that large values don't spoil them.
#pragma once

#include <limits>
#include <tenon/graph/gradient.hpp>
#include <tenon/ops/exponential.hpp>
#include <tenon/ops/logic.hpp>
#include <tenon/ops/piecewise.hpp>
#include <tenon/ops/power.hpp>
#include <tenon/ops/reduce.hpp>
#include <tenon/ops/slice.hpp>

namespace tenon {

struct VarianceOptions {
  /// The sum of squares is divided by the count less this. PyTorch's default is 1, NumPy's 0.
  double correction = 1;
};

struct NormOptions {
  /// Positive. Infinity gives the greatest magnitude.
  double p = 2;
};

namespace detail {

/// The mean along some axes, which are kept, and each element's distance from it.
struct Centred {
  Value mean;
  Value deviations;

  // Subtracting one of the elements first is exact where the mean is large and the spread small.
  constexpr Centred(Value x, Axes axes) {
    Value first = x;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (has_axis(axes, axis)) first = cut(first, {axis, 0}, 1);
    }
    first = without_gradient(first);
    const Value near = x - first;
    const Value rest = Mean::record(near, axes, true);
    mean = first + rest;
    deviations = near - rest;
  }
};

/// `root(x)`, with the gradient 0 rather than infinity where `x` is 0.
template <std::invocable<Value> Root>
constexpr Value safe_root(Value x, Root root) {
  const Value zero = compare<Equal>(x, literal(x, 0));
  return select(zero, literal(x, 0), root(select(zero, literal(x, 1), x)));
}

/// The maximum along some axes, which are kept, or 0 where that isn't finite. It has no gradient.
constexpr Value finite_maximum(Value x, Axes axes) {
  const Value greatest = without_gradient(emit_reduce<Max>(x, axes, true));
  return select(is_finite(greatest), greatest, literal(x, 0));
}

struct RealReducer : Reducer {
  static constexpr Domain domain = Domain::floating;
};

}  // namespace detail

struct Variance : detail::RealReducer {
  static constexpr detail::Value record(detail::Value x, detail::Axes axes, bool keep,
                                        double correction) {
    const detail::Value deviations = detail::Centred(x, axes).deviations;
    const detail::Value squares = detail::emit_reduce<Sum>(deviations * deviations, axes, keep);
    return squares /
           detail::emit<Relu>(detail::count(x.graph, x.type(), x.shape(), axes) + -correction);
  }
};

struct StandardDeviation : detail::RealReducer {
  static constexpr detail::Value record(detail::Value x, detail::Axes axes, bool keep,
                                        double correction) {
    return detail::safe_root(Variance::record(x, axes, keep, correction),
                             [](detail::Value v) { return detail::emit<Sqrt>(v); });
  }
};

struct Norm : detail::RealReducer {
  static constexpr detail::Value record(detail::Value x, detail::Axes axes, bool keep, double p) {
    using detail::emit;
    using detail::Value;
    if (!(p > 0)) x.graph->report(detail::Problem::out_of_range, -1, "a norm's p");
    const Value size = emit<Abs>(x);
    if (p == 1 || !(p > 0)) return detail::emit_reduce<Sum>(size, axes, keep);
    if (p == std::numeric_limits<double>::infinity()) return Max::record(size, axes, keep);
    // In units of the greatest element, powers neither overflow nor vanish.
    const Value greatest = detail::finite_maximum(size, axes);
    const Value unit = detail::select(detail::compare<Equal>(greatest, detail::literal(x, 0)),
                                      detail::literal(x, 1), greatest);
    const Value scaled = (p == 2 ? x : size) / unit;
    const auto power = [&](Value v) { return emit<Pow>(v, detail::literal(x, p)); };
    const auto root = [&](Value v) {
      return p == 2 ? emit<Sqrt>(v) : emit<Pow>(v, detail::literal(x, 1 / p));
    };
    const Value total = detail::emit_reduce<Sum>(
        p == 2 ? scaled * scaled : detail::safe_root(scaled, power), axes, true);
    const Value norm = unit * detail::safe_root(total, root);
    return keep ? norm : detail::drop_axes(norm, axes);
  }
};

struct LogSumExp : detail::RealReducer {
  static constexpr detail::Value record(detail::Value x, detail::Axes axes, bool keep) {
    using detail::Value;
    const Value shift = detail::finite_maximum(x, axes);
    const Value total = detail::emit_reduce<Sum>(detail::emit<Exp>(x - shift), axes, true);
    // If all are masked with -inf, so is the result, and their gradient is 0.
    const Value none = detail::compare<Equal>(total, detail::literal(x, 0));
    const Value finite =
        shift + detail::emit<Log>(detail::select(none, detail::literal(x, 1), total));
    const Value result = detail::select(none, detail::literal(x, Max::identity<double>), finite);
    return keep ? result : detail::drop_axes(result, axes);
  }
};

// Axes and `keepdim` are as for `sum`.

template <int... Axis, detail::Operand X, detail::KeepFlag Keep = std::false_type>
constexpr auto logsumexp(const X& x, Keep = {}, detail::Caller caller = {}) {
  return detail::reduce<LogSumExp, Keep, Axis...>(caller, x);
}

template <int... Axis, detail::Operand X, detail::KeepFlag Keep = std::false_type>
constexpr auto variance(const X& x, VarianceOptions options = {}, Keep = {},
                        detail::Caller caller = {}) {
  return detail::reduce<Variance, Keep, Axis...>(caller, x, options.correction);
}
template <int... Axis, detail::Operand X, detail::KeepFlag Keep>
constexpr auto variance(const X& x, Keep keep, detail::Caller caller = {}) {
  return tenon::variance<Axis...>(x, VarianceOptions{}, keep, caller);
}

template <int... Axis, detail::Operand X, detail::KeepFlag Keep = std::false_type>
constexpr auto stddev(const X& x, VarianceOptions options = {}, Keep = {},
                      detail::Caller caller = {}) {
  return detail::reduce<StandardDeviation, Keep, Axis...>(caller, x, options.correction);
}
template <int... Axis, detail::Operand X, detail::KeepFlag Keep>
constexpr auto stddev(const X& x, Keep keep, detail::Caller caller = {}) {
  return tenon::stddev<Axis...>(x, VarianceOptions{}, keep, caller);
}

template <int... Axis, detail::Operand X, detail::KeepFlag Keep = std::false_type>
constexpr auto norm(const X& x, NormOptions options = {}, Keep = {}, detail::Caller caller = {}) {
  return detail::reduce<Norm, Keep, Axis...>(caller, x, options.p);
}
template <int... Axis, detail::Operand X, detail::KeepFlag Keep>
constexpr auto norm(const X& x, Keep keep, detail::Caller caller = {}) {
  return tenon::norm<Axis...>(x, NormOptions{}, keep, caller);
}

}  // namespace tenon
