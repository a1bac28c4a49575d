// The gradient of a convolution's weights: transposed patches times the coarse images. The sum runs
// over all pixels of all images, so every thousand of them it moves on to doubles.
#pragma once

#include <tenon/cpu/convolution.hpp>

namespace tenon::detail::inline TENON_DETAIL_ISA {

template <class T>
class Correlation {
 public:
  [[gnu::noinline]] static void run(const Launch& launch, Tile body, int threads,
                                    std::byte* scratch) {
    const Correlation all(launch);
    const Index blocks = divide_up(all.outputs_, block);
    const Index rows = all.winograd_ ? all.patches_.channels : all.patches_.depth();
    if (rows == 0 || blocks == 0) return;
    // Rows are split only as far as the cache and the threads need it, since each part reads all
    // images.
    Index parts = divide_up(rows, all.winograd_ ? WinogradCorrelation<T>::max_inputs : max_rows);
    if (all.groups_ * blocks < Index{4} * threads)
      parts = round_up(parts, threads / std::gcd(Index{threads}, all.groups_ * blocks));
    const Index step =
        all.depthwise_ ? 1 : round_up(divide_up(rows, parts), all.winograd_ ? 8 : tile_rows);
    parts = divide_up(rows, step);
    const double work = static_cast<double>(all.patches_.pixels() * all.groups_ * all.outputs_) *
                        static_cast<double>(all.patches_.depth()) / 2;
    share_tasks(threads, all.groups_ * blocks * parts, work,
                [&](Index first, Index last, int thread) {
                  RowEpilogue epilogue(launch, body);
                  for (Index task = first; task < last; ++task) {
                    const Index row = task % parts * step;
                    all.do_task(task / parts / blocks, task / parts % blocks * block,
                                {row, std::min(row + step, rows)}, epilogue,
                                scratch + thread * window_scratch_bytes);
                  }
                });
  }

 private:
  static constexpr Index max_rows = 192;
  static constexpr Index tile_pixels = 128;
  static constexpr Index pixels_in_float = 1024;
  static constexpr Index block = channel_block<T>;
  static_assert(max_rows * block * (sizeof(T) + sizeof(double)) +
                    (BlockProduct<T>::elements(tile_pixels) + tile_pixels * (max_rows + 48)) *
                        sizeof(T) <=
                window_scratch_bytes);

  explicit Correlation(const Launch& launch)
      : coarse_(launch, 1),
        patches_{{launch, 0},
                 Walk::forwards(launch.slides.height, coarse_.extent[height_axis]),
                 Walk::forwards(launch.slides.width, coarse_.extent[width_axis]),
                 launch.extent[input_axis]},
        depthwise_(patches_.channels == 1 && launch.extent[output_axis] > 1 &&
                   launch.extent[output_axis] == patches_.images.extent[channel_axis]),
        groups_(depthwise_ || patches_.channels == 0
                    ? 1
                    : patches_.images.extent[channel_axis] / patches_.channels),
        outputs_(launch.extent[output_axis] / groups_),
        winograd_(WinogradTiles<T>::suit(patches_, outputs_)) {}

  /// Adds the products of each channel with its own, for one tap.
  void add_depthwise(Index tap, Index column, Index columns, Interval pixels, T* sums) const {
    const Walk& down = patches_.down;
    const Walk& across = patches_.across;
    const Images<T>& fine = patches_.images;
    const Index origin = across.origin + tap % across.taps * across.tap_step;
    const Index top = down.origin + tap / across.taps * down.tap_step;
    for_each_run(pixels, down.results, across.results, [&](const PixelRun& run) {
      const Index height = top + run.height * down.step;
      if (height < 0 || height >= fine.extent[height_axis]) return;
      const Interval inside =
          landing(run.columns, origin, across.step, {0, fine.extent[width_axis]});
      for (Index channel = 0; channel < columns; channel += vector_size<T>) {
        const auto count = static_cast<int>(std::min(vector_size<T>, columns - channel));
        const T* a = fine.row(run.image, height) + column + channel;
        const T* b = coarse_.row(run.image, run.height) + column + channel;
        Batch<T> sum = Batch<T>::load_aligned(sums + channel);
        for (Index i = inside.first; i < inside.end; ++i) {
          sum = multiply_add(
              load_first(a + (origin + i * across.step) * fine.stride[width_axis], count),
              load_first(b + i * coarse_.stride[width_axis], count), sum);
        }
        sum.store_aligned(sums + channel);
      }
    });
  }

