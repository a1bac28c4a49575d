// What the clients of a round add up to.
#pragma once

#include <tenon/distributed/federated/clients.hpp>
#include <tenon/distributed/federated/state.hpp>
#include <tenon/train/figures.hpp>
#include <tenon/train/totals.hpp>

namespace tenon {

struct RoundReport {
  /// Over all steps of the clients that completed, each with its own weights at the time.
  Figures figures;
  /// The clients whose change counted, and their items.
  std::int64_t completed = 0;
  std::int64_t examples = 0;
  /// Those that threw ClientDroppedOut or had no items, and those whose change was not finite.
  std::vector<ClientId> dropped;
  std::vector<ClientId> rejected;
  /// False if too few completed. The weights are then as before.
  bool applied = false;
};

struct FederatedRound {
  FederatedState state;
  RoundReport report;
};

namespace detail {

struct RoundSums {
  RoundReport report;
  double weight = 0;
  std::vector<double> change;  // each client's, times its weight

  void add(const std::vector<double>& own, double own_weight, std::size_t examples) {
    for (std::size_t i = 0; i < own.size(); ++i) change[i] += own_weight * own[i];
    weight += own_weight;
    ++report.completed;
    report.examples += static_cast<std::int64_t>(examples);
  }

  void combine(Totals& totals) {
    totals.sum(weight);
    totals.sum(report.completed);
    totals.sum(report.examples);
    totals.join(report.dropped);
    totals.join(report.rejected);
  }

  /// Afterwards `change` is the mean over all ranks' clients.
  void conclude(const Group& group) {
    group.sum(std::span(change));
    detail::combine_over(group, *this);
    std::ranges::sort(report.dropped);
    std::ranges::sort(report.rejected);
    for (double& each : change) each /= weight > 0 ? weight : 1;
  }
};

/// `settings` is a digest of all else that the result depends on.
inline void require_one_round(const Group& group, const FederatedState& state,
                              const ClientIds& clients, std::uint64_t settings) {
  Roster* roster = GroupAccess::roster(group);
  if (roster == nullptr) return;
  std::uint64_t ids = 0;
  clients.for_each(
      [&](ClientId id) { ids = ids * hash_factor + static_cast<std::uint64_t>(id) + 1; });
  const Roster::Votes own{Roster::vote_for(ServerState::digest(state)), Roster::vote_for(ids),
                          Roster::vote_for(settings)};
  const Roster::Votes all = roster->roll_call("a federated round", own);
  if (!roster->is_unanimous(own[0], all[0]))
    roster->fail_everywhere("the ranks have different federated states");
  if (!roster->is_unanimous(own[2], all[2])) {
    roster->fail_everywhere(
        "the ranks have different options, seeds or rates for a federated round");
  }
  if (!roster->is_unanimous(own[1], all[1])) {
    roster->fail_everywhere(
        "the ranks have different clients; give all the whole set, with one seed");
  }
}

}  // namespace detail
}  // namespace tenon
