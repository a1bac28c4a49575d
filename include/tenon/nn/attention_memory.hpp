// Attention of one query at a time over an encoder's states, for recurrent decoders. The scores are
// those of Luong et al. (2015) and Bahdanau et al. (2015).
#pragma once

#include <tenon/nn/attention.hpp>
#include <tenon/nn/sequence_mask.hpp>

namespace tenon {

template <class Context, class Weights>
struct Attended {
  Context context;  ///< [batch, width]
  Weights weights;  ///< [batch, steps]; 0 for padding
};

namespace detail {

/// What is computed once for all queries.
struct MemoryValues {
  Value mask;
  Value values;
  Value keys;
  // Only for additive scores.
  Value query_weight;
  Value score_weight;
};

constexpr MemoryValues plain_memory(Value states, Value lengths) {
  const Value mask = step_mask(lengths, states.extents().extent[1]);
  const Value values = without_padding(states, mask);
  return {mask, values, values, {}, {}};
}

/// The weight of a layer without a bias, as `dense` would declare it.
constexpr Value declare_projection(Value like, const char* name, Index out, Index in) {
  const Scope scope(*like.graph, name);
  return declare_member(*like.graph, Role::parameter, "weight", like.type(), {2, {out, in}},
                        init::fan_in);
}

/// The context and the weights.
constexpr std::pair<Value, Value> record_attend(const MemoryValues& memory, Value query) {
  constexpr Axes queries = axis_bit(1);
  Value keys = memory.keys;
  Value asked = insert_axes(query, queries);
  if (memory.score_weight) {
    const Value projected = product(query, swap_last_axes(memory.query_weight));
    keys = emit<Tanh>(keys + insert_axes(projected, queries));
    asked = memory.score_weight;
  }
  const Value weights =
      weights_of_keys(asked, keys, insert_axes(memory.mask, queries), {.scale = 1});
  return {drop_axes(product(weights, memory.values), queries), drop_axes(weights, queries)};
}

/// `States` and `Query` are Tensors.
template <class States, class Query>
struct AttentionMemory {
  MemoryValues parts;
};

template <class... States>
struct NotEncoderStates {
  static_assert(never<States...>, "tenon: attention's memory is made of [batch, steps, width]");
};

template <class... GivenAndWanted>
struct QueryDoesNotFit {
  static_assert(never<GivenAndWanted...>,
                "tenon: the shapes do not fit; a query is [batch, width], with the width and the "
                "element type that its memory was made for");
};

template <class States, class Counts, auto... Widths>
constexpr auto memory_mistake() {
  if constexpr (!Real<States>) {
    return Found<Unreal<States>>{};
  } else if constexpr (States::rank != 3) {
    return Found<NotEncoderStates<Shown<States>>>{};
  } else if constexpr (!ValidShape<Widths...>) {
    return Found<InvalidShape<Widths...>>{};
  } else {
    return padded_mistake<2, States, Counts>();
  }
}

template <class States, auto Width>
using RowsOf = Tensor<GraphOf<States>, typename States::value_type, States::template extent<0>,
                      canonical<Width>>;

template <class States, auto QueryWidth>
using MemoryOf = AttentionMemory<typename States::tensor_type, RowsOf<States, QueryWidth>>;

template <class Mistake>
constexpr AttentionMemory<Invalid, Invalid> invalid_memory(Mistake mistake) {
  invalid(mistake);
  return {};
}

}  // namespace detail

// Each prepares `states` [batch, steps, width] for `attend`, and declares all the parameters. Make
// it outside the decoder's step, and capture it there.

/// The score of a state `s` is `query · s`.
template <detail::Operand States, class Counts>
constexpr auto dot_memory(const States& states, const Lengths<Counts>& lengths,
                          detail::Caller caller = {}) {
  using Wrong = decltype(detail::memory_mistake<States, Counts>());
  if constexpr (!detail::is_fine<Wrong>) {
    return detail::invalid_memory(typename Wrong::type{});
  } else {
    const detail::AtSite at(value_of(states).graph, caller);
    return detail::MemoryOf<States, States::template extent<2>>{
        detail::plain_memory(value_of(states), value_of(lengths.counts))};
  }
}

/// The score is `query · key(s)`, with the parameter `key.weight` [QueryWidth, width].
template <auto QueryWidth, detail::Operand States, class Counts>
constexpr auto general_memory(const Label& label, const States& states,
                              const Lengths<Counts>& lengths) {
  using Wrong = decltype(detail::memory_mistake<States, Counts, QueryWidth>());
  if constexpr (!detail::is_fine<Wrong>) {
    return detail::invalid_memory(typename Wrong::type{});
  } else {
    detail::Recorder& graph = states.graph();
    const detail::AtSite at(&graph, label.site());
    const Scope scope(graph, label);
    detail::MemoryValues parts = detail::plain_memory(value_of(states), value_of(lengths.counts));
    parts.keys = detail::record_dense("key", parts.values, graph.intern(Derived(QueryWidth)),
                                      {.bias = false});
    return detail::MemoryOf<States, QueryWidth>{parts};
  }
}

/// The score is `score(tanh(query(q) + key(s)))`, with the parameters `query.weight` [Hidden,
/// QueryWidth], `key.weight` [Hidden, width], `key.bias` and `score.weight` [1, Hidden].
template <auto QueryWidth, auto Hidden, detail::Operand States, class Counts>
constexpr auto additive_memory(const Label& label, const States& states,
                               const Lengths<Counts>& lengths) {
  using Wrong = decltype(detail::memory_mistake<States, Counts, QueryWidth, Hidden>());
  if constexpr (!detail::is_fine<Wrong>) {
    return detail::invalid_memory(typename Wrong::type{});
  } else {
    detail::Recorder& graph = states.graph();
    const detail::AtSite at(&graph, label.site());
    const Scope scope(graph, label);
    const detail::Index hidden = graph.intern(Derived(Hidden));
    detail::MemoryValues parts = detail::plain_memory(value_of(states), value_of(lengths.counts));
    parts.keys = detail::record_dense("key", parts.values, hidden, {});
    parts.query_weight =
        detail::declare_projection(parts.keys, "query", hidden, graph.intern(Derived(QueryWidth)));
    parts.score_weight = detail::declare_projection(parts.keys, "score", 1, hidden);
    return detail::MemoryOf<States, QueryWidth>{parts};
  }
}

/// The mean of each item's states, weighted by the softmax of their scores for `query` [batch,
/// width]. An item of length 0 gets zeros.
template <class States, class Wanted, detail::Operand Query>
constexpr auto attend(const detail::AttentionMemory<States, Wanted>& memory, const Query& query,
                      detail::Caller caller = {}) {
  using Refused = Attended<detail::Invalid, detail::Invalid>;
  if constexpr (!detail::Sound<Query, Wanted>) {
    const detail::Invalid none = detail::invalid(detail::Unsound<Query, Wanted>{});
    return Refused{none, none};
  } else if constexpr (!detail::Alike<Query, Wanted>) {
    const detail::Invalid none =
        detail::invalid(detail::QueryDoesNotFit<detail::Shown<Query>, detail::Shown<Wanted>>{});
    return Refused{none, none};
  } else {
    using Context = detail::RowsOf<States, States::template extent<2>>;
    using Weights = detail::RowsOf<States, States::template extent<1>>;
    const detail::AtSite at(value_of(query).graph, caller);
    const auto [context, weights] = detail::record_attend(memory.parts, value_of(query));
    return Attended<Context, Weights>{Context(context), Weights(weights)};
  }
}

}  // namespace tenon
