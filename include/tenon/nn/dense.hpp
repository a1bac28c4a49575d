#pragma once

#include <tenon/graph/declare.hpp>
#include <tenon/ops/matmul.hpp>

namespace tenon {

struct DenseOptions {
  bool bias = true;
  detail::Initializer weight_init = init::fan_in;
  detail::Initializer bias_init = init::fan_in;
};

namespace detail {

template <auto Out>
struct DenseShape {
  static constexpr Type infer(const Type& x) {
    return {x.element, with_extent(x.shape, x.shape.rank - 1, Derived(Out))};
  }
};

/// The parameter `bias`. Its `fan_in` is that of the weight.
constexpr Value declare_bias(Value weight, Index outputs, Initializer initializer) {
  if (initializer.distribution == Distribution::fan_in)
    initializer.reference = joined_extent(weight, 1, weight.rank());
  return declare_member(*weight.graph, Role::parameter, "bias", weight.type(), {1, {outputs}},
                        initializer);
}

constexpr Value record_dense(const Label& label, Value x, Index out, const DenseOptions& options) {
  Recorder& graph = *x.graph;
  const AtSite at(&graph, label.site());
  const Scope scope(graph, label);
  const Value weight = declare_member(graph, Role::parameter, "weight", x.type(),
                                      {2, {out, x.extents().last()}}, options.weight_init);
  const Value y = product(x, swap_axes(weight, 0, 1));
  return options.bias ? y + declare_bias(weight, out, options.bias_init) : y;
}

}  // namespace detail

/// A linear layer over the last axis. As in PyTorch, it has the parameters `weight` [Out, in] and
/// `bias` [Out], which start uniform within 1 / sqrt(in).
template <auto Out, detail::Operand X>
constexpr auto dense(const Label& label, const X& x, const DenseOptions& options = {}) {
  if constexpr (!detail::Real<X>) {
    return detail::invalid(detail::Unreal<X>{});
  } else if constexpr (!detail::ValidShape<Out>) {
    return detail::invalid(detail::InvalidShape<Out>{});
  } else if constexpr (X::rank == 0) {
    return detail::invalid(detail::LacksAxis<X>{});
  } else {
    const detail::Value value = value_of(x);
    return detail::ResultOf<detail::DenseShape<detail::canonical<Out>>, X>(
        detail::record_dense(label, value, value.graph->intern(Derived(Out)), options));
  }
}

}  // namespace tenon
