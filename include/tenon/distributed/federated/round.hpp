// What the clients of a round add up to.
#pragma once

#include <tenon/distributed/federated/clients.hpp>
#include <tenon/distributed/federated/server.hpp>
#include <tenon/inspect/profile.hpp>
#include <tenon/train/evaluate.hpp>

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

/// The compile-time side of a pass over clients' data that runs `Keys`.
template <class Net, class D, class Keys, class Data, class... Extras>
struct ClientPass {
  using Outputs = decltype(with_role<Net, Role::output>(Keys{}));
  using Measuring = Evaluation<Net, D, Outputs, Data, Extras...>;

  static constexpr bool is_profiled = (std::same_as<std::remove_const_t<Extras>, Profiled> || ...);

  static auto metrics_in_place(Extras&... extras) {
    return detail::metrics_in_place(Outputs{}, pick<IsMetric>(extras...));
  }
  static auto empty_metrics(Extras&... extras) {
    auto copies = detail::metrics_apart(Outputs{}, pick<IsMetric>(extras...));
    copies.reset();
    return copies;
  }
  using Metrics = decltype(empty_metrics(std::declval<Extras&>()...));

  static constexpr auto mistake() {
    constexpr auto first =
        detail::first_of(source_mistake<Data>(),
                         typename Measuring::template Misplaced<std::remove_const_t<Extras>>{}...,
                         Metrics::combine_mistake());
    if constexpr (!is_fine<decltype(first)>) {
      return first;
    } else {
      return MeasuredRun<Net, D, Keys, Metrics, FieldsOf<BatchOf<Data>>,
                         typename Measuring::Arguments>::mistake();
    }
  }

  /// Returns the items.
  static std::size_t run(Model<Net, D>& model, Data& data, std::int64_t epoch, Metrics& metrics,
                         Extras&... extras) {
    std::size_t items = 0;
    for (const auto& each : detail::batches_of(data, epoch)) {
      items += detail::measure_batch<Keys>(model, detail::fields_of(each), metrics,
                                           pick<IsRunArgument>(extras...));
    }
    return items;
  }

  /// The metrics that were passed by name get the totals of all ranks too.
  static Figures figures_of(PackedTotals totals, const Group& group, Extras&... extras) {
    totals.add_all_ranks(group);
    auto metrics = metrics_in_place(extras...);
    metrics.reset();
    std::move(totals).unpack_into(metrics);
    Figures figures;
    metrics.report(figures);
    return figures;
  }
};

/// Calls `work`, and says in its errors which client they are of. False if that dropped out.
bool as_client(ClientId client, const std::invocable auto& work) try {
  work();
  return true;
} catch (const ClientDroppedOut&) {
  return false;
} catch (const Error&) {
  fail("client ", client, ": ", current_failure());
}

}  // namespace detail
}  // namespace tenon
