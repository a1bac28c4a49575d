// Checks that normalization and attention layers share.
#pragma once

#include <concepts>
#include <tenon/graph/mistakes.hpp>
#include <tenon/graph/scope.hpp>
#include <tenon/graph/tensor.hpp>

namespace tenon::detail {

/// Checks that `X` is real and has `Rank` axes or more, and records a layer that keeps its shape.
template <int Rank, class X, std::invocable<Value> Record>
constexpr auto shape_keeping_layer(const Label& label, const X& x, Record record) {
  if constexpr (!Real<X>) {
    return invalid(Unreal<X>{});
  } else if constexpr (X::rank < Rank) {
    return invalid(LacksAxis<X>{});
  } else {
    const AtSite at(value_of(x).graph, label.site());
    const Scope scope(*value_of(x).graph, label);
    return typename X::tensor_type(record(value_of(x)));
  }
}

template <class... Shape>
struct ChannelsDoNotDivide {
  static_assert(never<Shape...>, "tenon: the number of groups or heads must divide the width");
};

template <class X, int Axis, int Parts>
concept Divisible = Parts > 0 && is_multiple(X::type.shape.extent[axis_in<X, Axis>], Parts);

}  // namespace tenon::detail
