// The matrix product.
#pragma once

#include <tenon/ops/arithmetic.hpp>
#include <tenon/ops/broadcast.hpp>
#include <tenon/ops/reshape.hpp>

namespace tenon {
namespace detail {

constexpr Value product(Value a, Value b);

/// `x` with all axes but the last joined into one.
constexpr Value as_matrix(Value x) {
  const Extents shape = x.extents();
  if (shape.rank <= 2) return shape.rank == 2 ? x : insert_axes(x, axis_bit(0));
  Index rows = 1;
  for (int axis = 0; axis < shape.rank - 1; ++axis)
    rows = x.graph->multiply(rows, shape.extent[axis]);
  return emit_shaped<Regroup>(x, x.graph->intern(Extents{2, {rows, shape.last()}}));
}

}  // namespace detail

/// [..., K] times [K, N] is [..., N].
struct MatMul : detail::Primitive {
  static constexpr const char* name = "matmul";
  static constexpr detail::Kind kind = detail::Kind::matmul;

  template <class Extent>
  static constexpr detail::ShapeOf<Extent> shape(const detail::ShapeOf<Extent>& a,
                                                 const detail::ShapeOf<Extent>& b) {
    return detail::with_extent(a, a.rank - 1, b.extent[1]);
  }
  static constexpr detail::Type infer(const detail::Type& a, const detail::Type& b) {
    return {a.element, shape(a.shape, b.shape)};
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int operand) {
    if (operand == 0) return detail::product(back.gradient, detail::swap_axes(back[1], 0, 1));
    const detail::Value transposed = detail::swap_axes(detail::as_matrix(back[0]), 0, 1);
    return detail::product(transposed, detail::as_matrix(back.gradient));
  }
  /// An outer product, such as the weight gradient of one item, is a broadcast multiplication.
  static constexpr int simplify(detail::Rewrite& rewrite) {
    const detail::Extents& left = rewrite.shapes[rewrite.code.nodes[rewrite.operands[0]].shape];
    if (left.rank > 1 && left.last() == 1) {
      rewrite.node.op = &detail::info<Mul>;
      rewrite.node.kind = Mul::kind;
    }
    return 0;
  }
};

namespace detail {

constexpr Value product(Value a, Value b) {
  const int shape = a.graph->intern(MatMul::shape(a.extents(), b.extents()));
  return {a.graph, a.graph->add(info<MatMul>, a.type(), shape, 0, a.id, b.id)};
}

template <class... Shapes>
struct InnerExtentsDiffer {
  static_assert(never<Shapes...>, "tenon: the shapes do not fit; matmul takes [..., K] and [K, N]");
};

}  // namespace detail

template <detail::Operand A, detail::Operand B>
constexpr auto matmul(const A& a, const B& b, detail::Caller caller = {}) {
  if constexpr (!detail::Sound<A, B>) {
    return detail::invalid(detail::Unsound<A, B>{});
  } else if constexpr (A::type.element != B::type.element) {
    return detail::invalid(detail::Unlike<A, B>{});
  } else if constexpr (!detail::is_floating(A::type.element)) {
    return detail::invalid(detail::NeedsFloatingPoint<detail::Shown<A>>{});
  } else if constexpr (A::rank < 1 || B::rank != 2 ||
                       A::type.shape.last() != B::type.shape.extent[0]) {
    return detail::invalid(detail::InnerExtentsDiffer<detail::Shown<A>, detail::Shown<B>>{});
  } else {
    const detail::AtSite at(value_of(a).graph, caller);
    return detail::ExprOf<MatMul, A, B>(detail::product(value_of(a), value_of(b)));
  }
}

}  // namespace tenon
