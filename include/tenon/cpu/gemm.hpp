// The loops of a matrix product. A block of results stays in the cache while the kernels go through
// the depth, and then passes through the epilogue. An element is always summed in the same order,
// so neither the threads nor the operands' layouts change it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <tenon/cpu/epilogue.hpp>
#include <tenon/cpu/gemm_blocking.hpp>
#include <tenon/cpu/gemm_dots.hpp>
#include <tenon/cpu/outer_axes.hpp>
#include <utility>

namespace tenon::detail::inline TENON_DETAIL_ISA {

/// For each thread. Only what is used of it ever becomes resident.
inline constexpr Index gemm_scratch_bytes = Index{12} << 20;

template <class T>
class Gemm {
 public:
  [[gnu::noinline]] static void run(const Launch& launch, Epilogue epilogue, int threads,
                                    std::byte* scratch) {
    if (launch.extent[row_axis] == 0 || launch.extent[column_axis] == 0) return;
    const Plan plan(launch, threads);
    T* const kept = reinterpret_cast<T*>(launch.kept);
    if (plan.source == Source::kept && launch.repeats == 0) keep(launch, kept, threads);
    if (plan.method != Method::tiles || plan.swaps || plan.depth > plan.run ||
        epilogue.home_in(launch.arguments, launch.count) == nullptr) {
      epilogue.home = -1;
    }
    const Index outer = OuterAxes::count(launch);
    const Index down = divide_up(plan.rows, plan.block_rows);
    const Index across = divide_up(plan.columns, plan.block_columns);
    share_tasks(threads, across * outer * down, plan.work, [&](Index first, Index end, int thread) {
      Gemm gemm(plan, epilogue, kept, scratch + thread * gemm_scratch_bytes);
      OuterAxes layers(launch);
      // Tasks in a row share their columns of B.
      for (Index task = first; task < end;) {
        const Argument* arguments = layers.at(task / down % outer);
        const Index column = task / down / outer * plan.block_columns;
        for (Index row = task % down * plan.block_rows; row < plan.rows && task < end;
             row += plan.block_rows, ++task) {
          gemm.do_block(arguments, {row, std::min(plan.block_rows, plan.rows - row), column,
                                    std::min(plan.block_columns, plan.columns - column)});
        }
      }
    });
  }

 private:
  using Plan = Blocking<T>;
  using Sparse = SparseBlock<T>;
  static constexpr Index size = vector_size<T>;
  static constexpr Index line = line_bytes / sizeof(T);

  struct Block {
    Index row;
    Index rows;
    Index column;
    Index columns;

    /// The columns from `first` up to `end` of these.
    Block part(Index first, Index end) const { return {row, rows, column + first, end - first}; }
  };

  static constexpr Index padded(Index count) { return spread_pitch<T>(count); }

  static_assert(round_up(Plan::most_rows, 3 * line) * padded(part_depth) *
                            Index{2 * sizeof(T) + sizeof(double)} +
                        (size * padded(2 * Plan::most_rows) + Plan::most_of_b) * Index{sizeof(T)} <=
                    gemm_scratch_bytes &&
                Plan::most_columns <= part_depth);

  Gemm(const Plan& plan, Epilogue epilogue, T* kept, std::byte* scratch)
      : plan_(plan),
        epilogue_(epilogue),
        kept_(kept),
        pitch_(padded(plan.block_columns)),
        sums_(reinterpret_cast<T*>(scratch)) {
    // The parts lie close together, so that a small product touches few pages.
    const Index tall = round_up(plan.block_rows, 3 * line);
    const Index results = tall * pitch_;
    totals_ = reinterpret_cast<double*>(sums_ + results);
    turned_ = reinterpret_cast<T*>(totals_ + (plan.depth > part_depth ? results : 0));
    left_ = turned_ + (plan.swaps ? size * padded(tall) : 0);
    right_ = left_ + (plan.packs_a ? tall * padded(plan.run) : 0);
  }

