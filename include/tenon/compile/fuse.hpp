// Groups nodes into kernels. A group runs at the position of its last node, its root. Going
// backwards, each node joins the earliest group that reads it, if that group walks the same shape.
// In a loop, a map that no such group reads joins the next group instead.
#pragma once

#include <cstdint>
#include <tenon/graph/tables.hpp>
#include <tenon/ops/arithmetic.hpp>

namespace tenon {

/// What a device can do to a matrix product before it stores it.
enum class Epilogues : std::uint8_t { none, bias, any };

namespace detail {

/// Where a node is computed, or a write is made.
struct Placement {
  int group;        // its root, or 0 if the node is dead or needs no kernel
  int next;         // the next node, or the next write, of the group
  int first_node;   // of the group that this node is the root of
  int first_write;  // likewise
  bool stored;      // another group reads the value
  bool indirect;    // the node reads other elements than the one it is working on
};

template <template <class> class List>
struct GroupingOf {
  List<Placement> placements;  // one for each node

  template <class Visitor>
  constexpr auto with_lists(Visitor visitor) {
    return visitor(placements);
  }
};

// These keep a kernel within `max_arguments`, and its values mostly in registers. The cell of a
// loop is better spilled than split.
inline constexpr int max_group_nodes = 24;
inline constexpr int max_cell_nodes = 56;
inline constexpr int max_group_operands = 74;
inline constexpr int max_group_writes = 16;
/// An epilogue sees narrow columns, so a large cell is faster as a kernel of its own.
inline constexpr int max_cell_epilogue = 12;

class Fusion {
 public:
  constexpr Fusion(const Code& code, const Tables& tables, Epilogues epilogues)
      : code_(code), tables_(tables), epilogues_(epilogues) {}

  constexpr GroupingOf<Vec> run() {
    for (int id = code_.nodes.size - 1; id > 0; --id) visit(id);
    place_writes();
    return {static_cast<Vec<Placement>&&>(placements_)};
  }

 private:
  /// Who reads a node. Each is a position, or 0 for nobody.
  struct Readers {
    int earliest;
    int latest;
    int indirect;  // the earliest that reads other elements than the one it is working on
    int write;     // the earliest write of the value
  };

  struct Group {
    int shape;
    int nodes;
    int operands;  // that it reads or stores, at most
    int writes;
    bool has_product;
  };

  constexpr void note(int id, int position, bool indirect) {
    Readers& readers = readers_[id];
    readers = {readers.earliest == 0 || position < readers.earliest ? position : readers.earliest,
               position > readers.latest ? position : readers.latest,
               indirect && (readers.indirect == 0 || position < readers.indirect)
                   ? position
                   : readers.indirect,
               readers.write};
  }

  constexpr void visit(int id) {
    const Node& node = code_.nodes.data[id];
    if (node.count == 0) return;
    const int* operands = code_.operands.data + node.first;
    const Readers& readers = readers_.data[id];
    if (node.kind == Kind::write) {
      readers_.data[operands[1]].write = id;
    } else if (node.kind >= Kind::scatter && node.kind <= Kind::probe) {
      if (node.kind == Kind::scatter) placements_.data[id] = {id, 0, 0, 0, false, true};
      for (int k = 0; k < node.count; ++k) note(operands[k], id, true);
    } else if (is_computed(node.kind) && (readers.earliest != 0 || readers.write != 0)) {
      const bool is_last = ends_kernel(node.kind);
      int root = !is_last && can_join(id, readers.earliest) ? readers.earliest : id;
      // A cell has several results, which share most of their work.
      if (node.region != 0 && root == id && node.kind == Kind::map &&
          (readers.earliest == 0 || readers.earliest > next_root_) && can_join(id, next_root_)) {
        root = next_root_;
      }
      Group& group = groups_.data[root];
      if (root == id) {
        next_root_ = id;
        group.shape = node.kind == Kind::reduce ? code_.nodes.data[operands[0]].shape : node.shape;
      }
      ++group.nodes;
      group.operands += node.count + (readers.latest > root || readers.write != 0 ? 1 : 0) -
                        (readers.earliest == root ? 1 : 0);
      const Placement& placement =
          placements_.data[id] = {.group = root,
                                  .next = placements_.data[root].first_node,
                                  .first_node = 0,
                                  .first_write = 0,
                                  .stored = is_last || readers.latest > root,
                                  .indirect = !reads_in_step(node.kind)};
      placements_.data[root].first_node = id;
      group.has_product = group.has_product || (placement.indirect && takes_epilogue(node.kind));
      for (int k = 0; k < node.count; ++k) note(operands[k], root, placement.indirect);
    } else if (readers.earliest != 0 && is_view(node.kind)) {
      note(operands[0], readers.earliest, true);
    }
  }

