// What element-wise functions are built from.
#pragma once

#include <cmath>
#include <limits>
#include <tenon/ops/compare.hpp>

namespace tenon::detail {

template <class V>
concept RealLanes = std::floating_point<typename V::value_type>;

template <class T>
inline constexpr T largest_finite = std::numeric_limits<T>::max();
template <class T>
inline constexpr T infinite = std::numeric_limits<T>::infinity();

template <class V>
TENON_DETAIL_SHARED V filled(double number) {
  return V(static_cast<typename V::value_type>(number));
}

struct Magnitude {
  template <class X>
  TENON_DETAIL_SHARED static X of(X x) {
    using std::abs;
    return abs(x);
  }
};

struct NearestInteger {
  template <class X>
  TENON_DETAIL_SHARED static X of(X x) {
    using std::nearbyint;
    return nearbyint(x);
  }
};

struct CopySign {
  template <class X>
  TENON_DETAIL_SHARED static X of(X size, X sign) {
    using std::copysign;
    return copysign(size, sign);
  }
};

template <class V>
TENON_DETAIL_SHARED V magnitude_of(V x) {
  return V::template call<Magnitude>(x);
}

/// Ties go to the even integer.
template <class V>
TENON_DETAIL_SHARED V nearest_integer(V x) {
  return V::template call<NearestInteger>(x);
}

template <class V>
TENON_DETAIL_SHARED V with_sign(V size, V sign) {
  return V::template call<CopySign>(size, sign);
}

template <class V>
TENON_DETAIL_SHARED typename V::Mask finite_lanes(V x) {
  return magnitude_of(x) < V(infinite<typename V::value_type>);
}

template <class Op>
struct RealFunction : MapRule<Op> {
  static constexpr Domain domain = Domain::floating;
};

/// A function that `Op::of` defines on one element. Vector code takes shortcuts, so a device with
/// vectors uses `fast` only for the operands that are `ordinary`, and `of` for the rest.
template <class Op>
struct LibraryFunction : RealFunction<Op> {
  /// Smaller magnitudes are ordinary.
  static constexpr double limit = 1e30;
  /// Whether -0 gives -0, which xsimd doesn't see to.
  static constexpr bool keeps_zero = false;
  /// Whether `fast` exists for an element type.
  template <class T>
  static constexpr bool vectorised = true;

  template <class V, class... Rest>
  TENON_DETAIL_SHARED static V apply(V x, Rest... rest) {
    return V::template call_guarded<Op>(x, rest...);
  }
  template <class V>
  TENON_DETAIL_SHARED static typename V::Mask ordinary(V x) {
    return magnitude_of(x) < filled<V>(Op::limit);
  }
  template <class V, class... Rest>
  TENON_DETAIL_SHARED static V fast(V x, Rest... rest) {
    const V y = V::template call<Op>(x, rest...);
    return Op::keeps_zero ? V::select(x.equals(V(0)), x, y) : y;
  }
};

}  // namespace tenon::detail
