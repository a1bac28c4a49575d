// Ops that depend on the order along an axis: running sums, and ranking.
#pragma once

#include <tenon/ops/gather.hpp>
#include <tenon/ops/slice.hpp>
#include <utility>

namespace tenon {
namespace detail {

/// The attribute is the axis.
struct RunningSum : Primitive {
  static constexpr const char* name = "cumsum";
  static constexpr Kind kind = Kind::routine;

  static constexpr Value gradient(const Backward& back, int) {
    const int axis = static_cast<int>(back.result.node().attribute);
    const Value backwards = flipped(back.gradient, axis);
    return flipped(emit_shaped<RunningSum>(backwards, backwards.shape(), axis), axis);
  }
};

/// The positions along the last axis of its operand's greatest elements, the greatest first. NaN is
/// greater than any number, and of equal ones the earlier comes first.
struct RankGreatest : Primitive {
  static constexpr const char* name = "rank_greatest";
  static constexpr Kind kind = Kind::routine;
};

/// The same for the least.
struct RankLeast : RankGreatest {
  static constexpr const char* name = "rank_least";
};

template <class... ShapeAndCount>
struct TooFewItems {
  static_assert(never<ShapeAndCount...>, "tenon: k must be from 1 to the extent of the axis");
};

template <class X, int Axis, auto Count>
constexpr bool may_have_items() {
  const Derived& extent = X::type.shape.extent[Axis];
  if (extent == Derived(Count)) return true;
  const Index count = fixed_extent(Derived(Count));
  return count > 0 && (is_run_time(extent) || fixed_extent(extent) >= count);
}

struct AsIndices {
  static constexpr Type infer(const Type& x) { return {ElementType::int64, x.shape}; }
};

template <class Op, auto Count, int Axis, class X>
constexpr auto ranked(Site site, const X& tensor) {
  const auto refuse = [](auto mistake) { return std::pair{invalid(mistake), invalid(mistake)}; };
  if constexpr (!HasAxis<X, Axis>) {
    return refuse(LacksAxis<X>{});
  } else if constexpr (!may_have_items<X, axis_in<X, Axis>, Count>()) {
    return refuse(TooFewItems<Shown<X>, WithLength<Axis, Count>>{});
  } else {
    constexpr int axis = axis_in<X, Axis>;
    using Values = ResultOf<WithLength<axis, Count>, X>;
    const Value x = value_of(tensor);
    Recorder* graph = x.graph;
    const AtSite at(graph, site);
    const Value rows = swap_axes(x, axis, X::rank - 1);
    const Index count = graph->intern(Derived(Count));
    const int shape = graph->intern(with_extent(rows.extents(), X::rank - 1, count));
    Value indices{graph, graph->add(info<Op>, ElementType::int64, shape, X::rank - 1, rows.id)};
    if (count > 0) indices = requiring_items(indices, x, axis_bit(axis), static_cast<int>(count));
    indices = swap_axes(indices, axis, X::rank - 1);
    return std::pair{Values(gathered(x, indices, axis)), ResultOf<AsIndices, Values>(indices)};
  }
}

}  // namespace detail

/// The sum of the elements up to and including each one. Integers and bools sum to int64.
template <int Axis, detail::Operand X>
constexpr auto cumsum(const X& x, detail::Caller caller = {}) {
  if constexpr (!detail::HasAxis<X, Axis>) {
    return detail::invalid(detail::LacksAxis<X>{});
  } else {
    const detail::AtSite at(value_of(x).graph, caller);
    const detail::Value wide = detail::convert(value_of(x), Sum::result_element(X::type.element));
    return detail::record_shaped<detail::ResultOf<Reduction<Sum, 0, true>, X>, detail::RunningSum>(
        wide, detail::axis_in<X, Axis>);
  }
}

/// `std::pair{values, indices}` of the `K` greatest elements along an axis, the greatest first.
template <auto K, int Axis = -1, detail::Operand X>
constexpr auto top_k(const X& x, detail::Caller caller = {}) {
  return detail::ranked<detail::RankGreatest, K, Axis>(caller, x);
}

/// The same for the least.
template <auto K, int Axis = -1, detail::Operand X>
constexpr auto bottom_k(const X& x, detail::Caller caller = {}) {
  return detail::ranked<detail::RankLeast, K, Axis>(caller, x);
}

}  // namespace tenon
