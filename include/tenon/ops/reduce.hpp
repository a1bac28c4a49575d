// Reductions. A node's attribute is the set of axes, each of which its shape keeps as 1 or drops.
#pragma once

#include <cstdint>
#include <limits>
#include <tenon/graph/action.hpp>
#include <tenon/ops/cast.hpp>
#include <tenon/ops/compare.hpp>
#include <tenon/ops/index.hpp>
#include <tenon/ops/window.hpp>

namespace tenon {
namespace detail {

/// Refuses a run in which its shape has too few items along some axes. The attribute is the pair
/// {axes, the least number}.
struct RequireItems : Primitive {
  static constexpr const char* name = "require_items";
  static constexpr Kind kind = Kind::requirement;
};

template <PrimitiveOp Op>
constexpr Value emit_reduce(Value x, Axes axes, bool keep) {
  if (axes == 0) return alias(x);
  return emit_shaped<Op>(x, x.graph->intern(reduced_shape(x.extents(), axes, keep)), axes);
}

/// Gives `reduced`, which came from `x`, the axes of `x` again.
constexpr Value with_kept_axes(Value reduced, Value x, Axes axes) {
  const Extents from = reduced.extents();
  const Extents to = reduced_shape(x.extents(), axes, true);
  if (from == to) return reduced;
  // The shapes differ only in axes of extent 1.
  AxisMap map;
  for (int axis = 0, source = 0; axis < to.rank; ++axis) {
    if (to.extent[axis] == 1) continue;
    while (from.extent[source] == 1) ++source;
    map.set(axis, source++);
  }
  return emit_shaped<Permute>(reduced, x.graph->intern(to), map.bits);
}

/// `result`, in a run where `x` has at least so many items along `axes`.
constexpr Value requiring_items(Value result, Value x, Axes axes, int least = 1) {
  const Extents shape = x.extents();
  Index fixed = 1;  // 0 if it isn't known yet
  for (int axis = 0; axis < shape.rank; ++axis) {
    if (has_axis(axes, axis))
      fixed = std::min<Index>(fixed * std::max<Index>(shape.extent[axis], 0), least);
  }
  if (fixed >= least) return result;
  const AttributePair wanted{static_cast<int>(axes), least};
  return after(result, {x.graph, x.graph->add(info<RequireItems>, ElementType::boolean, x.shape(),
                                              wanted.bits())});
}

/// The base of what `Reduction` takes. Each adds `record`.
struct Reducer {
  static constexpr Domain domain = Domain::numbers;
  static constexpr ElementType result_element(ElementType operand) { return operand; }
};

}  // namespace detail

struct Sum : detail::Primitive, detail::Reducer {
  static constexpr const char* name = "sum";
  static constexpr detail::Kind kind = detail::Kind::reduce;
  static constexpr detail::Domain domain = detail::Domain::any;
  using Combine = Add;
  template <class T>
  static constexpr T identity = 0;

  static constexpr ElementType result_element(ElementType operand) {
    return detail::is_floating(operand) ? operand : ElementType::int64;
  }
  static constexpr detail::Value record(detail::Value x, detail::Axes axes, bool keep) {
    return detail::emit_reduce<Sum>(detail::convert(x, result_element(x.type())), axes, keep);
  }
  static constexpr detail::Value gradient(const detail::Backward& back, int) {
    const auto axes = static_cast<detail::Axes>(back.result.node().attribute);
    return detail::stretch(detail::with_kept_axes(back.gradient, back[0], axes), back[0].shape());
  }
  /// Unpooling moves each element to one place in its image, so a bias needs only the coarse ones.
  static constexpr int simplify(detail::Rewrite& rewrite) {
    const detail::Node& images = rewrite.code.nodes.data[rewrite.operands[0]];
    if (!detail::is<detail::WindowRoute<true>>(images)) return 0;
    const detail::Axes pixels =
        detail::all_axes(rewrite.shapes[images.shape].rank - 1) & ~detail::axis_bit(0);
    if ((static_cast<detail::Axes>(rewrite.node.attribute) & pixels) == pixels)
      rewrite.operands[0] = rewrite.code.operands.data[images.first];
    return 0;
  }
};

namespace detail {

template <class Op>
struct ExtremeReducer : Primitive, Reducer {
  static constexpr Kind kind = Kind::reduce;

