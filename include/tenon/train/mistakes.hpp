// The mistakes that show when data, hooks and metrics meet a model.
#pragma once

#include <tenon/core/show.hpp>

namespace tenon::detail {

template <class... Data>
struct NotBatches {
  static_assert(never<Data...>,
                "tenon: data must be a range of batches, such as dataset.batches(n), or a function "
                "from an epoch's number to one");
};
template <class... Batch>
struct NotARecord {
  static_assert(never<Batch...>,
                "tenon: a batch, and what a hook's feeds returns, must be record(feed<name>(data), "
                "...) or a Boost.Hana struct");
};
template <class... Argument>
struct NotAHook {
  static_assert(never<Argument...>,
                "tenon: this is no hook, since it has none of a hook's members; a metric goes in "
                "metric<names>(name, it), and only hooks can be optional");
};
template <class... MemberAndHook>
struct UncallableHook {
  static_assert(never<MemberAndHook...>,
                "tenon: the hook has this member, but it can't be called with the Training& "
                "(persist takes a SavedState&); is the hook const?");
};
template <class... Hook>
struct OptionalFeeds {
  static_assert(never<Hook...>, "tenon: a hook that supplies feeds can't be optional");
};
template <class... Metric>
struct NotAMetric {
  static_assert(never<Metric...>,
                "tenon: a metric needs reset(), and an add that takes the values that it names");
};
template <class... Metric>
struct MetricCannotResume {
  static_assert(never<Metric...>,
                "tenon: to resume within an epoch, this metric needs persist(SavedState&); or "
                "make it a validation_metric");
};
template <class... Metric>
struct MetricCannotCombine {
  static_assert(never<Metric...>,
                "tenon: to cover several ranks or clients, this metric needs combine(Totals&)");
};
template <class... Argument>
struct NeedsOneValidation {
  static_assert(never<Argument...>,
                "tenon: fit takes one validation(data) at most, and needs it for a "
                "validation_metric");
};
template <class... Names>
struct NothingTrains {
  static_assert(never<Names...>, "tenon: fit needs the name of an action, such as \"train\"");
};
template <class... Names>
struct OnlyOutputs {
  static_assert(never<Names...>,
                "tenon: evaluate and predict need outputs to compute, and carry out no action");
};
template <class... Argument>
struct BelongsToFit {
  static_assert(never<Argument...>,
                "tenon: predict takes only the arguments of a run, and evaluate also metrics");
};

}  // namespace tenon::detail
