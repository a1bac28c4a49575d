// The error function and its complement.
#pragma once

#include <numbers>
#include <tenon/ops/math.hpp>

namespace tenon {
namespace detail {

/// xsimd's approximations for doubles are off by up to 34,000 units in the last place.
template <class Op>
struct ErrorFunction : LibraryFunction<Op> {
  template <class T>
  static constexpr bool vectorised = std::same_as<T, float>;
};

constexpr Value erf_slope(Value x) { return 2 * std::numbers::inv_sqrtpi * emit<Exp>(-(x * x)); }

}  // namespace detail

struct Erf : detail::ErrorFunction<Erf> {
  static constexpr const char* name = "erf";

  template <class X>
  TENON_DETAIL_SHARED static X of(X x) {
    using std::erf;
    return erf(x);
  }
  // Beyond 6, it is 1.
  template <class V>
  TENON_DETAIL_SHARED static V fast(V x) {
    return V::template call<Erf>(x.maximum(V(-6)).minimum(V(6)));
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int) {
    return back.gradient * detail::erf_slope(back[0]);
  }
};

template <detail::Operand X>
constexpr auto erf(const X& x, detail::Caller caller = {}) {
  return detail::map<Erf>(caller, x);
}

struct Erfc : detail::ErrorFunction<Erfc> {
  static constexpr const char* name = "erfc";

  template <class X>
  TENON_DETAIL_SHARED static X of(X x) {
    using std::erfc;
    return erfc(x);
  }
  template <class V>
  TENON_DETAIL_SHARED static typename V::Mask ordinary(V x) {
    return x < V(4);  // xsimd drifts in the far tail.
  }
  template <class V>
  TENON_DETAIL_SHARED static V fast(V x) {
    return V::template call<Erfc>(x.maximum(V(-6)));
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int) {
    return -(back.gradient * detail::erf_slope(back[0]));
  }
};

/// 1 - erf(x), accurate for large x.
template <detail::Operand X>
constexpr auto erfc(const X& x, detail::Caller caller = {}) {
  return detail::map<Erfc>(caller, x);
}

}  // namespace tenon
