// What convolutions and poolings share.
#pragma once

#include <algorithm>
#include <concepts>
#include <numeric>
#include <tenon/cpu/gemm_panel.hpp>
#include <tenon/cpu/tile.hpp>

namespace tenon::detail::inline TENON_DETAIL_ISA {

/// Channels that a task works on at once.
template <class T>
inline constexpr Index channel_block = 256 / sizeof(T);

struct Interval {
  Index first;
  Index end;
};

/// The `i` among `wanted` for which `origin + i * step` lies in `allowed`.
TENON_DETAIL_SHARED Interval landing(Interval wanted, Index origin, Index step, Interval allowed) {
  const auto first_from = [&](Index position) {
    const Index distance = std::max(position - origin, Index{0});
    return step == 1 ? distance : divide_up(distance, step);
  };
  const Index first = std::clamp(first_from(allowed.first), wanted.first, wanted.end);
  return {first, std::clamp(first_from(allowed.end), first, wanted.end)};
}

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

  /// The taps of result `i` that fall on an axis of this extent.
  Interval taps_within(Index i, Index extent) const {
    return landing({0, taps}, origin + i * step, tap_step, {0, extent});
  }

  /// The results that have all their taps there.
  Interval results_within(Index extent) const {
    return landing({0, results}, origin, step, {0, extent - (taps - 1) * tap_step});
  }

  /// Without the outer taps that meet nothing but padding.
  Walk trimmed(Index extent) const {
    const Interval used = landing({0, taps}, origin, tap_step, {(1 - results) * step, extent});
    Walk walk = *this;
    walk.taps = used.end - used.first;
    walk.origin += used.first * tap_step;
    walk.first_tap += used.first * tap_spacing;
    return walk;
  }
};

/// Calls `visit(down, across)` with the walks that together reach each result of a launch once.
template <std::invocable<const Walk&, const Walk&> Visitor>
void for_each_phase(const Launch& launch, bool backwards, const Visitor& visit) {
  const auto phases = [&](const Slide& slide, int axis) {
    return backwards ? std::min(slide.stride, launch.extent[axis]) : 1;
  };
  const auto walk = [&](const Slide& slide, int axis, Index phase) {
    return backwards ? Walk::backwards(slide, launch.extent[axis], phase)
                     : Walk::forwards(slide, launch.extent[axis]);
  };
  const auto& [height, width] = launch.slides;
  for (Index row = 0; row < phases(height, height_axis); ++row) {
    for (Index column = 0; column < phases(width, width_axis); ++column)
      visit(walk(height, height_axis, row), walk(width, width_axis, column));
  }
}

/// An operand whose channels are consecutive.
template <class T>
struct Images {
  const T* data;
  const Index* stride;
  const Index* extent;

  Images(const Launch& launch, int argument)
      : data(launch.first<T>(argument)),
        stride(launch.arguments[argument].stride),
        extent(launch.shapes[argument].extent) {}

  const T* row(Index image, Index height) const {
    return data + image * stride[image_axis] + height * stride[height_axis];
  }

  Index pixels() const { return extent[image_axis] * extent[height_axis] * extent[width_axis]; }

  /// Whether all pixels are the same distance apart, from row to row and image to image.
  bool is_even() const {
    const Index row_size = extent[width_axis] * stride[width_axis];
    return (extent[height_axis] == 1 || stride[height_axis] == row_size) &&
           (extent[image_axis] == 1 || stride[image_axis] == extent[height_axis] * row_size);
  }
};

/// Consecutive pixels of one row of one image.
struct PixelRun {
  Index image;
  Index height;
  Interval columns;
  Index done;  // the pixels of the earlier runs
};

/// Calls `visit` for the runs of `pixels`, which count through images of this size.
template <std::invocable<const PixelRun&> Visitor>
TENON_DETAIL_SHARED void for_each_run(Interval pixels, Index height, Index width,
                                      const Visitor& visit) {
  const Index row = pixels.first / width;
  PixelRun run{row / height, row % height, {pixels.first % width, 0}, 0};
  while (run.done < pixels.end - pixels.first) {
    run.columns.end = std::min(width, run.columns.first + pixels.end - pixels.first - run.done);
    visit(run);
    run.done += run.columns.end - run.columns.first;
    run.columns.first = 0;
    if (++run.height == height) run.height = 0, ++run.image;
  }
}

/// Calls `visit<vectors>(first channel)` for the channels, a few vectors at a time, so that no one
/// waits for its own last result. Calls for a single vector also pass the count of its lanes.
template <class Visitor>
TENON_DETAIL_SHARED void for_each_vectors(Index channels, const Visitor& visit) {
  // With four vectors of AVX-512, the 32 channels that many layers have would all be left over.
  constexpr int vectors = std::min(4, 32 / lane_count);
  Index channel = 0;
  for (; channel + Index{vectors} * lane_count <= channels; channel += Index{vectors} * lane_count)
    visit.template operator()<vectors>(channel);
#pragma GCC unroll 1
  for (; channel < channels; channel += lane_count) {
    const auto lanes = static_cast<int>(std::min<Index>(lane_count, channels - channel));
    visit.template operator()<1>(channel, lanes);
  }
}

/// Results in registers: a few vectors of channels for each of a few pixels.
template <class T, int Pixels, int Vectors>
struct LaneBlock {
  Lanes<T> held[std::size_t{Pixels}][std::size_t{Vectors}];

  /// Calls `visit(lanes, pixel, first channel)` for each vector.
  template <std::invocable<Lanes<T>&, Index, Index> Visitor>
  TENON_DETAIL_SHARED void for_each(const Visitor& visit) {
#pragma GCC unroll 4
    for (Index v = 0; v < Vectors; ++v) {
#pragma GCC unroll 4
      for (Index pixel = 0; pixel < Pixels; ++pixel) visit(held[pixel][v], pixel, v * lane_count);
    }
  }
};

/// The epilogue of a launch whose result is [image, height, width, channel], a row at a time.
class RowEpilogue {
 public:
  RowEpilogue(const Launch& launch, Tile body) : launch_(launch), body_(body) {
    std::copy_n(launch.arguments, launch.count, moved_);
  }

  /// The window's rows count the pixels `spacing` apart from `first_column` on.
  void run(Index image, Index height, const Window& window, Index first_column = 0,
           Index spacing = 1) {
    for (int k = 2; k < launch_.count; ++k) {
      const Argument& whole = launch_.arguments[k];
      moved_[k].offset = whole.offset + image * whole.stride[image_axis] +
                         height * whole.stride[height_axis] +
                         first_column * whole.stride[width_axis];
      moved_[k].stride[width_axis] = spacing * whole.stride[width_axis];
    }
    body_(moved_, window);
  }

 private:
  const Launch& launch_;
  Tile body_;
  Argument moved_[max_arguments];
};

}  // namespace tenon::detail::inline TENON_DETAIL_ISA
