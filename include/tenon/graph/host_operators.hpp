// The operators of host expressions. They also take what is a mistake beside a tensor, such as an
// xtensor array, so that it gets an explanation.
#pragma once

#include <concepts>
#include <tenon/graph/map.hpp>
#include <type_traits>

namespace tenon {
namespace detail {

template <class T>
concept Ours = AnyTensor<T> || HostExpression<T>;

template <class A, class B>
concept OurPair = (Ours<A> || Ours<B>) && Operands<A, B>;

/// Host expressions, and the host arrays that are refused.
template <class A, class B>
concept HostPair = OurPair<A, B> && !(TensorOrNumber<A> && TensorOrNumber<B>);

template <class A, class B>
concept Leads = AnyTensor<A> && (RanksBelow<B, typename A::tensor_type> ||
                                 std::same_as<typename A::tensor_type, typename B::tensor_type>);

/// What Equality leaves: host operands, and tensors that are a mistake together.
template <class A, class B>
concept UnlocatedPair = OurPair<A, B> && !Leads<std::remove_cvref_t<A>, std::remove_cvref_t<B>> &&
                        !Leads<std::remove_cvref_t<B>, std::remove_cvref_t<A>>;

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
  requires detail::UnlocatedPair<A, B>
constexpr auto operator==(A&& a, B&& b) {
  return detail::map<Equal>({}, a, b);
}
template <class A, class B>
  requires detail::UnlocatedPair<A, B>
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

}  // namespace tenon
