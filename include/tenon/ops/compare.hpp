// Comparisons, and choices between values.
#pragma once

#include <tenon/ops/arithmetic.hpp>

namespace tenon {
namespace detail {

template <class Op>
struct Comparison : MapRule<Op> {
  static constexpr Domain domain = Domain::any;
  static constexpr ElementType result_element(ElementType) { return ElementType::boolean; }
};

template <PrimitiveOp Op>
constexpr Value compare(Value a, Value b) {
  return emit_map(info<Op>, ElementType::boolean, a, b);
}

constexpr Value select(Value condition, Value yes, Value no);

template <class Op>
struct Choice : MapRule<Op> {
  static constexpr Domain domain = Domain::any;
  static constexpr bool takes_condition = true;
  static constexpr bool linear = true;

  template <class V, class Mask>
  TENON_DETAIL_SHARED static V apply(Mask condition, V yes, V no) {
    return V::select(condition, yes, no);
  }
  static constexpr Value gradient(const Backward& back, int operand) {
    const Value zero = literal(back.gradient, 0);
    return operand == 1 ? select(back[0], back.gradient, zero)
                        : select(back[0], zero, back.gradient);
  }
};

}  // namespace detail

struct Less : detail::Comparison<Less> {
  static constexpr const char* name = "less";

  template <class Mask, class V>
  TENON_DETAIL_SHARED static Mask apply(V a, V b) {
    return a < b;
  }
};

struct LessEqual : detail::Comparison<LessEqual> {
  static constexpr const char* name = "less_equal";

  template <class Mask, class V>
  TENON_DETAIL_SHARED static Mask apply(V a, V b) {
    return a <= b;
  }
};

struct Equal : detail::Comparison<Equal> {
  static constexpr const char* name = "equal";

  template <class Mask, class V>
  TENON_DETAIL_SHARED static Mask apply(V a, V b) {
    return a.equals(b);
  }
};

struct NotEqual : detail::Comparison<NotEqual> {
  static constexpr const char* name = "not_equal";

  template <class Mask, class V>
  TENON_DETAIL_SHARED static Mask apply(V a, V b) {
    return Mask::select(a.equals(b), Mask(false), Mask(true));
  }
};

/// The user's choice. What it doesn't choose stays out of the gradient, even if that is NaN.
struct Where : detail::Choice<Where> {
  static constexpr const char* name = "where";
  static constexpr bool selects = true;
};

namespace detail {

/// The library's own choice, where both sides are known to have sound gradients.
struct Select : Choice<Select> {
  static constexpr const char* name = "select";
};

constexpr Value select(Value condition, Value yes, Value no) {
  return emit_map(info<Select>, yes.type(), condition, yes, no);
}

/// `select`, where the other side may be NaN and the result may be differentiated.
constexpr Value choose(Value condition, Value yes, Value no) {
  return emit_map(info<Where>, yes.type(), condition, yes, no);
}

/// The second operand, which is a multiple of the first, but 0 wherever the first is 0.
struct Absorb : MapRule<Absorb> {
  static constexpr const char* name = "absorb";
  static constexpr bool selects = true;
  static constexpr bool linear = true;

  template <class V>
  TENON_DETAIL_SHARED static V apply(V factor, V product) {
    return V::select(factor.equals(V(0)), V(0), product);
  }
  static constexpr Value gradient(const Backward& back, int operand) {
    if (operand == 0) return {};
    // A product that was replaced has no gradient. One that is 0 by itself may well have one.
    const Value zero = literal(back.gradient, 0);
    const Value if_sound = select(compare<Equal>(back[1], zero), back.gradient, zero);
    return select(compare<Equal>(back[0], zero), if_sound, back.gradient);
  }
};

/// Gives the gradient to the operand that won, and half to each in a tie.
template <class Op>
struct Extremum : MapRule<Op> {
  static constexpr bool linear = true;

  static constexpr Value gradient(const Backward& back, int operand) {
    const Value tied = compare<Equal>(back[0], back[1]);
    const Value share = select(tied, 0.5 * back.gradient, back.gradient);
    const Value won = compare<Equal>(back[operand], back.result);
    return select(won, share, literal(share, 0));
  }
};

}  // namespace detail

struct Maximum : detail::Extremum<Maximum> {
  static constexpr const char* name = "maximum";

  template <class V>
  TENON_DETAIL_SHARED static V apply(V a, V b) {
    return a.maximum(b);
  }
};

struct Minimum : detail::Extremum<Minimum> {
  static constexpr const char* name = "minimum";

  template <class V>
  TENON_DETAIL_SHARED static V apply(V a, V b) {
    return a.minimum(b);
  }
};

/// `yes` where `condition` holds, and `no` elsewhere.
template <detail::Operand Condition, detail::OperandOrNumber A, detail::OperandOrNumber B>
constexpr auto where(const Condition& condition, const A& yes, const B& no,
                     detail::Caller caller = {}) {
  return detail::map<Where>(caller, condition, yes, no);
}

/// The larger of each pair; NaN if either is.
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto maximum(const A& a, const B& b, detail::Caller caller = {}) {
  return detail::map<Maximum>(caller, a, b);
}

/// The smaller of each pair; NaN if either is.
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto minimum(const A& a, const B& b, detail::Caller caller = {}) {
  return detail::map<Minimum>(caller, a, b);
}

}  // namespace tenon
