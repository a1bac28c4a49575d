// A plan with sizes and addresses. It is kept from call to call, and redone when the sizes change;
// that allocates only if a buffer is larger than it has ever been.
#pragma once

#include <cstddef>
#include <tenon/runtime/arena_layout.hpp>
#include <tenon/runtime/geometry.hpp>
#include <tenon/runtime/host_buffer.hpp>

namespace tenon::detail {

/// An input or output that kernels use.
struct Attachment {
  int slot;
  bool is_output;
  Index bytes;
  Vec<int> arguments;  // whose base is this memory
  HostBuffer staging;  // for data that isn't row-major, or overlaps other data
  std::byte* on_device;
  std::byte* outside;            // during a run: the caller's data, or `staging`
  bool is_device_array = false;  // likewise
};

class BoundPlan {
 public:
  Dimensions dimensions;
  Vec<Launch> launches;  // by step, as are `loops`
  Vec<LoopState> loops;
  Vec<Argument> arguments;
  Vec<Advance> advances;
  Vec<Attachment> attachments;
  Vec<int> attachment_of;  // by entry, plus 1
  Vec<std::int64_t> verdicts;
  /// Why this rank's items are too few, if no other rank has any either.
  std::string lack_of_items;

  BoundPlan() = default;

  /// With `copies_ports`, inputs and outputs get room in the arena too.
  [[gnu::cold]] BoundPlan(const Plan& plan, const Tables& tables, bool copies_ports)
      : dimensions(tables),
        launches(plan.steps.size),
        loops(plan.steps.size),
        arguments(plan.arguments.size),
        attachment_of(tables.entries.size),
        verdicts(plan.index_checks.size),
        plan_(&plan),
        tables_(&tables),
        storage_(plan.arguments.size),
        shapes_(plan.arguments.size),
        bases_(plan.arguments.size),
        layout_(plan, copies_ports) {
    for (int i = 0; i < plan.slots.size; ++i) {
      const Slot& slot = plan.slots[i];
      if (!is_port(slot)) continue;
      attachment_of[static_cast<int>(slot.attribute)] =
          1 + attachments.push({i, slot.kind == Kind::output, 0, {}, {}, nullptr, nullptr});
    }
    int most_ports = tables.dimensions.size;
    for (const Entry& entry : tables.entries) most_ports += entry.role <= Role::output ? 1 : 0;
    signature_.reserve(most_ports);
  }

  /// Whether the plan is bound for exactly these shapes.
  bool matches(Span<Port> ports) const {
    if (!valid_ || ports.size != signature_.size) return false;
    for (int i = 0; i < ports.size; ++i) {
      if (!(ports[i].shape == signature_[i])) return false;
    }
    return true;
  }

  Index arena_bytes() const { return layout_.bytes(); }
  bool has_offers() const { return layout_.has_offers(); }
  Span<PortShape> signature() const { return signature_.span(); }

  void invalidate() { valid_ = false; }

  /// The first half of binding: sizes. `reserve_arena(bytes)` may throw, and nothing is lost.
  template <std::invocable<Index> Reserve>
  void measure(const Dimensions& fixed, Span<Port> ports, DimensionSet needed, bool has_group,
               Reserve reserve_arena) {
    valid_ = false;
    dimensions.reset(fixed);
    dimensions.bind(ports, needed);
    check_items(has_group);
    for (Attachment& attachment : attachments) attachment.bytes = bytes(attachment.slot);
    lay_out_steps();
    layout_.fit(dimensions, reserve_arena);
  }

  /// The second half: addresses. `variables` says by entry where each lies.
  void locate(Span<Port> ports, std::byte* arena, Span<std::byte*> variables) {
    arena_ = arena;
    for (Attachment& attachment : attachments) {
      attachment.arguments.size = 0;
      attachment.on_device = layout_.holds(attachment.slot) ? address(attachment.slot) : nullptr;
    }
    for (int i = 0; i < arguments.size; ++i) {
      const Slot& slot = plan_->slots[storage_[i]];
      const auto entry = static_cast<int>(slot.attribute);
      if (layout_.holds(storage_[i])) {
        arguments[i].base = address(storage_[i]);
      } else if (slot.kind == Kind::variable) {
        arguments[i].base = variables[entry];
      } else if (is_port(slot)) {
        attachments[attachment_of[entry] - 1].arguments.push(i);
      }
    }
    point_at_kept(0, launches.size, 1);
    signature_.size = 0;
    for (const Port& port : ports) signature_.push(port.shape);
    valid_ = true;
  }

  Index bytes(int slot) const { return slot_bytes(plan_->slots[slot], dimensions); }
  std::byte* address(int slot) const { return arena_ + layout_.offset(slot); }

  void reserve_staging(Attachment& attachment) const {
    // Even empty data gets an address, since kernels add offsets to it.
    if (attachment.staging.reserve(std::max(attachment.bytes, Index{1}))) return;
    fail("can't allocate ", attachment.bytes, " bytes to copy ",
         dimensions.subject(static_cast<int>(plan_->slots[attachment.slot].attribute)));
  }

  /// The slot whose memory an argument lies in.
  const Slot& storage(int argument) const { return plan_->slots[storage_[argument]]; }

