#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

namespace tenon {
namespace rl {

/// Figures of finished episodes. A return is the plain sum of rewards. With none, they are NaN.
struct EpisodeFigures {
  std::int64_t episodes = 0;
  /// How many of them were cut short rather than terminated.
  std::int64_t truncated = 0;
  double mean_return = std::numeric_limits<double>::quiet_NaN();
  double min_return = mean_return;
  double max_return = mean_return;
  double mean_length = mean_return;
};

}  // namespace rl

namespace detail {

class EpisodeTally {
 public:
  void add(double episode_return, std::int64_t length, bool terminated) {
    const auto count = static_cast<double>(++figures_.episodes);
    if (!terminated) ++figures_.truncated;
    returns_ += episode_return;
    steps_ += length;
    figures_.mean_return = returns_ / count;
    figures_.min_return = std::fmin(figures_.min_return, episode_return);
    figures_.max_return = std::fmax(figures_.max_return, episode_return);
    figures_.mean_length = static_cast<double>(steps_) / count;
  }

  const rl::EpisodeFigures& figures() const { return figures_; }

 private:
  rl::EpisodeFigures figures_;
  double returns_ = 0;
  std::int64_t steps_ = 0;
};

}  // namespace detail
}  // namespace tenon
