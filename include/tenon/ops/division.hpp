// Division with a remainder. For integers, a divisor of 0 gives 0.
#pragma once

#include <tenon/ops/rounding.hpp>

namespace tenon {
namespace detail {

/// Whether a remainder with the dividend's sign is one divisor away from that with the divisor's.
template <class V>
TENON_DETAIL_SHARED typename V::Mask signs_differ(V rest, V divisor) {
  const V zero(0);
  return ((rest < zero) & (zero < divisor)) ^ ((zero < rest) & (divisor < zero));
}

/// The quotient of integers, rounded towards 0.
struct Quotient {
  template <class T>
  static constexpr bool vectorised = false;

  template <class T>
  TENON_DETAIL_SHARED static T of(T a, T b) {
    if constexpr (std::is_signed_v<T>) {
      // The lowest integer over -1 would trap.
      if (b == -1) return static_cast<T>(0 - static_cast<std::uint64_t>(a));
    }
    return b == 0 ? T{0} : static_cast<T>(a / b);
  }
};

}  // namespace detail

struct Fmod : detail::LibraryFunction<Fmod> {
  static constexpr const char* name = "fmod";
  static constexpr detail::Domain domain = detail::Domain::numbers;
  template <class T>
  static constexpr bool vectorised = std::same_as<T, float>;

  template <class T>
  TENON_DETAIL_SHARED static T of(T a, T b) {
    if constexpr (std::floating_point<T>) {
      return std::fmod(a, b);
    } else {
      return b == 0 || (std::is_signed_v<T> && b == static_cast<T>(-1)) ? T{0}
                                                                        : static_cast<T>(a % b);
    }
  }
  // A double holds the product of a float and a quotient of up to 29 bits exactly.
  template <class V>
  TENON_DETAIL_SHARED static typename V::Mask ordinary(V a, V b) {
    return (detail::magnitude_of(a) < detail::magnitude_of(b) * V(0x1p27F)) &
           detail::finite_lanes(b);
  }
  template <class V>
  TENON_DETAIL_SHARED static V fast(V a, V b) {
    using Wide = typename V::template Of<double>;
    const Wide x = Wide::from(a);
    const Wide y = Wide::from(b);
    return detail::with_sign(V::from(x - Trunc::apply(x / y) * y), a);
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int operand) {
    return operand == 0 ? back.gradient : -(back.gradient * detail::emit<Trunc>(back[0] / back[1]));
  }
};

/// The remainder with the sign of `a`.
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto fmod(const A& a, const B& b, detail::Caller caller = {}) {
  return detail::map<Fmod>(caller, a, b);
}

struct FloorDivide : detail::MapRule<FloorDivide> {
  static constexpr const char* name = "floor_divide";

  template <class V>
  TENON_DETAIL_SHARED static V apply(V a, V b) {
    const V rest = Fmod::apply(a, b);
    const V borrow = V::from(detail::signs_differ(rest, b));
    if constexpr (detail::RealLanes<V>) {
      // floor(a / b) is one too many where the division rounds up to an integer.
      const V whole = detail::nearest_integer((a - rest) / b - borrow);
      return V::select(b.equals(V(0)), a / b, detail::with_sign(whole, a / b));
    } else {
      return V::template call_guarded<detail::Quotient>(a, b) - borrow;
    }
  }
};

/// Python's a // b. The gradients are 0.
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto floor_divide(const A& a, const B& b, detail::Caller caller = {}) {
  return detail::map<FloorDivide>(caller, a, b);
}

struct Remainder : detail::MapRule<Remainder> {
  static constexpr const char* name = "remainder";

  template <class V>
  TENON_DETAIL_SHARED static V apply(V a, V b) {
    const V rest = Fmod::apply(a, b);
    return V::select(detail::signs_differ(rest, b), rest + b, rest);
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int operand) {
    return operand == 0 ? back.gradient
                        : -(back.gradient * detail::emit<FloorDivide>(back[0], back[1]));
  }
};

/// Python's a % b, which has the sign of `b`.
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto remainder(const A& a, const B& b, detail::Caller caller = {}) {
  return detail::map<Remainder>(caller, a, b);
}

}  // namespace tenon
