// What is checked of a loop's operands, and of what the user's cell returns.
#pragma once

#include <tenon/graph/tree.hpp>
#include <utility>

namespace tenon {

/// How many steps each item of a batch has: `Lengths{n}`, with a tensor of integers.
template <class Counts>
struct Lengths {
  Counts counts;
};

template <class Counts>
Lengths(Counts) -> Lengths<Counts>;

namespace detail {

template <class... Types>
struct NotATree {
  static_assert(never<Types...>,
                "tenon: this must be a tensor, or a tuple, array or struct of up to 12 such");
};

template <class... Shapes>
struct LengthsDiffer {
  static_assert(never<Shapes...>,
                "tenon: scan's sequences need one and the same leading dimension");
};

template <class... BeforeAndAfter>
struct CarryChanges {
  static_assert(never<BeforeAndAfter...>,
                "tenon: scan's cell changes the shape or type of the carry");
};

template <class... Returned>
struct CellReturnsNoPair {
  static_assert(never<Returned...>, "tenon: scan's cell must return std::pair{carry, output}");
};

template <class... LengthsAndOthers>
struct NotPerItem {
  static_assert(never<LengthsAndOthers...>,
                "tenon: with Lengths, each carry, step and output must start with their axes");
};

template <class... T>
constexpr auto tree_mistake(Leaves<T...>) {
  if constexpr (sizeof...(T) == 0 || !(Operand<T> && ...)) {
    return Found<NotATree<T...>>{};
  } else {
    return Found<std::conditional_t<Sound<T...>, Fine, Unsound<T...>>>{};
  }
}

template <class... C, class... S>
constexpr auto sequences_mistake(Leaves<C...> carries, Leaves<S...> sequences) {
  if constexpr (sizeof...(S) == 0) {
    return tree_mistake(sequences);
  } else if constexpr (!is_fine<decltype(tree_mistake(sequences + carries))>) {
    return tree_mistake(sequences + carries);
  } else {
    constexpr bool alike =
        ((S::rank > 0 && S::type.shape.extent[0] == FirstOf<S...>::type.shape.extent[0]) && ...);
    return Found<std::conditional_t<alike, Fine, LengthsDiffer<Shown<S>...>>>{};
  }
}

/// `given` are the loop's operands, which are known to be sound.
template <class Given, class... C, class... N, class... O>
constexpr auto cell_mistake(Given given, Leaves<C...> carries, Leaves<N...> nexts,
                            Leaves<O...> outputs) {
  if constexpr (!is_fine<decltype(tree_mistake(given + nexts + outputs))>) {
    return tree_mistake(given + nexts + outputs);
  } else if constexpr (!all_alike(decltype(carries){}, decltype(nexts){})) {
    return Found<CarryChanges<Shown<C>..., Shown<N>...>>{};
  } else {
    return Found<
        std::conditional_t<((O::rank < max_rank) && ...), Fine, TooManyAxes<Shown<O>...>>>{};
  }
}

/// Stands for the Lengths that were not given.
struct FullLengths {};

template <int Skipped, class Counts, class... X>
constexpr auto counts_mistake() {
  if constexpr (!Sound<Counts, X...>) {
    return Found<Unsound<Counts, X...>>{};
  } else if constexpr (!Indices<Counts>) {
    return Found<NoIndices<Counts>>{};
  } else {
    constexpr bool fit = (starts_with(X::type.shape, Skipped, Counts::type.shape) && ...);
    return Found<std::conditional_t<fit, Fine, NotPerItem<Shown<Counts>, Shown<X>...>>>{};
  }
}

/// The tensors `X` have `Skipped` axes before those of the items.
template <int Skipped, class Given, class... X>
constexpr auto lengths_mistake(Leaves<X...>) {
  if constexpr (std::same_as<Given, FullLengths>) {
    return Found<Fine>{};
  } else {
    return counts_mistake<Skipped, decltype(Given::counts), X...>();
  }
}

constexpr Value counts_of(FullLengths) { return {}; }

template <class Counts>
constexpr Value counts_of(const Lengths<Counts>& lengths) {
  return value_of(lengths.counts);
}

/// Calls the user's code, whose nodes get its own lines, unless a layer around it has set `outer`.
template <class Function, class... Arguments>
constexpr auto trace(Recorder* graph, Site outer, Function& function,
                     const Arguments&... arguments) {
  const Site own = std::exchange(graph->site, outer);
  auto returned = function(arguments...);
  graph->site = own;
  return returned;
}

}  // namespace detail
}  // namespace tenon
