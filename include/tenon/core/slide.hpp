// How a window moves over an axis.
#pragma once

#include <tenon/core/platform.hpp>

namespace tenon::detail {

/// Tap `t` of window `i` lies at `i * stride + t * dilation - padding`.
struct Slide {
  Index taps = 1;
  Index stride = 1;
  Index padding = 0;  // before the first element; the result's extent implies that after the last
  Index dilation = 1;

  /// The distance from the first tap to just past the last.
  constexpr Index span() const { return dilation * (taps - 1) + 1; }
};

/// A window over one axis has a `height` of one tap.
struct Slides {
  Slide height;
  Slide width;

  /// From a table of numbers, where Recorder::store put them.
  static constexpr Slides read(const Index* at) {
    return {{at[0], at[1], at[2], at[3]}, {at[4], at[5], at[6], at[7]}};
  }
};

}  // namespace tenon::detail
