// Circular and hyperbolic functions, and their inverses. Angles are in radians.
#pragma once

#include <numbers>
#include <tenon/ops/power.hpp>

namespace tenon {
namespace detail {

/// 1 / N! - z / (N + 2)! + ..., far enough for the square of an angle within pi / 4.
template <int N, class V>
TENON_DETAIL_SHARED V alternating_series(V z, double factorial) {
  const V term = filled<V>(1 / factorial);
  if constexpr (N >= (sizeof(typename V::value_type) == 4 ? 9 : 16)) {
    return term;
  } else {
    return term - z * alternating_series<N + 2>(z, factorial * (N + 1) * (N + 2));
  }
}

/// sin(x + quarters * pi / 2), for |x| < 2^20. xsimd picks one reduction for a whole vector, so its
/// results depend on an element's neighbours.
template <class V>
TENON_DETAIL_SHARED V turned_sine(V x, int quarters) {
  using Wide = typename V::template Of<double>;
  using Whole = typename V::template Of<std::int32_t>;
  const Wide angle = Wide::from(x);
  const Wide turns = nearest_integer(angle * Wide(2 * std::numbers::inv_pi));
  // pi / 2 in three parts. The first two have 33 bits, so their products are exact.
  const V rest = V::from(angle - turns * Wide(0x1.921fb544p0) - turns * Wide(0x1.0b4611a6p-34) -
                         turns * Wide(0x1.3198a2e037073p-69));
  const V z = rest * rest;
  const V sine = rest - rest * (z * alternating_series<3>(z, 6));
  const V cosine = V(1) - z * alternating_series<2>(z, 2);
  const Whole quadrant = Whole::from(turns) + Whole(quarters);
  const V value = V::select((quadrant & Whole(1)).equals(Whole(0)), sine, cosine);
  return V::select((quadrant & Whole(2)).equals(Whole(0)), value, -value);
}

/// 1 - x * x, accurate near 1 and -1.
constexpr Value one_minus_square(Value x) { return (1.0 - x) * (x + 1.0); }

}  // namespace detail

struct Sin : detail::LibraryFunction<Sin> {
  static constexpr const char* name = "sin";
  static constexpr double limit = 0x1p20;

  template <class T>
  TENON_DETAIL_SHARED static T of(T x) {
    return std::sin(x);
  }
  template <class V>
  TENON_DETAIL_SHARED static V fast(V x) {
    return V::select(x.equals(V(0)), x, detail::turned_sine(x, 0));
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int);
};

template <detail::Operand X>
constexpr auto sin(const X& x, detail::Caller caller = {}) {
  return detail::map<Sin>(caller, x);
}

struct Cos : detail::LibraryFunction<Cos> {
  static constexpr const char* name = "cos";
  static constexpr double limit = 0x1p20;

  template <class T>
  TENON_DETAIL_SHARED static T of(T x) {
    return std::cos(x);
  }
  template <class V>
  TENON_DETAIL_SHARED static V fast(V x) {
    return detail::turned_sine(x, 1);
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int) {
    return -(back.gradient * detail::emit<Sin>(back[0]));
  }
};

template <detail::Operand X>
constexpr auto cos(const X& x, detail::Caller caller = {}) {
  return detail::map<Cos>(caller, x);
}

constexpr detail::Value Sin::gradient(const detail::Backward& back, int) {
  return back.gradient * detail::emit<Cos>(back[0]);
}

struct Tan : detail::LibraryFunction<Tan> {
  static constexpr const char* name = "tan";
  static constexpr double limit = 0x1p20;

  template <class T>
  TENON_DETAIL_SHARED static T of(T x) {
    return std::tan(x);
  }
  template <class V>
  TENON_DETAIL_SHARED static V fast(V x) {
    return Sin::fast(x) / Cos::fast(x);
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int) {
    return back.gradient * (back.result * back.result + 1.0);
  }
};

template <detail::Operand X>
constexpr auto tan(const X& x, detail::Caller caller = {}) {
  return detail::map<Tan>(caller, x);
}

struct Asin : detail::LibraryFunction<Asin> {
  static constexpr const char* name = "asin";
  static constexpr double limit = 1;

  template <class X>
  TENON_DETAIL_SHARED static X of(X x) {
    using std::asin;
    return asin(x);
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int) {
    return back.gradient * detail::emit<Rsqrt>(detail::one_minus_square(back[0]));
  }
};

template <detail::Operand X>
constexpr auto asin(const X& x, detail::Caller caller = {}) {
  return detail::map<Asin>(caller, x);
}

struct Acos : detail::LibraryFunction<Acos> {
  static constexpr const char* name = "acos";
  static constexpr double limit = 1;

