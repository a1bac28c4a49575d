// Places buffers in one block of memory, such that those alive at the same time don't overlap.
#pragma once

#include <algorithm>
#include <tenon/core/list.hpp>
#include <tenon/runtime/dimensions.hpp>

namespace tenon::detail {

inline constexpr Index alignment = 64;

struct Block {
  int first;  // of the inclusive lifetime
  int last;
  Index bytes;
  Index offset;
};

/// A sum of sizes that stops at a number that no allocation can reach.
constexpr Index add_bytes(Index a, Index b) { return std::min(a + b, 16 * max_elements); }

/// Sets each block's offset to the first gap that fits, and returns the size of the whole.
inline Index place_blocks(Vec<Block>& blocks) {
  Vec<Block*> order;
  for (Block& block : blocks) order.push(&block);
  // Blocks come nearly in order of birth, which makes insertion linear.
  for (int i = 1; i < order.size; ++i) {
    for (int j = i; j > 0 && order[j]->first < order[j - 1]->first; --j)
      std::swap(order[j], order[j - 1]);
  }
  Vec<Block*> alive;  // by offset
  Index total = 0;
  for (Block* block : order) {
    const auto dead = [&](const Block* other) { return other->last < block->first; };
    alive.size = static_cast<int>(std::remove_if(alive.begin(), alive.end(), dead) - alive.begin());
    const Index bytes = round_up(block->bytes, alignment);
    block->offset = 0;
    int at = 0;
    for (; at < alive.size && alive[at]->offset < block->offset + bytes; ++at) {
      block->offset = add_bytes(alive[at]->offset, round_up(alive[at]->bytes, alignment));
    }
    for (int i = alive.push(block); i > at; --i) std::swap(alive[i], alive[i - 1]);
    total = std::max(total, add_bytes(block->offset, bytes));
  }
  return total;
}

}  // namespace tenon::detail
