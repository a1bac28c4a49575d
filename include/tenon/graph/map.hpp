// The typed front that all element-wise ops share.
#pragma once

#include <cstdint>
#include <tenon/graph/host_expr.hpp>
#include <tenon/graph/tensor.hpp>
#include <type_traits>

namespace tenon::detail {

/// The element types that an op takes.
enum class Domain : std::uint8_t { any, numbers, floating };

/// The base of element-wise ops. Each adds `apply`, its arithmetic on the lanes of any device.
struct MapOp : Primitive {
  static constexpr Kind kind = Kind::map;
  static constexpr Domain domain = Domain::numbers;
  /// Whether the first operand is a bool, whatever the others are.
  static constexpr bool takes_condition = false;

  static constexpr ElementType result_element(ElementType operands) { return operands; }
};

/// Supplies the shape rule of the map op `Op`.
template <class Op>
struct MapRule : MapOp {
  template <std::same_as<Type>... Rest>
  static constexpr Type infer(const Type& first, const Rest&... rest) {
    Type result = first;
    ((result = {rest.element, common_shape(result.shape, rest.shape)}), ...);
    return {Op::result_element(result.element), result.shape};
  }
};

template <class... A>
struct FirstOperand;
template <class A, class... Rest>
struct FirstOperand<A, Rest...> : std::conditional_t<Number<A> && (sizeof...(Rest) > 0),
                                                     FirstOperand<Rest...>, std::type_identity<A>> {
};

template <class A>
struct ValueTypeOf {
  using type = std::conditional_t<std::floating_point<A>, float, std::int64_t>;
};
template <class A>
  requires requires { typename A::value_type; }
struct ValueTypeOf<A> {
  using type = typename A::value_type;
};

/// The element type in which an op works: that of its first operand that is no number.
template <bool SkipCondition, class First, class... Rest>
struct WorkingType : ValueTypeOf<typename FirstOperand<First, Rest...>::type> {};
template <class Condition, class A, class B>
struct WorkingType<true, Condition, A, B> : WorkingType<false, A, B> {};
template <class Condition, Number A, Number B>
struct WorkingType<true, Condition, A, B> : ValueTypeOf<std::common_type_t<A, B>> {};

template <class A, class T>
concept Holding = NumberFor<A, T> || std::same_as<typename A::value_type, T>;

template <class Op, class T, class First, class... Rest>
inline constexpr bool elements_agree =
    (Op::takes_condition || Holding<First, T>) && (Holding<Rest, T> && ...);

template <class A>
constexpr Text describe_operand() {
  if constexpr (AnyTensor<A>) {
    return describe(A::type);
  } else if constexpr (Number<A>) {
    return text_of(std::floating_point<A> ? "a fraction" : "an integer");
  } else {
    return text_of(element_name(element_type<typename A::value_type>));
  }
}

template <class A>
struct OperandWords {
  static constexpr Text text = describe_operand<A>();
};

template <class A>
using ShownOperand = Show<OperandWords<A>>;

enum class Fit : std::uint8_t { fits, enlarges_all, names_differ, differs };

template <std::same_as<Formulas>... Shapes>
constexpr Fit fit_of(const Shapes&... shapes) {
  Formulas common{};
  ((common = common_shape(common, shapes)), ...);
  if (!(stretches_to(shapes, common) && ...)) {
    return (names_clash(shapes, common) || ...) ? Fit::names_differ : Fit::differs;
  }
  // Leading axes of extent 1 add no elements.
  int ones = 0;
  while (ones < common.rank && common.extent[ones] == Derived(1)) ++ones;
  const Formulas core = reduced_shape(common, all_axes(ones), false);
  return (stretches_to(core, shapes) || ...) ? Fit::fits : Fit::enlarges_all;
}

// Clang would compute a local constant again at each call, and count the steps.
template <class... Tensors>
inline constexpr Fit fit_for = fit_of(Tensors::type.shape...);

/// A number in a graph is a scalar tensor.
template <class A, class Net, class T>
using AsTensor = std::conditional_t<Number<A>, Tensor<Net, T>, A>;

template <class A, class T>
using AsHostOperand = typename std::conditional_t<Number<A>, HostNumber<T>, A>::held_type;

template <class T, class A>
constexpr Value record_operand(Recorder* graph, const A& operand) {
  if constexpr (Number<A>) {
    if (!holds<T>(operand)) graph->report(Problem::out_of_range, -1, "a number");
    return literal(graph, element_type<T>, operand);
  } else {
    return value_of(operand);
  }
}

template <class T, class A>
AsHostOperand<A, T> host_operand(const A& operand) {
  if constexpr (Number<A>) {
    if (!holds<T>(operand)) fail("a number does not fit in ", element_name(element_type<T>));
    return {static_cast<T>(operand)};
  } else {
    return operand;
  }
}

template <class First, class... Rest>
constexpr Value first_value(const First& first, const Rest&... rest) {
  if constexpr (Number<First>) {
    return first_value(rest...);
  } else {
    return value_of(first);
  }
}

template <class Op, class T, class... In>
constexpr Value record_map(Site site, const In&... operands) {
  const Value first = first_value(operands...);
  const AtSite at(first.graph, site.line != 0 ? site : first.node().site);
  // Braces fix the order in which literals are recorded.
  const Value values[3]{record_operand<T>(first.graph, operands)...};
  constexpr ElementType result = Op::result_element(element_type<T>);
  return emit_map(info<Op>, result, values[0], values[1], values[2]);
}

template <class First, class...>
inline constexpr bool starts_with_bool = std::same_as<typename ValueTypeOf<First>::type, bool>;

/// Checks the operands, and records `Op` on tensors or builds it on host expressions.
template <class Op, class... A>
constexpr auto map(Site site, const A&... operands) {
  using First = typename FirstOperand<A...>::type;
  constexpr bool on_host = ((HostExpression<A> || Number<A>) && ...);
  if constexpr (!on_host && !Sound<First, std::conditional_t<Number<A>, First, A>...>) {
    return invalid(Unsound<std::conditional_t<Number<A>, First, A>...>{});
  } else {
    using T = typename WorkingType<Op::takes_condition, A...>::type;
    if constexpr (Op::takes_condition && !starts_with_bool<A...>) {
      return invalid(NeedsBool<ShownOperand<A>...>{});
    } else if constexpr (!elements_agree<Op, T, A...>) {
      return invalid(ElementTypesDiffer<ShownOperand<A>...>{});
    } else if constexpr (Op::domain == Domain::floating && !std::floating_point<T>) {
      return invalid(NeedsFloatingPoint<ShownOperand<A>...>{});
    } else if constexpr (Op::domain == Domain::numbers && std::same_as<T, bool>) {
      return invalid(NeedsNumbers<ShownOperand<A>...>{});
    } else if constexpr (on_host) {
      using Result = ElementOf<Op::result_element(element_type<T>)>;
      return HostExpr<Op, Result, AsHostOperand<A, T>...>{
          boost::hana::make_basic_tuple(host_operand<T>(operands)...)};
    } else {
      using Net = GraphOf<First>;
      constexpr Fit fit = fit_for<AsTensor<A, Net, T>...>;
      if constexpr (fit == Fit::differs) {
        return invalid(ShapesDoNotFit<ShownOperand<A>...>{});
      } else if constexpr (fit == Fit::names_differ) {
        return invalid(DimensionsDiffer<ShownOperand<A>...>{});
      } else if constexpr (fit == Fit::enlarges_all) {
        return invalid(BothSidesEnlarged<ShownOperand<A>...>{});
      } else {
        return ExprOf<Op, AsTensor<A, Net, T>...>(record_map<Op, T>(site, operands...));
      }
    }
  }
}

}  // namespace tenon::detail
