// Transposes in registers.
#pragma once

#include <cstddef>
#include <cstring>
#include <tenon/cpu/intrinsics.hpp>
#include <utility>

namespace tenon::detail::inline TENON_DETAIL_ISA {

/// Within each span of lanes, takes pieces from `a` and `b` in turn, from the span's lower or upper
/// half.
template <int Piece, int Span, bool Upper, class T, int... Lane>
TENON_DETAIL_SHARED Batch<T> interleave(Batch<T> a, Batch<T> b,
                                        std::integer_sequence<int, Lane...>) {
  constexpr int size = sizeof...(Lane);
  using Vector = typename BuiltinVector<T, size>::type;
  const Vector mixed = __builtin_shufflevector(
      same_bits<Vector>(a), same_bits<Vector>(b),
      (Lane / Span * Span + (Upper ? Span / 2 : 0) + Lane % Span / (2 * Piece) * Piece +
       Lane % Piece + Lane / Piece % 2 * size)...);
  return same_bits<Batch<T>>(mixed);
}

/// Transposes the squares of `Span` lanes, whose elements are pieces of `Piece` lanes.
template <int Piece, int Span, class T, std::size_t Size>
TENON_DETAIL_SHARED void transpose_pieces(Batch<T> (&rows)[Size]) {
  constexpr std::make_integer_sequence<int, int{Batch<T>::size}> lanes;
#pragma GCC unroll 2
  for (int width = Piece; width < Span; width *= 2) {
    Batch<T> mixed[Size];
#pragma GCC unroll 8
    for (int pair = 0; pair < int{Size / 2}; ++pair) {
      const int upper = pair / (Span / 2) * Span + pair % (Span / 2);
      const int to = upper + upper % Span / Piece * Piece;
      mixed[to] = interleave<Piece, Span, false>(rows[upper], rows[upper + Span / 2], lanes);
      mixed[to + Piece] = interleave<Piece, Span, true>(rows[upper], rows[upper + Span / 2], lanes);
    }
#pragma GCC unroll 16
    for (std::size_t i = 0; i < Size; ++i) rows[i] = mixed[i];
  }
}

/// As many elements as fill 16 bytes.
template <class T>
inline constexpr int narrow_size = 16 / sizeof(T);

/// Transposes a square of vectors. Shuffles within 16 bytes and shuffles of whole 16 bytes each
/// take one instruction, and others two.
template <class T, std::size_t Size>
TENON_DETAIL_SHARED void transpose_square(Batch<T> (&rows)[Size]) {
  constexpr int narrow = narrow_size<T>;
  transpose_pieces<1, narrow>(rows);
  if constexpr (Size > narrow) transpose_pieces<narrow, int{Size}>(rows);
}

template <class T, int Size, int... Lane>
TENON_DETAIL_SHARED auto load_pieces(const T* const* from, Index offset,
                                     std::integer_sequence<int, Lane...>) {
  if constexpr (Size == narrow_size<T>) {
    typename BuiltinVector<T, Size>::type piece;
    std::memcpy(&piece, *from + offset, sizeof piece);
    return piece;
  } else {
    constexpr std::make_integer_sequence<int, Size / 2> half;
    return __builtin_shufflevector(load_pieces<T, Size / 2>(from, offset, half),
                                   load_pieces<T, Size / 2>(from + Size / 2, offset, half),
                                   Lane...);
  }
}

/// Lane `j` of `columns[i]` becomes `rows[j][offset + i]`. The loads do the costlier shuffles.
template <class T>
TENON_DETAIL_SHARED void load_columns(const T* const* rows, Index offset,
                                      Batch<T> (&columns)[std::size_t{narrow_size<T>}]) {
  constexpr int size = Batch<T>::size;
#pragma GCC unroll 4
  for (int i = 0; i < narrow_size<T>; ++i) {
    columns[i] = same_bits<Batch<T>>(
        load_pieces<T, size>(rows + i, offset, std::make_integer_sequence<int, size>()));
  }
  transpose_pieces<1, narrow_size<T>>(columns);
}

}  // namespace tenon::detail::inline TENON_DETAIL_ISA
