// Makes a new model one of a group's.
#pragma once

#include <tenon/distributed/group_exchange.hpp>
#include <tenon/distributed/world.hpp>
#include <tenon/runtime/model.hpp>

namespace tenon::detail {

/// Of all that a graph computes, and of no source line.
constexpr std::uint64_t fingerprint(const Program& recorded) {
  std::uint64_t digest = 0;
  const auto mix = [&](auto number) {
    digest = (digest ^ (digest >> 29U)) * hash_factor + static_cast<std::uint64_t>(number);
  };
  for (int id = 1; id < recorded.code.nodes.size; ++id) {
    const Node& node = recorded.code.nodes.data[id];
    mix(node.op->id), mix(node.shape * 8 + static_cast<int>(node.type)), mix(node.attribute);
  }
  for (const int operand : recorded.code.operands) mix(operand);
  for (const Extents& shape : recorded.tables.shapes) {
    for (int axis = 0; axis < shape.rank; ++axis) mix(shape.extent[axis]);
  }
  for (const Symbol& symbol : recorded.tables.symbols)
    mix(hash_text(recorded.tables.text(symbol.formula)));
  for (const Entry& entry : recorded.tables.entries) mix(entry.hash), mix(entry.node);
  return digest;
}

template <class Net>
inline constexpr std::uint64_t fingerprint_of = fingerprint(result_of<Recording<Net>>);

template <class Net, Device D>
struct Joining {
  static std::shared_ptr<Exchange<D>> join(ModelOptions& options) {
    const Group named = options.group ? *options.group : world();
    options.device_index = device_of_rank<D>(options, named);
    const Group group = options.group ? named : DefaultGroup::current().value_or(named);
    const Roster* roster = GroupAccess::roster(group);
    if (roster == nullptr || roster->apart_for != nullptr) return nullptr;
    options.rank = options.rank * static_cast<std::uint64_t>(group.size()) +
                   static_cast<std::uint64_t>(group.rank());
    return std::make_shared<GroupExchange<D>>(group, fingerprint_of<Net>);
  }
};

}  // namespace tenon::detail
