// Finds the values of run-time dimensions from the caller's data, and checks the data against them.
#pragma once

#include <bit>
#include <cmath>
#include <limits>
#include <string>
#include <tenon/graph/tables.hpp>
#include <tenon/runtime/port.hpp>

namespace tenon::detail {

/// No tensor has more elements, so neither bytes nor sums of a few sizes can overflow.
inline constexpr Index max_elements = Index{1} << 56;

constexpr Index saturated(Index number) { return std::clamp(number, -max_elements, max_elements); }

inline Index saturated_product(Index a, Index b) {
  Index product = 0;
  if (__builtin_mul_overflow(a, b, &product))
    return (a < 0) == (b < 0) ? max_elements : -max_elements;
  return saturated(product);
}

class Dimensions {
 public:
  Dimensions() = default;
  explicit Dimensions(const Tables& tables)
      : tables_(&tables), named_(tables.dimensions.size), symbols_(tables.symbols.size) {}

  /// Forgets all values but those of `kept`, which has the same tables.
  void reset(const Dimensions& kept) {
    std::copy(kept.named_.begin(), kept.named_.end(), named_.begin());
    bound_ = kept.bound_;
  }

  /// Binds what the ports show. Throws if they disagree, or leave one of `needed` open.
  void bind(Span<Port> ports, DimensionSet needed) {
    for (const Port& port : ports) {
      if (port.shape.entry < 0) bind_extent(~port.shape.entry, port.shape.extent[0]);
    }
    // Outputs come second, so that the feeds get the credit and the output the blame.
    for (const Role role : {Role::input, Role::output}) {
      for (DimensionSet before = ~bound_; before != bound_;) {
        before = bound_;
        for (const Port& port : ports) {
          if (port.shape.entry >= 0 && tables_->entries[port.shape.entry].role == role)
            learn(port.shape);
        }
      }
    }
    cut_into_blocks();
    compute_symbols();
    for (const Port& port : ports) {
      if (port.shape.entry >= 0) check(port.shape);
    }
    if (open(needed) != 0) fail("no feed shows ", name(std::countr_zero(open(needed))));
  }

  /// The extent of all blocks but the last. It grows with the whole, as does their number, so the
  /// memory prepared for the longest sequence serves all.
  Index full_block(int dimension) const {
    const Dimension& cut = tables_->dimensions[dimension];
    const Index whole = std::max(compute(cut.whole), Index{0});
    if (cut.limit != Dimension::square_root) return std::min(whole, cut.limit);
    return static_cast<Index>(std::ceil(std::sqrt(static_cast<double>(whole))));
  }

  /// Gives the extent of a block another value, and returns the one that it had.
  Index resize_block(int dimension, Index extent) {
    const Index before = std::exchange(named_[dimension].value, extent);
    if (before != extent) compute_symbols();
    return before;
  }

  /// Throws unless the data has the shape of its entry.
  void check(const PortShape& port) const {
    const int shape = tables_->entries[port.entry].shape;
    const Extents& wanted = tables_->shapes[shape];
    bool fits = open(tables_->dimensions_of(shape)) == 0;
    if (fits && port.rank == flat) {
      fits = product(wanted) == port.extent[0];
    } else if (fits) {
      fits = port.rank == wanted.rank;
      for (int axis = 0; fits && axis < wanted.rank; ++axis) {
        fits = compute(wanted.extent[axis]) == port.extent[axis];
      }
    }
    if (!fits) fail_to_fit(port);
  }

  /// The same, for data that may have any number of rows. Returns that number.
  Index check_rows(const PortShape& port) const {
    const Extents row =
        reduced_shape(extents(tables_->entries[port.entry].shape), axis_bit(0), false);
    const Index elements = product(row);
    if (port.rank == flat && elements > 0 && port.extent[0] % elements == 0)
      return port.extent[0] / elements;
    if (port.rank != row.rank + 1 ||
        !std::equal(row.extent, row.extent + row.rank, port.extent + 1))
      fail_to_fit(port, false);
    return port.extent[0];
  }

  /// The value of an extent of the graph. It may be negative.
  Index compute(Index extent) const {
    if (extent >= 0) return extent;
    const Symbol& symbol = tables_->symbols[static_cast<int>(~extent)];
    return read_formula(tables_->text(symbol.formula), NumberAlgebra{this});
  }

  /// Throws if an extent is negative, or the tensor is too large.
  Extents extents(int shape) const {
    Extents result = tables_->shapes[shape];
    Index elements = 1;
    for (int axis = 0; axis < result.rank; ++axis) {
      Index& extent = result.extent[axis];
      if (extent < 0) extent = symbols_[static_cast<int>(~extent)];
      if (extent < 0) fail_for(shape, " has a negative extent");
      elements = saturated_product(elements, std::max(extent, Index{1}));
    }
    if (elements == max_elements) fail_for(shape, " is too large");
    return result;
  }

  Index elements(int shape, Axes axes = ~Axes{0}) const {
    return product_of_extents(extents(shape), axes);
  }

  /// ", where batch is 128 (from input 'image')"
  [[gnu::cold]] std::string explain(DimensionSet dimensions = ~DimensionSet{0}) const {
    std::string text;
    for (int i = 0; i < named_.size; ++i) {
      if ((dimensions & bound_ & dimension_bit(i)) == 0) continue;
      text += join(text.empty() ? ", where " : " and ", name(i), " is ", named_[i].value, " (from ",
                   named_[i].source < 0 ? join("extent<", name(i), ">") : subject(named_[i].source),
                   ")");
    }
    return text;
  }

