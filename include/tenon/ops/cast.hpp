// Conversion between element types.
#pragma once

#include <tenon/graph/map.hpp>

namespace tenon {
namespace detail {

constexpr Value convert(Value x, ElementType type);

/// Converts to the element type of its node. With equal types it is a copy.
struct Convert : MapRule<Convert> {
  static constexpr const char* name = "convert";
  static constexpr Domain domain = Domain::any;
  static constexpr bool linear = true;

  template <class To, class From>
  TENON_DETAIL_SHARED static To apply(From x) {
    return To::from(x);
  }
  static constexpr Value gradient(const Backward& back, int) {
    return convert(back.gradient, back[0].type());
  }
  static constexpr int simplify(Rewrite& rewrite) {
    const int operand = rewrite.operands[0];
    return rewrite.code.nodes.data[operand].type == rewrite.node.type ? operand : 0;
  }
};

}  // namespace detail

/// Convert, with the element type in its own type.
template <class To>
struct Cast : detail::Convert {
  static constexpr ElementType result_element(ElementType) { return detail::element_type<To>; }
  static constexpr detail::Type infer(const detail::Type& x) {
    return {detail::element_type<To>, x.shape};
  }
};

namespace detail {

template <class To>
inline constexpr OpInfo info<Cast<To>> = info<Convert>;

constexpr Value convert(Value x, ElementType type) {
  return x.type() == type ? x : emit_map(info<Convert>, type, x);
}

}  // namespace detail

/// Converts as static_cast does. A fraction that the integer type can't hold gives any value.
template <class To, detail::Operand X>
constexpr auto cast(const X& x, detail::Caller caller = {}) {
  if constexpr (!Element<To>) {
    return detail::invalid(detail::UnsupportedElement<To>{});
  } else {
    return detail::map<Cast<To>>(caller, x);
  }
}

}  // namespace tenon
