// A drawing of a graph, in Graphviz's language.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tenon/inspect/nodes.hpp>
#include <tenon/inspect/outline.hpp>
#include <utility>
#include <vector>

namespace tenon {

struct DotOptions {
  /// An output or action: only what its run needs is drawn, gradients included. By default, the
  /// forward pass of all.
  std::string_view result{};
  /// Scopes that are nested deeper than this are each drawn as one box.
  int depth = 16;
};

namespace detail {

class Drawing {
 public:
  Drawing(const NamedGraph& graph, const DotOptions& options)
      : graph_(graph), depth_(options.depth) {
    if (depth_ < 0) fail("a drawing's depth is ", depth_, " but can't be negative");
    const GraphOutline outline(graph, options.result);
    std::vector<std::string> drawn;  // for each of the outline's boxes, the one that stands for it
    for (const GraphOutline::Box& box : outline.boxes())
      drawn.push_back(box.is_output() ? add_output(box.listed->name) : add(box.listed->node));
    for (std::size_t to = 0; to < drawn.size(); ++to) {
      for (const std::size_t from : outline.boxes()[to].sources) {
        if (drawn[from] != drawn[to]) edges_.emplace(drawn[from], drawn[to]);
      }
    }
  }

  std::string text() const {
    std::string out =
        "digraph {\n  fontname=\"sans-serif\";\n  ranksep=0.25;\n"
        "  node [fontname=\"sans-serif\", fontsize=10, shape=box, style=\"rounded,filled\", "
        "fillcolor=white];\n";
    write(root_, "", "  ", out);
    for (const auto& [from, to] : edges_)
      out += join("  ", dot_string(from), " -> ", dot_string(to), ";\n");
    return out + "}\n";
  }

 private:
  struct Cluster {
    std::map<std::string, std::string> boxes;  // the label and other attributes of each
    std::map<std::string, Cluster> inner;
  };

  /// Whatever the text holds, it stays text.
  static std::string dot_string(std::string_view text) {
    std::string out = "\"";
    for (const char letter : text) {
      if (letter == '"' || letter == '\\') out += '\\';
      if (letter == '\n') {
        out += "\\n";
      } else if (letter == '&') {
        out += "&amp;";
      } else {
        out += letter;
      }
    }
    return out + '"';
  }

  std::string add_output(const std::string& name) {
    root_.boxes[name] = join(dot_string(name), ", shape=ellipse, fillcolor=\"#fff2cc\"");
    return name;
  }

  /// Returns the box that stands for the node.
  std::string add(int id) {
    const NodeInfo info = node_info(graph_, id);
    Vec<int> path;  // from the inside
    for (int scope = graph_.node(id).scope; scope != 0;
         scope = graph_.program().tables.scopes[scope].parent)
      path.push(scope);
    Cluster* cluster = &root_;
    for (int level = 0; level < path.size; ++level) {
      const std::string scope = graph_.scope(path[path.size - 1 - level]);
      if (level == depth_) {
        if (info.pass == Pass::forward) {
          cluster->boxes[scope + "."] =
              join(dot_string(join(scope, "\n", info.shape)), ", fillcolor=\"#eeeeee\"");
        }
        return scope + ".";
      }
      cluster = &cluster->inner[scope];
    }
    const char* colour = info.pass == Pass::forward ? "white" : "#f8d7da";
    if (info.op == "variable") colour = "#dae8fc";
    if (info.op == "input") colour = "#d5e8d4";
    const char* rest = rest_of_name(info.name.c_str(), info.scope);
    const std::string own = rest != nullptr && *rest == '.' ? rest + 1 : info.name;
    cluster->boxes[info.name] = join(dot_string(join(own, "\n", info.shape)), ", fillcolor=\"",
                                     colour, "\", tooltip=", dot_string(place(info)));
    return info.name;
  }

  static void write(const Cluster& cluster, const std::string& name, const std::string& indent,
                    std::string& out) {
    for (const auto& [box, attributes] : cluster.boxes)
      out += join(indent, dot_string(box), " [label=", attributes, "];\n");
    for (const auto& [scope, inner] : cluster.inner) {
      out += join(indent, "subgraph ", dot_string("cluster " + scope), " {\n", indent,
                  "  label=", dot_string(scope.substr(name.empty() ? 0 : name.size() + 1)), ";\n");
      write(inner, scope, indent + "  ", out);
      out += indent + "}\n";
    }
  }

  const NamedGraph& graph_;
  int depth_;
  std::set<std::pair<std::string, std::string>> edges_;
  Cluster root_;
};

}  // namespace detail

/// The graph with a frame around each scope, for `dot -Tsvg`.
template <class Net, class D>
std::string to_dot(const Model<Net, D>&, const DotOptions& options = {}) {
  return detail::Drawing(detail::named_graph<Net>(), options).text();
}

}  // namespace tenon
