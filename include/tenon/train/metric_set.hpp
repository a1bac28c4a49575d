// Metrics with the names of what they read.
#pragma once

#include <tenon/train/batch_run.hpp>
#include <tenon/train/figures.hpp>
#include <tenon/train/metrics.hpp>

namespace tenon {

namespace detail {

template <class Metric, class... Values>
concept Adds = requires(Metric& metric, const Values&... values) {
  metric.add(values...);
  metric.reset();
};

template <class Values, auto Key>
using FieldType = std::remove_cvref_t<decltype(tenon::get<Key>(std::declval<const Values&>()))>;

// Within an alias in NamedMetric, Clang 22 would give all of `Reads` the type of the last.
template <class Net, class Fields, auto... Reads>
constexpr auto to_fetch(Names<Reads...>) {
  return (Names<>{} | ... |
          NameIf<(has_result<Net>(Reads.text, Role::output) || Fields::position(Reads.text) < 0),
                 Reads>{});
}

template <class Net>
constexpr bool is_over_ranks(const char* name) {
  const int entry = tables_of<Net>.find(Space::results, name);
  return entry >= 0 && tables_of<Net>.entries[entry].over_ranks != 0;
}

struct ItemCounts {
  std::size_t own;
  std::size_t of_all_ranks;
};

/// `Metric` is a reference if the caller keeps it.
template <class Metric, bool InTraining, auto... Reads>
struct NamedMetric {
  using Plain = std::remove_cvref_t<Metric>;

  using Read = decltype((Names<>{} + ... + OneName<Reads>{}));

  std::string name;
  Metric metric;

  /// What the run must compute for it, beside the batch `Fields`.
  template <class Net, class Fields>
  using Fetched = decltype(detail::to_fetch<Net, Fields>(Read{}));

  template <class Values, class... Last>
  static constexpr bool adds = Adds<Metric, FieldType<Values, Reads>..., Last...>;

  template <class Values>
  static constexpr auto mistake() {
    return Found<
        std::conditional_t<adds<Values> || adds<Values, Items>, Fine, NotAMetric<Plain>>>{};
  }

  template <class Values>
  void add(const Values& values, std::size_t items) {
    if constexpr (adds<Values, Items>) {
      metric.add(get<Reads>(values)..., Items{items});
    } else {
      metric.add(get<Reads>(values)...);
    }
  }

  /// Whether all that it reads is of all ranks' items already, in a parallel run.
  template <class Net>
  static constexpr bool reads_all_ranks = (is_over_ranks<Net>(Reads.text) && ...);

  void report(Figures& figures, std::string_view prefix) {
    if constexpr (requires { metric.value(); }) {
      std::optional<Goal> goal = goal_by_name(name);
      if constexpr (requires { goal = metric.goal; }) goal = metric.goal;
      figures.set(join(prefix, name), static_cast<double>(metric.value()), goal);
    }
  }

  NamedMetric<Plain, InTraining, Reads...> copy() const { return {name, metric}; }
  NamedMetric<Metric&, InTraining, Reads...> reference() { return {name, metric}; }
  NamedMetric reference() const { return *this; }
};

template <class T>
struct IsMetric : std::false_type {};
template <class Metric, bool InTraining, auto... Reads>
struct IsMetric<NamedMetric<Metric, InTraining, Reads...>> : std::true_type {};

template <class... Metrics>
class MetricSet {
 public:
  using Read = decltype((Names<>{} | ... | typename Metrics::Read{}));
  template <class Net, class Fields>
  using Fetched = decltype((Names<>{} | ... | typename Metrics::template Fetched<Net, Fields>{}));

  template <class Values>
  static constexpr auto mistake() {
    return detail::first_of(Found<Fine>{}, Metrics::template mistake<Values>()...);
  }

  static constexpr auto resume_mistake() {
    return detail::first_of(
        Found<Fine>{}, Found<std::conditional_t<Persistent<typename Metrics::Plain>, Fine,
                                                MetricCannotResume<typename Metrics::Plain>>>{}...);
  }

