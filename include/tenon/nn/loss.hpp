// Losses between tensors of one shape. Each gives a value for each element; `mean` or `sum` makes
// that a scalar.
#pragma once

#include <tenon/nn/activation.hpp>
#include <tenon/ops/statistics.hpp>

namespace tenon {
namespace detail {

/// `share * logarithm`, where a share of 0 cancels even an infinite logarithm.
constexpr Value weighted_logarithm(Value share, Value logarithm) {
  const Value zero = literal(share, 0);
  const Value if_none =
      select(compare<Equal>(logarithm, literal(share, Max::identity<double>)), zero, logarithm);
  return share * select(compare<Equal>(share, zero), if_none, logarithm);
}

constexpr Value binary_loss(Value log_yes, Value log_no, Value target, Value positive_weight = {}) {
  const Value yes =
      weighted_logarithm(positive_weight ? positive_weight * target : target, log_yes);
  return -(yes + weighted_logarithm(1.0 - target, log_no));
}

constexpr Value binary_loss_of_logits(Value logits, Value target, Value positive_weight = {}) {
  const Value log_yes = emit<LogSigmoid>(logits);
  return binary_loss(log_yes, emit<LogSigmoid>(-logits), target, positive_weight);
}

/// log(x), but at least -100, as in PyTorch's binary cross-entropy.
constexpr Value bounded_log(Value x) {
  const Value zero = compare<Equal>(x, literal(x, 0));
  const Value least = literal(x, -100);
  return select(zero, least, emit<Maximum>(emit<Log>(select(zero, literal(x, 1), x)), least));
}

template <class A, class B, std::invocable<Value, Value> Record>
constexpr auto elementwise_loss(Site site, const A& prediction, const B& target, Record record) {
  if constexpr (!Alike<A, B>) {
    return invalid(Unlike<A, B>{});
  } else if constexpr (!Real<A>) {
    return invalid(Unreal<A>{});
  } else {
    const AtSite at(value_of(prediction).graph, site);
    return typename A::tensor_type(record(value_of(prediction), value_of(target)));
  }
}

}  // namespace detail

/// The squared error.
template <detail::Operand A, detail::Operand B>
constexpr auto mse(const A& prediction, const B& target, detail::Caller caller = {}) {
  return detail::elementwise_loss(caller, prediction, target, [](detail::Value a, detail::Value b) {
    const detail::Value error = a - b;
    return error * error;
  });
}

/// The absolute error.
template <detail::Operand A, detail::Operand B>
constexpr auto mae(const A& prediction, const B& target, detail::Caller caller = {}) {
  return detail::elementwise_loss(caller, prediction, target, [](detail::Value a, detail::Value b) {
    return detail::emit<Abs>(a - b);
  });
}

/// Half the squared error up to `delta`, and linear beyond.
template <detail::Operand A, detail::Operand B>
constexpr auto huber(const A& prediction, const B& target, double delta = 1,
                     detail::Caller caller = {}) {
  return detail::elementwise_loss(
      caller, prediction, target, [&](detail::Value a, detail::Value b) {
        if (!(delta > 0)) a.graph->report(detail::Problem::out_of_range, -1, "delta");
        const detail::Value error = a - b;
        const detail::Value size = detail::emit<Abs>(error);
        const detail::Value is_small = detail::compare<Less>(size, detail::literal(a, delta));
        const detail::Value small = detail::select(is_small, error, detail::literal(a, 0));
        return detail::select(is_small, 0.5 * (small * small), delta * (size + -0.5 * delta));
      });
}

/// From probabilities. Those that come straight from `sigmoid` are taken as their logits.
template <detail::Operand A, detail::Operand B>
constexpr auto binary_cross_entropy(const A& probability, const B& target,
                                    detail::Caller caller = {}) {
  return detail::elementwise_loss(
      caller, probability, target, [](detail::Value p, detail::Value wanted) {
        const detail::Value log_yes = detail::bounded_log(p);
        const detail::Value plain =
            detail::binary_loss(log_yes, detail::bounded_log(1.0 - p), wanted);
        if (!detail::is<Sigmoid>(p.node())) return plain;
        return detail::stable_form(detail::binary_loss_of_logits(p.operand(0), wanted), plain, p);
      });
}

/// `positive_weight` multiplies the loss of the positive class: a number, or a tensor that
/// broadcasts to the logits.
template <detail::Operand A, detail::Operand B, detail::OperandOrNumber Weight = int>
constexpr auto binary_cross_entropy_with_logits(const A& logits, const B& target,
                                                const Weight& positive_weight = 1,
                                                detail::Caller caller = {}) {
  using Product = decltype(detail::map<Mul>({}, logits, positive_weight));
  if constexpr (!detail::Alike<A, Product>) {
    return detail::invalid(detail::Unlike<A, Product>{});
  } else {
    return detail::elementwise_loss(
        caller, logits, target, [&](detail::Value x, detail::Value wanted) {
          return detail::binary_loss_of_logits(
              x, wanted, detail::record_operand<typename A::value_type>(x.graph, positive_weight));
        });
  }
}

/// `target * (log(target) - log_probability)`. Its sum over the classes is KL(target ||
/// prediction).
template <detail::Operand A, detail::Operand B>
constexpr auto kl_div(const A& log_probability, const B& target, detail::Caller caller = {}) {
  return detail::elementwise_loss(
      caller, log_probability, target, [](detail::Value log_q, detail::Value p) {
        const detail::Value never = detail::compare<Equal>(p, detail::literal(p, 0));
        const detail::Value own =
            p * detail::emit<Log>(detail::select(never, detail::literal(p, 1), p));
        return own - detail::weighted_logarithm(p, log_q);
      });
}

}  // namespace tenon
