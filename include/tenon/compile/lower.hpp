// Turns what needs memory of its own (carries, stacked results, joined parts, assignments) into
// buffers and writes. From here on the order of nodes matters: a read sees the writes before it.
#pragma once

#include <algorithm>
#include <tenon/compile/simplify.hpp>
#include <tenon/compile/strides.hpp>
#include <tenon/ops/cast.hpp>
#include <tenon/ops/gather.hpp>
#include <tenon/ops/loop.hpp>
#include <tenon/ops/random.hpp>
#include <tenon/ops/slice.hpp>

namespace tenon::detail {

/// Memory in the arena that writes fill.
struct Buffer : Primitive {
  static constexpr const char* name = "buffer";
  static constexpr Kind kind = Kind::buffer;
};

/// Operands: the target, and a value that is computed in the same region. The attribute is 1 if
/// nothing earlier in this step touches the same elements.
struct Write : Primitive {
  static constexpr const char* name = "write";
  static constexpr Kind kind = Kind::write;
};

/// Hands its operand, a buffer, to a sum over ranks. The attribute is that of the AllReduce.
struct Offer : Primitive {
  static constexpr const char* name = "offer";
  static constexpr Kind kind = Kind::offer;
};

/// After it, its operand holds that sum.
struct Await : Primitive {
  static constexpr const char* name = "await";
  static constexpr Kind kind = Kind::await;
};

/// Whether a run that reads the random counter adds 1 to it.
constexpr bool advances_random_step(const Code& code, bool training) {
  if (training) return true;
  for (const Node& node : code.nodes) {
    if (node.attribute == 1 && is<Uniform>(node)) return true;
  }
  return false;
}

class Lowering {
 public:
  constexpr Lowering(const Code& source, const Tables& tables, const Request& request)
      : source_(source),
        tables_(tables),
        code_(source.nodes.size + 64),
        renamed_(source.nodes.size),
        counter_entry_(request.probing == Probing::everything
                           ? -1
                           : tables.find(Space::variables, random_step_name)),
        training_(request.training) {
    if (request.is_parallel(tables)) list_sums();
  }

  constexpr CodeOf<Vec> run() {
    int outputs_end = end_of_outputs();
    for (int id = 1; id < source_.nodes.size; ++id) {
      if (id >= outputs_end && code_.region == 0 && source_.nodes.data[id].region == 0) {
        write_outputs();
        outputs_end = source_.nodes.size;
      }
      if (id >= next_offer_ && code_.region == 0) offer_what_precedes(id);
      const Kind kind = source_.nodes.data[id].kind;
      if (kind == Kind::map || kind == Kind::axes || kind == Kind::reduce) {
        renamed_.data[id] = code_.copy(source_, id, renamed_.data);
      } else if (renamed_.data[id] == 0 || kind == Kind::forward) {
        renamed_.data[id] = translate(id);
      }
    }
    if (counter_ != 0 && advances_random_step(source_, training_)) advance_counter();
    write_all(assignments_);
    for (const int id : row_assignments_) {
      code_.follow(source_.nodes[id]);
      scatter(info<ScatterPut>, 0, operand(id, 2), operand(id, 1), operand(id, 0));
    }
    return static_cast<CodeOf<Vec>&&>(code_);
  }

 private:
  struct Pending {
    int target;
    int value;
    int cause;  // in the source
    bool is_first_touch = false;
  };

  /// A result that a loop builds up.
  struct Collected {
    int result;  // in the source
    int part;    // what each step writes
    bool is_in_place;
  };

  struct Uses {
    int readers;
    int last_guard;  // of a loop
  };

  /// Each AllReduce, the one whose operand comes last first.
  constexpr void list_sums() {
    for (int id = 1; id < source_.nodes.size; ++id) {
      if (source_.nodes.data[id].kind != Kind::forward) continue;
      if (sums_.size == 0) next_offer_ = id;
      sums_.push(id);
    }
    std::sort(sums_.begin(), sums_.end(),
              [&](int a, int b) { return source_.operand(a, 0) > source_.operand(b, 0); });
  }

