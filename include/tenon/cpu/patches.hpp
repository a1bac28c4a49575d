// The left operand of a convolution as a product: a row for each pixel of the result, and a column
// for each tap and channel. Only a tile of it, which fits in the cache, ever exists.
#pragma once

#include <numeric>
#include <tenon/cpu/gemm.hpp>
#include <tenon/cpu/window.hpp>

namespace tenon::detail::inline TENON_DETAIL_ISA {

/// For each thread.
inline constexpr Index window_scratch_bytes = Index{640} << 10;

/// Along one axis, tap `m` of result `i` reads the position `origin + i * step + m * tap_step`.
struct Walk {
  Index results;
  Index taps;
  Index origin;
  Index step;
  Index tap_step;
  // Which of the launch's results and the weights' taps these are.
  Index first_result = 0;
  Index result_spacing = 1;
  Index first_tap = 0;
  Index tap_spacing = 1;

  static Walk forwards(const Slide& slide, Index windows) {
    return {windows, slide.taps, -slide.padding, slide.stride, slide.dilation};
  }

  /// Going back from windows, the positions of one `phase` of the stride all meet the same taps.
  /// So no time goes on the zeros that a transposed convolution is said to insert.
  static Walk backwards(const Slide& slide, Index positions, Index phase) {
    const Index common = std::gcd(slide.stride, slide.dilation);
    const Index spacing = slide.stride / common;
    const auto distance = [&](Index tap) { return phase + slide.padding - tap * slide.dilation; };
    Index tap = slide.taps - 1;
    while (tap >= 0 && distance(tap) % slide.stride != 0) --tap;
    return {divide_up(positions - phase, slide.stride),
            divide_up(tap + 1, spacing),
            distance(tap) / slide.stride,
            1,
            slide.dilation / common,
            phase,
            slide.stride,
            tap,
            -spacing};
  }
};

/// The columns that belong to one tap.
struct TapRun {
  Index row;  // of the walks' taps
  Index column;
  Index channel;
  Index channels;
  Index done;  // the columns of the earlier runs
};

template <class T>
struct Patches {
  Images<T> images;
  Walk down;
  Walk across;
  Index channels;  // of a group

  Index pixels() const { return images.extent[image_axis] * down.results * across.results; }
  Index depth() const { return down.taps * across.taps * channels; }

  /// The distance between the tile's rows, with room for a vector to overrun the last column. An
  /// odd number of cache lines spreads them over the cache.
  static Index pitch(Index columns) {
    constexpr Index line = 64 / sizeof(T);
    return (divide_up(columns + size - 1, line) | 1) * line;
  }

  template <std::invocable<const TapRun&> Visitor>
  TENON_DETAIL_SHARED void for_each_tap(Interval columns, const Visitor& visit) const {
    if (columns.first == columns.end) return;
    // Taps and channels are laid out as rows and pixels are.
    for_each_run(columns, across.taps, channels, [&](const PixelRun& run) {
      visit(TapRun{run.image, run.height, run.columns.first, run.columns.end - run.columns.first,
                   run.done});
    });
  }

  /// Fills a tile from the channels of `group`.
  [[gnu::noinline, gnu::flatten]] void gather(Index group, Interval some_pixels, Interval depths,
                                              T* tile) const {
    if (depths.first == depths.end) return;
    const Index stride = images.stride[width_axis];
    // Where a row of taps covers consecutive memory, it is copied as one piece.
    const Index joined = across.tap_step == 1 && stride == channels ? across.taps : 1;
    const Index tile_pitch = pitch(depths.end - depths.first);
    for_each_run(depths, across.taps / joined, joined * channels, [&](const PixelRun& piece) {
      const Index top = down.origin + piece.image * down.tap_step;
      const Index left = across.origin + piece.height * across.tap_step;
      const Index count = piece.columns.end - piece.columns.first;
      const Index width = images.extent[width_axis];
      const Interval whole =
          landing({0, across.results}, left, across.step, {0, width - joined + 1});
      for_each_run(some_pixels, down.results, across.results, [&](const PixelRun& run) {
        const Index height = top + run.height * down.step;
        const bool has_row = height >= 0 && height < images.extent[height_axis];
        const T* row = images.row(run.image, has_row ? height : 0) + group * channels;
        T* to = tile + run.done * tile_pitch + piece.done;
        for (Index i = run.columns.first; i < run.columns.end; ++i, to += tile_pitch) {
          const Index position = left + i * across.step;
          if (has_row && i >= whole.first && i < whole.end) {
            copy(row + position * stride + piece.columns.first, to, count);
            continue;
          }
          for (Index k = 0; k < count; k += size) Batch<T>(T{0}).store_unaligned(to + k);
          const Index first = std::max(piece.columns.first, -position * channels);
          const Index end = std::min(piece.columns.end, (width - position) * channels);
          if (!has_row || first >= end) continue;
          copy(row + (position * stride + first), to + (first - piece.columns.first), end - first);
        }
      });
    });
  }

