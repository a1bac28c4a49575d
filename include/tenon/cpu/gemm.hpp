// The loops of a matrix product. B is taken a panel of columns at a time, packed, and kept in the
// cache while the rows of A pass; each block of results goes through the epilogue while it is in
// L1. An element is always summed in the order of depth, so sharing the work doesn't change it.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <tenon/cpu/gemm_panel.hpp>
#include <tenon/cpu/gemm_sparse.hpp>
#include <tenon/cpu/threads.hpp>
#include <tenon/cpu/tile.hpp>

namespace tenon::detail::inline TENON_DETAIL_ISA {

inline constexpr Index epilogue_rows = 48;
/// When a panel doesn't hold the whole depth, this many rows keep their sums between its parts.
inline constexpr Index deep_rows = 384;
// B isn't packed for few rows of A, nor for some rows if it is aligned and stays in L2 as it is.
inline constexpr Index few_rows = 12;
inline constexpr Index some_rows = 192;
inline constexpr Index in_place_bytes = Index{1} << 20;

/// Room for a block of a transposed A. Only what is used of it ever becomes resident.
inline constexpr Index strips_bytes = Index{3} << 20;

/// Each thread has a panel, a block of results, that block in doubles, and strips of A.
inline constexpr Index gemm_scratch_bytes =
    (panel_depth + 3 * deep_rows) * panel_width<float> * 4 + strips_bytes;

struct Epilogue {
  Tile body;
  /// One bit for each argument whose rows, of the product's element type, are worth fetching early.
  std::uint64_t streams;
};

template <class T, class Instruction>
inline constexpr std::uint64_t stream_bit = 0;
template <class T, int At>
  requires(At < 64)
inline constexpr std::uint64_t stream_bit<T, Load<T, At, Access::unit>> = std::uint64_t{1} << At;

template <class T, class... Instructions>
constexpr Epilogue epilogue_of(Body<Instructions...>) {
  return {&tile<Body<Instructions...>>, (stream_bit<T, Instructions> | ...)};
}

template <class T>
class Gemm {
 public:
  using Panel = void (*)(const PanelProduct<T>&, Index rows);

  /// `whole` is the kernel for a whole panel, and `last` for the last one.
  [[gnu::noinline]] static void run(const Launch& launch, Epilogue epilogue, Panel whole,
                                    Panel last, int threads, std::byte* scratch) {
    const Index rows = launch.extent[row_axis];
    const Index columns = launch.extent[column_axis];
    const Index depth = launch.extent[depth_axis];
    const Index outer = OuterAxes::count(launch);
    if (rows == 0 || columns == 0) return;
    const Index panels = divide_up(columns, panel_width<T>);
    // A loop may well have a single step, so B is packed for good only when it comes again.
    T* kept = launch.repeats > 0 ? reinterpret_cast<T*>(launch.kept) : nullptr;
    if (kept != nullptr && launch.repeats == 1) pack_all(launch, kept, threads);
    static_assert(sizeof(SparseProduct<T>) <= gemm_scratch_bytes);
    if (SparseProduct<T>::suits(launch)) {
      SparseProduct<T>::run(launch, epilogue.body, threads, scratch, gemm_scratch_bytes);
      return;
    }
    // Rows are split only as far as the threads need it, since each part packs the panel again.
    const Index parts =
        outer * panels % threads == 0 || outer * panels > Index{4} * threads ? 1 : threads;
    Index task_rows = round_up(divide_up(rows, parts), tile_rows);
    if (depth > panel_depth) task_rows = std::min(task_rows, deep_rows);
    const Index strip_rows = rows_to_pack(launch);
    if (strip_rows > 0) task_rows = std::min(task_rows, strip_rows);
    const Index down = divide_up(rows, task_rows);
    task_rows = round_up(divide_up(rows, down), tile_rows);

    const double work =
        static_cast<double>(outer * rows * columns) * static_cast<double>(depth + 16) / 2;
    share_tasks(threads, panels * outer * down, work, [&](Index first, Index end, int thread) {
      Gemm gemm(depth, epilogue, kept, scratch + thread * gemm_scratch_bytes);
      OuterAxes arguments(launch);
      for (Index task = first; task < end; ++task) {
        // Tasks in a row share what is packed: the strips of A if there are any, else B's panel.
        const Index panel = strip_rows > 0 ? task % panels : task / down / outer;
        const Index block = strip_rows > 0 ? task / panels : task % (down * outer);
        const Index row = block % down * task_rows;
        if (row >= rows) continue;
        const Index column = panel * panel_width<T>;
        gemm.do_task(arguments.at(block / down), panel + 1 < panels ? whole : last,
                     {row, std::min(task_rows, rows - row), column,
                      std::min(panel_width<T>, columns - column), nullptr, panel_width<T>},
                     strip_rows > 0);
      }
    });
  }

 private:
  Gemm(Index depth, Epilogue epilogue, const T* kept, std::byte* scratch)
      : depth_(depth),
        epilogue_(epilogue),
        kept_(kept),
        panel_(reinterpret_cast<T*>(scratch)),
        sums_(panel_ + panel_depth * panel_width<T>),
        totals_(reinterpret_cast<double*>(sums_ + deep_rows * panel_width<T>)),
        strips_(reinterpret_cast<T*>(scratch + gemm_scratch_bytes - strips_bytes)) {}

