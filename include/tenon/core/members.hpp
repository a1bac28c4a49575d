// The members of a plain struct, which need not be declared to any library.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

namespace tenon::detail {

inline constexpr std::size_t max_members = 12;

template <std::size_t>
struct AnyMember {
  template <class T>
  operator T() const;
};

template <class T, std::size_t... I>
concept InitializedBy = requires { T{AnyMember<I>{}...}; };

template <class T, std::size_t... I>
constexpr std::size_t count_members(std::index_sequence<I...>) {
  if constexpr (sizeof...(I) == 0 || InitializedBy<T, I...>) {
    return sizeof...(I);
  } else {
    return count_members<T>(std::make_index_sequence<sizeof...(I) - 1>());
  }
}

/// 0 if there are too many.
template <class T>
inline constexpr std::size_t member_count =
    count_members<T>(std::make_index_sequence<max_members + 1>()) % (max_members + 1);

template <class T>
concept PlainStruct = std::is_class_v<T> && std::is_aggregate_v<T> && member_count<T> > 0;

/// Copies of the members, as a tuple.
template <PlainStruct T>
constexpr auto members_of(const T& record) {
  constexpr std::size_t count = member_count<T>;
  if constexpr (count == 1) {
    const auto& [a] = record;
    return std::make_tuple(a);
  } else if constexpr (count == 2) {
    const auto& [a, b] = record;
    return std::make_tuple(a, b);
  } else if constexpr (count == 3) {
    const auto& [a, b, c] = record;
    return std::make_tuple(a, b, c);
  } else if constexpr (count == 4) {
    const auto& [a, b, c, d] = record;
    return std::make_tuple(a, b, c, d);
  } else if constexpr (count == 5) {
    const auto& [a, b, c, d, e] = record;
    return std::make_tuple(a, b, c, d, e);
  } else if constexpr (count == 6) {
    const auto& [a, b, c, d, e, f] = record;
    return std::make_tuple(a, b, c, d, e, f);
  } else if constexpr (count == 7) {
    const auto& [a, b, c, d, e, f, g] = record;
    return std::make_tuple(a, b, c, d, e, f, g);
  } else if constexpr (count == 8) {
    const auto& [a, b, c, d, e, f, g, h] = record;
    return std::make_tuple(a, b, c, d, e, f, g, h);
  } else if constexpr (count == 9) {
    const auto& [a, b, c, d, e, f, g, h, i] = record;
    return std::make_tuple(a, b, c, d, e, f, g, h, i);
  } else if constexpr (count == 10) {
    const auto& [a, b, c, d, e, f, g, h, i, j] = record;
    return std::make_tuple(a, b, c, d, e, f, g, h, i, j);
  } else if constexpr (count == 11) {
    const auto& [a, b, c, d, e, f, g, h, i, j, k] = record;
    return std::make_tuple(a, b, c, d, e, f, g, h, i, j, k);
  } else {
    const auto& [a, b, c, d, e, f, g, h, i, j, k, l] = record;
    return std::make_tuple(a, b, c, d, e, f, g, h, i, j, k, l);
  }
}

}  // namespace tenon::detail
