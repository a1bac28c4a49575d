// Generates by following several sequences for each item. A beam that has ended keeps its place,
// and the others compete for the rest. So those always have equal lengths, and the length penalty
// is needed only for the final order.
#pragma once

#include <tenon/nn/decoder.hpp>
#include <tenon/nn/softmax.hpp>
#include <tenon/ops/control.hpp>
#include <tenon/ops/logic.hpp>
#include <tenon/ops/order.hpp>

namespace tenon {

struct BeamOptions {
  /// A score is divided by this power of its length. Above 0, that favours longer sequences.
  double length_penalty = 0;
};

namespace detail {

/// Along the last axis, where the search itself has made the indices, so they need no check.
template <class X, class Ids>
constexpr auto taken(const X& x, const Ids& indices) {
  return ResultOf<GatherShape, X, Ids>(gathered(value_of(x), value_of(indices), X::rank - 1));
}

/// `x` [beams, batch, ...], where each beam takes over from its parent [batch, beams].
constexpr Value inherited(Value x, Value parents) {
  if (x.rank() == 1) return x;
  return gathered(x, stretch(leading_mask(swap_axes(parents, 0, 1), x), x.shape()), 0);
}

/// The states are [beams, batch, ...], and the step is mapped over their first axis. So it sees the
/// shapes that it sees in training, what it captures is shared by the beams, and hoisting joins
/// their products into one. All else is [batch, beams].
template <int Width, auto Steps, class Use>
class DecoderBeams {
 public:
  constexpr explicit DecoderBeams(const Use& use)
      : use_(use),
        end_(use.end()),
        place_(broadcast<Use::items, Width>(arange<std::int64_t, Width>(use.graph()))) {}

  constexpr auto record(const BeamOptions& options) const {
    const auto any_live = [&](const auto& carry) { return any(is_live(std::get<1>(carry))); };
    const auto cell = [&](const auto& carry) {
      return this->advance(std::get<0>(carry), std::get<1>(carry));
    };
    const auto [last, trail] = while_loop<Steps>(any_live, cell, first());
    const Beams beams = std::get<1>(last);

    Scores ranked = beams.score;
    if (options.length_penalty != 0)
      ranked *= exp(-options.length_penalty * log(cast<Score>(maximum(beams.length, 1))));
    const auto [scores, order] = top_k<Width>(ranked);
    const Ids lengths = where(scores == impossible, 0, taken(beams.length, order));
    const auto to_parent = [&](const Ids& beam, const auto& step) {
      return std::pair{beam + taken(step.first, beam), taken(step.second, beam)};
    };
    const auto ids = permute<1, 2, 0>(scan(to_parent, order, trail, {.reverse = true}).second);
    return Generated{padded_ids(ids, lengths, use_.tokens().padding), lengths, scores};
  }

 private:
  using Net = GraphOf<typename Use::Token>;
  using Score = typename Use::Score;
  using Ids = Tensor<Net, std::int64_t, Use::items, Width>;
  using Scores = Tensor<Net, Score, Use::items, Width>;

  static constexpr Score impossible = Max::identity<Score>;
  static constexpr Index vocabulary = fixed_extent(Use::Logits::type.shape.extent[1]);
  /// How many tokens of one beam can be among the best of all.
  static constexpr int tried = vocabulary > 0 && vocabulary < Width ? static_cast<int>(vocabulary)
                                                                    : Width;

  struct Beams {
    Ids token;
    Ids length;
    Scores score;  // impossible for a beam that holds no sequence
  };

  constexpr auto has_ended(const Beams& beams) const {
    return beams.token == end_ && beams.length > 0 && beams.score != impossible;
  }
  constexpr auto is_live(const Beams& beams) const {
    return !has_ended(beams) && beams.score != impossible;
  }

  /// Only one beam holds the empty sequence, or all would find the same ones.
  constexpr auto first() const {
    const auto copies = []<class X>(const X& x) {
      using Copies = typename StackSteps<Width>::template Of<X>;
      return Copies(stretch(value_of(x), value_of(x).graph->intern(Copies::type.shape)));
    };
    auto& g = use_.graph();
    return std::tuple{
        map_tree(copies, use_.first()),
        Beams{constant<std::int64_t, Use::items, Width>(g, use_.tokens().start),
              constant<std::int64_t, Use::items, Width>(g, 0),
              where(place_ == 0, constant<Score, Use::items, Width>(g, 0), impossible)}};
  }

