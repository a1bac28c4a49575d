// Reading and adding at positions that a tensor of indices gives.
#pragma once

#include <tenon/ops/check.hpp>
#include <tenon/ops/reshape.hpp>

namespace tenon {
namespace detail {

// The attribute of these primitives is the axis. Indices are int64. They have the shape of what is
// read or written, which along the other axes is that of the table. Kernels pass over an index that
// is out of range, since the check that refuses it may still be under way.

/// Operands: the table and the indices.
struct Gather : Primitive {
  static constexpr const char* name = "gather";
  static constexpr Kind kind = Kind::routine;
  static constexpr Value gradient(const Backward& back, int);
};

/// Operands: the indices, the values, and the table that they are added to.
struct ScatterAdd : Primitive {
  static constexpr const char* name = "scatter_add";
  static constexpr Kind kind = Kind::scatter;
  static constexpr Value gradient(const Backward& back, int operand);
};

/// Operands: the indices, and the values. Of those with one index, any may be the one that is kept.
/// Elements that no index reaches are undefined.
struct ScatterPut : Primitive {
  static constexpr const char* name = "scatter_put";
  static constexpr Kind kind = Kind::scatter;
};

constexpr Value gathered(Value table, Value indices, int axis) {
  return {table.graph, table.graph->add(info<Gather>, table.type(), indices.shape(), axis, table.id,
                                        indices.id)};
}

/// Floats are summed in double, since millions may meet in one element.
constexpr Value scattered(Value table, Value indices, Value values, int axis) {
  const ElementType wide = is_floating(table.type()) ? ElementType::float64 : table.type();
  const int start = convert(table, wide).id;
  const int added = convert(values, wide).id;
  return convert({table.graph, table.graph->add(info<ScatterAdd>, wide, table.shape(), axis,
                                                indices.id, added, start)},
                 table.type());
}

/// A list of indices, repeated along the other axes of `table`.
constexpr Value spread_indices(Value list, Value table, int axis) {
  const Value column = insert_axes(list, all_axes(table.rank()) & ~axis_bit(axis));
  return stretch(column,
                 table.graph->intern(with_extent(table.extents(), axis, list.extents().last())));
}

constexpr Value as_list(Value x) { return regroup(x, {1, {joined_extent(x, 0, x.rank())}}); }

/// The parts of `table` at `indices` along `axis`, in the shape `result`.
constexpr Value selected(Value table, Value indices, int axis, int result) {
  const Value list = as_list(checked_indices(indices, table.extents().extent[axis]));
  return emit_shaped<Regroup>(gathered(table, spread_indices(list, table, axis), axis), result);
}

template <class... TableAndIndices>
struct IndicesDoNotFit {
  static_assert(
      never<TableAndIndices...>,
      "tenon: the shapes do not fit; indices may differ from the table only along the axis");
};

template <class Table, class Ids, int Axis>
inline constexpr bool indexes_along = reduced_shape(Table::type.shape, axis_bit(Axis), true) ==
                                      reduced_shape(Ids::type.shape, axis_bit(Axis), true);

/// The table's element type, in the shape of the indices.
struct GatherShape {
  static constexpr Type infer(const Type& table, const Type& indices) {
    return {table.element, indices.shape};
  }
};

/// The table's shape, with that of the indices in the place of `Axis`.
template <int Axis>
struct SelectShape {
  static constexpr Type infer(const Type& table, const Type& indices) {
    Formulas shape = reduced_shape(table.shape, axis_bit(Axis), false);
    for (int axis = 0; axis < indices.shape.rank; ++axis) {
      shape = with_inserted(shape, Axis + axis, indices.shape.extent[axis]);
    }
    return {table.element, shape};
  }
};

/// Nothing, or what is wrong with indexing `Table` along `Axis`. With `Each`, there is an index for
/// each element, and otherwise one for each whole part.
template <int Axis, bool Each, class Table, class Ids>
constexpr auto indexing_mistake() {
  if constexpr (!Sound<Table, Ids>) {
    return Found<Unsound<Table, Ids>>{};
  } else if constexpr (!HasAxis<Table, Axis>) {
    return Found<LacksAxis<Table>>{};
  } else if constexpr (!Indices<Ids>) {
    return Found<NoIndices<Ids>>{};
  } else if constexpr (Each && !indexes_along<Table, Ids, axis_in<Table, Axis>>) {
    return Found<IndicesDoNotFit<Shown<Table>, Shown<Ids>>>{};
  } else if constexpr (!Each && Table::rank - 1 + Ids::rank > max_rank) {
    return Found<TooManyAxes<Shown<Table>, Shown<Ids>>>{};
  } else {
    return Found<Fine>{};
  }
}

template <int Axis, bool Each, class Table, class Ids>
using IndexingMistake = typename decltype(indexing_mistake<Axis, Each, Table, Ids>())::type;

template <int Axis, bool Each, class Table, class Ids>
using Indexed =
    ResultOf<std::conditional_t<Each, GatherShape, SelectShape<axis_in<Table, Axis>>>, Table, Ids>;

template <int Axis, bool Each, class Table, class Ids>
constexpr auto read_indexed(Site site, const Table& x, const Ids& index) {
  using Wrong = IndexingMistake<Axis, Each, Table, Ids>;
  if constexpr (!std::same_as<Wrong, Fine>) {
    return invalid(Wrong{});
  } else {
    using Result = Indexed<Axis, Each, Table, Ids>;
    constexpr int axis = axis_in<Table, Axis>;
    const Value table = value_of(x);
    const AtSite at(table.graph, site);
    return Result(
        Each ? gathered(table, checked_indices(value_of(index), table.extents().extent[axis]), axis)
             : selected(table, value_of(index), axis, table.graph->intern(Result::type.shape)));
  }
}

template <int Axis, bool Each, class Table, class Ids, class Source>
constexpr auto add_indexed(Site site, const Table& x, const Ids& index, const Source& source) {
  using Wrong = IndexingMistake<Axis, Each, Table, Ids>;
  if constexpr (!std::same_as<Wrong, Fine>) {
    return invalid(Wrong{});
  } else if constexpr (!Alike<Indexed<Axis, Each, Table, Ids>, Source>) {
    return invalid(Unlike<Indexed<Axis, Each, Table, Ids>, Source>{});
  } else if constexpr (Table::type.element == ElementType::boolean) {
    return invalid(NeedsNumbers<Shown<Table>>{});
  } else {
    constexpr int axis = axis_in<Table, Axis>;
    const Value table = value_of(x);
    const AtSite at(table.graph, site);
    Value indices = checked_indices(value_of(index), table.extents().extent[axis]);
    if (!Each) indices = spread_indices(as_list(indices), table, axis);
    const Value values = emit_shaped<Regroup>(value_of(source), indices.shape());
    return typename Table::tensor_type(scattered(table, indices, values, axis));
  }
}

template <class T, auto Classes>
struct OneHotShape {
  static constexpr Type infer(const Type& labels) {
    return {element_type<T>, with_inserted(labels.shape, labels.shape.rank, Derived(Classes))};
  }
};

/// Whether each position along `axis` of `like` is the label.
constexpr Value is_label(Value labels, Value like, int axis) {
  const Value label = convert(labels, ElementType::int32);
  const Value position = positions(like, axis_bit(axis), ElementType::int32);
  return compare<Equal>(position, insert_axes(label, axis_bit(axis)));
}

constexpr Value Gather::gradient(const Backward& back, int) {
  return scattered(zeros_like(back[0]), back[1], back.gradient,
                   static_cast<int>(back.result.node().attribute));
}

constexpr Value ScatterAdd::gradient(const Backward& back, int operand) {
  if (operand == 2) return back.gradient;
  return gathered(back.gradient, back[0], static_cast<int>(back.result.node().attribute));
}

}  // namespace detail

// A run with an index out of range throws.

/// Along axis 1, `result[i][j] = x[i][index[i][j]]`.
template <int Axis, detail::Operand X, detail::Operand Ids>
constexpr auto gather(const X& x, const Ids& index, detail::Caller caller = {}) {
  return detail::read_indexed<Axis, true>(caller, x, index);
}

/// Along axis 0, `result[i][j] = x[index[i]][j]`. The axes of `index` take the place of `Axis`.
template <int Axis, detail::Operand X, detail::Operand Ids>
constexpr auto index_select(const X& x, const Ids& index, detail::Caller caller = {}) {
  return detail::read_indexed<Axis, false>(caller, x, index);
}

/// `x`, with each element of `source` added where `gather` would read it.
template <int Axis, detail::Operand X, detail::Operand Ids, detail::Operand Source>
constexpr auto scatter_add(const X& x, const Ids& index, const Source& source,
                           detail::Caller caller = {}) {
  return detail::add_indexed<Axis, true>(caller, x, index, source);
}

/// `x`, with each element of `source` added where `index_select` would read it.
template <int Axis, detail::Operand X, detail::Operand Ids, detail::Operand Source>
constexpr auto index_add(const X& x, const Ids& index, const Source& source,
                         detail::Caller caller = {}) {
  return detail::add_indexed<Axis, false>(caller, x, index, source);
}

/// A new last axis, with 1 at each label and 0 elsewhere.
template <auto Classes, class T = float, detail::Operand Labels>
constexpr auto one_hot(const Labels& labels, detail::Caller caller = {}) {
  if constexpr (!detail::Indices<Labels>) {
    return detail::invalid(detail::NoIndices<Labels>{});
  } else if constexpr (!detail::Declarable<T, Classes>) {
    return detail::invalid(detail::Undeclarable<T, Classes>{});
  } else if constexpr (Labels::rank == detail::max_rank) {
    return detail::invalid(detail::TooManyAxes<detail::Shown<Labels>>{});
  } else {
    using Result = detail::ResultOf<detail::OneHotShape<T, Classes>, Labels>;
    detail::Recorder* graph = value_of(labels).graph;
    const detail::AtSite at(graph, caller);
    const detail::Value like =
        detail::iota(graph, ElementType::int32, graph->intern(Result::type.shape));
    const detail::Value checked =
        detail::checked_indices<detail::CheckLabel>(value_of(labels), like.extents().last());
    return Result(
        detail::convert(detail::is_label(checked, like, Labels::rank), detail::element_type<T>));
  }
}

}  // namespace tenon
