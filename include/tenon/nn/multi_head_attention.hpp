// Attention with projections of its own, over sequences [batch..., length, width].
#pragma once

#include <tenon/nn/attention.hpp>
#include <tenon/nn/dropout.hpp>

namespace tenon {

struct MultiHeadOptions {
  bool causal = false;
  double dropout = 0;  ///< of the attention weights
  bool bias = true;
};

namespace detail {

constexpr Value record_multi_head(const Value (&inputs)[3], Value mask, Index heads,
                                  Index head_width, const MultiHeadOptions& options) {
  Recorder& graph = *inputs[0].graph;
  const ElementType type = inputs[0].type();
  const int last = inputs[0].rank() - 1;
  const Index width = inputs[0].extents().last();
  const Index starts[] = {0, width, graph.total(width, width)};
  const Index all = graph.total(starts[2], width);
  const Value weight = declare_member(graph, Role::parameter, "in_proj_weight", type,
                                      {2, {all, width}}, init::xavier_uniform());
  const Value bias = options.bias ? declare_member(graph, Role::parameter, "in_proj_bias", type,
                                                   {1, {all}}, init::zeros)
                                  : Value{};
  Value projected[3];
  for (int i = 0; i < 3; ++i) {
    Value y = product(inputs[i], cut(swap_axes(weight, 0, 1), {1, starts[i]}, width));
    if (bias) y = y + cut(bias, {0, starts[i]}, width);
    const Extents in_heads = with_inserted(with_extent(y.extents(), last, head_width), last, heads);
    projected[i] = swap_axes(regroup(y, in_heads), last - 1, last);
  }
  if (mask && mask.rank() > 2 && mask.rank() <= last + 1)
    mask = insert_axes(mask, axis_bit(mask.rank() - 2));
  Value weights = weights_of_keys(projected[0], projected[1], mask, {.causal = options.causal});
  if (options.dropout != 0) weights = record_dropout("dropout", weights, options.dropout);
  const Value mixed = swap_axes(product(weights, projected[2]), last - 1, last);
  return record_dense("out_proj", regroup(mixed, inputs[0].extents()), width,
                      {.bias = options.bias, .bias_init = init::zeros});
}

}  // namespace detail

/// PyTorch's MultiheadAttention with `batch_first`, and its parameters `in_proj_weight`,
/// `in_proj_bias` and `out_proj`. A mask with one axis more than the queries has one for the heads.
template <int Heads, detail::Operand Q, detail::Operand K, detail::Operand V,
          detail::OptionalMask M>
  requires(Heads > 0)
constexpr auto multi_head_attention(const Label& label, const Q& query, const K& key,
                                    const V& value, const M& mask,
                                    const MultiHeadOptions& options = {}) {
  using Wrong = detail::AttentionMistake<Heads, Q, K, V, M>;
  if constexpr (!std::same_as<Wrong, detail::Fine>) {
    return detail::invalid(Wrong{});
  } else {
    return detail::shape_keeping_layer<2>(label, query, [&](detail::Value queries) {
      const detail::Index head_width =
          queries.graph->intern(detail::quotient<Q::template extent<-1>, Heads>);
      return detail::record_multi_head({queries, value_of(key), value_of(value)},
                                       detail::mask_value(mask), Heads, head_width, options);
    });
  }
}

template <int Heads, detail::Operand Q, detail::Operand K, detail::Operand V>
  requires(Heads > 0)
constexpr auto multi_head_attention(const Label& label, const Q& query, const K& key,
                                    const V& value, const MultiHeadOptions& options = {}) {
  return tenon::multi_head_attention<Heads>(label, query, key, value, detail::NoMask{}, options);
}

}  // namespace tenon
