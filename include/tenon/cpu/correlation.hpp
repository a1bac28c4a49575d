// The gradient of a convolution's weights: transposed patches times the coarse images. The sum runs
// over all pixels of all images, so every thousand of them it moves on to doubles.
#pragma once

#include <tenon/cpu/convolution.hpp>
#include <tenon/cpu/correlation_sparse.hpp>

namespace tenon::detail::inline TENON_DETAIL_ISA {

template <class T>
class Correlation {
 public:
  [[gnu::noinline]] static void run(const Launch& launch, Tile body, int threads,
                                    std::byte* scratch) {
    const Correlation all(launch);
    const Index rows = all.winograd_ ? all.patches_.channels : all.patches_.depth();
    if (rows == 0 || all.outputs_ == 0) return;
    Index blocks = divide_up(all.outputs_, block);
    Index parts = divide_up(rows, all.winograd_ ? WinogradCorrelation<T>::max_inputs : max_rows);
    // Work is split only as far as the cache and the threads need it, since each part reads all
    // images. With few rows, the outputs are the better side to split.
    const bool splits_outputs = all.sparse_ || (rows < all.outputs_ && !all.winograd_);
    const Index others = all.groups_ * (splits_outputs ? parts : blocks);
    Index& split = splits_outputs ? blocks : parts;
    if (others < Index{4} * threads)
      split = round_up(split, threads / std::gcd(Index{threads}, others));
    const Index step =
        all.sparse_ ? max_rows : round_up(divide_up(rows, parts), all.winograd_ ? 8 : tile_rows);
    const Index width = std::min(block, round_up(divide_up(all.outputs_, blocks), panel_width<T>));
    parts = divide_up(rows, step);
    blocks = divide_up(all.outputs_, width);
    const double work = static_cast<double>(all.patches_.pixels() * all.groups_ * all.outputs_) *
                        static_cast<double>(all.patches_.depth()) / 2;
    share_tasks(
        threads, all.groups_ * blocks * parts, work, [&](Index first, Index last, int thread) {
          RowEpilogue epilogue(launch, body);
          for (Index task = first; task < last; ++task) {
            const Index row = task % parts * step;
            const Index column = task / parts % blocks * width;
            all.do_task(task / parts / blocks, {column, std::min(column + width, all.outputs_)},
                        {row, std::min(row + step, rows)}, epilogue,
                        scratch + thread * window_scratch_bytes);
          }
        });
  }