  /// A gradient sets out as soon as it is known, and travels while the others are computed.
  constexpr void offer_what_precedes(int position) {
    for (; sums_.size > 0 && source_.operand(sums_[sums_.size - 1], 0) < position; --sums_.size) {
      const int id = sums_[sums_.size - 1];
      const Node& node = source_.nodes[id];
      code_.follow(node);
      renamed_[id] = code_.add(info<Buffer>, node.type, node.shape);
      Vec<Pending> writes;
      writes.push({renamed_[id], operand(id, 0), id, true});
      write_all(writes);
      code_.add(info<Offer>, node.type, node.shape, node.attribute, renamed_[id]);
    }
    next_offer_ =
        sums_.size == 0 ? source_.nodes.size : source_.operand(sums_[sums_.size - 1], 0) + 1;
  }

  /// Outputs are written as soon as all are known and nothing can refuse the run, so that a GPU can
  /// hand them over while it does the backward pass.
  constexpr int end_of_outputs() const {
    int last = 0;
    const Node* nodes = source_.nodes.data;
    for (int id = source_.nodes.size - 1; id > last; --id) {
      if (nodes[id].kind == Kind::check || nodes[id].kind == Kind::probe || nodes[id].op->foreign)
        last = id;
      if (nodes[id].kind == Kind::output && source_.operand(id + 1, 1) > last)
        last = source_.operand(id + 1, 1);
    }
    return last + 1;
  }

  /// They are the source's last nodes, each followed by its assignment.
  constexpr void write_outputs() {
    int first = source_.nodes.size;
    while (first > 2 && source_.nodes[first - 2].kind == Kind::output) first -= 2;
    Vec<Pending> writes;
    for (int id = first; id < source_.nodes.size; id += 2) {
      renamed_[id] = renamed_[id + 1] = translate(id);
      writes.push({renamed_[id], operand(id + 1, 1), id + 1});
    }
    write_all(writes);
  }

  constexpr int operand(int id, int position) const {
    return renamed_.data[source_.operand(id, position)];
  }

