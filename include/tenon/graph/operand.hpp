// What may be handed to an op. Ops accept more than they can use, so that they can explain.
#pragma once

#include <concepts>
#include <iterator>
#include <tenon/core/element.hpp>
#include <tenon/core/xtensor.hpp>
#include <type_traits>

namespace tenon {

/// A Tensor or an Expr.
template <class T>
concept AnyTensor = requires { typename std::remove_cvref_t<T>::tensor_type; };

namespace detail {

template <class T>
concept XExpression = xt::is_xexpression<std::remove_cvref_t<T>>::value;

template <class T>
concept FlatRange = !XExpression<T> && requires(T& range) {
  std::size(range);
  requires Number<std::iter_value_t<decltype(std::begin(range))>>;
};

/// Data in the program's own memory.
template <class T>
concept HostArray = XExpression<T> || FlatRange<T>;

/// An expression over `view`s of host arrays.
template <class T>
concept HostExpression = requires { typename std::remove_cvref_t<T>::held_type; };

template <class T>
concept Operand = AnyTensor<T> || HostExpression<T> || HostArray<T>;

template <class T>
concept OperandOrNumber = Operand<T> || Number<T>;

template <class... T>
concept Operands = (OperandOrNumber<T> && ...) && (Operand<T> || ...);

}  // namespace detail
}  // namespace tenon
