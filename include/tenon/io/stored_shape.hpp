// The text and the size of a shape that a file gives.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tenon/core/error.hpp>

namespace tenon::detail {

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

/// Empty if no address space could hold the array.
inline std::optional<std::size_t> array_bytes(std::span<const std::size_t> shape,
                                              std::size_t element_size) {
  constexpr auto limit = static_cast<std::size_t>(std::numeric_limits<std::ptrdiff_t>::max());
  std::size_t bytes = element_size;
  bool empty = false;
  for (const std::size_t extent : shape) {
    // The strides of an empty array must fit too, so a zero doesn't excuse the other extents.
    if (extent > limit / bytes) return std::nullopt;
    bytes *= std::max<std::size_t>(extent, 1);
    empty = empty || extent == 0;
  }
  return empty ? 0 : bytes;
}

}  // namespace tenon::detail
