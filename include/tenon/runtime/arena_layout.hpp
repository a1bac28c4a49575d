// Where the slots of a plan lie in the arena. Their blocks only ever grow, so a run with smaller
// sizes moves none.
#pragma once

#include <algorithm>
#include <concepts>
#include <limits>
#include <tenon/compile/plan.hpp>
#include <tenon/kernel/launch.hpp>
#include <tenon/runtime/arena.hpp>
#include <utility>

namespace tenon::detail {

constexpr bool is_port(const Slot& slot) {
  return slot.kind == Kind::input || slot.kind == Kind::output;
}

inline Index slot_bytes(const Slot& slot, const Dimensions& dimensions) {
  if (!slot.is_padded) return dimensions.elements(slot.shape) * element_size(slot.type);
  const Extents matrix = dimensions.extents(slot.shape);
  return element_size(slot.type) * saturated_product(round_up(matrix.extent[0], kept_padding),
                                                     round_up(matrix.extent[1], kept_padding));
}

class ArenaLayout {
 public:
  ArenaLayout() = default;

  /// With `holds_ports`, inputs and outputs get room too.
  [[gnu::cold]] ArenaLayout(const Plan& plan, bool holds_ports)
      : plan_(&plan), block_of_(plan.slots.size), within_block_(plan.slots.size) {
    join_offered_slots();
    for (int i = 0; i < plan.slots.size; ++i) {
      const Slot& slot = plan.slots[i];
      if (slot.kind == Kind::buffer && block_of_[i] == 0)
        block_of_[i] = 1 + blocks_.push({slot.first, slot.last, 0, 0});
      if (is_port(slot) && holds_ports)
        block_of_[i] = 1 + blocks_.push({0, std::numeric_limits<int>::max(), 0, 0});
    }
  }

  Index bytes() const { return bytes_; }
  bool has_offers() const { return has_offers_; }
  bool holds(int slot) const { return block_of_[slot] != 0; }

  Index offset(int slot) const { return blocks_[block_of_[slot] - 1].offset + within_block_[slot]; }

  /// Makes room for these sizes. If blocks must move, it first calls `reserve(bytes)`, which may
  /// throw.
  template <std::invocable<Index> Reserve>
  void fit(const Dimensions& dimensions, Reserve reserve) {
    if (has_offers_) place_offered_slots(dimensions);
    const auto end_in_block = [&](int slot) {
      return within_block_[slot] + slot_bytes(plan_->slots[slot], dimensions);
    };

    bool fits = true;
    for (int i = 0; i < block_of_.size && fits; ++i)
      fits = !holds(i) || end_in_block(i) <= blocks_[block_of_[i] - 1].bytes;
    if (fits) return;
    Vec<Block> larger = blocks_;
    for (int i = 0; i < block_of_.size; ++i) {
      if (!holds(i)) continue;
      Index& room = larger[block_of_[i] - 1].bytes;
      room = std::max(room, end_in_block(i));
    }
    const Index total = place_blocks(larger);
    reserve(total);
    blocks_ = std::move(larger);
    bytes_ = total;
  }

 private:
  /// Those of one element type share a block, in the order of their offers, so that any run of them
  /// is one message.
  void join_offered_slots() {
    int of_floats[2]{};  // and of doubles
    for (const Step& step : plan_->steps) {
      if (step.kind != StepKind::offer) continue;
      has_offers_ = true;
      const Slot& slot = plan_->slots[step.target];
      int& number = of_floats[slot.type == ElementType::float32 ? 0 : 1];
      if (number == 0) number = 1 + blocks_.push({slot.first, slot.last, 0, 0});
      Block& block = blocks_[number - 1];
      block = {std::min(block.first, slot.first), std::max(block.last, slot.last), 0, 0};
      block_of_[step.target] = number;
    }
  }

  void place_offered_slots(const Dimensions& dimensions) {
    Index used[2]{};  // Theirs are the first blocks.
    for (const Step& step : plan_->steps) {
      if (step.kind != StepKind::offer) continue;
      Index& end = used[block_of_[step.target] - 1];
      within_block_[step.target] = end;
      end = add_bytes(end, round_up(slot_bytes(plan_->slots[step.target], dimensions), alignment));
    }
  }

  const Plan* plan_ = nullptr;
  Vec<int> block_of_;        // by slot, plus 1
  Vec<Index> within_block_;  // by slot
  Vec<Block> blocks_;
  Index bytes_ = 0;
  bool has_offers_ = false;
};

}  // namespace tenon::detail
