// The inner kernels of the matrix product: packing a panel of B, and a register tile over it.
#pragma once

#include <algorithm>
#include <cstring>
#include <tenon/core/list.hpp>
#include <tenon/cpu/intrinsics.hpp>
#include <tenon/cpu/matrix.hpp>
#include <utility>

namespace tenon::detail::inline TENON_DETAIL_ISA {

/// 6 x 4 sums, 4 vectors of B and one of A fill 29 of 32 registers; 6 x 2 fill 15 of 16.
inline constexpr int tile_rows = 6;
inline constexpr int tile_vectors = vector_registers / 8;

template <class T>
inline constexpr Index vector_size = Batch<T>::size;

template <class T>
inline constexpr Index panel_width = tile_vectors * vector_size<T>;

// A product is summed in parts of this depth, however it is computed.
inline constexpr Index panel_depth = 1024;
/// Beyond this depth, the parts' sums are added up in double.
inline constexpr Index long_depth = 8 * panel_depth;

/// Adds the sums of the earlier parts to those of the latest.
template <class T>
[[gnu::noinline]] void carry_in_double(T* sums, double* totals, Index count, bool is_first) {
  for (Index i = 0; i < count; ++i) {
    totals[i] = (is_first ? 0 : totals[i]) + sums[i];
    sums[i] = static_cast<T>(totals[i]);
  }
}

/// Rows, a panel wide, that the epilogue will read. The register tile fetches a cache line of them
/// at each step along the depth, so the wait overlaps its arithmetic. They are too short for the
/// processor to see them coming.
class UpcomingRows {
 public:
  static constexpr int line_bytes = 64;
  static constexpr int lines_each =
      std::max(1, int{panel_width<float> * sizeof(float) / line_bytes});

  void clear() { size_ = taken_ = 0; }

  /// Adds what there is room for.
  template <class T>
  void add(Matrix<T> matrix, Index rows) {
    const auto count = static_cast<int>(std::min<Index>(rows, capacity - size_));
    for (int i = 0; i < count; ++i)
      rows_[size_ + i] = reinterpret_cast<const std::byte*>(matrix.from(i, 0).data);
    size_ += count;
  }

  /// As many as fit in `steps` steps.
  Span<const std::byte*> take(Index steps) {
    const auto count = static_cast<int>(std::min<Index>(steps / lines_each, size_ - taken_));
    return {rows_ + std::exchange(taken_, taken_ + count), count};
  }

 private:
  static constexpr int capacity = 256;
  const std::byte* rows_[capacity];
  int size_ = 0;
  int taken_ = 0;
};

/// C = A B, or C += A B. The rows of B and C are whole vectors.
template <class T>
struct PanelProduct {
  Matrix<T> a;
  const T* b;
  Index b_pitch;
  T* c;
  Index c_pitch;
  Index depth;
  bool accumulate;
  UpcomingRows* upcoming;
  /// If A is packed, how far apart its strips of `tile_rows` rows lie. Otherwise 0.
  Index strip_pitch = 0;
};

template <class T, int Rows, int Vectors>
TENON_DETAIL_SHARED void multiply_tile(const PanelProduct<T>& product, Index first_row) {
  const T* a =
      product.strip_pitch == 0
          ? product.a.from(first_row, 0).data
          : product.a.data + first_row / tile_rows * product.strip_pitch + first_row % tile_rows;
  const T* b = product.b;

  const Index a_row = product.a.row_stride;
  const Index a_depth = product.a.column_stride;
  const Index b_pitch = product.b_pitch;

  Batch<T> sums[std::size_t{Rows} * Vectors];
#pragma GCC unroll 24
  for (Batch<T>& sum : sums) sum = Batch<T>(T{0});
  const auto add_row_of_b = [&] {
    Batch<T> right[std::size_t{Vectors}];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) right[v] = Batch<T>::load_unaligned(b + v * vector_size<T>);
#pragma GCC unroll 6
    for (int row = 0; row < Rows; ++row) {
      const Batch<T> left(a[row * a_row]);
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) {
        sums[row * Vectors + v] = multiply_add(left, right[v], sums[row * Vectors + v]);
      }
    }
    a += a_depth;
    b += b_pitch;
  };
  Index remaining = product.depth;
  if constexpr (Rows == tile_rows && Vectors == tile_vectors) {
    for (const std::byte* line : product.upcoming->take(remaining)) {
#pragma GCC unroll 1
      for (int i = 0; i < UpcomingRows::lines_each; ++i, line += UpcomingRows::line_bytes) {
        __builtin_prefetch(line, 0, 2);
        add_row_of_b();
      }
      remaining -= UpcomingRows::lines_each;
    }
  }