  constexpr int translate(int id) {
    const Node& node = source_.nodes.data[id];
    code_.follow(node);
    now_ = id;
    switch (node.kind) {
      case Kind::assign:
        return assign(operand(id, 0), operand(id, 1), node.count > 2);
      case Kind::matmul:
      case Kind::convolution:
      case Kind::pooling:
      case Kind::routine:
      case Kind::probe:
      case Kind::guard:
        return with_operands_in_memory(id);
      case Kind::scatter:
        return scatter_to_buffer(id);
      case Kind::gradient:
        code_.report(Problem::no_gradient, -1, "a kernel");
        return zeros(node);
      case Kind::check:  // The verdict is fetched from a buffer of its own.
        if (is_computed(code_.nodes[operand(id, 0)].kind)) break;
        return code_.add(*node.op, node.type, node.shape, node.attribute, copy_of(operand(id, 0)));
      case Kind::reshape:
        return code_.add(*node.op, node.type, node.shape, 0, dense(operand(id, 0)));
      case Kind::forward:  // Only an AllReduce is left.
        code_.add(info<Await>, node.type, node.shape, 0, renamed_[id]);
        return renamed_[id];
      case Kind::part:
        return operand(id, 0);
      case Kind::assemble:
        return assemble(id);
      case Kind::loop:
        return open(id);
      case Kind::scan:
        return close(id);
      case Kind::scan_result:
        return result(id);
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

  constexpr int in_memory(int id) {
    return has_no_memory(code_.nodes.data[code_.storage(id)].kind) ? copy_of(id) : id;
  }

  /// Windows slide over runs of channels, and what the user's code sees is dense.
  constexpr int with_operands_in_memory(int id) {
    const Node& node = source_.nodes.data[id];
    Vec<int> operands(node.count);
    for (int k = 0; k < node.count; ++k) {
      int each = in_memory(operand(id, k));
      if (node.op->foreign || node.kind == Kind::probe) each = dense(each);
      if (node.kind == Kind::convolution || node.kind == Kind::pooling) {
        const Extents& shape = tables_.shapes[code_.nodes[each].shape];
        if (shape.last() != 1 &&
            access_along(code_, tables_.shapes, each, shape.rank - 1) != Access::unit)
          each = copy_of(each);
      }
      operands.data[k] = each;
    }
    return code_.append(node, operands);
  }

  /// From here on a scatter changes its third operand in place.
  constexpr void scatter(const OpInfo& op, std::int64_t axis, int indices, int values, int target) {
    indices = in_memory(indices);
    values = in_memory(values);
    code_.add(op, code_.nodes[values].type, code_.nodes[indices].shape, axis, indices, values,
              target);
  }

  /// Whether `table` is a carry that only `id` reads, in a step that can no longer be skipped. So
  /// a step of a decoder writes one row of its cache, rather than all.
  constexpr bool may_overwrite(int id, int table) {
    const int loop = source_.nodes[id].region;
    if (source_.nodes[table].kind != Kind::carry || source_.nodes[table].region != loop)
      return false;
    if (uses_.size == 0) count_uses();
    return uses_[table].readers == 1 && uses_[loop].last_guard < id;
  }

  constexpr void count_uses() {
    uses_ = Vec<Uses>(source_.nodes.size);
    for (int id = 1; id < source_.nodes.size; ++id) {
      const Node& node = source_.nodes.data[id];
      if (node.kind == Kind::guard) uses_[node.region].last_guard = id;
      if (node.kind == Kind::scan_result && is<Final>(node)) continue;
      // A scan only names its carries, and reads their next values.
      const int stride = node.kind == Kind::scan ? 2 : 1;
      for (int k = 0; k < node.count; k += stride)
        ++uses_.data[source_.operands.data[node.first + k]].readers;
    }
  }

  constexpr int scatter_to_buffer(int id) {
    const Node& node = source_.nodes[id];
    if (node.count > 2 && may_overwrite(id, source_.operand(id, 2))) {
      scatter(*node.op, node.attribute, operand(id, 0), operand(id, 1), operand(id, 2));
      return operand(id, 2);
    }
    const int buffer = code_.add(info<Buffer>, node.type, node.shape);
    Vec<Pending> writes;
    if (node.count > 2) writes.push({buffer, operand(id, 2), id});
    write_all(writes);
    scatter(*node.op, node.attribute, operand(id, 0), operand(id, 1), buffer);
    return buffer;
  }

  constexpr int zeros(const Node& like) {
    return code_.add(info<Convert>, like.type, like.shape, 0,
                     code_.add(info<Literal>, like.type, 0));
  }

  /// All values are computed before any is written, so two targets can swap.
  constexpr void write_all(Vec<Pending>& writes) {
    for (Pending& write : writes) {
      code_.follow(source_.nodes.data[write.cause]);
      const Node& value = code_.nodes.data[write.value];
      if (!is_computed(value.kind) || value.region != code_.region)
        write.value = copy_of(write.value);
    }
    for (const Pending& write : writes) {
      code_.follow(source_.nodes.data[write.cause]);
      const Node& target = code_.nodes.data[write.target];
      code_.add(info<Write>, target.type, target.shape, write.is_first_touch ? 1 : 0, write.target,
                write.value);
    }
  }

  constexpr int assign(int target, int value, bool some_rows = false) {
    const int entry = static_cast<int>(code_.nodes.data[target].attribute);
    if (assigned_.data[entry]) code_.report(Problem::two_writes, entry);
    assigned_.data[entry] = true;
    some_rows ? row_assignments_.push(now_) : assignments_.push({target, value, now_});
    return target;
  }

  constexpr void advance_counter() {
    const int one = code_.add(info<Literal>, ElementType::int64, 0, 1);
    assign(counter_, code_.add(info<Add>, ElementType::int64, 0, 0, counter_, one));
  }

  constexpr int assemble(int id) {
    const Node& node = source_.nodes[id];
    const int buffer = memory_for(id);
    Vec<Pending> writes;
    if (node.attribute != 0) writes.push({buffer, zeros(node), id});
    for (int k = 0; k < node.count; ++k) {
      const Node& part = source_.nodes[source_.operand(id, k)];
      writes.push({code_.add(info<Cut>, node.type, part.shape, part.attribute, buffer),
                   operand(id, k), id, node.attribute == 0});
    }
    write_all(writes);
    return buffer;
  }

  /// A new buffer, unless the node is built right where a loop around it collects it.
  constexpr int memory_for(int id) {
    for (const Collected& each : collected_) {
      if (each.is_in_place && source_.operand(each.result, 1) == id) return each.part;
    }
    return code_.add(info<Buffer>, source_.nodes[id].type, source_.nodes[id].shape);
  }

  constexpr int open(int loop) {
    const int scan = source_.scan_of(loop);
    const bool guarded = LoopTraits::of(source_.nodes[loop].attribute).guarded;
    Vec<Pending> writes;
    for (int k = 1; k < source_.nodes[scan].count; k += 2) {
      const int carry = source_.operand(scan, k);
      const Node& node = source_.nodes[carry];
      renamed_[carry] = code_.add(info<Buffer>, node.type, node.shape);
      writes.push({renamed_[carry], node.count > 1 ? operand(carry, 1) : zeros(node), carry});
    }
    const int first = collected_.size;
    for (int id = scan + 1; id < source_.nodes.size; ++id) {
      Node node = source_.nodes.data[id];
      if (node.kind != Kind::scan_result || source_.operand(id, 0) != scan || is<Final>(node))
        continue;
      int memory = 0;
      if (is<Totalled>(node)) {
        node.type = ElementType::float64;  // There may be millions of steps.
        memory = code_.add(info<Buffer>, node.type, node.shape);
      } else {
        memory = renamed_[id] = memory_for(id);
      }
      if (guarded || is<Totalled>(node)) writes.push({memory, zeros(node), id});
      collected_.push({id, memory, false});
    }
    write_all(writes);

    const int opened = code_.copy(source_, loop, renamed_.data);
    for (int i = first; i < collected_.size; ++i) {
      Collected& each = collected_[i];
      if (is<Totalled>(source_.nodes[each.result])) continue;
      const int value = source_.operand(each.result, 1);
      const Node& node = source_.nodes[value];
      each.part = code_.add(is<Stacked>(source_.nodes[each.result]) ? info<StepOf> : info<BlockOf>,
                            node.type, node.shape, 0, each.part, opened);
      const bool is_built = node.kind == Kind::assemble || is<Stacked>(node) || is<Rejoined>(node);
      each.is_in_place = is_built && !guarded && node.region == loop &&
                         (node.kind == Kind::assemble || source_.operand(value, 0) > loop);
    }
    return opened;
  }

  /// Leaves the pair {traits, the closing node} as the loop's attribute.
  constexpr int close(int scan) {
    const Node& node = source_.nodes[scan];
    const int loop = operand(scan, 0);
    Vec<Pending> writes;
    for (Collected& each : collected_) {
      if (source_.operand(each.result, 0) != scan) continue;
      int value = operand(each.result, 1);
      if (const Node& result = source_.nodes[each.result]; is<Totalled>(result)) {
        code_.follow(result);
        value = code_.add(info<Convert>, ElementType::float64, result.shape, 0, value);
        value = code_.add(info<Add>, ElementType::float64, result.shape, 0, each.part, value);
      }
      if (value != each.part) writes.push({each.part, value, each.result});
      each.is_in_place = false;
    }
    for (int k = 1; k < node.count; k += 2) {
      if (operand(scan, k) != operand(scan, k + 1))
        writes.push({operand(scan, k), operand(scan, k + 1), source_.operand(scan, k)});
    }
    write_all(writes);
    const int closing = code_.place(node, code_.operands.push(loop));
    std::int64_t& attribute = code_.nodes[loop].attribute;
    attribute = AttributePair{static_cast<int>(attribute), closing}.bits();
    return closing;
  }

  /// Of a carry or a total. Stacks have their memory by now.
  constexpr int result(int id) {
    const Node& node = source_.nodes[id];
    for (const Collected& each : collected_) {
      if (each.result == id) return code_.add(info<Convert>, node.type, node.shape, 0, each.part);
    }
    return operand(id, 1);
  }

  Code source_;
  Tables tables_;
  CodeBuilder code_;
  Vec<int> renamed_;

  Vec<Pending> assignments_;
  Vec<int> row_assignments_;
  Vec<Collected> collected_;
  Vec<Uses> uses_;  // by node of the source, once they matter
  Vec<int> sums_;   // that are not yet offered
  int next_offer_ = source_.nodes.size;
  Vec<bool> assigned_{tables_.entries.size};
  int counter_entry_;
  bool training_;
  int counter_ = 0;
  int now_ = 0;  // the node that is being translated
};

constexpr CodeOf<Vec> lower(const Code& code, const Tables& tables, const Request& request) {
  stop_speculation();
  return Lowering(code, tables, request).run();
}

}  // namespace tenon::detail
