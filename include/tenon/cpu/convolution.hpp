// The loops of a convolution and of its transpose. A block of the weights is packed, and stays in
// the cache while tiles of patches pass. As in a product, sharing the work changes no sum.
#pragma once

#include <tenon/cpu/patches.hpp>
#include <tenon/cpu/pooling.hpp>

namespace tenon::detail::inline TENON_DETAIL_ISA {

inline constexpr Index window_scratch_bytes = Index{640} << 10;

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
    const Index* weights = launch.shapes[1].extent;
    const Index fine_channels =
        (transposed ? launch.extent : launch.shapes[0].extent)[channel_axis];
    if (weights[input_axis] == 1 && weights[output_axis] == fine_channels && fine_channels > 1) {
      (transposed ? Pooling<Depthwise<true>, T>::run : Pooling<Depthwise<false>, T>::run)(
          launch, body, threads);
      return;
    }
    const Index groups = weights[input_axis] == 0 ? 1 : fine_channels / weights[input_axis];
    const Slides& slides = launch.slides;
    const Index height = launch.extent[height_axis];
    const Index width = launch.extent[width_axis];
    const auto convolve = [&](const Walk& down, const Walk& across) {
      const Patches<T> patches{
          {launch, 0}, down, across, launch.shapes[0].extent[channel_axis] / groups};
      Convolution(launch, patches, groups, transposed).share(body, threads, scratch);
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

  Convolution(const Launch& launch, const Patches<T>& patches, Index groups, bool transposed)
      : launch_(launch),
        patches_(patches),
        groups_(groups),
        outputs_(launch.extent[channel_axis] / groups),
        parts_(std::max(divide_up(patches.depth(), max_depth), Index{1})),
        transposed_(transposed) {}

  /// A task is some tiles of one block of a group's outputs.
  void share(Tile body, int threads, std::byte* scratch) const {
    const Index blocks = divide_up(outputs_, channel_block<T>);
    const Index tiles = divide_up(patches_.pixels(), tile_pixels);
    const double work = static_cast<double>(patches_.pixels() * groups_ * outputs_) *
                        static_cast<double>(patches_.depth() + 16) / 2;
    share_tasks(threads, groups_ * blocks * tiles, work, [&](Index first, Index last, int thread) {
      RowEpilogue epilogue(launch_, body);
      T* memory = reinterpret_cast<T*>(scratch + thread * window_scratch_bytes);
      while (first < last) {
        const Index tile = first % tiles;
        const Index count =
            std::min({last - first, tiles - tile, parts_ == 1 ? tiles : deep_rows / tile_pixels});
        const Interval pixels{tile * tile_pixels,
                              std::min((tile + count) * tile_pixels, patches_.pixels())};
        do_task(first / tiles / blocks, first / tiles % blocks * channel_block<T>, pixels, epilogue,
                memory);
        first += count;
      }
    });
  }

  void pack_weights(const BlockProduct<T>& product, Index group, Index column,
                    Interval depth) const {
    const Index* stride = launch_.arguments[1].stride;
    patches_.for_each_tap(depth, [&](const TapRun& tap) {
      const Index row = patches_.down.first_tap + tap.row * patches_.down.tap_spacing;
      const Index across = patches_.across.first_tap + tap.column * patches_.across.tap_spacing;
      const T* weights = launch_.first<T>(1) + row * stride[tap_row_axis] +
                         across * stride[tap_column_axis] +
                         group * (transposed_ ? patches_.channels : outputs_);
      const Matrix<T> b = transposed_ ? Matrix<T>{weights, 1, stride[input_axis]}
                                      : Matrix<T>{weights, stride[input_axis], 1};
      product.pack(b.from(tap.channel, column), tap.done, tap.channels);
    });
  }

  void do_task(Index group, Index column, Interval pixels, RowEpilogue& epilogue, T* memory) const {
    const Index step = divide_up(patches_.depth(), parts_);
    const BlockProduct<T> product{memory, step, std::min(channel_block<T>, outputs_ - column)};
    T* tile = memory + BlockProduct<T>::elements(step);
    T* all_sums = tile + tile_pixels * Patches<T>::pitch(step);
    for (Index part = 0; part < parts_; ++part) {
      const Interval depth{part * step, std::min((part + 1) * step, patches_.depth())};
      pack_weights(product, group, column, depth);
      for (Index first = pixels.first; first < pixels.end; first += tile_pixels) {
        const Interval rows{first, std::min(first + tile_pixels, pixels.end)};
        T* sums = all_sums + (parts_ == 1 ? 0 : (first - pixels.first) * channel_block<T>);
        patches_.gather(group, rows, depth, tile);
        product.multiply({tile, Patches<T>::pitch(depth.end - depth.first), 1}, rows.end - first,
                         depth.end - depth.first, sums, part > 0);
        if (part + 1 < parts_) continue;
        const Walk& down = patches_.down;
        const Walk& across = patches_.across;
        for_each_run(rows, down.results, across.results, [&](const PixelRun& run) {
          const Window window{
              run.columns.first, run.columns.end - run.columns.first, group * outputs_ + column,
              product.columns,   sums + run.done * channel_block<T>,  channel_block<T>};
          epilogue.run(run.image, down.first_result + run.height * down.result_spacing, window,
                       across.first_result, across.result_spacing);
        });
      }
    }
  }

  const Launch& launch_;
  Patches<T> patches_;
  Index groups_;
  Index outputs_;  // of a group
  Index parts_;    // of the depth
  bool transposed_;
};

}  // namespace tenon::detail::inline TENON_DETAIL_ISA
