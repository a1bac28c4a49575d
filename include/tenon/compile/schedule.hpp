// The last pass: it writes each group as a kernel, lists the steps, and finds how long buffers
// live.
#pragma once

#include <tenon/compile/fuse.hpp>
#include <tenon/compile/plan.hpp>
#include <tenon/ops/all_reduce.hpp>
#include <tenon/ops/check.hpp>
#include <tenon/ops/matmul.hpp>

namespace tenon::detail {

class Scheduling {
 public:
  constexpr Scheduling(const Code& code, const Tables& tables, Span<Placement> placements)
      : code_(code), shapes_(tables.shapes), placements_(placements.data) {}

  constexpr PlanOf<Vec> run() {
    plan_.slots.reserve(code_.nodes.size);
    plan_.arguments.reserve(2 * code_.nodes.size);
    for (now_ = 1; now_ < code_.nodes.size; ++now_) {
      if (placements_[now_].group == now_) {
        launch();
      } else if (code_.nodes.data[now_].kind > Kind::routine) {
        control(code_.nodes.data[now_]);
      }
    }
    wait();
    return static_cast<PlanOf<Vec>&&>(plan_);
  }

 private:
  struct Known {
    int slot;      // plus 1; for a loop, its step
    int group;     // the last one that had the node as a value
    int value;     // in that group
    int argument;  // in that group, plus 1, if the node was loaded
  };

  constexpr int step(StepKind kind, int target, int shape = 0) {
    return plan_.steps.push({kind, target, shape, 0, 0, -1, 0, 0, 0});
  }

  constexpr void control(const Node& node) {
    const AttributePair pair = AttributePair::of(node.attribute);
    if (node.kind == Kind::loop) {
      wait();
      known_[now_].slot = step(StepKind::loop, 0, node.shape);
      plan_.steps[known_[now_].slot].setting = pair.low;
      plan_.steps[known_[now_].slot].origin = node.origin;
      open_loops_.push(now_);
    } else if (node.kind == Kind::scan) {
      wait();
      const int begin = known_[open_loops_[--open_loops_.size]].slot;
      const int end = step(StepKind::repeat, begin, node.shape);
      plan_.steps[begin].target = end;
    } else if (node.kind == Kind::check) {
      const int verdict = code_.operand(now_, 0);
      started_.push(verdict);
      step(StepKind::start, plan_.index_checks.push(
                                {use(verdict), pair.low, pair.high - 1, node.op->id, node.site}));
    } else if (node.kind == Kind::guard) {
      wait();
      const int condition = plan_.arguments.push(use(code_.operand(now_, 0)));
      plan_.steps.push({StepKind::guard, known_[node.region].slot, 0, condition, 1, -1, 0,
                        node.origin, pair.low});
    } else if (node.kind == Kind::requirement) {
      plan_.items_checks.push({node.shape, static_cast<Axes>(pair.low), pair.high, node.site,
                               is<RequireItemsOnSomeRank>(node)});
    } else if (node.kind == Kind::offer) {
      wait();
      const int slot = use(code_.operand(now_, 0));
      plan_.steps.push({StepKind::offer, slot, node.shape, 0, 0, -1, 0, node.origin, pair.low});
    } else if (node.kind == Kind::await) {
      use(code_.operand(now_, 0));
      if (plan_.steps[plan_.steps.size - 1].kind != StepKind::await) step(StepKind::await, 0);
    } else if (node.kind == Kind::probe) {
      const int shown = plan_.arguments.push(use(code_.operand(now_, 0)));
      plan_.steps.push({StepKind::probe, 0, node.shape, shown, 1, -1, 0, node.origin, 0});
    }
  }

  constexpr void wait() {
    if (started_.size == 0) return;
    for (const int verdict : started_) use(verdict);
    const int first = plan_.index_checks.size - started_.size;
    plan_.steps.push({StepKind::wait, 0, 0, first, started_.size, -1, 0, 0, 0});
    started_.size = 0;
  }

  /// The node's slot. The memory behind it is kept until now.
  constexpr int use(int id) {
    const Node& node = code_.nodes.data[id];
    const int source = is_view(node.kind) ? use(code_.operands.data[node.first]) : 0;
    int& known = known_.data[id].slot;
    if (known == 0) {
      known =
          1 + plan_.slots.push(
                  {is_computed(node.kind) ? Kind::buffer : node.kind, node.type, node.shape, source,
                   node.kind == Kind::element ? known_[code_.operand(id, 1)].slot : node.attribute,
                   node.kind == Kind::buffer && id < now_ ? id : now_, now_});
    }
    Slot& slot = plan_.slots.data[known - 1];
    slot.last = now_ > slot.last ? now_ : slot.last;
    // What was there before a loop began is needed by every iteration.
    for (int depth = 0; depth < open_loops_.size; ++depth) {
      const int end = AttributePair::of(code_.nodes[open_loops_[depth]].attribute).high;
      if (slot.first < open_loops_[depth] && end > slot.last) slot.last = end;
    }
    return known - 1;
  }

