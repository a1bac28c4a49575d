// Reaches a part of a convolution's patches with as little copying as their shape allows. Without
// padding they are read in place. With it, neighbours along a row share the pixels that they can.
#pragma once

#include <algorithm>
#include <numeric>
#include <tenon/cpu/patches.hpp>

namespace tenon::detail::inline TENON_DETAIL_ISA {

/// From the one that copies least to the one that copies most.
enum class Way : std::uint8_t {
  in_place,
  lines,    ///< a line of padded pixels for each row of taps
  patches,  ///< an aligned row of memory for each pixel
};

template <class T, Index MostPixels, Index MostDepth>
class PatchTile {
  static constexpr Index size = vector_size<T>;
  /// A longer row of taps has so many channels that copying it for each pixel costs little.
  static constexpr Index longest_shared = 256;

 public:
  /// The memory that it needs. Lines may reach beyond the depths at both ends, and each is padded.
  static constexpr Index elements = MostPixels * (MostDepth + 2 * longest_shared) +
                                    (MostDepth + 2) * 3 * line_bytes / Index{sizeof(T)};

  /// For the columns `depths`, of the channels of `group`. It copies at least as `least` does.
  [[gnu::noinline]] PatchTile(const Patches<T>& patches, Index group, Interval depths, Way least,
                              T* memory)
      : patches_(patches),
        depths_(depths),
        first_channel_(group * patches.channels),
        stride_(patches.images.stride[width_axis]),
        memory_(memory) {
    const Walk& down = patches.down;
    const Walk& across = patches.across;
    const Images<T>& images = patches.images;
    const auto is_inside = [](const Walk& walk, Index extent) {
      const Interval inside = walk.results_within(extent);
      return inside.end - inside.first == walk.results;
    };
    const bool is_joined = across.tap_step == 1 && stride_ == patches.channels;
    const Index row_of_taps = across.taps * patches.channels;
    joined_ = is_joined ? across.taps : 1;
    if (least == Way::in_place && is_inside(down, images.extent[height_axis]) &&
        is_inside(across, images.extent[width_axis])) {
      way_ = Way::in_place;
    } else if (least <= Way::lines && is_joined && across.step <= across.taps &&
               row_of_taps <= longest_shared) {
      way_ = Way::lines;
      const Index runs = std::min(MostPixels, MostPixels / std::max(across.results, Index{1}) + 2);
      pitch_ = spread((MostPixels * across.step + runs * (across.taps - across.step)) * stride_);
    } else {
      pitch_ = spread(depths.end - depths.first);
    }
    if (is_joined && down.taps == 1) {  // In any way, the whole patch is consecutive.
      const Index first = way_ == Way::patches ? 0 : depths.first;
      std::iota(depth_offsets_, depth_offsets_ + (depths.end - depths.first), first);
      return;
    }
    patches.for_each_tap(depths, [&](const TapRun& tap) {
      Index first = tap.done;
      if (way_ == Way::in_place) {
        first = tap.row * down.tap_step * images.stride[height_axis] +
                tap.column * across.tap_step * stride_ + tap.channel;
      } else if (way_ == Way::lines) {
        first =
            (tap.row - depths.first / row_of_taps) * pitch_ + tap.column * stride_ + tap.channel;
      }
      for (Index i = 0; i < tap.channels; ++i) depth_offsets_[tap.done + i] = first + i;
    });
  }

  /// The rows of these pixels. They last until the next call.
  [[gnu::noinline, gnu::flatten]] Tabled<T> of(Interval pixels) {
    const Walk& down = patches_.down;
    const Walk& across = patches_.across;
    const Images<T>& images = patches_.images;
    const bool is_empty = depths_.first == depths_.end;
    Index used = 0;  // of each line
    for_each_run(pixels, down.results, across.results, [&](const PixelRun& run) {
      const Index count = run.columns.end - run.columns.first;
      const Index top = down.origin + run.height * down.step;
      const Index left = across.origin + run.columns.first * across.step;
      Index first = is_empty ? 0 : run.done * pitch_;
      Index step = is_empty ? 0 : pitch_;
      if (!is_empty && way_ == Way::in_place) {
        first = images.row(run.image, top) - images.data + left * stride_ + first_channel_;
        step = across.step * stride_;
      } else if (!is_empty && way_ == Way::lines) {
        first = used;
        step = across.step * stride_;
        const Index length = (count - 1) * step + across.taps * stride_;
        copy_lines(run.image, top, left, length, memory_ + used);
        used += length;
      } else if (!is_empty) {
        copy_patches(run.image, top, left, count, memory_ + first);
      }
      for (Index i = 0; i < count; ++i) pixel_offsets_[run.done + i] = first + i * step;
    });
    return {way_ == Way::in_place ? images.data : memory_, pixel_offsets_, depth_offsets_};
  }

