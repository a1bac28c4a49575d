#pragma once

#include <optional>
#include <tenon/graph/declare.hpp>
#include <tenon/ops/gather.hpp>

namespace tenon {

struct EmbeddingOptions {
  /// Optimizers read and change only the rows that a run looks up, and only those of their slots.
  bool sparse = false;
  /// A row that gets no gradient. With a normal initializer it starts as zeros.
  std::optional<int> padding_index = std::nullopt;
  detail::Initializer weight_init = init::normal();
};

namespace detail {

constexpr Value record_embedding(const Label& label, Value ids, const Type& table_type,
                                 const Formulas& shape, const EmbeddingOptions& options) {
  Recorder& graph = *ids.graph;
  const AtSite at(&graph, label.site());
  const Scope scope(graph, label);
  const Extents extents = graph.tables.shapes[graph.intern(table_type.shape)];
  const Index padding = options.padding_index.value_or(-1);
  if (options.padding_index &&
      (padding < 0 || (extents.extent[0] > 0 && padding >= extents.extent[0]))) {
    graph.report(Problem::out_of_range, -1, "padding_index");
  }
  Initializer initializer = options.weight_init;
  if (initializer.distribution == Distribution::normal) initializer.reference = padding + 1;
  const Value table =
      declare_member(graph, Role::parameter, "weight", table_type.element, extents, initializer);
  if (options.sparse) graph.tables.entries.data[thawed(table).node().attribute].sparse = true;
  const Value rows = selected(table, ids, 0, graph.intern(shape));
  if (!options.padding_index) return rows;
  const Value id = insert_axes(convert(ids, ElementType::int64), axis_bit(ids.rank()));
  return select(compare<Equal>(id, literal(id, padding)), without_gradient(rows), rows);
}

}  // namespace detail

/// Adds a last axis with each id's row of the parameter `weight` [Count, Width]. A run with an id
/// out of range throws.
template <auto Count, auto Width, std::floating_point T = float, detail::Operand Ids>
constexpr auto embedding(const Label& label, const Ids& ids, const EmbeddingOptions& options = {}) {
  if constexpr (!detail::Indices<Ids>) {
    return detail::invalid(detail::NoIndices<Ids>{});
  } else if constexpr (!detail::Declarable<T, Count, Width>) {
    return detail::invalid(detail::Undeclarable<T, Count, Width>{});
  } else if constexpr (Ids::rank == detail::max_rank) {
    return detail::invalid(detail::TooManyAxes<detail::Shown<Ids>>{});
  } else {
    using Result = detail::ResultOf<detail::OneHotShape<T, Width>, Ids>;
    return Result(detail::record_embedding(label, value_of(ids), detail::type_of<T, Count, Width>,
                                           Result::type.shape, options));
  }
}

}  // namespace tenon
