// Recurrent layers over whole sequences. Shapes, and the names and layouts of weights, are
// PyTorch's.
#pragma once

#include <tenon/nn/recurrent_stack.hpp>
#include <tenon/ops/cell_checks.hpp>

namespace tenon {

/// The state to start from, in place of zeros: `Initial{h}` or, for an LSTM, `Initial{h, c}`. Each
/// is [layers * directions, batch, hidden].
template <class... State>
struct Initial {
  constexpr explicit Initial(const State&... state) : parts(state...) {}

  std::tuple<State...> parts;
};

/// The items that a stateful layer starts anew in this run: `Reset{flags}`, with a bool for each
/// item or one for all. They start from Initial, if that is given.
template <class Flags>
struct Reset {
  Flags flags;
};

template <class Flags>
Reset(Flags) -> Reset<Flags>;

template <class Output, class State>
struct Recurrence {
  Output output;  ///< of the last layer: [steps, batch, directions * hidden]
  State h;        ///< after each item's last step: [layers * directions, batch, hidden]
};

template <class Output, class State>
struct LstmRecurrence {
  Output output;
  State h;
  State c;
};

namespace detail {

template <class... Shape>
struct NotASequence {
  static_assert(never<Shape...>,
                "tenon: a recurrent layer takes [steps, batch, features] or [steps, features]");
};

template <class... Options>
struct BadRecurrentOptions {
  static_assert(never<Options...>,
                "tenon: a recurrent layer needs at least one layer, two for dropout, and can't be "
                "both stateful and bidirectional; only `rnn` has a choice of nonlinearity");
};

template <class... Input>
struct InitialIsNeverUsed {
  static_assert(never<Input...>,
                "tenon: a stateful layer starts from Initial only where Reset says so; pass both");
};

template <class... Argument>
struct BadRecurrentArgument {
  static_assert(never<Argument...>,
                "tenon: a recurrent layer takes Lengths, Initial and, if stateful, Reset, once "
                "each; its options are a template argument");
};

template <class... GivenAndWanted>
struct ExtraDoesNotFit {
  static_assert(
      never<GivenAndWanted...>,
      "tenon: the shapes do not fit; Lengths are integers [batch], Reset is bool [batch], "
      "and Initial is h (and an LSTM's c) [layers * directions, batch, hidden]");
};

/// The shapes of a layer over `X`.
template <class X, auto Hidden, int Layers, bool Bidirectional, bool BatchFirst>
struct RecurrentShapes {
  static constexpr int directions = Bidirectional ? 2 : 1;
  static constexpr Formulas items = without_last(
      reduced_shape(X::type.shape, axis_bit(BatchFirst&& X::rank == 3 ? 1 : 0), false), 1);

  struct OfOutput {
    static constexpr Type type{
        X::type.element, with_extent(X::type.shape, X::rank - 1, Derived(Hidden) * directions)};
  };
  struct OfState {
    static constexpr Type type{X::type.element,
                               with_inserted(with_inserted(items, items.rank, Derived(Hidden)), 0,
                                             Derived(Layers* directions))};
  };
  using Output = TensorOf<GraphOf<X>, OfOutput>;
  using State = TensorOf<GraphOf<X>, OfState>;
};

enum class ExtraKind : std::uint8_t { unknown, lengths, initial, reset };

/// What a layer makes of one optional argument.
template <class Extra>
struct RecurrentExtra {
  static constexpr ExtraKind kind = ExtraKind::unknown;
};

template <class Counts>
struct RecurrentExtra<Lengths<Counts>> {
  static constexpr ExtraKind kind = ExtraKind::lengths;
  using Tensors = Leaves<Counts>;
  template <class Shapes, int States>
  static constexpr bool fits = Indices<Counts> && Counts::type.shape == Shapes::items;
  static constexpr void add(const Lengths<Counts>& given, RecurrentExtras& all) {
    all.lengths = value_of(given.counts);
  }
};

template <class... State>
struct RecurrentExtra<Initial<State...>> {
  static constexpr ExtraKind kind = ExtraKind::initial;
  using Tensors = Leaves<State...>;
  template <class Shapes, int States>
  static constexpr bool fits =
      sizeof...(State) == States && (Alike<State, typename Shapes::State> && ...);
  static constexpr void add(const Initial<State...>& given, RecurrentExtras& all) {
    const Vec<Value> parts = leaf_values(given.parts);
    for (int i = 0; i < parts.size; ++i) all.initial[i] = parts[i];
  }
};

template <class Flags>
struct RecurrentExtra<Reset<Flags>> {
  static constexpr ExtraKind kind = ExtraKind::reset;
  using Tensors = Leaves<Flags>;
  template <class Shapes, int States>
  static constexpr bool fits = Flags::type.element == ElementType::boolean &&
                               (Flags::rank == 0 || Flags::type.shape == Shapes::items);
  static constexpr void add(const Reset<Flags>& given, RecurrentExtras& all) {
    all.reset = value_of(given.flags);
  }
};

template <class Shapes, int States, class Extra, class... T>
constexpr auto extra_mistake(Leaves<T...>) {
  using State = typename Shapes::State;
  if constexpr (!Sound<State, T...>) {
    return Found<Unsound<State, T...>>{};
  } else {
    constexpr bool fits = RecurrentExtra<Extra>::template fits<Shapes, States>;
    return Found<std::conditional_t<fits, Fine, ExtraDoesNotFit<Shown<T>..., Shown<State>>>>{};
  }
}

template <CellKind Kind, auto Hidden, RecurrentOptions Options, class X, class... Extras>
struct RecurrentLayer {
  using Shapes = RecurrentShapes<X, canonical<Hidden>, Options.layers, Options.bidirectional,
                                 Options.batch_first>;

