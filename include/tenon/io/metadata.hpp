// Text that is kept beside a file's tensors, and numbers as such text.
#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace tenon {

/// Keys and values are UTF-8.
using Metadata = std::map<std::string, std::string, std::less<>>;

namespace detail {

/// The shortest text that reads back as the same number, in any locale.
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

/// Empty if there is no such key.
inline std::string_view value_of_key(const Metadata& metadata, std::string_view key) {
  const auto found = metadata.find(key);
  return found == metadata.end() ? std::string_view() : found->second;
}

}  // namespace detail
}  // namespace tenon
