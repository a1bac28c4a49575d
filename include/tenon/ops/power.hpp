// Powers and roots.
#pragma once

#include <tenon/ops/logic.hpp>
#include <tenon/ops/math.hpp>

namespace tenon {

struct Square : detail::MapRule<Square> {
  static constexpr const char* name = "square";

  template <class V>
  TENON_DETAIL_SHARED static V apply(V x) {
    return x * x;
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int) {
    return back.gradient * (back[0] + back[0]);
  }
};

template <detail::Operand X>
constexpr auto square(const X& x, detail::Caller caller = {}) {
  return detail::map<Square>(caller, x);
}

struct Reciprocal : detail::RealFunction<Reciprocal> {
  static constexpr const char* name = "reciprocal";

  template <class V>
  TENON_DETAIL_SHARED static V apply(V x) {
    return V(1) / x;
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int) {
    return -(back.gradient * (back.result * back.result));
  }
};

/// 1 / x
template <detail::Operand X>
constexpr auto reciprocal(const X& x, detail::Caller caller = {}) {
  return detail::map<Reciprocal>(caller, x);
}

struct Rsqrt : detail::RealFunction<Rsqrt> {
  static constexpr const char* name = "rsqrt";

  template <class V>
  TENON_DETAIL_SHARED static V apply(V x) {
    return V(1) / x.sqrt();
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int) {
    return -0.5 * back.gradient * (back.result * back.result * back.result);
  }
};

/// 1 / sqrt(x)
template <detail::Operand X>
constexpr auto rsqrt(const X& x, detail::Caller caller = {}) {
  return detail::map<Rsqrt>(caller, x);
}

struct Pow : detail::LibraryFunction<Pow> {
  static constexpr const char* name = "pow";
  static constexpr detail::Domain domain = detail::Domain::numbers;
  template <class T>
  static constexpr bool vectorised = std::same_as<T, float>;

  template <class T>
  TENON_DETAIL_SHARED static T of(T base, T exponent) {
    if constexpr (std::floating_point<T>) {
      return std::pow(base, exponent);
    } else {
      auto factor = static_cast<std::uint64_t>(base);
      if constexpr (std::is_signed_v<T>) {
        if (exponent < 0 && base != 1 && base != -1) return 0;
      }
      std::uint64_t product = 1;
      for (auto bits = static_cast<std::uint64_t>(exponent); bits != 0; bits >>= 1U) {
        if ((bits & 1U) != 0) product *= factor;
        factor *= factor;
      }
      return static_cast<T>(product);
    }
  }
  template <class V>
  TENON_DETAIL_SHARED static typename V::Mask ordinary(V base, V exponent) {
    return detail::finite_lanes(base) & detail::finite_lanes(exponent);
  }
  // In floats, exp would magnify the rounding of the logarithm up to a hundred times.
  template <class V>
  TENON_DETAIL_SHARED static V fast(V base, V exponent) {
    using Wide = typename V::template Of<double>;
    const auto whole = [](V x) { return detail::nearest_integer(x).equals(x); };
    const Wide logarithm = Wide::from(detail::magnitude_of(base)).log();
    const V size = V::from((Wide::from(exponent) * logarithm).exp());
    const V power = V::select(whole(exponent * V(0.5F)), size, detail::with_sign(size, base));
    const V root = V::select(base < V(0), V(NAN), size);
    return V::select(exponent.equals(V(0)), V(1), V::select(whole(exponent), power, root));
  }
  static constexpr int simplify(detail::Rewrite& rewrite) {
    const detail::Node& exponent = rewrite.code.nodes.data[rewrite.operands[1]];
    if (exponent.kind != detail::Kind::literal || exponent.shape != 0) return 0;
    if (exponent.attribute == detail::literal_bits(exponent.type, 1)) return rewrite.operands[0];
    if (exponent.attribute == detail::literal_bits(exponent.type, 2)) {
      rewrite.node.op = &detail::info<Square>;
      rewrite.node.count = 1;
    }
    return 0;
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int operand) {
    const detail::Value base = back[0];
    const detail::Value exponent = back[1];
    const detail::Value zero = detail::literal(base, 0);
    if (operand == 1) {
      const detail::Value flat = detail::compare<LogicalAnd>(
          detail::compare<Equal>(base, zero), detail::compare<LessEqual>(zero, exponent));
      return back.gradient * detail::choose(flat, zero, back.result * detail::emit<Log>(base));
    }
    if (const detail::Node node = exponent.node(); node.kind == detail::Kind::literal) {
      const auto n = detail::literal_value<double>(node.attribute);
      return n == 0 ? detail::Value{}
                    : back.gradient * (n * detail::emit<Pow>(base, detail::literal(base, n - 1)));
    }
    const detail::Value slope = exponent * detail::emit<Pow>(base, exponent + -1.0);
    // An exponent of 0 has no slope. Choosing 0 for every base would lose the mixed derivative.
    const detail::Value undefined = detail::compare<LogicalAnd>(
        detail::compare<Equal>(exponent, zero), detail::compare<IsNan>(slope, {}));
    return back.gradient * detail::choose(undefined, zero, slope);
  }
};

/// For integers, a negative exponent rounds the result towards 0.
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto pow(const A& base, const B& exponent, detail::Caller caller = {}) {
  return detail::map<Pow>(caller, base, exponent);
}

struct Hypot : detail::LibraryFunction<Hypot> {
  static constexpr const char* name = "hypot";

  template <class T>
  TENON_DETAIL_SHARED static T of(T a, T b) {
    return std::hypot(a, b);
  }
  template <class V>
  TENON_DETAIL_SHARED static typename V::Mask ordinary(V a, V b) {
    const V size = detail::magnitude_of(a) + detail::magnitude_of(b);
    return (size < V(0x1p60F)) & ((V(0x1p-40F) < size) ^ size.equals(V(0)));
  }
  template <class V>
  TENON_DETAIL_SHARED static V fast(V a, V b) {
    return (a * a + b * b).sqrt();
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int operand) {
    return back.gradient * (back[operand] / back.result);
  }
};

/// sqrt(a * a + b * b), without overflow on the way.
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto hypot(const A& a, const B& b, detail::Caller caller = {}) {
  return detail::map<Hypot>(caller, a, b);
}

}  // namespace tenon
