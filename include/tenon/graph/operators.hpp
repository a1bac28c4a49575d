// The operators of tensors, which know the user's line. Their ops are in ops/.
#pragma once

#include <concepts>
#include <cstdint>
#include <tenon/core/shape.hpp>
#include <tenon/core/site.hpp>
#include <tenon/graph/operand.hpp>

namespace tenon {

template <class Net, class T, auto... D>
class Tensor;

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

/// The same, for the target of an assignment.
template <class Self>
struct LocatedTarget {
  Self& tensor;
  Site site;

  template <std::same_as<Self> Exactly>
  constexpr LocatedTarget(Exactly& operand, const char* file = __builtin_FILE(),
                          unsigned line = __builtin_LINE())
      : tensor(operand), site{file, line} {}
};

/// The same, for any expression whose Tensor is `Base`.
template <class Base>
struct LocatedAs {
  const Base& tensor;
  Site site;

  template <class Operand>
    requires std::same_as<typename Operand::tensor_type, Base>
  constexpr LocatedAs(const Operand& operand, const char* file = __builtin_FILE(),
                      unsigned line = __builtin_LINE())
      : tensor(operand), site{file, line} {}
};

template <class T>
concept TensorOrNumber = AnyTensor<T> || Number<T>;

/// Tells apart the spellings of one shape, such as 784 and 784U.
template <class T>
inline constexpr std::uint64_t spelling_of = 0;
template <class Net, class T, auto... D>
inline constexpr std::uint64_t spelling_of<Tensor<Net, T, D...>> = [] {
  std::uint64_t code = 0;
  ((code = 31 * code + 2 * sizeof(decltype(D)) + std::is_signed_v<decltype(D)>), ...);
  return code;
}();

/// An order among Tensors, which decides between any two whose shapes fit.
template <class A, class B>
inline constexpr bool outranks = [] {
  const Formulas& a = A::type.shape;
  const Formulas& b = B::type.shape;
  if (a.rank != b.rank) return a.rank > b.rank;
  const std::uint64_t spelling = spelling_of<A>;
  return a == b ? spelling > spelling_of<B> : stretches_to(b, a);
}();

template <class B, class Base>
concept RanksBelow = Number<B> || (AnyTensor<B> && outranks<Base, typename B::tensor_type>);

/// == and != of a Tensor, which its expressions inherit. C++20 also tries == with its operands
/// reversed, so the form in Operators would tie with the other operand's. Here only one operand's
/// class has a candidate.
template <class Base>
class Equality {};
template <class Net, class T, auto... D>
class Equality<Tensor<Net, T, D...>> {
  using Base = Tensor<Net, T, D...>;

  template <class Op = Equal>
  friend constexpr auto operator==(LocatedAs<Base> a, LocatedAs<Base> b) {
    return map<Op>(a.site, a.tensor, b.tensor);
  }
  template <RanksBelow<Base> B>
  friend constexpr auto operator==(LocatedAs<Base> a, const B& b) {
    return map<Equal>(a.site, a.tensor, b);
  }
  template <RanksBelow<Base> A>
  friend constexpr auto operator==(const A& a, LocatedAs<Base> b) {
    return map<Equal>(b.site, a, b.tensor);
  }
  template <class Op = NotEqual>
  friend constexpr auto operator!=(LocatedAs<Base> a, LocatedAs<Base> b) {
    return map<Op>(a.site, a.tensor, b.tensor);
  }
  template <RanksBelow<Base> B>
  friend constexpr auto operator!=(LocatedAs<Base> a, const B& b) {
    return map<NotEqual>(a.site, a.tensor, b);
  }
  template <RanksBelow<Base> A>
  friend constexpr auto operator!=(const A& a, LocatedAs<Base> b) {
    return map<NotEqual>(b.site, a, b.tensor);
  }
};

// Compilers compare each friend of a new expression type with all earlier ones of its name and
// namespace. So half of them have a namespace of their own, and constraints follow the parameters:
// in the template's head, Clang would compare them too, and keep the memory that this takes.
namespace number_first {

template <class Self>
class NumberOperators {
  template <class A>
  friend constexpr auto operator+(A a, Located<Self> b)
    requires Number<A>
  {
    return map<Add>(b.site, a, b.tensor);
  }
  template <class A>
  friend constexpr auto operator-(A a, Located<Self> b)
    requires Number<A>
  {
    return map<Sub>(b.site, a, b.tensor);
  }
  template <class A>
  friend constexpr auto operator*(A a, Located<Self> b)
    requires Number<A>
  {
    return map<Mul>(b.site, a, b.tensor);
  }
  template <class A>
  friend constexpr auto operator/(A a, Located<Self> b)
    requires Number<A>
  {
    return map<Div>(b.site, a, b.tensor);
  }
  template <class A>
  friend constexpr auto operator<(A a, Located<Self> b)
    requires Number<A>
  {
    return map<Less>(b.site, a, b.tensor);
  }
  template <class A>
  friend constexpr auto operator>(A a, Located<Self> b)
    requires Number<A>
  {
    return map<Less>(b.site, b.tensor, a);
  }
  template <class A>
  friend constexpr auto operator<=(A a, Located<Self> b)
    requires Number<A>
  {
    return map<LessEqual>(b.site, a, b.tensor);
  }
  template <class A>
  friend constexpr auto operator>=(A a, Located<Self> b)
    requires Number<A>
  {
    return map<LessEqual>(b.site, b.tensor, a);
  }
  template <class A>
  friend constexpr auto operator&&(A a, Located<Self> b)
    requires Number<A>
  {
    return map<LogicalAnd>(b.site, a, b.tensor);
  }
  template <class A>
  friend constexpr auto operator||(A a, Located<Self> b)
    requires Number<A>
  {
    return map<LogicalOr>(b.site, a, b.tensor);
  }
};

}  // namespace number_first

/// Gives `Self` operators that know both its exact type and the user's line.
template <class Self>
class Operators : Equality<Self>, number_first::NumberOperators<Self> {
  friend Self;
  constexpr Operators() = default;

