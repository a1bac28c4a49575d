// Environments so small that what an agent should make of them can be worked out by hand.
#pragma once

#include <array>
#include <cstdint>
#include <tenon/rl/environment.hpp>

namespace toys {

using Seen = std::array<float, 4>;

/// Shows the steps so far and the seed's last byte, and pays `reward` whatever is done. It has
/// CartPole's spaces, so that agents for the two share their graphs.
struct Counter {
  static constexpr tenon::rl::Box<float, 4> observation_space{};
  static constexpr tenon::rl::Discrete<2> action_space{};

  int terminates_at = -1;
  int time_limit = 50;
  double reward = 1;
  float last_element = 0;
  /// The step of each episode at which it throws.
  int breaks_at = -1;
  Seen seen{};

  Seen reset(std::uint64_t seed) { return seen = {0, static_cast<float>(seed % 256), 0, 0}; }

  tenon::rl::Step<Seen> step(std::int32_t action) {
    seen = {seen[0] + 1, seen[1], static_cast<float>(action), last_element};
    if (static_cast<int>(seen[0]) == breaks_at) throw tenon::Error("the counter broke");
    return {seen, reward, static_cast<int>(seen[0]) == terminates_at};
  }

  void persist(tenon::SavedState& saved) {
    for (float& each : seen) saved.keep("counter.seen", each);
  }
};

/// Never ends, and has neither state nor a time limit of its own.
struct Treadmill {
  static constexpr tenon::rl::Discrete<1> observation_space{};
  static constexpr tenon::rl::Discrete<3> action_space{};

  static std::int32_t reset(std::uint64_t) { return 0; }
  static tenon::rl::Step<std::int32_t> step(std::int32_t action) { return {0, 1.0 * action}; }
};

/// A Treadmill that throws while `*connected` is false.
struct Remote : Treadmill {
  const bool* connected = nullptr;

  std::int32_t reset(std::uint64_t) const {
    if (connected != nullptr && !*connected) throw tenon::Error("lost in a reset");
    return 0;
  }
  tenon::rl::Step<std::int32_t> step(std::int32_t) const {
    if (connected != nullptr && !*connected) throw tenon::Error("lost in a step");
    return {};
  }
};

}  // namespace toys
