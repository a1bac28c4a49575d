// The left operand of a convolution as a product: a row for each pixel of the result, and a column
// for each tap and channel. Only a tile of it, which fits in the cache, ever exists.
#pragma once

#include <numeric>
#include <tenon/cpu/gemm.hpp>
#include <tenon/cpu/window.hpp>

namespace tenon::detail::inline TENON_DETAIL_ISA {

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
    Index tap = 0;
    while (tap < slide.taps && distance(tap) % slide.stride != 0) ++tap;
    return {divide_up(positions - phase, slide.stride),
            divide_up(slide.taps - tap, spacing),
            distance(tap) / slide.stride,
            1,
            -slide.dilation / common,
            phase,
            slide.stride,
            tap,
            spacing};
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

  /// The distance between the tile's rows. An odd number of cache lines spreads them over the
  /// cache.
  static Index pitch(Index columns) {
    constexpr Index line = 64 / sizeof(T);
    return (divide_up(columns, line) | 1) * line;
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
  [[gnu::noinline]] void gather(Index group, Interval rows, Interval columns, T* tile) const {
    const Index tile_pitch = pitch(columns.end - columns.first);
    for_each_run(rows, down.results, across.results, [&](const PixelRun& run) {
      for_each_tap(columns, [&](const TapRun& tap) {
        const Index height = down.origin + run.height * down.step + tap.row * down.tap_step;
        const Index origin = across.origin + tap.column * across.tap_step;
        const bool has_row = height >= 0 && height < images.extent[height_axis];
        const Interval inside =
            landing(run.columns, origin, across.step, {0, has_row ? images.extent[width_axis] : 0});
        const auto place = [&](Index pixel) {
          return tile + (run.done + pixel - run.columns.first) * tile_pitch + tap.done;
        };
        for (Index i = run.columns.first; i < inside.first; ++i) clear(place(i), tap.channels);
        for (Index i = inside.end; i < run.columns.end; ++i) clear(place(i), tap.channels);
        if (inside.first == inside.end) return;
        const Index stride = images.stride[width_axis];
        const T* from = images.row(run.image, height) +
                        (origin + inside.first * across.step) * stride + group * channels +
                        tap.channel;
        copy(from, stride * across.step, place(inside.first), tile_pitch, inside.end - inside.first,
             tap.channels);
      });
    });
  }

 private:
  static constexpr Index size = vector_size<T>;

  TENON_DETAIL_SHARED static void clear(T* to, Index count) {
    Index i = 0;
    for (; i + size <= count; i += size) Batch<T>(T{0}).store_unaligned(to + i);
    if (i < count) store_first(to + i, Batch<T>(T{0}), static_cast<int>(count - i));
  }

  TENON_DETAIL_SHARED static void copy(const T* from, Index from_pitch, T* to, Index to_pitch,
                                       Index rows, Index count) {
    const auto in_vectors = [=]<int Vectors>(Index column, std::integral_constant<int, Vectors>) {
      for (Index row = 0; row < rows; ++row) {
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) {
          const Index i = column + v * size;
          Batch<T>::load_unaligned(from + row * from_pitch + i)
              .store_unaligned(to + row * to_pitch + i);
        }
      }
    };
    Index column = 0;
    for (; column + 4 * size <= count; column += 4 * size)
      in_vectors(column, std::integral_constant<int, 4>{});
    // The last vector overlaps the one before it.
    for (; column < count && count >= size; column += size)
      in_vectors(std::min(column, count - size), std::integral_constant<int, 1>{});
    for (; column < count; ++column) {
      for (Index row = 0; row < rows; ++row)
        to[row * to_pitch + column] = from[row * from_pitch + column];
    }
  }
};

/// The product of a tile and a block of packed panels.
template <class T>
struct BlockProduct {
  T* panels;
  Index room;  // of each panel, in rows
  Index columns;

  static constexpr Index elements(Index depth) { return (depth + vector_size<T>)*channel_block<T>; }

  /// Packs `b` as the rows from `first` on. Later rows must be packed later.
  void pack(Matrix<T> b, Index first, Index rows) const {
    for (Index column = 0; column < columns; column += panel_width<T>) {
      pack_panel(b.from(0, column), rows, width(column), panel(column) + first * pitch(column),
                 pitch(column));
    }
  }

  /// The rows of `sums` are `channel_block` apart.
  void multiply(Matrix<T> a, Index rows, Index depth, T* sums, bool accumulate) const {
    UpcomingRows none;
    for (Index column = 0; column < columns; column += panel_width<T>) {
      last_panel<T, unknown_extent>(width(column))({a, panel(column), pitch(column), sums + column,
                                                    channel_block<T>, depth, accumulate, &none},
                                                   rows);
    }
  }

 private:
  Index width(Index column) const { return std::min(panel_width<T>, columns - column); }
  Index pitch(Index column) const { return round_up(width(column), vector_size<T>); }
  T* panel(Index column) const { return panels + column * (room + vector_size<T>); }
};

}  // namespace tenon::detail::inline TENON_DETAIL_ISA