  template <class B>
  friend constexpr auto operator+(Located<Self> a, const B& b)
    requires TensorOrNumber<B>
  {
    return map<Add>(a.site, a.tensor, b);
  }
  template <class B>
  friend constexpr auto operator-(Located<Self> a, const B& b)
    requires TensorOrNumber<B>
  {
    return map<Sub>(a.site, a.tensor, b);
  }
  template <class B>
  friend constexpr auto operator*(Located<Self> a, const B& b)
    requires TensorOrNumber<B>
  {
    return map<Mul>(a.site, a.tensor, b);
  }
  template <class B>
  friend constexpr auto operator/(Located<Self> a, const B& b)
    requires TensorOrNumber<B>
  {
    return map<Div>(a.site, a.tensor, b);
  }
  template <class B>
  friend constexpr auto operator<(Located<Self> a, const B& b)
    requires TensorOrNumber<B>
  {
    return map<Less>(a.site, a.tensor, b);
  }
  template <class B>
  friend constexpr auto operator>(Located<Self> a, const B& b)
    requires TensorOrNumber<B>
  {
    return map<Less>(a.site, b, a.tensor);
  }
  template <class B>
  friend constexpr auto operator<=(Located<Self> a, const B& b)
    requires TensorOrNumber<B>
  {
    return map<LessEqual>(a.site, a.tensor, b);
  }
  template <class B>
  friend constexpr auto operator>=(Located<Self> a, const B& b)
    requires TensorOrNumber<B>
  {
    return map<LessEqual>(a.site, b, a.tensor);
  }
  template <class B>
  friend constexpr auto operator&&(Located<Self> a, const B& b)
    requires TensorOrNumber<B>
  {
    return map<LogicalAnd>(a.site, a.tensor, b);
  }
  template <class B>
  friend constexpr auto operator||(Located<Self> a, const B& b)
    requires TensorOrNumber<B>
  {
    return map<LogicalOr>(a.site, a.tensor, b);
  }
  template <class Op = LogicalNot>
  friend constexpr auto operator!(Located<Self> a) {
    return map<Op>(a.site, a.tensor);
  }
  template <class Op = Neg>
  friend constexpr auto operator-(Located<Self> a) {
    return map<Op>(a.site, a.tensor);
  }
  template <class B>
  friend constexpr auto& operator+=(LocatedTarget<Self> a, const B& b)
    requires OperandOrNumber<B>
  {
    a.tensor = map<Add>(a.site, a.tensor, b);
    return a.tensor;
  }
  template <class B>
  friend constexpr auto& operator-=(LocatedTarget<Self> a, const B& b)
    requires OperandOrNumber<B>
  {
    a.tensor = map<Sub>(a.site, a.tensor, b);
    return a.tensor;
  }
  template <class B>
  friend constexpr auto& operator*=(LocatedTarget<Self> a, const B& b)
    requires OperandOrNumber<B>
  {
    a.tensor = map<Mul>(a.site, a.tensor, b);
    return a.tensor;
  }
  template <class B>
  friend constexpr auto& operator/=(LocatedTarget<Self> a, const B& b)
    requires OperandOrNumber<B>
  {
    a.tensor = map<Div>(a.site, a.tensor, b);
    return a.tensor;
  }
};

}  // namespace detail
}  // namespace tenon