  constexpr bool can_join(int id, int root) const {
    const Node& node = code_.nodes.data[id];
    const Readers& readers = readers_.data[id];
    const Group& group = groups_.data[root];
    if (root == 0 || readers.indirect == root || (readers.write != 0 && readers.write < root) ||
        group.shape != node.shape ||
        group.nodes == (node.region == 0 ? max_group_nodes : max_cell_nodes) ||
        group.operands >= max_group_operands || code_.nodes.data[root].kind == Kind::routine ||
        code_.nodes.data[root].region != node.region) {
      return false;
    }
    // A value that others read too is better left free to take a product into its own group.
    if (code_.nodes.data[root].kind == Kind::reduce) {
      return node.kind == Kind::map && readers.latest == root && readers.write == 0;
    }
    if (node.region != 0 && group.nodes >= max_cell_epilogue &&
        (group.has_product || node.kind != Kind::map))
      return false;
    if (epilogues_ == Epilogues::any) return node.kind == Kind::map || !group.has_product;
    if (node.kind == Kind::map) return !group.has_product;
    return epilogues_ == Epilogues::bias && group.nodes == 1 && node.kind == Kind::matmul &&
           adds_bias(root, id);
  }

  constexpr bool adds_bias(int root, int product) const {
    if (!is<Add>(code_.nodes[root]) || code_.operand(root, 0) != product) return false;
    const Extents& bias = tables_.shapes[code_.nodes[code_.operand(root, 1)].shape];
    return code_.operand(root, 1) != product && bias.rank == 1 &&
           bias.last() == tables_.shapes[code_.nodes[root].shape].last();
  }

  /// A write is made by the kernel that computes the value, in place, if nothing still needs the
  /// old value and no check can still fail. Otherwise it is a copy, at its own position.
  constexpr void place_writes() {
    struct Touches {
      int latest;
      int latest_indirect;
    };
    Vec<Touches> touches(code_.nodes.size);
    int last_check = 0;
    bool has_offered = false;
    for (int id = 1; id < code_.nodes.size; ++id) {
      const Node& node = code_.nodes.data[id];
      const int* operands = code_.operands.data + node.first;
      if (const int position = placements_.data[id].group; position != 0) {
        if (node.op->foreign) last_check = id;
        for (int k = 0; k < node.count; ++k) {
          if (placements_.data[operands[k]].group != 0) continue;
          const int memory = code_.storage(operands[k]);
          Touches& touched = touches.data[memory];
          touched.latest = position > touched.latest ? position : touched.latest;
          if ((memory != operands[k] || placements_.data[id].indirect) &&
              position > touched.latest_indirect) {
            touched.latest_indirect = position;
          }
        }
      } else if (node.kind == Kind::check || node.kind == Kind::probe) {
        last_check = id;
        if (node.kind == Kind::probe) touches.data[code_.storage(operands[0])] = {id, id};
      } else if (node.kind == Kind::offer) {
        // The first is where a rank learns that another has failed.
        if (!std::exchange(has_offered, true)) last_check = id;
      } else if (node.kind == Kind::guard) {
        touches.data[node.region].latest = id;
        touches.data[code_.storage(operands[0])] = {id, id};
      } else if (node.kind == Kind::write) {
        const int memory = code_.storage(operands[0]);
        Touches& touched = touches.data[memory];
        int root = placements_.data[operands[1]].group;
        const bool is_early =
            node.attribute == 0 && (root < touched.latest || root <= touched.latest_indirect);
        const int guard = touches.data[node.region].latest;
        if (is_early || root < guard ||
            (root < last_check && code_.nodes.data[memory].kind != Kind::buffer) ||
            ends_kernel(code_.nodes.data[root].kind) ||
            groups_.data[root].writes == max_group_writes) {
          placements_.data[operands[1]].stored = true;
          root = id;
        }
        if (root >= touched.latest) touched = {root, root};
        ++groups_.data[root].writes;
        placements_.data[id].group = root;
        placements_.data[id].next = placements_.data[root].first_write;
        placements_.data[root].first_write = id;
      }
    }
  }

  Code code_;
  Tables tables_;
  Epilogues epilogues_;
  Vec<Placement> placements_{code_.nodes.size};
  Vec<Readers> readers_{code_.nodes.size};
  Vec<Group> groups_{code_.nodes.size};
  int next_root_ = 0;  // the first after the node that is being visited
};

constexpr GroupingOf<Vec> fuse(const Code& code, const Tables& tables, Epilogues epilogues) {
  stop_speculation();
  return Fusion(code, tables, epilogues).run();
}

}  // namespace detail
}  // namespace tenon
