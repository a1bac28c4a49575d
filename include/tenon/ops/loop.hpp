// The nodes of a loop. Its body is a region: the nodes between a Loop and its Scan.
#pragma once

#include <tenon/ops/index.hpp>

namespace tenon::detail {

/// Opens a region. Its shape is [steps], and its attribute is a LoopTraits.
struct Loop : Primitive {
  static constexpr const char* name = "loop";
  static constexpr Kind kind = Kind::loop;
};

/// A value that one step hands to the next. Operands: the loop and, unless it is 0, the first
/// value.
struct Carry : Primitive {
  static constexpr const char* name = "carry";
  static constexpr Kind kind = Kind::carry;
};

/// The current step's part of a sequence. Operands: the sequence and the loop.
struct StepOf : Primitive {
  static constexpr const char* name = "step_of";
  static constexpr Kind kind = Kind::element;
};

/// The same for a loop over blocks, with the first axis kept. The last block may be shorter.
struct BlockOf : StepOf {
  static constexpr const char* name = "block_of";
};

/// Skips the rest of a step unless its first operand holds; the second is the loop. A step that is
/// skipped leaves the carries as they are, and stacks zeros. If the attribute is 1, all later steps
/// are skipped too.
struct Guard : Primitive {
  static constexpr const char* name = "guard";
  static constexpr Kind kind = Kind::guard;
};

/// Closes a region. Operands: the loop, then each carry followed by its next value.
struct Scan : Primitive {
  static constexpr const char* name = "scan";
  static constexpr Kind kind = Kind::scan;
};

// The results of a scan. Operands: the scan, and a node of its body.

/// A carry after the last step.
struct Final : Primitive {
  static constexpr const char* name = "final";
  static constexpr Kind kind = Kind::scan_result;
};

/// The node at every step, along a new first axis.
struct Stacked : Final {
  static constexpr const char* name = "stacked";
};

/// The node's blocks, end to end along their first axis.
struct Rejoined : Final {
  static constexpr const char* name = "rejoined";
};

/// The node's sum over all steps.
struct Totalled : Final {
  static constexpr const char* name = "totalled";
};

constexpr LoopTraits traits_of(Value loop) { return LoopTraits::of(loop.node().attribute); }

constexpr Value open_loop(Recorder* graph, Index steps, LoopTraits traits) {
  const int shape = graph->intern(Extents{1, {steps}});
  graph->region = graph->add(info<Loop>, ElementType::boolean, shape, traits.bits());
  return {graph, graph->region};
}

/// A loop that takes `whole` positions a block at a time. `limit` is as in Dimension.
constexpr Value open_blocks(Recorder* graph, Index whole, Index limit, bool backwards) {
  const int block = graph->cut_into_blocks(whole, limit);
  return open_loop(graph, graph->extent_of(block + 1), {backwards, false, block});
}

constexpr Index block_extent(Value blocks) {
  return blocks.graph->extent_of(traits_of(blocks).block);
}

/// `pairs` holds each carry followed by its next value.
constexpr Value close_loop(Value loop, Span<int> pairs) {
  Recorder* graph = loop.graph;
  graph->region = loop.node().region;
  const int scan = graph->add(info<Scan>, ElementType::boolean, loop.shape(), 0, loop.id);
  for (const int node : pairs) graph->attach(node);
  return {graph, scan};
}

/// Adds a node of two operands, with the element type of `like`.
template <PrimitiveOp Op>
constexpr Value emit_like(Value like, const Extents& shape, Value a, Value b) {
  return {a.graph, a.graph->add(info<Op>, like.type(), a.graph->intern(shape), 0, a.id, b.id)};
}

/// A carry like `model`. Without `first` it starts as zeros.
constexpr Value open_carry(Value loop, Value model, Value first) {
  return emit_like<Carry>(model, model.extents(), loop, first);
}

constexpr Value step_of(Value sequence, Value loop) {
  return emit_like<StepOf>(sequence, reduced_shape(sequence.extents(), axis_bit(0), false),
                           sequence, loop);
}

constexpr Value block_of(Value sequence, Value blocks) {
  return emit_like<BlockOf>(sequence, with_extent(sequence.extents(), 0, block_extent(blocks)),
                            sequence, blocks);
}

constexpr void guard(Value condition, Value loop, bool stops) {
  loop.graph->add(info<Guard>, ElementType::boolean, 0, stops ? 1 : 0, condition.id, loop.id);
}

constexpr Value final_of(Value scan, Value carry) {
  return emit_like<Final>(carry, carry.extents(), scan, carry);
}

constexpr Value stacked(Value scan, Value node) {
  return emit_like<Stacked>(node, with_inserted(node.extents(), 0, scan.extents().extent[0]), scan,
                            node);
}

constexpr Value rejoined(Value scan, Value block) {
  const Index whole = scan.graph->tables.dimensions[traits_of(scan.operand(0)).block].whole;
  return emit_like<Rejoined>(block, with_extent(block.extents(), 0, whole), scan, block);
}

constexpr Value totalled(Value scan, Value node) {
  return emit_like<Totalled>(node, node.extents(), scan, node);
}

constexpr Value step_numbers(Recorder* graph, Index steps) {
  return iota(graph, ElementType::int64, graph->intern(Extents{1, {steps}}));
}

/// Opens a loop whose body is the user's. Its first node is its element of `numbers`.
constexpr Value open_counted_loop(Value numbers, LoopTraits traits = {}) {
  const Value loop = open_loop(numbers.graph, numbers.extents().extent[0], traits);
  step_of(numbers, loop);
  return loop;
}

/// Within a loop over blocks, it counts from the start of the first block.
constexpr Value step_number(Value counted_loop) {
  return {counted_loop.graph, counted_loop.id + 1};
}

}  // namespace tenon::detail
