// The loops of a matrix product. B is taken a panel of columns at a time, packed, and kept in the
// cache while the rows of A pass; each block of results goes through the epilogue while it is in
// L1. An element is always summed in the order of depth, so sharing the work doesn't change it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <tenon/cpu/gemm_panel.hpp>
#include <tenon/cpu/threads.hpp>
#include <tenon/cpu/tile.hpp>

namespace tenon::detail::inline TENON_DETAIL_ISA {

inline constexpr Index panel_depth = 1024;
inline constexpr Index epilogue_rows = 48;
/// When a panel doesn't hold the whole depth, this many rows keep their sums between its parts.
inline constexpr Index deep_rows = 384;
/// With no more rows than this, packing B costs more than it saves.
inline constexpr Index unpacked_rows = 12;

/// Each thread has a panel and a block of results.
inline constexpr Index gemm_scratch_bytes = (panel_depth + deep_rows) * panel_width<float> * 4;

template <class T>
class Gemm {
 public:
  using Panel = void (*)(const PanelProduct<T>&, Index rows);

  /// `whole` is the kernel for a whole panel, and `last` for the last one.
  [[gnu::noinline]] static void run(const Launch& launch, Tile epilogue, Panel whole, Panel last,
                                    int threads, std::byte* scratch) {
    const Index rows = launch.extent[row_axis];
    const Index columns = launch.extent[column_axis];
    const Index depth = launch.extent[depth_axis];
    const Index outer = OuterAxes::count(launch);
    if (rows == 0 || columns == 0) return;
    const Index panels = divide_up(columns, panel_width<T>);
    // Rows are split only as far as the threads need it, since each part packs the panel again.
    const Index parts =
        outer * panels % threads == 0 || outer * panels > Index{4} * threads ? 1 : threads;
    Index task_rows = divide_up(divide_up(rows, parts), tile_rows) * tile_rows;
    if (depth > panel_depth) task_rows = std::min(task_rows, deep_rows);
    const Index down = divide_up(rows, task_rows);

    const double work =
        static_cast<double>(outer * rows * columns) * static_cast<double>(depth + 16) / 2;
    share_tasks(threads, panels * outer * down, work, [&](Index first, Index end, int thread) {
      Gemm gemm(depth, epilogue, scratch + thread * gemm_scratch_bytes);
      OuterAxes arguments(launch);
      for (Index task = first; task < end; ++task) {
        const Index panel = task / down / outer;
        const Index row = task % down * task_rows;
        const Index column = panel * panel_width<T>;
        gemm.do_task(arguments.at(task / down % outer), panel + 1 < panels ? whole : last,
                     {row, std::min(task_rows, rows - row), column,
                      std::min(panel_width<T>, columns - column), nullptr, panel_width<T>});
      }
    });
  }

 private:
  Gemm(Index depth, Tile epilogue, std::byte* scratch)
      : depth_(depth),
        epilogue_(epilogue),
        panel_(reinterpret_cast<T*>(scratch)),
        sums_(panel_ + panel_depth * panel_width<T>) {}

  static Matrix<T> matrix(const Argument& argument, int rows, int columns) {
    return {reinterpret_cast<const T*>(argument.base) + argument.offset, argument.stride[rows],
            argument.stride[columns]};
  }

  void do_task(const Argument* arguments, Panel multiply, const Window& part) {
    const Matrix<T> a = matrix(arguments[0], row_axis, depth_axis);
    const Matrix<T> b = matrix(arguments[1], depth_axis, column_axis);
    const Index pitch = divide_up(part.columns, vector_size<T>) * vector_size<T>;
    const bool in_place =
        part.rows <= unpacked_rows && b.column_stride == 1 && part.columns == pitch;
    for (Index k = 0; k == 0 || k < depth_; k += panel_depth) {
      const Index depth = std::min(panel_depth, depth_ - k);
      const Matrix<T> source = b.from(k, part.column);
      if (!in_place && source.data != packed_) {
        pack_panel(source, depth, part.columns, panel_, pitch);
        // A broadcast B has different parts at one address.
        packed_ = b.row_stride != 0 && b.column_stride != 0 ? source.data : nullptr;
      }
      for (Index done = 0; done < part.rows; done += epilogue_rows) {
        Window block = part;
        block.row += done;
        block.rows = std::min(epilogue_rows, part.rows - done);
        T* sums = sums_ + (depth_ > panel_depth ? done * panel_width<T> : 0);
        block.exchange = sums;
        multiply({a.from(block.row, k), in_place ? source.data : panel_,
                  in_place ? b.row_stride : pitch, sums, depth, k > 0},
                 block.rows);
        if (k + depth == depth_) epilogue_(arguments, block);
      }
    }
  }

  Index depth_;
  Tile epilogue_;
  T* panel_;
  T* sums_;
  const T* packed_ = nullptr;  // what the panel holds
};

/// The kernel for the last panel. A fixed width instantiates only the one that it needs.
template <class T, Index Columns, int Vectors = 1>
typename Gemm<T>::Panel last_panel(Index columns) {
  constexpr auto vectors = [](Index all) {
    return divide_up((all - 1) % panel_width<T> + 1, vector_size<T>);
  };
  if constexpr (Columns != unknown_extent) {
    return &multiply_panel<T, static_cast<int>(vectors(Columns))>;
  } else if constexpr (Vectors == tile_vectors) {
    return &multiply_panel<T, Vectors>;
  } else {
    return vectors(columns) == Vectors ? &multiply_panel<T, Vectors>
                                       : last_panel<T, Columns, Vectors + 1>(columns);
  }
}

}  // namespace tenon::detail::inline TENON_DETAIL_ISA
