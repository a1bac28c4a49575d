// A decoder is one step, written once, that teacher forcing and the searches all run.
#pragma once

#include <cstdint>
#include <tenon/graph/scope.hpp>
#include <tenon/nn/sequence_mask.hpp>
#include <tenon/ops/scan.hpp>

namespace tenon {

struct SpecialTokens {
  std::int64_t start;        ///< what the first step reads
  std::int64_t end;          ///< the last token of a sequence
  std::int64_t padding = 0;  ///< fills generated ids after the end; the step never reads it
};

/// What a search gives. Beam search has an axis for the beams after the batch.
template <class Ids, class Counts, class Scores>
struct Generated {
  Ids ids;         ///< int64 [batch, steps]
  Counts lengths;  ///< int64 [batch]; the end token counts
  Scores scores;   ///< [batch]; the logarithm of the probability
};

template <class Ids, class Counts, class Scores>
Generated(Ids, Counts, Scores) -> Generated<Ids, Counts, Scores>;

namespace detail {

template <class... State>
struct StateIsNotPerItem {
  static_assert(never<State...>,
                "tenon: each tensor of a decoder's state starts with the batch or is a scalar, and "
                "not all are scalars");
};

template <class... Returned>
struct NotADecoderStep {
  static_assert(
      never<Returned...>,
      "tenon: a decoder's step takes (state, token), and returns std::pair{state, logits}");
};

template <class... BeforeAndAfter>
struct StepChangesState {
  static_assert(never<BeforeAndAfter...>,
                "tenon: a decoder's step changes the shape or type of the state");
};

template <class... LogitsAndToken>
struct StepGivesNoLogits {
  static_assert(never<LogitsAndToken...>,
                "tenon: a decoder's step must give floating-point logits [batch, vocabulary]");
};

/// The type of one token for each item. The first leaf that has an axis shows the batch.
template <class... Leaf>
struct TokenRule {
  static constexpr Type type = [] {
    Type token{ElementType::int64, {}};
    ((Leaf::rank > 0 && token.shape.rank == 0 ? token.shape.push(Leaf::type.shape.extent[0])
                                              : void()),
     ...);
    return token;
  }();
};

template <class... Leaf>
TensorOf<GraphOf<FirstOf<Leaf...>>, TokenRule<Leaf...>> token_for(Leaves<Leaf...>);

template <class State>
using TokenFor = decltype(detail::token_for(leaves<State>));

template <class State>
using PlainTree = decltype(with_leaves<PlainTensor>(std::declval<State>(), {}));

template <class Token, class Logits, class... Before, class... After>
constexpr auto step_result_mistake(Leaves<Before...> before, Leaves<After...> after) {
  if constexpr (!is_fine<decltype(tree_mistake(before + after + Leaves<Logits>{}))>) {
    return tree_mistake(before + after + Leaves<Logits>{});
  } else if constexpr (!all_alike(decltype(before){}, decltype(after){})) {
    return Found<StepChangesState<Shown<Before>..., Shown<After>...>>{};
  } else {
    constexpr bool fit =
        Real<Logits> && Logits::rank == 2 && starts_with(Logits::type.shape, 0, Token::type.shape);
    return Found<std::conditional_t<fit, Fine, StepGivesNoLogits<Shown<Logits>, Shown<Token>>>>{};
  }
}

template <class Step, class State>
using StepResult = std::invoke_result_t<Step&, const PlainTree<State>&, const TokenFor<State>&>;

template <class Step, class State, class... Leaf>
constexpr auto decoder_mistake(Leaves<Leaf...> all) {
  if constexpr (!is_fine<decltype(tree_mistake(all))>) {
    return tree_mistake(all);
  } else if constexpr (TokenFor<State>::rank == 0 ||
                       !((Leaf::rank == 0 ||
                          starts_with(Leaf::type.shape, 0, TokenFor<State>::type.shape)) &&
                         ...)) {
    return Found<StateIsNotPerItem<Shown<Leaf>...>>{};
  } else if constexpr (((Leaf::rank == max_rank) || ...)) {
    return Found<TooManyAxes<Shown<Leaf>...>>{};
  } else if constexpr (!requires { typename StepResult<Step, State>; }) {
    return Found<NotADecoderStep<Step>>{};
  } else {
    using Returned = StepResult<Step, State>;
    if constexpr (!PairLike<Returned>) {
      return Found<
          std::conditional_t<BrokenTensor<Returned>, AlreadyReported, NotADecoderStep<Step>>>{};
    } else {
      return step_result_mistake<TokenFor<State>, decltype(Returned::second)>(
          all, leaves<decltype(Returned::first)>);
    }
  }
}

template <class Step, class State>
using DecoderMistake = decltype(detail::decoder_mistake<Step, State>(leaves<State>));

template <class Step, class State>
class Decoding;

}  // namespace detail

/// `step(state, token)` returns `std::pair{next state, logits [batch, vocabulary]}`. The token is
/// int64 [batch]. The state is a tree whose tensors start with the batch or are scalars. The step
/// declares its parameters under `label`, and all uses of this object share them.
template <class Step, class State>
class Decoder {
  using Wrong = detail::DecoderMistake<Step, State>;
  static_assert(std::is_empty_v<typename Wrong::type>);  // Gives the error now, with a short trace.

