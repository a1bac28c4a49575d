#pragma once

#include <tenon/nn/activation.hpp>
#include <tenon/nn/multi_head_attention.hpp>
#include <tenon/nn/normalization.hpp>

namespace tenon {

struct TransformerOptions {
  bool causal = false;
  double dropout = 0.1;
  /// Whether to normalize before each half, rather than after it.
  bool norm_first = false;
  bool gelu = false;  ///< in place of ReLU
  double epsilon = 1e-5;
};

/// Self-attention, then a perceptron of width `Hidden`, each with a residual connection and a layer
/// norm. It is PyTorch's TransformerEncoderLayer with `batch_first`, and has its parameters'
/// names. The mask is as for `multi_head_attention`.
template <int Heads, auto Hidden, detail::Operand X, detail::OptionalMask M>
  requires(Heads > 0)
constexpr auto transformer_block(const Label& label, const X& x, const M& mask,
                                 const TransformerOptions& options = {}) {
  using Wrong = detail::AttentionMistake<Heads, X, X, X, M>;
  if constexpr (!std::same_as<Wrong, detail::Fine>) {
    return detail::invalid(Wrong{});
  } else {
    using Sequences = typename X::tensor_type;
    const detail::AtSite at(&x.graph(), label.site());
    const Scope scope(x.graph(), label);
    const auto drop = [&]<class Y>(const char* name, const Y& y) -> Y {
      return options.dropout == 0 ? y : tenon::dropout(name, y, options.dropout);
    };
    const auto attend = [&](const Sequences& h) {
      return drop("dropout1", tenon::multi_head_attention<Heads>(
                                  "self_attn", h, h, h, mask,
                                  {.causal = options.causal, .dropout = options.dropout}));
    };
    const auto perceive = [&](const Sequences& h) {
      auto wide = tenon::dense<Hidden>("linear1", h);
      options.gelu ? wide = tenon::gelu(wide) : wide = tenon::relu(wide);
      return drop("dropout2",
                  tenon::dense<X::template extent<-1>>("linear2", drop("dropout", wide)));
    };
    const auto residual = [&](const char* norm_name, const Sequences& h, auto half) -> Sequences {
      const NormalizationOptions norm{.epsilon = options.epsilon};
      if (options.norm_first) return h + half(tenon::layer_norm(norm_name, h, norm));
      return tenon::layer_norm(norm_name, h + half(h), norm);
    };
    return residual("norm2", residual("norm1", x, attend), perceive);
  }
}

template <int Heads, auto Hidden, detail::Operand X>
  requires(Heads > 0)
constexpr auto transformer_block(const Label& label, const X& x,
                                 const TransformerOptions& options = {}) {
  return tenon::transformer_block<Heads, Hidden>(label, x, detail::NoMask{}, options);
}

}  // namespace tenon
