// Graphs, tensors and expressions. A type says all there is to check; a value is only a handle to
// the node that was recorded, so nothing can dangle.
#pragma once

#include <algorithm>
#include <tenon/graph/mistakes.hpp>
#include <tenon/graph/op.hpp>
#include <tenon/graph/operators.hpp>
#include <type_traits>
#include <utility>

namespace tenon {

/// The graph that `Net::define` records.
template <class Net>
class Graph : public detail::Recorder {};

/// A tensor of the graph `Net`, with elements `T` and one extent or dimension for each axis.
template <class Net, class T, auto... D>
class Tensor : detail::Operators<Tensor<Net, T, D...>> {
 public:
  using tensor_type = Tensor;
  using graph_type = Net;
  using value_type = T;
  static constexpr int rank = sizeof...(D);
  static constexpr const detail::Type& type = detail::type_of<T, D...>;
  /// How many levels of operands the type spells out.
  static constexpr int depth = 0;

  /// The extent of an axis: an int, a Dim or a Derived. A negative axis counts from the end.
  template <int Axis>
    requires(Axis >= -rank && Axis < rank)
  static constexpr auto extent = detail::extent_of<Tensor, detail::resolve_axis(Axis, rank)>();

  constexpr explicit Tensor(detail::Value value) : value_(value) {}

  /// From another spelling of the same shape, such as 784U for 784.
  template <class U, auto... E, class From>
    requires detail::same_graph_type_and_shape<Tensor, Tensor<From, U, E...>>
  constexpr Tensor(const Tensor<From, U, E...>& other) : value_(value_of(other)) {}

  template <detail::Operand Other>
  constexpr auto& operator=(const Other& other) {
    if constexpr (detail::Alike<Tensor, Other>) {
      value_ = value_of(other);
    } else {
      detail::report(detail::Unlike<Tensor, Other>{});
    }
    return *this;
  }

  /// Where a layer declares its parameters.
  constexpr Graph<Net>& graph() const { return *static_cast<Graph<Net>*>(value_.graph); }

 private:
  friend constexpr detail::Value value_of(const Tensor& tensor) { return tensor.value_; }

  detail::Value value_;
};

namespace detail {

template <class Net, class Of, class = std::make_integer_sequence<int, Of::type.shape.rank>>
struct SpellTensor;
template <class Net, class Of, int... Axis>
struct SpellTensor<Net, Of, std::integer_sequence<int, Axis...>> {
  using type = Tensor<Net, ElementOf<Of::type.element>, extent_of<Of, Axis>()...>;
};

template <class Net, class Of>
using TensorOf = typename SpellTensor<Net, Of>::type;

template <class Op, class... In>
struct Inferred {
  static constexpr Type type = Op::infer(In::type...);
};

/// The Tensor that an op gives. `Op::infer` is its shape rule.
template <class Op, class... In>
using ResultOf = TensorOf<GraphOf<FirstOf<In...>>, Inferred<Op, typename In::tensor_type...>>;

}  // namespace detail

/// The result of `Op` on operands of the types `In`. It is a Tensor, and can be assigned any tensor
/// of its shape.
template <class Op, AnyTensor... In>
class Expr : public detail::ResultOf<Op, In...>, detail::Operators<Expr<Op, In...>> {
 public:
  using tensor_type = detail::ResultOf<Op, In...>;
  static constexpr int depth = 1 + std::max({In::depth...});

  constexpr explicit Expr(detail::Value value) : tensor_type(value) {}
  using tensor_type::operator=;
};

namespace detail {

/// With a shared operand in each block, as in x + f(x), unbounded types double in size every block.
inline constexpr int max_depth = 3;

template <class T>
using Bounded = std::conditional_t<(T::depth < max_depth), T, typename T::tensor_type>;

template <class Op, class... In>
using ExprOf = Expr<Op, Bounded<In>...>;

using Invalid = Tensor<Broken, float>;

/// The result of an op that has reported a mistake. It stops the recording, which keeps Model from
/// adding errors of its own.
template <class Mistake>
constexpr Invalid invalid(Mistake, bool stop = true) {
  if (stop) fail("the graph has a mistake");
  return Invalid({});
}

}  // namespace detail
}  // namespace tenon
