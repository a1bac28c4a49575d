// How a matrix product is computed: by which kernel, which way round, and in what blocks.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <tenon/cpu/gemm_sparse.hpp>
#include <tenon/cpu/outer_axes.hpp>
#include <tenon/cpu/threads.hpp>
#include <utility>

namespace tenon::detail::inline TENON_DETAIL_ISA {

/// A product is summed in parts of this depth, whose sums are added up in double.
inline constexpr Index part_depth = 1024;

enum class Method : std::uint8_t { tiles, sparse, dots };

/// Where the kernels find B.
enum class Source : std::uint8_t {
  in_place,
  fresh,   ///< packed for each block of rows
  cached,  ///< packed by a thread's first block of rows, for the others
  kept,    ///< packed by the first step of the loop
};

template <class T>
struct Blocking {
  // What a thread has room for.
  static constexpr Index most_rows = SparseBlock<T>::most_rows;
  static constexpr Index most_columns = 1024;
  static constexpr Index most_of_b = (Index{4} << 20) / sizeof(T);

  /// Whether C's transpose is computed, from B's and A's. All else speaks of that product then.
  bool swaps = false;
  Method method = Method::tiles;
  Source source = Source::fresh;
  bool packs_a = false;
  Index rows;
  Index columns;
  Index depth;
  Index block_rows = 0;
  Index block_columns = 0;
  Index run = part_depth;  // the depth that a kernel takes at once
  double work;

  [[gnu::noinline]] Blocking(const Launch& launch, int threads)
      : rows(launch.extent[row_axis]),
        columns(launch.extent[column_axis]),
        depth(launch.extent[depth_axis]),
        work(static_cast<double>(OuterAxes::count(launch) * rows * columns) *
             static_cast<double>(depth + 16) / 2) {
    choose_method(left(launch.arguments), right(launch.arguments), launch.kept != nullptr);
    // Only the first step packs, so all steps must agree on this: no data may decide it.
    const bool is_kept = launch.kept != nullptr && !swaps;
    const Matrix<T> a = left(launch.arguments);
    const Matrix<T> b = right(launch.arguments);
    if (method == Method::tiles) {
      size_tiles(a, b, is_kept);
    } else {
      packs_a = a.column_stride != 1;
      source = method == Method::dots ? Source::in_place : Source::cached;
      run = method == Method::dots ? part_depth : Sparse::depth;
      block_rows = most_rows;
      // The sums are to stay in L2, but A is packed anew for each block.
      block_columns = packs_a ? most_columns : most_columns / 2;
    }
    if (is_kept) source = Source::kept;
    even_out(work < parallel_work || OuterAxes::count(launch) % threads == 0 ? 1 : threads);
  }

  Matrix<T> left(const Argument* arguments) const {
    return matrix_of<T>(arguments[swaps ? 1 : 0], swaps ? column_axis : row_axis, depth_axis);
  }
  Matrix<T> right(const Argument* arguments) const {
    return matrix_of<T>(arguments[swaps ? 0 : 1], depth_axis, swaps ? row_axis : column_axis);
  }

  /// Blocks and the rows of their sums are a multiple of this wide.
  Index unit() const { return method == Method::sparse ? Sparse::width : panel_width<T>; }

 private:
  using Sparse = SparseBlock<T>;
  static constexpr Index size = vector_size<T>;
  static constexpr Index dot_rows = 2;
  /// Packing B would cost more than it saves for so few.
  static constexpr Index few_rows = 12;
  /// Bytes of B that any processor keeps in that cache, beside the rest.
  static constexpr Index in_l1 = Index{16} << 10;
  static constexpr Index in_l2 = Index{128} << 10;
  /// Sampling a smaller product would cost more than it can save.
  static constexpr double least_sparse_work = 1 << 16;

  void swap() {
    swaps = true;
    std::swap(rows, columns);
  }

  /// The time of the sparse kernel, as a share of the dense one's, if `a` is its left operand.
  double cost_if_sparse(Matrix<T> a, Index down, Index across) const {
    if (down < 16 || depth < 32 || across < Sparse::width * 3 / 4) return 1;
    const double piece = sparse_cost(sampled_density(a, down, depth));
    const auto rest = static_cast<double>(across % Sparse::width);
    const auto wide = static_cast<double>(across);
    // In columns' worth of time: finding the zeros, and perhaps transposing A.
    const double of_a = a.column_stride == 1 ? 6 : 14;
    const double of_b = 2 / static_cast<double>(down);
    return of_b + (of_a + (wide - rest) * piece + std::min(rest, piece * Sparse::width)) / wide;
  }

