// The stage of `only` and `except`.
#pragma once

#include <tenon/graph/minimize.hpp>
#include <tenon/optim/names.hpp>

namespace tenon {

/// Keeps the parameters that a list names, if `Keeps`, or else the others. The attribute is the
/// pair of the list's ends in the table of characters.
template <bool Keeps>
struct FilterStage : detail::Stage {
  static constexpr const char* name = Keeps ? "only" : "except";

  static constexpr detail::Value record(detail::Recorder& graph, const detail::NameList& names) {
    const int first = graph.tables.characters.size;
    graph.tables.characters.append(names.letters.span());
    const detail::AttributePair ends{first, graph.tables.characters.size};
    return detail::emit_stage<FilterStage>(graph, {}, ends.bits());
  }

  static constexpr void update(detail::Update& update, detail::Value stage) {
    const auto& tables = update.graph.tables;
    detail::Vec<bool> named(tables.entries.size);
    const auto ends = detail::AttributePair::of(stage.node().attribute);
    for (int at = ends.low; at < ends.high;) {
      detail::Text scope;
      scope << tables.text(at);
      at += scope.size + 1;
      bool found = false;
      for (int i = 0; i < named.size; ++i) {
        if (tables.entries.data[i].role != Role::parameter) continue;
        if (detail::rest_of_name(tables.name(i), scope.text) != nullptr) found = named[i] = true;
      }
      if (!found) detail::report_unknown_scope(update.graph, scope);
    }

    int kept = 0;
    for (const detail::Trained& trained : update.trained) {
      const int entry = detail::entry_of(trained.parameter);
      if (named[entry] == Keeps) update.trained[kept++] = trained;
    }
    update.trained.size = kept;
    if (kept == 0) update.graph.report(detail::Problem::no_parameter, update.action);
  }
};

}  // namespace tenon
