// The graph as data: a flat array of nodes, each after its operands.
#pragma once

#include <cstdint>
#include <tenon/core/element.hpp>
#include <tenon/core/list.hpp>
#include <tenon/core/shape.hpp>
#include <tenon/core/site.hpp>
#include <tenon/graph/attributes.hpp>

namespace tenon::detail {

/// How passes treat an op. The order matters to the predicates below, and to the few loops over
/// all nodes that spell out a range: a call costs two steps of constant evaluation.
enum class Kind : std::uint8_t {
  none,
  // Sources: they have no operands.
  input,
  variable,
  output,
  buffer,
  literal,
  size,
  iota,
  // Views: index maps over their first operand.
  axes,
  reshape,
  slice,
  element,
  // Computed by kernels.
  map,
  matmul,
  convolution,
  pooling,
  reduce,
  routine,  // a whole algorithm, from memory to memory
  // Regions. A body lies between its `loop` node and its `scan` node.
  loop,
  carry,
  scan,
  scan_result,
  // Effects.
  assign,
  write,
  scatter,
  check,
  guard,
  requirement,
  offer,
  await,
  probe,
  // Replaced by passes.
  part,
  assemble,
  by_mode,
  forward,
  custom,
  gradient,
  minimize,
  stage,
};

constexpr bool is_view(Kind kind) { return kind >= Kind::axes && kind <= Kind::element; }
constexpr bool is_computed(Kind kind) { return kind >= Kind::map && kind <= Kind::routine; }
/// Its kernel reads its operands as it likes, and hands each result to the maps that follow.
constexpr bool takes_epilogue(Kind kind) { return kind >= Kind::matmul && kind <= Kind::pooling; }
/// Its kernel reads only the element of each operand that it is working on.
constexpr bool reads_in_step(Kind kind) { return kind == Kind::map || kind == Kind::reduce; }
/// Of nodes that have a kernel: its result goes to memory, and nothing follows it in that kernel.
constexpr bool ends_kernel(Kind kind) { return kind >= Kind::reduce; }
/// Kernels compute these where they need them.
constexpr bool has_no_memory(Kind kind) { return kind >= Kind::literal && kind <= Kind::iota; }

struct Value;
struct Backward;
struct Rewrite;
struct Update;

/// An op as passes see it. `info<Op>` makes it from the op's type.
struct OpInfo {
  std::uint32_t id;  // Compare ops by this: GCC's UBSan can't compare addresses at compile time.
  const char* name;
  Kind kind;
  bool selects;
  bool linear;
  bool foreign;
  Value (*gradient)(const Backward&, int operand);
  int (*simplify)(Rewrite&);
  void (*update)(Update&, Value stage);
};

/// Node 0 of every graph is a placeholder, so that 0 can mean "no node" and "no region".
struct Node {
  const OpInfo* op;
  Kind kind;
  ElementType type;
  int shape;   // in the table of shapes, where 0 is a scalar
  int first;   // the first operand, in the pool
  int count;   // of operands
  int region;  // the `loop` node of the innermost body around this node
  int scope;   // in the table of scopes, where 0 is the whole graph
  /// What the node stems from. In the expanded graph, that is the node whose gradient rule made it,
  /// `from_optimizer` or 0. In a run, it is a node of the expanded graph.
  int origin;
  Site site;
  std::int64_t attribute;  // its meaning is the op's
};

inline constexpr int from_optimizer = -1;

/// A mistake that types can't show. It is found as a value, and reported by Model.
enum class Problem : std::uint8_t {
  repeated_name,
  shared_differs,
  no_parameter,
  no_gradient,
  not_assignable,
  two_writes,
  leaves_scan,
  unknown_scope,
  scopes_differ,
  sparse_rows,
  unwrapped_optimizer,
  out_of_range,
};

struct Mistake {
  Problem problem;
  int entry;            // the named thing concerned, or -1
  const char* subject;  // what is concerned otherwise
  Site site;
};

/// `List` is Vec while a pass writes, and Span once it is done.
template <template <class> class List>
struct CodeOf {
  List<Node> nodes;
  List<int> operands;
  List<Mistake> mistakes;

