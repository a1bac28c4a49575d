// Reads the formula of a dimension:
//
//   sum     = ["-"] product {("+" | "-") product}
//   product = factor {"*" factor}
//   factor  = number | name | "(" sum ")" | "floor(" factor "/" number ")"
#pragma once

#include <string_view>
#include <tenon/core/name.hpp>

namespace tenon::detail {

/// Gives a formula its meaning: a number, a polynomial, the set of its names.
template <class A>
concept Algebra = requires(A algebra, typename A::Value value, Index number) {
  algebra.number(number);
  algebra.name(std::string_view{});
  algebra.add(value, value);
  algebra.multiply(value, value);
  algebra.divide(value, number);
};

template <Algebra A>
class FormulaReader {
 public:
  using Value = typename A::Value;

  constexpr FormulaReader(const char* formula, A& algebra) : at_(formula), algebra_(&algebra) {}

  constexpr Value sum() {
    Value total = signed_product();
    while (*at_ == '+' || *at_ == '-') total = algebra_->add(total, signed_product());
    return total;
  }

 private:
  constexpr bool skip(char letter) {
    if (*at_ != letter) return false;
    ++at_;
    return true;
  }

  constexpr Value signed_product() {
    skip('+');
    Value product = algebra_->number(skip('-') ? -1 : 1);
    product = algebra_->multiply(product, factor());
    while (skip('*')) product = algebra_->multiply(product, factor());
    return product;
  }

  constexpr Index number() {
    Index value = 0;
    while (is_digit(*at_)) value = 10 * value + (*at_++ - '0');
    return value;
  }

  constexpr Value factor() {
    if (is_digit(*at_)) return algebra_->number(number());
    const char* word = at_;
    while (is_word_letter(*at_)) ++at_;
    const std::string_view name(word, static_cast<std::size_t>(at_ - word));
    if (!skip('(')) return algebra_->name(name);
    Value inner = name.empty() ? sum() : factor();
    if (skip('/')) inner = algebra_->divide(inner, number());
    skip(')');
    return inner;
  }

  const char* at_;
  A* algebra_;
};

template <Algebra A>
constexpr typename A::Value read_formula(const char* formula, A algebra) {
  return FormulaReader<A>(formula, algebra).sum();
}

/// Division that rounds down. The divisor is positive.
constexpr Index floor_divide(Index number, Index divisor) {
  return number / divisor - (number % divisor < 0 ? 1 : 0);
}

}  // namespace tenon::detail
