// The loops of a pooling. A pixel's results stay in registers while its taps pass, with vectors
// along the channels.
#pragma once

#include <tenon/core/list.hpp>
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
      if (first == last) return;
      const Pooling pooling(launch);
      RowEpilogue epilogue(launch, body);
      alignas(64) T results[block_pixels * channel_block<T>];
      for_each_run({first, last}, extent[height_axis], across, [&](const PixelRun& blocks) {
        for (Index block = blocks.columns.first; block < blocks.columns.end; ++block) {
          const Index column = block * block_pixels;
          for (Index channel = 0; channel < extent[channel_axis]; channel += channel_block<T>) {
            const Index channels = std::min(channel_block<T>, extent[channel_axis] - channel);
            const Window window{column,  std::min(block_pixels, extent[width_axis] - column),
                                channel, channels,
                                results, round_up(channels, lane_count)};
            pooling.compute(blocks.image, blocks.height, window);
            epilogue.run(blocks.image, blocks.height, window);
          }
        }
      });
    });
  }

 private:
  static constexpr Index block_pixels = 64;
  static constexpr int most_taps = 16;
  /// A walk takes several divisions to find, so those of the first phases are kept.
  static constexpr Index known_phases = 4;
  using V = Lanes<T>;

  /// Where a tap of a result lies, from where that result's first would.
  struct Tap {
    Index a;
    Index b;
    T number;
  };

  /// Results, an equal distance apart, that have the same taps.
  struct Series {
    const T* a;
    const T* b;
    T* results;
    Index count;
    Index a_step;
    Index b_step;
    Index result_step;
    Index channels;
  };

  explicit Pooling(const Launch& launch)
      : a_(launch, 0), b_(launch, 1), slides_(launch.slides), extent_(launch.extent) {
    for (Index phase = 0; phase < (Op::spreads ? known_phases : 1); ++phase) {
      downs_[phase] = new_walk(slides_.height, height_axis, phase);
      acrosses_[phase] = new_walk(slides_.width, width_axis, phase);
    }
  }

  [[gnu::noinline]] Walk new_walk(const Slide& slide, int axis, Index phase) const {
    return Op::spreads ? Walk::backwards(slide, extent_[axis], phase)
                       : Walk::forwards(slide, extent_[axis]);
  }

  void compute(Index image, Index height, const Window& window) const {
    const Index phases = Op::spreads ? slides_.width.stride : 1;
    const Index row_phase = Op::spreads ? height % slides_.height.stride : 0;
    const Walk down = row_phase < known_phases ? downs_[row_phase]
                                               : new_walk(slides_.height, height_axis, row_phase);
    const Index row = Op::spreads ? height / slides_.height.stride : height;
    for (Index phase = 0; phase < std::min(phases, extent_[width_axis]); ++phase) {
      const Walk across =
          phase < known_phases ? acrosses_[phase] : new_walk(slides_.width, width_axis, phase);
      const Interval wanted =
          landing({0, across.results}, phase, phases, {window.row, window.row + window.rows});
      const Interval inner = across.results_within(a_.extent[width_axis]);
      for (Index i = wanted.first, count = 0; i < wanted.end; i += count) {
        count = i >= inner.first && i < inner.end ? std::min(inner.end, wanted.end) - i : 1;
        const bool follows_windows = Op::second == Beside::windows;
        const Index b_step = follows_windows ? b_.stride[width_axis] : 0;
        const Series series{
            a_.row(image, 0) + window.column,
            (follows_windows ? b_.row(image, Op::spreads ? 0 : height) : b_.data) + window.column,
            static_cast<T*>(window.exchange) + (phase + i * phases - window.row) * window.pitch,
            count,
            across.step * a_.stride[width_axis],
            b_step,
            phases * window.pitch,
            window.columns};
        take_taps(series, down, row, across, i);
      }
    }
  }

  /// The series begins with the result {row, column} of the walks.
  void take_taps(const Series& series, const Walk& down, Index row, const Walk& across,
                 Index column) const {
    const Interval rows = down.taps_within(row, a_.extent[height_axis]);
    const Interval columns = across.taps_within(column, a_.extent[width_axis]);
    Tap taps[most_taps];
    int count = 0;
    bool is_first = true;
    for (Index m = rows.first; m < rows.end; ++m) {
      for (Index n = columns.first; n < columns.end; ++n) {
        if (count == most_taps)
          take(series, {taps, std::exchange(count, 0)}, std::exchange(is_first, false));
        // A walk backwards meets the last tap first.
        const Index tap_row = Op::spreads ? rows.first + rows.end - 1 - m : m;
        const Index tap_column = Op::spreads ? columns.first + columns.end - 1 - n : n;
        const Index y = down.origin + row * down.step + tap_row * down.tap_step;
        const Index x = across.origin + column * across.step + tap_column * across.tap_step;
        const Index named_row = down.first_tap + tap_row * down.tap_spacing;
        const Index named_column = across.first_tap + tap_column * across.tap_spacing;
        Index b = column * series.b_step;
        if (Op::second == Beside::taps) {
          b = named_row * b_.stride[tap_row_axis] + named_column * b_.stride[tap_column_axis];
        } else if (Op::second == Beside::windows && Op::spreads) {
          b = y * b_.stride[height_axis] + x * series.b_step;
        }
        taps[count++] = {y * a_.stride[height_axis] + x * a_.stride[width_axis], b,
                         static_cast<T>(named_row * slides_.width.taps + named_column)};
      }
    }
    take(series, {taps, count}, is_first);
  }

  [[gnu::noinline, gnu::flatten]] static void take(const Series series, Span<Tap> taps,
                                                   bool is_first) {
    for_each_vectors(series.channels, [&]<int Vectors>(Index channel, auto... lanes) {
      Index pixel = 0;
      if constexpr (Op::second == Beside::taps) {  // Neighbours share the loads of the weights.
        constexpr int pixels = std::min(4, 8 / Vectors);
        for (; pixel + pixels <= series.count; pixel += pixels)
          take_block<pixels, Vectors>(series, taps, is_first, pixel, channel, lanes...);
      }
      for (; pixel < series.count; ++pixel)
        take_block<1, Vectors>(series, taps, is_first, pixel, channel, lanes...);
    });
  }

  /// So many pixels and vectors, from `pixel` and `channel` on.
  template <int Pixels, int Vectors>
  TENON_DETAIL_SHARED static void take_block(const Series& series, Span<Tap> taps, bool is_first,
                                             Index pixel, Index channel, auto... lanes) {
    static_assert(Pixels == 1 || Op::second != Beside::windows, "the pixels share their b");
    LaneBlock<T, Pixels, Vectors> block;
    T* results = series.results + pixel * series.result_step + channel;
    block.for_each([&](V& result, Index next, Index i) {
      result =
          is_first ? V(Op::template first<T>) : V::load(results + next * series.result_step + i);
    });
    for (const Tap& tap : taps) {
      const T* a = series.a + (pixel * series.a_step + tap.a + channel);
      const T* b = series.b + (pixel * series.b_step + tap.b + channel);
      const V number(tap.number);
      block.for_each([&](V& result, Index next, Index i) {
        const V second = Op::second == Beside::nothing ? number : V::load(b + i, lanes...);
        result = Op::step(result, V::load(a + next * series.a_step + i, lanes...), second, number);
      });
    }
    block.for_each([&](const V& result, Index next, Index i) {
      result.store(results + next * series.result_step + i);
    });
  }

  Images<T> a_;
  Images<T> b_;
  Slides slides_;
  const Index* extent_;
  Walk downs_[known_phases]{};
  Walk acrosses_[known_phases]{};
};

}  // namespace tenon::detail::inline TENON_DETAIL_ISA
