// The list of a graph's nodes.
#pragma once

#include <ostream>
#include <string>
#include <string_view>
#include <tenon/inspect/names.hpp>
#include <tenon/runtime/model.hpp>
#include <vector>

namespace tenon {

struct NodeInfo {
  std::string name;
  std::string op;
  std::string scope;
  Pass pass;
  ElementType element;
  std::string shape;  ///< "[batch, 10]"
  /// The user's code that made it or, for a gradient, the node that it is of.
  std::string file;
  unsigned line;
};

/// What is left out matches every node.
struct NodeFilter {
  std::string_view scope{};  ///< with the scopes inside it
  unsigned line = 0;
  std::string_view file{};  ///< the end of its path
};

namespace detail {

inline Formulas shape_as_seen(const NamedGraph& graph, const NamedGraph::Listed& listed) {
  const Formulas stored = graph.program().tables.formulas(graph.node(listed.node).shape);
  return graph.order(listed).apply(stored, stored.rank);
}

inline NodeInfo node_info(const NamedGraph& graph, const NamedGraph::Listed& listed) {
  const Node& like = graph.node(listed.like);
  return {listed.name,
          listed.op,
          graph.scope(like.scope),
          listed.pass,
          like.type,
          std::string(describe(shape_as_seen(graph, listed)).view()),
          like.site.line == 0 ? "" : like.site.file,
          like.site.line};
}

inline NodeInfo node_info(const NamedGraph& graph, int id) {
  return node_info(
      graph, {graph.name(id), graph.op(id), graph.shown(id), graph.shown(id), graph.pass(id)});
}

inline bool matches(const NodeInfo& node, const NodeFilter& filter) {
  return (filter.scope.empty() || rest_of_name(node.scope.c_str(), filter.scope) != nullptr) &&
         (filter.line == 0 || node.line == filter.line) &&
         (filter.file.empty() || node.file == filter.file ||
          node.file.ends_with(join("/", filter.file)));
}

/// "model.cpp:12"
inline std::string place(const NodeInfo& node) {
  return std::string(describe(Site{node.file.c_str(), node.line}).view());
}

constexpr const char* pass_name(Pass pass) {
  constexpr const char* names[] = {"forward", "backward", "update"};
  return names[static_cast<int>(pass)];
}

}  // namespace detail

/// The graph's tensors in order, with those that differentiation and optimizers made. Then come the
/// outputs, and `NAME.grad` for each node that has a gradient.
template <class Net, class D>
std::vector<NodeInfo> nodes(const Model<Net, D>&, const NodeFilter& filter = {}) {
  const detail::NamedGraph& graph = detail::named_graph<Net>();
  std::vector<NodeInfo> found;
  for (const auto& listed : graph.listed()) {
    if (NodeInfo node = detail::node_info(graph, listed); detail::matches(node, filter))
      found.push_back(std::move(node));
  }
  return found;
}

/// "fc.add: float[batch, 10] at model.cpp:12"
inline std::ostream& operator<<(std::ostream& out, const NodeInfo& node) {
  return out << node.name << ": " << detail::element_name(node.element) << node.shape << " at "
             << detail::place(node);
}

}  // namespace tenon
