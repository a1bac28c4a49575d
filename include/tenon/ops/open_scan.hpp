// Records a scan around a body that the caller records. No types are involved.
#pragma once

#include <tenon/ops/check.hpp>
#include <tenon/ops/loop.hpp>

namespace tenon::detail {

struct ScanSettings {
  bool backwards = false;
  /// With a limit, as in Dimension, the steps are taken in blocks. The gradient keeps only the
  /// carries between blocks, and computes each block again.
  Index block_limit = 0;
  /// Of each item. Carries, steps and outputs start with its axes.
  Value lengths{};
};

struct ScanResults {
  Vec<Value> lasts;
  Vec<Value> stacks;
};

/// Ends a loop, and stacks its outputs or, if they are blocks, rejoins them.
constexpr ScanResults close_with_results(Value loop, const Vec<Value>& carries,
                                         const Vec<Value>& nexts, const Vec<Value>& outputs) {
  ScanResults results{carries, outputs};
  // Aliases put the results inside the region, even those that the body only captured.
  Vec<int> pairs;
  for (int i = 0; i < carries.size; ++i) pairs.push(carries[i].id), pairs.push(alias(nexts[i]).id);
  for (Value& output : results.stacks) output = alias(output);
  const Value scan = close_loop(loop, pairs.span());
  for (Value& carry : results.lasts) carry = final_of(scan, carry);
  const bool of_blocks = traits_of(loop).block >= 0;
  for (Value& output : results.stacks)
    output = of_blocks ? rejoined(scan, output) : stacked(scan, output);
  return results;
}

class OpenScan {
 public:
  // What the body reads.
  Vec<Value> carries;
  Vec<Value> steps;

  constexpr OpenScan(const Vec<Value>& firsts, const Vec<Value>& sequences,
                     const ScanSettings& settings)
      : carries(firsts), steps(sequences) {
    Recorder* graph = sequences[0].graph;
    const Index length = sequences[0].extents().extent[0];
    Value lengths;
    if (settings.lengths) lengths = checked_lengths(settings.lengths, length);
    Value numbers = step_numbers(graph, length);
    if (settings.block_limit != 0) {
      blocks_ = open_blocks(graph, length, settings.block_limit, settings.backwards);
      numbers = block_of(numbers, blocks_);
      for (Value& carry : carries) carry = open_carry(blocks_, carry, carry);
      for (Value& step : steps) step = block_of(step, blocks_);
      between_blocks_ = carries;
    }
    loop_ = open_counted_loop(numbers, {settings.backwards});
    active_outside_ = graph->active_items;
    if (lengths) graph->active_items = (active_ = compare<Less>(step_number(loop_), lengths)).id;
    for (Value& carry : carries) carry = open_carry(loop_, carry, carry);
    for (Value& step : steps) step = unless_padding(step_of(step, loop_));
  }

  constexpr ScanResults close(Vec<Value> nexts, Vec<Value> outputs) const {
    for (int i = 0; i < nexts.size; ++i) nexts[i] = unless_padding(nexts[i], carries[i]);
    for (Value& output : outputs) output = unless_padding(output);
    loop_.graph->active_items = active_outside_;
    ScanResults results = close_with_results(loop_, carries, nexts, outputs);
    if (!blocks_) return results;
    return close_with_results(blocks_, between_blocks_, results.lasts, results.stacks);
  }

 private:
  /// `x` for the items that have this step, and for the others `otherwise`, or 0. This is a Where,
  /// since the body may well give NaN on those zeros.
  constexpr Value unless_padding(Value x, Value otherwise = {}) const {
    if (!active_) return x;
    const Value mask = leading_mask(active_, x);
    return choose(mask, x, otherwise ? otherwise : literal(x, 0));
  }

  Value blocks_;
  Value loop_;
  Value active_;
  int active_outside_ = 0;
  Vec<Value> between_blocks_;
};

}  // namespace tenon::detail
