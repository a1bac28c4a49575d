// Winograd's F(2x2, 3x3), as in Lavin and Gray, "Fast algorithms for convolutional neural networks"
// (2016). A tile of 2 x 2 results takes 16 products, not 36, between transformed operands. Its
// rounding errors are about those of a direct sum, and a NaN reaches only the windows that hold it.
#pragma once

#include <array>
#include <cstddef>
#include <tenon/cpu/patches.hpp>

namespace tenon::detail::inline TENON_DETAIL_ISA {

inline constexpr int winograd_points = 16;

/// The transforms along one axis. Their sizes tell them apart.
template <std::size_t To, class V, std::size_t From>
TENON_DETAIL_SHARED std::array<V, To> transform_line(const std::array<V, From>& x) {
  const V half(typename V::value_type{0.5});
  if constexpr (From == 4 && To == 4) {  // of images
    return {x[0] - x[2], x[1] + x[2], x[2] - x[1], x[1] - x[3]};
  } else if constexpr (From == 3) {  // of weights
    return {x[0], (x[0] + x[2] + x[1]) * half, (x[0] + x[2] - x[1]) * half, x[2]};
  } else if constexpr (To == 2) {  // to results
    return {x[0] + x[1] + x[2], x[1] - x[2] - x[3]};
  } else if constexpr (From == 2) {  // of the results' gradient
    return {x[0], x[0] + x[1], x[0] - x[1], -x[1]};
  } else {  // to the weights' gradient
    return {x[0] + (x[1] + x[2]) * half, (x[1] - x[2]) * half, x[3] + (x[1] + x[2]) * half};
  }
}

/// Applies the transform of these sizes along both axes, from `read(row, column)` to `write(row,
/// column, value)`. All reads come first.
template <class T, std::size_t From, std::size_t To, class Read, class Write>
TENON_DETAIL_SHARED void transform_square(const Read& read, const Write& write) {
  using V = Batch<T>;

  std::array<std::array<V, From>, To> half;
#pragma GCC unroll 4
  for (std::size_t column = 0; column < From; ++column) {
    std::array<V, From> before;
#pragma GCC unroll 4
    for (std::size_t row = 0; row < From; ++row)
      before[row] = read(static_cast<Index>(row), static_cast<Index>(column));
    const std::array<V, To> after = transform_line<To>(before);
#pragma GCC unroll 4
    for (std::size_t row = 0; row < To; ++row) half[row][column] = after[row];
  }
#pragma GCC unroll 4
  for (std::size_t row = 0; row < To; ++row) {
    const std::array<V, To> after = transform_line<To>(half[row]);
#pragma GCC unroll 4
    for (std::size_t column = 0; column < To; ++column)
      write(static_cast<Index>(row), static_cast<Index>(column), after[column]);
  }
}

/// The tiles of a convolution's results. Transformed, a tile is a row of 16 runs of channels.
template <class T>
struct WinogradTiles {
  Index images;
  Index down;
  Index across;

  explicit WinogradTiles(const Patches<T>& patches)
      : images(patches.images.extent[image_axis]),
        down(divide_up(patches.down.results, 2)),
        across(divide_up(patches.across.results, 2)) {}

  /// With few channels or tiles, the transforms cost more than they save.
  static bool suit(const Patches<T>& patches, Index outputs) {
    const auto is_plain = [](const Walk& walk) {
      return walk.taps == 3 && walk.step == 1 && walk.tap_step == 1 && walk.result_spacing == 1 &&
             walk.results > 1;
    };
    return is_plain(patches.down) && is_plain(patches.across) &&
           std::min(patches.channels, outputs) >= 16 && WinogradTiles(patches).count() >= 16;
  }

  /// The time of the better of this method and the direct one, as a share of the latter's.
  static double cost(const Patches<T>& patches, Index outputs) {
    return suit(patches, outputs) ? 0.6 : 1;
  }

  Index count() const { return images * down * across; }

  static constexpr Index run_length(Index channels) { return round_up(channels, vector_size<T>); }
  /// The extra cache line spreads the rows over the cache.
  static constexpr Index pitch(Index channels) {
    return winograd_points * run_length(channels) + line_bytes / Index{sizeof(T)};
  }

  /// Transforms, for each tile, the square of `Size` pixels from {top, left} on. Zeros lie outside.
  template <std::size_t Size>
  [[gnu::noinline, gnu::flatten]] void transform(const Images<T>& source, Index top, Index left,
                                                 Interval tiles, Interval channels, T* to) const {
    alignas(64) static constexpr T zeros[channel_block<T>]{};
    const Index count = channels.end - channels.first;
    const Index length = run_length(count);
    for_each_run(tiles, down, across, [&](const PixelRun& run) {
      for (Index tile = run.columns.first; tile < run.columns.end; ++tile, to += pitch(count)) {
        const T* pixels[Size][Size];
        for (Index row = 0, height = top + 2 * run.height; row < Index{Size}; ++row, ++height) {
          const bool has_row = is_position(height, source.extent[height_axis]);
          const T* first = source.row(run.image, has_row ? height : 0) + channels.first;
          for (Index column = 0, width = left + 2 * tile; column < Index{Size}; ++column, ++width) {
            pixels[row][column] = has_row && is_position(width, source.extent[width_axis])
                                      ? first + width * source.stride[width_axis]
                                      : zeros;
          }
        }
        const auto take = [&, row_start = to](Index channel, const auto& load) {
          const auto read = [&](Index row, Index column) {
            return load(pixels[row][column] + channel);
          };
          const auto write = [&](Index row, Index column, Batch<T> value) {
            value.store_aligned(row_start + (4 * row + column) * length + channel);
          };
          transform_square<T, Size, 4>(read, write);
        };
        Index channel = 0;
        for (; channel + vector_size<T> <= count; channel += vector_size<T>)
          take(channel, [](const T* at) { return Batch<T>::load_unaligned(at); });
        const auto rest = static_cast<int>(count - channel);
        if (rest > 0) take(channel, [&](const T* at) { return load_first(at, rest); });
      }
    });
  }
};

}  // namespace tenon::detail::inline TENON_DETAIL_ISA
