// Chooses the nodes and edges that a picture of a graph shows.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <tenon/inspect/names.hpp>
#include <vector>

namespace tenon::detail {

class GraphOutline {
 public:
  /// A tensor or an output.
  struct Box {
    const NamedGraph::Listed* listed;
    std::vector<std::size_t> sources;  // other boxes, in the order of the operands

    bool is_output() const { return listed->op == "output"; }
  };

  /// All that a run of `result` needs or, if that is empty, the forward pass.
  GraphOutline(const NamedGraph& graph, std::string_view result)
      : graph_(graph), code_(graph.program().code), box_of_(code_.nodes.size) {
    choose_boxes(result);
    connect_boxes();
  }

  const std::vector<Box>& boxes() const { return boxes_; }

 private:
  void choose_boxes(std::string_view result) {
    const Tables& tables = graph_.program().tables;
    const int entry = tables.find(Space::results, std::string(result).c_str());
    if (!result.empty() && entry < 0) fail("the graph has no output or action '", result, "'");
    const Vec<bool> needed =
        entry < 0 ? Vec<bool>()
                  : find_needed(graph_.program(), {{&entry, 1}, tables.entries[entry].trains});
    for (const NamedGraph::Listed& listed : graph_.listed()) {
      const int id = listed.node;
      const bool wanted = entry < 0 ? listed.pass == Pass::forward && !is_setting(id)
                                    : needed[id] || needed[graph_.maker(id)];
      if (!wanted || listed.op == "gradient") continue;
      const Box box{&listed, {}};
      if (!box.is_output()) {
        if (has_no_memory(code_.nodes[code_.storage(id)].kind) || only_reorders(id)) continue;
        box_of_[id] = boxes_.size();
      }
      boxes_.push_back(box);
    }
  }

  void connect_boxes() {
    for (std::size_t box = 0; box < boxes_.size(); ++box) {
      const int id = boxes_[box].listed->node;
      if (boxes_[box].is_output()) {
        connect(id, box);
        continue;
      }
      const int maker = graph_.maker(id);
      for (int k = 0; k < code_.nodes[maker].count; ++k) {
        const int operand = code_.operand(maker, k);
        connect(code_.nodes[operand].kind == Kind::part ? code_.operand(operand, 0) : operand, box);
      }
    }
    for (int id = 1; id < code_.nodes.size; ++id) {
      for (int k = 1; code_.nodes[id].kind == Kind::scan && k < code_.nodes[id].count; k += 2) {
        if (const auto carry = box_of_[code_.operand(id, k)])
          connect(code_.operand(id, k + 1), *carry);
      }
    }
  }

  void connect(int node, std::size_t box) {
    while (only_reorders(node)) node = code_.operand(node, 0);
    const auto source = box_of_[graph_.shown(node)];
    if (source && *source != box) boxes_[box].sources.push_back(*source);
  }

  /// Such views mostly serve the layout of the op that follows, and edges pass through them.
  bool only_reorders(int id) const { return code_.nodes[graph_.maker(id)].kind == Kind::axes; }

  bool is_setting(int id) const {
    const Node& node = code_.nodes[graph_.maker(id)];
    return node.kind == Kind::variable &&
           graph_.program().tables.entries[static_cast<int>(node.attribute)].role == Role::training;
  }

  const NamedGraph& graph_;
  const Code& code_;
  Vec<std::optional<std::size_t>> box_of_;  // by node
  std::vector<Box> boxes_;
};

}  // namespace tenon::detail