#pragma GCC unroll 2
  for (; remaining > 0; --remaining) add_row_of_b();
  const Index c_pitch = product.c_pitch;
  T* c = product.c + first_row * c_pitch;
  const auto place = [&](int i) {
    return c + i / Vectors * c_pitch + i % Vectors * vector_size<T>;
  };
  // Adding the earlier sums last keeps each chain of roundings short.
  if (product.accumulate) {
#pragma GCC unroll 24
    for (int i = 0; i < Rows * Vectors; ++i) sums[i] += Batch<T>::load_aligned(place(i));
  }
#pragma GCC unroll 24
  for (int i = 0; i < Rows * Vectors; ++i) sums[i].store_aligned(place(i));
}

template <class T, int Vectors>
[[gnu::flatten, gnu::noinline]] void multiply_panel(const PanelProduct<T>& product, Index rows) {
  Index row = 0;
  // A low tile waits for B, so 8 rows are better taken as 4 and 4 than as 6 and 2.
  for (; row + tile_rows <= rows && (row + 8 != rows || product.strip_pitch != 0);
       row += tile_rows) {
    multiply_tile<T, tile_rows, Vectors>(product, row);
  }
  for (; row + 4 <= rows; row += 4) multiply_tile<T, 4, Vectors>(product, row);
  for (; row + 2 <= rows; row += 2) multiply_tile<T, 2, Vectors>(product, row);
  if (row < rows) multiply_tile<T, 1, Vectors>(product, row);
}

/// Copies rows of A, which lie side by side, to strips of [depth, tile_rows].
template <class T>
[[gnu::noinline]] void pack_strips(Matrix<T> a, Index rows, Index depth, T* strips) {
  // A few steps of depth at a time, so that both sides use whole cache lines.
  constexpr Index run = 16;
  for (Index first = 0; first < depth; first += run) {
    const Index end = std::min(depth, first + run);
    for (Index row = 0; row < rows; row += tile_rows) {
      for (Index k = first; k < end; ++k) {
        T* to = strips + row * depth + k * tile_rows;
        if (row + tile_rows <= rows) {
          std::memcpy(to, a.from(row, k).data, tile_rows * sizeof(T));
        } else {
          std::memcpy(to, a.from(row, k).data, static_cast<std::size_t>(rows - row) * sizeof(T));
        }
      }
    }
  }
}

/// Copies `depth` rows of `columns` elements to rows `pitch` apart. The panel must have room for a
/// whole number of vectors in both directions.
template <class T>
[[gnu::noinline]] void pack_panel(Matrix<T> b, Index depth, Index columns, T* panel, Index pitch) {
  constexpr Index size = vector_size<T>;
  const Index whole = columns / size * size;
  Index k = 0;
  if (b.column_stride == 1) {
    for (; k < depth; ++k) {
      const T* from = b.from(k, 0).data;
      T* to = panel + k * pitch;
      for (Index j = 0; j < whole; j += size)
        Batch<T>::load_unaligned(from + j).store_aligned(to + j);
      if (whole < columns)
        load_first(from + whole, static_cast<int>(columns - whole)).store_aligned(to + whole);
    }
  } else if (b.row_stride == 1) {
    for (; k < depth; k += size) {
      const auto count = static_cast<int>(std::min(size, depth - k));
      for (Index j = 0; j < columns; j += size) {
        Batch<T> square[std::size_t{size}];
#pragma GCC unroll 16
        for (Index i = 0; i < size; ++i) {
          // Padding repeats the last column; those results are never read.
          square[i] = load_first(b.from(k, std::min(j + i, columns - 1)).data, count);
        }
        transpose_square(square);
#pragma GCC unroll 16
        for (Index i = 0; i < size; ++i) square[i].store_aligned(panel + (k + i) * pitch + j);
      }
    }
  }
  for (; k < depth; ++k) {
    for (Index j = 0; j < pitch; ++j)
      panel[k * pitch + j] = j < columns ? *b.from(k, j).data : T{0};
  }
}

}  // namespace tenon::detail::inline TENON_DETAIL_ISA