  template <class Visitor>
  constexpr auto with_lists(Visitor visitor) {
    return visitor(nodes, operands, mistakes);
  }

  constexpr int operand(int node, int position) const {
    return operands.data[nodes.data[node].first + position];
  }

  /// The node behind any views. Calling `is_view` would nearly double the steps that this takes.
  constexpr int storage(int id) const {
    while (nodes.data[id].kind >= Kind::axes && nodes.data[id].kind <= Kind::element)
      id = operands.data[nodes.data[id].first];
    return id;
  }

  /// The node that closes the region which `loop` opens.
  constexpr int scan_of(int loop) const {
    int id = loop;
    while (nodes.data[id].kind != Kind::scan || operand(id, 0) != loop) ++id;
    return id;
  }
};

using Code = CodeOf<Span>;

/// Where new nodes come from.
struct Provenance {
  Site site;
  int scope;
  int origin;
};

/// Appends nodes.
struct CodeBuilder : CodeOf<Vec> {
  // These go into new nodes.
  int region = 0;
  int scope_id = 0;
  int origin = 0;
  Site site{};

  constexpr explicit CodeBuilder(int expected_nodes = 64) {
    nodes.reserve(expected_nodes);
    operands.reserve(2 * expected_nodes);
    nodes.push({});
  }

  constexpr int add(const OpInfo& op, ElementType type, int shape, std::int64_t attribute = 0,
                    int a = 0, int b = 0, int c = 0) {
    if (operands.size + 3 > operands.capacity) operands.reserve(4 * operands.capacity + 16);
    const int first = operands.size;
    if (a != 0) operands.data[operands.size++] = a;
    if (b != 0) operands.data[operands.size++] = b;
    if (c != 0) operands.data[operands.size++] = c;
    if (nodes.size == nodes.capacity) nodes.reserve(4 * nodes.size);
    nodes.data[nodes.size] = {&op,    op.kind,  type,   shape, first,    operands.size - first,
                              region, scope_id, origin, site,  attribute};
    return nodes.size++;
  }

  /// Gives the newest node one more operand.
  constexpr void attach(int node) {
    operands.push(node);
    ++nodes.data[nodes.size - 1].count;
  }

  /// Appends `node`, whose operands are at the end of the pool from `first` on. It opens or closes
  /// a region if the node does.
  constexpr int place(Node node, int first) {
    node.first = first;
    node.count = operands.size - first;
    if (node.kind == Kind::scan) region = nodes.data[region].region;
    node.region = region;
    if (node.kind == Kind::loop) region = nodes.size;
    return nodes.push(node);
  }

  /// Appends `node` with the operands in `list`.
  constexpr int append(const Node& node, const Vec<int>& list) {
    const int first = operands.size;
    for (int k = 0; k < list.size; ++k) operands.push(list.data[k]);
    return place(node, first);
  }

  /// Appends a node of `source`, with its operands renamed.
  template <template <class> class List>
  constexpr int copy(const CodeOf<List>& source, int id, const int* renamed) {
    const Node node = source.nodes.data[id];
    const int first = operands.size;
    for (int k = 0; k < node.count; ++k)
      operands.push(renamed[source.operands.data[node.first + k]]);
    return place(node, first);
  }

  constexpr Provenance provenance() const { return {site, scope_id, origin}; }

  /// Makes new nodes come from the same place as a Node, or from an earlier Provenance.
  constexpr void follow(const auto& source) {
    site = source.site;
    scope_id = source.scope;
    origin = source.origin;
  }

  constexpr void report(Problem problem, int entry, const char* subject = "") {
    mistakes.push({problem, entry, subject, site});
  }
};

}  // namespace tenon::detail
