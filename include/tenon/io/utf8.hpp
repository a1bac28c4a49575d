// UTF-8 by the strict rules: the shortest forms, and no surrogates.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <tenon/core/code_points.hpp>

namespace tenon::detail {

/// Puts U+FFFD for each byte that is not part of a character.
inline std::string repaired_utf8(std::string_view text) {
  std::string repaired;
  while (!text.empty()) {
    const std::size_t length = first_code_point(text).bytes;
    repaired += length == 0 ? "\xEF\xBF\xBD" : text.substr(0, length);
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return repaired;
}

inline bool is_utf8(std::string_view text) { return repaired_utf8(text) == text; }

}  // namespace tenon::detail
