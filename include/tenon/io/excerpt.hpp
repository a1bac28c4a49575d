// Shows what a file holds in a message. Its text is cut short, and made harmless to a terminal.
#pragma once

#include <string>
#include <string_view>
#include <tenon/core/error.hpp>

namespace tenon::detail {

inline std::string printable(std::string_view text) {
  std::string shown(text);
  for (char& letter : shown) {
    if (static_cast<unsigned char>(letter) < ' ' || letter == '\x7F') letter = '?';
  }
  return shown;
}

inline std::string printable_excerpt(std::string_view text) {
  constexpr std::size_t most = 200;
  return printable(text.substr(0, most)) + (text.size() > most ? "..." : "");
}

inline std::string in_quotes(std::string_view text) {
  return join("'", printable_excerpt(text), "'");
}

}  // namespace tenon::detail
