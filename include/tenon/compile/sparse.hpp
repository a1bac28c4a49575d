// The gradient of a table as the few rows of it that were looked up.
#pragma once

#include <tenon/compile/scan_gradient.hpp>
#include <tenon/graph/minimize.hpp>
#include <tenon/ops/concat.hpp>
#include <tenon/ops/gather.hpp>

namespace tenon::detail {

/// Rows of `table`, one for each lookup, and their gradients. Of the lookups of one row, one gets
/// the whole gradient. The others get none, and the index -1, which kernels pass over.
constexpr Trained rows_used(Value table, const Differentiation& gradients) {
  Recorder& graph = *table.graph;
  Vec<Value> lookups;
  Vec<Value> slopes;
  for (int id = table.id + 1, end = graph.nodes.size; id < end; ++id) {
    const Node& node = graph.nodes.data[id];
    bool uses = false;
    for (int k = 0; k < node.count; ++k)
      uses = uses || graph.operands.data[node.first + k] == table.id;
    if (!uses || node.origin != 0 || is<StopGradient>(node) ||
        (node.region == 0 && !gradients.of(id)))
      continue;
    const Value use{&graph, id};
    const bool is_lookup = is<Gather>(use.node()) && use.node().attribute == 0 &&
                           use.node().region == 0 &&
                           (table.extents().last() == 1 || is<Stretch>(use.operand(1).node()));
    if (!is_lookup) {
      graph.mistakes.push(
          {Problem::sparse_rows, static_cast<int>(table.node().attribute), "", use.node().site});
      return {table, gradients.of(table.id)};
    }
    lookups.push(cut(use.operand(1), {1, 0}, 1));
    slopes.push(gradients.of(id));
  }
  const Value ids = lookups.size == 1 ? lookups[0] : joined(lookups.span(), 0);
  const Value slope = slopes.size == 1 ? slopes[0] : joined(slopes.span(), 0);

  // Each lookup writes its number at its row. Whichever stays there speaks for them all.
  const Value number = iota(&graph, ElementType::int64, ids.shape());
  const int column = graph.intern(with_extent(table.extents(), 1, Index{1}));
  const Value claims{&graph,
                     graph.add(info<ScatterPut>, ElementType::int64, column, 0, ids.id, number.id)};
  const Value speaker = gathered(claims, ids, 0);
  const Value targets = select(compare<Equal>(speaker, number), ids, literal(ids, -1));
  const Value total = scattered(zeros_like(slope), stretch(speaker, slope.shape()), slope, 0);
  return {gathered(table, stretch(targets, slope.shape()), 0), total};
}

}  // namespace tenon::detail
