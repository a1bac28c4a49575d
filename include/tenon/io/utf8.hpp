// UTF-8 by the strict rules: the shortest forms, and no surrogates.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <tenon/core/code_points.hpp>

namespace tenon::detail {

/// The length of the character that `text` starts with, or 0 if that isn't UTF-8.
inline std::size_t utf8_character_length(std::string_view text) {
  return first_code_point(text).bytes;
}

/// Puts U+FFFD for each byte that is not part of a character.
inline std::string repaired_utf8(std::string_view text) {
  std::string repaired;
  while (!text.empty()) {
    const std::size_t length = utf8_character_length(text);
    repaired += length == 0 ? "\xEF\xBF\xBD" : text.substr(0, length);
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return repaired;
}

inline bool is_utf8(std::string_view text) { return repaired_utf8(text) == text; }

}  // namespace tenon::detail
