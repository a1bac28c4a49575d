// Gradients as tensors. `define` only leaves a marker; compile/expand.hpp replaces it.
#pragma once

#include <tenon/graph/tensor.hpp>

namespace tenon {
namespace detail {

/// The gradient of the first operand with respect to the second.
struct Gradient : Primitive {
  static constexpr const char* name = "gradient";
  static constexpr Kind kind = Kind::gradient;
};

/// Two ways to one value. The first is stable, and goes around the third operand. The second goes
/// through it, and is taken only if the graph asks for a gradient with respect to it.
struct Stable : Primitive {
  static constexpr const char* name = "stable";
  static constexpr Kind kind = Kind::custom;
};

struct StopGradient : Primitive {
  static constexpr const char* name = "stop_gradient";
  static constexpr Kind kind = Kind::forward;
};

template <class... Loss>
struct LossIsNoScalar {
  static_assert(never<Loss...>, "tenon: a loss must be a scalar; reduce it with mean or sum");
};

template <class X>
concept Loss = Sound<X> && X::rank == 0 && std::floating_point<typename X::value_type>;

template <class X>
struct WhyNoLoss {
  using type = Unsound<X>;
};
template <Sound X>
struct WhyNoLoss<X> {
  using type =
      std::conditional_t<X::rank == 0, NeedsFloatingPoint<Shown<X>>, LossIsNoScalar<Shown<X>>>;
};

constexpr Value stable_form(Value stable, Value plain, Value bypassed) {
  return {stable.graph, stable.graph->add(info<Stable>, stable.type(), stable.shape(), 0, stable.id,
                                          plain.id, bypassed.id)};
}

constexpr Value without_gradient(Value x) { return emit_shaped<StopGradient>(x, x.shape()); }

}  // namespace detail

/// The gradient of `scalar` with respect to `tensor`: zeros where it doesn't depend on it.
template <detail::Operand Y, detail::Operand X>
constexpr auto gradient(const Y& scalar, const X& tensor, detail::Caller caller = {}) {
  if constexpr (!detail::Sound<Y, X>) {
    return detail::invalid(detail::Unsound<Y, X>{});
  } else if constexpr (!detail::Loss<Y>) {
    return detail::invalid(typename detail::WhyNoLoss<Y>::type{});
  } else if constexpr (!std::floating_point<typename X::value_type>) {
    return detail::invalid(detail::NeedsFloatingPoint<detail::Shown<X>>{});
  } else {
    const detail::Value x = value_of(tensor);
    const detail::AtSite at(x.graph, caller);
    const int id = x.graph->add(detail::info<detail::Gradient>, x.type(), x.shape(), 0,
                                value_of(scalar).id, x.id);
    return typename X::tensor_type({x.graph, id});
  }
}

/// `tensor`, as a constant for every gradient.
template <detail::Operand X>
constexpr auto stop_gradient(const X& tensor, detail::Caller caller = {}) {
  if constexpr (!detail::Sound<X>) {
    return detail::invalid(detail::Unsound<X>{});
  } else {
    const detail::AtSite at(value_of(tensor).graph, caller);
    return typename X::tensor_type(detail::without_gradient(value_of(tensor)));
  }
}

}  // namespace tenon
