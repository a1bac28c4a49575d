// The inner kernels of the matrix product: packing a panel of B, and a register tile over it.
#pragma once

#include <algorithm>
#include <tenon/cpu/intrinsics.hpp>

namespace tenon::detail::inline TENON_DETAIL_ISA {

/// 6 x 4 sums, 4 vectors of B and one of A fill 29 of 32 registers; 6 x 2 fill 15 of 16.
inline constexpr int tile_rows = 6;
inline constexpr int tile_vectors = vector_registers / 8;

template <class T>
inline constexpr Index vector_size = Batch<T>::size;

template <class T>
inline constexpr Index panel_width = tile_vectors * vector_size<T>;

/// Part of a matrix.
template <class T>
struct Matrix {
  const T* data;
  Index row_stride;
  Index column_stride;

  Matrix from(Index row, Index column) const {
    return {data + row * row_stride + column * column_stride, row_stride, column_stride};
  }
};

/// C = A B, or C += A B. B's rows are whole vectors, and C's are `panel_width` apart.
template <class T>
struct PanelProduct {
  Matrix<T> a;
  const T* b;
  Index b_pitch;
  T* c;
  Index depth;
  bool accumulate;
};

template <class T, int Rows, int Vectors>
TENON_DETAIL_SHARED void multiply_tile(const PanelProduct<T>& product, Index first_row) {
  const T* a = product.a.from(first_row, 0).data;
  const T* b = product.b;
  T* c = product.c + first_row * panel_width<T>;
  const Index a_row = product.a.row_stride;
  const Index a_depth = product.a.column_stride;
  const Index b_pitch = product.b_pitch;

  Batch<T> sums[std::size_t{Rows} * Vectors];
#pragma GCC unroll 24
  for (int i = 0; i < Rows * Vectors; ++i) {
    const T* earlier = c + i / Vectors * panel_width<T> + i % Vectors * vector_size<T>;
    sums[i] = product.accumulate ? Batch<T>::load_aligned(earlier) : Batch<T>(T{0});
  }
  for (Index k = product.depth; k > 0; --k, a += a_depth, b += b_pitch) {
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
  }
#pragma GCC unroll 24
  for (int i = 0; i < Rows * Vectors; ++i) {
    sums[i].store_aligned(c + i / Vectors * panel_width<T> + i % Vectors * vector_size<T>);
  }
}

template <class T, int Vectors>
[[gnu::flatten, gnu::noinline]] void multiply_panel(const PanelProduct<T>& product, Index rows) {
  Index row = 0;
  for (; row + tile_rows <= rows; row += tile_rows)
    multiply_tile<T, tile_rows, Vectors>(product, row);
  for (; row + 2 <= rows; row += 2) multiply_tile<T, 2, Vectors>(product, row);
  if (row < rows) multiply_tile<T, 1, Vectors>(product, row);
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
