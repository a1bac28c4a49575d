// Logic, and tests for NaN and infinity. A number counts as true unless it is 0.
#pragma once

#include <tenon/ops/function.hpp>

namespace tenon {

struct LogicalAnd : detail::Comparison<LogicalAnd> {
  static constexpr const char* name = "logical_and";

  template <class Mask, class V>
  TENON_DETAIL_SHARED static Mask apply(V a, V b) {
    return Mask::from(a) & Mask::from(b);
  }
};

/// a && b
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto logical_and(const A& a, const B& b, detail::Caller caller = {}) {
  return detail::map<LogicalAnd>(caller, a, b);
}

struct LogicalOr : detail::Comparison<LogicalOr> {
  static constexpr const char* name = "logical_or";

  template <class Mask, class V>
  TENON_DETAIL_SHARED static Mask apply(V a, V b) {
    return Mask::select(Mask::from(a), Mask(true), Mask::from(b));
  }
};

/// a || b
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto logical_or(const A& a, const B& b, detail::Caller caller = {}) {
  return detail::map<LogicalOr>(caller, a, b);
}

struct LogicalXor : detail::Comparison<LogicalXor> {
  static constexpr const char* name = "logical_xor";

  template <class Mask, class V>
  TENON_DETAIL_SHARED static Mask apply(V a, V b) {
    return Mask::from(a) ^ Mask::from(b);
  }
};

template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto logical_xor(const A& a, const B& b, detail::Caller caller = {}) {
  return detail::map<LogicalXor>(caller, a, b);
}

struct LogicalNot : detail::Comparison<LogicalNot> {
  static constexpr const char* name = "logical_not";

  template <class Mask, class V>
  TENON_DETAIL_SHARED static Mask apply(V x) {
    return x.equals(V(0));
  }
};

/// !x
template <detail::Operand X>
constexpr auto logical_not(const X& x, detail::Caller caller = {}) {
  return detail::map<LogicalNot>(caller, x);
}

struct IsNan : detail::Comparison<IsNan> {
  static constexpr const char* name = "isnan";

  template <class Mask, class V>
  TENON_DETAIL_SHARED static Mask apply(V x) {
    return x.equals(x) ^ Mask(true);
  }
};

template <detail::Operand X>
constexpr auto isnan(const X& x, detail::Caller caller = {}) {
  return detail::map<IsNan>(caller, x);
}

struct IsInf : detail::Comparison<IsInf> {
  static constexpr const char* name = "isinf";

  template <class Mask, class V>
  TENON_DETAIL_SHARED static Mask apply(V x) {
    if constexpr (detail::RealLanes<V>) {
      return V(detail::largest_finite<typename V::value_type>) < detail::magnitude_of(x);
    } else {
      return Mask(false);
    }
  }
};

template <detail::Operand X>
constexpr auto isinf(const X& x, detail::Caller caller = {}) {
  return detail::map<IsInf>(caller, x);
}

struct IsFinite : detail::Comparison<IsFinite> {
  static constexpr const char* name = "isfinite";

  template <class Mask, class V>
  TENON_DETAIL_SHARED static Mask apply(V x) {
    if constexpr (detail::RealLanes<V>) {
      return detail::finite_lanes(x);
    } else {
      return Mask(true);
    }
  }
};

namespace detail {

constexpr Value is_finite(Value x) { return emit_map(info<IsFinite>, ElementType::boolean, x); }

}  // namespace detail

template <detail::Operand X>
constexpr auto isfinite(const X& x, detail::Caller caller = {}) {
  return detail::map<IsFinite>(caller, x);
}

}  // namespace tenon
