// Lets a resumed epoch go on only as it began.
#pragma once

#include <ranges>
#include <string>
#include <tenon/train/batch_ranges.hpp>
#include <tenon/train/training.hpp>
#include <utility>

namespace tenon::detail {

/// Throws if the loop is within an epoch whose batches were others. `parts` is the number of ranks
/// if each has batches of its own, and otherwise 0.
void note_order(LoopRecord& loop, std::ranges::range auto& batches, int parts) {
  std::string order = "batches of unknown number";
  loop.steps_per_epoch = detail::count_of(batches);
  if (loop.steps_per_epoch) order = join(*loop.steps_per_epoch, " batches");
  if (std::exchange(loop.own_parts, parts) != parts && loop.step_in_epoch > 0 && parts > 0) {
    // Other ranks have other parts. Only if they make as many steps is the place still known.
    if (!loop.steps_per_epoch || !loop.order.starts_with(order)) loop.step_in_epoch = 0;
    loop.order.clear();
  }
  order = loop.group.broadcast(order + detail::order_of(batches));
  if (loop.step_in_epoch > 0 && !loop.order.empty() && order != loop.order) {
    fail("can't resume within an epoch of ", loop.order, ", since the data now has ", order,
         "; use the same data, batch size and seed, or load the model and train in a new folder");
  }
  loop.order = std::move(order);
}

}  // namespace tenon::detail
