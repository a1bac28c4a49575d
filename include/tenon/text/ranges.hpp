// What the text tools take.
#pragma once

#include <concepts>
#include <ranges>
#include <string_view>

namespace tenon::detail {

/// As the first member of options, it keeps lengths in braces from being taken for them.
struct ByNameOnly {
  constexpr ByNameOnly() = default;
};

template <class R>
concept Texts = std::ranges::input_range<R> &&
                std::convertible_to<std::ranges::range_reference_t<R>, std::string_view>;

/// A string's bytes are no ids; `Alphabet::encode` makes some.
template <class T>
concept Id = std::integral<T> && !std::same_as<T, char> && !std::same_as<T, char8_t>;

/// Not a std::ranges concept, which some of xtensor's views don't meet.
template <class R>
concept IdRange = requires(const R& ids) {
  std::end(ids);
  requires Id<std::remove_cvref_t<decltype(*std::begin(ids))>>;
};

}  // namespace tenon::detail
