// Strings that live at compile time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tenon/core/error.hpp>
#include <tenon/core/platform.hpp>

namespace tenon {

/// A string literal as a template argument.
template <std::size_t Size>
struct Name {
  char text[Size]{};

  constexpr Name(const char (&literal)[Size]) : Name(literal, Size - 1) {}
  constexpr Name(const char* first, std::size_t length) {
    for (std::size_t i = 0; i < length; ++i) text[i] = first[i];
    text[length] = '\0';  // Clang prints numbers unless the terminator is written.
  }
};

namespace detail {

/// A short string under construction.
struct Text {
  static constexpr int capacity = 255;
  char text[capacity + 1]{};
  int size = 0;

  constexpr Text& operator<<(char letter) {
    if (size == capacity) fail("a name or a dimension is longer than 255 characters");
    text[size++] = letter;
    return *this;
  }
  constexpr Text& operator<<(const char* part) {
    while (*part != '\0' && size < capacity) text[size++] = *part++;
    return *part == '\0' ? *this : *this << *part;
  }
  constexpr Text& operator<<(std::string_view part) {
    for (const char letter : part) *this << letter;
    return *this;
  }
  constexpr Text& operator<<(Index number) {
    if (number < 0) return *this << '-' << -number;
    if (number > 9) *this << number / 10;
    return *this << static_cast<char>('0' + number % 10);
  }
  constexpr std::string_view view() const { return {text, static_cast<std::size_t>(size)}; }
};

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

constexpr bool is_word_letter(char letter) {
  return is_digit(letter) || letter == '_' || (letter >= 'a' && letter <= 'z') ||
         (letter >= 'A' && letter <= 'Z');
}

constexpr bool is_identifier(const char* text) {
  if (*text == '\0' || is_digit(*text)) return false;
  while (is_word_letter(*text)) ++text;
  return *text == '\0';
}

constexpr bool same_text(const char* a, const char* b) {
  while (*a != '\0' && *a == *b) ++a, ++b;
  return *a == *b;
}

/// What follows `scope` in `name`, which is nothing or starts with a dot. Null if `name` is neither
/// in that scope nor the same.
constexpr const char* rest_of_name(const char* name, std::string_view scope) {
  const char* at = scope.data();
  const char* const end = at + scope.size();
  while (at != end && *name != '\0' && *at == *name) ++at, ++name;
  return at == end && (*name == '\0' || *name == '.') ? name : nullptr;
}

inline constexpr std::uint64_t hash_factor = 0x100000001B3U;

inline constexpr std::uint64_t hash_start = 0xCBF29CE484222325U;

/// Goes on with FNV-1a. Saved vocabularies depend on it, so it must never change.
inline std::uint64_t mixed(std::uint64_t digest, std::string_view bytes) {
  for (const char byte : bytes) digest = (digest ^ static_cast<unsigned char>(byte)) * hash_factor;
  return digest;
}

/// FNV-1a. Initial weights and random streams are keyed by it, so it must never change.
constexpr std::uint64_t hash_text(const char* text) {
  std::uint64_t hash = hash_start;
  while (*text != '\0') hash = (hash ^ static_cast<unsigned char>(*text++)) * hash_factor;
  return hash;
}

}  // namespace detail
}  // namespace tenon