 private:
  /// With room for a vector to overrun the end.
  static Index spread(Index length) { return spread_pitch<T>(length + size - 1); }

  /// Zeros follow up to a whole vector, so pieces must be written from left to right.
  TENON_DETAIL_SHARED static void copy(const T* from, T* to, Index count) {
    Index k = 0;
    for (; k + 2 * size <= count; k += 2 * size) {
      Batch<T>::load_unaligned(from + k).store_unaligned(to + k);
      Batch<T>::load_unaligned(from + k + size).store_unaligned(to + k + size);
    }
#pragma GCC unroll 1
    for (; k < count; k += size)
      load_first(from + k, static_cast<int>(std::min(size, count - k))).store_unaligned(to + k);
  }

  /// Some of the elements from a pixel on, with zeros for those outside the image.
  [[gnu::noinline]] void copy_padded(Index image, Index height, Index position, Interval wanted,
                                     T* to) const {
    const Images<T>& images = patches_.images;
    const Index first = std::max(wanted.first, -position * patches_.channels);
    Index end = std::min(wanted.end, (images.extent[width_axis] - position) * patches_.channels);
    const auto clear = [&](Index from, Index until) {
      for (Index k = from; k < until; k += size)
        in_register(Batch<T>(T{0})).store_unaligned(to + (k - wanted.first));
    };
    if (first < end && is_position(height, images.extent[height_axis])) {
      clear(wanted.first, first);
      copy(images.row(image, height) + (first_channel_ + position * stride_ + first),
           to + (first - wanted.first), end - first);
    } else {
      end = wanted.first;
    }
    clear(end, wanted.end);
  }

  void copy_lines(Index image, Index top, Index left, Index length, T* to) const {
    const Index row_of_taps = patches_.across.taps * stride_;
    for (Index row = depths_.first / row_of_taps; row * row_of_taps < depths_.end;
         ++row, to += pitch_) {
      copy_padded(image, top + row * patches_.down.tap_step, left, {0, length}, to);
    }
  }

  /// Where a row of taps covers consecutive memory, it is copied as one piece.
  void copy_patches(Index image, Index top, Index left, Index count, T* tile) const {
    const Walk& across = patches_.across;
    const Images<T>& images = patches_.images;
    const Index last_whole = images.extent[width_axis] - joined_;
    for_each_run(depths_, across.taps / joined_, joined_ * patches_.channels,
                 [&](const PixelRun& piece) {
                   const Index height = top + piece.image * patches_.down.tap_step;
                   const bool has_row = is_position(height, images.extent[height_axis]);
                   const T* row = images.row(image, has_row ? height : 0) + first_channel_;
                   Index position = left + piece.height * across.tap_step;
                   for (Index i = 0; i < count; ++i, position += across.step) {
                     T* to = tile + i * pitch_ + piece.done;
                     if (has_row && position >= 0 && position <= last_whole) {
                       copy(row + position * stride_ + piece.columns.first, to,
                            piece.columns.end - piece.columns.first);
                     } else {
                       copy_padded(image, height, position, piece.columns, to);
                     }
                   }
                 });
  }

  const Patches<T>& patches_;
  Interval depths_;
  Index first_channel_;
  Index stride_;  // of the images' pixels
  T* memory_;
  Way way_ = Way::patches;
  Index joined_;     // taps that are copied together
  Index pitch_ = 0;  // of the lines, or of the patches
  Index pixel_offsets_[std::size_t{MostPixels}];
  Index depth_offsets_[std::size_t{MostDepth}];
};

}  // namespace tenon::detail::inline TENON_DETAIL_ISA
