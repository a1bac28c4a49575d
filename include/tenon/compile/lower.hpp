// Turns what needs memory of its own (carries, stacked results, padding, assignments) into buffers
// and writes. From here on the order of nodes matters: a read sees the writes before it.
#pragma once

#include <tenon/compile/simplify.hpp>
#include <tenon/compile/strides.hpp>
#include <tenon/ops/cast.hpp>
#include <tenon/ops/random.hpp>
#include <tenon/ops/reshape.hpp>

namespace tenon::detail {

/// Memory in the arena that writes fill.
struct Buffer : Primitive {
  static constexpr const char* name = "buffer";
  static constexpr Kind kind = Kind::buffer;
};

/// Operands: the target, and a value that is computed in the same region.
struct Write : Primitive {
  static constexpr const char* name = "write";
  static constexpr Kind kind = Kind::write;
};

class Lowering {
 public:
  constexpr Lowering(const Code& source, const Tables& tables, bool training)
      : source_(source),
        tables_(tables),
        code_(source.nodes.size + 64),
        renamed_(source.nodes.size),
        counter_entry_(tables.find(Space::variables, random_step_name)),
        training_(training) {}

  constexpr CodeOf<Vec> run() {
    for (int id = 1; id < source_.nodes.size; ++id) {
      const Kind kind = source_.nodes.data[id].kind;
      if (is_computed(kind) || kind == Kind::axes) {
        renamed_.data[id] = code_.copy(source_, id, renamed_.data);
      } else if (renamed_.data[id] == 0) {
        renamed_.data[id] = translate(id);
      }
    }
    if (counter_ != 0 && (training_ || draws_in_training_scope())) advance_counter();
    write_all(assignments_);
    return static_cast<CodeOf<Vec>&&>(code_);
  }

 private:
  struct Pending {
    int target;
    int value;
    Site site;
  };

  constexpr int operand(int id, int position) const {
    return renamed_.data[source_.operand(id, position)];
  }

  constexpr int translate(int id) {
    const Node& node = source_.nodes.data[id];
    code_.site = node.site;
    switch (node.kind) {
      case Kind::assign:
        return assign(operand(id, 0), operand(id, 1));
      case Kind::reshape:
        return code_.add(*node.op, node.type, node.shape, 0, dense(operand(id, 0)));
      case Kind::pad:
        return pad(node, operand(id, 0));
      case Kind::loop:
        return open(id);
      case Kind::scan:
        return close(id);
      case Kind::scan_result:
        return operand(id, 1);  // Stacked results have their buffer by now.
      default:
        break;
    }
    const int copy = code_.copy(source_, id, renamed_.data);
    if (node.kind == Kind::variable && node.attribute == counter_entry_) counter_ = copy;
    return copy;
  }

  constexpr int copy_of(int id) {
    return code_.add(info<Convert>, code_.nodes[id].type, code_.nodes[id].shape, 0, id);
  }

  constexpr int dense(int id) { return is_dense(code_, tables_.shapes, id) ? id : copy_of(id); }

  constexpr int zeros(const Node& like) {
    return code_.add(info<Convert>, like.type, like.shape, 0,
                     code_.add(info<Literal>, like.type, 0));
  }

  /// All values are computed before any is written, so two targets can swap.
  constexpr void write_all(Vec<Pending>& writes) {
    for (Pending& write : writes) {
      code_.site = write.site;
      const Node& value = code_.nodes.data[write.value];
      if (!is_computed(value.kind) || value.region != code_.region)
        write.value = copy_of(write.value);
    }
    for (const Pending& write : writes) {
      code_.site = write.site;
      const Node& target = code_.nodes.data[write.target];
      code_.add(info<Write>, target.type, target.shape, 0, write.target, write.value);
    }
  }

  constexpr int assign(int target, int value) {
    const int entry = static_cast<int>(code_.nodes.data[target].attribute);
    if (assigned_.data[entry]) code_.report(Problem::two_writes, entry);
    assigned_.data[entry] = true;
    assignments_.push({target, value, code_.site});
    return target;
  }

  constexpr bool draws_in_training_scope() const {
    for (const Node& node : source_.nodes) {
      if (node.attribute == 1 && is<Uniform>(node)) return true;
    }
    return false;
  }

  constexpr void advance_counter() {
    const int one = code_.add(info<Literal>, ElementType::int64, 0, 1);
    assign(counter_, code_.add(info<Add>, ElementType::int64, 0, 0, counter_, one));
  }

  constexpr int pad(const Node& node, int value) {
    const int buffer = code_.add(info<Buffer>, node.type, node.shape);
    const int window =
        code_.add(info<Cut>, node.type, code_.nodes[value].shape, node.attribute, buffer);
    Vec<Pending> writes;
    writes.push({buffer, zeros(node), node.site});
    writes.push({window, value, node.site});
    write_all(writes);
    return buffer;
  }

  constexpr Vec<int> stacked_results(int scan) const {
    Vec<int> results;
    for (int id = scan + 1; id < source_.nodes.size; ++id) {
      const Node& node = source_.nodes.data[id];
      if (node.kind == Kind::scan_result && is<Stacked>(node) && source_.operand(id, 0) == scan) {
        results.push(id);
      }
    }
    return results;
  }

  constexpr int open(int loop) {
    int scan = loop;
    while (source_.nodes[scan].kind != Kind::scan || source_.operand(scan, 0) != loop) ++scan;
    Vec<Pending> writes;
    for (int k = 1; k < source_.nodes[scan].count; k += 2) {
      const int carry = source_.operand(scan, k);
      const Node& node = source_.nodes[carry];
      renamed_[carry] = code_.add(info<Buffer>, node.type, node.shape);
      writes.push({renamed_[carry], node.count > 1 ? operand(carry, 1) : zeros(node), node.site});
    }
    write_all(writes);
    for (const int id : stacked_results(scan)) {
      renamed_[id] = code_.add(info<Buffer>, source_.nodes[id].type, source_.nodes[id].shape);
    }
    return code_.copy(source_, loop, renamed_.data);
  }

  /// Leaves the pair {backwards, the closing node} as the loop's attribute.
  constexpr int close(int scan) {
    const Node& node = source_.nodes[scan];
    const int loop = operand(scan, 0);
    Vec<Pending> writes;
    for (const int id : stacked_results(scan)) {
      const Node value = code_.nodes[operand(id, 1)];
      const int part = code_.add(info<StepOf>, value.type, value.shape, 0, renamed_[id], loop);
      writes.push({part, operand(id, 1), node.site});
    }
    for (int k = 1; k < node.count; k += 2) {
      writes.push({operand(scan, k), operand(scan, k + 1), node.site});
    }
    write_all(writes);
    const int closing = code_.place(node, code_.operands.push(loop));
    std::int64_t& attribute = code_.nodes[loop].attribute;
    attribute = AttributePair{static_cast<int>(attribute), closing}.bits();
    return closing;
  }

  Code source_;
  Tables tables_;
  CodeBuilder code_;
  Vec<int> renamed_;
  Vec<Pending> assignments_;
  Vec<bool> assigned_{tables_.entries.size};
  int counter_entry_;
  bool training_;
  int counter_ = 0;
};

constexpr CodeOf<Vec> lower(const Code& code, const Tables& tables, bool training) {
  stop_speculation();
  return Lowering(code, tables, training).run();
}

}  // namespace tenon::detail
