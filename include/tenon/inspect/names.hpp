// Gives each node of an expanded graph a name. A name depends on the node's scope, op and
// operands, but not on the order in which a compiler evaluates arguments.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <tenon/compile/stages.hpp>
#include <tuple>
#include <vector>

namespace tenon {

/// What a node is part of.
enum class Pass : std::uint8_t { forward, backward, update };

namespace detail {

/// To the user, a loop over blocks and the one within are one loop. That one gets all the steps.
inline Index steps_as_written(const Code& code, const Tables& tables, int loop) {
  const Node& node = code.nodes[loop];
  if (LoopTraits::of(node.attribute).block >= 0) return 1;
  const int block = node.region == 0 ? -1 : LoopTraits::of(code.nodes[node.region].attribute).block;
  return block < 0 ? tables.shapes[node.shape].extent[0] : tables.dimensions[block].whole;
}

class NamedGraph {
 public:
  /// A name of a node's value, or of a view of it with the axes in another order.
  struct Listed {
    std::string name;
    std::string op;
    int node;
    int like;  // the node whose shape, scope and line it has
    Pass pass;
    Mode mode = Mode::automatic;  // In the other one, it is 0.
  };

  explicit NamedGraph(const Program& program)
      : program_(program), names_(program.code.nodes.size), shown_(program.code.nodes.size) {
    merge_twins();
    name_nodes();
    list_aliases();
  }

  const Program& program() const { return program_; }
  const Node& node(int id) const { return program_.code.nodes[id]; }
  const std::vector<Listed>& listed() const { return listed_; }

  /// The node that stands for this one, which may be the same values in another layout.
  int shown(int id) const {
    while (shown_[id] != id) id = shown_[id];
    return id;
  }
  const std::string& name(int id) const { return names_[shown(id)]; }

  /// For each axis that the user sees of `listed`, the one of its node.
  AxisMap order(const Listed& listed) const {
    const Node& like = node(listed.like);
    const int rank = program_.tables.shapes[like.shape].rank;
    if (listed.like != listed.node && is<Relayout>(like)) return {like.attribute};
    // An optimizer's slot is stored as its parameter is, but has no Relayout.
    const bool reversed = like.kind == Kind::variable &&
                          program_.tables.entries[static_cast<int>(like.attribute)].transposed;
    return reversed ? AxisMap::reversal(rank) : AxisMap::identity(rank);
  }

  /// The node that computes what `id` shows.
  int maker(int id) const {
    while (is<Relayout>(node(id)) || passes_on(id)) id = program_.code.operand(id, 0);
    return id;
  }
  std::string op(int id) const { return node(maker(id)).op->name; }

  Pass pass(int id) const {
    const int origin = node(id).origin;
    if (origin == 0) return Pass::forward;
    return origin == from_optimizer ? Pass::update : Pass::backward;
  }

  /// "block3.fc"
  std::string scope(int index) const {
    if (index == 0) return "";
    const ScopeEntry& entry = program_.tables.scopes[index];
    return within(scope(entry.parent), program_.tables.text(entry.name));
  }

  static std::string within(const std::string& scope, const std::string& name) {
    return scope.empty() ? name : scope + "." + name;
  }

 private:
  struct Key {
    unsigned line;
    int depth;
    std::uint64_t hash;
    int id;
  };

  bool passes_on(int id) const { return is<After>(node(id)) || is<Weighted>(node(id)); }
  /// The user's nodes are all in the loop within a loop over blocks.
  bool lies_between_blocks(int id) const {
    return node(id).region != 0 && LoopTraits::of(node(node(id).region).attribute).block >= 0;
  }
  bool is_named_source(int id) const {
    return node(id).kind == Kind::input || node(id).kind == Kind::variable;
  }

  void merge_twins() {
    for (int id = 1; id < shown_.size; ++id) {
      shown_[id] = id;
      if (!passes_on(id) && !is<Relayout>(node(id))) continue;
      const int inner = shown(program_.code.operand(id, 0));
      if (passes_on(id) || is<Relayout>(node(inner))) {
        shown_[id] = inner;
      } else {
        shown_[inner] = id;
      }
    }
  }