  static constexpr Value record(Value x, Axes axes, bool keep) {
    return requiring_items(emit_reduce<Op>(x, axes, keep), x, axes);
  }
  /// Ties share the gradient evenly.
  static constexpr Value gradient(const Backward& back, int) {
    const auto axes = static_cast<Axes>(back.result.node().attribute);
    const Value x = back[0];
    const Value won = compare<Equal>(x, with_kept_axes(back.result, x, axes));
    const Value winners = emit_reduce<Sum>(convert(won, x.type()), axes, true);
    const Value share = with_kept_axes(back.gradient, x, axes) / winners;
    return select(won, share, literal(x, 0));
  }
};

}  // namespace detail

struct Max : detail::ExtremeReducer<Max> {
  static constexpr const char* name = "max";
  using Combine = Maximum;
  template <class T>
  static constexpr T identity =
      std::floating_point<T> ? static_cast<T>(-std::numeric_limits<T>::infinity())
                             : std::numeric_limits<T>::lowest();
};

struct Min : detail::ExtremeReducer<Min> {
  static constexpr const char* name = "min";
  using Combine = Minimum;
  template <class T>
  static constexpr T identity =
      std::floating_point<T> ? std::numeric_limits<T>::infinity() : std::numeric_limits<T>::max();
};

namespace detail {

/// Its first operand: losses that have been multiplied by the weights in the second.
struct Weighted : Primitive {
  static constexpr const char* name = "weighted";
  static constexpr Kind kind = Kind::forward;

  static constexpr Value gradient(const Backward& back, int operand) {
    return operand == 0 ? back.gradient : Value{};
  }
};

}  // namespace detail

struct Mean : detail::Reducer {
  static constexpr detail::Domain domain = detail::Domain::floating;

  static constexpr detail::Value record(detail::Value x, detail::Axes axes, bool keep) {
    const detail::Value total = detail::emit_reduce<Sum>(x, axes, keep);
    if (detail::is<detail::Weighted>(x.node())) {
      const detail::Value weight = detail::emit_reduce<Sum>(x.operand(1), axes, keep);
      const detail::Value none = detail::compare<Equal>(weight, detail::literal(x, 0));
      return detail::requiring_items(total / detail::select(none, detail::literal(x, 1), weight), x,
                                     axes);
    }
    return detail::requiring_items(total / detail::count(x.graph, x.type(), x.shape(), axes), x,
                                   axes);
  }
};

namespace detail {

template <class Extreme>
struct PositionReducer : Reducer {
  static constexpr ElementType result_element(ElementType) { return ElementType::int64; }

  /// The least position that holds the extreme or, as in PyTorch, a NaN.
  static constexpr Value record(Value x, Axes axes, bool keep) {
    const Value position = positions(x, axes, ElementType::int64);
    const Value best = Extreme::record(x, axes, true);
    Value otherwise = literal(position, Min::identity<std::int64_t>);
    if (is_floating(x.type())) otherwise = select(compare<Equal>(x, x), otherwise, position);
    return emit_reduce<Min>(select(compare<Equal>(x, best), position, otherwise), axes, keep);
  }
};

/// The least or the greatest of some truths.
template <class Extreme>
struct TruthReducer : Reducer {
  static constexpr Domain domain = Domain::any;
  static constexpr ElementType result_element(ElementType) { return ElementType::boolean; }