  /// `sums` is scratch.
  void add_directly(Index group, Interval rows, Interval outputs, double* totals, T* sums) const {
    const Index count = rows.end - rows.first;
    const BlockProduct<T> product{sums + count * block, tile_pixels, outputs.end - outputs.first};
    T* tile = product.panels + BlockProduct<T>::elements(tile_pixels);
    for (Index start = 0; start < patches_.pixels(); start += pixels_in_float) {
      const Index end = std::min(start + pixels_in_float, patches_.pixels());
      std::fill_n(sums, count * block, T{0});
      if (depthwise_) add_depthwise(rows.first, outputs.first, product.columns, {start, end}, sums);
      for (Index first = start; first < end && !depthwise_; first += tile_pixels) {
        const Interval pixels{first, std::min(first + tile_pixels, end)};
        patches_.gather(group, pixels, rows, tile);
        for_each_run(pixels, patches_.down.results, patches_.across.results,
                     [&](const PixelRun& run) {
                       const Matrix<T> row{coarse_.row(run.image, run.height),
                                           coarse_.stride[width_axis], 1};
                       product.pack(row.from(run.columns.first, outputs.first), run.done,
                                    run.columns.end - run.columns.first);
                     });
        product.multiply({tile, 1, Patches<T>::pitch(count)}, count, pixels.end - first, sums,
                         block, true);
      }
      for (Index i = 0; i < count * block; i += lane_count) {
        (Lanes<double>::load(totals + i) + Lanes<double>::from(Lanes<T>::load(sums + i)))
            .store(totals + i);
      }
    }
  }

  /// `rows` count through the taps and inputs or, by Winograd's method, the inputs of all taps.
  void do_task(Index group, Index column, Interval rows, RowEpilogue& epilogue,
               std::byte* memory) const {
    const Interval outputs{group * outputs_ + column,
                           group * outputs_ + std::min(column + block, outputs_)};
    const Index taps = winograd_ ? 9 : 1;
    const Index elements = (rows.end - rows.first) * block;
    auto* totals = reinterpret_cast<double*>(memory);
    T* sums = reinterpret_cast<T*>(totals + taps * elements);
    std::fill_n(totals, taps * elements, 0.0);
    if (winograd_) {
      const Index first = group * patches_.channels;
      WinogradCorrelation<T>::add(patches_, coarse_, {first + rows.first, first + rows.end},
                                  outputs, totals, sums);
    } else {
      add_directly(group, rows, outputs, totals, sums);
    }
    for (Index tap = 0; tap < taps; ++tap) {
      for (Index i = 0; i < elements; ++i) sums[i] = static_cast<T>(totals[tap * elements + i]);
      const Index first = tap * patches_.channels;
      patches_.for_each_tap({first + rows.first, first + rows.end}, [&](const TapRun& run) {
        epilogue.run(run.column, run.row,
                     {run.channel, run.channels, outputs.first, outputs.end - outputs.first,
                      sums + run.done * block, block});
      });
    }
  }

  Images<T> coarse_;
  Patches<T> patches_;
  bool depthwise_;  // Then all channels count as one group, and a task has one tap.
  Index groups_;
  Index outputs_;  // of a group
  bool winograd_;
};

}  // namespace tenon::detail::inline TENON_DETAIL_ISA
