// Scaled dot-product attention (Vaswani et al., 2017), over sequences [batch..., length, width].
#pragma once

#include <optional>
#include <tenon/nn/dense.hpp>
#include <tenon/nn/layer_checks.hpp>
#include <tenon/ops/statistics.hpp>

namespace tenon {

struct AttentionOptions {
  /// Query `i` sees only the keys up to `i`.
  bool causal = false;
  /// Of the scores. By default, 1 / sqrt(width).
  std::optional<double> scale = std::nullopt;
};

namespace detail {

struct NoMask {};

template <class M>
concept OptionalMask = Operand<M> || std::same_as<M, NoMask>;

template <class M>
constexpr Value mask_value(const M& mask) {
  if constexpr (AnyTensor<M>) return value_of(mask);
  return {};
}

/// The weight of each key for each query. A query that sees no key has only zeros.
constexpr Value weights_of_keys(Value query, Value key, Value mask,
                                const AttentionOptions& options) {
  const Value width = count(query.graph, query.type(), query.shape(), axis_bit(query.rank() - 1));
  const Value scale = options.scale ? literal(query, *options.scale) : 1.0 / emit<Sqrt>(width);
  Value scores = broadcast_product(query, swap_last_axes(key)) * scale;
  const Value hidden = literal(scores, Max::identity<double>);
  const Axes keys = axis_bit(scores.rank() - 1);
  if (mask)
    scores = mask.type() == ElementType::boolean ? select(mask, scores, hidden) : scores + mask;
  if (options.causal) {
    const Value from = positions(scores, keys >> 1U, ElementType::int32);
    scores = select(compare<LessEqual>(positions(scores, keys, ElementType::int32), from), scores,
                    hidden);
  }
  const Value powers = emit<Exp>(scores - finite_maximum(scores, keys));
  // The greatest power is 1, unless all are 0.
  const Value total = emit_reduce<Sum>(powers, keys, true);
  return powers *
         (1.0 / select(compare<Equal>(total, literal(total, 0)), literal(total, 1), total));
}

template <class... QueryKeyValue>
struct SequencesDoNotFit {
  static_assert(never<QueryKeyValue...>,
                "tenon: the shapes do not fit; attention takes queries [..., L, D], keys [..., S, "
                "D] and values [..., S, E] of one element type, and with heads E is D");
};

template <class... QueryKeyMask>
struct MaskDoesNotFit {
  static_assert(never<QueryKeyMask...>,
                "tenon: the shapes do not fit; a mask broadcasts to [..., L, S], and is bool or of "
                "the queries' type. Give a mask of keys [batch, S] an axis with unsqueeze<1>");
};

/// `heads` is 0 for plain attention.
constexpr bool sequences_fit(const Type& query, const Type& key, const Type& value, int heads) {
  return query.element == key.element && query.element == value.element && query.shape.rank >= 2 &&
         key.shape.rank == query.shape.rank &&
         (heads == 0 || (query.shape.rank < max_rank && key.shape == value.shape)) &&
         query.shape.last() == key.shape.last() &&
         without_last(query.shape, 2) == without_last(key.shape, 2) &&
         without_last(key.shape, 1) == without_last(value.shape, 1);
}

constexpr bool mask_fits(const Type& query, const Type& key, const Type& mask, int heads) {
  const int last = query.shape.rank - 1;
  Formulas scores = with_extent(query.shape, last, key.shape.extent[last - 1]);
  if (heads > 0 && mask.shape.rank > scores.rank)
    scores = with_inserted(scores, last - 1, Derived(heads));
  return (mask.element == ElementType::boolean || mask.element == query.element) &&
         stretches_to(mask.shape, scores);
}

template <int Heads, class Q, class K, class V, class M>
constexpr auto attention_mistake() {
  using Mask = std::conditional_t<std::same_as<M, NoMask>, Q, M>;
  if constexpr (!Sound<Q, K, V, Mask>) {
    return Found<Unsound<Q, K, V, Mask>>{};
  } else if constexpr (!Real<Q>) {
    return Found<Unreal<Q>>{};
  } else if constexpr (!sequences_fit(Q::type, K::type, V::type, Heads)) {
    return Found<SequencesDoNotFit<Shown<Q>, Shown<K>, Shown<V>>>{};
  } else if constexpr (!Divisible<Q, -1, std::max(Heads, 1)>) {
    return Found<ChannelsDoNotDivide<Shown<Q>>>{};
  } else if constexpr (AnyTensor<M> && !mask_fits(Q::type, K::type, Mask::type, Heads)) {
    return Found<MaskDoesNotFit<Shown<Q>, Shown<K>, Shown<M>>>{};
  } else {
    return Found<Fine>{};
  }
}

template <int Heads, class Q, class K, class V, class M>
using AttentionMistake = typename decltype(attention_mistake<Heads, Q, K, V, M>())::type;

}  // namespace detail

// A mask broadcasts to [batch..., queries, keys]. A bool one is true where a query may see a key,
// and a floating-point one is added to the scores.

template <detail::Operand Q, detail::Operand K, detail::Operand V, detail::OptionalMask M>
constexpr auto attention(const Q& query, const K& key, const V& value, const M& mask,
                         const AttentionOptions& options = {}, detail::Caller caller = {}) {
  using Wrong = detail::AttentionMistake<0, Q, K, V, M>;
  if constexpr (!std::same_as<Wrong, detail::Fine>) {
    return detail::invalid(Wrong{});
  } else {
    const detail::AtSite at(value_of(query).graph, caller);
    const detail::Value weights =
        detail::weights_of_keys(value_of(query), value_of(key), detail::mask_value(mask), options);
    return detail::ResultOf<detail::DenseShape<V::template extent<-1>>, Q>(
        detail::product(weights, value_of(value)));
  }
}

template <detail::Operand Q, detail::Operand K, detail::Operand V>
constexpr auto attention(const Q& query, const K& key, const V& value,
                         const AttentionOptions& options = {}, detail::Caller caller = {}) {
  return tenon::attention(query, key, value, detail::NoMask{}, options, caller);
}

/// What `attention` multiplies the values by, [batch..., queries, keys]: to look at, or to drop
/// some out.
template <detail::Operand Q, detail::Operand K, detail::OptionalMask M>
constexpr auto attention_weights(const Q& query, const K& key, const M& mask,
                                 const AttentionOptions& options = {}, detail::Caller caller = {}) {
  using Wrong = detail::AttentionMistake<0, Q, K, K, M>;
  if constexpr (!std::same_as<Wrong, detail::Fine>) {
    return detail::invalid(Wrong{});
  } else {
    const detail::AtSite at(value_of(query).graph, caller);
    return detail::ResultOf<detail::DenseShape<K::template extent<-2>>, Q>(
        detail::weights_of_keys(value_of(query), value_of(key), detail::mask_value(mask), options));
  }
}

template <detail::Operand Q, detail::Operand K>
constexpr auto attention_weights(const Q& query, const K& key, const AttentionOptions& options = {},
                                 detail::Caller caller = {}) {
  return tenon::attention_weights(query, key, detail::NoMask{}, options, caller);
}

}  // namespace tenon
