// Checks of data, made before a run changes anything.
#pragma once

#include <cstdint>
#include <tenon/ops/reduce.hpp>

namespace tenon::detail {

/// Refuses a run unless its operand, an int64 scalar, is `passed`. Any other value is an index out
/// of range. The attribute is the pair {shape [limit], input's entry + 1}.
struct CheckIndex : Primitive {
  static constexpr const char* name = "check_index";
  static constexpr Kind kind = Kind::check;
  static constexpr std::int64_t passed = Max::identity<std::int64_t>;
};

/// The same, for the labels of classes.
struct CheckLabel : CheckIndex {
  static constexpr const char* name = "check_label";
};

/// The same, for the lengths of sequences. The limit is one more than the longest.
struct CheckLength : CheckIndex {
  static constexpr const char* name = "check_length";
};

/// The same for CTC's blank. A value within the limit is a blank that stands among the labels.
struct CheckBlank : CheckIndex {
  static constexpr const char* name = "check_blank";
};

/// The entry of an input that `x` comes from by a few steps, or -1.
constexpr int source_input(Value x, int steps = 8) {
  const Node node = x.node();
  if (node.kind == Kind::input) return static_cast<int>(node.attribute);
  for (int k = 0; k < node.count && steps > 0; ++k) {
    const Value operand = x.operand(k);
    const bool is_data =
        operand.type() != ElementType::boolean && (k == 0 || node.kind == Kind::map);
    if (const int entry = is_data ? source_input(operand, steps - 1) : -1; entry >= 0) return entry;
  }
  return -1;
}

/// `mask`, which has the leading axes of `x`, in a shape that broadcasts against `x`.
constexpr Value leading_mask(Value mask, Value x) {
  return insert_axes(mask, all_axes(x.rank()) & ~all_axes(mask.rank()));
}

/// `indices` as int64, in a run where each is a position along an axis of this extent.
template <std::derived_from<CheckIndex> Check = CheckIndex>
constexpr Value checked_indices(Value indices, Index extent) {
  Recorder* graph = indices.graph;
  const Value index = convert(indices, ElementType::int64);
  const int axis = graph->intern(Extents{1, {extent}});
  const Value limit = count(graph, ElementType::int64, axis, axis_bit(0));
  const Value passed = literal(index, CheckIndex::passed);
  const Value too_large = select(compare<Less>(index, limit), passed, index);
  const Value negative = emit<Maximum>(index, literal(index, CheckIndex::passed + 1));
  Value wrong = select(compare<Less>(index, literal(index, 0)), negative, too_large);
  // An item that has ended may give any index.
  if (const Value active{graph, graph->active_items};
      active && starts_with(index.extents(), 0, active.extents()))
    wrong = select(leading_mask(active, index), wrong, passed);
  const Value worst = emit_reduce<Max>(wrong, all_axes(indices.rank()), false);
  const AttributePair about{axis, source_input(indices) + 1};
  return after(index, emit_shaped<Check>(worst, 0, about.bits()));
}

/// `lengths` as int64, in a run where each is from 0 to `extent`.
constexpr Value checked_lengths(Value lengths, Index extent) {
  return checked_indices<CheckLength>(lengths, lengths.graph->total(extent, 1));
}

}  // namespace tenon::detail
