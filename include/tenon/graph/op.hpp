// How an op's type becomes a descriptor that nodes can point to, and back. There is no list of ops.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <tenon/graph/recorder.hpp>
#include <type_traits>

namespace tenon::detail {

/// What a gradient rule is given. It returns the gradient of one operand, or nothing. The pass sums
/// that down to the operand's shape.
struct Backward {
  Value result;
  Value gradient;  // of the result

  constexpr Value operator[](int position) const { return result.operand(position); }
};

/// What a simplification is given: a node that is about to be added. It may change the node and its
/// operands, or return an earlier node that has the same value.
struct Rewrite {
  CodeBuilder& code;
  Span<Extents> shapes;
  Node node;
  int* operands;
};

/// The base of every op: no gradient, and nothing to simplify.
struct Primitive {
  /// The gradient is exactly zero for elements that were not chosen, and must stay so further down.
  static constexpr bool selects = false;
  /// The gradient rule can't turn a zero into NaN.
  static constexpr bool linear = false;
  /// Roughly how many instructions a map takes for a vector.
  static constexpr int cost = 1;
  /// The kernel is the user's: it wants dense operands, may throw, and has no gradient.
  static constexpr bool foreign = false;

  static constexpr Value gradient(const Backward&, int) { return {}; }
  static constexpr int simplify(Rewrite&) { return 0; }
  static constexpr void update(Update&, Value) {}
};

template <class Op>
concept PrimitiveOp = std::derived_from<Op, Primitive> && requires {
  { Op::name } -> std::convertible_to<const char*>;
  { Op::kind } -> std::convertible_to<Kind>;
};

/// A user's kernel may have the name of one of ours.
template <class Op>
inline constexpr std::uint32_t op_id =
    static_cast<std::uint32_t>(hash_text(Op::name) >> (Op::foreign ? 24U : 16U));

// The way back from an id: `Enrol<Op>` defines the friend that `OpKey<id>` declares. Two ops of one
// name would define it twice, which does not compile.
#ifdef __CUDACC__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1301
#endif
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wnon-template-friend"
#endif
template <std::uint32_t Id>
struct OpKey {
  friend constexpr auto enrolled_op(OpKey);
};
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif
#ifdef __CUDACC__
#pragma nv_diagnostic pop
#endif

// The base puts the declaration first. GCC refuses one that follows the deduced definition.
template <class Op>
struct Enrol : OpKey<op_id<Op>> {
  static constexpr std::uint32_t id = op_id<Op>;
  friend constexpr auto enrolled_op(OpKey<op_id<Op>>) { return std::type_identity<Op>{}; }
};

template <std::uint32_t Id>
using OpWithId = typename decltype(enrolled_op(OpKey<Id>{}))::type;

template <PrimitiveOp Op>
inline constexpr OpInfo info{Enrol<Op>::id, Op::name,      Op::kind,      Op::selects, Op::linear,
                             Op::foreign,   &Op::gradient, &Op::simplify, &Op::update};

template <PrimitiveOp Op>
constexpr bool is(const Node& node) {
  return node.kind == Op::kind && node.op->id == op_id<Op>;
}

/// A literal's attribute: a double's bits for the floating types, or else the integer.
template <Number N>
constexpr std::int64_t literal_bits(ElementType type, N number) {
  return is_floating(type) ? std::bit_cast<std::int64_t>(static_cast<double>(number))
                           : static_cast<std::int64_t>(number);
}

template <Element T>
constexpr T literal_value(std::int64_t bits) {
  if constexpr (std::floating_point<T>) {
    return static_cast<T>(std::bit_cast<double>(bits));
  } else {
    return static_cast<T>(bits);
  }
}

/// A number written in the graph.
struct Literal : Primitive {
  static constexpr const char* name = "literal";
  static constexpr Kind kind = Kind::literal;
};

template <Number N>
constexpr Value literal(Recorder* graph, ElementType type, N number) {
  return {graph, graph->add(info<Literal>, type, 0, literal_bits(type, number))};
}

/// A literal of the same element type as `like`.
template <Number N>
constexpr Value literal(Value like, N number) {
  return literal(like.graph, like.type(), number);
}

constexpr int common_shape_id(Recorder* graph, int a, int b) {
  return graph->intern(common_shape(graph->tables.shapes[a], graph->tables.shapes[b]));
}

/// Adds an element-wise node. Its operands are broadcast against each other.
constexpr Value emit_map(const OpInfo& op, ElementType type, Value a, Value b = {}, Value c = {}) {
  const Node* nodes = a.graph->nodes.data;
  int shape = nodes[a.id].shape;
  const int second = nodes[b.id].shape;
  const int third = nodes[c.id].shape;
  if (second != shape && second != 0) {
    shape = shape == 0 ? second : common_shape_id(a.graph, shape, second);
  }
  if (third != shape && third != 0) shape = common_shape_id(a.graph, shape, third);
  return {a.graph, a.graph->add(op, type, shape, 0, a.id, b.id, c.id)};
}

/// The same, for a result of the first operand's element type.
template <PrimitiveOp Op>
constexpr Value emit(Value a, Value b = {}, Value c = {}) {
  return emit_map(info<Op>, a.graph->nodes.data[a.id].type, a, b, c);
}

/// Adds a node of one operand, with the element type of that operand.
template <PrimitiveOp Op>
constexpr Value emit_shaped(Value a, int shape, std::int64_t attribute = 0) {
  return {a.graph, a.graph->add(info<Op>, a.type(), shape, attribute, a.id)};
}

}  // namespace tenon::detail