  constexpr int argument(int id) { return plan_.arguments.push(use(id)) - launch_.first; }

  constexpr int instruct(const Instruction& instruction) {
    form_.hash = form_.hash * hash_factor + instruction.op +
                 static_cast<std::uint64_t>(static_cast<int>(instruction.code) + 8 * instruction.a);
    plan_.instructions.push(instruction);
    return form_.count++;
  }

  constexpr Access access(int id) const {
    const int rank = shapes_.data[code_.nodes.data[id].shape].rank;
    return rank == 0 || launch_.column < 0
               ? Access::repeated
               : access_along(code_, shapes_, id,
                              launch_.column + rank - shapes_.data[launch_.shape].rank);
  }

  /// The node as a value of the current kernel. If it isn't one yet, it is read.
  constexpr int value(int id) {
    Known& known = known_.data[id];
    if (known.group == now_) return known.value;
    const int source = code_.storage(id);
    const Kind kind = code_.nodes.data[source].kind;
    const Opcode read = kind == Kind::iota ? Opcode::position : Opcode::load;
    const Opcode code = kind == Kind::literal || kind == Kind::size ? Opcode::given : read;
    const Access along =
        code == Opcode::load && code_.nodes.data[source].shape == 0 ? Access::uniform : access(id);
    known.group = now_;
    known.argument = 1 + argument(id);
    return known.value =
               instruct({code, code_.nodes.data[id].type, along, known.argument - 1, -1, -1, 0});
  }

  constexpr void store(int target, int stored) {
    const Access along = access(target) == Access::strided ? Access::strided : Access::unit;
    // An update in place has one address to keep, not two.
    const Known& known = known_.data[target];
    const int at =
        known.group == now_ && known.argument != 0 ? known.argument - 1 : argument(target);
    instruct({Opcode::store, code_.nodes.data[target].type, along, at, stored, -1, 0});
  }

  constexpr void begin_product(int product) {
    const int left = code_.operand(product, 0);
    const int right = code_.operand(product, 1);
    const Extents& a = shapes_[code_.nodes[left].shape];
    const Extents& b = shapes_[code_.nodes[right].shape];
    form_.kind = Kind::matmul;
    form_.type = code_.nodes[product].type;
    form_.rows = 1;
    for (int axis = 0; axis < a.rank - 1 && form_.rows > 0; ++axis) {
      form_.rows = a.extent[axis] < 0 || form_.rows >> 31 != 0 ? unknown_extent
                                                               : form_.rows * a.extent[axis];
    }
    form_.depth = a.last() < 0 ? unknown_extent : a.last();
    form_.columns = b.last() < 0 ? unknown_extent : b.last();
    form_.right = access_along(code_, shapes_, right, b.rank - 1);
    launch_.column = a.rank - 1;
    argument(left);
    argument(right);
    if (code_.nodes[product].attribute == MatMul::steady_right) {
      const int loop = code_.nodes[product].region;
      const int end = AttributePair::of(code_.nodes[loop].attribute).high;
      launch_.setting = 1 + plan_.slots.push({Kind::buffer, form_.type, code_.nodes[right].shape, 0,
                                              0, loop, end, true});
    }
  }

  constexpr void begin_window(int id) {
    const Node& node = code_.nodes[id];
    form_.kind = node.kind;
    form_.type = node.type;
    form_.op = node.op->id;
    launch_.column = shapes_[node.shape].rank - 1;
    launch_.setting = static_cast<int>(node.attribute);
    argument(code_.operand(id, 0));
    argument(code_.operand(id, node.count - 1));
  }

  /// Its body only lists the element types of its arguments.
  constexpr void list_routine() {
    const Node& node = code_.nodes[now_];
    const bool in_place = node.kind == Kind::scatter;
    form_.kind = Kind::routine;
    form_.op = node.op->id;
    form_.foreign = node.op->foreign;
    launch_.setting = static_cast<int>(node.attribute);
    const auto list = [&](int id) {
      instruct({Opcode::load, code_.nodes[id].type, Access::strided, argument(id), -1, -1, 0});
    };
    list(in_place ? code_.operand(now_, 2) : now_);
    for (int k = 0; k < (in_place ? 2 : node.count); ++k) list(code_.operand(now_, k));
  }

