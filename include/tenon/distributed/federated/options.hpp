#pragma once

#include <span>
#include <tenon/distributed/federated/server.hpp>
#include <vector>

namespace tenon {

enum class Weighting : std::uint8_t { examples, uniform };

struct FederatedOptions {
  /// Of each worker's model.
  ModelOptions model{};
  /// Passes over a client's data in each round.
  int local_epochs = 1;
  ServerOptimizer server = FedAvg{};
  Weighting weighting = Weighting::examples;
  /// A round in which fewer complete leaves the weights alone.
  std::int64_t min_clients = 1;

  /// Clients that train at once on each rank, each on a thread with a model of its own.
  int workers = 1;
  /// The GPUs that the workers take in turn. By default the model's, plus the rank on its host.
  std::vector<int> device_indices{};
  /// The ranks that share the clients. All make the same calls, and get the same results.
  Group group{};
};

namespace detail {

inline void check_federated(const FederatedOptions& options) {
  if (options.local_epochs < 1 || options.min_clients < 1 || options.workers < 1)
    fail("FederatedAveraging needs local_epochs, min_clients and workers from 1");
  if (options.model.group.value_or(Group()).size() > 1)
    fail("a client's model is on its own; give the group as FederatedOptions::group");
  check_server(options.server);
}

/// Of what ranks must agree on, besides the state and the clients. `setup` is the clients'
/// optimizer.
inline std::uint64_t digest_of_settings(const FederatedOptions& options,
                                        const std::vector<ServerTensor>& setup) {
  std::uint64_t settings =
      mixed(0, join(options.local_epochs, " ", static_cast<int>(options.weighting), " ",
                    options.min_clients));
  const auto mix = [&](std::span<const std::byte> bytes) {
    settings = settings * hash_factor + crc32c(bytes);
  };
  std::visit([&](const auto& rule) { mix(std::as_bytes(std::span(&rule, 1))); }, options.server);
  for (const ServerTensor& each : setup) mix(each.bytes);
  return settings;
}

}  // namespace detail

}  // namespace tenon
