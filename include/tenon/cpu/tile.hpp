// Runs a fused body over a rectangle. This is the only code that is instantiated for each kernel:
// maps, reductions and products share their loops around it.
#pragma once

#include <cstddef>
#include <tenon/cpu/lanes.hpp>
#include <tenon/kernel/body.hpp>
#include <tenon/kernel/launch.hpp>
#include <tenon/ops/cast.hpp>

namespace tenon::detail::inline TENON_DETAIL_ISA {

struct Window {
  Index row;
  Index rows;
  Index column;
  Index columns;
  /// Holds the window's Product, or takes its Yield. Rows are `pitch` elements apart, and padded to
  /// whole vectors.
  void* exchange;
  Index pitch;
};

using Tile = void (*)(const Argument*, const Window&);

/// Where an argument stands at the start of a row. These are copies, since the compiler must assume
/// that a vector store can change any memory. Members that stay 0 cost no register.
struct Cursor {
  std::byte* row = nullptr;
  Index row_bytes = 0;
  Index number = 0;  // a position, or a packed uniform value
  Index row_step = 0;
  Index step = 0;

  template <class T>
  TENON_DETAIL_SHARED void point_at(const Argument& argument, Index first_row) {
    row_bytes = argument.stride[row_axis] * Index{sizeof(T)};
    row = argument.base + argument.offset * Index{sizeof(T)} + first_row * row_bytes;
    step = argument.stride[column_axis];
  }
};

template <class Instruction>
TENON_DETAIL_SHARED void start(Instruction, Cursor*, const Argument*, Index) {}

template <class T, int At, Access Along>
TENON_DETAIL_SHARED void start(Load<T, At, Along>, Cursor* cursors, const Argument* arguments,
                               Index row) {
  if constexpr (Along == Access::uniform) {
    cursors[At].number =
        pack_given(reinterpret_cast<const T*>(arguments[At].base)[arguments[At].offset]);
  } else {
    cursors[At].point_at<T>(arguments[At], row);
  }
}

template <class T, int At, Access Along, int Stored>
TENON_DETAIL_SHARED void start(Store<T, At, Along, Stored>, Cursor* cursors,
                               const Argument* arguments, Index row) {
  cursors[At].point_at<T>(arguments[At], row);
}

template <class T, int At, Access Along>
TENON_DETAIL_SHARED void start(Position<T, At, Along>, Cursor* cursors, const Argument* arguments,
                               Index row) {
  cursors[At].row_step = arguments[At].stride[row_axis];
  cursors[At].number = arguments[At].offset + row * cursors[At].row_step;
  cursors[At].step = arguments[At].stride[column_axis];
}

template <class T, int At>
TENON_DETAIL_SHARED void start(Given<T, At>, Cursor* cursors, const Argument* arguments, Index) {
  cursors[At].number = arguments[At].offset;
}

/// The port, for `run_body`, of one vector. The last vector of a row is padded rather than left to
/// scalar code, so an element's result doesn't depend on its place.
template <bool Whole>
struct VectorPort {
  template <class T>
  using Value = Lanes<T>;

  const Cursor* cursors;
  void* exchange;
  Index exchange_offset;
  Index column;
  int count;

  template <class T>
  TENON_DETAIL_SHARED T* row(int at) const {
    return reinterpret_cast<T*>(cursors[at].row);
  }

  template <class T, int At, Access Along>
  TENON_DETAIL_SHARED Lanes<T> read(Load<T, At, Along>) const {
    if constexpr (Along == Access::uniform) {
      return read(Given<T, At>{});
    } else if constexpr (Along == Access::repeated) {
      return Lanes<T>(*row<T>(At));
    } else if constexpr (Along == Access::strided) {
      T gathered[lane_count]{};
      for (int i = 0; i < count; ++i) gathered[i] = row<T>(At)[(column + i) * cursors[At].step];
      return Lanes<T>::load(gathered);
    } else if constexpr (Whole) {
      return Lanes<T>::load(row<T>(At) + column);
    } else {
      return Lanes<T>::load(row<T>(At) + column, count);
    }
  }

