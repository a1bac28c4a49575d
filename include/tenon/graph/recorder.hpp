// Builds a graph and its tables, with no types involved.
#pragma once

#include <cstdint>
#include <string_view>
#include <tenon/core/slide.hpp>
#include <tenon/graph/tables.hpp>
#include <utility>

namespace tenon::detail {

class Recorder : public CodeBuilder {
 public:
  TablesOf<Vec> tables;
  Vec<GradientLink> gradients;
  Text scope;                   // the prefix of new names
  bool sharing = false;         // a name that is declared again means the same variable
  bool freezing = false;        // parameters that are declared get no gradient from this use
  Mode mode = Mode::automatic;  // as the enclosing scopes fix it
  int active_items = 0;  // in a scan with lengths, the node that says which items have this step

  constexpr Recorder() {
    intern(Extents{});
    tables.scopes.push({0, store("")});
  }

  /// Goes on from the tables of an earlier stage.
  constexpr Recorder(const Tables& earlier, int expected_nodes) : CodeBuilder(expected_nodes) {
    for (const Extents& shape : earlier.shapes) intern(shape);
    tables.symbols.append(earlier.symbols);
    tables.dimensions.append(earlier.dimensions);
    tables.entries.append(earlier.entries);
    tables.scopes.append(earlier.scopes);
    tables.numbers.append(earlier.numbers);
    tables.characters.append(earlier.characters);
    for (const Entry& entry : earlier.entries) names_.add(entry.hash);
  }

  constexpr ProgramOf<Vec> finish() {
    return {std::move(static_cast<CodeOf<Vec>&>(*this)), std::move(tables), std::move(gradients)};
  }

  constexpr int intern(const Extents& shape) {
    auto hash = static_cast<std::uint64_t>(shape.rank);
    for (int i = 0; i < shape.rank; ++i)
      hash = hash * 31 + static_cast<std::uint64_t>(shape.extent[i]);
    for (int i = shapes_.first(hash); i >= 0; i = shapes_.next(i)) {
      if (tables.shapes.data[i] == shape) return i;
    }
    shapes_.add(hash);
    return tables.shapes.push(shape);
  }

  constexpr Index intern(const Derived& dimension) {
    const Index extent = fixed_extent(dimension);
    return extent >= 0 ? extent : symbol(dimension.formula);
  }

  constexpr int intern(const Formulas& shape) {
    Extents extents{};
    for (int axis = 0; axis < shape.rank; ++axis) extents.push(intern(shape.extent[axis]));
    return intern(extents);
  }

  /// The product of two extents, for shapes that no type spells. It isn't in normal form.
  constexpr Index multiply(Index a, Index b) {
    if (a == 1 || b == 1 || (a > 0 && b > 0)) return a * b;
    Text product;
    for (const Index factor : {a, b}) {
      product << (product.size > 0 ? "*(" : "(");
      if (factor < 0) product << tables.text(tables.symbols.data[~factor].formula);
      if (factor > 0) product << factor;
      product << ')';
    }
    return symbol(product.text);
  }

  /// The sum of two extents.
  constexpr Index total(Index a, Index b) {
    if (a == 0 || b == 0 || (a > 0 && b > 0)) return a + b;
    return intern(tables.formula(a) + tables.formula(b));
  }

  /// The first of the two dimensions that cut `whole` into blocks of `limit` positions at most.
  constexpr int cut_into_blocks(Index whole, Index limit) {
    Vec<Dimension>& all = tables.dimensions;
    for (int i = 0; i < all.size; ++i) {
      if (all[i].whole == whole && all[i].limit == limit) return i;
    }
    const int first = all.size;
    for (const char* name : {"_block", "_blocks"})
      all.push({store((Text() << name << Index{first}).text), whole, limit});
    return first;
  }

  constexpr Index extent_of(int dimension) {
    return symbol((Text() << tables.text(tables.dimensions[dimension].name)).text);
  }

  /// Returns where they start in the table of numbers.
  constexpr int store(const Slides& slides) {
    for (const Slide& slide : {slides.height, slides.width}) {
      for (const Index number : {slide.taps, slide.stride, slide.padding, slide.dilation})
        tables.numbers.push(number);
    }
    return tables.numbers.size - 8;
  }

