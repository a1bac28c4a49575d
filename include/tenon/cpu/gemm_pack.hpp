// Copies the factors of a matrix product into the order in which its kernels read them.
#pragma once

#include <algorithm>
#include <cstring>
#include <tenon/cpu/gemm_panel.hpp>
#include <tenon/cpu/transpose.hpp>

namespace tenon::detail::inline TENON_DETAIL_ISA {

/// Rows that lie far apart are too short for the processor to see them coming.
template <class T>
TENON_DETAIL_SHARED void fetch_row(Matrix<T> matrix, Index row, Index columns) {
  const T* first = matrix.from(row, 0).data;
#pragma GCC unroll 1
  for (Index i = 0; i < columns; i += line_bytes / Index{sizeof(T)}) __builtin_prefetch(first + i);
}

/// Copies rows of A, which lie side by side, to strips of [depth, tile_rows].
template <class T>
[[gnu::noinline]] void pack_strips(Matrix<T> a, Index rows, Index depth, T* strips) {
  const Index whole = rows / tile_rows * tile_rows;
  for (Index k = 0; k < depth; ++k, strips += tile_rows) {
    const T* from = a.from(0, k).data;
    fetch_row(a.transposed(), std::min(k + 16, depth - 1), rows);
    for (Index row = 0; row < whole; row += tile_rows)
      std::memcpy(strips + row * depth, from + row, tile_rows * sizeof(T));
    if (whole == rows) continue;
#pragma GCC unroll 6
    for (Index i = 0; i < tile_rows; ++i)
      strips[whole * depth + i] = from[std::min(whole + i, rows - 1)];
  }
}

/// A matrix whose columns lie in panels.
template <class T>
struct Panels {
  T* data;
  Index pitch;   // from row to row
  Index stride;  // from panel to panel

  /// A plain matrix with rows `pitch` apart.
  static Panels side_by_side(T* data, Index pitch) { return {data, pitch, panel_width<T>}; }

  T* at(Index row, Index column) const {
    constexpr auto width = std::size_t{panel_width<T>};
    const auto position = static_cast<std::size_t>(column);
    return data + row * pitch + static_cast<Index>(position / width) * stride + position % width;
  }
  /// `column` begins a panel.
  Panels from(Index row, Index column) const { return {at(row, column), pitch, stride}; }
};

/// Copies a matrix. Each row must have room for a whole number of vectors.
template <class T>
[[gnu::noinline]] void pack_panels(Matrix<T> b, Index rows, Index columns, Panels<T> to) {
  constexpr Index size = vector_size<T>;
  if (b.column_stride == 1) {
    const Index in_panels = columns / panel_width<T> * panel_width<T>;
    for (Index k = 0; k < rows && in_panels > 0; ++k) {
      const T* from = b.from(k, 0).data;
      T* row = to.at(k, 0);
      fetch_row(b, std::min(k + 8, rows - 1), std::min<Index>(columns, 256));
      for (Index j = 0; j < in_panels; j += panel_width<T>, row += to.stride) {
#pragma GCC unroll 4
        for (int v = 0; v < tile_vectors; ++v)
          Batch<T>::load_unaligned(from + j + v * size).store_aligned(row + v * size);
      }
    }
#pragma GCC unroll 1
    for (Index j = in_panels; j < columns; j += size) {
      const auto count = static_cast<int>(std::min(size, columns - j));
      T* first = to.at(0, j);
      for (Index k = 0; k < rows; ++k)
        load_first(b.from(k, j).data, count).store_aligned(first + k * to.pitch);
    }
  } else if (b.row_stride == 1) {
    for (Index j = 0; j < columns; j += size) {
      // Padding repeats the last column; those results are never read.
      const T* from[std::size_t{size}];
      for (Index i = 0; i < size; ++i) from[i] = b.from(0, std::min(j + i, columns - 1)).data;
      T* first = to.at(0, j);
      Index k = 0;
      for (; k + narrow_size<T> <= rows; k += narrow_size<T>) {
        Batch<T> turned[std::size_t{narrow_size<T>}];
        load_columns(from, k, turned);
#pragma GCC unroll 4
        for (Index i = 0; i < narrow_size<T>; ++i)
          turned[i].store_aligned(first + (k + i) * to.pitch);
      }
#pragma GCC unroll 1
      for (; k < rows; ++k) {
#pragma GCC unroll 1
        for (Index i = 0; i < size; ++i) first[k * to.pitch + i] = from[i][k];
      }
    }
  } else {
    for (Index k = 0; k < rows; ++k) {
      for (Index j = 0; j < round_up(columns, size); ++j)
        *to.at(k, j) = *b.from(k, std::min(j, columns - 1)).data;
    }
  }
}

}  // namespace tenon::detail::inline TENON_DETAIL_ISA
