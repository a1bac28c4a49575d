// Shows what a file holds in a message. Its text is cut short, and made harmless to a terminal.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <tenon/core/error.hpp>

namespace tenon::detail {

inline std::string printable_excerpt(std::string_view text) {
  constexpr std::size_t most = 200;
  std::string shown(text.substr(0, most));
  for (char& letter : shown) {
    if (static_cast<unsigned char>(letter) < ' ' || letter == '\x7F') letter = '?';
  }
  return text.size() > most ? shown + "..." : shown;
}

inline std::string in_quotes(std::string_view text) {
  return join("'", printable_excerpt(text), "'");
}

/// "2,3"
inline std::string number_list(std::span<const std::size_t> numbers, std::string_view comma = ",") {
  std::string text;
  for (const std::size_t number : numbers) text += join(text.empty() ? "" : comma, number);
  return text;
}

/// "[2, 3]"
inline std::string shape_text(std::span<const std::size_t> shape) {
  return join("[", number_list(shape, ", "), "]");
}

}  // namespace tenon::detail
