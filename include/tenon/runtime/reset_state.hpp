// Starts the sequences of a stateful model anew.
#pragma once

#include <algorithm>
#include <ranges>
#include <string_view>
#include <tenon/runtime/model.hpp>

namespace tenon {

/// Which carried state is meant. By default all is.
struct ResetOptions {
  Mode mode = Mode::automatic;
  std::string_view scope{};  ///< the whole name of a layer, or of a scope around some
};

namespace detail {

inline bool is_chosen(const Tables& tables, int entry, const ResetOptions& options) {
  const Mode mode = tables.entries[entry].carried;
  if (mode == Mode::automatic || (options.mode != Mode::automatic && options.mode != mode))
    return false;
  return options.scope.empty() || rest_of_name(tables.name(entry), options.scope) != nullptr;
}

/// Calls `visit` with each entry that is chosen. A scope must have some.
template <std::invocable<int> Visit>
void for_carried(const Tables& tables, const ResetOptions& options, Visit visit) {
  bool found = false;
  for (int entry = 0; entry < tables.entries.size; ++entry) {
    found = found || is_chosen(tables, entry, {.scope = options.scope});
    if (is_chosen(tables, entry, options)) visit(entry);
  }
  if (!found && !options.scope.empty())
    fail("'", options.scope, "' is not the whole name of a scope that has carried state");
}

}  // namespace detail

/// Gives carried state its initial value again. It allocates nothing.
template <class Net, class D>
void reset_state(Model<Net, D>& model, const ResetOptions& options = {}) {
  auto& state = detail::ModelAccess::state(model);
  detail::for_carried(state.tables(), options, [&](int entry) {
    const detail::Extents& shape = state.extents(entry);
    state.reset_rows(entry, 0, shape.rank == 0 ? 1 : shape.extent[0]);
  });
}

/// The same for some items of the batch, which are given by their positions. Bools and bytes are
/// refused, since they would be a mask.
template <class Net, class D, std::ranges::forward_range Rows = std::initializer_list<int>>
  requires std::integral<std::ranges::range_value_t<Rows>> &&
           (sizeof(std::ranges::range_value_t<Rows>) > 1)
void reset_rows(Model<Net, D>& model, const Rows& rows, const ResetOptions& options = {}) {
  auto& state = detail::ModelAccess::state(model);
  detail::for_carried(state.tables(), options, [&](int entry) {
    const detail::Extents& shape = state.extents(entry);
    for (const auto row : rows) {
      // A row that no run has had yet is as good as new.
      const auto at = static_cast<detail::Index>(row);
      if (at >= 0 && (state.grows(entry) || (shape.rank > 0 && at < shape.extent[0]))) continue;
      detail::fail("carried state '", state.tables().name(entry), "' has no row ", row);
    }
  });
  detail::for_carried(state.tables(), options, [&](int entry) {
    for (const auto row : rows) {
      const auto at = static_cast<detail::Index>(row);
      if (at < state.extents(entry).extent[0]) state.reset_rows(entry, at, at + 1);
    }
  });
}

}  // namespace tenon