  /// New nodes belong to a scope of this name, inside the current one.
  constexpr void enter_scope(const char* name) {
    scope_id = tables.scopes.push({scope_id, store(name)});
  }

  /// Adds `entry` as `start` + `name` and returns its index. A name that is taken is a mistake,
  /// unless `share` is set: then that entry is returned, and its `node` is not 0.
  constexpr int declare(Entry entry, const char* start, const char* name, bool share) {
    entry.name = store(start);
    --tables.characters.size;
    store(name);
    entry.hash = hash_text(tables.text(entry.name));
    entry.site = site;
    for (int i = names_.first(entry.hash); i >= 0; i = names_.next(i)) {
      const Entry& other = tables.entries.data[i];
      if (other.hash != entry.hash || space_of(other.role) != space_of(entry.role) ||
          !same_text(tables.text(other.name), tables.text(entry.name))) {
        continue;
      }
      if (share && other.role == entry.role && other.type == entry.type &&
          other.shape == entry.shape) {
        tables.characters.size = entry.name;
        return i;
      }
      report(share ? Problem::shared_differs : Problem::repeated_name, i);
    }
    names_.add(entry.hash);
    return tables.entries.push(entry);
  }

 private:
  /// Collects the named dimensions of a formula, and adds the new ones to the table.
  struct DimensionAlgebra {
    using Value = DimensionSet;
    Recorder* recorder;

    static constexpr Value number(Index) { return 0; }
    static constexpr Value add(Value a, Value b) { return a | b; }
    static constexpr Value multiply(Value a, Value b) { return a | b; }
    static constexpr Value divide(Value a, Index) { return a; }
    constexpr Value name(std::string_view text) const {
      TablesOf<Vec>& known = recorder->tables;
      int index = known.find_dimension(text);
      if (index < 0) index = known.dimensions.push({recorder->store((Text() << text).text)});
      if (index >= max_dimensions) fail("a graph has at most 64 named dimensions");
      // A block's extent is known as soon as that of the whole is.
      const Index whole = known.dimensions[index].whole;
      if (whole != 0) return whole < 0 ? known.symbols.data[~whole].dimensions : 0;
      return dimension_bit(index);
    }
  };

  constexpr int store(const char* text) {
    Vec<char>& all = tables.characters;
    const int start = all.size;
    int length = 0;
    while (text[length] != '\0') ++length;
    if (start + length >= all.capacity) all.reserve(4 * (start + length + 64));
    for (int i = 0; i <= length; ++i) all.data[all.size++] = text[i];
    return start;
  }

  constexpr Index symbol(const char* formula) {
    for (int i = 0; i < tables.symbols.size; ++i) {
      if (same_text(tables.text(tables.symbols.data[i].formula), formula)) return ~Index{i};
    }
    const DimensionSet dimensions = read_formula(formula, DimensionAlgebra{this});
    return ~Index{tables.symbols.push({store(formula), dimensions})};
  }

  HashIndex shapes_;
  HashIndex names_;
};

/// A node of a graph that is being built. Gradient rules and composed ops are written in these.
struct Value {
  Recorder* graph = nullptr;
  int id = 0;

  constexpr explicit operator bool() const { return id != 0; }
  constexpr Node node() const { return graph->nodes.data[id]; }
  constexpr ElementType type() const { return graph->nodes.data[id].type; }
  constexpr int shape() const { return graph->nodes.data[id].shape; }
  constexpr Extents extents() const { return graph->tables.shapes.data[shape()]; }
  constexpr int rank() const { return graph->tables.shapes.data[shape()].rank; }
  constexpr Value operand(int position) const {
    return {graph, graph->operands.data[graph->nodes.data[id].first + position]};
  }
};

/// Gives new nodes a line while it lives. The outermost call wins, so the nodes of a layer get the
/// line that called the layer.
class AtSite {
 public:
  constexpr AtSite(Recorder* graph, Site site) : graph_(graph), outer_(graph->site) {
    if (outer_.line == 0) graph->site = site;
  }
  AtSite(const AtSite&) = delete;
  AtSite& operator=(const AtSite&) = delete;
  constexpr ~AtSite() { graph_->site = outer_; }

 private:
  Recorder* graph_;
  Site outer_;
};

}  // namespace tenon::detail
