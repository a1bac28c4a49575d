// The loops of a convolution and of its transpose. A block of the weights is packed, and stays in
// the cache while tiles of patches pass. As in a product, sharing the work changes no sum.
#pragma once

#include <tenon/cpu/pooling.hpp>
#include <tenon/cpu/winograd.hpp>

namespace tenon::detail::inline TENON_DETAIL_ISA {

/// A convolution whose groups have one channel is no product, but a pooling with weights.
template <bool Spreads>
struct Depthwise : PoolingOp {
  static constexpr bool spreads = Spreads;
  static constexpr Beside second = Beside::taps;

  template <class V>
  TENON_DETAIL_SHARED static V step(V result, V a, V weight, V) {
    return result + a * weight;
  }
};

template <class T>
class Convolution {
 public:
  [[gnu::noinline]] static void run(const Launch& launch, Tile body, bool transposed, int threads,
                                    std::byte* scratch) {
    const Index* sizes = launch.shapes[1].extent;
    const Index fine_channels =
        (transposed ? launch.extent : launch.shapes[0].extent)[channel_axis];
    if (sizes[input_axis] == 1 && sizes[output_axis] == fine_channels && fine_channels > 1) {
      (transposed ? Pooling<Depthwise<true>, T>::run : Pooling<Depthwise<false>, T>::run)(
          launch, body, threads);
      return;
    }
    const Index groups = sizes[input_axis] == 0 ? 1 : fine_channels / sizes[input_axis];
    const Weights<T> weights{launch.first<T>(1), launch.arguments[1].stride, groups,
                             launch.extent[channel_axis] / groups, transposed};
    const Slides& slides = launch.slides;
    const Index height = launch.extent[height_axis];
    const Index width = launch.extent[width_axis];
    const auto convolve = [&](const Walk& down, const Walk& across) {
      const Patches<T> patches{
          {launch, 0}, down, across, launch.shapes[0].extent[channel_axis] / groups};
      if (WinogradTiles<T>::suit(patches, weights.outputs)) {
        WinogradConvolution<T>(launch, patches, weights).run(body, threads, scratch);
      } else {
        Convolution(patches, weights).share(launch, body, threads, scratch);
      }
    };
    if (!transposed)
      convolve(Walk::forwards(slides.height, height), Walk::forwards(slides.width, width));
    for (Index row = 0; transposed && row < std::min(slides.height.stride, height); ++row) {
      for (Index column = 0; column < std::min(slides.width.stride, width); ++column) {
        convolve(Walk::backwards(slides.height, height, row),
                 Walk::backwards(slides.width, width, column));
      }
    }
  }

 private:
  static constexpr Index max_depth = 640;
  static constexpr Index tile_pixels = 48;
  static constexpr Index tile_elements = tile_pixels * (max_depth + 48);
  static_assert((BlockProduct<T>::elements(max_depth) + tile_elements +
                 deep_rows * channel_block<T>)*sizeof(T) <= window_scratch_bytes);

  Convolution(const Patches<T>& patches, const Weights<T>& weights)
      : patches_(patches),
        weights_(weights),
        parts_(std::max(divide_up(patches.depth(), max_depth), Index{1})) {}

  void share(const Launch& launch, Tile body, int threads, std::byte* scratch) const {
    const Index tiles = divide_up(patches_.pixels(), tile_pixels);
    share_blocks(
        launch, body, patches_, weights_, tiles, parts_ == 1 ? tiles : deep_rows / tile_pixels,
        threads, scratch,
        [&](Index group, Index column, Interval some, RowEpilogue& epilogue, T* memory) {
          do_task(group, column,
                  {some.first * tile_pixels, std::min(some.end * tile_pixels, patches_.pixels())},
                  epilogue, memory);
        });
  }

  void do_task(Index group, Index column, Interval pixels, RowEpilogue& epilogue, T* memory) const {
    const Index step = divide_up(patches_.depth(), parts_);
    const BlockProduct<T> product{memory, step,
                                  std::min(channel_block<T>, weights_.outputs - column)};
    T* tile = memory + BlockProduct<T>::elements(step);
    T* all_sums = tile + tile_pixels * Patches<T>::pitch(step);
    for (Index part = 0; part < parts_; ++part) {
      const Interval depth{part * step, std::min((part + 1) * step, patches_.depth())};
      patches_.for_each_tap(depth, [&](const TapRun& tap) {
        product.pack(
            weights_.of_tap(patches_, group, tap.row, tap.column).from(tap.channel, column),
            tap.done, tap.channels);
      });
      for (Index first = pixels.first; first < pixels.end; first += tile_pixels) {
        const Interval rows{first, std::min(first + tile_pixels, pixels.end)};
        T* sums = all_sums + (parts_ == 1 ? 0 : (first - pixels.first) * channel_block<T>);
        patches_.gather(group, rows, depth, tile);
        product.multiply({tile, Patches<T>::pitch(depth.end - depth.first), 1}, rows.end - first,
                         depth.end - depth.first, sums, channel_block<T>, part > 0);
        if (part + 1 < parts_) continue;
        const Walk& down = patches_.down;
        const Walk& across = patches_.across;
        for_each_run(rows, down.results, across.results, [&](const PixelRun& run) {
          const Window window{run.columns.first,
                              run.columns.end - run.columns.first,
                              group * weights_.outputs + column,
                              product.columns,
                              sums + run.done * channel_block<T>,
                              channel_block<T>};
          epilogue.run(run.image, down.first_result + run.height * down.result_spacing, window,
                       across.first_result, across.result_spacing);
        });
      }
    }
  }

  const Patches<T>& patches_;
  const Weights<T>& weights_;
  Index parts_;  // of the depth
};

}  // namespace tenon::detail::inline TENON_DETAIL_ISA