  static constexpr auto combine_mistake() {
    return detail::first_of(
        Found<Fine>{},
        Found<std::conditional_t<Combinable<typename Metrics::Plain>, Fine,
                                 MetricCannotCombine<typename Metrics::Plain>>>{}...);
  }

  explicit MetricSet(hana::tuple<Metrics...> metrics) : metrics_(std::move(metrics)) {
    Figures seen;
    hana::for_each(metrics_, [&](const auto& each) {
      if (seen.contains(each.name)) fail("two outputs or metrics are named '", each.name, "'");
      seen.set(each.name, 0);
    });
  }

  void reset() {
    hana::for_each(metrics_, [](auto& each) { each.metric.reset(); });
  }
  void add(const auto& values, std::size_t items) {
    hana::for_each(metrics_, [&](auto& each) { each.add(values, items); });
  }
  /// Rank 0 carries the state so far into the sum, and the others only this step's part.
  template <class Net>
  void add_together(const Group& group, const auto& values, ItemCounts items) {
    if (group.rank() != 0) reset();
    hana::for_each(metrics_, [&]<class Each>(Each& each) {
      if constexpr (Each::template reads_all_ranks<Net>) {
        if (group.rank() == 0) each.add(values, items.of_all_ranks);
      } else if (items.own > 0) {
        each.add(values, items.own);
      }
    });
    detail::combine_over(group, *this);
  }
  void report(Figures& figures, std::string_view prefix = "") {
    hana::for_each(metrics_, [&](auto& each) { each.report(figures, prefix); });
  }

  void persist(SavedState& saved, std::string_view prefix = "") {
    hana::for_each(metrics_, [&](auto& each) {
      StateAccess::set_prefix(saved, join("metric.", prefix, each.name, "."));
      if constexpr (Persistent<decltype(each.metric)>) each.metric.persist(saved);
    });
    StateAccess::set_prefix(saved, "");
  }

  void combine(Totals& totals) {
    hana::for_each(metrics_, [&](auto& each) {
      if constexpr (Combinable<decltype(each.metric)>) each.metric.combine(totals);
    });
  }

 private:
  hana::tuple<Metrics...> metrics_;
};

/// A mean of each of these outputs, and then the `others`.
template <auto... Outputs, class... Others>
auto with_means(Names<Outputs...>, hana::tuple<Others...> others) {
  return MetricSet(
      hana::concat(hana::make_tuple(NamedMetric<RunningMean, true, Outputs>{Outputs.text, {}}...),
                   std::move(others)));
}

/// The same, and the caller's metrics themselves gather the figures.
template <class Outputs, class... Metrics>
auto metrics_in_place(Outputs outputs, const hana::tuple<Metrics*...>& metrics) {
  return detail::with_means(outputs,
                            hana::transform(metrics, [](auto* each) { return each->reference(); }));
}

/// The same, but copies of them do.
template <class Outputs, class... Metrics>
auto metrics_apart(Outputs outputs, const hana::tuple<Metrics*...>& metrics) {
  return detail::with_means(outputs,
                            hana::transform(metrics, [](auto* each) { return each->copy(); }));
}

}  // namespace detail

/// Has `fit` or `evaluate` call `it.add` with these outputs or fields of each batch. A metric that
/// is passed by name holds the last evaluation's figures afterwards.
///
///     metric<"logits", "label">("accuracy", Accuracy{})
template <Name... Reads, class Metric>
detail::NamedMetric<Metric, true, Reads...> metric(std::string name, Metric&& it) {
  return {std::move(name), std::forward<Metric>(it)};
}

/// The same, but training steps don't compute it.
template <Name... Reads, class Metric>
detail::NamedMetric<Metric, false, Reads...> validation_metric(std::string name, Metric&& it) {
  return {std::move(name), std::forward<Metric>(it)};
}

}  // namespace tenon
