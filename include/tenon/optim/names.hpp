// The names of scopes and parameters that an optimizer is given.
#pragma once

#include <initializer_list>
#include <tenon/graph/declare.hpp>

namespace tenon::detail {

/// A mistake can show only a literal or an entry's name, so this declares a stream that is not
/// used.
constexpr void report_unknown_scope(Recorder& graph, const Text& scope) {
  const Entry unused = make_entry(Role::random, ElementType::int64, 0);
  graph.report(Problem::unknown_scope, graph.declare(unused, "", scope.text, true));
}

/// A list of names. It owns their letters, since a braced list lasts only for its statement.
struct NameList {
  Vec<char> letters;  // each name ends in '\0'

  constexpr NameList() = default;
  constexpr NameList(std::initializer_list<Label> labels) {
    for (const Label& label : labels) {
      const Text name = label.text();
      for (int i = 0; i <= name.size; ++i) letters.push(name.text[i]);
    }
  }
};

}  // namespace tenon::detail
