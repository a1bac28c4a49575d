// State that one run of a recurrent model hands to the next.
#pragma once

#include <tenon/ops/mode.hpp>
#include <utility>

namespace tenon {
namespace detail {

/// The variables `label.training` and `label.evaluation`. The run's mode chooses, even in a scope
/// that fixes another: a frozen encoder still reads one stream in training and one in validation.
constexpr Value declare_carried(Recorder& graph, const Label& label, ElementType type, int shape,
                                double initial) {
  const AtSite at(&graph, label.site());
  const Scope scope(graph, label);
  const auto declare = [&](Mode mode) {
    Entry entry = make_entry(Role::training, type, shape, init::constant(initial));
    entry.carried = mode;
    return declare_source(graph, entry, graph.scope.text,
                          mode == Mode::training ? "training" : "evaluation", graph.sharing);
  };
  const Value training = declare(Mode::training);
  const Value evaluation = declare(Mode::evaluation);
  const Mode of_scope = std::exchange(graph.mode, Mode::automatic);
  const Value chosen = ByMode::record(training, evaluation);
  graph.mode = of_scope;
  return chosen;
}

template <class... Shape>
struct RowsComeFirst {
  static_assert(never<Shape...>, "tenon: the batch must be the first axis of carried state");
};

constexpr bool has_later_batch(const Formulas& shape) {
  for (int axis = 1; axis < shape.rank; ++axis) {
    if (shape.extent[axis] == Derived(batch)) return true;
  }
  return false;
}

}  // namespace detail

/// Like `state`, but runs in training and in evaluation each have their own, and the first axis may
/// differ from run to run. A run reads and assigns the first so many rows. The others keep their
/// values, and rows that no run has had yet hold `initial`. See also `reset_state`.
template <class T, auto... D, class Net, detail::NumberFor<T> N = int>
constexpr auto carried(Graph<Net>& graph, const Label& label, N initial = 0) {
  if constexpr (!detail::Declarable<T, D...>) {
    return detail::invalid(detail::Undeclarable<T, D...>{});
  } else if constexpr (detail::has_later_batch(detail::type_of<T, D...>.shape)) {
    return detail::invalid(detail::RowsComeFirst<detail::Shown<Tensor<Net, T, D...>>>{});
  } else {
    const auto number = static_cast<double>(initial);
    if (!detail::can_initialize<T>(init::constant(number)))
      graph.mistakes.push({detail::Problem::out_of_range, -1, "the initial value", label.site()});
    return Tensor<Net, T, detail::canonical<D>...>(
        detail::declare_carried(graph, label, detail::element_type<T>,
                                graph.intern(detail::type_of<T, D...>.shape), number));
  }
}

}  // namespace tenon
