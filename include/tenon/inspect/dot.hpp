// A drawing of a graph, in Graphviz's language.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tenon/inspect/nodes.hpp>
#include <utility>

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
      : graph_(graph),
        code_(graph.program().code),
        depth_(options.depth),
        drawn_(code_.nodes.size) {
    if (depth_ < 0) fail("a drawing's depth is ", depth_, " but can't be negative");
    const Tables& tables = graph.program().tables;
    const int entry = tables.find(Space::results, std::string(options.result).c_str());
    if (!options.result.empty() && entry < 0)
      fail("the graph has no output or action '", options.result, "'");
    const Vec<bool> needed =
        entry < 0 ? Vec<bool>()
                  : find_needed(graph.program(), {{&entry, 1}, tables.entries[entry].trains});
    for (const NamedGraph::Listed& listed : graph.listed()) {
      const int id = listed.node;
      const bool wanted = entry < 0 ? listed.pass == Pass::forward && !is_setting(id)
                                    : needed[id] || needed[graph.maker(id)];
      if (!wanted || listed.op == "gradient") continue;
      if (listed.op == "output") {
        root_.boxes[listed.name] =
            join(dot_string(listed.name), ", shape=ellipse, fillcolor=\"#fff2cc\"");
        outputs_.emplace(id, listed.name);
      } else if (!has_no_memory(code_.nodes[code_.storage(id)].kind) && !only_reorders(id)) {
        add(id);
      }
    }
  }

  std::string text() const {
    std::set<std::pair<std::string, std::string>> edges;
    const auto connect = [&](int from, const std::string& to) {
      while (only_reorders(from)) from = code_.operand(from, 0);
      const std::string& source = drawn_[graph_.shown(from)];
      if (!source.empty() && source != to) edges.emplace(source, to);
    };
    for (int id = 1; id < drawn_.size; ++id) {
      for (int k = 1; code_.nodes[id].kind == Kind::scan && k < code_.nodes[id].count; k += 2) {
        const std::string& carry = drawn_[code_.operand(id, k)];
        if (!carry.empty()) connect(code_.operand(id, k + 1), carry);
      }
      const int maker = drawn_[id].empty() ? 0 : graph_.maker(id);
      for (int k = 0; k < code_.nodes[maker].count; ++k) {
        const int operand = code_.operand(maker, k);
        connect(code_.nodes[operand].kind == Kind::part ? code_.operand(operand, 0) : operand,
                drawn_[id]);
      }
    }
    for (const auto& [id, name] : outputs_) connect(id, name);

    std::string out =
        "digraph {\n  fontname=\"sans-serif\";\n  ranksep=0.25;\n"
        "  node [fontname=\"sans-serif\", fontsize=10, shape=box, style=\"rounded,filled\", "
        "fillcolor=white];\n";
    write(root_, "", "  ", out);
    for (const auto& [from, to] : edges)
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

  /// Such views mostly serve the layout of the op that follows, and edges pass through them.
  bool only_reorders(int id) const { return code_.nodes[graph_.maker(id)].kind == Kind::axes; }

  bool is_setting(int id) const {
    const Node& node = code_.nodes[graph_.maker(id)];
    return node.kind == Kind::variable &&
           graph_.program().tables.entries[static_cast<int>(node.attribute)].role == Role::training;
  }

  void add(int id) {
    const NodeInfo info = node_info(graph_, id);
    Vec<int> path;  // from the inside
    for (int scope = code_.nodes[id].scope; scope != 0;
         scope = graph_.program().tables.scopes[scope].parent)
      path.push(scope);
    Cluster* cluster = &root_;
    for (int level = 0; level < path.size; ++level) {
      const std::string scope = graph_.scope(path[path.size - 1 - level]);
      if (level == depth_) {
        drawn_[id] = scope + ".";
        if (info.pass != Pass::forward) return;
        cluster->boxes[drawn_[id]] =
            join(dot_string(join(scope, "\n", info.shape)), ", fillcolor=\"#eeeeee\"");
        return;
      }
      cluster = &cluster->inner[scope];
    }
    const char* colour = info.pass == Pass::forward ? "white" : "#f8d7da";
    if (info.op == "variable") colour = "#dae8fc";
    if (info.op == "input") colour = "#d5e8d4";
    const std::string own = lies_in(info.name, info.scope) && info.name != info.scope
                                ? info.name.substr(info.scope.size() + 1)
                                : info.name;
    drawn_[id] = info.name;
    cluster->boxes[info.name] = join(dot_string(join(own, "\n", info.shape)), ", fillcolor=\"",
                                     colour, "\", tooltip=", dot_string(place(info)));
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
  const Code& code_;
  int depth_;
  Vec<std::string> drawn_;  // by node: the box that stands for it
  std::multimap<int, std::string> outputs_;
  Cluster root_;
};

}  // namespace detail

/// The graph with a frame around each scope, for `dot -Tsvg`.
template <class Net, class D>
std::string to_dot(const Model<Net, D>&, const DotOptions& options = {}) {
  return detail::Drawing(detail::named_graph<Net>(), options).text();
}

}  // namespace tenon
