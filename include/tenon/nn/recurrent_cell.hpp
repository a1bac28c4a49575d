// One step of an LSTM, a GRU or a plain RNN, with PyTorch's equations and weights.
#pragma once

#include <tenon/nn/dense.hpp>
#include <tenon/ops/math.hpp>
#include <tenon/ops/slice.hpp>

namespace tenon {

enum class Nonlinearity : std::uint8_t { tanh, relu };

struct CellOptions {
  bool bias = true;
  Nonlinearity nonlinearity = Nonlinearity::tanh;  ///< of a plain RNN
  /// By default all is uniform within 1 / sqrt(hidden size).
  detail::Initializer input_init = init::fan_in;
  detail::Initializer recurrent_init = init::fan_in;
  detail::Initializer bias_init = init::fan_in;
};

/// What an LSTM hands from step to step.
template <class Hidden, class Cell>
struct LstmState {
  Hidden h;
  Cell c;
};

template <class Hidden, class Cell>
LstmState(Hidden, Cell) -> LstmState<Hidden, Cell>;

namespace detail {

/// Its value is the number of gates.
enum class CellKind : std::uint8_t { rnn = 1, gru = 3, lstm = 4 };

constexpr int state_count(CellKind kind) { return kind == CellKind::lstm ? 2 : 1; }

class RecurrentCell {
 public:
  /// Declares the weights in the current scope, with `suffix` after their names.
  constexpr RecurrentCell(CellKind kind, Value x, Index hidden, const char* suffix,
                          const CellOptions& options)
      : kind_(kind), nonlinearity_(options.nonlinearity), hidden_(hidden) {
    Recorder& graph = *x.graph;
    if (kind != CellKind::rnn && nonlinearity_ != Nonlinearity::tanh)
      graph.report(Problem::out_of_range, -1, "a gated cell's nonlinearity");
    for (int gate = 1; gate <= static_cast<int>(kind); ++gate)
      starts_[gate] = graph.total(starts_[gate - 1], hidden);
    const Index rows = starts_[static_cast<int>(kind)];
    const auto declare = [&](const char* name, const Extents& shape, Initializer initializer) {
      if (initializer.distribution == Distribution::fan_in) initializer.reference = hidden;
      return declare_member(graph, Role::parameter, (Text() << name << suffix).text, x.type(),
                            shape, initializer);
    };
    input_.weight = declare("weight_ih", {2, {rows, x.extents().last()}}, options.input_init);
    recurrent_.weight = declare("weight_hh", {2, {rows, hidden}}, options.recurrent_init);
    if (!options.bias) return;
    input_.bias = declare("bias_ih", {1, {rows}}, options.bias_init);
    recurrent_.bias = declare("bias_hh", {1, {rows}}, options.bias_init);
  }

  /// The next state. That is h and, of an LSTM, c.
  constexpr Vec<Value> operator()(Value x, Vec<Value> state) const {
    const Value h = state[0];
    const Value from_input = input_(x);
    const Value from_hidden = recurrent_(h);
    if (kind_ == CellKind::gru) {
      const Value reset = emit<Sigmoid>(gate(from_input, 0) + gate(from_hidden, 0));
      const Value update = emit<Sigmoid>(gate(from_input, 1) + gate(from_hidden, 1));
      const Value fresh = emit<Tanh>(gate(from_input, 2) + reset * gate(from_hidden, 2));
      state[0] = fresh + update * (h - fresh);
      return state;
    }
    const Value sum = from_input + from_hidden;
    if (kind_ == CellKind::rnn) {
      state[0] = nonlinearity_ == Nonlinearity::tanh ? emit<Tanh>(sum) : emit<Relu>(sum);
      return state;
    }
    const Value admit = emit<Sigmoid>(gate(sum, 0));
    const Value forget = emit<Sigmoid>(gate(sum, 1));
    const Value fresh = emit<Tanh>(gate(sum, 2));
    const Value show = emit<Sigmoid>(gate(sum, 3));
    state[1] = forget * state[1] + admit * fresh;
    state[0] = show * emit<Tanh>(state[1]);
    return state;
  }

