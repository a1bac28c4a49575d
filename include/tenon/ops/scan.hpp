// The loop over a leading axis.
#pragma once

#include <tenon/graph/tree.hpp>
#include <tenon/ops/loop.hpp>
#include <utility>

namespace tenon {
namespace detail {

template <class First, class... Rest>
constexpr bool have_one_length(Leaves<First, Rest...>) {
  return First::rank > 0 && ((Rest::type.shape.extent[0] == First::type.shape.extent[0]) && ...);
}

template <class... T>
constexpr bool can_stack(Leaves<T...>) {
  return ((T::rank < max_rank) && ...);
}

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

struct TakeStep {
  static constexpr Type infer(const Type& x) {
    return {x.element, reduced_shape(x.shape, axis_bit(0), false)};
  }
};

struct StackSteps {
  static constexpr Type infer(const Type& x, const Type& sequence) {
    return {x.element, with_inserted(x.shape, 0, sequence.shape.extent[0])};
  }
};

template <class Mistake>
constexpr std::pair<Invalid, Invalid> invalid_scan(Mistake mistake) {
  return {invalid(mistake), invalid(mistake)};
}

}  // namespace detail

/// Calls `cell(carry, x)` for each `x` along the first axis of `sequences`. The cell returns
/// `std::pair{next carry, output}`, and scan returns `std::pair{last carry, stacked outputs}`.
/// Carry, sequences and output are each a tensor or a std::tuple of tensors. The cell is traced
/// once, here, so it may capture tensors and declare parameters.
template <class Cell, class CarryTree, class SequenceTree>
constexpr auto scan(Cell cell, const CarryTree& first, const SequenceTree& sequences,
                    detail::Caller caller = {}) {
  using detail::Value;
  constexpr auto given = detail::leaves<SequenceTree> + detail::leaves<CarryTree>;
  if constexpr (!detail::all_sound(given)) {
    return detail::invalid_scan(decltype(detail::why_unsound(given)){});
  } else if constexpr (!detail::have_one_length(detail::leaves<SequenceTree>)) {
    return detail::invalid_scan(
        decltype(detail::showing<detail::LengthsDiffer>(detail::leaves<SequenceTree>)){});
  } else {
    Value sequence;
    detail::map_tree([&](const auto& leaf) { return sequence = value_of(leaf); }, sequences);
    detail::Recorder* graph = sequence.graph;
    const detail::Site outer = graph->site;
    const detail::AtSite at(graph, caller);
    const Value loop = detail::open_counted_loop(sequence);
    const auto carry = detail::map_tree(
        [&]<class X>(const X& x) {
          return typename X::tensor_type(detail::open_carry(loop, value_of(x), value_of(x)));
        },
        first);
    const auto steps = detail::map_tree(
        [&]<class X>(const X& x) {
          return detail::ResultOf<detail::TakeStep, X>(detail::step_of(value_of(x), loop));
        },
        sequences);

    const detail::Site own = std::exchange(graph->site, outer);  // The cell's nodes get its lines.
    const auto returned = cell(carry, steps);
    graph->site = own;

    if constexpr (!requires { returned.first, returned.second; }) {
      return detail::invalid_scan(detail::CellReturnsNoPair<decltype(returned)>{});
    } else {
      constexpr auto next = detail::leaves<decltype(returned.first)>;
      constexpr auto outputs = detail::leaves<decltype(returned.second)>;
      if constexpr (!detail::all_sound(given + next + outputs)) {
        return detail::invalid_scan(decltype(detail::why_unsound(given + next + outputs)){});
      } else if constexpr (!detail::all_alike(detail::leaves<CarryTree>, next)) {
        return detail::invalid_scan(
            decltype(detail::showing<detail::CarryChanges>(detail::leaves<CarryTree> + next)){});
      } else if constexpr (!detail::can_stack(outputs)) {
        return detail::invalid_scan(decltype(detail::showing<detail::TooManyAxes>(outputs)){});
      } else {
        // Aliases put the results inside the region, even those that the cell only captured.
        const auto inside = []<class X>(const X& x) {
          return typename X::tensor_type(detail::alias(value_of(x)));
        };
        const detail::Vec<int> carries = detail::leaf_ids(carry);
        const detail::Vec<int> nexts = detail::leaf_ids(detail::map_tree(inside, returned.first));
        const auto each_step = detail::map_tree(inside, returned.second);
        detail::Vec<int> pairs;
        for (int i = 0; i < carries.size; ++i) pairs.push(carries[i]), pairs.push(nexts[i]);
        const Value closed = detail::close_loop(loop, pairs.span());

        using Sequence = decltype(detail::first_leaf(given));
        const auto last = detail::map_tree(
            [&]<class X>(const X& x) { return X(detail::final_of(closed, value_of(x))); }, carry);
        const auto all = detail::map_tree(
            [&]<class X>(const X& x) {
              return detail::ResultOf<detail::StackSteps, X, Sequence>(
                  detail::stacked(closed, value_of(x)));
            },
            each_step);
        return std::pair{last, all};
      }
    }
  }
}

}  // namespace tenon
