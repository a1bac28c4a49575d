// The loops of a reduction. The fused body yields a block at a time, which is folded while it is in
// the cache. Floats are summed a few dozen at a time and then in double, so long sums stay
// accurate.
#pragma once

#include <algorithm>
#include <tenon/cpu/matrix.hpp>
#include <tenon/cpu/outer_axes.hpp>
#include <tenon/cpu/threads.hpp>
#include <tenon/cpu/tile.hpp>
#include <tenon/cpu/transpose.hpp>
#include <tenon/kernel/scalar.hpp>
#include <tenon/ops/arithmetic.hpp>

namespace tenon::detail::inline TENON_DETAIL_ISA {

template <class Op, class T>
class Reduce {
 public:
  /// The body of a reduction with nothing fused into it.
  using Copy = Body<Load<T, 1, Access::unit>, Yield<T, 0>>;

  [[gnu::noinline]] static void run(const Launch& launch, Tile body, bool only_copies, int cost,
                                    int threads) {
    const Reduce reduce(launch, body, only_copies);
    const Index tasks = OuterAxes::count(launch, ~launch.reduced) * reduce.down_ * reduce.across_;
    const double work =
        static_cast<double>(OuterAxes::count(launch) * reduce.rows_ * reduce.columns_) * cost;
    share_tasks(threads, tasks, work, [&](Index first, Index last, int) {
      for (Index task = first; task < last; ++task) reduce.do_task(task);
    });
  }

 private:
  using Combine = typename Op::Combine;
  using Total = std::conditional_t<std::same_as<T, float> && std::same_as<Combine, Add>, double, T>;
  static constexpr Index block_elements = 2048;
  static constexpr Index max_block_columns = 256;
  static constexpr Index max_block_rows = 64;

  Reduce(const Launch& launch, Tile body, bool only_copies)
      : launch_(launch),
        body_(body),
        only_copies_(only_copies),
        rows_(launch.extent[row_axis]),
        columns_(launch.extent[column_axis]),
        along_rows_(has_axis(launch.reduced, row_axis)),
        along_columns_(has_axis(launch.reduced, column_axis)),
        pitch_(std::clamp(round_up(columns_, lane_count), Index{lane_count}, max_block_columns)),
        block_rows_(
            along_rows_ || along_columns_ ? std::min(max_block_rows, block_elements / pitch_) : 1),
        down_(along_rows_ ? 1 : divide_up(rows_, block_rows_)),
        across_(along_columns_ ? 1 : divide_up(columns_, pitch_)) {}

  static Total combine(Total a, Total b) {
    return Combine::template apply<Scalar<Total>>(Scalar<Total>(a), Scalar<Total>(b)).value;
  }

  using V = Lanes<T>;

