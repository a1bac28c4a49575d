// Steps that a run takes or skips, as its data decide: while_loop and cond.
#pragma once

#include <tenon/ops/scan.hpp>

namespace tenon {
namespace detail {

template <class... Condition>
struct NotOneBool {
  static_assert(never<Condition...>,
                "tenon: a condition must be one bool; reduce it with any or all, or use where");
};

template <class... Results>
struct BranchesDiffer {
  static_assert(never<Results...>, "tenon: cond's branches must return the same shapes and types");
};

template <class Condition, class... Others>
constexpr auto condition_mistake(Leaves<Others...>) {
  if constexpr (!AnyTensor<Condition>) {
    return Found<NotOneBool<Condition>>{};
  } else if constexpr (!Sound<Condition, Others...>) {
    return Found<Unsound<Condition, Others...>>{};
  } else {
    constexpr bool fits = Condition::rank == 0 && Condition::type.element == ElementType::boolean;
    return Found<std::conditional_t<fits, Fine, NotOneBool<Shown<Condition>>>>{};
  }
}

template <class Condition, class... A, class... B>
constexpr auto branches_mistake(Leaves<A...> yes, Leaves<B...> no) {
  if constexpr (!is_fine<decltype(tree_mistake(yes + no))>) {
    return tree_mistake(yes + no);
  } else if constexpr (!all_alike(decltype(yes){}, decltype(no){})) {
    return Found<BranchesDiffer<Shown<A>..., Shown<B>...>>{};
  } else {
    return condition_mistake<Condition>(yes);
  }
}

/// A branch is a loop of one step, which may be skipped.
constexpr Value open_branch(Value condition) {
  const Value loop = open_counted_loop(step_numbers(condition.graph, 1), {.guarded = true});
  guard(condition, loop, true);
  return loop;
}

/// The results of the branch, which are zeros if it is skipped.
constexpr Vec<Value> close_branch(Value loop, Vec<Value> results) {
  Vec<int> pairs;
  for (Value& result : results) {
    const Value inside = alias(result);
    result = open_carry(loop, inside, {});
    pairs.push(result.id), pairs.push(inside.id);
  }
  const Value scan = close_loop(loop, pairs.span());
  for (Value& result : results) result = final_of(scan, result);
  return results;
}

template <auto Steps, class CarryTree, class Returned>
constexpr auto close_while(Value loop, const CarryTree& carry, const Returned& returned) {
  using Wrong = decltype(returned_mistake<CarryTree, CarryTree, FullLengths, Returned>());
  if constexpr (!is_fine<Wrong>) {
    return invalid_scan(typename Wrong::type{});
  } else {
    const ScanResults results = close_with_results(
        loop, leaf_values(carry), leaf_values(returned.first), leaf_values(returned.second));
    return std::pair{with_leaves<PlainTensor>(carry, results.lasts),
                     with_leaves<StackSteps<Steps>::template Of>(returned.second, results.stacks)};
  }
}

/// Whether a cell's result is a carry and an output, not just a carry, which may be a pair itself.
template <class Returned, class CarryTree>
concept HasOutput =
    PairLike<Returned> && !(PairLike<CarryTree> && all_alike(leaves<Returned>, leaves<CarryTree>));

}  // namespace detail

/// Sets `carry = cell(carry)` while `condition(carry)` holds, `Steps` times at most, and returns
/// the last carry. `Steps` is a number or a dimension. If the cell returns `std::pair{carry,
/// output}`, the result is `std::pair{last carry, outputs [Steps, ...]}`, with zeros for steps not
/// taken.
template <auto Steps, class Condition, class Cell, class CarryTree>
constexpr auto while_loop(Condition condition, Cell cell, const CarryTree& first,
                          detail::Caller caller = {}) {
  using Early = decltype(detail::tree_mistake(detail::leaves<CarryTree>));
  if constexpr (!detail::ValidShape<Steps>) {
    return detail::invalid(detail::InvalidShape<Steps>{});
  } else if constexpr (!detail::is_fine<Early>) {
    return detail::invalid(typename Early::type{});
  } else {
    detail::Vec<detail::Value> carries = detail::leaf_values(first);
    detail::Recorder* graph = carries[0].graph;
    const detail::Site outer = graph->site;
    const detail::AtSite at(graph, caller);
    const detail::Value loop = detail::open_counted_loop(
        detail::step_numbers(graph, graph->intern(Derived(Steps))), {.guarded = true});
    for (detail::Value& each : carries) each = detail::open_carry(loop, each, each);
    const auto carry = detail::with_leaves<detail::PlainTensor>(first, carries);

    auto goes_on = detail::trace(graph, outer, condition, carry);
    using Late = decltype(detail::condition_mistake<decltype(goes_on)>(detail::leaves<CarryTree>));
    if constexpr (detail::is_fine<Late>) {
      detail::guard(detail::alias(value_of(goes_on)), loop, true);
    } else {
      detail::invalid(typename Late::type{});
    }
    auto returned = detail::trace(graph, outer, cell, carry);
    constexpr auto steps = detail::canonical<Steps>;
    if constexpr (detail::HasOutput<decltype(returned), CarryTree>) {
      return detail::close_while<steps>(loop, carry, returned);
    } else {
      return detail::close_while<steps>(loop, carry, std::pair{returned, std::tuple{}}).first;
    }
  }
}

/// `if_true()` or `if_false()`, as the scalar `condition` says. A run computes only that one, and
/// only its gradient. Both return the same tree of tensors.
template <detail::Operand Condition, std::invocable IfTrue, std::invocable IfFalse>
constexpr auto cond(const Condition& condition, IfTrue if_true, IfFalse if_false,
                    detail::Caller caller = {}) {
  using Wrong = decltype(detail::branches_mistake<Condition>(detail::leaves<decltype(if_true())>,
                                                             detail::leaves<decltype(if_false())>));
  if constexpr (!detail::is_fine<Wrong>) {
    return detail::invalid(typename Wrong::type{});
  } else {
    const detail::Value holds = value_of(condition);
    detail::Recorder* graph = holds.graph;
    const detail::Site outer = graph->site;
    const detail::AtSite at(graph, caller);
    const detail::Value yes = detail::open_branch(holds);
    const auto returned = detail::trace(graph, outer, if_true);
    detail::Vec<detail::Value> results = detail::close_branch(yes, detail::leaf_values(returned));

    const detail::Value no =
        detail::open_branch(detail::compare<Equal>(holds, detail::literal(holds, 0)));
    const detail::Vec<detail::Value> others =
        detail::close_branch(no, detail::leaf_values(detail::trace(graph, outer, if_false)));
    for (int i = 0; i < results.size; ++i)
      results[i] = detail::select(holds, results[i], others[i]);
    return detail::with_leaves<detail::PlainTensor>(returned, results);
  }
}

}  // namespace tenon
