// What convolutions and poolings share.
#pragma once

#include <algorithm>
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
