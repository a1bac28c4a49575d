// The normal form of a derived dimension: a polynomial in names and rounded quotients.
#pragma once

#include <numeric>
#include <string_view>
#include <tenon/core/formula.hpp>

namespace tenon::detail {

class Polynomial {
 public:
  constexpr explicit Polynomial(Index constant = 0) : constant_(constant) {}

  static constexpr Polynomial atom(std::string_view text) {
    Polynomial result;
    result.add_term(1, text);
    return result;
  }

  static constexpr Polynomial parse(const char* formula);

  friend constexpr Polynomial operator+(Polynomial a, const Polynomial& b) {
    a.constant_ += b.constant_;
    for (int i = 0; i < b.count_; ++i) a.add_term(b.terms_[i].scale, b.factors(i));
    return a;
  }

  friend constexpr Polynomial operator*(const Polynomial& a, const Polynomial& b) {
    Polynomial result(a.constant_ * b.constant_);
    for (int j = 0; j < b.count_; ++j) {
      result.add_term(a.constant_ * b.terms_[j].scale, b.factors(j));
    }
    for (int i = 0; i < a.count_; ++i) {
      result.add_term(a.terms_[i].scale * b.constant_, a.factors(i));
      for (int j = 0; j < b.count_; ++j) {
        result.add_term(a.terms_[i].scale * b.terms_[j].scale,
                        merge(a.factors(i), b.factors(j)).view());
      }
    }
    return result;
  }

  /// Rounds down. Whole multiples of the divisor leave the quotient, so equal ones print alike.
  constexpr Polynomial divided(Index divisor) const {
    if (divisor < 1) fail("a dimension can be divided only by a positive number");
    Polynomial whole(floor_divide(constant_, divisor));
    Polynomial rest(constant_ - whole.constant_ * divisor);
    for (int i = 0; i < count_; ++i) {
      const Index times = floor_divide(terms_[i].scale, divisor);
      whole.add_term(times, factors(i));
      rest.add_term(terms_[i].scale - times * divisor, factors(i));
    }
    return rest.count_ == 0 ? whole : whole + rest.quotient(divisor);
  }

  constexpr Text print() const {
    Text text;
    for (int i = 0; i < count_; ++i) {
      const Index scale = terms_[i].scale;
      if (scale < 0 || i > 0) text << (scale < 0 ? '-' : '+');
      if (scale != 1 && scale != -1) text << (scale < 0 ? -scale : scale) << '*';
      text << factors(i);
    }
    if (count_ > 0 && constant_ > 0) text << '+';
    if (count_ == 0 || constant_ != 0) text << constant_;
    return text;
  }

 private:
  struct Term {
    Index scale = 0;
    Text factors;  // sorted, and joined by '*'
  };
  static constexpr int max_terms = 8;
  static constexpr std::string_view floor_prefix = "floor(";

  constexpr std::string_view factors(int i) const { return terms_[i].factors.view(); }

  static constexpr std::string_view first_factor(std::string_view product) {
    std::size_t end = 0;
    for (int depth = 0; end < product.size() && (depth > 0 || product[end] != '*'); ++end) {
      if (product[end] == '(') ++depth;
      if (product[end] == ')') --depth;
    }
    return product.substr(0, end);
  }

  static constexpr Text merge(std::string_view a, std::string_view b) {
    Text merged;
    while (!a.empty() || !b.empty()) {
      std::string_view& next =
          b.empty() || (!a.empty() && first_factor(a) < first_factor(b)) ? a : b;
      const std::string_view factor = first_factor(next);
      if (merged.size > 0) merged << '*';
      merged << factor;
      next.remove_prefix(factor.size() + (factor.size() < next.size() ? 1 : 0));
    }
    return merged;
  }

  constexpr void add_term(Index scale, std::string_view product) {
    if (scale == 0) return;
    int at = 0;
    while (at < count_ && factors(at) < product) ++at;
    if (at == count_ || factors(at) != product) {
      if (count_ == max_terms) fail("a derived dimension has more than 8 terms");
      for (int i = count_++; i > at; --i) terms_[i] = terms_[i - 1];
      terms_[at] = Term{};
      terms_[at].factors << product;
    }
    terms_[at].scale += scale;
    if (terms_[at].scale != 0) return;
    for (--count_; at < count_; ++at) terms_[at] = terms_[at + 1];
  }

  /// floor(*this / divisor), where every coefficient lies below the divisor.
  constexpr Polynomial quotient(Index divisor) const {
    Index common = divisor;
    for (int i = 0; i < count_; ++i) common = std::gcd(common, terms_[i].scale);
    Polynomial reduced = *this;
    reduced.constant_ /= common;
    for (int i = 0; i < count_; ++i) reduced.terms_[i].scale /= common;
    divisor /= common;

    // floor((floor(p / e) + c) / d) is floor((p + c * e) / (d * e)).
    const std::string_view only = factors(0);
    if (count_ == 1 && reduced.terms_[0].scale == 1 && only.starts_with(floor_prefix) &&
        first_factor(only) == only) {
      const Index inner = parse(only.data() + only.rfind('/') + 1).constant_;
      const Polynomial numerator = parse(only.data() + floor_prefix.size());
      return (numerator + Polynomial(reduced.constant_ * inner)).divided(divisor * inner);
    }
    const Text numerator = reduced.print();
    const bool bare = is_identifier(numerator.text);
    Text text;
    text << floor_prefix << (bare ? "" : "(") << numerator.view() << (bare ? "/" : ")/");
    return atom((text << divisor << ')').view());
  }

  Term terms_[max_terms]{};  // sorted by their factors
  int count_ = 0;
  Index constant_;
};

struct PolynomialAlgebra {
  using Value = Polynomial;
  static constexpr Value number(Index value) { return Polynomial(value); }
  static constexpr Value name(std::string_view text) { return Polynomial::atom(text); }
  static constexpr Value add(const Value& a, const Value& b) { return a + b; }
  static constexpr Value multiply(const Value& a, const Value& b) { return a * b; }
  static constexpr Value divide(const Value& a, Index divisor) { return a.divided(divisor); }
};

constexpr Polynomial Polynomial::parse(const char* formula) {
  return read_formula(formula, PolynomialAlgebra{});
}

}  // namespace tenon::detail
