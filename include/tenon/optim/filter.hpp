// The stage of `only` and `except`.
#pragma once

#include <tenon/graph/minimize.hpp>
#include <tenon/optim/names.hpp>

namespace tenon::detail {

/// Keeps the parameters that a list names, if `Keeps`, or else the others. The attribute is the
/// pair of the list's ends in the table of characters.
template <bool Keeps>
struct FilterStage : Stage {
  static constexpr const char* name = Keeps ? "only" : "except";

  static constexpr Value record(Recorder& graph, const NameList& names) {
    const int first = graph.tables.characters.size;
    graph.tables.characters.append(names.letters.span());
    const AttributePair ends{first, graph.tables.characters.size};
    return emit_stage<FilterStage>(graph, {}, ends.bits());
  }

  static constexpr void update(Update& update, Value stage) {
    const auto& tables = update.graph.tables;
    Vec<bool> named(tables.entries.size);
    const auto ends = AttributePair::of(stage.node().attribute);
    for (int at = ends.low; at < ends.high;) {
      Text scope;
      scope << tables.text(at);
      at += scope.size + 1;
      bool found = false;
      for (int i = 0; i < named.size; ++i) {
        if (tables.entries.data[i].role != Role::parameter) continue;
        if (rest_of_name(tables.name(i), scope.view()) != nullptr) found = named[i] = true;
      }
      if (!found) report_unknown_scope(update.graph, scope);
    }

    int kept = 0;
    for (const Trained& trained : update.trained) {
      const int entry = entry_of(trained.parameter);
      if (named[entry] == Keeps) update.trained[kept++] = trained;
    }
    update.trained.size = kept;
    if (kept == 0) update.graph.report(Problem::no_parameter, update.action);
  }
};

}  // namespace tenon::detail
