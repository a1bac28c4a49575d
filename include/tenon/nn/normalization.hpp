// Normalization layers, with PyTorch's defaults and names.
#pragma once

#include <tenon/nn/layer_checks.hpp>
#include <tenon/ops/mode.hpp>
#include <tenon/ops/statistics.hpp>

namespace tenon {

struct NormalizationOptions {
  double epsilon = 1e-5;
  /// Whether to have the parameter `weight`, which starts as ones, and `bias`, as zeros.
  bool affine = true;
  bool bias = true;
};

struct BatchNormOptions {
  double epsilon = 1e-5;
  /// The share of each batch in the running statistics.
  double momentum = 0.1;
  bool affine = true;
  /// Whether this use changes them. Of the uses of a shared layer in one run, only one can.
  bool update = true;
};

namespace detail {

constexpr Value standardized(Value deviations, Value variance, double epsilon) {
  if (!(epsilon >= 0)) variance.graph->report(Problem::out_of_range, -1, "epsilon");
  return deviations * (1.0 / emit<Sqrt>(variance + epsilon));
}

constexpr Value mean_square(Value x, Axes axes) { return Mean::record(x * x, axes, true); }

constexpr Value standardized(Value x, Axes axes, double epsilon) {
  const Value deviations = Centred(x, axes).deviations;
  return standardized(deviations, mean_square(deviations, axes), epsilon);
}

/// A variable of the layer, with the extents of `x` but for the axes `shared`.
constexpr Value declare_along(Value x, Axes shared, Role role, const char* name,
                              const Initializer& initializer) {
  return declare_member(*x.graph, role, name, x.type(), reduced_shape(x.extents(), shared, false),
                        initializer);
}

/// Applies the layer's `weight` and `bias`, which are the same along the axes `shared`.
constexpr Value scaled_and_shifted(Value x, Axes shared, bool has_bias) {
  x = x * insert_axes(declare_along(x, shared, Role::parameter, "weight", init::ones), shared);
  return has_bias ? x + insert_axes(declare_along(x, shared, Role::parameter, "bias", init::zeros),
                                    shared)
                  : x;
}

constexpr Value record_batch_norm(Value x, const BatchNormOptions& options) {
  Recorder& graph = *x.graph;
  if (const bool valid = options.momentum >= 0 && options.momentum <= 1; !valid)
    graph.report(Problem::out_of_range, -1, "momentum");
  const Axes axes = all_axes(x.rank()) & ~axis_bit(1);
  const Value running_mean = declare_along(x, axes, Role::state, "running_mean", init::zeros);
  const Value running_variance = declare_along(x, axes, Role::state, "running_var", init::ones);
  const Value batches = declare_member(graph, Role::state, "num_batches_tracked",
                                       ElementType::int64, {}, init::zeros);

  const Centred centred(x, axes);
  const Value variance = mean_square(centred.deviations, axes);
  Value training =
      requiring_items(standardized(centred.deviations, variance, options.epsilon), x, axes, 2);
  if (options.update && graph.mode != Mode::evaluation) {
    if (graph.region != 0)
      graph.report(Problem::leaves_scan, static_cast<int>(running_mean.node().attribute));
    const auto track = [&](Value running, Value latest) {
      const Value next = running + options.momentum * (drop_axes(latest, axes) - running);
      training = after(training, emit_assign(running, next));
    };
    const Value items = count(&graph, x.type(), x.shape(), axes);
    track(running_mean, centred.mean);
    track(running_variance, variance * (items / emit<Maximum>(items + -1.0, literal(x, 1))));
    training = after(training, emit_assign(batches, batches + 1.0));
  }
  const Value deviations = x - insert_axes(running_mean, axes);
  const Value y = ByMode::record(
      training, standardized(deviations, insert_axes(running_variance, axes), options.epsilon));
  return options.affine ? scaled_and_shifted(y, axes, true) : y;
}

}  // namespace detail

/// Normalizes each channel, which is axis 1: in training mode by the batch's statistics, and
/// otherwise by the states `running_mean` and `running_var`, which training runs update.
template <detail::Operand X>
constexpr auto batch_norm(const Label& label, const X& x, const BatchNormOptions& options = {}) {
  return detail::shape_keeping_layer<2>(
      label, x, [&](detail::Value value) { return detail::record_batch_norm(value, options); });
}

/// Normalizes over the last `Rank` axes.
template <int Rank = 1, detail::Operand X>
  requires(Rank > 0)
constexpr auto layer_norm(const Label& label, const X& x,
                          const NormalizationOptions& options = {}) {
  return detail::shape_keeping_layer<Rank>(label, x, [&](detail::Value value) {
    const detail::Axes leading = detail::all_axes(value.rank() - Rank);
    const detail::Value y =
        detail::standardized(value, detail::all_axes(value.rank()) & ~leading, options.epsilon);
    return options.affine ? detail::scaled_and_shifted(y, leading, options.bias) : y;
  });
}

/// Divides by the root of the mean square along the last axis. It has no `bias`.
template <detail::Operand X>
constexpr auto rms_norm(const Label& label, const X& x, const NormalizationOptions& options = {}) {
  return detail::shape_keeping_layer<1>(label, x, [&](detail::Value value) {
    const int last = value.rank() - 1;
    const detail::Value y = detail::standardized(
        value, detail::mean_square(value, detail::axis_bit(last)), options.epsilon);
    return options.affine ? detail::scaled_and_shifted(y, detail::all_axes(last), false) : y;
  });
}

/// Normalizes each of `Groups` runs of channels in each item.
template <int Groups, detail::Operand X>
constexpr auto group_norm(const Label& label, const X& x,
                          const NormalizationOptions& options = {}) {
  if constexpr (!detail::HasAxis<X, 1>) {
    return detail::invalid(detail::LacksAxis<X>{});
  } else if constexpr (!detail::Divisible<X, 1, Groups>) {
    return detail::invalid(detail::ChannelsDoNotDivide<detail::Shown<X>>{});
  } else {
    return detail::shape_keeping_layer<2>(label, x, [&](detail::Value value) {
      const detail::Index each =
          value.graph->intern(detail::quotient<X::template extent<1>, Groups>);
      const detail::Index size =
          value.graph->multiply(each, detail::joined_extent(value, 2, X::rank));
      const detail::Value groups =
          detail::regroup(value, {3, {value.extents().extent[0], Groups, size}});
      const detail::Value y = detail::regroup(
          detail::standardized(groups, detail::axis_bit(2), options.epsilon), value.extents());
      const detail::Axes shared = detail::all_axes(X::rank) & ~detail::axis_bit(1);
      return options.affine ? detail::scaled_and_shifted(y, shared, options.bias) : y;
    });
  }
}

}  // namespace tenon
