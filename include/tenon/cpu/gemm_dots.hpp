// The kernel of a matrix product with very few rows, whose right operand lies column by column.
// Pieces of it are transposed in registers and used at once, since packing them would take longer
// than the product.
#pragma once

#include <algorithm>
#include <tenon/cpu/gemm_panel.hpp>
#include <tenon/cpu/transpose.hpp>

namespace tenon::detail::inline TENON_DETAIL_ISA {

/// The rows of A and the columns of B are consecutive. `product.b_pitch` parts the columns.
template <class T>
[[gnu::noinline]] void multiply_dots(const PanelProduct<T>& product, Index rows, Index columns) {
  constexpr Index size = vector_size<T>;
  constexpr Index step = narrow_size<T>;
  constexpr int vectors = 2;  // While one waits for its sums, the other is turned.
  const Index depth = product.depth;
  for (Index column = 0; column < columns; column += vectors * size) {
    // Padding repeats the last column; those results are never read.
    const T* right[std::size_t{vectors * size}];
#pragma GCC unroll 1
    for (Index i = 0; i < vectors * size; ++i)
      right[i] = product.b + std::min(column + i, columns - 1) * product.b_pitch;
    for (Index row = 0; row < rows; ++row) {
      const T* factors = product.a.from(row, 0).data;
      Batch<T> sums[vectors] = {T{0}, T{0}};
      Index k = 0;
      for (; k + step <= depth; k += step) {
#pragma GCC unroll 2
        for (int v = 0; v < vectors; ++v) {
          Batch<T> terms[std::size_t{step}];
          load_columns(right + v * size, k, terms);
#pragma GCC unroll 4
          for (Index i = 0; i < step; ++i)
            sums[v] = multiply_add(Batch<T>(factors[k + i]), terms[i], sums[v]);
        }
      }
#pragma GCC unroll 1
      for (; k < depth; ++k) {
        T terms[std::size_t{vectors * size}];
#pragma GCC unroll 1
        for (Index i = 0; i < vectors * size; ++i) terms[i] = right[i][k];
#pragma GCC unroll 2
        for (int v = 0; v < vectors; ++v) {
          sums[v] = multiply_add(Batch<T>(factors[k]), Batch<T>::load_unaligned(terms + v * size),
                                 sums[v]);
        }
      }
#pragma GCC unroll 2
      for (int v = 0; v < vectors; ++v)
        sums[v].store_aligned(product.c + row * product.c_pitch + column + v * size);
    }
  }
}

}  // namespace tenon::detail::inline TENON_DETAIL_ISA
