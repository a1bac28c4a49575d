// Finds the axis along which a batch has its items.
#pragma once

#include <tenon/graph/tables.hpp>

namespace tenon::detail {

struct ItemAxis {
  int shape = -1;  // if there is none
  int axis = 0;
};

/// The axis of these entries that counts a batch's items: `batch`, or else the first leading axis
/// that can change between runs.
template <template <class> class List, class Entries = std::initializer_list<int>>
constexpr ItemAxis item_axis(const TablesOf<List>& tables, const Entries& entries) {
  ItemAxis leading;
  for (const int entry : entries) {
    const int shape = tables.entries[entry].shape;
    const Extents& extents = tables.shapes[shape];
    for (int axis = 0; axis < extents.rank; ++axis) {
      if (extents.extent[axis] >= 0) continue;
      const Symbol& symbol = tables.symbols[static_cast<int>(~extents.extent[axis])];
      if (same_text(tables.text(symbol.formula), "batch")) return {shape, axis};
      const bool varies = (symbol.dimensions & ~tables.variable_dimensions()) != 0;
      if (axis == 0 && varies && leading.shape < 0) leading = {shape, 0};
    }
  }
  return leading;
}

}  // namespace tenon::detail
