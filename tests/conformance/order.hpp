// Running sums and ranks.
#pragma once

#include <conformance/comparison.hpp>
#include <conformance/values.hpp>

namespace conformance {

constexpr Value running_sum(Value x, int axis) {
  return detail::emit_shaped<detail::RunningSum>(x, x.shape(), axis);
}

struct RunningSums {
  static constexpr const char* title = "running sums along each axis";

  static constexpr void define(Graph<RunningSums>& g) {
    const Value x = fed(g, "x", ElementType::float32, shape_id<depth, rows, columns>(g));
    for (int axis = 0; axis < 3; ++axis) show({"axis", axis}, running_sum(x, axis));
    show("view", running_sum(detail::flipped(detail::reverse_axes(x), 0), 0));
    show("double", running_sum(fed(g, "doubles", ElementType::float64, x.shape()), 1));
    show("int64", running_sum(fed(g, "longs", ElementType::int64, x.shape()), 2));
    const Value tenths = fed(g, "tenths", x.type(), x.shape());
    show("tenths", running_sum(tenths, 2));
    show("tenths.precise", running_sum(detail::convert(tenths, ElementType::float64), 2));
  }

  static void check(Comparison& on) {
    on.dimensions({"depth", "rows", "columns"});
    on.fill("doubles", integers(-(1 << 30), 1 << 29));
    on.fill("longs", fractions(-1e13L, 4e14L));
    // One running float would be off by more than 1e-4.
    on.fill("tenths", cycle({0.1L}));
    on.allow("tenths", {1e-5});
    on.compare_each({{3, 4, 5},
                     {2, 0, 3},
                     {2, 3, 0},
                     {1, 1, 1},
                     {2, 33, 31},
                     {32, 1, 33},
                     {1, 3, 255},
                     {2, 257, 2},
                     {2, 1, 256},
                     {1, 2, 1025},
                     {1, 1, 20'011}});
    on.fill("x", sprinkled(integers(-3, 3), any_of({not_a_number, infinity, -infinity}), 200));
    on.compare({2, 3, 300});
  }
};

struct Ranks {
  static constexpr const char* title = "ranks keep the order of ties and put NaN above all";

  /// The positions of the first `count` of each row.
  template <class Op>
  static constexpr Value ranked(Value x, Index count) {
    const int shape = x.graph->intern(detail::with_extent(x.extents(), 1, count));
    return {x.graph, x.graph->add(detail::info<Op>, ElementType::int64, shape, 1, x.id)};
  }

  static constexpr void define(Graph<Ranks>& g) {
    using enum ElementType;
    const Value x = fed(g, "float", float32, shape_id<rows, columns>(g));
    const Index all = x.extents().last();
    const Index few = g.tables.shapes[shape_id<depth>(g)].last();
    const Value turned =
        detail::swap_axes(fed(g, "float.turned", float32, shape_id<columns, rows>(g)), 0, 1);
    show("float.descending", ranked<detail::RankGreatest>(x, all));
    show("float.ascending", ranked<detail::RankLeast>(x, all));
    show("float.top", ranked<detail::RankGreatest>(turned, few));
    show("float.bottom", ranked<detail::RankLeast>(detail::flipped(x, 1), few));
    show("double", ranked<detail::RankGreatest>(fed(g, "double", float64, x.shape()), all));
    show("int64", ranked<detail::RankLeast>(fed(g, "int64", int64, x.shape()), all));
    show("int32", ranked<detail::RankGreatest>(fed(g, "int32", int32, x.shape()), all));
    show("uint8", ranked<detail::RankLeast>(fed(g, "uint8", uint8, x.shape()), all));
    show("bool", ranked<detail::RankGreatest>(fed(g, "bool", boolean, x.shape()), few));
  }

  static void check(Comparison& on) {
    const Fill special =
        any_of({not_a_number, -not_a_number, infinity, -infinity, 0.0L, -0.0L, 1, -1});
    on.dimensions({"rows", "columns", "depth"});
    on.fill("float", sprinkled(fractions(-9, 9), special, 3));
    // Neighbours that a narrower type would take for ties.
    on.fill("double", sprinkled(fractions(-1 - 1e-9L, -1 + 1e-9L), special, 3));
    on.fill("int64", sprinkled(integers(-9, 9),
                               any_of({0x1p63L - 1, 0x1p63L - 2, -0x1p63L, 1 - 0x1p63L}), 3));
    on.fill("int32", sprinkled(integers(-9, 9), any_of({0x1p31L - 1, 0x1p31L - 2, -0x1p31L}), 3));
    on.fill("uint8", integers(0, 255));
    on.fill("bool", integers(0, 1));
    on.compare_each({{3, 9, 4},
                     {0, 5, 2},
                     {2, 0, 0},
                     {1, 1, 1},
                     {33, 2, 1},
                     {2, 31, 31},
                     {2, 33, 1},
                     {2, 257, 32},
                     {1, 1024, 3},
                     {2, 1025, 5},
                     {1, 2500, 1100}});
  }
};

template <Device D>
bool add_order(const char* device) {
  return add_comparisons<D, RunningSums, Ranks>(device);
}

}  // namespace conformance
