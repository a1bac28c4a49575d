// What a run asks for, and which nodes that takes.
#pragma once

#include <cstdint>
#include <tenon/graph/tables.hpp>

namespace tenon::detail {

/// Which values a run shows to whoever watches it.
enum class Probing : std::uint8_t {
  nothing,
  numerics,    ///< the floating-point values that the run reads and computes
  everything,  ///< all that the feeds allow; the run changes and checks nothing
};

struct Request {
  Span<int> entries;  // outputs and actions; for Probing::everything, the inputs that are fed
  bool training;
  Probing probing = Probing::nothing;
  DimensionSet bound = 0;    // for Probing::everything
  bool either_mode = false;  // what any run needs, in either mode, on one rank or all

  /// Whether the ranks run it together.
  constexpr bool is_parallel(const Tables& tables) const {
    for (const int entry : entries) {
      if (tables.entries[entry].parallel) return true;
    }
    return false;
  }
};

/// Whether a node stands for a tensor, rather than an effect or a part of the graph's structure.
constexpr bool is_tensor(Kind kind) {
  return (kind >= Kind::input && kind <= Kind::routine) || kind == Kind::carry ||
         kind == Kind::scan_result || kind == Kind::scatter ||
         (kind >= Kind::assemble && kind <= Kind::custom);
}

/// Whether Probing::numerics shows such nodes. The others only pass numbers on.
constexpr bool is_probed(Kind kind) {
  return is_computed(kind) || kind == Kind::scatter || kind == Kind::input ||
         kind == Kind::variable;
}

/// The nodes that the inputs of the request allow. A loop is taken whole or not at all.
constexpr Vec<bool> find_possible(const Program& program, const Request& request) {
  const Code& code = program.code;
  Vec<bool> possible(code.nodes.size);
  Vec<bool> fed(program.tables.entries.size);
  for (const int entry : request.entries) fed[entry] = true;
  bool whole_loop = true;
  for (int id = 1; id < code.nodes.size; ++id) {
    const Node& node = code.nodes.data[id];
    const int* operands = code.operands.data + node.first;
    const bool is_structure = node.kind == Kind::loop || node.kind == Kind::scan ||
                              node.kind == Kind::part || node.kind == Kind::guard;
    if (!is_tensor(node.kind) && !is_structure) continue;
    const int sized = node.kind == Kind::size ? AttributePair::of(node.attribute).low : node.shape;
    bool can = (program.tables.dimensions_of(sized) & ~request.bound) == 0 &&
               (node.kind != Kind::input || fed.data[node.attribute]);
    if (node.kind >= Kind::by_mode) {
      can = possible.data[operands[node.kind == Kind::by_mode && !request.training]];
    }
    for (int k = 0; k < node.count && node.kind < Kind::by_mode; ++k)
      can = can && possible.data[operands[k]];
    possible.data[id] = can;
    if (node.region != 0) {
      whole_loop = whole_loop && can;
    } else if (node.kind == Kind::scan) {
      for (int inside = operands[0]; !(whole_loop && can) && inside <= id; ++inside)
        possible.data[inside] = false;
      whole_loop = true;
    }
  }
  return possible;
}

constexpr Vec<bool> find_needed(const Program& program, const Request& request) {
  if (request.probing == Probing::everything) return find_possible(program, request);
  const Code& code = program.code;
  Vec<bool> needed(code.nodes.size);
  Vec<int> next_value(code.nodes.size);  // of a carry
  Vec<int> pending(code.nodes.size);
  int waiting = 0;
  const auto need = [&](int id) {
    if (!needed.data[id]) needed.data[pending.data[waiting++] = id] = true;
  };
  const bool parallel = request.is_parallel(program.tables);
  for (const int entry : request.entries) {
    need(program.tables.entries[entry].node_in(parallel));
    if (request.either_mode) need(program.tables.entries[entry].node);
  }
  while (waiting > 0) {
    const int id = pending.data[--waiting];
    const Node& node = code.nodes.data[id];
    const int* operands = code.operands.data + node.first;
    if (node.kind == Kind::custom || (node.kind == Kind::by_mode && !request.either_mode)) {
      need(operands[node.kind == Kind::by_mode && !request.training]);
      continue;
    }
    if (node.kind == Kind::scan_result) {
      for (int k = 1; k < code.nodes[operands[0]].count; k += 2) {
        next_value[code.operand(operands[0], k)] = code.operand(operands[0], k + 1);
      }
    }
    if (node.kind == Kind::loop && LoopTraits::of(node.attribute).guarded) {
      int guard = id;
      while (code.nodes[guard].kind != Kind::guard || code.nodes[guard].region != id) ++guard;
      need(guard);
    }
    // A scan needs only the carries that its results reach.
    if (node.kind == Kind::carry) need(next_value[id]);
    for (int k = node.kind == Kind::scan ? 0 : node.count - 1; k >= 0; --k) need(operands[k]);
  }
  return needed;
}

}  // namespace tenon::detail
