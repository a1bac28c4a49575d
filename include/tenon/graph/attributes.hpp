// What some ops pack into the one integer attribute of their nodes.
#pragma once

#include <cstdint>
#include <tenon/core/shape.hpp>

namespace tenon::detail {

/// The attribute of an `axes` view: for each axis of the result, the operand's axis that it walks.
struct AxisMap {
  std::int64_t bits = 0;

  /// -1 if the operand is the same all along `axis`.
  constexpr int source(int axis) const { return static_cast<int>((bits >> (4 * axis)) & 15) - 1; }
  constexpr void set(int result, int from) { bits |= std::int64_t{from + 1} << (4 * result); }

  static constexpr AxisMap identity(int rank) {
    return {0x654321 & ((std::int64_t{1} << (4 * rank)) - 1)};
  }
  static constexpr AxisMap reversal(int rank) { return {0x123456 >> (4 * (max_rank - rank))}; }

  /// The map back from a result of `rank` axes.
  constexpr AxisMap inverse(int rank) const {
    AxisMap back;
    for (int axis = 0; axis < rank; ++axis) {
      if (source(axis) >= 0) back.set(source(axis), axis);
    }
    return back;
  }

  /// This map, of `rank` axes, over a view with the map `inner`.
  constexpr AxisMap over(AxisMap inner, int rank) const {
    AxisMap joined;
    for (int axis = 0; axis < rank; ++axis) {
      if (source(axis) >= 0) joined.set(axis, inner.source(source(axis)));
    }
    return joined;
  }

  /// The shape of the view, if it adds only axes of extent 1.
  template <class Extent>
  constexpr ShapeOf<Extent> apply(const ShapeOf<Extent>& from, int rank) const {
    ShapeOf<Extent> to{};
    while (to.rank < rank) to.push(source(to.rank) < 0 ? Extent(1) : from.extent[source(to.rank)]);
    return to;
  }
};

/// The attribute of a `slice` or a `part`. Its node's shape says how many positions it takes.
struct Range {
  int axis;
  Index start;  // an extent of the graph, so it may be a symbol
  int step = 1;

  static constexpr int max_step = 1 << 27;

  constexpr std::int64_t bits() const {
    return start * (std::int64_t{1} << 32) + std::int64_t{step + max_step} * 8 + axis;
  }
  static constexpr Range of(std::int64_t bits) {
    return {static_cast<int>(bits & 7), bits >> 32,
            static_cast<int>((bits & 0xFFFFFFFF) >> 3) - max_step};
  }
};

/// The attribute of a `loop`.
struct LoopTraits {
  bool backwards = false;
  bool guarded = false;  // its body has a Guard
  /// If each step takes a block of positions: the dimension that is the block's extent. Else -1.
  int block = -1;

  constexpr std::int64_t bits() const {
    return 4 * (block + 1) + (guarded ? 2 : 0) + (backwards ? 1 : 0);
  }
  static constexpr LoopTraits of(std::int64_t bits) {
    return {(bits & 1) != 0, (bits & 2) != 0, static_cast<int>((bits & 0xFFFF) >> 2) - 1};
  }
};

/// Two small numbers in one attribute.
struct AttributePair {
  int low;
  int high;

  constexpr std::int64_t bits() const { return (std::int64_t{high} << 32) + low; }
  static constexpr AttributePair of(std::int64_t bits) {
    return {static_cast<int>(bits & 0x7FFFFFFF), static_cast<int>(bits >> 32)};
  }
};

}  // namespace tenon::detail