 public:
  constexpr Decoder(const Label& label, Step step, const State& first, const SpecialTokens& tokens)
      : label_(label), step_(step), first_(first), tokens_(tokens) {
    if constexpr (!detail::is_fine<Wrong>) {
      detail::invalid(detail::AlreadyReported{});
    } else {
      const detail::Recorder& graph = *detail::leaf_values(first)[0].graph;
      scope_ = graph.scope;
      scope_id_ = graph.scope_id;
      if (graph.sharing) label_ = shared(label);
    }
  }

 private:
  friend detail::Decoding<Step, State>;

  Label label_;
  Step step_;
  State first_;
  SpecialTokens tokens_;
  // Where it was made, so that a use in another scope finds the same parameters.
  detail::Text scope_;
  int scope_id_ = 0;
};

namespace detail {

/// One use of a sound decoder. While it lives, new nodes get the line of that use.
template <class Step, class State>
class Decoding {
 public:
  using Token = TokenFor<State>;
  using Logits = typename decltype(StepResult<Step, State>::second)::tensor_type;
  using Score = typename Logits::value_type;
  static constexpr auto items = Token::template extent<0>;

  constexpr Decoding(Decoder<Step, State>& decoder, Site site)
      : decoder_(decoder),
        graph_(leaf_values(decoder.first_)[0].graph),
        outer_(graph_->site),
        at_(graph_, site) {}

  constexpr auto& graph() const { return *static_cast<Graph<GraphOf<Token>>*>(graph_); }
  constexpr const SpecialTokens& tokens() const { return decoder_.tokens_; }
  constexpr Index vocabulary() const { return graph_->intern(Logits::type.shape.extent[1]); }
  constexpr auto first() const { return as_state(decoder_.first_); }

  /// The end token, which the step must be able to give.
  constexpr auto end() const {
    Value id = literal(graph_, ElementType::int64, tokens().end);
    if (const Index count = vocabulary();
        tokens().end < 0 || (count > 0 && tokens().end >= count)) {
      graph_->report(Problem::out_of_range, -1, "the end token");
    } else if (count < 0) {
      id = checked_indices<CheckLabel>(id, count);
    }
    return Tensor<GraphOf<Token>, std::int64_t>(id);
  }

  /// Traces the step. Only the first time are its names new, so one that it repeats is still found.
  constexpr auto step(const auto& state, const AnyTensor auto& token) const {
    std::swap(graph_->scope, decoder_.scope_);
    std::swap(graph_->scope_id, decoder_.scope_id_);
    const auto [next, logits] = [&] {
      const Scope scope(*graph_, std::exchange(decoder_.label_, shared(decoder_.label_)));
      return trace(graph_, outer_, decoder_.step_, as_state(state), Token(value_of(token)));
    }();
    std::swap(graph_->scope, decoder_.scope_);
    std::swap(graph_->scope_id, decoder_.scope_id_);
    return std::pair{as_state(next), Logits(value_of(logits))};
  }

 private:
  constexpr auto as_state(const auto& tree) const {
    return with_leaves<PlainTensor>(decoder_.first_, leaf_values(tree));
  }

  Decoder<Step, State>& decoder_;
  Recorder* graph_;
  Site outer_;
  AtSite at_;
};

/// `ids` [items..., steps], with `padding` beyond the lengths.
template <class Ids, class Counts>
constexpr auto padded_ids(const Ids& ids, const Counts& lengths, std::int64_t padding) {
  const Value all = value_of(ids);
  const Axes steps = axis_bit(Counts::rank);
  const Value real = compare<Less>(positions(all, steps, ElementType::int64),
                                   insert_axes(value_of(lengths), steps));
  return typename Ids::tensor_type(select(real, all, literal(all, padding)));
}

template <class Mistake>
constexpr Generated<Invalid, Invalid, Invalid> invalid_generation(Mistake mistake) {
  const Invalid none = invalid(mistake);
  return {none, none, none};
}

}  // namespace detail
}  // namespace tenon
