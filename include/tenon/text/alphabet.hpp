// Characters as ids, and back.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <tenon/core/code_points.hpp>
#include <tenon/core/hexadecimal.hpp>
#include <tenon/text/ranges.hpp>
#include <utility>
#include <vector>

namespace tenon {

struct AlphabetOptions {
  /// How many ids come before the first character's, for a blank, padding, a start or an end.
  int reserved = 0;
};

struct AlphabetDecodeOptions {
  /// The text ends before the first of these.
  std::optional<std::int64_t> end{};
};

/// A character is a code point, and texts are UTF-8.
class Alphabet {
 public:
  /// The characters get their ids in this order.
  explicit Alphabet(std::string_view characters, AlphabetOptions options = {})
      : characters_(detail::code_points(characters)), reserved_(options.reserved) {
    if (reserved_ < 0 ||
        std::cmp_less(std::numeric_limits<int>::max() - reserved_, characters_.size()))
      detail::fail("an alphabet can't reserve ", reserved_, " ids");
    for (const char32_t code : characters_) {
      if (!ids_.emplace(code, reserved_ + static_cast<int>(ids_.size())).second)
        detail::fail("an alphabet lists ", shown(code), " twice");
    }
  }

  /// The distinct characters of some texts, in the order of their code points.
  template <detail::Texts Texts>
  static Alphabet from_text(Texts&& texts, AlphabetOptions options = {}) {
    std::set<char32_t> distinct;
    for (const auto& text : texts) {
      for (const char32_t code : detail::code_points(text)) distinct.insert(code);
    }
    std::string characters;
    for (const char32_t code : distinct) characters += detail::utf8_of(code);
    return Alphabet(characters, options);
  }

  static Alphabet from_text(std::string_view text, AlphabetOptions options = {}) {
    return from_text(std::views::single(text), options);
  }

  /// The number of ids, with the reserved ones.
  int size() const { return reserved_ + static_cast<int>(characters_.size()); }
  int reserved() const { return reserved_; }

  /// With `reserved()`, this makes the same alphabet again.
  std::string characters() const { return decode(std::views::iota(reserved_, size())); }

  /// Whether it has each character of the text.
  bool contains(std::string_view text) const {
    for (const char32_t code : detail::code_points(text)) {
      if (!ids_.contains(code)) return false;
    }
    return true;
  }

  int id(std::string_view character) const {
    const std::vector<int> ids = encode(character);
    if (ids.size() != 1) detail::fail("an id is that of one character, not of ", ids.size());
    return ids[0];
  }

  std::vector<int> encode(std::string_view text) const {
    std::vector<int> ids;
    for (const char32_t code : detail::code_points(text)) {
      const auto found = ids_.find(code);
      if (found == ids_.end())
        detail::fail("the alphabet lacks ", shown(code), ", character ", ids.size(), " of a text");
      ids.push_back(found->second);
    }
    return ids;
  }

  /// Leaves out the reserved ids.
  template <detail::IdRange Ids = std::initializer_list<int>>
  std::string decode(const Ids& ids, const AlphabetDecodeOptions& options = {}) const {
    std::string text;
    for (const auto each : ids) {
      const auto number = static_cast<std::int64_t>(each);
      if (number == options.end) break;
      if (number < 0 || number >= size())
        detail::fail("the id ", number, " is out of range for an alphabet of ", size(), " ids");
      if (number >= reserved_)
        text += detail::utf8_of(characters_[static_cast<std::size_t>(number - reserved_)]);
    }
    return text;
  }

  bool operator==(const Alphabet&) const = default;

 private:
  /// Many characters look alike, or like nothing, so the number is shown too.
  static std::string shown(char32_t code) {
    const std::string digits = detail::hexadecimal(code, 4);
    const bool is_control = code < 0x20 || (code >= 0x7F && code < 0xA0);
    return is_control ? detail::join("U+", digits)
                      : detail::join("'", detail::utf8_of(code), "' (U+", digits, ")");
  }

  std::u32string characters_;
  std::map<char32_t, int> ids_;
  int reserved_;
};

}  // namespace tenon