  [[noreturn, gnu::cold]] void fail_for(int shape, std::string_view trouble) const {
    fail("a tensor of shape ", describe(tables_->formulas(shape)).view(), trouble,
         explain(tables_->dimensions_of(shape)));
  }

  /// Copies a port's data to `elements`, in row-major order.
  void gather(const Port& port, void* elements) const {
    if (port.transfer(port.object, elements)) return;
    fail(subject(port.shape.entry), " holds ",
         element_name(tables_->entries[port.shape.entry].type), ", and the number does not fit");
  }

  /// "input 'image'"
  [[gnu::cold]] std::string subject(int entry) const {
    const Role role = tables_->entries[entry].role;
    const char* other = role == Role::output ? "output '" : "variable '";
    return join(role == Role::input ? "input '" : other, tables_->name(entry), "'");
  }

 private:
  struct Named {
    Index value;
    int source;  // the entry that showed it, or -1
  };

  struct NumberAlgebra {
    using Value = Index;
    const Dimensions* dimensions;

    static Value number(Index value) { return saturated(value); }
    static Value add(Value a, Value b) { return a == max_elements ? a : saturated(a + b); }
    static Value multiply(Value a, Value b) { return saturated_product(a, b); }
    static Value divide(Value a, Index by) { return a == max_elements ? a : floor_divide(a, by); }
    Value name(std::string_view text) const {
      return dimensions->named_[dimensions->tables_->find_dimension(text)].value;
    }
  };

  const char* name(int dimension) const {
    return tables_->text(tables_->dimensions[dimension].name);
  }
  DimensionSet open(DimensionSet dimensions) const { return dimensions & ~bound_; }

  void compute_symbols() {
    for (int i = 0; i < symbols_.size; ++i) {
      if (open(tables_->symbols[i].dimensions) == 0) symbols_[i] = compute(~Index{i});
    }
  }

  void cut_into_blocks() {
    for (int i = 0; i < named_.size; ++i) {
      const Index whole = tables_->dimensions[i].whole;
      if (whole == 0) continue;
      const Index full = named_[i].value = full_block(i);
      named_[++i].value = full == 0 ? 0 : divide_up(compute(whole), full);
    }
  }

  /// -1 if an extent is negative.
  Index product(const Extents& factors) const {
    Index result = 1;
    for (int axis = 0; axis < factors.rank; ++axis) {
      const Index factor = compute(factors.extent[axis]);
      if (factor < 0) return -1;
      result = saturated_product(result, factor);
    }
    return result;
  }

  void bind_extent(int dimension, Index value) {
    if (value < 0 || value >= max_elements) {
      fail("extent<", name(dimension), ">(", value, ") is ", value < 0 ? "negative" : "too large");
    }
    const DimensionSet bit = dimension_bit(dimension);
    if (open(bit) == 0 && named_[dimension].value != value) {
      fail("extent<", name(dimension), ">(", value, ") is given", explain(bit));
    }
    named_[dimension] = {value, -1};
    bound_ |= bit;
  }

  void learn(const PortShape& port) {
    const Extents& wanted = tables_->shapes[tables_->entries[port.entry].shape];
    if (port.rank == flat) solve(wanted, port.extent[0], port.entry);
    if (port.rank != wanted.rank) return;
    for (int axis = 0; axis < wanted.rank; ++axis) {
      solve({1, {wanted.extent[axis]}}, port.extent[axis], port.entry);
    }
  }

  /// Binds the one open dimension of `factors`, if just one value of it gives the product `target`.
  /// The search takes the product to grow with the dimension.
  void solve(const Extents& factors, Index target, int source) {
    DimensionSet unknown = 0;
    for (int axis = 0; axis < factors.rank; ++axis) {
      const Index factor = factors.extent[axis];
      if (factor < 0) unknown |= open(tables_->symbols[static_cast<int>(~factor)].dimensions);
    }
    if (!std::has_single_bit(unknown)) return;
    Named& named = named_[std::countr_zero(unknown)];
    const auto at = [&](Index value) {
      named.value = value;
      return product(factors);
    };
    // Mostly the product is a multiple of the dimension.
    Index low = saturated(target) / std::max(at(1), Index{1});
    if (at(low) != target || (low > 0 && at(low - 1) == target)) {
      low = 0;
      for (Index high = max_elements; low < high;) {
        const Index middle = low + (high - low) / 2;
        at(middle) < target ? low = middle + 1 : high = middle;
      }
    }
    if (at(low + 1) == target || at(low) != target) return;
    named.source = source;
    bound_ |= unknown;
  }

  [[noreturn, gnu::cold]] void fail_to_fit(const PortShape& port, bool binds = true) const {
    std::string given = port.rank == flat ? join(port.extent[0], " elements") : "shape [";
    for (int axis = 0; axis < std::min(port.rank, max_rank); ++axis) {
      given += join(axis > 0 ? ", " : "", port.extent[axis]);
    }
    if (port.rank != flat) given += port.rank > max_rank ? ", ...]" : "]";
    const int shape = tables_->entries[port.entry].shape;
    const DimensionSet used = tables_->dimensions_of(shape);
    const bool undecided =
        binds && open(used) != 0 && (port.rank == flat || port.rank == tables_->shapes[shape].rank);
    fail(subject(port.entry), " has ", given, " but must be ",
         describe(tables_->formulas(shape)).view(), explain(used),
         undecided ? join("; that fits no value of ", name(std::countr_zero(open(used))),
                          ", or several, which extent<> can tell apart")
                   : "");
  }

  const Tables* tables_ = nullptr;
  Vec<Named> named_;
  Vec<Index> symbols_;
  DimensionSet bound_ = 0;
};

}  // namespace tenon::detail