  static constexpr int given([[maybe_unused]] ExtraKind kind) {
    return ((RecurrentExtra<Extras>::kind == kind ? 1 : 0) + ... + 0);
  }

  static constexpr auto mistake() {
    if constexpr (!Real<X>) {
      return Found<Unreal<X>>{};
    } else if constexpr (!ValidShape<Hidden>) {
      return Found<InvalidShape<Hidden>>{};
    } else if constexpr (X::rank != 2 && X::rank != 3) {
      return Found<NotASequence<Shown<X>>>{};
    } else if constexpr (Options.layers < (Options.dropout == 0 ? 1 : 2) ||
                         (Options.stateful && Options.bidirectional) ||
                         (Kind != CellKind::rnn &&
                          Options.cell.nonlinearity != Nonlinearity::tanh)) {
      return Found<BadRecurrentOptions<Shown<X>>>{};
    } else if constexpr (given(ExtraKind::unknown) > 0 || given(ExtraKind::lengths) > 1 ||
                         given(ExtraKind::initial) > 1 ||
                         given(ExtraKind::reset) > (Options.stateful ? 1 : 0)) {
      return Found<BadRecurrentArgument<Extras...>>{};
    } else if constexpr (Options.stateful && given(ExtraKind::initial) > given(ExtraKind::reset)) {
      return Found<InitialIsNeverUsed<Shown<X>>>{};
    } else {
      return detail::first_of(Found<Fine>{}, extra_mistake<Shapes, state_count(Kind), Extras>(
                                                 typename RecurrentExtra<Extras>::Tensors{})...);
    }
  }

  template <class Output, class State>
  static constexpr auto typed(const RecurrentValues& values) {
    if constexpr (Kind == CellKind::lstm) {
      return LstmRecurrence<Output, State>{Output(values.output), State(values.last[0]),
                                           State(values.last[1])};
    } else {
      return Recurrence<Output, State>{Output(values.output), State(values.last[0])};
    }
  }

  static constexpr auto record(const Label& label, const X& x, const Extras&... extras) {
    if constexpr (!is_fine<decltype(mistake())>) {
      invalid(typename decltype(mistake())::type{});
      return typed<Invalid, Invalid>({});
    } else {
      Recorder& graph = *value_of(x).graph;
      const AtSite at(&graph, label.site());
      const Scope scope(graph, label);
      RecurrentExtras operands{};
      (RecurrentExtra<Extras>::add(extras, operands), ...);
      RecurrentStack layers(Kind, graph.intern(Derived(Hidden)), Options, operands);
      return typed<typename Shapes::Output, typename Shapes::State>(layers.record(value_of(x)));
    }
  }
};

}  // namespace detail

// `x` is [steps, batch, features] or [steps, features]. `extras` are Lengths, Initial and Reset.
//
//     auto [y, h, c] = lstm<200, RecurrentOptions{.layers = 2}>("lstm", x, Lengths{n});

template <auto Hidden, RecurrentOptions Options = RecurrentOptions{}, detail::Operand X,
          class... Extras>
constexpr auto lstm(const Label& label, const X& x, const Extras&... extras) {
  return detail::RecurrentLayer<detail::CellKind::lstm, Hidden, Options, X, Extras...>::record(
      label, x, extras...);
}

template <auto Hidden, RecurrentOptions Options = RecurrentOptions{}, detail::Operand X,
          class... Extras>
constexpr auto gru(const Label& label, const X& x, const Extras&... extras) {
  return detail::RecurrentLayer<detail::CellKind::gru, Hidden, Options, X, Extras...>::record(
      label, x, extras...);
}

template <auto Hidden, RecurrentOptions Options = RecurrentOptions{}, detail::Operand X,
          class... Extras>
constexpr auto rnn(const Label& label, const X& x, const Extras&... extras) {
  return detail::RecurrentLayer<detail::CellKind::rnn, Hidden, Options, X, Extras...>::record(
      label, x, extras...);
}

}  // namespace tenon
