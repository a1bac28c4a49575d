// Between UTF-8 and code points, by the strict rules: the shortest forms, and no surrogates.
#pragma once

#include <bit>
#include <cstddef>
#include <string>
#include <string_view>
#include <tenon/core/error.hpp>

namespace tenon::detail {

struct CodePoint {
  char32_t code = 0;
  std::size_t bytes = 0;  // 0 if the text isn't UTF-8
};

/// `text` is not empty.
inline CodePoint first_code_point(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  const auto bytes = static_cast<std::size_t>(std::countl_one(first));
  if (bytes == 0) return {first, 1};
  if (bytes == 1 || bytes > 4 || bytes > text.size()) return {};
  char32_t code = first & (0x7FU >> bytes);
  for (const char next : text.substr(1, bytes - 1)) {
    if ((static_cast<unsigned char>(next) & 0xC0U) != 0x80U) return {};
    code = (code << 6U) | (static_cast<unsigned char>(next) & 0x3FU);
  }
  constexpr char32_t least[] = {0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  if (code < least[bytes - 2] || code > 0x10FFFF || is_surrogate) return {};
  return {code, bytes};
}

inline std::u32string code_points(std::string_view text) {
  std::u32string codes;
  for (std::size_t at = 0; at < text.size();) {
    const CodePoint next = first_code_point(text.substr(at));
    if (next.bytes == 0) fail("a text is not UTF-8 at byte ", at);
    codes += next.code;
    at += next.bytes;
  }
  return codes;
}

inline std::string utf8_of(char32_t code) {
  if (code < 0x80) return {static_cast<char>(code)};
  const std::size_t bytes = 2U + (code >= 0x800 ? 1U : 0U) + (code >= 0x10000 ? 1U : 0U);
  std::string text(bytes, '\0');
  for (std::size_t at = bytes - 1; at > 0; --at, code >>= 6U)
    text[at] = static_cast<char>(0x80U | (code & 0x3FU));
  text[0] = static_cast<char>((0xF00U >> bytes) | code);
  return text;
}

}  // namespace tenon::detail
