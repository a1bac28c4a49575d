// Kernels work on rows and columns. This takes them through the other axes.
#pragma once

#include <algorithm>
#include <tenon/cpu/isa.hpp>
#include <tenon/kernel/launch.hpp>

namespace tenon::detail::inline TENON_DETAIL_ISA {

/// A launch's arguments at each index of the axes beyond rows and columns.
class OuterAxes {
 public:
  explicit OuterAxes(const Launch& launch) : launch_(launch) {}

  /// How many indices the outer axes among `axes` have together.
  static Index count(const Launch& launch, Axes axes = ~Axes{0}) {
    Index product = 1;
    for (int axis = row_axis + 1; axis < max_rank; ++axis)
      product *= has_axis(axes, axis) ? launch.extent[axis] : 1;
    return product;
  }

  /// `kept` counts through the axes that aren't reduced, and `reduced` through the others.
  const Argument* at(Index kept, Index reduced = 0) {
    if (kept == 0 && reduced == 0) return launch_.arguments;
    std::copy_n(launch_.arguments, launch_.count, moved_);
    for (int axis = row_axis + 1; axis < max_rank; ++axis) {
      Index& rest = has_axis(launch_.reduced, axis) ? reduced : kept;
      if (rest == 0) continue;
      const Index index = rest % launch_.extent[axis];
      rest /= launch_.extent[axis];
      for (int k = 0; k < launch_.count; ++k) moved_[k].offset += index * moved_[k].stride[axis];
    }
    return moved_;
  }

 private:
  const Launch& launch_;
  Argument moved_[max_arguments];
};

}  // namespace tenon::detail::inline TENON_DETAIL_ISA