  /// A vector whose lanes together hold the whole row.
  TENON_DETAIL_SHARED static V fold_lanes(const T* row, Index count) {
    const V identity(Op::template identity<T>);
    const Index whole = count / lane_count * lane_count;
    V partial = identity;
    if (whole < count) {
      static constexpr float ramp[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
      const auto rest = static_cast<int>(count - whole);
      partial = V::select(Lanes<float>::load(ramp) < Lanes<float>(static_cast<float>(rest)),
                          V::load(row + whole, rest), identity);
    }
    for (Index done = 0; done < whole; done += lane_count)
      partial = Combine::template apply<V>(partial, V::load(row + done));
    return partial;
  }

  /// Folds each row into its total, or all into the first.
  void fold_rows(Matrix<T> values, const Window& block, Total* totals) const {
    for (Index first = 0; first < block.rows; first += lane_count) {
      const Index rows = std::min<Index>(lane_count, block.rows - first);
      alignas(64) T partials[lane_count][lane_count];
#pragma GCC unroll 1
      for (Index i = 0; i < rows; ++i)
        fold_lanes(values.from(first + i, 0).data, block.columns).store(partials[i]);
      Total folded[lane_count];
      if (std::same_as<T, float> && rows == lane_count) {
        fold_square(partials, folded);
      } else {
#pragma GCC unroll 1
        for (Index i = 0; i < rows; ++i) folded[i] = fold_vector(partials[i]);
      }
#pragma GCC unroll 1
      for (Index i = 0; i < rows; ++i) {
        Total& total = totals[along_rows_ ? 0 : first + i];
        total = combine(total, folded[i]);
      }
    }
  }

  static Total fold_vector(const T (&lanes)[lane_count]) {
    Total total = lanes[0];
#pragma GCC unroll 1
    for (int i = 1; i < lane_count; ++i) total = combine(total, lanes[i]);
    return total;
  }

  /// `fold_vector` for each row.
  static void fold_square(const T (&rows)[lane_count][lane_count], Total* folded) {
    if constexpr (std::same_as<T, float>) {
      Batch<T> square[lane_count];
#pragma GCC unroll 16
      for (int i = 0; i < lane_count; ++i) square[i] = Batch<T>::load_aligned(rows[i]);
      transpose_square(square);
      const auto widened = [&](int i) {
        V lanes;
        lanes.part[0] = square[i];
        return Lanes<Total>::from(lanes);
      };
      Lanes<Total> totals = widened(0);
#pragma GCC unroll 16
      for (int i = 1; i < lane_count; ++i)
        totals = Combine::template apply<Lanes<Total>>(totals, widened(i));
      totals.store(folded);
    }
  }

  /// Folds the rows of `Vectors` vectors that lie side by side.
  template <std::size_t Vectors>
  static void fold_vectors(Matrix<T> values, Index rows, Index column, Total* totals) {
    const T* row = values.data + column;
    Lanes<T> partial[Vectors];
#pragma GCC unroll 4
    for (std::size_t v = 0; v < Vectors; ++v) partial[v] = Lanes<T>::load(row + v * lane_count);
    for (; rows > 1; --rows) {
      row += values.row_stride;
#pragma GCC unroll 4
      for (std::size_t v = 0; v < Vectors; ++v) {
        partial[v] =
            Combine::template apply<Lanes<T>>(partial[v], Lanes<T>::load(row + v * lane_count));
      }
    }
    using Totals = Lanes<Total>;
    for (std::size_t v = 0; v < Vectors; ++v) {
      Total* total = totals + column + v * lane_count;
      Combine::template apply<Totals>(Totals::load(total), Totals::from(partial[v])).store(total);
    }
  }

  static void fold_columns(Matrix<T> values, const Window& block, Total* totals) {
    // A single vector of floats would wait for each of its sums.
    constexpr Index wide = Index{4} * lane_count;
    Index column = 0;
    if constexpr (std::floating_point<T>) {
      for (; column + wide <= block.columns; column += wide)
        fold_vectors<4>(values, block.rows, column, totals);
    }
    for (; column < block.columns; column += lane_count)
      fold_vectors<1>(values, block.rows, column, totals);
  }

  /// A body that only copies is skipped, unless `fold_columns` would read past a row's end.
  Matrix<T> values_of(const Argument* arguments, const Window& block) const {
    if (only_copies_ && (along_columns_ || block.columns % lane_count == 0))
      return matrix_of<T>(arguments[1], row_axis, column_axis).from(block.row, block.column);
    body_(arguments, block);
    return {static_cast<const T*>(block.exchange), block.pitch, 1};
  }

  /// A task computes one result, or a run of them along the rows or the columns.
  [[gnu::noinline]] void do_task(Index task) const {
    const Index kept = task / across_ / down_;
    const Index first_row = task / across_ % down_ * block_rows_;
    const Index first_column = task % across_ * pitch_;
    const Index end_row = along_rows_ ? rows_ : std::min(rows_, first_row + block_rows_);
    const Index end_column = along_columns_ ? columns_ : std::min(columns_, first_column + pitch_);
    const Index row_results = along_rows_ ? 1 : end_row - first_row;
    const Index results = along_columns_ ? row_results : end_column - first_column;

    alignas(64) T values[block_elements];
    alignas(64) Total totals[max_block_columns];
    std::fill_n(totals, along_columns_ ? results : pitch_, Op::template identity<Total>);
    OuterAxes outer(launch_);
    const Index layers = OuterAxes::count(launch_, launch_.reduced);
    for (Index layer = 0; layer < layers; ++layer) {
      const Argument* arguments = outer.at(kept, layer);
      for (Index row = first_row; row < end_row; row += block_rows_) {
        for (Index column = first_column; column < end_column; column += pitch_) {
          const Window block{row,    std::min(block_rows_, end_row - row),
                             column, std::min(pitch_, end_column - column),
                             values, pitch_};
          const Matrix<T> found = values_of(arguments, block);
          along_columns_ ? fold_rows(found, block, totals) : fold_columns(found, block, totals);
        }
      }
    }

    const Argument& result = outer.at(kept)[0];
    T* first = reinterpret_cast<T*>(result.base) + result.offset +
               first_row * result.stride[row_axis] + first_column * result.stride[column_axis];
    const Index stride = result.stride[along_columns_ ? row_axis : column_axis];
    for (Index i = 0; i < results; ++i) first[i * stride] = static_cast<T>(totals[i]);
  }

  const Launch& launch_;
  Tile body_;
  bool only_copies_;
  Index rows_;
  Index columns_;
  bool along_rows_;
  bool along_columns_;
  Index pitch_;
  Index block_rows_;
  Index down_;    // tasks along the rows
  Index across_;  // tasks along the columns
};

}  // namespace tenon::detail::inline TENON_DETAIL_ISA
