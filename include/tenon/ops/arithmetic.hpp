// + - * / and negation. The typed operators are in graph/operators.hpp and host_operators.hpp.
#pragma once

#include <tenon/graph/host_operators.hpp>
#include <tenon/graph/map.hpp>

namespace tenon {
namespace detail {

constexpr Value operator+(Value a, Value b);
constexpr Value operator-(Value a, Value b);
constexpr Value operator*(Value a, Value b);
constexpr Value operator/(Value a, Value b);
constexpr Value operator-(Value a);

/// Whether a node is the literal 1, or a view of it.
constexpr bool is_one(const CodeBuilder& code, int id) {
  const Node* node = code.nodes.data + id;
  while (node->kind == Kind::axes) node = code.nodes.data + code.operands.data[node->first];
  return node->kind == Kind::literal && node->attribute == literal_bits(node->type, 1);
}

}  // namespace detail

struct Add : detail::MapRule<Add> {
  static constexpr const char* name = "add";
  static constexpr bool linear = true;

  template <class V>
  TENON_DETAIL_SHARED static V apply(V a, V b) {
    return a + b;
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int) {
    return back.gradient;
  }
};

struct Sub : detail::MapRule<Sub> {
  static constexpr const char* name = "sub";
  static constexpr bool linear = true;

  template <class V>
  TENON_DETAIL_SHARED static V apply(V a, V b) {
    return a - b;
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int operand) {
    return operand == 0 ? back.gradient : -back.gradient;
  }
};

struct Mul : detail::MapRule<Mul> {
  static constexpr const char* name = "mul";

  template <class V>
  TENON_DETAIL_SHARED static V apply(V a, V b) {
    return a * b;
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int operand) {
    return back.gradient * back[1 - operand];
  }
  static constexpr int simplify(detail::Rewrite& rewrite) {
    for (int side = 0; side < 2; ++side) {
      if (rewrite.code.nodes.data[rewrite.operands[side]].shape == rewrite.node.shape &&
          detail::is_one(rewrite.code, rewrite.operands[1 - side])) {
        return rewrite.operands[side];
      }
    }
    return 0;
  }
};

struct Div : detail::MapRule<Div> {
  static constexpr const char* name = "div";
  static constexpr detail::Domain domain = detail::Domain::floating;

  template <class V>
  TENON_DETAIL_SHARED static V apply(V a, V b) {
    return a / b;
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int operand) {
    const detail::Value quotient = back.gradient / back[1];
    return operand == 0 ? quotient : -(quotient * back.result);
  }
};

struct Neg : detail::MapRule<Neg> {
  static constexpr const char* name = "neg";
  static constexpr bool linear = true;

  template <class V>
  TENON_DETAIL_SHARED static V apply(V a) {
    return -a;
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int) {
    return -back.gradient;
  }
};

namespace detail {

constexpr Value operator+(Value a, Value b) { return emit<Add>(a, b); }
constexpr Value operator-(Value a, Value b) { return emit<Sub>(a, b); }
constexpr Value operator*(Value a, Value b) { return emit<Mul>(a, b); }
constexpr Value operator/(Value a, Value b) { return emit<Div>(a, b); }
constexpr Value operator-(Value a) { return emit<Neg>(a); }

constexpr Value operator+(Value a, double b) { return a + literal(a, b); }
constexpr Value operator-(double a, Value b) { return literal(b, a) - b; }
constexpr Value operator*(double a, Value b) { return literal(b, a) * b; }
constexpr Value operator/(double a, Value b) { return literal(b, a) / b; }

}  // namespace detail
}  // namespace tenon
