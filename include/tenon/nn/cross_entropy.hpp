#pragma once

#include <cstdint>
#include <optional>
#include <tenon/nn/loss.hpp>
#include <tenon/nn/softmax.hpp>
#include <tenon/ops/gather.hpp>

namespace tenon {

struct CrossEntropyOptions {
  /// Items with this label have no loss, and don't count in its `mean`.
  std::optional<std::int64_t> ignore_index = std::nullopt;
  /// The share of the target that is spread evenly over the classes whose logit isn't -inf.
  double label_smoothing = 0;
};

namespace detail {

class CrossEntropy {
 public:
  /// `weight` may be nothing.
  constexpr CrossEntropy(Value logits, int axis, Value weight, const CrossEntropyOptions& options)
      : logits_(logits), axis_(axis), classes_(axis_bit(axis)), options_(options) {
    if (weight) weight_ = insert_axes(weight, all_axes(logits.rank()) & ~classes_);
    if (const bool valid = options.label_smoothing >= 0 && options.label_smoothing <= 1; !valid) {
      logits.graph->report(Problem::out_of_range, -1, "label_smoothing");
    }
  }

  constexpr Value of_probabilities(Value target) const {
    if (options_.ignore_index)
      target.graph->report(Problem::out_of_range, -1, "ignore_index without labels");
    return expected_surprise(target);
  }

  constexpr Value of_labels(Value labels) {
    Value ignored;
    if (options_.ignore_index) {
      labels = convert(labels, ElementType::int64);
      ignored = compare<Equal>(labels, literal(labels, *options_.ignore_index));
      labels = select(ignored, literal(labels, 0), labels);
      logits_ = select(insert_axes(ignored, classes_), number(0), logits_);
    }
    const Value chosen = is_label(
        checked_indices<CheckLabel>(labels, logits_.extents().extent[axis_]), logits_, axis_);
    const bool plain = options_.label_smoothing == 0 && !weight_;
    Value loss = plain ? surprise(chosen) : expected_surprise(convert(chosen, logits_.type()));
    if (!weight_ && !ignored) return loss;
    Value share = weight_ ? total(select(chosen, weight_, number(0))) : number(1);
    if (ignored) {
      loss = select(ignored, number(0), loss);
      share = select(ignored, number(0), share);
    }
    return {loss.graph,
            loss.graph->add(info<Weighted>, loss.type(), loss.shape(), 0, loss.id, share.id)};
  }

 private:
  constexpr Value number(double value) const { return literal(logits_, value); }
  constexpr Value total(Value x) const { return emit_reduce<Sum>(x, classes_, false); }

  constexpr Value surprise(Value chosen) const {
    const Value safe = shifted(logits_, classes_);
    const Value normalizer = log_sum_exp(safe, classes_, false);
    return normalizer - total(select(chosen, safe, number(0)));
  }

  constexpr Value expected_surprise(Value target) const {
    if (const double smoothing = options_.label_smoothing; smoothing != 0) {
      const Value open =
          convert(compare<NotEqual>(logits_, number(Max::identity<double>)), logits_.type());
      const Value even = open * (smoothing / emit_reduce<Sum>(open, classes_, true));
      target = (1 - smoothing) * target + even;
    }
    if (weight_) target = target * weight_;
    return -total(weighted_logarithm(target, LogSoftmax::record(logits_, classes_)));
  }

  Value logits_;
  int axis_;
  Axes classes_;
  Value weight_;
  CrossEntropyOptions options_;
};

template <class... Labels>
struct LabelsAreNoIntegers {
  static_assert(never<Labels...>,
                "tenon: class labels must have an integer element type, and probabilities the "
                "logits' type and shape");
};

template <class... LogitsAndLabels>
struct LabelsDoNotFit {
  static_assert(never<LogitsAndLabels...>,
                "tenon: the shapes do not fit; logits [..., classes] need labels [...]. For "
                "classes along axis 1, write cross_entropy<1>");
};

template <class... LogitsAndWeight>
struct ClassWeightsDoNotFit {
  static_assert(never<LogitsAndWeight...>,
                "tenon: the shapes do not fit; weights are [classes], of the logits' type");
};

/// `Weight` is void if there is none.
template <int Axis, class Logits, class Target, class Weight>
constexpr auto cross_entropy_mistake() {
  using Third = std::conditional_t<std::is_void_v<Weight>, Logits, Weight>;
  if constexpr (!Sound<Logits, Target, Third>) {
    return Found<Unsound<Logits, Target, Third>>{};
  } else if constexpr (!Real<Logits>) {
    return Found<Unreal<Logits>>{};
  } else if constexpr (!HasAxis<Logits, Axis>) {
    return Found<LacksAxis<Logits>>{};
  } else if constexpr (!Indices<Target> && !Alike<Logits, Target>) {
    return Found<LabelsAreNoIntegers<Shown<Logits>, Shown<Target>>>{};
  } else if constexpr (Indices<Target> &&
                       reduced_shape(Logits::type.shape, axis_bit(axis_in<Logits, Axis>), false) !=
                           Target::type.shape) {
    return Found<LabelsDoNotFit<Shown<Logits>, Shown<Target>>>{};
  } else {
    using Wanted =
        Tensor<GraphOf<Logits>, typename Logits::value_type, Logits::template extent<Axis>>;
    return Found<std::conditional_t<std::is_void_v<Weight> || Alike<Wanted, Third>, Fine,
                                    ClassWeightsDoNotFit<Shown<Logits>, Shown<Third>>>>{};
  }
}

template <int Axis, class Logits, class Target, class... Weight>
constexpr auto record_cross_entropy(Site site, const CrossEntropyOptions& options,
                                    const Logits& logits, const Target& target,
                                    const Weight&... weight) {
  using Wrong = typename decltype(cross_entropy_mistake<Axis, Logits, Target,
                                                        FirstOf<Weight..., void>>())::type;
  if constexpr (!std::same_as<Wrong, Fine>) {
    return invalid(Wrong{});
  } else {
    constexpr int axis = axis_in<Logits, Axis>;
    const AtSite at(value_of(logits).graph, site);
    CrossEntropy loss(value_of(logits), axis, Value{value_of(weight)...}, options);
    return ResultOf<Reduction<Sum, axis_bit(axis), false>, Logits>(
        Indices<Target> ? loss.of_labels(value_of(target))
                        : loss.of_probabilities(value_of(target)));
  }
}

}  // namespace detail

/// The loss of each item, with the classes along `Axis`. The target is integer labels, or
/// probabilities in the shape of the logits. A run with a label out of range throws.
template <int Axis = -1, detail::Operand Logits, detail::Operand Target>
constexpr auto cross_entropy(const Logits& logits, const Target& target,
                             const CrossEntropyOptions& options = {}, detail::Caller caller = {}) {
  return detail::record_cross_entropy<Axis>(caller, options, logits, target);
}

/// The same with a weight for each class. As in PyTorch, the `mean` of the result for labels
/// divides by the sum of their weights.
template <int Axis = -1, detail::Operand Logits, detail::Operand Target, detail::Operand Weight>
constexpr auto cross_entropy(const Logits& logits, const Target& target, const Weight& weight,
                             const CrossEntropyOptions& options = {}, detail::Caller caller = {}) {
  return detail::record_cross_entropy<Axis>(caller, options, logits, target, weight);
}

}  // namespace tenon
