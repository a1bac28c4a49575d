// A matrix product whose left operand is mostly zeros, as spikes and one-hot rows are. The terms
// that are left come in the dense product's order, so the result is the same.
#pragma once

#include <algorithm>
#include <cmath>
#include <tenon/cpu/gemm_panel.hpp>
#include <tenon/cpu/threads.hpp>
#include <tenon/cpu/tile.hpp>

namespace tenon::detail::inline TENON_DETAIL_ISA {

template <class T>
class SparseProduct {
 public:
  static bool suits(const Launch& launch) {
    const Matrix<T> a = matrix_of<T>(launch.arguments[0], row_axis, depth_axis);
    const Matrix<T> b = matrix_of<T>(launch.arguments[1], depth_axis, column_axis);
    const Index rows = launch.extent[row_axis];
    const Index depth = launch.extent[depth_axis];
    const Index columns = launch.extent[column_axis];
    if (rows < 16 || depth < 32 || columns < 64 || OuterAxes::count(launch) != 1 ||
        b.column_stride != 1 || (a.column_stride != 1 && a.row_stride != 1)) {
      return false;
    }
    // A zero times an infinity is not to be left out.
    return seems_sparse(a, rows, depth) && is_finite(b, depth, columns);
  }

  /// Each thread has `share` bytes of `scratch`.
  [[gnu::noinline]] static void run(const Launch& launch, Tile epilogue, int threads,
                                    std::byte* scratch, Index share) {
    const Index rows = launch.extent[row_axis];
    const Index columns = launch.extent[column_axis];
    const Index down = divide_up(rows, block_rows);
    const double work =
        static_cast<double>(rows * columns) * static_cast<double>(launch.extent[depth_axis]) / 16;
    share_tasks(threads, down * divide_up(columns, block_columns), work,
                [&](Index first, Index end, int thread) {
                  auto* product = new (scratch + thread * share) SparseProduct;
                  for (Index task = first; task < end; ++task) {
                    const Index row = task % down * block_rows;
                    const Index column = task / down * block_columns;
                    const Index taken = std::min(block_columns, columns - column);
                    const Window block{row,
                                       std::min(block_rows, rows - row),
                                       column,
                                       taken,
                                       product->sums_,
                                       round_up(taken, chunk)};
                    product->multiply(launch, block);
                    epilogue(launch.arguments, block);
                  }
                });
  }

 private:
  static constexpr Index size = vector_size<T>;
  static constexpr int chunk_vectors = size * 8 <= 64 ? 8 : 4;
  static constexpr Index chunk = chunk_vectors * size;
  static constexpr Index block_rows = 128;
  static constexpr Index block_columns = 256;

  struct Term {
    T factor;
    int depth;
  };

  /// Whether a sample has a fifth of nonzeros at most.
  static bool seems_sparse(Matrix<T> a, Index rows, Index depth) {
    constexpr int samples = 120;
    int found = 0;
    std::uint64_t bits = 0;
    for (int i = 0; i < samples && found <= samples / 5; ++i) {
      bits += 0x9E3779B97F4A7C15U;
      const auto row =
          static_cast<Index>(((bits >> 48U) * static_cast<std::uint64_t>(rows)) >> 16U);
      const auto k =
          static_cast<Index>(((bits >> 24U & 0xFFFFU) * static_cast<std::uint64_t>(depth)) >> 16U);
      found += *a.from(row, k).data != 0 ? 1 : 0;
    }
    return found <= samples / 5;
  }

  /// It errs on the safe side if a sum overflows.
  [[gnu::noinline]] static bool is_finite(Matrix<T> b, Index depth, Index columns) {
    Batch<T> sums[4] = {T{0}, T{0}, T{0}, T{0}};
    for (Index k = 0; k < depth; ++k) {
      const T* row = b.from(k, 0).data;
      for (Index j = 0; j < columns; j += 4 * size) {
        // The last run overlaps the one before it.
        const T* run = row + std::min(j, columns - 4 * size);
        for (int v = 0; v < 4; ++v) sums[v] += Batch<T>::load_unaligned(run + v * size);
      }
    }
    const Batch<T> zeros = (sums[0] + sums[1] + sums[2] + sums[3]) * Batch<T>(T{0});
    return xsimd::all(zeros == Batch<T>(T{0}));
  }

