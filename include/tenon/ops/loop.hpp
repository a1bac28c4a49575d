// The nodes of a loop. Its body is a region: the nodes between a Loop and its Scan.
#pragma once

#include <tenon/ops/index.hpp>

namespace tenon {

/// Opens a region. Its shape is [length], and its attribute is 1 if it runs backwards.
struct Loop : detail::Primitive {
  static constexpr const char* name = "loop";
  static constexpr detail::Kind kind = detail::Kind::loop;
};

/// A value that one step hands to the next. Operands: the loop and, unless it is 0, the first
/// value.
struct Carry : detail::Primitive {
  static constexpr const char* name = "carry";
  static constexpr detail::Kind kind = detail::Kind::carry;
};

/// The current step's part of a sequence. Operands: the sequence and the loop.
struct StepOf : detail::Primitive {
  static constexpr const char* name = "step_of";
  static constexpr detail::Kind kind = detail::Kind::element;
};

/// Closes a region. Operands: the loop, then each carry followed by its next value.
struct Scan : detail::Primitive {
  static constexpr const char* name = "scan";
  static constexpr detail::Kind kind = detail::Kind::scan;
};

/// A result of a scan: a carry after the last step. Operands: the scan and the carry.
struct Final : detail::Primitive {
  static constexpr const char* name = "final";
  static constexpr detail::Kind kind = detail::Kind::scan_result;
};

/// A result of a scan: a node of the body at every step. Operands: the scan and the node.
struct Stacked : detail::Primitive {
  static constexpr const char* name = "stacked";
  static constexpr detail::Kind kind = detail::Kind::scan_result;
};

namespace detail {

constexpr Value open_loop(Recorder* graph, int shape, bool backwards) {
  graph->region = graph->add(info<Loop>, ElementType::boolean, shape, backwards ? 1 : 0);
  return {graph, graph->region};
}

/// `pairs` holds each carry followed by its next value.
constexpr Value close_loop(Value loop, Span<int> pairs) {
  Recorder* graph = loop.graph;
  graph->region = loop.node().region;
  const int scan = graph->add(info<Scan>, ElementType::boolean, loop.shape(), 0, loop.id);
  for (const int node : pairs) graph->attach(node);
  return {graph, scan};
}

/// A carry like `model`. Without `first` it starts as zeros.
constexpr Value open_carry(Value loop, Value model, Value first) {
  return {loop.graph,
          loop.graph->add(info<Carry>, model.type(), model.shape(), 0, loop.id, first.id)};
}

constexpr Value step_of(Value sequence, Value loop) {
  const int shape = loop.graph->intern(reduced_shape(sequence.extents(), axis_bit(0), false));
  return {loop.graph,
          loop.graph->add(info<StepOf>, sequence.type(), shape, 0, sequence.id, loop.id)};
}

constexpr Value final_of(Value scan, Value carry) {
  return {scan.graph,
          scan.graph->add(info<Final>, carry.type(), carry.shape(), 0, scan.id, carry.id)};
}

constexpr Value stacked(Value scan, Value node) {
  const int shape = scan.graph->intern(with_inserted(node.extents(), 0, scan.extents().extent[0]));
  return {scan.graph, scan.graph->add(info<Stacked>, node.type(), shape, 0, scan.id, node.id)};
}

/// Opens the loop of a user's scan. It starts by recording its step number.
constexpr Value open_counted_loop(Value sequence) {
  Recorder* graph = sequence.graph;
  const Value loop =
      open_loop(graph, graph->intern(Extents{1, {sequence.extents().extent[0]}}), false);
  step_of(iota(graph, ElementType::int64, loop.shape()), loop);
  return loop;
}

constexpr Value step_number(Value counted_loop) {
  return {counted_loop.graph, counted_loop.id + 2};
}

}  // namespace detail
}  // namespace tenon
