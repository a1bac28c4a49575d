// The list of a model's variables.
#pragma once

#include <cstddef>
#include <string_view>
#include <tenon/runtime/dimensions.hpp>
#include <vector>

namespace tenon {

/// A parameter, state or constant of a model.
struct VariableInfo {
  std::string_view name;
  Role role;
  ElementType element;
  std::vector<std::size_t> shape;
};

namespace detail {

// Not inlined: GCC 12 warns falsely when it measures a string inside a constant table.
[[gnu::noinline]] inline std::vector<VariableInfo> list_variables(const Tables& tables,
                                                                  Span<Extents> extents) {
  std::vector<VariableInfo> all;
  for (int i = 0; i < tables.entries.size; ++i) {
    const Entry& entry = tables.entries[i];
    if (entry.role < Role::parameter) continue;
    const Extents& shape = extents[i];
    all.push_back(
        {tables.name(i), entry.role, entry.type, {shape.extent, shape.extent + shape.rank}});
  }
  return all;
}

}  // namespace detail
}  // namespace tenon