  /// Panels of `depth` rows. A lone one is no wider than it must be.
  static Panels<T> panels(T* data, Index depth, Index columns) {
    return {data, std::min(panel_width<T>, round_up(columns, size)),
            round_up(depth, size) * panel_width<T>};
  }

  [[gnu::noinline]] static void keep(const Launch& launch, T* kept, int threads) {
    static_assert(kept_padding % Sparse::width == 0);
    const Matrix<T> b = matrix_of<T>(launch.arguments[1], depth_axis, column_axis);
    const Index columns = launch.extent[column_axis];
    const Index depth = launch.extent[depth_axis];
    const auto pack = [&](Index first, Index end, int) {
      const Index column = first * Sparse::width;
      if (first == end) return;
      pack_panels(b.from(0, column), depth, std::min(end * Sparse::width, columns) - column,
                  panels(kept, depth, columns).from(0, column));
    };
    share_tasks(threads, divide_up(columns, Sparse::width),
                4 * static_cast<double>(columns * depth), pack);
  }

  /// The block's columns of B, from depth `k` on.
  Panels<T> packed_right(const Block& block, Index k, Index depth) const {
    if (plan_.source == Source::kept)
      return panels(kept_, plan_.depth, plan_.columns).from(k, block.column);
    const bool is_cached = plan_.source == Source::cached;
    const Panels<T> to = is_cached ? panels(right_, plan_.depth, plan_.columns).from(k, 0)
                                   : panels(right_, depth, plan_.columns);
    if (!is_cached || is_new_) pack_panels(b_.from(k, block.column), depth, block.columns, to);
    return to;
  }

  /// With each row consecutive.
  Matrix<T> rows_of(Matrix<T> a, Index rows, Index depth) const {
    if (!plan_.packs_a) return a;
    pack_panels(a, rows, depth, Panels<T>::side_by_side(left_, padded(plan_.run)));
    return {left_, padded(plan_.run), 1};
  }

  /// The columns of the block that no Lanes reach past.
  static Index whole_columns(const Block& block) {
    return block.columns % lane_count == 0 ? block.columns
                                           : block.columns / panel_width<T> * panel_width<T>;
  }

  /// Unless `home` is null, the whole columns' sums go there.
  void multiply_tiles(PanelProduct<T> product, const Block& block, Index k, T* home,
                      Index home_pitch) const {
    if (plan_.packs_a) {
      pack_strips(product.a, block.rows, product.depth, left_);
      product.a = {left_, 1, tile_rows};
      product.strip_pitch = tile_rows * product.depth;
    }
    const Index whole = whole_columns(block);
    const Index in_place = plan_.source == Source::in_place ? whole : 0;
    Panels<T> right{};
    if (in_place < block.columns)
      right = packed_right(block.part(in_place, block.columns), k, product.depth);
    for (Index column = 0; column < block.columns; column += panel_width<T>) {
      const bool stays = column < in_place;
      const bool goes_home = home != nullptr && column < whole;
      product.b = stays ? b_.from(k, block.column + column).data : right.at(0, column - in_place);
      product.b_pitch = stays ? b_.row_stride : right.pitch;
      product.c = (goes_home ? home : sums_) + column;
      product.c_pitch = goes_home ? home_pitch : pitch_;
      if (block.rows == 1 && column + row_panels * panel_width<T> <= whole) {
        multiply_lone_row(product, stays ? panel_width<T> : right.stride);
        column += (row_panels - 1) * panel_width<T>;
      } else {
        multiply_panel(product, block.rows, block.columns - column);
      }
    }
  }