  static constexpr Value record(Value x, Axes axes, bool keep) {
    const Value truth = convert(convert(x, ElementType::boolean), ElementType::int32);
    const Value extreme = emit_reduce<Extreme>(truth, axes, keep);
    return compare<Less>(literal(extreme, 0), extreme);
  }
};

}  // namespace detail

struct ArgMax : detail::PositionReducer<Max> {};
struct ArgMin : detail::PositionReducer<Min> {};
struct All : detail::TruthReducer<Min> {};
struct Any : detail::TruthReducer<Max> {};

/// `Op` over the axes whose bits are set in `Axes`.
template <class Op, unsigned Axes, bool Keep>
struct Reduction {
  static constexpr detail::Type infer(const detail::Type& x) {
    return {Op::result_element(x.element), detail::reduced_shape(x.shape, Axes, Keep)};
  }
};

/// Keeps the reduced axes, with extent 1: `sum<1>(x, keepdim)`.
inline constexpr std::true_type keepdim;

namespace detail {

/// A number is let in only to be explained.
template <class T>
concept KeepFlag = std::same_as<T, std::true_type> || std::same_as<T, std::false_type> || Number<T>;

template <class... Operand>
struct AxisAsArgument {
  static_assert(
      never<Operand...>,
      "tenon: axes are template arguments, as in sum<1>(x); for the greater of two, use maximum");
};

template <class Op, class Keep, int... Axis, class X, std::same_as<double>... Settings>
constexpr auto reduce(Site site, const X& x, Settings... settings) {
  if constexpr (!Sound<X>) {
    return invalid(Unsound<X>{});
  } else if constexpr (Number<Keep>) {
    return invalid(AxisAsArgument<Shown<X>>{});
  } else if constexpr (!are_axes<X::rank, Axis...>()) {
    return invalid(NoSuchAxis<Shown<X>>{});
  } else if constexpr (Op::domain == Domain::floating && !is_floating(X::type.element)) {
    return invalid(NeedsFloatingPoint<Shown<X>>{});
  } else if constexpr (Op::domain == Domain::numbers && X::type.element == ElementType::boolean) {
    return invalid(NeedsNumbers<Shown<X>>{});
  } else {
    constexpr Axes axes = (axis_bit(resolve_axis(Axis, X::rank)) | ... |
                           (sizeof...(Axis) == 0 ? all_axes(X::rank) : 0U));
    const AtSite at(value_of(x).graph, site);
    return ExprOf<Reduction<Op, axes, Keep::value>, X>(
        Op::record(value_of(x), axes, Keep::value, settings...));
  }
}

}  // namespace detail

// Each reduces the axes given, or all if none is. A negative axis counts from the end.

/// Integers and bools sum to int64.
template <int... Axis, detail::Operand X, detail::KeepFlag Keep = std::false_type>
constexpr auto sum(const X& x, Keep = {}, detail::Caller caller = {}) {
  return detail::reduce<Sum, Keep, Axis...>(caller, x);
}

template <int... Axis, detail::Operand X, detail::KeepFlag Keep = std::false_type>
constexpr auto mean(const X& x, Keep = {}, detail::Caller caller = {}) {
  return detail::reduce<Mean, Keep, Axis...>(caller, x);
}

template <int... Axis, detail::Operand X, detail::KeepFlag Keep = std::false_type>
constexpr auto max(const X& x, Keep = {}, detail::Caller caller = {}) {
  return detail::reduce<Max, Keep, Axis...>(caller, x);
}

template <int... Axis, detail::Operand X, detail::KeepFlag Keep = std::false_type>
constexpr auto min(const X& x, Keep = {}, detail::Caller caller = {}) {
  return detail::reduce<Min, Keep, Axis...>(caller, x);
}

/// The first position of the maximum, in row-major order of the reduced axes, as int64.
template <int... Axis, detail::Operand X, detail::KeepFlag Keep = std::false_type>
constexpr auto argmax(const X& x, Keep = {}, detail::Caller caller = {}) {
  return detail::reduce<ArgMax, Keep, Axis...>(caller, x);
}

template <int... Axis, detail::Operand X, detail::KeepFlag Keep = std::false_type>
constexpr auto argmin(const X& x, Keep = {}, detail::Caller caller = {}) {
  return detail::reduce<ArgMin, Keep, Axis...>(caller, x);
}

template <int... Axis, detail::Operand X, detail::KeepFlag Keep = std::false_type>
constexpr auto all(const X& x, Keep = {}, detail::Caller caller = {}) {
  return detail::reduce<All, Keep, Axis...>(caller, x);
}

template <int... Axis, detail::Operand X, detail::KeepFlag Keep = std::false_type>
constexpr auto any(const X& x, Keep = {}, detail::Caller caller = {}) {
  return detail::reduce<Any, Keep, Axis...>(caller, x);
}

}  // namespace tenon