  void multiply(const Launch& launch, const Window& block) {
    const Matrix<T> a = matrix_of<T>(launch.arguments[0], row_axis, depth_axis);
    const Matrix<T> b = matrix_of<T>(launch.arguments[1], depth_axis, column_axis);
    const Index depth = launch.extent[depth_axis];
    for (Index k = 0; k < depth; k += panel_depth) {
      list_terms(a.from(block.row, k), block.rows, std::min(panel_depth, depth - k));
      for (Index column = 0; column < block.columns; column += chunk) {
        const Matrix<T> part = b.from(k, block.column + column);
        const bool accumulate = k > 0 && depth <= long_depth;
        for (Index row = 0; row < block.rows; ++row) {
          T* sums = sums_ + row * block.pitch + column;
          if (column + chunk <= block.columns) {
            add_terms<chunk_vectors>(row, part, sums, accumulate, size);
            continue;
          }
          for (Index j = 0; column + j < block.columns; j += size) {
            const Index lanes = std::min(size, block.columns - column - j);
            add_terms<1>(row, part.from(0, j), sums + j, accumulate, lanes);
          }
        }
      }
      for (Index row = 0; depth > long_depth && row < block.rows; ++row) {
        const Index first = row * block.pitch;
        carry_in_double(sums_ + first, totals_ + first, block.columns, k == 0);
      }
    }
  }

  /// Goes through A in the order of its memory.
  [[gnu::noinline]] void list_terms(Matrix<T> a, Index rows, Index depth) {
    const bool by_rows = a.column_stride == 1;
    std::fill_n(counts_, rows, 0);
    for (Index line = 0; line < (by_rows ? rows : depth); ++line) {
      const T* values = (by_rows ? a.from(line, 0) : a.from(0, line)).data;
      const Index length = by_rows ? depth : rows;
      for (Index first = 0; first < length; first += 64) {
        for (std::uint64_t found = nonzeros(values + first, std::min<Index>(64, length - first));
             found != 0; found &= found - 1) {
          const Index at = first + std::countr_zero(found);
          const Index row = by_rows ? line : at;
          terms_[row][counts_[row]++] = {values[at], static_cast<int>(by_rows ? at : line)};
        }
      }
    }
  }

  /// A bit for each of up to 64 values.
  static std::uint64_t nonzeros(const T* values, Index count) {
    std::uint64_t bits = 0;
    Index i = 0;
    for (; i + size <= count; i += size)
      bits |= nonzero_lanes(Batch<T>::load_unaligned(values + i)) << static_cast<unsigned>(i);
    for (; i < count; ++i) bits |= std::uint64_t{values[i] != 0} << static_cast<unsigned>(i);
    return bits;
  }

  /// `lanes` is how many of a single vector there are.
  template <int Vectors>
  [[gnu::flatten]] void add_terms(Index row, Matrix<T> b, T* results, bool accumulate,
                                  Index lanes) const {
    Batch<T> sums[std::size_t{Vectors}];
    for (Batch<T>& sum : sums) sum = Batch<T>(T{0});
    for (const Term& term : Span<Term>{terms_[row], counts_[row]}) {
      const T* right = b.from(term.depth, 0).data;
#pragma GCC unroll 8
      for (int v = 0; v < Vectors; ++v) {
        const Batch<T> factor = Vectors == 1 ? load_first(right, static_cast<int>(lanes))
                                             : Batch<T>::load_unaligned(right + v * size);
        sums[v] = multiply_add(Batch<T>(term.factor), factor, sums[v]);
      }
    }
#pragma GCC unroll 8
    for (int v = 0; v < Vectors; ++v) {
      if (accumulate) sums[v] += Batch<T>::load_aligned(results + v * size);
      sums[v].store_aligned(results + v * size);
    }
  }

  // These lie in a thread's scratch memory, and are not initialized.
  alignas(64) T sums_[block_rows * block_columns];
  double totals_[block_rows * block_columns];
  Term terms_[block_rows][panel_depth + 8];  // The rows must not share cache sets.
  int counts_[block_rows];
};

}  // namespace tenon::detail::inline TENON_DETAIL_ISA