  template <class X>
  TENON_DETAIL_SHARED static X of(X x) {
    using std::acos;
    return acos(x);
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int) {
    return -(back.gradient * detail::emit<Rsqrt>(detail::one_minus_square(back[0])));
  }
};

template <detail::Operand X>
constexpr auto acos(const X& x, detail::Caller caller = {}) {
  return detail::map<Acos>(caller, x);
}

struct Atan : detail::LibraryFunction<Atan> {
  static constexpr const char* name = "atan";

  template <class X>
  TENON_DETAIL_SHARED static X of(X x) {
    using std::atan;
    return atan(x);
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int) {
    return back.gradient / (back[0] * back[0] + 1.0);
  }
};

template <detail::Operand X>
constexpr auto atan(const X& x, detail::Caller caller = {}) {
  return detail::map<Atan>(caller, x);
}

struct Atan2 : detail::LibraryFunction<Atan2> {
  static constexpr const char* name = "atan2";

  template <class X>
  TENON_DETAIL_SHARED static X of(X y, X x) {
    using std::atan2;
    return atan2(y, x);
  }
  template <class V>
  TENON_DETAIL_SHARED static typename V::Mask ordinary(V y, V x) {
    return detail::finite_lanes(y / x) & detail::finite_lanes(x);
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int operand) {
    const detail::Value square = back[0] * back[0] + back[1] * back[1];
    const detail::Value zero = detail::literal(square, 0);
    const detail::Value scale =
        detail::choose(detail::compare<Equal>(square, zero), zero, 1.0 / square);
    return back.gradient * (operand == 0 ? back[1] : -back[0]) * scale;
  }
};

/// The angle of the point (x, y), from -pi to pi.
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto atan2(const A& y, const B& x, detail::Caller caller = {}) {
  return detail::map<Atan2>(caller, y, x);
}

struct Sinh : detail::LibraryFunction<Sinh> {
  static constexpr const char* name = "sinh";
  static constexpr double limit = 80;

  template <class X>
  TENON_DETAIL_SHARED static X of(X x) {
    using std::sinh;
    return sinh(x);
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int);
};

template <detail::Operand X>
constexpr auto sinh(const X& x, detail::Caller caller = {}) {
  return detail::map<Sinh>(caller, x);
}

struct Cosh : detail::LibraryFunction<Cosh> {
  static constexpr const char* name = "cosh";
  static constexpr double limit = 80;

  template <class X>
  TENON_DETAIL_SHARED static X of(X x) {
    using std::cosh;
    return cosh(x);
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int) {
    return back.gradient * detail::emit<Sinh>(back[0]);
  }
};

template <detail::Operand X>
constexpr auto cosh(const X& x, detail::Caller caller = {}) {
  return detail::map<Cosh>(caller, x);
}

constexpr detail::Value Sinh::gradient(const detail::Backward& back, int) {
  return back.gradient * detail::emit<Cosh>(back[0]);
}

struct Asinh : detail::LibraryFunction<Asinh> {
  static constexpr const char* name = "asinh";
  static constexpr double limit = 1e15;

  template <class X>
  TENON_DETAIL_SHARED static X of(X x) {
    using std::asinh;
    return asinh(x);
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int) {
    return back.gradient / detail::emit<Hypot>(back[0], detail::literal(back[0], 1));
  }
};

template <detail::Operand X>
constexpr auto asinh(const X& x, detail::Caller caller = {}) {
  return detail::map<Asinh>(caller, x);
}

struct Acosh : detail::LibraryFunction<Acosh> {
  static constexpr const char* name = "acosh";

  template <class X>
  TENON_DETAIL_SHARED static X of(X x) {
    using std::acosh;
    return acosh(x);
  }
  template <class V>
  TENON_DETAIL_SHARED static typename V::Mask ordinary(V x) {
    return (V(1) <= x) & (x < V(0x1p60F));
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int) {
    return back.gradient * detail::emit<Rsqrt>(-detail::one_minus_square(back[0]));
  }
};

template <detail::Operand X>
constexpr auto acosh(const X& x, detail::Caller caller = {}) {
  return detail::map<Acosh>(caller, x);
}

struct Atanh : detail::LibraryFunction<Atanh> {
  static constexpr const char* name = "atanh";
  static constexpr double limit = 1;

  template <class X>
  TENON_DETAIL_SHARED static X of(X x) {
    using std::atanh;
    return atanh(x);
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int) {
    return back.gradient / detail::one_minus_square(back[0]);
  }
};

template <detail::Operand X>
constexpr auto atanh(const X& x, detail::Caller caller = {}) {
  return detail::map<Atanh>(caller, x);
}

}  // namespace tenon
