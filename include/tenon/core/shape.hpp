// Shapes, and the rules that types and graph nodes share.
#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <tenon/core/dim.hpp>
#include <tenon/core/element.hpp>

namespace tenon::detail {

inline constexpr int max_rank = 6;

template <class Extent>
struct ShapeOf {
  int rank;
  Extent extent[max_rank];

  constexpr void push(const Extent& next) { extent[rank++] = next; }
  constexpr const Extent& last() const { return extent[rank - 1]; }

  friend constexpr bool operator==(const ShapeOf& a, const ShapeOf& b) {
    int axis = 0;
    while (axis < a.rank && a.extent[axis] == b.extent[axis]) ++axis;
    return a.rank == b.rank && axis == a.rank;
  }
};

/// A shape as types spell it.
using Formulas = ShapeOf<Derived>;

/// A shape in numbers. In a graph, a negative one is the complement of a symbol's index.
using Extents = ShapeOf<Index>;

/// A set of axes, one bit each.
using Axes = unsigned;

constexpr Axes axis_bit(int axis) { return 1U << static_cast<unsigned>(axis); }
constexpr Axes all_axes(int rank) { return axis_bit(rank) - 1; }
constexpr bool has_axis(Axes axes, int axis) { return (axes & axis_bit(axis)) != 0; }

/// Counts a negative axis from the end. Gives -1 if there is no such axis.
constexpr int resolve_axis(int axis, int rank) {
  if (axis < -rank || axis >= rank) return -1;
  return axis < 0 ? axis + rank : axis;
}

/// Whether these are different axes of such a tensor.
template <int Rank, int... Axis>
constexpr bool are_axes() {
  if (((resolve_axis(Axis, Rank) < 0) || ...)) return false;
  return std::popcount((axis_bit(resolve_axis(Axis, Rank)) | ... | 0U)) == sizeof...(Axis);
}

/// Whether NumPy's broadcasting stretches `from` to `to`. Only a fixed 1 stretches.
template <class Extent>
constexpr bool stretches_to(const ShapeOf<Extent>& from, const ShapeOf<Extent>& to) {
  if (from.rank > to.rank) return false;
  for (int back = 1; back <= from.rank; ++back) {
    const Extent& extent = from.extent[from.rank - back];
    if (extent != to.extent[to.rank - back] && extent != Extent(1)) return false;
  }
  return true;
}

/// Whether the axes of `shape` after the first `skipped` begin with those of `start`.
template <class Extent>
constexpr bool starts_with(const ShapeOf<Extent>& shape, int skipped,
                           const ShapeOf<Extent>& start) {
  for (int axis = 0; axis < start.rank; ++axis) {
    if (axis + skipped >= shape.rank || shape.extent[axis + skipped] != start.extent[axis])
      return false;
  }
  return true;
}

/// The shape that both stretch to, if there is one.
template <class Extent>
constexpr ShapeOf<Extent> common_shape(const ShapeOf<Extent>& a, const ShapeOf<Extent>& b) {
  if (a.rank < b.rank) return common_shape(b, a);
  ShapeOf<Extent> common = a;
  for (int back = 1; back <= b.rank; ++back) {
    Extent& extent = common.extent[a.rank - back];
    if (extent == Extent(1)) extent = b.extent[b.rank - back];
  }
  return common;
}

template <class Extent>
constexpr ShapeOf<Extent> reduced_shape(const ShapeOf<Extent>& shape, Axes axes, bool keep) {
  ShapeOf<Extent> result{};
  for (int axis = 0; axis < shape.rank; ++axis) {
    if (!has_axis(axes, axis)) {
      result.push(shape.extent[axis]);
    } else if (keep) {
      result.push(Extent(1));
    }
  }
  return result;
}

template <class Extent>
constexpr ShapeOf<Extent> with_extent(ShapeOf<Extent> shape, int axis, const Extent& extent) {
  shape.extent[axis] = extent;
  return shape;
}

template <class Extent>
constexpr ShapeOf<Extent> with_inserted(ShapeOf<Extent> shape, int axis, const Extent& extent) {
  for (int at = shape.rank++; at > axis; --at) shape.extent[at] = shape.extent[at - 1];
  return with_extent(shape, axis, extent);
}

template <class Extent>
constexpr ShapeOf<Extent> with_swapped(const ShapeOf<Extent>& shape, int a, int b) {
  return with_extent(with_extent(shape, a, shape.extent[b]), b, shape.extent[a]);
}

template <class Extent>
constexpr ShapeOf<Extent> reversed(const ShapeOf<Extent>& shape) {
  ShapeOf<Extent> result{};
  for (int axis = shape.rank - 1; axis >= 0; --axis) result.push(shape.extent[axis]);
  return result;
}

/// The product of the extents along `axes`. They are numbers, and it is known not to overflow.
constexpr Index product_of_extents(const Extents& shape, Axes axes = ~Axes{0}) {
  Index product = 1;
  for (int axis = 0; axis < shape.rank; ++axis)
    product *= has_axis(axes, axis) ? shape.extent[axis] : 1;
  return product;
}

/// All that a tensor's type says besides its graph.
struct Type {
  ElementType element;
  Formulas shape;
};

template <auto... D>
constexpr Formulas make_formulas() {
  Formulas shape{};
  ((shape.rank < max_rank ? shape.push(Derived(D)) : void()), ...);
  return shape;
}

template <class T, auto... D>
inline constexpr Type type_of{element_type<T>, make_formulas<D...>()};

/// An axis of `Of::type` as a template argument.
template <class Of, int Axis>
constexpr auto extent_of() {
  constexpr Derived dimension = Of::type.shape.extent[Axis];
  return simplest_form<dimension>();
}

template <auto... D>
concept ValidShape = sizeof...(D) <= max_rank && (is_valid_extent(Derived(D)) && ...);

/// "[batch, 784]"
constexpr Text describe(const Formulas& shape) {
  Text text;
  text << '[';
  for (int axis = 0; axis < shape.rank; ++axis) {
    text << (axis > 0 ? ", " : "") << shape.extent[axis].formula;
  }
  return text << ']';
}

/// "[128, 784]"
inline std::string describe(const Extents& shape) {
  std::string text = "[";
  for (int axis = 0; axis < shape.rank; ++axis)
    text += join(axis > 0 ? ", " : "", shape.extent[axis]);
  return text + "]";
}

/// "float[batch, 784]"
constexpr Text describe(const Type& type) {
  return Text() << element_name(type.element) << describe(type.shape).view();
}

}  // namespace tenon::detail
