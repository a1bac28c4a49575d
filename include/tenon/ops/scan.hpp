// Loops over a leading axis: scan, fold and map. Each traces the user's function once, at the call,
// so the function may capture tensors and declare parameters. Carries, sequences and outputs are
// trees: a tensor, or a tuple, array or plain struct of trees.
#pragma once

#include <tenon/ops/cell_checks.hpp>
#include <tenon/ops/open_scan.hpp>

namespace tenon {

struct ScanOptions {
  /// From the last step to the first. Outputs stay at the positions of their steps.
  bool reverse = false;
  /// The gradient keeps about the square root of the steps, and computes the others again.
  bool recompute = false;
};

namespace detail {

struct TakeStep {
  static constexpr Type infer(const Type& x) {
    return {x.element, reduced_shape(x.shape, axis_bit(0), false)};
  }
};

template <auto Length>
struct StackSteps {
  static constexpr Type infer(const Type& x) {
    return {x.element, with_inserted(x.shape, 0, Derived(Length))};
  }
  template <class X>
  using Of = ResultOf<StackSteps, X>;
};

template <class X>
using StepType = ResultOf<TakeStep, X>;

template <class T>
concept PairLike = requires(const T& pair) { pair.first, pair.second; };

template <class Mistake>
constexpr std::pair<Invalid, Invalid> invalid_scan(Mistake mistake) {
  return {invalid(mistake), invalid(AlreadyReported{})};
}

constexpr ScanSettings settings_for(const ScanOptions& options) {
  return {options.reverse, options.recompute ? Dimension::square_root : 0};
}

template <class CarryTree, class SequenceTree, class Given>
constexpr auto scan_mistake() {
  constexpr auto first = sequences_mistake(leaves<CarryTree>, leaves<SequenceTree>);
  if constexpr (!is_fine<decltype(first)>) {
    return first;
  } else {
    return detail::first_of(lengths_mistake<1, Given>(leaves<SequenceTree>),
                            lengths_mistake<0, Given>(leaves<CarryTree>));
  }
}

template <class CarryTree, class SequenceTree, class Given, class Returned>
constexpr auto returned_mistake() {
  if constexpr (!PairLike<Returned>) {
    return Found<
        std::conditional_t<BrokenTensor<Returned>, AlreadyReported, CellReturnsNoPair<Returned>>>{};
  } else {
    constexpr auto outputs = leaves<decltype(Returned::second)>;
    constexpr auto first = cell_mistake(leaves<SequenceTree>, leaves<CarryTree>,
                                        leaves<decltype(Returned::first)>, outputs);
    if constexpr (!is_fine<decltype(first)>) {
      return first;
    } else {
      return lengths_mistake<0, Given>(outputs);
    }
  }
}

template <class Cell, class CarryTree, class SequenceTree, class Given>
constexpr auto record_scan(Site site, Cell cell, const CarryTree& first,
                           const SequenceTree& sequences, const Given& lengths,
                           ScanSettings settings) {
  using Early = decltype(scan_mistake<CarryTree, SequenceTree, Given>());
  if constexpr (!is_fine<Early>) {
    return invalid_scan(typename Early::type{});
  } else {
    const Vec<Value> all_steps = leaf_values(sequences);
    Recorder* graph = all_steps[0].graph;
    const Site outer = graph->site;
    const AtSite at(graph, site);
    settings.lengths = counts_of(lengths);
    OpenScan open(leaf_values(first), all_steps, settings);
    auto returned = trace(graph, outer, cell, with_leaves<PlainTensor>(first, open.carries),
                          with_leaves<StepType>(sequences, open.steps));
    using Late = decltype(returned_mistake<CarryTree, SequenceTree, Given, decltype(returned)>());
    if constexpr (!is_fine<Late>) {
      return invalid_scan(typename Late::type{});
    } else {
      using Sequence = decltype(first_leaf(leaves<SequenceTree>));
      const ScanResults results =
          open.close(leaf_values(returned.first), leaf_values(returned.second));
      return std::pair{with_leaves<PlainTensor>(first, results.lasts),
                       with_leaves<StackSteps<Sequence::template extent<0>>::template Of>(
                           returned.second, results.stacks)};
    }
  }
}

/// The cell of a scan that has no output.
template <class Cell>
constexpr auto without_output(Cell& cell) {
  return [&cell](const auto&... arguments) { return std::pair{cell(arguments...), std::tuple{}}; };
}

template <class... Number>
struct NoLiveItems {
  static_assert(never<Number...>, "tenon: map needs at least one item to be live at a time");
};

}  // namespace detail

/// Calls `cell(carry, x)` for each `x` along the first axis of `sequences`. The cell returns
/// `std::pair{next carry, output}`, and scan returns `std::pair{last carry, stacked outputs}`.
template <class Cell, class CarryTree, class SequenceTree>
constexpr auto scan(Cell cell, const CarryTree& first, const SequenceTree& sequences,
                    const ScanOptions& options = {}, detail::Caller caller = {}) {
  return detail::record_scan(caller, cell, first, sequences, detail::FullLengths{},
                             detail::settings_for(options));
}

/// The same, where each item has only its first so many steps. Beyond them its carry stays as it is
/// and its outputs are 0, whatever the sequences hold there.
template <class Cell, class CarryTree, class SequenceTree, class Counts>
constexpr auto scan(Cell cell, const CarryTree& first, const SequenceTree& sequences,
                    const Lengths<Counts>& lengths, const ScanOptions& options = {},
                    detail::Caller caller = {}) {
  return detail::record_scan(caller, cell, first, sequences, lengths,
                             detail::settings_for(options));
}

/// A scan without outputs: `cell(carry, x)` returns the next carry, and fold the last.
template <class Cell, class CarryTree, class SequenceTree>
constexpr auto fold(Cell cell, const CarryTree& first, const SequenceTree& sequences,
                    const ScanOptions& options = {}, detail::Caller caller = {}) {
  return tenon::scan(detail::without_output(cell), first, sequences, options, caller).first;
}

template <class Cell, class CarryTree, class SequenceTree, class Counts>
constexpr auto fold(Cell cell, const CarryTree& first, const SequenceTree& sequences,
                    const Lengths<Counts>& lengths, const ScanOptions& options = {},
                    detail::Caller caller = {}) {
  return tenon::scan(detail::without_output(cell), first, sequences, lengths, options, caller)
      .first;
}

/// Stacks `function(x)` for each `x` along the first axis of `items`. What the function computes is
/// held for `Live` items at most at a time, in the gradient too, which computes it again.
template <int Live, class Function, class ItemTree>
constexpr auto map(Function function, const ItemTree& items, detail::Caller caller = {}) {
  if constexpr (Live < 1) {
    return detail::invalid(detail::NoLiveItems<std::integral_constant<int, Live>>{});
  } else {
    const auto cell = [&](std::tuple<> none, const auto& item) {
      return std::pair{none, function(item)};
    };
    return detail::record_scan(caller, cell, std::tuple{}, items, detail::FullLengths{},
                               {.block_limit = Live})
        .second;
  }
}

}  // namespace tenon