  template <class T, int At, Access Along>
  TENON_DETAIL_SHARED Lanes<T> read(Position<T, At, Along>) const {
    static constexpr T ramp[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const Lanes<T> first(static_cast<T>(cursors[At].number + column * cursors[At].step));
    if constexpr (Along == Access::repeated) return first;
    if constexpr (Along == Access::unit) return first + Lanes<T>::load(ramp);
    return first + Lanes<T>::load(ramp) * Lanes<T>(static_cast<T>(cursors[At].step));
  }

  template <class T, int At>
  TENON_DETAIL_SHARED Lanes<T> read(Given<T, At>) const {
    return Lanes<T>(unpack_given<T>(cursors[At].number));
  }

  template <class T>
  TENON_DETAIL_SHARED Lanes<T> read(Product<T>) const {
    return Lanes<T>::load(static_cast<const T*>(exchange) + exchange_offset + column);
  }

  template <int At, Access Along, class T>
  TENON_DETAIL_SHARED void store(Lanes<T> x) const {
    if constexpr (Along == Access::strided) {
      T all[lane_count];
      x.store(all);
      for (int i = 0; i < count; ++i) row<T>(At)[(column + i) * cursors[At].step] = all[i];
    } else if constexpr (Whole) {
      x.store(row<T>(At) + column);
    } else {
      x.store(row<T>(At) + column, count);
    }
  }

  template <class T>
  TENON_DETAIL_SHARED void yield(Lanes<T> x) const {
    x.store(static_cast<T*>(exchange) + exchange_offset + column);
  }
};

template <class... Instructions>
constexpr int argument_count(Body<Instructions...>) {
  return std::max({1, (argument_of<Instructions> + 1)...});
}

template <class Instruction>
inline constexpr int instruction_cost = 1;
template <class Op, class T, int... Operands>
inline constexpr int instruction_cost<Apply<Op, T, Operands...>> = Op::cost;

template <class... Instructions>
constexpr int cost_of(Body<Instructions...>) {
  return (instruction_cost<Instructions> + ...);
}

/// From this cost on, the processor no longer looks far enough ahead to overlap two vectors' work.
inline constexpr int long_body_cost = 36;

template <class Instruction>
inline constexpr bool varies = true;
template <class T, int At>
inline constexpr bool varies<Given<T, At>> = false;
template <class T, int At>
inline constexpr bool varies<Load<T, At, Access::uniform>> = false;
template <class Op, class T, int... Operands>
inline constexpr bool varies<Apply<Op, T, Operands...>> = false;
template <class T, int At, Access Along, int Stored>
inline constexpr bool varies<Store<T, At, Along, Stored>> = false;

template <class ElementBody,
          class Arguments = std::make_integer_sequence<int, argument_count(ElementBody{})>>
struct Tiling;

/// Each level of inlined calls is optimized once more, so there are as few as can be.
template <class... Instructions, int... At>
struct Tiling<Body<Instructions...>, std::integer_sequence<int, At...>> {
  /// Unless `Columns` is unknown, the window is one whole row of that length.
  template <Index Columns>
  [[gnu::flatten]] static void run(const Argument* arguments, const Window& given) {
    constexpr Body<Instructions...> body;
    constexpr std::make_integer_sequence<int, body.size> values;
    // Arithmetic on single numbers, such as an optimizer's rate, isn't worth a second copy.
    constexpr bool is_wide = body.size <= 2 || (varies<Instructions> || ...);
    const Window window =
        Columns == unknown_extent ? given : Window{0, 1, 0, Columns, given.exchange, 0};
    Cursor cursors[sizeof...(At)];
    (start(Instructions{}, cursors, arguments, window.row), ...);
    const Index end = window.column + window.columns;
    for (Index row = 0; row < window.rows; ++row) {
      const Index exchanged = row * window.pitch - window.column;
      Index column = window.column;
      if constexpr (is_wide && cost_of(body) >= long_body_cost) {
        for (; column + Index{2} * lane_count <= end; column += Index{2} * lane_count) {
          run_abreast(VectorPort<true>{cursors, window.exchange, exchanged, column, lane_count},
                      VectorPort<true>{cursors, window.exchange, exchanged, column + lane_count,
                                       lane_count},
                      body, values);
        }
      }
      if constexpr (is_wide) {
        for (; column + lane_count <= end; column += lane_count) {
          run_body(VectorPort<true>{cursors, window.exchange, exchanged, column, lane_count}, body,
                   values);
        }
      }
      // Unless it is told, GCC 12 warns about last vectors that would start anywhere else.
      if constexpr (is_wide && Columns != unknown_extent) column = Columns - Columns % lane_count;
      for (; column < end; column += lane_count) {
        const auto count = static_cast<int>(std::min<Index>(end - column, lane_count));
        run_body(VectorPort<false>{cursors, window.exchange, exchanged, column, count}, body,
                 values);
        if constexpr (is_wide) break;
      }
      ((cursors[At].row += cursors[At].row_bytes, cursors[At].number += cursors[At].row_step), ...);
    }
  }
};

/// What a transpose or a stepped slice becomes when it needs memory of its own.
template <class T>
using StridedCopy =
    Body<Load<T, 0, Access::strided>, Apply<Convert, T, 0>, Store<T, 1, Access::unit, 1>>;

/// Its rows are often as short as a filter or a pixel, and a vector that was gathered from single
/// elements would wait for their stores.
template <class T>
struct Tiling<StridedCopy<T>, std::integer_sequence<int, 0, 1>> {
  template <Index Columns>
    requires(Columns == unknown_extent)
  static void run(const Argument* arguments, const Window& given) {
    const Window window = given;
    Cursor from;
    Cursor to;
    from.point_at<T>(arguments[0], window.row);
    to.point_at<T>(arguments[1], window.row);
    for (Index row = 0; row < window.rows; ++row) {
      const T* source = reinterpret_cast<const T*>(from.row + row * from.row_bytes);
      T* target = reinterpret_cast<T*>(to.row + row * to.row_bytes);
      for (Index i = window.column; i < window.column + window.columns; ++i)
        target[i] = source[i * from.step];
    }
  }
};

template <class ElementBody, Index Columns = unknown_extent>
inline constexpr Tile tile = &Tiling<ElementBody>::template run<Columns>;

}  // namespace tenon::detail::inline TENON_DETAIL_ISA
