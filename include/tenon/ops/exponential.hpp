// The relatives of exp and log.
#pragma once

#include <numbers>
#include <tenon/ops/logic.hpp>
#include <tenon/ops/math.hpp>

namespace tenon {

struct Exp2 : detail::LibraryFunction<Exp2> {
  static constexpr const char* name = "exp2";
  static constexpr double limit = 120;

  template <class X>
  TENON_DETAIL_SHARED static X of(X x) {
    using std::exp2;
    return exp2(x);
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int) {
    return std::numbers::ln2 * back.gradient * back.result;
  }
};

template <detail::Operand X>
constexpr auto exp2(const X& x, detail::Caller caller = {}) {
  return detail::map<Exp2>(caller, x);
}

struct Expm1 : detail::LibraryFunction<Expm1> {
  static constexpr const char* name = "expm1";
  static constexpr double limit = 80;
  static constexpr bool keeps_zero = true;

  template <class X>
  TENON_DETAIL_SHARED static X of(X x) {
    using std::expm1;
    return expm1(x);
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int) {
    return back.gradient * detail::emit<Exp>(back[0]);
  }
};

/// exp(x) - 1, accurate near 0.
template <detail::Operand X>
constexpr auto expm1(const X& x, detail::Caller caller = {}) {
  return detail::map<Expm1>(caller, x);
}

struct Log1p : detail::LibraryFunction<Log1p> {
  static constexpr const char* name = "log1p";
  static constexpr bool keeps_zero = true;

  template <class X>
  TENON_DETAIL_SHARED static X of(X x) {
    using std::log1p;
    return log1p(x);
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int) {
    return back.gradient / (back[0] + 1.0);
  }
};

/// log(1 + x), accurate near 0.
template <detail::Operand X>
constexpr auto log1p(const X& x, detail::Caller caller = {}) {
  return detail::map<Log1p>(caller, x);
}

struct Log2 : detail::LibraryFunction<Log2> {
  static constexpr const char* name = "log2";

  template <class X>
  TENON_DETAIL_SHARED static X of(X x) {
    using std::log2;
    return log2(x);
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int) {
    return back.gradient / (std::numbers::ln2 * back[0]);
  }
};

template <detail::Operand X>
constexpr auto log2(const X& x, detail::Caller caller = {}) {
  return detail::map<Log2>(caller, x);
}

struct Log10 : detail::LibraryFunction<Log10> {
  static constexpr const char* name = "log10";

  template <class X>
  TENON_DETAIL_SHARED static X of(X x) {
    using std::log10;
    return log10(x);
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int) {
    return back.gradient / (std::numbers::ln10 * back[0]);
  }
};

template <detail::Operand X>
constexpr auto log10(const X& x, detail::Caller caller = {}) {
  return detail::map<Log10>(caller, x);
}

struct LogAddExp : detail::RealFunction<LogAddExp> {
  static constexpr const char* name = "logaddexp";

  template <class V>
  TENON_DETAIL_SHARED static V apply(V a, V b) {
    // Equal infinities have no difference.
    const V gap = V::select(a.equals(b), V(0), detail::magnitude_of(a - b));
    return a.maximum(b) + Log1p::apply((-gap).exp());
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int operand) {
    return back.gradient * detail::emit<Sigmoid>(back[operand] - back[1 - operand]);
  }
};

/// log(exp(a) + exp(b)), without overflow on the way.
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto logaddexp(const A& a, const B& b, detail::Caller caller = {}) {
  return detail::map<LogAddExp>(caller, a, b);
}

struct Xlogy : detail::RealFunction<Xlogy> {
  static constexpr const char* name = "xlogy";

  template <class V>
  TENON_DETAIL_SHARED static V apply(V x, V y) {
    return V::select(x.equals(V(0)) & y.equals(y), V(0), x * y.log());
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int operand) {
    if (operand == 1) return back.gradient * back[0] / back[1];
    const detail::Value zero = detail::literal(back[0], 0);
    const detail::Value flat = detail::compare<LogicalAnd>(
        detail::compare<Equal>(back[0], zero), detail::compare<LessEqual>(back[1], zero));
    return back.gradient * detail::choose(flat, zero, detail::emit<Log>(back[1]));
  }
};

/// x * log(y), but 0 where x is 0 and y is not NaN.
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto xlogy(const A& x, const B& y, detail::Caller caller = {}) {
  return detail::map<Xlogy>(caller, x, y);
}

}  // namespace tenon
