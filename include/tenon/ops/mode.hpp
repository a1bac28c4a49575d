// Values that differ between training and evaluation.
#pragma once

#include <tenon/ops/broadcast.hpp>

namespace tenon {
namespace detail {

/// Its first operand in training, and its second otherwise. Each run keeps only one.
struct ByMode : Primitive {
  static constexpr const char* name = "by_mode";
  static constexpr Kind kind = Kind::by_mode;

  static constexpr Value record(Value training, Value evaluation) {
    Recorder* graph = training.graph;
    if (graph->mode != Mode::automatic) {
      return alias(graph->mode == Mode::training ? training : evaluation);
    }
    return {graph, graph->add(info<ByMode>, training.type(), training.shape(), 0, training.id,
                              evaluation.id)};
  }
  /// The pass notes in which mode each operand's gradient exists.
  static constexpr Value gradient(const Backward& back, int) { return back.gradient; }
};

}  // namespace detail

/// `training` in a run that is in training mode, and `evaluation` in any other.
template <detail::Operand A, detail::Operand B>
constexpr auto by_mode(const A& training, const B& evaluation, detail::Caller caller = {}) {
  if constexpr (!detail::Alike<A, B>) {
    return detail::invalid(detail::Unlike<A, B>{});
  } else {
    const detail::AtSite at(value_of(training).graph, caller);
    return
        typename A::tensor_type(detail::ByMode::record(value_of(training), value_of(evaluation)));
  }
}

}  // namespace tenon
