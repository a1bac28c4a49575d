// Windows and routines straight from their definitions, for PlainDevice.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tenon/kernel/ctc.hpp>
#include <tenon/kernel/opaque.hpp>
#include <tenon/kernel/scalar.hpp>
#include <tenon/ops/ctc.hpp>
#include <tenon/ops/order.hpp>
#include <tenon/ops/window.hpp>
#include <vector>

namespace support {

namespace detail = tenon::detail;

/// Calls `visit` with `port.index` at each index along `axes`.
template <class Visit>
void for_each_index(const detail::Launch& launch, detail::Axes axes, detail::ElementPort& port,
                    const Visit& visit, int axis = detail::max_rank - 1) {
  if (axis < 0) {
    visit();
  } else if (!detail::has_axis(axes, axis)) {
    for_each_index(launch, axes, port, visit, axis - 1);
  } else {
    for (port.index[axis] = 0; port.index[axis] < launch.extent[axis]; ++port.index[axis]) {
      for_each_index(launch, axes, port, visit, axis - 1);
    }
    port.index[axis] = 0;
  }
}

/// The position that a tap joins to `position`, or -1.
inline detail::Index across_tap(const detail::Slide& slide, bool spreads, detail::Index position,
                                detail::Index tap, detail::Index extent) {
  const detail::Index shift = tap * slide.dilation - slide.padding;
  if (spreads && (position - shift) % slide.stride != 0) return -1;
  const detail::Index other =
      spreads ? (position - shift) / slide.stride : position * slide.stride + shift;
  return other < extent ? other : -1;
}

/// An element of a window's operand, by its index from the inside.
template <class T>
T element_of(const detail::Launch& launch, int argument, detail::Index i, detail::Index j,
             detail::Index k, detail::Index m) {
  const detail::Index* stride = launch.arguments[argument].stride;
  return launch.first<T>(argument)[i * stride[0] + j * stride[1] + k * stride[2] + m * stride[3]];
}

template <class T>
T correlation(const detail::Launch& launch, const detail::Index* at) {
  using detail::Index;
  const Index* fine = launch.shapes[0].extent;
  const Index* coarse = launch.shapes[1].extent;
  const Index channel = at[0] / (coarse[0] * launch.extent[1] / fine[0]) * launch.extent[1] + at[1];
  double total = 0;
  for (Index i = 0; i < coarse[1] * coarse[2] * coarse[3]; ++i) {
    const Index x = i % coarse[1];
    const Index y = i / coarse[1] % coarse[2];
    const Index image = i / coarse[1] / coarse[2];
    const Index column = across_tap(launch.slides.width, false, x, at[3], fine[1]);
    const Index row = across_tap(launch.slides.height, false, y, at[2], fine[2]);
    if (row < 0 || column < 0) continue;
    total += double{element_of<T>(launch, 0, channel, column, row, image)} *
             element_of<T>(launch, 1, at[0], x, y, image);
  }
  return static_cast<T>(total);
}

template <class Op, class T>
T window_result(const detail::Launch& launch, const detail::Index* at) {
  using detail::Index;
  using Value = detail::Scalar<T>;
  if constexpr (std::same_as<Op, detail::Correlate>) return correlation<T>(launch, at);
  constexpr bool pools = Op::kind == detail::Kind::pooling;
  bool spreads = std::same_as<Op, detail::ConvolveTransposed>;
  Value result(T{0});
  if constexpr (pools) spreads = Op::spreads, result = Value(Op::template first<T>);
  const Index* source = launch.shapes[0].extent;
  for (Index tap = 0; tap < launch.slides.height.taps * launch.slides.width.taps; ++tap) {
    const Index down = tap / launch.slides.width.taps;
    const Index across = tap % launch.slides.width.taps;
    const Index row = across_tap(launch.slides.height, spreads, at[2], down, source[2]);
    const Index column = across_tap(launch.slides.width, spreads, at[1], across, source[1]);
    if (row < 0 || column < 0) continue;
    const auto image = [&](Index channel) {
      return Value(element_of<T>(launch, 0, channel, column, row, at[3]));
    };
    if constexpr (pools) {
      const T second = Op::second == detail::Beside::nothing
                           ? 0
                           : element_of<T>(launch, 1, at[0], spreads ? column : at[1],
                                           spreads ? row : at[2], at[3]);
      result = Op::step(result, image(at[0]), Value(second), Value(static_cast<T>(tap)));
    } else {
      const Index inputs = launch.shapes[1].extent[1];
      const Index each = source[0] / ((spreads ? launch.extent[0] : source[0]) / inputs);
      const Index first = at[0] / (launch.extent[0] * each / source[0]) * each;
      for (Index i = 0; i < each; ++i) {
        const T weight = element_of<T>(launch, 1, spreads ? first + i : at[0],
                                       spreads ? at[0] % inputs : i, down, across);
        result = result + image(first + i) * Value(weight);
      }
    }
  }
  return result.value;
}

/// The textbook's alpha and beta over the 2 * labels + 1 states, in logarithms.
template <class T>
struct PlainCtc {
  using Index = detail::Index;
  using Row = std::vector<double>;
  static constexpr double impossible = -std::numeric_limits<double>::infinity();

