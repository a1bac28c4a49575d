// The passes in order, as constants:
//
//   for a graph: record, expand, hoist
//   for a run:   simplify, lower, fuse, schedule
#pragma once

#include <algorithm>
#include <tenon/compile/expand.hpp>
#include <tenon/compile/freeze.hpp>
#include <tenon/compile/hoist.hpp>
#include <tenon/compile/lower.hpp>
#include <tenon/compile/schedule.hpp>
#include <type_traits>

namespace tenon {

/// A type with `static constexpr void define(Graph<Net>&)`.
template <class Net>
concept Network = requires(Graph<Net>& graph) { Net::define(graph); };

namespace detail {

template <Network Net>
constexpr ProgramOf<Vec> record() {
  stop_speculation();
  Graph<Net> graph;
  Net::define(graph);
  return graph.finish();
}

template <Network Net>
constexpr int longest_list() {
  const Sizes sizes = sizes_of(record<Net>());
  return *std::max_element(sizes.of, std::end(sizes.of));
}

// A default argument, unlike a concept, keeps the number, which saves running `define` once more.
template <Network Net, int Longest = longest_list<Net>()>
std::integral_constant<int, Longest> probe_recording(int);
template <class Net>
std::integral_constant<int, 0> probe_recording(...);

/// 0 if `define` can't run at compile time.
template <class Net>
inline constexpr int recording_size = decltype(probe_recording<Net>(0))::value;

constexpr Sizes scaled(Sizes sizes, int factor) {
  for (int& size : sizes.of) size = factor * size + 64;
  return sizes;
}

/// The last list has a gradient for each recorded node or so.
constexpr Sizes expanded_sizes(const Sizes& recorded) {
  Sizes sizes = scaled(recorded, expansion_factor);
  std::end(sizes.of)[-1] = 4 * recorded.of[0];
  return sizes;
}

template <class Net>
struct Recording {
  using View = Program;
  static constexpr int most = recording_size<Net>;
  static constexpr Sizes guess{{most, most, most, most, most, most, most, most, most, most, 0}};
  static constexpr ProgramOf<Vec> run() { return record<Net>(); }
};

template <class Net>
struct Expanding {
  using View = Program;
  static constexpr Sizes guess = expanded_sizes(sizes_of(result_of<Recording<Net>>));
  static constexpr ProgramOf<Vec> run() { return expand(result_of<Recording<Net>>); }
};

template <class Net>
struct HoistingOf {
  using View = Program;
  static constexpr Sizes guess = scaled(sizes_of(result_of<Expanding<Net>>), 3);
  static constexpr ProgramOf<Vec> run() { return hoist(result_of<Expanding<Net>>); }
};

/// The last pass of a graph. Hoisting only adds to the tables, so these serve both graphs.
template <class Net>
using LastPass =
    std::conditional_t<has_loop(result_of<Recording<Net>>.code), HoistingOf<Net>, Expanding<Net>>;

template <class Net>
inline constexpr Tables full_tables = result_of<LastPass<Net>>.tables;

/// The tables that the program keeps.
template <class Net>
inline constexpr Tables tables_of = result_of<Trimmed<Tables, full_tables<Net>>>;

/// A run of `Net` with this Request. `Entries` are sorted.
template <class Net, bool Training, Probing Probes, DimensionSet Bound, int... Entries>
struct RunOf {
  static constexpr int entries[] = {Entries..., 0};
  static constexpr Request request{{entries, sizeof...(Entries)}, Training, Probes, Bound};

  template <class Source>
  struct SimplifyingOf {
    using View = Code;
    static constexpr Sizes guess =
        scaled(sizes_of(result_of<Source>.code), Probes == Probing::nothing ? 1 : 2);
    static constexpr CodeOf<Vec> run() {
      return simplify(result_of<Source>, request, !std::same_as<Source, Expanding<Net>>);
    }
  };

  /// The run with each node where the user wrote it, which is how it is watched.
  using AsWritten = SimplifyingOf<Expanding<Net>>;
  using Simplifying =
      std::conditional_t<Probes == Probing::nothing, SimplifyingOf<LastPass<Net>>, AsWritten>;

  struct Lowering {
    using View = Code;
    static constexpr Sizes guess = scaled(sizes_of(result_of<Simplifying>), 2);
    static constexpr CodeOf<Vec> run() {
      return lower(result_of<Simplifying>, full_tables<Net>, request);
    }
  };

  template <Epilogues Takes>
  struct Fusing {
    using View = GroupingOf<Span>;
    static constexpr Sizes guess{{result_of<Lowering>.nodes.size}};
    static constexpr GroupingOf<Vec> run() {
      return fuse(result_of<Lowering>, full_tables<Net>, Takes);
    }
  };

  template <Epilogues Takes>
  struct Scheduling {
    using View = Plan;
    static constexpr int nodes = result_of<Lowering>.nodes.size;
    static constexpr Sizes guess{{nodes, 3 * nodes, nodes, 64, 64, 256, 2048}};
    static constexpr PlanOf<Vec> run() {
      return schedule(result_of<Lowering>, full_tables<Net>, result_of<Fusing<Takes>>.placements);
    }
  };
};

/// The plan that the program keeps.
template <class Run, Epilogues Takes>
inline constexpr Plan plan_of =
    result_of<Trimmed<Plan, result_of<typename Run::template Scheduling<Takes>>>>;

}  // namespace detail

/// True, or a compile error that says why `Net::define` can't run at compile time.
template <Network Net>
constexpr bool records() {
  return detail::longest_list<Net>() > 0;
}

}  // namespace tenon
