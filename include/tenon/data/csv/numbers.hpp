// Numbers as people write them: 1234.5, 1,234.5, 1.234,5 or 1 234,5. No locale is asked.
#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <tenon/data/csv/row_scanner.hpp>
#include <tenon/io/number_text.hpp>

namespace tenon::detail::csv {

/// A number's parts. All marks that can only group digits have become spaces.
class Spelling {
 public:
  static constexpr char ambiguous = '?';

  explicit Spelling(std::string_view field) : digits_(trimmed(field)) {
    if (digits_.find_first_not_of("0123456789.,") != std::string::npos) take_apart();
  }

  /// The decimal mark that it implies, `ambiguous` for the likes of 1,234, or 0 for neither.
  char decimal_mark() const {
    const std::size_t last = digits_.find_last_of(".,");
    if (last == std::string::npos) return 0;
    const char mark = digits_[last];
    if (digits_.find(mark) != last) return mark == '.' ? ',' : '.';
    const bool is_alone = digits_.find_first_of("., ") == last && exponent_.empty();
    return is_alone && is_grouped(digits_) ? ambiguous : mark;
  }

  /// As std::from_chars wants it, or nothing if the digits are wrongly grouped.
  std::optional<std::string> plain(char mark) const {
    const std::size_t point = std::min(digits_.find(mark), digits_.size());
    std::string whole = digits_.substr(0, point);
    if (const std::size_t gap = whole.find_first_of("., "); gap != std::string::npos) {
      if (!is_grouped(whole)) return std::nullopt;
      std::erase(whole, char{whole[gap]});
    }
    if (point < digits_.size()) whole += '.' + digits_.substr(point + 1);
    return (is_negative_ ? "-" : "") + whole + exponent_;
  }

  bool is_number() const {
    return parse_exact<double>(plain(decimal_mark() == ',' ? ',' : '.').value_or("")).has_value();
  }

 private:
  void take_apart() {
    constexpr std::pair<std::string_view, char> others[] = {
        {"\xE2\x88\x92", '-'}, {"\xC2\xA0", ' '},     {"\xE2\x80\xAF", ' '},
        {"\xE2\x80\x89", ' '}, {"\xE2\x80\x99", ' '}, {"'", ' '}};
    std::string ascii;
    for (std::string_view rest = digits_; !rest.empty();) {
      const auto* other = std::ranges::find_if(
          others, [&](const auto& each) { return rest.starts_with(each.first); });
      ascii += other == std::end(others) ? rest[0] : other->second;
      rest.remove_prefix(other == std::end(others) ? 1 : other->first.size());
    }
    is_negative_ = ascii.starts_with('-');
    const bool has_sign = is_negative_ || (ascii.starts_with('+') && !ascii.starts_with("+-"));
    digits_ = ascii.substr(has_sign ? 1 : 0);
    if (const std::size_t letter = digits_.find_first_of("eE"); letter != std::string::npos) {
      exponent_ = digits_.substr(letter);
      digits_.resize(letter);
    }
  }

  /// One to three digits, then groups of three, with the same mark before each.
  static bool is_grouped(std::string_view text) {
    const std::size_t first = text.find_first_not_of("0123456789");
    if (first < 1 || first > 3 || text[0] == '0' || (text.size() - first) % 4 != 0) return false;
    for (std::size_t at = first; at < text.size(); ++at) {
      if ((at - first) % 4 == 0 ? text[at] != text[first] : text[at] < '0' || text[at] > '9')
        return false;
    }
    return true;
  }

  bool is_negative_ = false;
  std::string digits_;
  std::string exponent_;
};

/// Reads a file's numbers, which all have one decimal mark. Its errors say what a field "is".
class NumberReader {
 public:
  NumberReader(char delimiter, std::optional<char> decimal)
      : mark_(decimal.value_or(0)), is_given_(decimal), point_is_usual_(delimiter != ';') {}

  /// Lets a field of the file's beginning vote on the mark. False once enough have.
  bool observe(std::string_view field) {
    if (is_given_) return false;
    const Spelling spelling(field);
    const char mark = spelling.decimal_mark();
    if (mark == Spelling::ambiguous) {
      if (may_guess(field)) ++likely_points_;
    } else if (mark != 0 && spelling.is_number()) {
      ++(mark == '.' ? points_ : commas_);
      mark_ = commas_ > points_ ? ',' : '.';
    }
    return points_ + commas_ < 100;
  }

  template <std::floating_point T>
  T read(std::string_view field) {
    const std::string text = plain(field, may_guess(field));
    if (const auto number = parse_exact<T>(text)) return *number;
    const auto wide = parse_exact<long double>(text);
    if (wide && std::abs(*wide) < 1) return static_cast<T>(*wide);
    fail(wide ? "is too large for its type" : "is not a number");
  }

  template <std::integral T>
  T read(std::string_view field) {
    if (const auto number = parse_exact<T>(field)) return *number;
    std::string text = plain(field, false);
    const std::optional<double> value = parse_exact<double>(text);
    if (!value) fail("is not a number");
    if (text.find_first_of("eE") != std::string::npos) {
      // From here on, spreadsheets save long integers with an exponent, and without most digits.
      if (std::abs(*value) >= 1e11) fail("may have lost digits; save the column as text");
      if (*value == std::trunc(*value)) text = std::to_string(static_cast<std::int64_t>(*value));
    } else if (const std::size_t last = text.find_last_not_of('0');
               last != std::string::npos && text[last] == '.') {
      text.resize(last);
    }
    if (const auto number = parse_exact<T>(*value == 0 ? "0" : text)) return *number;
    if (text.find_first_not_of("-0123456789") != std::string::npos) fail("is not a whole number");
    fail("is not from ", +std::numeric_limits<T>::min(), " to ", +std::numeric_limits<T>::max());
  }

 private:
  bool may_guess(std::string_view field) const {
    return point_is_usual_ && field.find('.') != std::string_view::npos;
  }

  /// A few stray commas must not turn a column of the likes of 1.234 into thousands.
  bool is_mark_in_doubt() const { return mark_ == 0 || (mark_ == ',' && likely_points_ > commas_); }

  std::string plain(std::string_view field, bool point_is_likely) {
    const Spelling spelling(field);
    char mark = spelling.decimal_mark();
    if (mark == Spelling::ambiguous && is_mark_in_doubt()) {
      if (mark_ != 0 || !point_is_likely)
        fail("may have a decimal mark or a thousands mark; pass .decimal = '.' or ','");
      has_guessed_ = true;
      return spelling.plain('.').value_or("");
    }
    if (mark == 0 || mark == Spelling::ambiguous) mark = mark_;
    std::optional<std::string> text = spelling.plain(mark == 0 ? '.' : mark);
    if (!text) fail("is not a number");
    if (mark != mark_) {
      if (!parse_exact<long double>(*text)) fail("is not a number");
      if (mark_ != 0 || (has_guessed_ && mark == ','))
        fail("doesn't fit the file's decimal mark '", mark_ == ',' ? "," : ".", "'");
      mark_ = mark;
    }
    return std::move(*text);
  }

  char mark_;  // 0 while it is unknown
  bool is_given_;
  bool point_is_usual_;
  int points_ = 0;
  int commas_ = 0;
  int likely_points_ = 0;
  bool has_guessed_ = false;
};

}  // namespace tenon::detail::csv