  detail::CtcItem<T> item;
  Index states = 2 * item.labels + 1;

  Index class_of(Index state) const {
    return state % 2 == 0 ? item.blank : item.label(state / 2 + 1);
  }

  static T& at(const detail::CtcStates<T>& table, Index frame, Index state) {
    return state % 2 == 0 ? table.blanks(frame)[state / 2] : table.labels(frame)[state / 2 + 1];
  }

  static double log_add(double a, double b) {
    if (a == impossible || b == impossible) return a == impossible ? b : a;
    return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
  }

  /// For each frame and state, the paths before it (`direction` 1) or after it (-1), without the
  /// frame's own score. One more row follows the last frame that is walked.
  std::vector<Row> paths(Index direction) const {
    std::vector<Row> rows;
    Row scored(static_cast<std::size_t>(states), impossible);
    (direction > 0 ? scored.front() : scored.back()) = 0;
    for (Index step = 0; step <= item.frames; ++step) {
      Row& row = rows.emplace_back(scored);
      for (Index state = 0; state < states; ++state) {
        double& total = row[static_cast<std::size_t>(state)];
        for (const Index from : {state - direction, state - 2 * direction}) {
          if (from >= 0 && from < states && class_of(from) != class_of(state))
            total = log_add(total, scored[static_cast<std::size_t>(from)]);
        }
      }
      const Index frame = direction > 0 ? step : item.frames - 1 - step;
      for (Index state = 0; state < states && step < item.frames; ++state) {
        const auto index = static_cast<std::size_t>(state);
        scored[index] = row[index] + item.score(frame, class_of(state));
      }
    }
    return rows;
  }

  void run(detail::CtcForward, const detail::Launch& launch, Index index) const {
    const detail::CtcStates<T> table(launch, 0, index);
    const Index last = detail::CtcItem<T>::all_frames(launch);
    for (Index frame = 0; frame <= last; ++frame) table.fill(frame, 0);
    at(table, last, 0) = static_cast<T>(0 - paths(1).back().back());
  }

  void run(detail::CtcBackward, const detail::Launch& launch, Index index) const {
    const detail::CtcStates<T> result(launch, 0, index);
    const std::vector<Row> before = paths(1);
    const std::vector<Row> after = paths(-1);
    for (Index frame = 0; frame < detail::CtcItem<T>::all_frames(launch); ++frame) {
      result.fill(frame, 0);
      for (Index state = 0; state < states && frame < item.frames; ++state) {
        const auto column = static_cast<std::size_t>(state);
        const double through = before[static_cast<std::size_t>(frame)][column] +
                               item.score(frame, class_of(state)) +
                               after[static_cast<std::size_t>(item.frames - 1 - frame)][column];
        at(result, frame, state) = static_cast<T>(std::exp(through - before.back().back()));
      }
    }
  }

