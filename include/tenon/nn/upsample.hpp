// Enlarges [batch, channels, length] and [batch, channels, height, width].
#pragma once

#include <tenon/nn/window.hpp>
#include <tenon/ops/reshape.hpp>

namespace tenon {
namespace detail {

template <int Factor>
struct Enlarged {
  static constexpr Type infer(Type x) {
    for (int axis = 2; axis < x.shape.rank; ++axis)
      x.shape.extent[axis] = x.shape.extent[axis] * Factor;
    return x;
  }
};

}  // namespace detail

/// Repeats each pixel `Factor` times along each axis after the channels.
template <int Factor, detail::Operand X>
  requires(Factor > 0)
constexpr auto upsample(const X& x, detail::Caller caller = {}) {
  if constexpr (!detail::Sound<X>) {
    return detail::invalid(detail::Unsound<X>{});
  } else if constexpr (X::rank != 3 && X::rank != 4) {
    return detail::invalid(detail::NotImages<detail::Shown<X>>{});
  } else {
    using Result = detail::ResultOf<detail::Enlarged<Factor>, X>;
    detail::Recorder* graph = value_of(x).graph;
    const detail::AtSite at(graph, caller);
    const detail::Axes copies = detail::axis_bit(2) | (X::rank == 4 ? detail::axis_bit(4) : 0);
    const detail::Value once = detail::insert_axes(detail::channels_last(value_of(x)), copies);
    detail::Extents shape = once.extents();
    shape.extent[2] = shape.extent[2 * X::rank - 4] = Factor;
    const detail::Value repeated = detail::stretch(once, graph->intern(shape));
    return Result(detail::channels_first(detail::emit_shaped<detail::Regroup>(
        repeated, detail::stored_shape(graph, Result::type.shape))));
  }
}

}  // namespace tenon
