// What every optimizer's `minimize` takes and returns.
#pragma once

#include <optional>
#include <tenon/optim/accumulate.hpp>
#include <tenon/optim/clip.hpp>
#include <tenon/optim/filter.hpp>
#include <tenon/optim/rule.hpp>

namespace tenon {

/// What happens to the gradients before the optimizer sees them, in this order.
struct MinimizeOptions {
  /// Whole names of scopes or parameters: "gen" is gen.fc.weight, but not generator.w.
  detail::NameList only{};
  detail::NameList except{};
  /// One step for this many runs, on the mean of their gradients.
  int accumulate = 1;
  /// Limits each element. It becomes the variable `action.clip_value`.
  std::optional<double> clip_value{};
  /// Limits the norm of all gradients together. It becomes the variable `action.clip_norm`, and
  /// `action.gradient_norm` is the norm that the last step compared with it.
  std::optional<double> clip_norm{};
};

namespace detail {

/// The stage of an optimizer that wraps another.
struct WrapperStage {
  bool is_set = false;  // GCC's UBSan can't compare `record` at compile time.
  Value (*record)(Value loss, double setting) = nullptr;
  double setting = 0;
};

/// In the order of their stages.
struct Wrappers {
  WrapperStage parallel;
  WrapperStage proximal;
};

constexpr Vec<Value> record_transforms(Value loss, const MinimizeOptions& options,
                                       const Wrappers& wrappers) {
  Recorder& graph = *loss.graph;
  Vec<Value> stages;
  if (options.only.letters.size > 0) stages.push(FilterStage<true>::record(graph, options.only));
  if (options.except.letters.size > 0)
    stages.push(FilterStage<false>::record(graph, options.except));
  for (const WrapperStage& each : {wrappers.parallel, wrappers.proximal}) {
    if (each.is_set) stages.push(each.record(loss, each.setting));
  }
  if (options.accumulate != 1) stages.push(AccumulateStage::record(graph, options.accumulate));
  if (options.clip_value) stages.push(ClipValueStage::record(loss, *options.clip_value));
  if (options.clip_norm) stages.push(ClipNormStage::record(loss, *options.clip_norm));
  return stages;
}

/// The effect that `minimize` returns. It is recorded by `action`, whose name its state takes.
template <class Net, class Optimizer>
struct [[nodiscard("give it to action")]] Minimization {
  using graph_type = Net;
  Optimizer optimizer;
  Value loss;
  MinimizeOptions options;
  Wrappers wrappers{};

  constexpr Value record(int action) const {
    Recorder* graph = loss.graph;
    graph->tables.entries[action].trains = true;
    if (wrappers.parallel.is_set) graph->tables.entries[action].parallel = true;
    Vec<Value> stages = record_transforms(loss, options, wrappers);
    stages.push(RuleStage<Optimizer>::record(loss, optimizer));
    const AttributePair whose{action, wrappers.parallel.is_set ? 1 : 0};
    const int marker = graph->add(info<Minimize>, ElementType::boolean, 0, whose.bits(), loss.id);
    for (const Value stage : stages) graph->attach(stage.id);
    return {graph, marker};
  }
};

template <class Optimizer, class X>
constexpr auto minimization(const Optimizer& optimizer, const X& loss,
                            const MinimizeOptions& options) {
  if constexpr (!Loss<X>) {
    return invalid_effect(typename WhyNoLoss<X>::type{});
  } else {
    return Minimization<typename X::graph_type, Optimizer>{optimizer, value_of(loss), options};
  }
}

/// What `optimizer.minimize` gives, with one more stage.
template <class Optimizer, class X>
constexpr auto wrapped(const Optimizer& optimizer, const X& loss, const MinimizeOptions& options,
                       WrapperStage Wrappers::* place, const WrapperStage& stage) {
  if constexpr (!Loss<X>) {  // From here, the error's trace is shorter.
    return invalid_effect(typename WhyNoLoss<X>::type{});
  } else {
    auto effect = optimizer.minimize(loss, options);
    effect.wrappers.*place = stage;
    return effect;
  }
}

}  // namespace detail
}  // namespace tenon
