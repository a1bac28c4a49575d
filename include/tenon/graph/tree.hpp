// A tree is a tensor or a std::tuple of tensors.
#pragma once

#include <tenon/graph/tensor.hpp>
#include <tuple>

namespace tenon::detail {

template <class Visitor, class Leaf>
constexpr auto map_tree(Visitor visitor, const Leaf& leaf) {
  return visitor(leaf);
}

template <class Visitor, class... Leaves>
constexpr auto map_tree(Visitor visitor, const std::tuple<Leaves...>& tree) {
  return std::apply(
      [&](const auto&... leaves) {
        return std::tuple<decltype(visitor(leaves))...>{visitor(leaves)...};
      },
      tree);
}

template <class... T>
struct Leaves {
  template <class... U>
  constexpr Leaves<T..., U...> operator+(Leaves<U...>) const {
    return {};
  }
};

template <class Leaf>
inline constexpr Leaves<Leaf> leaves{};
template <class... T>
inline constexpr Leaves<T...> leaves<std::tuple<T...>>{};

template <class Tree>
constexpr Vec<int> leaf_ids(const Tree& tree) {
  Vec<int> ids;
  map_tree([&](const auto& leaf) { return ids.push(value_of(leaf).id); }, tree);
  return ids;
}

template <class... T>
constexpr bool all_sound(Leaves<T...>) {
  return Sound<T...>;
}
template <class... T>
Unsound<T...> why_unsound(Leaves<T...>);

template <class... A, class... B>
constexpr bool all_alike(Leaves<A...>, Leaves<B...>) {
  if constexpr (sizeof...(A) == sizeof...(B)) return (Alike<A, B> && ...);
  return false;
}

template <template <class...> class Mistake, class... T>
Mistake<Shown<T>...> showing(Leaves<T...>);

template <class... T>
FirstOf<T...> first_leaf(Leaves<T...>);

}  // namespace tenon::detail
