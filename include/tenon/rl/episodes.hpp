#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <tenon/io/saved_state.hpp>
#include <tenon/rl/option_ranges.hpp>
#include <utility>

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
    ++episodes_;
    if (!terminated) ++truncated_;
    steps_ += length;
    returns_ += episode_return;
    least_ = std::min(least_, episode_return);
    most_ = std::max(most_, episode_return);
  }

  rl::EpisodeFigures figures() const {
    if (episodes_ == 0) return {};
    const auto count = static_cast<double>(episodes_);
    return {episodes_, truncated_, returns_ / count,
            least_,    most_,      static_cast<double>(steps_) / count};
  }

  void persist(SavedState& saved) {
    for (const auto& [name, count] : {std::pair{"ended.episodes", &episodes_},
                                      {"ended.truncated", &truncated_},
                                      {"ended.steps", &steps_}}) {
      saved.keep(name, *count);
      require_saved_count(name, *count);
    }
    saved.keep("ended.returns", returns_);
    saved.keep("ended.min_return", least_);
    saved.keep("ended.max_return", most_);
  }

 private:
  std::int64_t episodes_ = 0;
  std::int64_t truncated_ = 0;
  std::int64_t steps_ = 0;
  double returns_ = 0;
  double least_ = std::numeric_limits<double>::infinity();
  double most_ = -std::numeric_limits<double>::infinity();
};

}  // namespace detail
}  // namespace tenon
