// The inner kernel of the matrix product: a register tile over a panel of B's columns.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <tenon/cpu/intrinsics.hpp>
#include <tenon/cpu/matrix.hpp>

namespace tenon::detail::inline TENON_DETAIL_ISA {

/// 6 x 4 sums, 4 vectors of B and one of A fill 29 of 32 registers; 6 x 2 fill 15 of 16.
inline constexpr int tile_rows = 6;
inline constexpr int tile_vectors = vector_registers / 8;

template <class T>
inline constexpr Index vector_size = Batch<T>::size;

template <class T>
inline constexpr Index panel_width = tile_vectors * vector_size<T>;

inline constexpr Index line_bytes = 64;

/// A pitch for rows of `count` elements. An odd number of cache lines spreads them over the cache.
template <class T>
constexpr Index spread_pitch(Index count) {
  constexpr Index line = line_bytes / sizeof(T);
  return (divide_up(count, line) | 1) * line;
}

/// What becomes of the sums that C holds.
enum class Earlier : std::uint8_t {
  dropped,
  continued,  ///< The terms are added to them one by one.
  added,      ///< They are added last, which keeps each chain of roundings short.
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
  Earlier earlier;
  /// If A is packed, how far apart its strips of `tile_rows` rows lie. Otherwise 0.
  Index strip_pitch = 0;
};

/// `left(row, k)` is an element of A.
template <class T, int Rows, int Vectors, std::invocable<int, Index> Left>
TENON_DETAIL_SHARED void multiply_tile(const PanelProduct<T>& product, Left left, T* c) {
  const T* b = product.b;
  const Index b_pitch = product.b_pitch;
  const Index c_pitch = product.c_pitch;
  Batch<T> sums[std::size_t{Rows} * Vectors];
  const auto for_each_sum = [&](auto visit) {
    T* row = c;
#pragma GCC unroll 6
    for (int i = 0; i < Rows; ++i) {
      row = in_register(i == 0 ? row : row + c_pitch);
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) visit(sums[i * Vectors + v], row + v * vector_size<T>);
    }
  };
  if (product.earlier == Earlier::continued) {
    for_each_sum([](Batch<T>& sum, const T* at) { sum = Batch<T>::load_unaligned(at); });
  } else {
#pragma GCC unroll 24
    for (Batch<T>& sum : sums) sum = Batch<T>(T{0});
  }
  for (Index k = 0, depth = product.depth; k < depth; ++k, b += b_pitch) {
    Batch<T> right[std::size_t{Vectors}];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v)
      right[v] = in_register(Batch<T>::load_unaligned(b + v * vector_size<T>));
#pragma GCC unroll 6
    for (int row = 0; row < Rows; ++row) {
      const Batch<T> factor(left(row, k));
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v)
        sums[row * Vectors + v] = multiply_add(factor, right[v], sums[row * Vectors + v]);
    }
  }
  if (product.earlier == Earlier::added)
    for_each_sum([](Batch<T>& sum, const T* at) { sum += Batch<T>::load_unaligned(at); });
  for_each_sum([](const Batch<T>& sum, T* at) { sum.store_unaligned(at); });
}

template <class T, int Vectors>
[[gnu::flatten, gnu::noinline]] void multiply_vectors(const PanelProduct<T>& given, Index rows) {
  const PanelProduct<T> product = given;  // The compiler must assume that a store can change that.
  const T* a = product.a.data;
  T* c = product.c;
  const bool has_strips = product.strip_pitch != 0;
  const auto take = [&]<int Rows>(std::integral_constant<int, Rows>) {
    const Matrix<T> rows_of_a{a, product.a.row_stride, product.a.column_stride};
    multiply_tile<T, Rows, Vectors>(
        product, [rows_of_a](int row, Index k) { return *rows_of_a.from(row, k).data; }, c);
    rows -= Rows;
    if (rows == 0) return;
    a += has_strips && Rows == tile_rows ? product.strip_pitch : Rows * product.a.row_stride;
    c += Rows * product.c_pitch;
  };
  // A low tile waits for its sums, so 8 rows are better taken as 4 and 4 than as 6 and 2.
  while (rows >= tile_rows && (rows != 8 || has_strips))
    take(std::integral_constant<int, tile_rows>{});
  // NOLINTNEXTLINE(bugprone-infinite-loop): `take` counts the rows down.
  while (rows >= 4) take(std::integral_constant<int, 4>{});
  if (rows == 3) take(std::integral_constant<int, 3>{});
  if (rows == 2) take(std::integral_constant<int, 2>{});
  if (rows == 1) take(std::integral_constant<int, 1>{});
}

/// The panels that a single row takes at once, so that it has enough sums to hide their latency.
inline constexpr int row_panels = 8 / tile_vectors;

/// One row times `row_panels` panels that lie `stride` apart. Earlier sums aren't added last.
template <class T>
[[gnu::flatten, gnu::noinline]] void multiply_lone_row(const PanelProduct<T>& given, Index stride) {
  constexpr int vectors = row_panels * tile_vectors;
  const PanelProduct<T> product = given;
  Batch<T> sums[std::size_t{vectors}];
#pragma GCC unroll 8
  for (int v = 0; v < vectors; ++v) {
    sums[v] = product.earlier == Earlier::continued
                  ? Batch<T>::load_unaligned(product.c + v * vector_size<T>)
                  : Batch<T>(T{0});
  }
  for (Index k = 0; k < product.depth; ++k) {
    const Batch<T> factor(*product.a.from(0, k).data);
    const T* row = product.b + k * product.b_pitch;
#pragma GCC unroll 8
    for (int v = 0; v < vectors; ++v) {
      const T* right = row + v / tile_vectors * stride + v % tile_vectors * vector_size<T>;
      sums[v] = multiply_add(factor, Batch<T>::load_unaligned(right), sums[v]);
    }
  }
#pragma GCC unroll 8
  for (int v = 0; v < vectors; ++v) sums[v].store_unaligned(product.c + v * vector_size<T>);
}

/// `columns` are at most a panel's.
template <class T, int Vectors = tile_vectors>
TENON_DETAIL_SHARED void multiply_panel(const PanelProduct<T>& product, Index rows, Index columns) {
  if constexpr (Vectors > 1) {
    if (columns <= (Vectors - 1) * vector_size<T>)
      return multiply_panel<T, Vectors - 1>(product, rows, columns);
  }
  multiply_vectors<T, Vectors>(product, rows);
}

}  // namespace tenon::detail::inline TENON_DETAIL_ISA
