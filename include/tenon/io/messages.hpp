// Parts of error messages.
#pragma once

#include <functional>
#include <string>
#include <tenon/core/error.hpp>

namespace tenon::detail {

/// "a, b, c" or "none": what there is, after a name was not found.
template <class Items, class NameOf = std::identity>
std::string names_or_none(const Items& items, NameOf name_of = {}) {
  std::string text;
  for (const auto& item : items) text += join(text.empty() ? "" : ", ", std::invoke(name_of, item));
  return text.empty() ? "none" : text;
}

}  // namespace tenon::detail
