// JSON as Python writes it, with bare NaN, Infinity and -Infinity.
#pragma once

#include <array>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <tenon/core/error.hpp>
#include <tenon/io/utf8.hpp>
#include <utility>
#include <vector>

namespace tenon::detail::tune {

using Json = nlohmann::json;

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
inline constexpr double infinity = std::numeric_limits<double>::infinity();
/// Copying and writing a value recurse, so the stack limits its depth.
inline constexpr int deepest_json = 200;

/// For the parser, a bare word becomes a string that starts with U+FFFF, which no text may hold.
inline constexpr std::array<std::pair<std::string_view, double>, 3> bare_words{
    {{"NaN", not_a_number}, {"Infinity", infinity}, {"-Infinity", -infinity}}};
inline constexpr std::string_view bare_mark = "\xEF\xBF\xBF";

/// Python's text, made strict. Throws if it is nested too deeply.
struct StrictJson {
  explicit StrictJson(std::string_view rest) {
    text.reserve(rest.size());
    while (!rest.empty()) rest.remove_prefix(rest[0] == '"' ? take_string(rest) : take_word(rest));
  }

  std::string text;

 private:
  int depth_ = 0;

  std::size_t take_word(std::string_view rest) {
    const char next = rest[0];
    for (const auto& [word, meaning] : bare_words) {
      if (next != word[0] || !rest.starts_with(word)) continue;
      text += join("\"", bare_mark, word, "\"");
      return word.size();
    }
    if (next == ']' || next == '}') --depth_;
    if ((next == '[' || next == '{') && ++depth_ > deepest_json)
      fail("a value is nested more than ", deepest_json, " deep");
    text += next == '\0' ? '?' : next;  // The parser would take a zero for the end.
    return 1;
  }

  /// Python writes bytes of a file's name that aren't UTF-8 as lone surrogates.
  std::size_t take_string(std::string_view rest) {
    const auto is_surrogate = [&](std::size_t at, std::string_view third_digits) {
      return at + 6 <= rest.size() && rest.substr(at, 2) == "\\u" &&
             (rest[at + 2] == 'd' || rest[at + 2] == 'D') &&
             third_digits.find(rest[at + 3]) != std::string_view::npos;
    };
    constexpr std::string_view leading = "89abAB";
    constexpr std::string_view trailing = "cdefCDEF";
    const std::size_t start = text.size();
    std::vector<std::size_t> lone;
    std::size_t end = 1;
    while (end < rest.size() && rest[end] != '"') {
      if (rest[end] != '\\') {
        ++end;
      } else if (is_surrogate(end, leading) && is_surrogate(end + 6, trailing)) {
        end += 12;
      } else {
        if (is_surrogate(end, leading) || is_surrogate(end, trailing)) lone.push_back(end);
        end += 2;
      }
    }
    text += rest.substr(0, end + 1);
    for (const std::size_t at : lone) text.replace(start + at, 6, "\\ufffd");
    return text.size() - start;
  }
};

inline void restore_bare_words(Json& value) {
  if (value.is_structured()) {
    for (Json& item : value) restore_bare_words(item);
  }
  const auto* text = value.get_ptr<const std::string*>();
  if (text == nullptr || !text->starts_with(bare_mark)) return;
  const std::string word = text->substr(bare_mark.size());
  for (const auto& [known, meaning] : bare_words) {
    if (word == known) value = meaning;
  }
}

/// Empty unless the text is one whole value. Throws if that is nested too deeply.
inline std::optional<Json> parse_python_json(std::string_view text) {
  Json value = Json::parse(StrictJson(text).text, nullptr, false);
  if (value.is_discarded()) return std::nullopt;
  restore_bare_words(value);
  return std::make_optional(std::move(value));
}

/// Whether the only fault of the text is that it ends too soon.
inline bool is_cut_short(std::string_view text) {
  const StrictJson strict(text);
  try {
    return Json::parse(strict.text).is_discarded();
  } catch (const Json::parse_error& error) {
    return error.byte > strict.text.size();
  } catch (const Json::exception&) {
    return false;
  }
}

inline void append_json_string(std::string& text, const std::string& value) {
  text += Json(value).dump(-1, ' ', true, Json::error_handler_t::replace);
}

inline void append_python_json(std::string& text, const Json& value) {
  if (value.is_structured()) {
    text += value.is_array() ? '[' : '{';
    for (auto item = value.begin(); item != value.end(); ++item) {
      if (item != value.begin()) text += ',';
      if (value.is_object()) append_json_string(text, item.key()), text += ':';
      append_python_json(text, *item);
    }
    text += value.is_array() ? ']' : '}';
  } else if (value.is_string()) {
    append_json_string(text, value.get_ref<const std::string&>());
  } else if (!value.is_number_float() || std::isfinite(value.get<double>())) {
    text += value.dump();
  } else if (std::isnan(value.get<double>())) {
    text += "NaN";
  } else {
    text += value > 0 ? "Infinity" : "-Infinity";
  }
}

inline std::string python_json(const Json& value) {
  std::string text;
  append_python_json(text, value);
  return text;
}

/// Throws unless the value would read back as it is. `what` names it.
inline void require_storable(const Json& value, std::string_view what, int depth = 0) {
  if (depth > deepest_json / 2) fail(what, " is nested more than ", deepest_json / 2, " deep");
  if (value.is_binary()) fail(what, " is binary, which a study can't store");
  if (value.is_string() && !is_utf8(value.get_ref<const std::string&>()))
    fail(what, " has text that is not UTF-8");
  if (!value.is_structured()) return;
  for (auto item = value.begin(); item != value.end(); ++item) {
    if (value.is_object()) require_storable(item.key(), what);
    require_storable(*item, what, depth + 1);
  }
}

}  // namespace tenon::detail::tune
