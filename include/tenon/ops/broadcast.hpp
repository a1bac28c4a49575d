// Views that reorder, repeat, add or drop axes. They move no data: kernels read through them.
#pragma once

#include <tenon/graph/action.hpp>
#include <tenon/graph/map.hpp>

namespace tenon {
namespace detail {

/// The base of the ops whose attribute is an AxisMap.
struct AxesView : Primitive {
  static constexpr Kind kind = Kind::axes;
  static constexpr bool linear = true;

  /// Joins a view of a view into one, and drops a view that changes nothing.
  static constexpr int simplify(Rewrite& rewrite) {
    const int rank = rewrite.shapes[rewrite.node.shape].rank;
    int& operand = rewrite.operands[0];
    if (const Node& inner = rewrite.code.nodes[operand]; inner.kind == Kind::axes) {
      rewrite.node.attribute = AxisMap{rewrite.node.attribute}.over({inner.attribute}, rank).bits;
      operand = rewrite.code.operand(operand, 0);
    }
    const bool unchanged = rewrite.code.nodes[operand].shape == rewrite.node.shape &&
                           rewrite.node.attribute == AxisMap::identity(rank).bits;
    return unchanged ? operand : 0;
  }
};

/// Reorders axes, and adds or drops axes of extent 1.
struct Permute : AxesView {
  static constexpr const char* name = "permute";

  static constexpr Value gradient(const Backward& back, int) {
    const AxisMap forward{back.result.node().attribute};
    return emit_shaped<Permute>(back.gradient, back[0].shape(),
                                forward.inverse(back.result.rank()).bits);
  }
};

/// A tensor as the user sees it, over its operand, which is the same tensor with the axes in the
/// order that suits kernels. Nothing else refers to the operand. See compile/layout.hpp.
struct Relayout : Permute {
  static constexpr const char* name = "relayout";
};

/// Repeats by NumPy's rule.
struct Stretch : AxesView {
  static constexpr const char* name = "stretch";

