// Parts of a tensor along one axis, and the primitive that puts parts together.
#pragma once

#include <tenon/ops/reshape.hpp>
#include <tuple>
#include <utility>

namespace tenon {
namespace detail {

/// A view of the positions that its attribute, a Range, says.
struct Cut : Primitive {
  static constexpr const char* name = "slice";
  static constexpr Kind kind = Kind::slice;
  static constexpr Value gradient(const Backward& back, int);
};

/// Its operand, bound for the Range of an Assemble that its attribute says.
struct Part : Primitive {
  static constexpr const char* name = "part";
  static constexpr Kind kind = Kind::part;

  static constexpr Value gradient(const Backward& back, int) { return back.gradient; }
};

/// A tensor of Parts that don't overlap. The attribute is 1 if they leave gaps, which are 0.
struct Assemble : Primitive {
  static constexpr const char* name = "concat";
  static constexpr Kind kind = Kind::assemble;

  static constexpr Value gradient(const Backward& back, int operand) {
    return emit_shaped<Cut>(back.gradient, back[operand].shape(), back[operand].node().attribute);
  }
};

constexpr Value Cut::gradient(const Backward& back, int) {
  const Value part =
      emit_shaped<Part>(back.gradient, back.gradient.shape(), back.result.node().attribute);
  return emit_shaped<Assemble>(part, back[0].shape(), 1);
}

constexpr Value cut(Value x, Range range, Index length) {
  return emit_shaped<Cut>(x, x.graph->intern(with_extent(x.extents(), range.axis, length)),
                          range.bits());
}

/// The position `back` places before the end of an axis.
constexpr Index from_end(Value x, int axis, int back) {
  const Index extent = x.extents().extent[axis];
  return extent > 0 ? extent - back : x.graph->intern(x.graph->tables.formula(extent) - back);
}

constexpr Value flipped(Value x, int axis) {
  return cut(x, {axis, from_end(x, axis, 1), -1}, x.extents().extent[axis]);
}

template <class... Range>
struct RangeOutsideAxis {
  static_assert(never<Range...>, "tenon: the slice is empty or reaches outside its axis");
};

template <class... ShapeAndParts>
struct PartsDoNotFit {
  static_assert(never<ShapeAndParts...>, "tenon: the parts must make up the whole axis");
};

/// A negative number counts from the end of the axis.
constexpr Derived position_in(const Derived& extent, const Derived& position) {
  return is_run_time(position) || fixed_extent(position) >= 0 ? position : extent + position;
}

constexpr bool may_be_natural(const Derived& number) {
  return is_run_time(number) || fixed_extent(number) >= 0;
}

}  // namespace detail

template <int Axis, auto Begin, auto End, int Step>
struct Slice {
  static constexpr Derived begin(const detail::Type& x) {
    return detail::position_in(x.shape.extent[Axis], Derived(Begin));
  }
  static constexpr Derived end(const detail::Type& x) {
    return detail::position_in(x.shape.extent[Axis], Derived(End));
  }
  /// False only if the range can be seen to be wrong without knowing the run-time dimensions.
  static constexpr bool may_fit(const detail::Type& x) {
    return Step > 0 && Step < detail::Range::max_step && detail::may_be_natural(begin(x)) &&
           detail::is_valid_extent(end(x) - begin(x)) &&
           detail::may_be_natural(x.shape.extent[Axis] - end(x));
  }
  static constexpr detail::Type infer(const detail::Type& x) {
    return {x.element, detail::with_extent(x.shape, Axis, (end(x) - begin(x) + (Step - 1)) / Step)};
  }
};

namespace detail {

template <class Op, class X>
inline constexpr Derived slice_begin = Op::begin(X::type);

}  // namespace detail

/// Every `Step`-th position from `Begin` up to but not including `End`, along `Axis`. Both may be
/// dimensions, and a negative number counts from the end.
template <int Axis, auto Begin, auto End, int Step = 1, detail::Operand X>
constexpr auto slice(const X& x, detail::Caller caller = {}) {
  if constexpr (!detail::HasAxis<X, Axis>) {
    return detail::invalid(detail::LacksAxis<X>{});
  } else {
    constexpr int axis = detail::axis_in<X, Axis>;
    using Op = Slice<axis, Begin, End, Step>;
    if constexpr (!Op::may_fit(X::type)) {
      return detail::invalid(detail::RangeOutsideAxis<detail::Shown<X>, Op>{});
    } else {
      const detail::Value value = value_of(x);
      const detail::AtSite at(value.graph, caller);
      const detail::Range range{axis, value.graph->intern(detail::slice_begin<Op, X>), Step};
      return detail::record_shaped<detail::ExprOf<Op, X>, detail::Cut>(value, range.bits());
    }
  }
}

/// The positions from `Begin` to the end of `Axis`.
template <int Axis, auto Begin, detail::Operand X>
constexpr auto slice(const X& x, detail::Caller caller = {}) {
  if constexpr (!detail::HasAxis<X, Axis>) {
    return detail::invalid(detail::LacksAxis<X>{});
  } else {
    return tenon::slice<Axis, Begin, X::template extent<Axis>>(x, caller);
  }
}

/// One position along `Axis`, without that axis.
template <int Axis, int Position, detail::Operand X>
constexpr auto pick(const X& x, detail::Caller caller = {}) {
  if constexpr (Position == -1) {
    return tenon::squeeze<Axis>(tenon::slice<Axis, -1>(x, caller), caller);
  } else {
    return tenon::squeeze<Axis>(tenon::slice<Axis, Position, Position + 1>(x, caller), caller);
  }
}

/// Reverses the order along an axis.
template <int Axis, detail::Operand X>
constexpr auto flip(const X& x, detail::Caller caller = {}) {
  if constexpr (!detail::HasAxis<X, Axis>) {
    return detail::invalid(detail::LacksAxis<X>{});
  } else {
    const detail::AtSite at(value_of(x).graph, caller);
    return typename X::tensor_type(detail::flipped(value_of(x), detail::axis_in<X, Axis>));
  }
}

namespace detail {

template <int Axis, auto Length>
struct WithLength {
  static constexpr Type infer(const Type& x) {
    return {x.element, with_extent(x.shape, Axis, Derived(Length))};
  }
};

template <class X, int Axis, auto... Length>
inline constexpr bool makes_up_axis = (is_valid_extent(Derived(Length)) && ...) &&
                                      (Derived(0) + ... + Length) == X::type.shape.extent[Axis];

/// Stands for a tuple of `Count` tensors after a mistake.
template <std::size_t Count, class Mistake>
constexpr auto invalid_parts(Mistake mistake) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return std::tuple{(void(I), invalid(mistake))...};
  }(std::make_index_sequence<Count>());
}

}  // namespace detail

