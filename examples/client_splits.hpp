// Ways to deal a labelled data set to clients. Each gives, by client, the positions of its items.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <random>
#include <span>
#include <tenon/data.hpp>
#include <vector>

namespace examples {

using Positions = std::vector<std::size_t>;

/// Cuts `order` into `parts` runs of nearly equal length, and gives one of them.
inline std::span<const std::size_t> part_of(const Positions& order, std::size_t part,
                                            std::size_t parts) {
  const std::size_t first = order.size() * part / parts;
  return std::span(order).subspan(first, order.size() * (part + 1) / parts - first);
}

/// The items of each class, in a random order.
inline std::vector<Positions> by_label(std::span<const std::int64_t> labels, std::uint64_t seed) {
  std::vector<Positions> classes(static_cast<std::size_t>(std::ranges::max(labels)) + 1);
  for (const std::size_t item : tenon::shuffled_indices(labels.size(), {.seed = seed}))
    classes.at(static_cast<std::size_t>(labels[item])).push_back(item);
  return classes;
}

/// Every client has a random sample of all.
inline std::vector<Positions> split_evenly(std::size_t items, std::size_t clients,
                                           std::uint64_t seed) {
  const Positions order = tenon::shuffled_indices(items, {.seed = seed});
  std::vector<Positions> owned(clients);
  for (std::size_t client = 0; client < clients; ++client) {
    const auto own = part_of(order, client, clients);
    owned[client].assign(own.begin(), own.end());
  }
  return owned;
}

/// Sorted by label and cut into two shards for each client, so most have only two classes.
inline std::vector<Positions> split_by_shards(std::span<const std::int64_t> labels,
                                              std::size_t clients, std::uint64_t seed) {
  Positions order;
  for (const Positions& members : by_label(labels, seed))
    order.insert(order.end(), members.begin(), members.end());
  const Positions shards = tenon::shuffled_indices(2 * clients, {.seed = seed, .epoch = 1});
  std::vector<Positions> owned(clients);
  for (std::size_t turn = 0; turn < shards.size(); ++turn) {
    const auto shard = part_of(order, shards[turn], shards.size());
    owned[turn / 2].insert(owned[turn / 2].end(), shard.begin(), shard.end());
  }
  return owned;
}

/// The clients' shares of each class are drawn from a Dirichlet distribution. A smaller `alpha`
/// makes them less even, in their classes and in their sizes.
inline std::vector<Positions> split_by_dirichlet(std::span<const std::int64_t> labels,
                                                 std::size_t clients, double alpha,
                                                 std::uint64_t seed) {
  std::vector<Positions> owned(clients);
  tenon::RecordRandom random(seed);
  std::gamma_distribution gamma(alpha);
  for (const Positions& members : by_label(labels, seed)) {
    std::vector<double> ends(clients);
    std::ranges::generate(ends, [&, total = 0.0]() mutable { return total += gamma(random); });
    for (std::size_t at = 0; at < members.size(); ++at) {
      const double place = static_cast<double>(at) / static_cast<double>(members.size());
      const auto owner = std::upper_bound(ends.begin(), ends.end() - 1, place * ends.back());
      owned[static_cast<std::size_t>(owner - ends.begin())].push_back(members[at]);
    }
  }
  return owned;
}

}  // namespace examples
