#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace tenon::detail {

enum class LetterCase : std::uint8_t { upper, lower };

/// With zeros in front, if it has fewer than `least_digits`.
inline std::string hexadecimal(std::uint64_t number, std::size_t least_digits,
                               LetterCase letters = LetterCase::upper) {
  const char* digits = letters == LetterCase::upper ? "0123456789ABCDEF" : "0123456789abcdef";
  std::string text;
  for (; number != 0 || text.size() < least_digits; number /= 16)
    text.insert(text.begin(), digits[number % 16]);
  return text;
}

}  // namespace tenon::detail
