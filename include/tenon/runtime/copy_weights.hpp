// Hands the weights of one model to another.
#pragma once

#include <tenon/runtime/model.hpp>

namespace tenon {
namespace detail {

constexpr bool is_weight(const Entry& entry) {
  return entry.role == Role::parameter || entry.role == Role::state;
}

/// The first weight of `to` that `from` can be seen to lack, or -1.
constexpr int missing_weight(const Tables& from, const Tables& to) {
  for (int i = 0; i < to.entries.size; ++i) {
    if (!is_weight(to.entries[i])) continue;
    // Graphs mostly declare their weights in the same order, and a search takes many steps.
    const bool same_place = i < from.entries.size && from.entries[i].hash == to.entries[i].hash &&
                            is_weight(from.entries[i]);
    const int source = same_place ? i : from.find(Space::variables, to.name(i));
    if (source < 0 || from.entries[source].type != to.entries[i].type) return i;
    const Extents& a = from.shapes[from.entries[source].shape];
    const Extents& b = to.shapes[to.entries[i].shape];
    if (a.rank != b.rank) return i;
    for (int axis = 0; axis < a.rank; ++axis) {
      if (a.extent[axis] > 0 && b.extent[axis] > 0 && a.extent[axis] != b.extent[axis]) return i;
    }
  }
  return -1;
}

template <const Tables& From, const Tables& To>
constexpr auto weights_mistake() {
  constexpr int missing = missing_weight(From, To);
  if constexpr (missing < 0) {
    return Found<Fine>{};
  } else {
    using Wanted = ShownEntry<To, missing>;
    constexpr int source = From.find(Space::variables, To.name(missing));
    if constexpr (source < 0) {
      return Found<WeightsDiffer<typename Wanted::name, typename Wanted::type>>{};
    } else {
      return Found<WeightsDiffer<typename Wanted::name, typename Wanted::type,
                                 typename ShownEntry<From, source>::type>>{};
    }
  }
}

template <Device From, Device To>
void copy_state(const State<From>& from, State<To>& to) {
  const Tables& tables = to.tables();
  const auto source_of = [&](int i) { return from.find(tables.name(i), tables.entries[i].type); };
  Index largest = 0;
  for (int i = 0; i < tables.entries.size; ++i) {
    if (!is_weight(tables.entries[i])) continue;
    const Extents extents = from.extents(source_of(i));
    PortShape given{i, extents.rank, {}};
    std::copy_n(extents.extent, extents.rank, given.extent);
    to.dimensions().check(given);
    largest = std::max(largest, to.bytes(i));
  }
  const HostBuffer elements = to.scratch(largest);
  for (int i = 0; i < tables.entries.size; ++i) {
    if (!is_weight(tables.entries[i])) continue;
    from.read(source_of(i), elements.data());
    to.write(i, elements.data());
  }
}

}  // namespace detail

/// Sets every parameter and state of `to` from the variable of the same name in `from`, which may
/// have another graph and device. Optimizers' rates, counts and slots stay as they are.
template <class FromNet, class FromDevice, class ToNet, class ToDevice>
void copy_weights(const Model<FromNet, FromDevice>& from, Model<ToNet, ToDevice>& to) {
  using Wrong =
      decltype(detail::weights_mistake<detail::tables_of<FromNet>, detail::tables_of<ToNet>>());
  detail::report(typename Wrong::type{});
  detail::copy_state(detail::ModelAccess::state(from), detail::ModelAccess::state(to));
}

}  // namespace tenon
