// The loops of a pooling. A part of a row of results stays in the cache while each tap passes over
// it, with vectors along the channels.
#pragma once

#include <tenon/cpu/threads.hpp>
#include <tenon/cpu/window.hpp>
#include <tenon/ops/window.hpp>

namespace tenon::detail::inline TENON_DETAIL_ISA {

template <class Op, class T>
class Pooling {
 public:
  [[gnu::noinline]] static void run(const Launch& launch, Tile body, int threads) {
    const Index* extent = launch.extent;
    const Index rows = extent[image_axis] * extent[height_axis];
    const double work =
        static_cast<double>(rows * extent[width_axis] * extent[channel_axis]) *
        static_cast<double>(4 + launch.slides.height.taps * launch.slides.width.taps);
    const Index across = divide_up(extent[width_axis], block_pixels);
    share_tasks(threads, rows * across, work, [&](Index first, Index last, int) {
      const Pooling pooling(launch);
      RowEpilogue epilogue(launch, body);
      alignas(64) T results[block_pixels * channel_block<T>];
      for (Index task = first; task < last; ++task) {
        const Index column = task % across * block_pixels;
        const PixelRun run{task / across / extent[height_axis],
                           task / across % extent[height_axis],
                           {column, std::min(column + block_pixels, extent[width_axis])},
                           0};
        for (Index channel = 0; channel < extent[channel_axis]; channel += channel_block<T>) {
          const Index channels = std::min(channel_block<T>, extent[channel_axis] - channel);
          const Window window{column,  run.columns.end - column,      channel, channels,
                              results, round_up(channels, lane_count)};
          pooling.compute(run, window);
          epilogue.run(run.image, run.height, window);
        }
      }
    });
  }

 private:
  static constexpr Index block_pixels = 64;
  using V = Lanes<T>;

  explicit Pooling(const Launch& launch) : a_(launch, 0), b_(launch, 1), slides_(launch.slides) {}

  [[gnu::flatten]] void compute(const PixelRun& run, const Window& window) const {
    T* results = static_cast<T*>(window.exchange);
    for (Index i = 0; i < window.rows * window.pitch; i += lane_count)
      V(Op::template first<T>).store(results + i);
    const Slide& down = slides_.height;
    for (Index tap = 0; tap < down.taps; ++tap) {
      const Index shift = tap * down.dilation - down.padding;
      if (Op::spreads && (run.height - shift) % down.stride != 0) continue;
      const Index source =
          Op::spreads ? (run.height - shift) / down.stride : run.height * down.stride + shift;
      if (source < 0 || source >= a_.extent[height_axis]) continue;
      for (Index across = 0; across < slides_.width.taps; ++across)
        take_tap(run, window, source, tap, across);
    }
  }

  void take_tap(const PixelRun& run, const Window& window, Index source_row, Index tap_row,
                Index tap_column) const {
    const Index stride = slides_.width.stride;
    const Index shift = tap_column * slides_.width.dilation - slides_.width.padding;
    const Interval sources{0, a_.extent[width_axis]};
    const Interval windows = Op::spreads ? landing(sources, shift, stride, run.columns)
                                         : landing(run.columns, shift, stride, sources);
    if (windows.first == windows.end) return;
    const Index fine = windows.first * stride + shift;
    const T* a = a_.row(run.image, source_row) +
                 (Op::spreads ? windows.first : fine) * a_.stride[width_axis] + window.column;
    T* result = static_cast<T*>(window.exchange) +
                ((Op::spreads ? fine : windows.first) - window.row) * window.pitch;
    const Index a_step = a_.stride[width_axis] * (Op::spreads ? 1 : stride);
    const Index result_step = window.pitch * (Op::spreads ? stride : 1);
    const Index b_step = Op::second == Beside::windows ? b_.stride[width_axis] : 0;
    const T* b = b_.data + window.column;
    if constexpr (Op::second == Beside::windows) {
      b = b_.row(run.image, Op::spreads ? source_row : run.height) + windows.first * b_step +
          window.column;
    } else if constexpr (Op::second == Beside::taps) {
      b += tap_row * b_.stride[tap_row_axis] + tap_column * b_.stride[tap_column_axis];
    }
    const V tap(static_cast<T>(tap_row * slides_.width.taps + tap_column));
    const Index whole = window.columns / lane_count * lane_count;
    const auto rest = static_cast<int>(window.columns - whole);
    for (Index i = 0, count = windows.end - windows.first; i < count; ++i) {
      const auto take = [=](Index channel, auto... lanes) {
        T* at = result + i * result_step + channel;
        const V second =
            Op::second == Beside::nothing ? tap : V::load(b + i * b_step + channel, lanes...);
        Op::step(V::load(at), V::load(a + i * a_step + channel, lanes...), second, tap).store(at);
      };
      for (Index channel = 0; channel < whole; channel += lane_count) take(channel);
      if (rest > 0) take(whole, rest);
    }
  }

  Images<T> a_;
  Images<T> b_;
  Slides slides_;
};

}  // namespace tenon::detail::inline TENON_DETAIL_ISA
