// What nodes refer to by index: shapes, dimensions and names.
#pragma once

#include <cstdint>
#include <tenon/graph/initializer.hpp>
#include <tenon/graph/node.hpp>

namespace tenon {

/// Whether dropout and the like are active.
enum class Mode : std::uint8_t { automatic, training, evaluation };

/// What a named tensor or action of a graph is.
enum class Role : std::uint8_t {
  input,
  output,
  action,
  random,     ///< a stream of random numbers
  parameter,  ///< trained by optimizers
  state,      ///< kept between runs
  constant,   ///< fixed
  training,   ///< an optimizer's rate, step count or slot, the random counter, or carried state
};

namespace detail {

/// Each of these has its own names, so "w" can be both kept and returned.
enum class Space : std::uint8_t { inputs, results, streams, variables };

constexpr Space space_of(Role role) {
  if (role == Role::input) return Space::inputs;
  if (role == Role::random) return Space::streams;
  return role <= Role::action ? Space::results : Space::variables;
}

/// A named thing.
struct Entry {
  Role role;
  ElementType type;
  int shape;  // as the user sees it
  int name;   // in the table of characters
  std::uint64_t hash;
  int node;
  Site site;
  Initializer initializer;
  bool transposed;        // a variable that is stored with its axes reversed
  bool trains;            // an action that holds an optimizer
  bool sparse;            // a table of which optimizers update only the rows used
  int uses;               // of a random stream
  Mode carried;           // the mode of the runs that this is the carried state of, if it is any
  bool parallel = false;  // an action that holds a DataParallel optimizer
  int over_ranks = 0;     // an output's node in a run of such an action, if that is another

  constexpr int node_in(bool parallel_run) const {
    return parallel_run && over_ranks != 0 ? over_ranks : node;
  }
};

/// A set of named dimensions, one bit each.
using DimensionSet = std::uint64_t;
inline constexpr int max_dimensions = 64;

constexpr DimensionSet dimension_bit(int index) { return DimensionSet{1} << index; }

/// A dimension of the user's, or one of the two that cut an extent into blocks: first the extent of
/// a block, then the number of blocks.
struct Dimension {
  int name;
  Index whole = 0;  // the extent that is cut
  Index limit = 0;  // of a block's extent; `square_root` for that of the whole

  static constexpr Index square_root = -1;
};

struct ScopeEntry {
  int parent;
  int name;
};

/// Which node is the gradient of another.
struct GradientLink {
  int node;
  int gradient;
  Mode mode;  // In the other one, the gradient is 0.
};

/// An extent that is not fixed.
struct Symbol {
  int formula;
  DimensionSet dimensions;
};

template <template <class> class List>
struct TablesOf {
  List<Extents> shapes;
  List<Symbol> symbols;
  List<Dimension> dimensions;
  List<Entry> entries;
  List<ScopeEntry> scopes;
  List<std::int64_t> numbers;  // listed initial values, held as literals are, and Slides
  List<char> characters;

  template <class Visitor>
  constexpr auto with_lists(Visitor visitor) {
    return visitor(shapes, symbols, dimensions, entries, scopes, numbers, characters);
  }

  constexpr const char* text(int start) const { return characters.data + start; }
  constexpr const char* name(int entry) const { return text(entries.data[entry].name); }

  /// The entry's index, or -1.
  constexpr int find(Space space, const char* wanted) const {
    const std::uint64_t hash = hash_text(wanted);
    for (int i = 0; i < entries.size; ++i) {
      const Entry& entry = entries.data[i];
      if (entry.hash == hash && space_of(entry.role) == space && same_text(name(i), wanted))
        return i;
    }
    return -1;
  }

  /// The dimension's index, or -1.
  constexpr int find_dimension(std::string_view wanted) const {
    for (int i = 0; i < dimensions.size; ++i) {
      const char* known = text(dimensions.data[i].name);
      std::size_t same = 0;
      while (same < wanted.size() && known[same] == wanted[same]) ++same;
      if (same == wanted.size() && known[same] == '\0') return i;
    }
    return -1;
  }

  constexpr DimensionSet dimensions_of(int shape, int first_axis = 0) const {
    DimensionSet set = 0;
    const Extents& extents = shapes.data[shape];
    for (int axis = first_axis; axis < extents.rank; ++axis) {
      if (extents.extent[axis] < 0) set |= symbols.data[~extents.extent[axis]].dimensions;
    }
    return set;
  }

  /// Whether a variable has as many rows as the runs so far have needed.
  constexpr bool grows(const Entry& entry) const {
    return entry.carried != Mode::automatic && shapes.data[entry.shape].extent[0] < 0;
  }

  constexpr bool has_carried_state() const {
    for (const Entry& entry : entries) {
      if (entry.carried != Mode::automatic) return true;
    }
    return false;
  }

  constexpr bool has_parallel_action() const {
    for (const Entry& entry : entries) {
      if (entry.parallel) return true;
    }
    return false;
  }

  /// The dimensions that are bound when a model is made.
  constexpr DimensionSet variable_dimensions() const {
    DimensionSet set = 0;
    for (const Entry& entry : entries) {
      if (entry.role >= Role::parameter)
        set |= dimensions_of(entry.shape, entry.carried != Mode::automatic ? 1 : 0);
    }
    return set;
  }

  constexpr Derived formula(Index extent) const {
    return extent < 0 ? Derived(text(symbols.data[~extent].formula)) : Derived(extent);
  }

  constexpr Formulas formulas(int shape) const {
    Formulas result{};
    const Extents& extents = shapes.data[shape];
    for (int axis = 0; axis < extents.rank; ++axis) result.push(formula(extents.extent[axis]));
    return result;
  }

  constexpr Type type(int entry) const {
    return {entries.data[entry].type, formulas(entries.data[entry].shape)};
  }
};

using Tables = TablesOf<Span>;

/// A whole graph.
template <template <class> class List>
struct ProgramOf {
  CodeOf<List> code;
  TablesOf<List> tables;
  List<GradientLink> gradients;

  template <class Visitor>
  constexpr auto with_lists(Visitor visitor) {
    return code.with_lists([&](auto&... first) {
      return tables.with_lists(
          [&](auto&... second) { return visitor(first..., second..., gradients); });
    });
  }
};

using Program = ProgramOf<Span>;

}  // namespace detail
}  // namespace tenon