  /// Begins the loop of this step, unless it has no steps.
  bool enter(int loop) {
    if (loops[loop].length == 0) return false;
    for (int i = loop + 1; i < plan_->steps[loop].target; ++i) launches[i].repeats = 0;
    fit_block(loop);
    return true;
  }

  /// Goes on to the loop's next step. If there is none, or it `stops`, goes back to its start.
  bool repeat(int loop, bool stops) {
    LoopState& state = loops[loop];
    const bool again = !stops && state.done + 1 < state.length;
    const Index moved = again ? 1 : -state.done;
    state.done += moved;
    for (int i = state.first; i < state.first + state.count; ++i)
      arguments[advances[i].argument].offset += moved * advances[i].stride;
    if (again) fit_block(loop);
    return again;
  }

  /// Takes all loops back to their start.
  void rewind() {
    for (int i = 0; i < loops.size; ++i) {
      if (plan_->steps[i].kind == StepKind::loop) repeat(i, true);
    }
  }

 private:
  void check_items(bool has_group) {
    lack_of_items.clear();
    for (const ItemsCheck& check : plan_->items_checks) {
      if (dimensions.elements(check.shape, check.axes) >= check.least) continue;
      std::string trouble = " is empty, so it has no mean, maximum or minimum";
      if (check.least > 1) {
        trouble = join(std::has_single_bit(check.axes)
                           ? join(" is too short along axis ", std::countr_zero(check.axes))
                           : " is too small",
                       " for the ", check.least, " items needed");
      }
      trouble += join(" at ", describe(check.site).view());
      if (has_group && has_offers() && !check.on_some_rank)
        trouble += "; each rank's part of a batch needs that many, so try drop_last";
      if (!has_group || !check.on_some_rank) dimensions.fail_for(check.shape, trouble);
      lack_of_items = join("every rank's batch", trouble);
    }
  }

  void lay_out_steps() {
    advances.size = 0;
    lay_out(0, plan_->steps.size, &advances);
    // Advances come in the order of their arguments, so those of a loop lie close together.
    for (int i = 1; i < advances.size; ++i) {
      for (int j = i; j > 0 && advances[j].loop < advances[j - 1].loop; --j)
        std::swap(advances[j], advances[j - 1]);
    }
    for (int i = advances.size - 1; i >= 0; --i) {
      loops[advances[i].loop].first = i;
      ++loops[advances[i].loop].count;
    }
  }

  /// Without `found`, the steps have been laid out before, and the loops keep their advances.
  void lay_out(int first, int end, Vec<Advance>* found) {
    Geometry geometry(*plan_, *tables_, dimensions, loops.data, found);
    for (int i = first; i < end; ++i) {
      const Step& step = plan_->steps[i];
      if (step.kind == StepKind::launch || step.kind >= StepKind::guard)
        launches[i] = geometry.launch(step, arguments.data, storage_.data, shapes_.data);
      if (step.kind != StepKind::loop) continue;
      LoopState& state = loops[i];
      if (found != nullptr) state = {LoopTraits::of(step.setting), 0, 0, 0, 0, 0, 0, 0};
      state.length = dimensions.elements(step.shape);
      if (state.traits.block < 0) continue;
      if (found != nullptr) {
        state.whole = dimensions.compute(tables_->dimensions[state.traits.block].whole);
        state.full = dimensions.full_block(state.traits.block);
      }
      lay_out_block(i, found);
      i = step.target;
    }
  }

  void lay_out_block(int loop, Vec<Advance>* found) {
    LoopState& state = loops[loop];
    state.block = state.current_block();
    const Index outside = dimensions.resize_block(state.traits.block, state.block);
    lay_out(loop + 1, plan_->steps[loop].target, found);
    dimensions.resize_block(state.traits.block, outside);
  }

  /// The last block may be shorter than the others. No advance depends on that.
  void fit_block(int loop) {
    if (loops[loop].traits.block < 0 || loops[loop].block == loops[loop].current_block()) return;
    for (int i = 0; i < arguments.size; ++i) bases_[i] = arguments[i].base;
    lay_out_block(loop, nullptr);
    for (int i = 0; i < arguments.size; ++i) arguments[i].base = bases_[i];
    point_at_kept(loop + 1, plan_->steps[loop].target, loops[loop].length);
  }

  /// These steps are the body of a loop of this `length`. One that runs once has nothing to keep.
  void point_at_kept(int first, int end, Index length) {
    for (int i = first; i < end; ++i) {
      const Step& step = plan_->steps[i];
      if (step.kind == StepKind::loop) {
        point_at_kept(i + 1, step.target, loops[i].length);
        i = step.target;
      } else if (step.kind == StepKind::launch && step.setting != 0 &&
                 plan_->forms[step.target].kind == Kind::matmul) {
        launches[i].kept = length > 1 ? address(step.setting - 1) : nullptr;
      }
    }
  }

  const Plan* plan_ = nullptr;
  const Tables* tables_ = nullptr;
  Vec<int> storage_;       // by argument: the slot that is no view
  Vec<Extents> shapes_;    // by argument
  Vec<std::byte*> bases_;  // likewise, while steps are laid out anew
  ArenaLayout layout_;
  Vec<PortShape> signature_;
  std::byte* arena_ = nullptr;
  bool valid_ = false;
};

}  // namespace tenon::detail