  constexpr void begin_kernel() {
    const Node& root = code_.nodes.data[now_];
    const bool reduces = root.kind == Kind::reduce;
    const int shape = reduces ? code_.nodes[code_.operand(now_, 0)].shape : root.shape;
    int column = shapes_.data[shape].rank - 1;
    while (column >= 0 && shapes_.data[shape].extent[column] == 1) --column;
    launch_ = {StepKind::launch, 0, shape, plan_.arguments.size, 0, column, 0, root.origin, 0};
    form_ = {Kind::map,    ElementType::float32,    0, 0, 0, 0,
             Access::unit, plan_.instructions.size, 0, 0};
    if (reduces) {
      form_.kind = Kind::reduce;
      form_.type = root.type;
      form_.op = root.op->id;
      launch_.reduced = static_cast<Axes>(root.attribute);
      argument(now_);
    }
    for (int id = placements_[now_].first_node; id != 0; id = placements_[id].next) {
      const Node& node = code_.nodes.data[id];
      if (!takes_epilogue(node.kind)) continue;
      launch_.origin = node.origin;
      node.kind == Kind::matmul ? begin_product(id) : begin_window(id);
    }
  }

  constexpr void compute(int id) {
    const Node& node = code_.nodes.data[id];
    const int* operands = code_.operands.data + node.first;
    known_.data[id].value =
        node.kind == Kind::map
            ? instruct({Opcode::apply, node.type, Access::unit, value(operands[0]),
                        node.count > 1 ? value(operands[1]) : -1,
                        node.count > 2 ? value(operands[2]) : -1, node.op->id})
            : instruct({node.kind == Kind::reduce ? Opcode::yield : Opcode::product, node.type,
                        Access::unit, node.kind == Kind::reduce ? value(operands[0]) : -1, -1, -1,
                        0});
    known_.data[id].group = now_;
  }

  constexpr void launch() {
    const Placement& group = placements_[now_];
    const Kind kind = code_.nodes.data[now_].kind;
    // A user's kernel may rely on indices that are being checked.
    if (kind == Kind::scatter ? code_.nodes[code_.operand(now_, 2)].kind == Kind::variable
                              : code_.nodes.data[now_].op->foreign)
      wait();
    for (int id = group.first_write; id != 0 && started_.size > 0; id = placements_[id].next) {
      const Kind target = code_.nodes[code_.operand(id, 0)].kind;
      if (target == Kind::variable || target == Kind::output) wait();
    }
    begin_kernel();
    kind == Kind::routine || kind == Kind::scatter ? list_routine() : write_body(group);
    launch_.target = intern_form();
    launch_.count = plan_.arguments.size - launch_.first;
    plan_.steps.push(launch_);
  }

  constexpr void write_body(const Placement& group) {
    for (int id = group.first_node; id != 0; id = placements_[id].next) compute(id);
    // Stores come last, so a write in place can't disturb a read.
    for (int id = group.first_node; id != 0 && form_.kind != Kind::reduce;
         id = placements_[id].next) {
      if (placements_[id].stored) store(id, known_.data[id].value);
    }
    for (int id = group.first_write; id != 0; id = placements_[id].next) {
      store(code_.operand(id, 0), value(code_.operand(id, 1)));
    }
  }

  constexpr int intern_form() {
    const Instruction* all = plan_.instructions.data;
    for (int i = forms_.first(form_.hash); i >= 0; i = forms_.next(i)) {
      const Form& other = plan_.forms.data[i];
      if (other.hash != form_.hash || other.count != form_.count || other.kind != form_.kind ||
          other.type != form_.type || other.op != form_.op || other.rows != form_.rows ||
          other.depth != form_.depth || other.columns != form_.columns ||
          other.right != form_.right) {
        continue;
      }
      int k = 0;
      while (k < form_.count && all[other.first + k] == all[form_.first + k]) ++k;
      if (k < form_.count) continue;
      plan_.instructions.size = form_.first;
      return i;
    }
    forms_.add(form_.hash);
    return plan_.forms.push(form_);
  }

  Code code_;
  Span<Extents> shapes_;
  const Placement* placements_;
  PlanOf<Vec> plan_;
  HashIndex forms_;
  Vec<Known> known_{code_.nodes.size};
  Vec<int> open_loops_;
  Vec<int> started_;  // the verdicts that no wait has covered yet
  int now_ = 0;       // the node that is being scheduled
  Step launch_{};
  Form form_{};
};

constexpr PlanOf<Vec> schedule(const Code& code, const Tables& tables, Span<Placement> placements) {
  stop_speculation();
  return Scheduling(code, tables, placements).run();
}

}  // namespace tenon::detail
