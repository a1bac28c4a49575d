// The graph as a type, for users' own compile-time checks.
#pragma once

#include <boost/hana/tuple.hpp>
#include <tenon/compile/stages.hpp>
#include <utility>

namespace tenon {

template <class T, auto... D>
struct Shape {};

/// A node of `graph_t`. `Operands` are positions in that tuple. Every `Op` has a `name`, such as
/// "input", but its type is public only if an Expr can show it.
template <class Op, class NodeShape, int... Operands>
struct Node {
  using op = Op;
  using shape = NodeShape;
};

namespace detail {

template <class Net>
inline constexpr Program recorded = result_of<Recording<Net>>;

template <class Net, ElementType Element, int ShapeId>
struct RecordedType {
  static constexpr Type type{Element, recorded<Net>.tables.formulas(ShapeId)};
};

template <class Net, class T, auto... D>
Shape<T, D...> shape_of(Tensor<Net, T, D...>);

// Node 0 is a placeholder, and is left out.
template <class Net, int Id, int... K>
constexpr auto spell_node(std::integer_sequence<int, K...>) {
  constexpr Node node = recorded<Net>.code.nodes[Id];
  using Result = TensorOf<Net, RecordedType<Net, node.type, node.shape>>;
  return tenon::Node<OpWithId<node.op->id>, decltype(shape_of(std::declval<Result>())),
                     (recorded<Net>.code.operand(Id, K) - 1)...>{};
}

template <class Net, int... I>
constexpr auto spell_nodes(std::integer_sequence<int, I...>) {
  return boost::hana::make_tuple(spell_node<Net, I + 1>(
      std::make_integer_sequence<int, recorded<Net>.code.nodes[I + 1].count>())...);
}

template <class Net>
constexpr auto spell_graph() {
  constexpr int count = recorded<Net>.code.nodes.size - 1;
  return spell_nodes<Net>(std::make_integer_sequence<int, count>());
}

}  // namespace detail

/// What `Net::define` recorded, as a flat Hana tuple of Node.
template <Network Net>
using graph_t = decltype(detail::spell_graph<Net>());

}  // namespace tenon