  static constexpr Value gradient(const Backward& back, int) { return back.gradient; }
};

constexpr Value stretch(Value x, int shape) {
  if (x.shape() == shape) return x;
  const Extents from = x.extents();
  const Extents to = x.graph->tables.shapes[shape];
  AxisMap map;
  for (int axis = 0; axis < from.rank; ++axis) {
    const int target = axis + to.rank - from.rank;
    if (from.extent[axis] == to.extent[target]) map.set(target, axis);
  }
  return emit_shaped<Stretch>(x, shape, map.bits);
}

constexpr Value zeros_like(Value x) { return stretch(literal(x, 0), x.shape()); }

/// A node of its own with the same value. It is gone after simplification.
constexpr Value alias(Value x) {
  return emit_shaped<Permute>(x, x.shape(), AxisMap::identity(x.rank()).bits);
}

/// A view of `rank` axes that adds only axes of extent 1.
template <class Op = Permute>
constexpr Value rearrange(Value x, AxisMap map, int rank) {
  return emit_shaped<Op>(x, x.graph->intern(map.apply(x.extents(), rank)), map.bits);
}

constexpr Value reverse_axes(Value x) {
  return rearrange(x, AxisMap::reversal(x.rank()), x.rank());
}

constexpr Value swap_axes(Value x, int a, int b) {
  const Extents shape = x.extents();
  AxisMap map;
  for (int axis = 0; axis < shape.rank; ++axis) {
    map.set(axis, axis == a || axis == b ? a + b - axis : axis);
  }
  return emit_shaped<Permute>(x, x.graph->intern(with_swapped(shape, a, b)), map.bits);
}

/// Inserts axes of extent 1, at the positions `added` of the result.
constexpr Value insert_axes(Value x, Axes added) {
  AxisMap map;
  int rank = 0;
  for (int source = 0; source < x.rank() || has_axis(added, rank); ++rank) {
    if (!has_axis(added, rank)) map.set(rank, source++);
  }
  return rearrange(x, map, rank);
}

/// Drops the axes `dropped`, whose extent is 1.
constexpr Value drop_axes(Value x, Axes dropped) {
  AxisMap map;
  int rank = 0;
  for (int source = 0; source < x.rank(); ++source) {
    if (!has_axis(dropped, source)) map.set(rank++, source);
  }
  return rearrange(x, map, rank);
}

}  // namespace detail

template <int A, int B>
struct Transpose {
  static constexpr detail::Type infer(const detail::Type& x) {
    return {x.element, detail::with_swapped(x.shape, A, B)};
  }
};

/// Swaps two axes, by default the last two.
template <int A = -2, int B = -1, detail::Operand X>
constexpr auto transpose(const X& x, detail::Caller caller = {}) {
  if constexpr (!detail::Sound<X>) {
    return detail::invalid(detail::Unsound<X>{});
  } else {
    constexpr int a = detail::resolve_axis(A, X::rank);
    constexpr int b = detail::resolve_axis(B, X::rank);
    if constexpr (a < 0 || b < 0) {
      return detail::invalid(detail::NoSuchAxis<detail::Shown<X>>{});
    } else {
      const detail::AtSite at(value_of(x).graph, caller);
      return detail::ExprOf<Transpose<a, b>, X>(detail::swap_axes(value_of(x), a, b));
    }
  }
}

template <int... Axis>
struct Reorder {
  static constexpr detail::Type infer(const detail::Type& x) {
    return {x.element, {sizeof...(Axis), {x.shape.extent[Axis]...}}};
  }
};

/// Puts the axes in this order: the result's first axis is the first one listed.
template <int... Axis, detail::Operand X>
constexpr auto permute(const X& x, detail::Caller caller = {}) {
  if constexpr (!detail::Sound<X>) {
    return detail::invalid(detail::Unsound<X>{});
  } else if constexpr (sizeof...(Axis) != X::rank || !detail::are_axes<X::rank, Axis...>()) {
    return detail::invalid(detail::NoSuchAxis<detail::Shown<X>>{});
  } else {
    const detail::AtSite at(value_of(x).graph, caller);
    detail::AxisMap map;
    int next = 0;
    (map.set(next++, detail::resolve_axis(Axis, X::rank)), ...);
    return detail::ExprOf<Reorder<detail::resolve_axis(Axis, X::rank)...>, X>(
        detail::rearrange(value_of(x), map, X::rank));
  }
}

template <auto... D>
struct Broadcast {
  static constexpr detail::Type infer(const detail::Type& x) {
    return {x.element, detail::make_formulas<D...>()};
  }
};

/// Repeats `x` to the shape `D...`.
template <auto... D, detail::Operand X>
constexpr auto broadcast(const X& x, detail::Caller caller = {}) {
  if constexpr (!detail::Sound<X>) {
    return detail::invalid(detail::Unsound<X>{});
  } else if constexpr (!detail::ValidShape<D...>) {
    return detail::invalid(detail::InvalidShape<D...>{});
  } else {
    using Result = detail::ExprOf<Broadcast<detail::canonical<D>...>, X>;
    if constexpr (!detail::stretches_to(X::type.shape, Result::type.shape)) {
      return detail::invalid(detail::Misfit<X, Result>{});
    } else {
      const detail::Value value = value_of(x);
      const detail::AtSite at(value.graph, caller);
      return Result(detail::stretch(detail::alias(value), value.graph->intern(Result::type.shape)));
    }
  }
}

/// The effect of setting every element of a variable to a number.
template <AnyTensor Target, detail::NumberFor<typename Target::value_type> N>
constexpr auto assign(const Target& target, N number, detail::Caller caller = {}) {
  const detail::Value variable = value_of(target);
  const detail::AtSite at(variable.graph, caller);
  const detail::Value value =
      detail::record_operand<typename Target::value_type>(variable.graph, number);
  return assign(target, typename Target::tensor_type(detail::stretch(value, variable.shape())),
                caller);
}

/// A tensor with `value` in every element. It takes no memory.
template <class T, auto... D, class Net, detail::NumberFor<T> N>
constexpr auto constant(Graph<Net>& graph, N value, detail::Caller caller = {}) {
  if constexpr (!Element<T>) {
    return detail::invalid(detail::UnsupportedElement<T>{});
  } else if constexpr (!detail::ValidShape<D...>) {
    return detail::invalid(detail::InvalidShape<D...>{});
  } else {
    const detail::AtSite at(&graph, caller);
    const detail::Value number = detail::record_operand<T>(&graph, value);
    // A bare literal gets no gradient, but this tensor may be asked for one.
    return Tensor<Net, T, detail::canonical<D>...>(
        detail::stretch(detail::alias(number), graph.intern(detail::type_of<T, D...>.shape)));
  }
}

}  // namespace tenon