  void do_block(const Argument* arguments, const Block& block) {
    const Matrix<T> a = plan_.left(arguments);
    b_ = plan_.right(arguments);
    // The address alone could be that of other columns, in a batch of overlapping views.
    const std::pair columns{b_.from(0, block.column).data, block.columns};
    is_new_ = std::exchange(cached_, columns) != columns;
    T* home = nullptr;
    Index home_pitch = 0;
    if (epilogue_.home >= 0) {
      const Argument& stored = arguments[epilogue_.home];
      home_pitch = stored.stride[row_axis];
      home =
          reinterpret_cast<T*>(stored.base) + stored.offset + block.row * home_pitch + block.column;
    }
    for (Index k = 0; k == 0 || k < plan_.depth; k += plan_.run) {
      const Index depth = std::min(plan_.run, plan_.depth - k);
      const Earlier earlier = k % part_depth == 0 ? Earlier::dropped : Earlier::continued;
      PanelProduct<T> product{a.from(block.row, k), nullptr, 0, sums_, pitch_, depth, earlier};
      if (plan_.method == Method::tiles) {
        multiply_tiles(product, block, k, home, home_pitch);
      } else if (plan_.method == Method::sparse) {
        product.a = rows_of(product.a, block.rows, depth);
        Sparse::multiply(product, packed_right(block, k, depth), block.rows, block.columns);
      } else {
        product.a = rows_of(product.a, block.rows, depth);
        product.b = b_.from(k, block.column).data;
        product.b_pitch = b_.column_stride;
        multiply_dots(product, block.rows, block.columns);
      }
      const bool is_last = k + depth == plan_.depth;
      if (plan_.depth > part_depth && (is_last || (k + depth) % part_depth == 0))
        carry_in_double(block, k < part_depth, is_last);
    }
    const Index at_home = home == nullptr ? 0 : whole_columns(block);
    if (!epilogue_.only_stores) finish(arguments, block.part(0, at_home), home, home_pitch);
    if (plan_.swaps) {
      finish_transposed(arguments, block);
    } else {
      finish(arguments, block.part(at_home, block.columns), sums_ + at_home, pitch_);
    }
  }

  /// Adds a part's sums to those of the earlier parts.
  [[gnu::noinline]] void carry_in_double(const Block& block, bool is_first, bool is_last) const {
    for (Index row = 0; row < block.rows; ++row) {
      T* const sums = sums_ + row * pitch_;
      double* const totals = totals_ + row * pitch_;
      for (Index i = 0, end = block.columns; i < end; i += lane_count) {
        auto total = Lanes<double>::from(Lanes<T>::load(sums + i));
        if (!is_first) total = Lanes<double>::load(totals + i) + total;
        is_last ? Lanes<T>::from(total).store(sums + i) : total.store(totals + i);
      }
    }
  }

  void finish(const Argument* arguments, const Block& block, T* sums, Index pitch) const {
    if (block.columns > 0)
      epilogue_.body(arguments, {block.row, block.rows, block.column, block.columns, sums, pitch});
  }

  void finish_transposed(const Argument* arguments, const Block& block) const {
    if (epilogue_.only_stores && plan_.method == Method::dots) {
      const Argument& stored = arguments[2];
      for (Index row = 0; row < block.rows; ++row) {
        T* to = reinterpret_cast<T*>(stored.base) + stored.offset + block.row + row;
        for (Index i = 0; i < block.columns; ++i)
          to[(block.column + i) * stored.stride[row_axis]] = sums_[row * pitch_ + i];
      }
      return;
    }
    const Index pitch = padded(block.rows);
    for (Index done = 0; done < block.columns; done += size) {
      const Index count = std::min(size, block.columns - done);
      pack_panels<T>({sums_ + done, 1, pitch_}, count, block.rows,
                     Panels<T>::side_by_side(turned_, pitch));
      finish(arguments, {block.column + done, count, block.row, block.rows}, turned_, pitch);
    }
  }

  const Plan& plan_;
  Epilogue epilogue_;
  T* kept_;  // all of B, packed, if that is the plan's source
  Index pitch_;
  T* sums_;
  double* totals_;
  T* turned_;  // a few rows of the results, if the sums are their transpose
  T* left_;
  T* right_;
  Matrix<T> b_{};
  std::pair<const T*, Index> cached_{};  // of B: the first column, and how many
  bool is_new_ = true;                   // The cache has yet to get them.
};

}  // namespace tenon::detail::inline TENON_DETAIL_ISA
