// Losses. Each gives one value for each item; `mean` or `sum` makes that a scalar.
#pragma once

#include <tenon/nn/softmax.hpp>
#include <tenon/ops/check.hpp>

namespace tenon {
namespace detail {

template <class... Labels>
struct LabelsAreNoIntegers {
  static_assert(never<Labels...>, "tenon: class labels must have an integer element type");
};

template <class... LogitsAndLabels>
struct LabelsDoNotFit {
  static_assert(never<LogitsAndLabels...>,
                "tenon: the shapes do not fit; logits [..., classes] need labels [...]");
};

constexpr bool labels_fit(const Formulas& logits, const Formulas& labels) {
  return logits.rank > 0 && reduced_shape(logits, axis_bit(logits.rank - 1), false) == labels;
}

constexpr Value record_cross_entropy(Value logits, Value labels) {
  const int axis = logits.rank() - 1;
  const Axes classes = axis_bit(axis);
  const Value label = convert(checked_indices(labels, logits), ElementType::int32);
  const Value position = positions(logits, axis, ElementType::int32);
  const Value is_label = compare<Equal>(position, insert_axes(label, classes));
  const Value safe = shifted(logits, classes);
  const Value normalizer = log_sum_exp(safe, classes, false);
  return normalizer - emit_reduce<Sum>(select(is_label, safe, literal(safe, 0)), classes, false);
}

}  // namespace detail

/// -log(softmax(logits))[label], with the classes along the last axis. A run with a label out of
/// range throws.
template <detail::Operand Logits, detail::Operand Labels>
constexpr auto cross_entropy(const Logits& logits, const Labels& labels,
                             detail::Caller caller = {}) {
  if constexpr (!detail::Sound<Logits, Labels>) {
    return detail::invalid(detail::Unsound<Logits, Labels>{});
  } else if constexpr (!detail::is_floating(Logits::type.element)) {
    return detail::invalid(detail::NeedsFloatingPoint<detail::Shown<Logits>>{});
  } else if constexpr (detail::is_floating(Labels::type.element) ||
                       Labels::type.element == ElementType::boolean) {
    return detail::invalid(detail::LabelsAreNoIntegers<detail::Shown<Labels>>{});
  } else if constexpr (!detail::labels_fit(Logits::type.shape, Labels::type.shape)) {
    return detail::invalid(detail::LabelsDoNotFit<detail::Shown<Logits>, detail::Shown<Labels>>{});
  } else {
    const detail::AtSite at(value_of(logits).graph, caller);
    return detail::ResultOf<Reduction<Sum, detail::axis_bit(Logits::rank - 1), false>, Logits>(
        detail::record_cross_entropy(value_of(logits), value_of(labels)));
  }
}

/// The squared error of each element. The shapes must be equal.
template <detail::Operand A, detail::Operand B>
constexpr auto mse(const A& prediction, const B& target, detail::Caller caller = {}) {
  if constexpr (!detail::Alike<A, B>) {
    return detail::invalid(detail::Unlike<A, B>{});
  } else if constexpr (!detail::is_floating(A::type.element)) {
    return detail::invalid(detail::NeedsFloatingPoint<detail::Shown<A>>{});
  } else {
    const detail::AtSite at(value_of(prediction).graph, caller);
    const detail::Value error = value_of(prediction) - value_of(target);
    return typename A::tensor_type(error * error);
  }
}

}  // namespace tenon
