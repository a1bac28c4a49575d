// Parts of error messages.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <tenon/core/error.hpp>

namespace tenon::detail {

/// For a message that goes into another, which has the library's name already.
inline std::string_view without_library_name(std::string_view message) {
  constexpr std::string_view prefix = "tenon: ";
  return message.substr(message.starts_with(prefix) ? prefix.size() : 0);
}

/// "a, b, c" or "none": what there is, after a name was not found.
template <class Items, class NameOf = std::identity>
std::string names_or_none(const Items& items, NameOf name_of = {}) {
  std::string text;
  for (const auto& item : items) text += join(text.empty() ? "" : ", ", std::invoke(name_of, item));
  return text.empty() ? "none" : text;
}

}  // namespace tenon::detail