  /// The next carry, and each beam's parent and token. The parent is given as an offset, so that
  /// the zeros of steps not taken leave a beam where it is.
  template <class States>
  constexpr auto advance(const States& states, const Beams& beams) const {
    const auto live = is_live(beams);
    const auto one_beam = [&](std::tuple<> none, const auto& beam) {
      return std::pair{none, use_.step(beam.first, beam.second)};
    };
    const auto read = transpose(where(live, beams.token, use_.tokens().start));
    const auto [stepped, logits] = scan(one_beam, std::tuple{}, std::pair{states, read}).second;
    const auto [next, parent] = choose(beams, transpose<0, 1>(logits));

    Vec<Value> moved = leaf_values(stepped);
    for (Value& each : moved) each = inherited(each, value_of(parent));
    return std::pair{std::tuple{with_leaves<PlainTensor>(states, moved), next},
                     std::pair{parent - place_, next.token}};
  }

  /// The next beams and their parents, from logits [batch, beams, vocabulary].
  constexpr std::pair<Beams, Ids> choose(const Beams& beams, const AnyTensor auto& logits) const {
    const auto live = is_live(beams);
    const auto grows = unsqueeze<2>(live);
    const auto before = unsqueeze<2>(beams.score);
    // By the logits, whose order a sum with the score could round away.
    const auto tokens = top_k<tried>(logits).second;
    const auto scores = where(grows, before + taken(log_softmax(logits), tokens), impossible);
    const auto stays = broadcast<Use::items, Width, tried>(unsqueeze<2>(has_ended(beams))) &&
                       arange<std::int64_t, tried>(use_.graph()) == 0;
    const auto best = top_k<Width>(flatten(where(stays, -impossible, scores))).second;

    const Ids parent =
        taken(flatten(broadcast<Use::items, Width, tried>(unsqueeze<2>(place_))), best);
    return {{taken(flatten(where(grows, tokens, end_)), best),
             taken(beams.length + cast<std::int64_t>(live), parent),
             taken(flatten(where(stays, before, scores)), best)},
            parent};
  }

  const Use& use_;
  Tensor<Net, std::int64_t> end_;
  Ids place_;  // of each beam
};

template <class... Width>
struct BadBeamWidth {
  static_assert(never<Width...>, "tenon: the width of a beam search is from 1 to 32768");
};

template <class... Ids>
struct NotBeams {
  static_assert(never<Ids...>, "tenon: best_beam takes what beam_search gives");
};

}  // namespace detail

/// The `Width` sequences that the search ends with, the best first: ids [batch, Width, Steps], and
/// lengths and scores [batch, Width]. It stops when all have ended, or after `Steps`. If there are
/// fewer possible sequences, the other beams have the length 0 and the score -inf.
template <int Width, auto Steps, class Step, class State>
constexpr auto beam_search(Decoder<Step, State>& decoder, const BeamOptions& options = {},
                           detail::Caller caller = {}) {
  if constexpr (!detail::is_fine<detail::DecoderMistake<Step, State>>) {
    return detail::invalid_generation(detail::AlreadyReported{});
  } else if constexpr (Width < 1 || Width > 32768) {
    return detail::invalid_generation(detail::BadBeamWidth<std::integral_constant<int, Width>>{});
  } else if constexpr (!detail::ValidShape<Steps>) {
    return detail::invalid_generation(detail::InvalidShape<Steps>{});
  } else {
    using Use = detail::Decoding<Step, State>;
    const Use use(decoder, caller);
    return detail::DecoderBeams<Width, Steps, Use>(use).record(options);
  }
}

/// Each item's first beam, in the shapes that `greedy_search` gives.
template <class Ids, class Counts, class Scores>
constexpr auto best_beam(const Generated<Ids, Counts, Scores>& beams, detail::Caller caller = {}) {
  if constexpr (!detail::Sound<Ids>) {
    return detail::invalid_generation(detail::Unsound<Ids>{});
  } else if constexpr (Ids::rank != 3) {
    return detail::invalid_generation(detail::NotBeams<detail::Shown<Ids>>{});
  } else {
    const auto first = [&]<class X>(const X& all) {
      return detail::PlainTensor<decltype(pick<1, 0>(all))>(pick<1, 0>(all, caller));
    };
    return Generated{first(beams.ids), first(beams.lengths), first(beams.scores)};
  }
}

}  // namespace tenon
