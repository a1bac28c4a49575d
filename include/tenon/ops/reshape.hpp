// Views that regroup the elements.
#pragma once

#include <tenon/ops/broadcast.hpp>

namespace tenon {
namespace detail {

/// The same elements in row-major order, in the shape of its node.
struct Regroup : Primitive {
  static constexpr const char* name = "reshape";
  static constexpr Kind kind = Kind::reshape;

  static constexpr Value gradient(const Backward& back, int) {
    return emit_shaped<Regroup>(back.gradient, back[0].shape());
  }
  static constexpr int simplify(Rewrite& rewrite) {
    int& operand = rewrite.operands[0];
    if (rewrite.code.nodes[operand].kind == kind) operand = rewrite.code.operand(operand, 0);
    return rewrite.code.nodes[operand].shape == rewrite.node.shape ? operand : 0;
  }
};

constexpr Value regroup(Value x, const Extents& shape) {
  return emit_shaped<Regroup>(x, x.graph->intern(shape));
}

/// The product of the extents from `first` up to `end`.
constexpr Index joined_extent(Value x, int first, int end) {
  Index product = 1;
  for (int axis = first; axis < end; ++axis)
    product = x.graph->multiply(product, x.extents().extent[axis]);
  return product;
}

constexpr Derived element_count(const Formulas& shape, Axes axes = ~Axes{0}) {
  Polynomial count(1);
  for (int axis = 0; axis < shape.rank; ++axis) {
    if (has_axis(axes, axis)) count = count * polynomial(shape.extent[axis]);
  }
  return derived(count);
}

template <class... Shapes>
struct ElementCountsDiffer {
  static_assert(never<Shapes...>, "tenon: a reshape must keep the number of elements");
};

template <class... Shape>
struct ExtentIsNotOne {
  static_assert(never<Shape...>, "tenon: squeeze drops only an axis whose extent is a fixed 1");
};

/// Records an op whose node has the shape that its type says.
template <class Result, PrimitiveOp Op>
constexpr Result record_shaped(Value x, std::int64_t attribute = 0) {
  return Result(emit_shaped<Op>(x, x.graph->intern(Result::type.shape), attribute));
}

}  // namespace detail

template <auto... D>
struct Reshape {
  static constexpr detail::Type infer(const detail::Type& x) {
    return {x.element, detail::make_formulas<D...>()};
  }
};

/// The same elements, in row-major order, in the shape `D...`.
template <auto... D, detail::Operand X>
constexpr auto reshape(const X& x, detail::Caller caller = {}) {
  if constexpr (!detail::Sound<X>) {
    return detail::invalid(detail::Unsound<X>{});
  } else if constexpr (!detail::ValidShape<D...>) {
    return detail::invalid(detail::InvalidShape<D...>{});
  } else {
    using Result = detail::ExprOf<Reshape<detail::canonical<D>...>, X>;
    if constexpr (detail::element_count(X::type.shape) !=
                  detail::element_count(Result::type.shape)) {
      return detail::invalid(
          detail::ElementCountsDiffer<detail::Shown<X>, detail::Shown<Result>>{});
    } else {
      const detail::AtSite at(value_of(x).graph, caller);
      return detail::record_shaped<Result, detail::Regroup>(value_of(x));
    }
  }
}

template <int First, int Last>
struct Flatten {
  static constexpr detail::Type infer(const detail::Type& x) {
    const detail::Axes later = detail::all_axes(Last + 1) & ~detail::all_axes(First + 1);
    const Derived joined = detail::element_count(x.shape, later | detail::axis_bit(First));
    return {x.element,
            detail::reduced_shape(detail::with_extent(x.shape, First, joined), later, false)};
  }
};

/// Joins the axes from `First` to `Last`, both included. By default that is all but the batch.
template <int First = 1, int Last = -1, detail::Operand X>
constexpr auto flatten(const X& x, detail::Caller caller = {}) {
  if constexpr (!detail::Sound<X>) {
    return detail::invalid(detail::Unsound<X>{});
  } else {
    constexpr int first = detail::resolve_axis(First, X::rank);
    constexpr int last = detail::resolve_axis(Last, X::rank);
    if constexpr (first < 0 || last < first) {
      return detail::invalid(detail::NoSuchAxis<detail::Shown<X>>{});
    } else {
      const detail::AtSite at(value_of(x).graph, caller);
      return detail::record_shaped<detail::ExprOf<Flatten<first, last>, X>, detail::Regroup>(
          value_of(x));
    }
  }
}

template <int Axis>
struct Unsqueeze {
  static constexpr detail::Type infer(const detail::Type& x) {
    return {x.element, detail::with_inserted(x.shape, Axis, Derived(1))};
  }
};

/// Inserts an axis of extent 1, which is the result's `Axis`.
template <int Axis, detail::Operand X>
constexpr auto unsqueeze(const X& x, detail::Caller caller = {}) {
  if constexpr (!detail::Sound<X>) {
    return detail::invalid(detail::Unsound<X>{});
  } else if constexpr (X::rank == detail::max_rank) {
    return detail::invalid(detail::TooManyAxes<detail::Shown<X>>{});
  } else if constexpr (!detail::are_axes<X::rank + 1, Axis>()) {
    return detail::invalid(detail::NoSuchAxis<detail::Shown<X>>{});
  } else {
    constexpr int axis = detail::resolve_axis(Axis, X::rank + 1);
    const detail::AtSite at(value_of(x).graph, caller);
    return detail::ExprOf<Unsqueeze<axis>, X>(
        detail::insert_axes(value_of(x), detail::axis_bit(axis)));
  }
}

template <int Axis>
struct Squeeze {
  static constexpr detail::Type infer(const detail::Type& x) {
    return {x.element, detail::reduced_shape(x.shape, detail::axis_bit(Axis), false)};
  }
};

/// Drops an axis of extent 1.
template <int Axis, detail::Operand X>
constexpr auto squeeze(const X& x, detail::Caller caller = {}) {
  if constexpr (!detail::HasAxis<X, Axis>) {
    return detail::invalid(detail::LacksAxis<X>{});
  } else if constexpr (X::type.shape.extent[detail::axis_in<X, Axis>] != Derived(1)) {
    return detail::invalid(detail::ExtentIsNotOne<detail::Shown<X>>{});
  } else {
    constexpr int axis = detail::axis_in<X, Axis>;
    const detail::AtSite at(value_of(x).graph, caller);
    return detail::ExprOf<Squeeze<axis>, X>(detail::drop_axes(value_of(x), detail::axis_bit(axis)));
  }
}

}  // namespace tenon
