// Copies between a tensor in row-major order and the same tensor stored with its axes reversed.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <tenon/core/shape.hpp>
#include <utility>

namespace tenon::detail {

/// A run of row-major positions. A large tensor goes piece by piece, with no second copy of it.
struct ElementRun {
  Index first;
  Index count;
};

class ReversedLayout {
 public:
  /// `shape` is the row-major one. Only floating-point weights are reversed, so `size` is 4 or 8.
  ReversedLayout(const Extents& shape, Index size) : shape_(shape), size_(size) {
    for (int axis = 1; axis < shape.rank; ++axis) {
      stride_[axis] = stride_[axis - 1] * shape.extent[axis - 1];
      columns_ *= shape.extent[axis];
    }
  }

  /// Puts the run's elements in their places in `stored`, the whole reversed tensor.
  void store(void* stored, const void* elements, ElementRun run) const {
    copy<true>(stored, elements, run);
  }

  void fetch(void* elements, const void* stored, ElementRun run) const {
    copy<false>(elements, stored, run);
  }

 private:
  /// A square of this side is read and written in whole cache lines.
  static constexpr Index side = 16;

  template <bool Stores>
  void copy(void* to, const void* from, ElementRun run) const {
    // Rows along the first axis lie side by side when stored, so many at once make long stretches.
    constexpr Index together = 256;
    for (Index done = 0; done < run.count;) {
      const Index position = run.first + done;
      const Index columns = std::min(columns_ - position % columns_, run.count - done);
      const Index rows = columns == columns_ ? std::min(together, (run.count - done) / columns) : 1;
      size_ == 4 ? copy_block<Stores, std::uint32_t>(to, from, position, done, rows, columns)
                 : copy_block<Stores, std::uint64_t>(to, from, position, done, rows, columns);
      done += rows * columns;
    }
  }

  /// Reads `count` stretches of `length` elements, and writes `length` stretches of `count`.
  template <class Bits>
  [[gnu::always_inline]] static void transpose(Bits* to, const Index* writes, const Bits* from,
                                               const Index* reads, Index count, Index length) {
    Bits square[side][side];
    for (Index i = 0; i < count; ++i) {
      for (Index k = 0; k < length; ++k)
        std::memcpy(&square[k][i], from + reads[i] + k, sizeof(Bits));
    }
    for (Index k = 0; k < length; ++k)
      std::memcpy(to + writes[k], square[k], static_cast<std::size_t>(count) * sizeof(Bits));
  }

  // Not inlined, or GCC warns about the wider loop where it can see a single float.
  template <bool Stores, class Bits>
  [[gnu::noinline]] void copy_block(void* to, const void* from, Index position, Index in_run,
                                    Index rows, Index columns) const {
    Index index[max_rank]{};
    Index stored = position / columns_;
    for (int axis = shape_.rank - 1; axis > 0; position /= shape_.extent[axis--]) {
      index[axis] = position % shape_.extent[axis];
      stored += index[axis] * stride_[axis];
    }
    Index row_starts[side];
    Index column_starts[side]{};
    for (Index row = 0; row < side; ++row) row_starts[row] = row * columns;
    for (Index column = 0; column < columns; column += side) {
      const Index width = std::min(side, columns - column);
      for (Index k = 0; k < width; ++k) {
        column_starts[k] = stored;
        for (int axis = shape_.rank - 1; axis > 0; --axis) {
          stored += stride_[axis];
          if (++index[axis] < shape_.extent[axis]) break;
          stored -= std::exchange(index[axis], 0) * stride_[axis];
        }
      }
      for (Index row = 0; row < rows; row += side) {
        const Index height = std::min(side, rows - row);
        const Index plain = in_run + row * columns + column;
        Bits* target = static_cast<Bits*>(to) + (Stores ? row : plain);
        const Bits* source = static_cast<const Bits*>(from) + (Stores ? plain : row);
        const Index* writes = Stores ? column_starts : row_starts;
        const Index* reads = Stores ? row_starts : column_starts;
        if (width == side && height == side) {  // With constant bounds, the loops unroll.
          transpose(target, writes, source, reads, side, side);
        } else {
          transpose(target, writes, source, reads, Stores ? height : width,
                    Stores ? width : height);
        }
      }
    }
  }

  Extents shape_;
  Index size_;
  Index stride_[max_rank]{1};  // as stored
  Index columns_ = 1;          // the elements for each position of the first axis
};

}  // namespace tenon::detail
