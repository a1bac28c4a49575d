// Picks out variables by the whole names of their scopes.
#pragma once

#include <initializer_list>
#include <tenon/graph/declare.hpp>

namespace tenon::detail {

/// What follows `scope` in `name`, which is nothing or starts with a dot. Null if `name` is neither
/// in that scope nor the same.
constexpr const char* rest_of_name(const char* name, const char* scope) {
  while (*scope != '\0' && *scope == *name) ++scope, ++name;
  return *scope == '\0' && (*name == '\0' || *name == '.') ? name : nullptr;
}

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
