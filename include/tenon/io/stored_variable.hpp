// A model's variables as files see them, with no graph or device in their type.
#pragma once

#include <functional>
#include <numeric>
#include <tenon/runtime/host_buffer.hpp>
#include <tenon/runtime/reversed_layout.hpp>
#include <tenon/runtime/variable_info.hpp>

namespace tenon::detail {

struct StoredVariable : VariableInfo {
  int entry;
  bool reversed;
  bool grows = false;  // it takes as many rows as a file has

  std::size_t element_bytes() const { return static_cast<std::size_t>(element_size(element)); }
  std::size_t bytes() const {
    return std::accumulate(shape.begin(), shape.end(), element_bytes(), std::multiplies<>());
  }

  ReversedLayout layout() const {
    Extents extents{};
    for (const std::size_t extent : shape) extents.push(static_cast<Index>(extent));
    return {extents, element_size(element)};
  }

  /// The elements that these of its bytes in row-major order hold.
  ElementRun run(std::size_t offset, std::size_t length) const {
    return {static_cast<Index>(offset / element_bytes()),
            static_cast<Index>(length / element_bytes())};
  }
};

/// All but the one that holds the model's rank.
inline std::vector<StoredVariable> stored_variables(const Tables& tables, Span<Extents> extents) {
  std::vector<StoredVariable> all;
  int entry = 0;
  for (VariableInfo& info : list_variables(tables, extents)) {
    while (tables.entries[entry].role < Role::parameter) ++entry;
    const Entry& declared = tables.entries[entry];
    if (declared.initializer.distribution != Distribution::rank)
      all.push_back({std::move(info), entry, declared.transposed, tables.grows(declared)});
    ++entry;
  }
  return all;
}

}  // namespace tenon::detail
