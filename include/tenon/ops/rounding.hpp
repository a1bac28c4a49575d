// Rounding to integers. The gradients are 0.
#pragma once

#include <tenon/ops/function.hpp>

namespace tenon {
namespace detail {

/// `Op::correct` moves the nearest integer, since xsimd's floor, ceil and trunc lose -0 on SSE2.
template <class Op>
struct Rounding : MapRule<Op> {
  template <class V>
  TENON_DETAIL_SHARED static V apply(V x) {
    if constexpr (RealLanes<V>) {
      return with_sign(Op::correct(x, nearest_integer(x)), x);
    } else {
      return x;
    }
  }
};

}  // namespace detail

struct Floor : detail::Rounding<Floor> {
  static constexpr const char* name = "floor";

  template <class V>
  TENON_DETAIL_SHARED static V correct(V x, V nearest) {
    return V::select(x < nearest, nearest - V(1), nearest);
  }
};

template <detail::Operand X>
constexpr auto floor(const X& x, detail::Caller caller = {}) {
  return detail::map<Floor>(caller, x);
}

struct Ceil : detail::Rounding<Ceil> {
  static constexpr const char* name = "ceil";

  template <class V>
  TENON_DETAIL_SHARED static V correct(V x, V nearest) {
    return V::select(nearest < x, nearest + V(1), nearest);
  }
};

template <detail::Operand X>
constexpr auto ceil(const X& x, detail::Caller caller = {}) {
  return detail::map<Ceil>(caller, x);
}

struct Trunc : detail::Rounding<Trunc> {
  static constexpr const char* name = "trunc";

  template <class V>
  TENON_DETAIL_SHARED static V correct(V x, V nearest) {
    return Floor::correct(detail::magnitude_of(x), detail::magnitude_of(nearest));
  }
};

/// Rounds towards 0.
template <detail::Operand X>
constexpr auto trunc(const X& x, detail::Caller caller = {}) {
  return detail::map<Trunc>(caller, x);
}

struct Round : detail::Rounding<Round> {
  static constexpr const char* name = "round";

  template <class V>
  TENON_DETAIL_SHARED static V correct(V, V nearest) {
    return nearest;
  }
};

/// Ties go to the even integer.
template <detail::Operand X>
constexpr auto round(const X& x, detail::Caller caller = {}) {
  return detail::map<Round>(caller, x);
}

}  // namespace tenon
