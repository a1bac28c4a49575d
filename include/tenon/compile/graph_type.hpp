// The graph as a type, for users' own compile-time checks.
#pragma once

#include <boost/hana/tuple.hpp>
#include <tenon/compile/stages.hpp>
#include <utility>

namespace tenon {

template <class T, auto... D>
struct Shape {};

/// A node of `graph_t`. `Operands` are positions in that tuple.
template <class Op, class NodeShape, int... Operands>
struct Node {
  using op = Op;
  using shape = NodeShape;
};

namespace detail {

template <class Net>
struct GraphType {
  static constexpr const Program& program = result_of<Recording<Net>>;

  template <ElementType Element, int ShapeId>
  static constexpr Type type{Element, program.tables.formulas(ShapeId)};

  template <class T, auto... D>
  static Shape<T, D...> shape_of(Tensor<Net, T, D...>);

  // Node 0 is a placeholder, and is left out.
  template <int Id, int... K>
  static constexpr auto node(std::integer_sequence<int, K...>) {
    constexpr Node recorded = program.code.nodes[Id];
    using Result = TensorOf<Net, type<recorded.type, recorded.shape>>;
    return tenon::Node<OpWithId<recorded.op->id>, decltype(shape_of(std::declval<Result>())),
                       (program.code.operand(Id, K) - 1)...>{};
  }

  template <int... I>
  static constexpr auto nodes(std::integer_sequence<int, I...>) {
    return boost::hana::make_tuple(
        node<I + 1>(std::make_integer_sequence<int, program.code.nodes[I + 1].count>())...);
  }

  static constexpr auto all() {
    return nodes(std::make_integer_sequence<int, program.code.nodes.size - 1>());
  }
};

}  // namespace detail

/// What `Net::define` recorded, as a flat Hana tuple of Node.
template <Network Net>
using graph_t = decltype(detail::GraphType<Net>::all());

}  // namespace tenon