  void choose_if_sparse(Matrix<T> a, Matrix<T> b, bool can_keep) {
    const double as_it_is = std::min(cost_if_sparse(a, rows, columns), 1.0);
    if (as_it_is < 1) method = Method::sparse;
    if (can_keep) return;  // If a loop's first step swapped, the others would find B unpacked.
    if (as_it_is < 0.3) return;
    const double transposing =
        (a.row_stride == 1 ? 0 : 8) / static_cast<double>(columns) + 8 / static_cast<double>(depth);
    if (cost_if_sparse(b.transposed(), columns, rows) + transposing >= as_it_is) return;
    method = Method::sparse;
    swap();
  }

  /// No choice changes the order of a sum.
  void choose_method(Matrix<T> a, Matrix<T> b, bool can_keep) {
    const bool is_deep = depth >= 2 * size;
    if (columns <= dot_rows && is_deep && a.column_stride == 1) {
      method = Method::dots;
      swap();
    } else if (rows <= dot_rows && is_deep && b.row_stride == 1 && !can_keep) {
      method = Method::dots;
    } else if (columns <= panel_width<T> * 3 / 4 && rows >= 2 * panel_width<T> &&
               a.row_stride == 1) {
      swap();  // Vectors along the columns would be half empty.
    } else if (work >= least_sparse_work && depth > 0) {
      choose_if_sparse(a, b, can_keep);
    }
  }

  void size_tiles(Matrix<T> a, Matrix<T> b, bool is_kept) {
    const Index b_bytes = depth * std::abs(b.row_stride) * Index{sizeof(T)};
    const bool stays = !is_kept && b.column_stride == 1 &&
                       (rows <= few_rows || (b_bytes <= in_l1 && columns % size == 0));
    source = stays ? Source::in_place : Source::cached;
    // Read in place, a transposed A takes a cache line for each step of depth, for each panel.
    packs_a = a.row_stride == 1 && std::abs(a.column_stride) * Index{sizeof(T)} > line_bytes &&
              columns > 64 && depth >= 32;
    if (packs_a) run = 256;
    // A large B is read as a few streams along its rows.
    if (stays && b_bytes > in_l2 && columns > 4 * panel_width<T>) run = 16;
    block_columns = most_columns;
    if (rows <= 72 && !stays) {
      // A single block uses each panel once, so it had best be packed just before.
      block_rows = rows;
      if (!is_kept) block_columns = packs_a ? 256 : 2 * panel_width<T>;
    } else if (packs_a || depth <= 16) {
      block_rows = 96;
    } else {
      // After a shallow product the epilogue counts, so its sums are to stay in L1.
      block_rows = depth <= 128 && columns > 128 ? 12 : 72;
    }
  }

  /// Makes the blocks equal, and their number a multiple of the threads.
  void even_out(int threads) {
    if (source == Source::cached) {
      const Index fitting = most_of_b / round_up(depth + 1, size) / unit() * unit();
      if (fitting >= std::min(columns, Index{64})) {
        block_columns = std::min(block_columns, fitting);
      } else {
        source = Source::fresh;
        block_columns = std::min(block_columns, Index{256});
      }
    }
    Index across = divide_up(columns, block_columns);
    Index down = divide_up(rows, block_rows);
    // Threads that share columns each pack them, and those that share rows each read them.
    if (rows <= 2 * columns && columns >= 4 * unit() * threads) {
      across = round_up(across, threads);
    } else if (across * down % threads != 0 && across * down < Index{16} * threads) {
      Index& split = rows > 2 * columns || columns < unit() * threads ? down : across;
      split = round_up(split, threads);
    }
    block_columns = round_up(divide_up(columns, across), unit());
    block_rows = round_up(divide_up(rows, down), method == Method::sparse ? size : tile_rows);
    if (source == Source::cached && block_rows >= rows) source = Source::fresh;
  }
};

}  // namespace tenon::detail::inline TENON_DETAIL_ISA
