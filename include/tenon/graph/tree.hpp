// A tree is a tensor, or a std::tuple, std::pair, std::array or plain struct of trees.
#pragma once

#include <array>
#include <tenon/core/members.hpp>
#include <tenon/graph/tensor.hpp>
#include <tuple>

namespace tenon::detail {

template <class T>
concept TupleLike = !Operand<T> && requires { std::tuple_size<T>::value; };

template <class T>
concept StructOfTrees = !Operand<T> && !TupleLike<T> && PlainStruct<T>;

/// `Tree` with the branches `To` in place of `From`. A struct that can't hold them becomes a tuple.
template <class Tree, class From, class... To>
struct Regrown {
  using type = std::conditional_t<std::same_as<From, std::tuple<To...>>, Tree, std::tuple<To...>>;
};

template <template <class...> class Tree, class... From, class... To>
struct Regrown<Tree<From...>, std::tuple<From...>, To...> {
  using type = Tree<To...>;
};

template <class T, std::size_t Count, class From, class First, class... To>
struct Regrown<std::array<T, Count>, From, First, To...> {
  using type = std::array<First, Count>;
};

template <class Tree>
constexpr auto branches_of(const Tree& tree) {
  if constexpr (TupleLike<Tree>) {
    return std::apply([](const auto&... each) { return std::make_tuple(each...); }, tree);
  } else {
    return members_of(tree);
  }
}

/// The tree of what `visitor` returns for each leaf. Leaves are visited in order.
template <class Visitor, class Tree>
constexpr auto map_tree(const Visitor& visitor, const Tree& tree) {
  if constexpr (TupleLike<Tree> || StructOfTrees<Tree>) {
    return std::apply(
        [&]<class... Branch>(const Branch&... each) {
          using Result =
              Regrown<Tree, std::tuple<Branch...>, decltype(detail::map_tree(visitor, each))...>;
          return typename Result::type{detail::map_tree(visitor, each)...};
        },
        branches_of(tree));
  } else {
    return visitor(tree);
  }
}

template <class... T>
struct Leaves {
  template <class... U>
  constexpr Leaves<T..., U...> operator+(Leaves<U...>) const {
    return {};
  }
};

template <class Tree>
struct LeavesOf {
  using type = Leaves<Tree>;
};

template <class... Branch>
struct LeavesOf<std::tuple<Branch...>> {
  using type = decltype((Leaves<>{} + ... + typename LeavesOf<Branch>::type{}));
};

template <class Tree>
concept OtherBranching = (TupleLike<Tree> || StructOfTrees<Tree>) &&
                         !std::same_as<Tree, decltype(branches_of(std::declval<Tree>()))>;

template <OtherBranching Tree>
struct LeavesOf<Tree> : LeavesOf<decltype(branches_of(std::declval<Tree>()))> {};

template <class Tree>
inline constexpr typename LeavesOf<std::remove_cvref_t<Tree>>::type leaves{};

template <class Tree>
constexpr Vec<Value> leaf_values(const Tree& tree) {
  Vec<Value> values;
  map_tree([&](const auto& leaf) { return values.push(value_of(leaf)), leaf; }, tree);
  return values;
}

/// A tree like `model`, with `values` as its leaves. `Retype<X>` is the type in the place of an
/// `X`.
template <template <class> class Retype, class Tree>
constexpr auto with_leaves(const Tree& model, const Vec<Value>& values) {
  int next = 0;
  return map_tree([&]<class X>(const X&) { return Retype<X>(values[next++]); }, model);
}

template <class X>
using PlainTensor = typename X::tensor_type;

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
