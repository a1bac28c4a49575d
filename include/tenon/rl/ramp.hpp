#pragma once

#include <tenon/rl/option_ranges.hpp>

namespace tenon {
namespace rl {

/// An option that goes in a straight line from `first` to `last` over an agent's first `steps`
/// steps, and stays there. A number converts to one that never changes.
class Ramp {
 public:
  constexpr Ramp(double always) : first_(always), last_(always) {}
  constexpr Ramp(double first, double last, std::int64_t steps)
      : first_(first), last_(last), steps_(steps) {
    if (steps < 1) detail::fail("a Ramp's steps is ", steps, " but must be at least 1");
  }

  constexpr double first() const { return first_; }
  constexpr double last() const { return last_; }

  constexpr double at(std::int64_t step) const {
    if (step >= steps_ || first_ == last_) return last_;
    return std::lerp(first_, last_, static_cast<double>(step) / static_cast<double>(steps_));
  }

 private:
  double first_;
  double last_;
  std::int64_t steps_ = 0;
};

}  // namespace rl

namespace detail {

inline void require_throughout(void (*require)(const char*, double), const char* name,
                               const rl::Ramp& ramp) {
  require(name, ramp.first());
  require(name, ramp.last());
}

}  // namespace detail
}  // namespace tenon
