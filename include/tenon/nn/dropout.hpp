#pragma once

#include <tenon/ops/compare.hpp>
#include <tenon/ops/mode.hpp>
#include <tenon/ops/random.hpp>

namespace tenon {
namespace detail {

constexpr Value record_dropout(const Label& label, Value x, double probability) {
  Recorder& graph = *x.graph;
  const AtSite at(&graph, label.site());
  if (const bool valid = probability >= 0 && probability <= 1; !valid) {
    graph.report(Problem::out_of_range, -1, "dropout's probability");
  }
  const Value draw = draw_uniform(graph, label, x.type(), x.shape());
  const Scope scope(graph, label);
  const Value rate =
      declare_source(graph, make_entry(Role::training, x.type(), 0, init::constant(probability)),
                     graph.scope.text, "p", graph.sharing);
  const Value dropped = compare<Less>(draw, rate);
  const Value one = literal(x, 1);
  const Value scale = 1.0 / select(compare<Less>(rate, one), 1.0 - rate, one);
  const Value factor = select(dropped, literal(x, 0), scale);
  return x * ByMode::record(factor, stretch(one, x.shape()));
}

}  // namespace detail

/// In training mode, zeroes each element with the given probability and scales the others to keep
/// the mean. The probability is the variable `label.p`.
template <detail::Operand X>
constexpr auto dropout(const Label& label, const X& x, double probability = 0.5) {
  if constexpr (!detail::Real<X>) {
    return detail::invalid(detail::Unreal<X>{});
  } else {
    return typename X::tensor_type(detail::record_dropout(label, value_of(x), probability));
  }
}

}  // namespace tenon
