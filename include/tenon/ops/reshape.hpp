// Views that regroup or cut the elements.
#pragma once

#include <tenon/graph/tensor.hpp>

namespace tenon {

/// The same elements in row-major order, in the shape of its node.
struct Regroup : detail::Primitive {
  static constexpr const char* name = "regroup";
  static constexpr detail::Kind kind = detail::Kind::reshape;

  static constexpr detail::Value gradient(const detail::Backward& back, int) {
    return detail::emit_shaped<Regroup>(back.gradient, back[0].shape());
  }
  static constexpr int simplify(detail::Rewrite& rewrite) {
    int& operand = rewrite.operands[0];
    if (rewrite.code.nodes[operand].kind == kind) operand = rewrite.code.operand(operand, 0);
    return rewrite.code.nodes[operand].shape == rewrite.node.shape ? operand : 0;
  }
};

/// A range along one axis. The attribute is the pair {axis, start}.
struct Cut : detail::Primitive {
  static constexpr const char* name = "cut";
  static constexpr detail::Kind kind = detail::Kind::slice;
  static constexpr detail::Value gradient(const detail::Backward& back, int);
};

namespace detail {

/// Zeros, with the operand where the Cut of the same attribute would look.
struct Pad : Primitive {
  static constexpr const char* name = "pad";
  static constexpr Kind kind = Kind::pad;

  static constexpr Value gradient(const Backward& back, int) {
    return emit_shaped<Cut>(back.gradient, back[0].shape(), back.result.node().attribute);
  }
};

constexpr Derived element_count(const Formulas& shape) {
  Polynomial count(1);
  for (int axis = 0; axis < shape.rank; ++axis) count = count * polynomial(shape.extent[axis]);
  return derived(count);
}

template <class... Shapes>
struct ElementCountsDiffer {
  static_assert(never<Shapes...>, "tenon: a reshape must keep the number of elements");
};

template <class... Range>
struct RangeOutsideAxis {
  static_assert(never<Range...>, "tenon: the slice is empty or reaches outside its axis");
};

/// False only if the range can be seen to be wrong without knowing the run-time dimensions.
constexpr bool may_hold_range(const Derived& extent, int begin, const Derived& end) {
  const Derived spare = extent - end;
  return begin >= 0 && is_valid_extent(end - begin) &&
         (is_run_time(spare) || fixed_extent(spare) >= 0);
}

}  // namespace detail

constexpr detail::Value Cut::gradient(const detail::Backward& back, int) {
  return detail::emit_shaped<detail::Pad>(back.gradient, back[0].shape(),
                                          back.result.node().attribute);
}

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
      const detail::Value value = value_of(x);
      const detail::AtSite at(value.graph, caller);
      return Result(detail::emit_shaped<Regroup>(value, value.graph->intern(Result::type.shape)));
    }
  }
}

template <int Axis, int Begin, auto End>
struct Slice {
  static constexpr detail::Type infer(const detail::Type& x) {
    return {x.element, detail::with_extent(x.shape, Axis, Derived(End) - Begin)};
  }
};

/// The positions from `Begin` up to but not including `End` along `Axis`. `End` may be a dimension.
template <int Axis, int Begin, auto End, detail::Operand X>
constexpr auto slice(const X& x, detail::Caller caller = {}) {
  if constexpr (!detail::Sound<X>) {
    return detail::invalid(detail::Unsound<X>{});
  } else {
    constexpr int axis = detail::resolve_axis(Axis, X::rank);
    if constexpr (axis < 0) {
      return detail::invalid(detail::NoSuchAxis<detail::Shown<X>>{});
    } else if constexpr (!detail::may_hold_range(X::type.shape.extent[axis], Begin, Derived(End))) {
      return detail::invalid(detail::RangeOutsideAxis<detail::Shown<X>, Slice<Axis, Begin, End>>{});
    } else {
      using Result = detail::ExprOf<Slice<axis, Begin, detail::canonical<End>>, X>;
      const detail::Value value = value_of(x);
      const detail::AtSite at(value.graph, caller);
      return Result(detail::emit_shaped<Cut>(value, value.graph->intern(Result::type.shape),
                                             detail::AttributePair{axis, Begin}.bits()));
    }
  }
}

}  // namespace tenon