  /// Where a panel lies among all of them.
  static Index panel_start(Index column, Index depth) {
    return column * round_up(depth, vector_size<T>);
  }

  static void pack_all(const Launch& launch, T* kept, int threads) {
    static_assert(kept_padding % panel_width<T> == 0);
    const Matrix<T> b = matrix_of<T>(launch.arguments[1], depth_axis, column_axis);
    const Index columns = launch.extent[column_axis];
    const Index depth = launch.extent[depth_axis];
    const auto pack = [&](Index first, Index end, int) {
      for (Index column = first * panel_width<T>; column < end * panel_width<T>;
           column += panel_width<T>) {
        const Index taken = std::min(panel_width<T>, columns - column);
        pack_panel(b.from(0, column), depth, taken, kept + panel_start(column, depth),
                   round_up(taken, vector_size<T>));
      }
    };
    share_tasks(threads, divide_up(columns, panel_width<T>),
                4 * static_cast<double>(columns * depth), pack);
  }

  /// How many rows of A to pack at a time, or 0. Read in place, a transposed A, as in a weight's
  /// gradient, takes a cache line for each step of depth, and does so again for each panel.
  static Index rows_to_pack(const Launch& launch) {
    const Matrix<T> a = matrix_of<T>(launch.arguments[0], row_axis, depth_axis);
    const Index depth = launch.extent[depth_axis];
    if (a.row_stride != 1 || a.column_stride * Index{sizeof(T)} < 256 || depth < 64 ||
        launch.extent[column_axis] < 8 * panel_width<T>) {
      return 0;
    }
    const Index fitting = strips_bytes / (depth * Index{sizeof(T)}) / tile_rows * tile_rows;
    return fitting < epilogue_rows ? 0 : fitting;
  }

  /// Whether packing B would cost more than it saves.
  bool reads_in_place(Matrix<T> b, Index rows) const {
    if (b.column_stride != 1) return false;
    if (rows <= few_rows) return true;
    // Rows whose distance is a multiple of a large power of two crowd into a part of the cache.
    const Index distance = b.row_stride * Index{sizeof(T)};
    const Index crowding =
        std::clamp(distance & -distance, panel_width<T> * Index{sizeof(T)}, Index{4096});
    const bool aligned =
        (reinterpret_cast<std::uintptr_t>(b.data) | static_cast<std::uintptr_t>(distance)) %
            sizeof(Batch<T>) ==
        0;
    return rows <= some_rows && aligned &&
           std::min(depth_, panel_depth) * crowding <= in_place_bytes;
  }

  /// Lists what the epilogue will touch in `block`.
  void expect_epilogue(const Argument* arguments, const Window& block) {
    for (std::uint64_t rest = epilogue_.streams; rest != 0; rest &= rest - 1) {
      const Matrix<T> stream =
          matrix_of<T>(arguments[std::countr_zero(rest)], row_axis, column_axis);
      if (stream.row_stride != 0) upcoming_.add(stream.from(block.row, block.column), block.rows);
    }
  }

  void do_task(const Argument* arguments, Panel multiply, const Window& part, bool packs_a) {
    const Matrix<T> a = matrix_of<T>(arguments[0], row_axis, depth_axis);
    // The address alone could be that of another block, in a batch of overlapping views.
    if (const std::pair block{a.from(part.row, 0).data, part.rows}; packs_a && block != stripped_) {
      pack_strips(a.from(part.row, 0), part.rows, depth_, strips_);
      stripped_ = block;
    }
    const Matrix<T> b = matrix_of<T>(arguments[1], depth_axis, column_axis);
    const Index pitch = round_up(part.columns, vector_size<T>);
    const bool in_place = kept_ == nullptr && part.columns == pitch && reads_in_place(b, part.rows);
    for (Index k = 0; k == 0 || k < depth_; k += panel_depth) {
      const Index depth = std::min(panel_depth, depth_ - k);
      const Matrix<T> source = b.from(k, part.column);
      const T* panel = in_place ? source.data : panel_;
      if (kept_ != nullptr) {
        panel = kept_ + panel_start(part.column, depth_) + k * pitch;
      } else if (!in_place && source.data != packed_) {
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
        upcoming_.clear();
        if (k + depth == depth_) expect_epilogue(arguments, block);
        const Matrix<T> strips{strips_ + done * depth_ + k * tile_rows, 1, tile_rows};
        multiply({packs_a ? strips : a.from(block.row, k), panel, in_place ? b.row_stride : pitch,
                  sums, panel_width<T>, depth, k > 0 && depth_ <= long_depth, &upcoming_,
                  packs_a ? tile_rows * depth_ : 0},
                 block.rows);
        for (Index row = 0; depth_ > long_depth && row < block.rows; ++row) {
          const Index first = sums - sums_ + row * panel_width<T>;
          carry_in_double(sums_ + first, totals_ + first, pitch, k == 0);
        }
        if (k + depth == depth_) epilogue_.body(arguments, block);
      }
    }
  }

  Index depth_;
  Epilogue epilogue_;
  const T* kept_;  // all of B, packed, or null
  T* panel_;
  T* sums_;
  double* totals_;
  T* strips_;
  std::pair<const T*, Index> stripped_{};  // what the strips hold: the first row, and how many
  const T* packed_ = nullptr;              // what the panel holds
  UpcomingRows upcoming_;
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
