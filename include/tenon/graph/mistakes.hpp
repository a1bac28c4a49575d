// The mistakes that ops have in common.
#pragma once

#include <tenon/core/shape.hpp>
#include <tenon/core/show.hpp>
#include <tenon/graph/operand.hpp>
#include <type_traits>

namespace tenon::detail {

template <class... Graphs>
struct GraphsDiffer {
  static_assert(never<Graphs...>, "tenon: these tensors belong to different graphs");
};

template <class... Operands>
struct HostArrayInOp {
  static_assert(
      never<Operands...>,
      "tenon: a host array is no tensor; feed it to an input or, for evaluate, wrap it in view");
};

template <class... Shapes>
struct ShapesDoNotFit {
  static_assert(never<Shapes...>, "tenon: the shapes do not fit");
};

template <class... Shapes>
struct DimensionsDiffer {
  static_assert(never<Shapes...>, "tenon: two different named dimensions never match");
};

template <class... Shapes>
struct BothSidesEnlarged {
  static_assert(never<Shapes...>,
                "tenon: this broadcast enlarges both operands; if you mean it, use broadcast");
};

template <class... Types>
struct ElementTypesDiffer {
  static_assert(never<Types...>, "tenon: the element types differ; convert one with cast");
};

template <class... Types>
struct NeedsFloatingPoint {
  static_assert(never<Types...>, "tenon: this needs float or double elements; convert with cast");
};

template <class... Types>
struct NeedsNumbers {
  static_assert(never<Types...>, "tenon: this needs numbers, not bool; convert with cast");
};

template <class... Types>
struct NeedsBool {
  static_assert(never<Types...>, "tenon: this needs bool elements, such as those of x > 0");
};

template <class... Shape>
struct NoSuchAxis {
  static_assert(never<Shape...>, "tenon: the tensor has no such axis, or an axis is given twice");
};

template <class... Shape>
struct TooManyAxes {
  static_assert(never<Shape...>, "tenon: the result would have more than 6 axes");
};

template <class... Types>
struct NeedsIndices {
  static_assert(never<Types...>, "tenon: indices must have an integer element type");
};

template <class... Element>
struct UnsupportedElement {
  static_assert(never<Element...>,
                "tenon: elements are float, double, int32_t, int64_t, uint8_t or bool");
};

template <auto... Extents>
struct InvalidShape {
  static_assert(never<TypeOf<Extents>...>,
                "tenon: a shape has at most 6 extents, and a fixed one is from 1 to 2^31 - 1");
};

/// The graph of an op's result after a mistake. Ops pass it on in silence, so one mistake gives one
/// error.
struct Broken {};
struct AlreadyReported {};

/// Stands for a mistake without instantiating it, so that the error comes at the user's call.
template <class Mistake>
using Found = std::type_identity<Mistake>;

struct Fine {};

template <class Finding>
inline constexpr bool is_fine = std::same_as<std::remove_const_t<Finding>, Found<Fine>>;

template <class... Mistakes>
constexpr auto first_of(Found<Fine>, Found<Mistakes>... rest);
template <class First, class... Mistakes>
constexpr Found<First> first_of(Found<First> first, Found<Mistakes>...) {
  return first;
}
template <class... Mistakes>
constexpr auto first_of(Found<Fine> fine, Found<Mistakes>... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return fine;
  } else {
    return detail::first_of(rest...);
  }
}

template <class T>
struct GraphOfOperand {
  using type = void;
};
template <AnyTensor T>
struct GraphOfOperand<T> {
  using type = typename T::graph_type;
};
template <class T>
using GraphOf = typename GraphOfOperand<T>::type;

template <class T>
concept BrokenTensor = std::same_as<GraphOf<T>, Broken>;

template <class First, class...>
struct FirstType {
  using type = First;
};
template <class... T>
using FirstOf = typename FirstType<T...>::type;

/// Tensors of one graph, none of them the result of a mistake.
template <class... T>
concept Sound = (AnyTensor<T> && ...) && (!BrokenTensor<T> && ...) &&
                (std::same_as<GraphOf<T>, GraphOf<FirstOf<T...>>> && ...);

/// The mistake to report when operands are not Sound.
template <class... T>
using Unsound = std::conditional_t<
    (BrokenTensor<T> || ...), AlreadyReported,
    std::conditional_t<(AnyTensor<T> && ...), GraphsDiffer<GraphOf<T>...>, HostArrayInOp<T...>>>;

template <class T>
struct TypeWords {
  static constexpr Text text = describe(T::type);
};

/// "float[batch, 784]" in a diagnostic.
template <class T>
using Shown = Show<TypeWords<T>>;

// Each concept below comes with the mistake to report when it doesn't hold.

template <class X, template <class...> class Otherwise>
struct WhyNot {
  using type = Unsound<X>;
};
template <Sound X, template <class...> class Otherwise>
struct WhyNot<X, Otherwise> {
  using type = Otherwise<Shown<X>>;
};

template <class X, int Axis>
concept HasAxis = Sound<X> && resolve_axis(Axis, X::rank) >= 0;
template <class X>
using LacksAxis = typename WhyNot<X, NoSuchAxis>::type;

template <class X, int Axis>
inline constexpr int axis_in = resolve_axis(Axis, X::rank);

template <class X>
concept Real = Sound<X> && std::floating_point<typename X::value_type>;
template <class X>
using Unreal = typename WhyNot<X, NeedsFloatingPoint>::type;

template <class X>
concept Indices = Sound<X> && !Real<X> && !std::same_as<typename X::value_type, bool>;
template <class X>
using NoIndices = typename WhyNot<X, NeedsIndices>::type;

/// Whether two extents that fail to match are both named or derived.
constexpr bool names_clash(const Formulas& a, const Formulas& b) {
  for (int back = 1; back <= a.rank && back <= b.rank; ++back) {
    const Derived& x = a.extent[a.rank - back];
    const Derived& y = b.extent[b.rank - back];
    if (x != y && is_run_time(x) && is_run_time(y)) return true;
  }
  return false;
}

template <class A, class B>
using Misfit =
    std::conditional_t<names_clash(A::type.shape, B::type.shape),
                       DimensionsDiffer<Shown<A>, Shown<B>>, ShapesDoNotFit<Shown<A>, Shown<B>>>;

/// Tensors of one graph, element type and shape.
template <class A, class B>
concept Alike = Sound<A, B> && A::type.element == B::type.element && A::type.shape == B::type.shape;

// A variable, since Clang would explain a concept at length.
template <class To, class From>
inline constexpr bool same_graph_type_and_shape = Alike<To, From> || BrokenTensor<From>;

template <class A, class B>
struct WhyUnlike {
  using type = Unsound<A, B>;
};
template <class A, class B>
  requires Sound<A, B>
struct WhyUnlike<A, B> {
  using type = std::conditional_t<A::type.element == B::type.element, Misfit<A, B>,
                                  ElementTypesDiffer<Shown<A>, Shown<B>>>;
};

/// The mistake to report when tensors are not Alike.
template <class A, class B>
using Unlike = typename WhyUnlike<A, B>::type;

}  // namespace tenon::detail