/// A tuple of consecutive parts with these lengths along `Axis`.
template <int Axis, auto... Length, detail::Operand X>
constexpr auto split(const X& x, detail::Caller caller = {}) {
  if constexpr (!detail::HasAxis<X, Axis>) {
    return detail::invalid_parts<sizeof...(Length)>(detail::LacksAxis<X>{});
  } else if constexpr (!detail::makes_up_axis<X, detail::axis_in<X, Axis>, Length...>) {
    return detail::invalid_parts<sizeof...(Length)>(detail::PartsDoNotFit<detail::Shown<X>>{});
  } else {
    constexpr int axis = detail::axis_in<X, Axis>;
    const detail::Value value = value_of(x);
    const detail::AtSite at(value.graph, caller);
    detail::Index start = 0;
    const auto next = [&](const Derived& dimension) {
      const detail::Index length = value.graph->intern(dimension);
      return detail::cut(value, {axis, std::exchange(start, value.graph->total(start, length))},
                         length);
    };
    return std::tuple<detail::ResultOf<detail::WithLength<axis, Length>, X>...>{
        detail::ResultOf<detail::WithLength<axis, Length>, X>(next(Derived(Length)))...};
  }
}

/// A tuple of `Count` equal parts along `Axis`.
template <int Axis, int Count, detail::Operand X>
  requires(Count > 0)
constexpr auto chunk(const X& x, detail::Caller caller = {}) {
  if constexpr (!detail::HasAxis<X, Axis>) {
    return detail::invalid_parts<Count>(detail::LacksAxis<X>{});
  } else {
    constexpr auto length = detail::canonical<Derived(X::template extent<Axis>) / Count>;
    return [&]<int... I>(std::integer_sequence<int, I...>) {
      return tenon::split<Axis, (void(I), length)...>(x, caller);
    }(std::make_integer_sequence<int, Count>());
  }
}

}  // namespace tenon
