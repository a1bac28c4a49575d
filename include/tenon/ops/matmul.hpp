// The matrix product.
#pragma once

#include <tenon/ops/arithmetic.hpp>
#include <tenon/ops/broadcast.hpp>
#include <tenon/ops/reshape.hpp>

namespace tenon {
namespace detail {

constexpr Value product(Value a, Value b);

template <class Extent>
constexpr ShapeOf<Extent> without_last(ShapeOf<Extent> shape, int count) {
  return reduced_shape(shape, ~all_axes(std::max(shape.rank - count, 0)), false);
}

template <class Extent>
constexpr ShapeOf<Extent> batch_shape(const ShapeOf<Extent>& a, const ShapeOf<Extent>& b) {
  return common_shape(without_last(a, 2), without_last(b, 2));
}

/// `x` with all axes but the last joined into one.
constexpr Value as_matrix(Value x) {
  const Extents shape = x.extents();
  if (shape.rank <= 2) return shape.rank == 2 ? x : insert_axes(x, axis_bit(0));
  return regroup(x, {2, {joined_extent(x, 0, shape.rank - 1), shape.last()}});
}

constexpr Value swap_last_axes(Value x) { return swap_axes(x, x.rank() - 2, x.rank() - 1); }

}  // namespace detail

/// [..., K] times [K, N] is [..., N].
/// [batch..., M, K] times [batch..., K, N] is [batch..., M, N].
struct MatMul : detail::Primitive {
  static constexpr const char* name = "matmul";
  static constexpr detail::Kind kind = detail::Kind::matmul;
  /// The attribute, if the right operand is the same at all steps of the innermost loop.
  static constexpr int steady_right = 1;

  template <class Extent>
  static constexpr detail::ShapeOf<Extent> shape(const detail::ShapeOf<Extent>& a,
                                                 const detail::ShapeOf<Extent>& b) {
    return detail::with_extent(a, a.rank - 1, b.last());
  }
  /// As `matmul` takes them: batches broadcast, and a vector lacks its outer axis.
  static constexpr detail::Type infer(const detail::Type& a, const detail::Type& b) {
    if (b.shape.rank == 1) return {a.element, detail::without_last(a.shape, 1)};
    detail::Formulas result = detail::batch_shape(a.shape, b.shape);
    if (a.shape.rank > 1) result.push(a.shape.extent[a.shape.rank - 2]);
    result.push(b.shape.last());
    return {a.element, result};
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int operand) {
    if (operand == 0) return detail::product(back.gradient, detail::swap_last_axes(back[1]));
    if (back[1].rank() > 2) return detail::product(detail::swap_last_axes(back[0]), back.gradient);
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

/// The product by the rules of `matmul`.
constexpr Value broadcast_product(Value a, Value b) {
  if (b.rank() == 2) return product(a, b);
  if (b.rank() == 1)
    return drop_axes(product(a, insert_axes(b, axis_bit(1))), axis_bit(a.rank() - 1));
  if (a.rank() == 1) {
    return drop_axes(broadcast_product(insert_axes(a, axis_bit(0)), b), axis_bit(b.rank() - 2));
  }
  const Extents batches = batch_shape(a.extents(), b.extents());
  const auto in_batches = [&](Value x) {
    Extents shape = batches;
    shape.push(x.extents().extent[x.rank() - 2]);
    shape.push(x.extents().last());
    return stretch(x, x.graph->intern(shape));
  };
  const Value left = in_batches(a);
  return product(left, in_batches(b));
}

constexpr bool can_multiply(const Formulas& a, const Formulas& b) {
  return a.rank > 0 && b.rank > 0 && a.last() == b.extent[std::max(b.rank - 2, 0)] &&
         (b.rank < 3 || fit_of(without_last(a, 2), without_last(b, 2)) == Fit::fits);
}

template <class... Shapes>
struct InnerExtentsDiffer {
  static_assert(never<Shapes...>,
                "tenon: the shapes do not fit; matmul takes [..., M, K] and [..., K, N]");
};

}  // namespace detail

/// As in PyTorch: the leading axes are batches, which broadcast, and either operand may be a
/// vector.
template <detail::Operand A, detail::Operand B>
constexpr auto matmul(const A& a, const B& b, detail::Caller caller = {}) {
  if constexpr (!detail::Sound<A, B>) {
    return detail::invalid(detail::Unsound<A, B>{});
  } else if constexpr (A::type.element != B::type.element) {
    return detail::invalid(detail::Unlike<A, B>{});
  } else if constexpr (!detail::is_floating(A::type.element)) {
    return detail::invalid(detail::NeedsFloatingPoint<detail::Shown<A>>{});
  } else if constexpr (!detail::can_multiply(A::type.shape, B::type.shape)) {
    return detail::invalid(detail::InnerExtentsDiffer<detail::Shown<A>, detail::Shown<B>>{});
  } else {
    const detail::AtSite at(value_of(a).graph, caller);
    return detail::ExprOf<MatMul, A, B>(detail::broadcast_product(value_of(a), value_of(b)));
  }
}

}  // namespace tenon