  void run(detail::CtcClasses, const detail::Launch& launch, Index index) const {
    using Item = detail::CtcItem<T>;
    const detail::CtcStates<T> table(launch, Item::table_argument, index);
    const T factor = *Item::template of_item<T>(launch, Item::factor_argument, 0, index);
    for (Index frame = 0; frame < Item::all_frames(launch); ++frame) {
      T* row =
          Item::template of_item<T>(launch, 0, 1, index) + frame * launch.arguments[0].stride[2];
      std::fill_n(row, Item::classes(launch), T{0});
      for (Index state = 0; state < states && frame < item.frames && factor != 0; ++state)
        row[class_of(state)] += factor * at(table, frame, state);
    }
  }
};

template <std::derived_from<detail::CtcRoutine> Op, class Result, class First, class... Rest>
void run_plainly(detail::RoutineKernel<Op, Result, First, Rest...>, const detail::Launch& launch) {
  for (detail::Index item = 0; item < detail::CtcItem<Result>::items(launch); ++item)
    PlainCtc<Result>{{launch, item}}.run(Op{}, launch, item);
}

template <class Op, class Result, class First, class... Rest>
void run_plainly(detail::RoutineKernel<Op, Result, First, Rest...> kernel,
                 const detail::Launch& launch) {
  using detail::Index;
  constexpr bool scatters = Op::kind == detail::Kind::scatter;
  detail::Launch walk = launch;
  std::copy_n(launch.shapes[scatters ? 1 : 0].extent, detail::max_rank, walk.extent);
  const int axis = launch.axis;
  const Index extent = launch.shapes[scatters ? 0 : 1].extent[axis];
  detail::ElementPort port{launch.arguments, {}, nullptr};
  const auto moved_to = [&](Index position) {
    detail::ElementPort other = port;
    other.index[axis] = position;
    return other;
  };
  if constexpr (Op::foreign) {
    detail::with_kernel_arrays(kernel, launch, [](auto... arrays) { Op::kernel::cpu(arrays...); });
    return;
  }
  for_each_index(walk, ~0U, port, [&] {
    if constexpr (scatters || std::same_as<Op, detail::Gather>) {
      const Index index = *port.address<Index>(scatters ? 1 : 2);
      const bool inside = index >= 0 && index < extent;
      if constexpr (scatters) {
        if (!inside) return;
        Result& target = *moved_to(index).template address<Result>(0);
        target = *port.address<Result>(2) + (std::same_as<Op, detail::ScatterAdd> ? target : 0);
      } else {
        *port.address<Result>(0) = inside ? *moved_to(index).template address<Result>(1) : Result{};
      }
    } else if constexpr (std::same_as<Op, detail::RunningSum>) {
      const Index at = port.index[axis];
      *port.address<Result>(0) =
          *port.address<Result>(1) + (at > 0 ? *moved_to(at - 1).template address<Result>(0) : 0);
    } else if constexpr (!Op::foreign) {
      if (port.index[axis] > 0) return;  // The first element of a line ranks all of it.
      std::vector<Index> order(static_cast<std::size_t>(extent));
      std::iota(order.begin(), order.end(), 0);
      const auto key = [&](Index i) {
        const First value = *moved_to(i).template address<First>(1);
        return std::isnan(static_cast<double>(value)) ? std::pair{true, First{}}
                                                      : std::pair{false, value};
      };
      std::sort(order.begin(), order.end(), [&](Index a, Index b) {
        if (key(a) == key(b)) return a < b;
        return std::same_as<Op, detail::RankLeast> ? key(a) < key(b) : key(b) < key(a);
      });
      for (Index i = 0; i < walk.extent[axis]; ++i)
        *moved_to(i).template address<Index>(0) = order[static_cast<std::size_t>(i)];
    }
  });
}

}  // namespace support