 private:
  static constexpr Index size = vector_size<T>;

  /// Zeros follow up to a whole vector, so pieces must be written from left to right.
  TENON_DETAIL_SHARED static void copy(const T* from, T* to, Index count) {
    Index k = 0;
    for (; k + 4 * size <= count; k += 4 * size) {
#pragma GCC unroll 4
      for (int v = 0; v < 4; ++v)
        Batch<T>::load_unaligned(from + k + v * size).store_unaligned(to + k + v * size);
    }
    for (; k < count; k += size)
      load_first(from + k, static_cast<int>(std::min(size, count - k))).store_unaligned(to + k);
  }
};

/// The right operand of a convolution as a product.
template <class T>
struct Weights {
  const T* data;
  const Index* stride;
  Index groups;
  Index outputs;  // of a group
  bool transposed;

  /// The rows that belong to one tap of the walks.
  Matrix<T> of_tap(const Patches<T>& patches, Index group, Index row, Index column) const {
    const T* first =
        data + (patches.down.first_tap + row * patches.down.tap_spacing) * stride[tap_row_axis] +
        (patches.across.first_tap + column * patches.across.tap_spacing) * stride[tap_column_axis];
    if (transposed) return {first + group * patches.channels, 1, stride[input_axis]};
    return {first + group * outputs, stride[input_axis], 1};
  }
};

/// Shares a convolution among threads. Its results come in `chunks`, for each block of a group's
/// outputs. `task(group, first output, chunks, epilogue, scratch)` takes `most` chunks at most.
template <class T, class Task>
void share_blocks(const Launch& launch, Tile body, const Patches<T>& patches,
                  const Weights<T>& weights, Index chunks, Index most, int threads,
                  std::byte* scratch, const Task& task) {
  const Index blocks = divide_up(weights.outputs, channel_block<T>);
  const double work = static_cast<double>(patches.pixels() * weights.groups * weights.outputs) *
                      static_cast<double>(patches.depth() + 16) / 2;
  share_tasks(threads, weights.groups * blocks * chunks, work,
              [&](Index first, Index last, int thread) {
                RowEpilogue epilogue(launch, body);
                while (first < last) {
                  const Index chunk = first % chunks;
                  const Index count = std::min({last - first, chunks - chunk, most});
                  task(first / chunks / blocks, first / chunks % blocks * channel_block<T>,
                       Interval{chunk, chunk + count}, epilogue,
                       reinterpret_cast<T*>(scratch + thread * window_scratch_bytes));
                  first += count;
                }
              });
}

/// The product of a tile and a block of packed panels.
template <class T>
struct BlockProduct {
  T* panels;
  Index room;  // of each panel, in rows
  Index columns;

  static constexpr Index elements(Index depth, Index width = channel_block<T>) {
    return (depth + vector_size<T>)*round_up(width, panel_width<T>);
  }

  /// Calls `visit` with the offset of each vector of the packed rows.
  template <std::invocable<Index> Visitor>
  void for_each_vector(const Visitor& visit) const {
    for (Index column = 0; column < columns; column += panel_width<T>) {
      for (Index i = 0; i < room * pitch(column); i += vector_size<T>)
        visit(panel(column) - panels + i);
    }
  }

  /// Packs `b` as the rows from `first` on. Later rows must be packed later.
  void pack(Matrix<T> b, Index first, Index rows) const {
    for (Index column = 0; column < columns; column += panel_width<T>) {
      pack_panel(b.from(0, column), rows, width(column), panel(column) + first * pitch(column),
                 pitch(column));
    }
  }

  void multiply(Matrix<T> a, Index rows, Index depth, T* sums, Index sums_pitch,
                bool accumulate) const {
    UpcomingRows none;
    for (Index column = 0; column < columns; column += panel_width<T>) {
      last_panel<T, unknown_extent>(width(column))(
          {a, panel(column), pitch(column), sums + column, sums_pitch, depth, accumulate, &none},
          rows);
    }
  }

 private:
  Index width(Index column) const { return std::min(panel_width<T>, columns - column); }
  Index pitch(Index column) const { return round_up(width(column), vector_size<T>); }
  T* panel(Index column) const { return panels + column * (room + vector_size<T>); }
};

}  // namespace tenon::detail::inline TENON_DETAIL_ISA
