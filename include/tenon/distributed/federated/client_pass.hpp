// One client's pass over its data.
#pragma once

#include <tenon/distributed/federated/clients.hpp>
#include <tenon/inspect/profile.hpp>
#include <tenon/train/evaluate.hpp>

namespace tenon::detail {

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

}  // namespace tenon::detail
