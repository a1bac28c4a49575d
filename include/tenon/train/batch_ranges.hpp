// What a range of batches can tell and do without being read.
#pragma once

#include <optional>
#include <ranges>
#include <tenon/core/error.hpp>

namespace tenon::detail {

/// What a range, or one that it is a view of, says of its order.
std::string order_of(const auto& batches) {
  if constexpr (requires { join(batches.order()); }) {
    return join(" (", batches.order(), ")");
  } else if constexpr (requires { batches.base(); }) {
    return detail::order_of(batches.base());
  } else {
    return "";
  }
}

std::optional<std::int64_t> count_of(std::ranges::range auto& batches) {
  if constexpr (std::ranges::sized_range<decltype(batches)>) {
    return static_cast<std::int64_t>(std::ranges::size(batches));
  } else if constexpr (requires { *batches.known_size(); }) {
    if (const auto size = batches.known_size()) return static_cast<std::int64_t>(*size);
  }
  return std::nullopt;
}

/// False at the end. std::ranges::advance would test for an input iterator; see batches_of.
bool pass_over_one(auto& next, [[maybe_unused]] const auto& end) {
  if constexpr (requires { bool{next.skip()}; }) {
    return next.skip();
  } else {
    if (next == end) return false;
    ++next;
    return true;
  }
}

}  // namespace tenon::detail
