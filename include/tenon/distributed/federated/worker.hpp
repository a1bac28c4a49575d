// A model that plays one client after another, and keeps nothing from one to the next.
#pragma once

#include <tenon/distributed/federated/clients.hpp>
#include <tenon/distributed/federated/proximal.hpp>
#include <tenon/distributed/federated/state.hpp>
#include <tenon/runtime/copy_weights.hpp>

namespace tenon::detail {

/// Copies of the variables that pass the test.
template <Device D>
std::vector<ServerTensor> tensors_of(const State<D>& state, bool (*is_wanted)(const Entry&)) {
  std::vector<ServerTensor> tensors;
  for (const StoredVariable& variable : stored_variables(state.tables(), state.all_extents())) {
    if (!is_wanted(state.tables().entries[variable.entry])) continue;
    tensors.push_back(
        {std::string(variable.name), variable, std::vector<std::byte>(variable.bytes())});
    tensors.back().variable.name = {};
    state.download(variable.entry, tensors.back().bytes.data());
  }
  return tensors;
}

/// Rates, counts and slots.
constexpr bool is_client_setup(const Entry& entry) {
  return entry.role == Role::training && !is_each_ranks_own(entry);
}

/// Null unless `slot` is `action.parameter.anchor`.
inline const ServerTensor* anchored_weight(const Tables& tables, const std::string& slot,
                                           const std::vector<ServerTensor>& weights) {
  if (!slot.ends_with(anchor_slot)) return nullptr;
  for (int action = 0; action < tables.entries.size; ++action) {
    for (std::size_t i = 0; tables.entries[action].trains && i < weights.size(); ++i) {
      if (slot == join(tables.name(action), ".", weights[i].name, ".", anchor_slot))
        return &weights[i];
    }
  }
  return nullptr;
}

template <Device D>
void upload_all(State<D>& state, const std::vector<ServerTensor>& tensors) {
  for (const ServerTensor& each : tensors) state.upload(each.variable.entry, each.bytes.data());
}

/// Its draws depend on the client and the round, and not on which worker has it.
template <Device D>
void start_client(State<D>& state, const FederatedState& server,
                  const std::vector<ServerTensor>& setup, ClientId client) {
  const Tables& tables = state.tables();
  const std::vector<ServerTensor>& weights = ServerState::weights(server);
  detail::upload_all(state, weights);
  for (const ServerTensor& each : setup) {
    const ServerTensor* anchor = anchored_weight(tables, each.name, weights);
    state.upload(each.variable.entry, (anchor == nullptr ? each : *anchor).bytes.data());
  }
  const std::uint64_t offset = random_bits(hash_text("client"), static_cast<std::uint64_t>(client),
                                           static_cast<std::uint64_t>(server.round()));
  for (int entry = 0; entry < tables.entries.size; ++entry) {
    if (tables.entries[entry].initializer.distribution == Distribution::rank)
      state.upload(entry, &offset);
  }
}

/// False if one isn't finite, or is so large that its square isn't. State may be infinite from the
/// start, as a least loss so far is; its change is then the new value.
template <Element T>
bool find_changes(const ServerTensor& weight, const T* now, double* change) {
  const double most = std::sqrt(double{
      std::numeric_limits<std::conditional_t<std::same_as<T, float>, float, double>>::max()});
  bool is_sound = true;
  for (const T before : weight.as<T>()) {
    const auto old = static_cast<double>(before);
    const auto latest = static_cast<double>(*now++);
    *change = std::isfinite(old) ? latest - old : latest;
    is_sound = is_sound && (std::abs(*change) < most || !std::isfinite(old));
    ++change;
  }
  return is_sound;
}

/// Fills `change` with how far each element has moved from `weights`. False if it is of no use.
template <Device D>
bool measure_change(const State<D>& state, const std::vector<ServerTensor>& weights,
                    std::vector<double>& change) {
  change.clear();
  HostBuffer copy;
  return std::ranges::all_of(weights, [&](const ServerTensor& weight) {
    const std::byte* stored = stored_on_host(state, weight.variable.entry, copy);
    const std::size_t first = change.size();
    change.resize(first + weight.size());
    return with_element(weight.variable.element, [&]<class T>(T) {
      return find_changes(weight, reinterpret_cast<const T*>(stored), change.data() + first);
    });
  });
}

}  // namespace tenon::detail