 private:
  struct Linear {
    Value weight;
    Value bias;

    constexpr Value operator()(Value x) const {
      const Value y = product(x, swap_axes(weight, 0, 1));
      return bias ? y + bias : y;
    }
  };

  constexpr Value gate(Value all, int index) const {
    return cut(all, {all.rank() - 1, starts_[index]}, hidden_);
  }

  CellKind kind_;
  Nonlinearity nonlinearity_;
  Index hidden_;
  Index starts_[5]{};  // of the gates
  Linear input_;
  Linear recurrent_;
};

template <class... InputAndState>
struct StateDoesNotFit {
  static_assert(never<InputAndState...>,
                "tenon: the shapes do not fit; a cell takes x [..., in] and a state [..., hidden]");
};

template <class X, class H, class... Others>
constexpr auto cell_step_mistake() {
  if constexpr (!Sound<X, H, Others...>) {
    return Found<Unsound<X, H, Others...>>{};
  } else if constexpr (!Real<X>) {
    return Found<Unreal<X>>{};
  } else if constexpr (X::type.element != H::type.element) {
    return Found<Unlike<X, H>>{};
  } else {
    constexpr bool fits = X::rank > 0 && X::rank == H::rank && (Alike<H, Others> && ...) &&
                          without_last(X::type.shape, 1) == without_last(H::type.shape, 1);
    return Found<
        std::conditional_t<fits, Fine, StateDoesNotFit<Shown<X>, Shown<H>, Shown<Others>...>>>{};
  }
}

template <std::same_as<Value>... State>
constexpr Vec<Value> record_cell(CellKind kind, const Label& label, const CellOptions& options,
                                 Value x, State... state) {
  const AtSite at(x.graph, label.site());
  const Scope scope(*x.graph, label);
  Vec<Value> all;
  (all.push(state), ...);
  return RecurrentCell(kind, x, all[0].extents().last(), "", options)(x, all);
}

template <class X, class H>
constexpr auto one_state_cell(CellKind kind, const Label& label, const X& x, const H& h,
                              const CellOptions& options) {
  using Wrong = decltype(cell_step_mistake<X, H>());
  if constexpr (!is_fine<Wrong>) {
    return invalid(typename Wrong::type{});
  } else {
    return typename H::tensor_type(record_cell(kind, label, options, value_of(x), value_of(h))[0]);
  }
}

}  // namespace detail

// Each returns the next state, whose last extent is the hidden size. The parameters are
// `weight_ih`, `weight_hh`, `bias_ih` and `bias_hh`.

template <detail::Operand X, detail::Operand H>
constexpr auto rnn_cell(const Label& label, const X& x, const H& h,
                        const CellOptions& options = {}) {
  return detail::one_state_cell(detail::CellKind::rnn, label, x, h, options);
}

template <detail::Operand X, detail::Operand H>
constexpr auto gru_cell(const Label& label, const X& x, const H& h,
                        const CellOptions& options = {}) {
  return detail::one_state_cell(detail::CellKind::gru, label, x, h, options);
}

template <detail::Operand X, detail::Operand H, detail::Operand C>
constexpr auto lstm_cell(const Label& label, const X& x, const LstmState<H, C>& state,
                         const CellOptions& options = {}) {
  using Wrong = decltype(detail::cell_step_mistake<X, H, C>());
  if constexpr (!detail::is_fine<Wrong>) {
    return LstmState{detail::invalid(typename Wrong::type{}),
                     detail::invalid(detail::AlreadyReported{})};
  } else {
    const detail::Vec<detail::Value> next = detail::record_cell(
        detail::CellKind::lstm, label, options, value_of(x), value_of(state.h), value_of(state.c));
    return LstmState{typename H::tensor_type(next[0]), typename H::tensor_type(next[1])};
  }
}

}  // namespace tenon
