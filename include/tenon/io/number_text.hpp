// Numbers as text and back, in any locale.
#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <type_traits>

namespace tenon::detail {

/// The shortest text that reads back as the same number.
template <class T>
  requires std::is_arithmetic_v<T>
std::string exact_text(T number) {
  std::array<char, 48> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), +number).ptr};
}

template <class T>
  requires std::is_arithmetic_v<T>
std::optional<T> parse_exact(std::string_view text) {
  if constexpr (std::same_as<T, bool>) {
    return text == "0" || text == "1" ? std::optional(text == "1") : std::nullopt;
  } else {
    T number{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
    return number;
  }
}

/// As "%.*g".
inline std::string format_significant(double value, int digits) {
  std::array<char, 32> text{};
  char* first = text.data();
  return {first,
          std::to_chars(first, first + text.size(), value, std::chars_format::general, digits).ptr};
}

}  // namespace tenon::detail
