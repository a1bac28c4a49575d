// The operators of tensors. Their ops are in ops/.
#pragma once

#include <concepts>
#include <tenon/core/site.hpp>
#include <tenon/graph/operand.hpp>

namespace tenon {

struct Add;
struct Sub;
struct Mul;
struct Div;
struct Neg;
struct Less;
struct LessEqual;
struct Equal;
struct NotEqual;
struct LogicalAnd;
struct LogicalOr;
struct LogicalNot;

namespace detail {

template <class Op, class... A>
constexpr auto map(Site site, const A&... operands);

/// An operator can't have a default argument, but the conversion of its operand can.
template <class Self>
struct Located {
  const Self& tensor;
  Site site;

  template <std::same_as<Self> Exactly>
  constexpr Located(const Exactly& operand, const char* file = __builtin_FILE(),
                    unsigned line = __builtin_LINE())
      : tensor(operand), site{file, line} {}
};

template <class T>
concept TensorOrNumber = AnyTensor<T> || Number<T>;

/// Gives `Self` operators that know both its exact type and the user's line.
template <class Self>
class Operators {
  friend Self;
  constexpr Operators() = default;

  template <TensorOrNumber B>
  friend constexpr auto operator+(Located<Self> a, const B& b) {
    return map<Add>(a.site, a.tensor, b);
  }
  template <TensorOrNumber B>
  friend constexpr auto operator-(Located<Self> a, const B& b) {
    return map<Sub>(a.site, a.tensor, b);
  }
  template <TensorOrNumber B>
  friend constexpr auto operator*(Located<Self> a, const B& b) {
    return map<Mul>(a.site, a.tensor, b);
  }
  template <TensorOrNumber B>
  friend constexpr auto operator/(Located<Self> a, const B& b) {
    return map<Div>(a.site, a.tensor, b);
  }
  template <TensorOrNumber B>
  friend constexpr auto operator<(Located<Self> a, const B& b) {
    return map<Less>(a.site, a.tensor, b);
  }
  template <TensorOrNumber B>
  friend constexpr auto operator>(Located<Self> a, const B& b) {
    return map<Less>(a.site, b, a.tensor);
  }
  template <TensorOrNumber B>
  friend constexpr auto operator<=(Located<Self> a, const B& b) {
    return map<LessEqual>(a.site, a.tensor, b);
  }
  template <TensorOrNumber B>
  friend constexpr auto operator>=(Located<Self> a, const B& b) {
    return map<LessEqual>(a.site, b, a.tensor);
  }
  template <TensorOrNumber B>
  friend constexpr auto operator&&(Located<Self> a, const B& b) {
    return map<LogicalAnd>(a.site, a.tensor, b);
  }
  template <TensorOrNumber B>
  friend constexpr auto operator||(Located<Self> a, const B& b) {
    return map<LogicalOr>(a.site, a.tensor, b);
  }
  template <Number A>
  friend constexpr auto operator+(A a, Located<Self> b) {
    return map<Add>(b.site, a, b.tensor);
  }
  template <Number A>
  friend constexpr auto operator-(A a, Located<Self> b) {
    return map<Sub>(b.site, a, b.tensor);
  }
  template <Number A>
  friend constexpr auto operator*(A a, Located<Self> b) {
    return map<Mul>(b.site, a, b.tensor);
  }
  template <Number A>
  friend constexpr auto operator/(A a, Located<Self> b) {
    return map<Div>(b.site, a, b.tensor);
  }
  template <Number A>
  friend constexpr auto operator<(A a, Located<Self> b) {
    return map<Less>(b.site, a, b.tensor);
  }
  template <Number A>
  friend constexpr auto operator>(A a, Located<Self> b) {
    return map<Less>(b.site, b.tensor, a);
  }
  template <Number A>
  friend constexpr auto operator<=(A a, Located<Self> b) {
    return map<LessEqual>(b.site, a, b.tensor);
  }
  template <Number A>
  friend constexpr auto operator>=(A a, Located<Self> b) {
    return map<LessEqual>(b.site, b.tensor, a);
  }
  template <Number A>
  friend constexpr auto operator&&(A a, Located<Self> b) {
    return map<LogicalAnd>(b.site, a, b.tensor);
  }
  template <Number A>
  friend constexpr auto operator||(A a, Located<Self> b) {
    return map<LogicalOr>(b.site, a, b.tensor);
  }
  template <class Op = LogicalNot>
  friend constexpr auto operator!(Located<Self> a) {
    return map<Op>(a.site, a.tensor);
  }
  template <class Op = Neg>
  friend constexpr auto operator-(Located<Self> a) {
    return map<Op>(a.site, a.tensor);
  }
};

template <class T>
concept Ours = AnyTensor<T> || HostExpression<T>;

template <class A, class B>
concept OurPair = (Ours<A> || Ours<B>) && Operands<A, B>;

/// Host expressions, and the host arrays that are refused.
template <class A, class B>
concept HostPair = OurPair<A, B> && !(TensorOrNumber<A> && TensorOrNumber<B>);

}  // namespace detail

// These take forwarding references, as xtensor's operators do, so that being constrained decides.
template <class A, class B>
  requires detail::HostPair<A, B>
constexpr auto operator+(A&& a, B&& b) {
  return detail::map<Add>({}, a, b);
}
template <class A, class B>
  requires detail::HostPair<A, B>
constexpr auto operator-(A&& a, B&& b) {
  return detail::map<Sub>({}, a, b);
}
template <class A, class B>
  requires detail::HostPair<A, B>
constexpr auto operator*(A&& a, B&& b) {
  return detail::map<Mul>({}, a, b);
}
template <class A, class B>
  requires detail::HostPair<A, B>
constexpr auto operator/(A&& a, B&& b) {
  return detail::map<Div>({}, a, b);
}
template <class A, class B>
  requires detail::HostPair<A, B>
constexpr auto operator<(A&& a, B&& b) {
  return detail::map<Less>({}, a, b);
}
template <class A, class B>
  requires detail::HostPair<A, B>
constexpr auto operator>(A&& a, B&& b) {
  return detail::map<Less>({}, b, a);
}
template <class A, class B>
  requires detail::HostPair<A, B>
constexpr auto operator<=(A&& a, B&& b) {
  return detail::map<LessEqual>({}, a, b);
}
template <class A, class B>
  requires detail::HostPair<A, B>
constexpr auto operator>=(A&& a, B&& b) {
  return detail::map<LessEqual>({}, b, a);
}
template <class A, class B>
  requires detail::OurPair<A, B>
constexpr auto operator==(A&& a, B&& b) {
  return detail::map<Equal>({}, a, b);
}
template <class A, class B>
  requires detail::OurPair<A, B>
constexpr auto operator!=(A&& a, B&& b) {
  return detail::map<NotEqual>({}, a, b);
}
template <class A, class B>
  requires detail::HostPair<A, B>
constexpr auto operator&&(A&& a, B&& b) {
  return detail::map<LogicalAnd>({}, a, b);
}
template <class A, class B>
  requires detail::HostPair<A, B>
constexpr auto operator||(A&& a, B&& b) {
  return detail::map<LogicalOr>({}, a, b);
}
template <detail::HostExpression A>
constexpr auto operator!(const A& a) {
  return detail::map<LogicalNot>({}, a);
}
template <detail::HostExpression A>
constexpr auto operator-(const A& a) {
  return detail::map<Neg>({}, a);
}

template <AnyTensor A, detail::OperandOrNumber B>
constexpr auto& operator+=(A& a, const B& b) {
  a = detail::map<Add>({}, a, b);
  return a;
}
template <AnyTensor A, detail::OperandOrNumber B>
constexpr auto& operator-=(A& a, const B& b) {
  a = detail::map<Sub>({}, a, b);
  return a;
}
template <AnyTensor A, detail::OperandOrNumber B>
constexpr auto& operator*=(A& a, const B& b) {
  a = detail::map<Mul>({}, a, b);
  return a;
}
template <AnyTensor A, detail::OperandOrNumber B>
constexpr auto& operator/=(A& a, const B& b) {
  a = detail::map<Div>({}, a, b);
  return a;
}

}  // namespace tenon
