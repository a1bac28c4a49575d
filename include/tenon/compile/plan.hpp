// What the passes leave for the runtime: plain data, with symbolic extents and no addresses.
#pragma once

#include <cstdint>
#include <tenon/compile/strides.hpp>
#include <tenon/graph/tables.hpp>

namespace tenon::detail {

enum class Opcode : std::uint8_t { load, position, given, product, apply, store, yield };

/// One line of a kernel's body. Its value is named by its position in the body.
struct Instruction {
  Opcode code;
  ElementType type;
  Access access;
  int a;  // apply, yield: a value. Otherwise an argument of the kernel.
  int b;  // apply, store: a value. -1 where unused, as is `c`.
  int c;
  std::uint32_t op;

  // Written out, since a defaulted one costs a step of constant evaluation for each member.
  constexpr bool operator==(const Instruction& other) const {
    return code == other.code && type == other.type && access == other.access && a == other.a &&
           b == other.b && c == other.c && op == other.op;
  }
};

inline constexpr Index unknown_extent = -1;

/// A kernel, apart from the memory it works on. Equal ones are listed once.
struct Form {
  Kind kind;  // a computed one; scatters are routines
  ElementType type;
  std::uint32_t op;  // of all but maps and products
  // Of a product: the fixed extents, and the right operand's access along a row.
  Index rows;
  Index depth;
  Index columns;
  Access right;
  int first;  // instruction
  int count;
  std::uint64_t hash;
  bool foreign = false;  // a user's kernel, which may do anything on the host
};

/// A tensor that a kernel reads or writes: a source, a buffer, or a view of an earlier slot.
struct Slot {
  Kind kind;
  ElementType type;
  int shape;
  int source;              // of a view
  std::int64_t attribute;  // as its node's, except that an `element` holds the step of its loop
  // A buffer's lifetime, as inclusive positions.
  int first;
  int last;
  bool is_padded = false;  // a matrix with room for whole panels, in which a device may keep a copy
};

enum class StepKind : std::uint8_t {
  launch,  ///< runs the kernel `target`
  start,   ///< begins to fetch the verdict of the check `target`
  wait,    ///< waits for `count` checks from `first` on, and throws if one failed
  offer,   ///< hands the slot `target` to a sum over ranks, in buckets of `setting` bytes
  await,   ///< waits for the sums of all slots offered
  loop,    ///< enters a loop, or goes past its `repeat` step `target` if the length is 0
  repeat,  ///< goes back to the `loop` step `target`, until the loop is done
  guard,   ///< unless its argument holds, ends a step of the loop `target`, or with `setting` all
  probe,   ///< shows its argument to whoever watches the run
};

/// A kernel's arguments are slots. That of a reduction or a routine has its result first. One that
/// takes an epilogue has its operands first.
struct Step {
  StepKind kind;
  int target;
  int shape;  // that a kernel walks, or [length] of a loop
  int first;  // argument
  int count;
  int column;  // the axis along which a kernel takes vectors, or -1 if all extents are 1
  Axes reduced;
  int origin;  // the node of the expanded graph that it mainly computes, or shows
  /// A routine's axis; where Slides lie in the table of numbers; a loop's LoopTraits; or, plus 1,
  /// the slot in which a product may keep its right operand.
  int setting;
};

/// Data that must lie below the last extent of `shape`.
struct IndexCheck {
  int slot;
  int shape;
  int entry;         // of the input that is checked, or -1
  std::uint32_t op;  // CheckIndex, or one derived from it
  Site site;
};

/// Extents whose product must not be too small.
struct ItemsCheck {
  int shape;
  Axes axes;
  int least;
  Site site;
  bool on_some_rank;  // Then the others may have too few.
};

template <template <class> class List>
struct PlanOf {
  List<Step> steps;
  List<int> arguments;
  List<Slot> slots;
  List<IndexCheck> index_checks;
  List<ItemsCheck> items_checks;
  List<Form> forms;
  List<Instruction> instructions;

  template <class Visitor>
  constexpr auto with_lists(Visitor visitor) {
    return visitor(steps, arguments, slots, index_checks, items_checks, forms, instructions);
  }
};

using Plan = PlanOf<Span>;

/// The named dimensions that must be bound to carry out the plan.
constexpr DimensionSet needed_dimensions(const Plan& plan, const Tables& tables) {
  Vec<bool> used(tables.shapes.size);
  DimensionSet needed = 0;
  for (const Step& step : plan.steps) used.data[step.shape] = true;
  for (const Slot& slot : plan.slots) {
    used.data[slot.kind == Kind::size ? AttributePair::of(slot.attribute).low : slot.shape] = true;
    if (slot.kind != Kind::slice) continue;
    const Index start = Range::of(slot.attribute).start;
    if (start < 0) needed |= tables.symbols.data[~start].dimensions;
  }
  for (const IndexCheck& check : plan.index_checks) used[check.shape] = true;
  for (const ItemsCheck& check : plan.items_checks) used[check.shape] = true;
  for (int shape = 0; shape < used.size; ++shape) {
    if (used[shape]) needed |= tables.dimensions_of(shape);
  }
  return needed;
}

}  // namespace tenon::detail