  std::uint64_t own_hash(int id) const {
    const Node& each = node(id);
    if (is_named_source(id)) return program_.tables.entries[static_cast<int>(each.attribute)].hash;
    // Other attributes are indices into tables, whose order varies.
    const bool is_plain = each.kind == Kind::literal || each.kind == Kind::axes ||
                          each.kind == Kind::reduce ||
                          (each.kind == Kind::slice && each.attribute >= 0);
    return hash_text(describe(Type{each.type, program_.tables.formulas(each.shape)}).text) +
           each.op->id + hash_factor * static_cast<std::uint64_t>(is_plain ? each.attribute : 0);
  }

  /// A gradient's nodes are named after the node that it is of, so they come in a later round.
  std::vector<std::vector<Key>> rounds() const {
    Vec<Key> keys(shown_.size);
    Vec<std::size_t> round(shown_.size);
    std::vector<std::vector<Key>> all;
    for (int id = 1; id < keys.size; ++id) {
      Key& key = keys[id] = {node(id).site.line, 0, own_hash(id), id};
      for (int k = 0; k < node(id).count; ++k) {
        const Key& operand = keys[program_.code.operand(id, k)];
        key.depth = std::max(key.depth, operand.depth + 1);
        key.hash = (key.hash ^ operand.hash) * hash_factor + 1;
      }
      round[id] = node(id).origin > 0 ? round[node(id).origin] + 1 : 0;
      all.resize(std::max(all.size(), round[id] + 1));
      if (shown_[id] == id) all[round[id]].push_back(key);
    }
    return all;
  }

  std::string unique(const std::string& wanted) {
    std::string name = wanted;
    while (!taken_.emplace(name, 0).second) name = join(wanted, "_", ++taken_[wanted]);
    return name;
  }

  void name_nodes() {
    const Tables& tables = program_.tables;
    // The user's own names come first, so that they stay as they are.
    for (const Space space : {Space::variables, Space::inputs, Space::results}) {
      for (int i = 0; i < tables.entries.size; ++i) {
        const Entry& entry = tables.entries[i];
        if (space_of(entry.role) != space || entry.role == Role::action) continue;
        if (space == Space::results) {
          outputs_.push_back(
              {unique(tables.name(i)), "output", entry.node, entry.node, pass(maker(entry.node))});
        } else {
          names_[shown(entry.node)] = unique(tables.name(i));
        }
      }
    }
    for (std::vector<Key>& keys : rounds()) {
      std::sort(keys.begin(), keys.end(), [](const Key& a, const Key& b) {
        return std::tie(a.depth, a.hash, a.line, a.id) < std::tie(b.depth, b.hash, b.line, b.id);
      });
      for (const Key& key : keys) {
        if (!names_[key.id].empty()) continue;
        const Node& each = node(key.id);
        names_[key.id] = unique(within(
            each.origin > 0 ? name(each.origin) + ".backward" : scope(each.scope), op(key.id)));
      }
    }
    Vec<bool> is_rule(shown_.size);  // of a custom gradient, as it was traced
    for (int id = 1; id < shown_.size; ++id) {
      if (node(id).kind == Kind::custom)
        std::fill(&is_rule[program_.code.operand(id, 1)], &is_rule[id], true);
    }
    for (int id = 1; id < shown_.size; ++id) {
      if (shown_[id] == id && is_tensor(node(id).kind) && !is_rule[id] && !lies_between_blocks(id))
        listed_.push_back({names_[id], op(id), id, id, pass(id)});
    }
  }

  void list_aliases() {
    listed_.insert(listed_.end(), outputs_.begin(), outputs_.end());
    for (const auto& [id, gradient, mode] : program_.gradients) {
      // What these receive is only a part of the gradient of the node behind them.
      if (is<Relayout>(node(id)) || passes_on(id) || !is_tensor(node(id).kind) ||
          lies_between_blocks(id))
        continue;
      listed_.push_back(
          {unique(name(id) + ".grad"), "gradient", gradient, shown(id), Pass::backward, mode});
      for (const Listed& output : outputs_) {
        if (shown(output.node) != shown(id)) continue;
        listed_.push_back(
            {unique(output.name + ".grad"), "gradient", gradient, shown(id), Pass::backward, mode});
      }
    }
  }

  Program program_;
  Vec<std::string> names_;
  Vec<int> shown_;
  std::map<std::string, int> taken_;
  std::vector<Listed> outputs_;
  std::vector<Listed> listed_;
};

template <class Net>
inline constexpr Program expanded_program = result_of<Expanding<Net>>;

template <class Net>
const NamedGraph& named_graph() {
  static const NamedGraph graph(result_of<Trimmed<Program, expanded_program<Net>>>);
  return graph;
}

}  // namespace detail
}  // namespace tenon
