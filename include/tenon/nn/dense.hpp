#pragma once

#include <tenon/graph/declare.hpp>
#include <tenon/ops/matmul.hpp>

namespace tenon {

struct DenseOptions {
  bool bias = true;
};

namespace detail {

template <auto Out>
struct DenseShape {
  static constexpr Type infer(const Type& x) {
    return {x.element, with_extent(x.shape, x.shape.rank - 1, Derived(Out))};
  }
};

constexpr Value record_dense(const Label& label, Value x, Index out, DenseOptions options) {
  Recorder& graph = *x.graph;
  const AtSite at(&graph, label.site());
  const Scope scope(graph, label);
  const Index in = x.extents().last();
  const auto declare = [&](const char* name, const Extents& shape) {
    const Entry entry = make_entry(Role::parameter, x.type(), graph.intern(shape),
                                   {Distribution::fan_in, 0, 0, in});
    return declare_source(graph, entry, graph.scope.text, name, graph.sharing);
  };
  const Value y = product(x, swap_axes(declare("weight", {2, {out, in}}), 0, 1));
  return options.bias ? y + declare("bias", {1, {out}}) : y;
}

}  // namespace detail

/// A linear layer over the last axis. As in PyTorch, it has the parameters `weight` [Out, in] and
/// `bias` [Out], which start uniform within 1 / sqrt(in).
template <auto Out, detail::Operand X>
constexpr auto dense(const Label& label, const X& x, DenseOptions options = {}) {
  if constexpr (!detail::Sound<X>) {
    return detail::invalid(detail::Unsound<X>{});
  } else if constexpr (!detail::ValidShape<Out>) {
    return detail::invalid(detail::InvalidShape<Out>{});
  } else if constexpr (!detail::is_floating(X::type.element)) {
    return detail::invalid(detail::NeedsFloatingPoint<detail::Shown<X>>{});
  } else if constexpr (X::rank == 0) {
    return detail::invalid(detail::NoSuchAxis<detail::Shown<X>>{});
  } else {
    const detail::Value value = value_of(x);
    return detail::ResultOf<detail::DenseShape<detail::canonical<Out>>, X>(
        detail::record_dense(label, value, value.graph->intern(Derived(Out)), options));
  }
}

}  // namespace tenon