 private:
  static constexpr Index max_rows = 384;
  static constexpr Index tile_pixels = 128;
  static constexpr Index pixels_in_float = 1024;
  static constexpr Index block = channel_block<T>;
  /// Tiles and transposes write a few rows too many.
  static constexpr Index sums_elements = (max_rows + 16) * block;
  using Sparse = SparseCorrelation<T, max_rows>;
  using Part = PatchTile<T, tile_pixels, max_rows>;
  static_assert(max_rows * block * sizeof(double) +
                    (sums_elements +
                     std::max(Sparse::elements,
                              BlockProduct<T>::elements(tile_pixels) + Part::elements)) *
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
        sparse_(!depthwise_ && Sparse::suits(patches_, coarse_, outputs_,
                                             WinogradTiles<T>::cost(patches_, outputs_))),
        winograd_(!sparse_ && WinogradTiles<T>::suit(patches_, outputs_)) {}

  /// Adds the products of each channel with its own.
  void add_depthwise(Interval taps, Interval channels, Interval pixels, T* sums) const {
    const Walk& down = patches_.down;
    const Walk& across = patches_.across;
    const Images<T>& fine = patches_.images;
    const Index fine_step = across.step * fine.stride[width_axis];
    const Index coarse_step = coarse_.stride[width_axis];
    for_each_run(pixels, down.results, across.results, [&](const PixelRun& run) {
      for (Index tap = taps.first; tap < taps.end; ++tap) {
        const Index origin = across.origin + tap % across.taps * across.tap_step;
        const Index height =
            down.origin + tap / across.taps * down.tap_step + run.height * down.step;
        const Interval inside =
            landing(run.columns, origin, across.step, {0, fine.extent[width_axis]});
        if (!is_position(height, fine.extent[height_axis]) || inside.first == inside.end) continue;
        const T* a = fine.row(run.image, height) + channels.first +
                     (origin * fine.stride[width_axis] + inside.first * fine_step);
        const T* b =
            coarse_.row(run.image, run.height) + channels.first + inside.first * coarse_step;
        T* totals = sums + (tap - taps.first) * block;
        const Index count = inside.end - inside.first;
        for_each_vectors(channels.end - channels.first, [&]<int Vectors>(Index at, auto... lanes) {
          using V = Lanes<T>;
          const auto term = [&](Index pixel, Index i) {
            return V::load(a + pixel * fine_step + at + i, lanes...) *
                   V::load(b + pixel * coarse_step + at + i, lanes...);
          };
          LaneBlock<T, 2, Vectors> parts;  // of the even pixels, and of the odd ones
          parts.for_each([&](V& sum, Index odd, Index i) {
            sum = odd != 0 && count % 2 != 0 ? term(count - 1, i) : V(T{0});
          });
          for (Index pixel = 0; pixel + 1 < count; pixel += 2)
            parts.for_each([&](V& sum, Index odd, Index i) { sum = sum + term(pixel + odd, i); });
          parts.for_each([&](const V& sum, Index, Index i) {
            (V::load(totals + at + i) + sum).store(totals + at + i);
          });
        });
      }
    });
  }

  /// Adds the products of a tile of patches with the coarse images.
  void add_tile(Tabled<T> patches, Index rows, Interval outputs, Interval pixels,
                const BlockProduct<T>& product, T* sums) const {
    const Index depth = pixels.end - pixels.first;
    const Index stride = coarse_.stride[width_axis];
    // For a few rows, packing would cost as much as the product.
    if (rows <= Index{8} * tile_rows && coarse_.is_even() &&
        product.columns % vector_size<T> == 0) {
      const T* first = coarse_.data + pixels.first * stride + outputs.first;
      for (Index column = 0; column < product.columns; column += panel_width<T>) {
        multiply_tabled<T>(
            patches, {{}, first + column, stride, sums + column, block, depth, Earlier::added},
            rows, product.columns - column);
      }
      return;
    }
    for_each_run(pixels, patches_.down.results, patches_.across.results, [&](const PixelRun& run) {
      const Matrix<T> row{coarse_.row(run.image, run.height), stride, 1};
      product.pack(row.from(run.columns.first, outputs.first), run.done,
                   run.columns.end - run.columns.first);
    });
    product.multiply(patches, rows, depth, sums, block, true);
  }

  /// `sum(pixels)` leaves the sums over those pixels in `sums`.
  template <std::invocable<Interval> Sum>
  void add_in_double(Index rows, double* totals, T* sums, const Sum& sum) const {
    for (Index start = 0; start < patches_.pixels(); start += pixels_in_float) {
      std::fill_n(sums, round_up(rows, tile_rows) * block, T{0});
      sum({start, std::min(start + pixels_in_float, patches_.pixels())});
      for (Index i = 0; i < rows * block; i += lane_count) {
        (Lanes<double>::load(totals + i) + Lanes<double>::from(Lanes<T>::load(sums + i)))
            .store(totals + i);
      }
    }
  }

  /// `sums` is scratch.
  void add_directly(Index group, Interval rows, Interval outputs, double* totals, T* sums) const {
    const Index count = rows.end - rows.first;
    T* const memory = sums + sums_elements;
    if (depthwise_) {
      add_in_double(count, totals, sums,
                    [&](Interval pixels) { add_depthwise(rows, outputs, pixels, sums); });
    } else if (sparse_) {
      Sparse sparse(patches_, group, rows, memory);
      add_in_double(count, totals, sums,
                    [&](Interval pixels) { sparse.sum(coarse_, outputs, pixels, sums); });
    } else {
      // Pixels at a large power of two from each other would crowd into a part of the cache.
      const bool crowds = patches_.images.stride[width_axis] % 64 == 0;
      Part tile(patches_, group, rows, crowds ? Way::lines : Way::in_place, memory);
      const BlockProduct<T> product{memory + Part::elements, tile_pixels,
                                    outputs.end - outputs.first};
      add_in_double(count, totals, sums, [&](Interval pixels) {
        for (Index first = pixels.first; first < pixels.end; first += tile_pixels) {
          const Interval some{first, std::min(first + tile_pixels, pixels.end)};
          add_tile(tile.of(some).transposed(), count, outputs, some, product, sums);
        }
      });
    }
  }

  /// On low images, the outer rows of taps meet only padding, so their gradient stays 0.
  Interval rows_that_meet_images(Interval rows) const {
    const Walk down = patches_.down.trimmed(patches_.images.extent[height_axis]);
    const Index row_of_taps = patches_.across.taps * patches_.channels;
    return landing(rows, 0, 1,
                   {down.first_tap * row_of_taps, (down.first_tap + down.taps) * row_of_taps});
  }

  /// `rows` count through the taps and inputs or, by Winograd's method, the inputs of all taps.
  void do_task(Index group, Interval columns, Interval rows, RowEpilogue& epilogue,
               std::byte* memory) const {
    const Interval outputs{group * outputs_ + columns.first, group * outputs_ + columns.end};
    const Index taps = winograd_ ? 9 : 1;
    const Index elements = (rows.end - rows.first) * block;
    auto* totals = reinterpret_cast<double*>(memory);
    T* sums = reinterpret_cast<T*>(totals + taps * elements);
    std::fill_n(totals, taps * elements, 0.0);
    if (winograd_) {
      const Index first = group * patches_.channels;
      WinogradCorrelation<T>::add(patches_, coarse_, {first + rows.first, first + rows.end},
                                  outputs, totals, sums);
    } else if (const Interval met = rows_that_meet_images(rows); met.first < met.end) {
      add_directly(group, met, outputs, totals + (met.first - rows.first) * block, sums);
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
  bool depthwise_;  // Then all channels count as one group.
  Index groups_;
  Index outputs_;  // of a group
  bool sparse_;
  bool winograd_;
};

}  // namespace tenon::detail::inline TENON_DETAIL_ISA
