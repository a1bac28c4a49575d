// The task of Barto, Sutton and Anderson, "Neuronlike adaptive elements that can solve difficult
// learning control problems" (1983), without friction, as Gymnasium's CartPole-v1 is.
#pragma once

#include <tenon/rl/time_limit.hpp>

namespace tenon {
namespace detail {

class CartPoleRules {
  // In metres, kilograms, seconds and radians.
  static constexpr double gravity = 9.8;
  static constexpr double pole_mass = 0.1;
  static constexpr double whole_mass = 1 + pole_mass;
  static constexpr double half_pole = 0.5;
  static constexpr double push = 10;
  static constexpr double tick = 0.02;
  static constexpr double half_track = 2.4;
  static constexpr double fallen = 12 * std::numbers::pi / 180;

  static constexpr float unbounded = std::numeric_limits<float>::infinity();
  static constexpr auto farthest = static_cast<float>(2 * half_track);
  static constexpr auto steepest = static_cast<float>(2 * fallen);

 public:
  using Observed = std::array<float, 4>;
  static constexpr rl::Box<float, 4> observation_space{
      {-farthest, -unbounded, -steepest, -unbounded}, {farthest, unbounded, steepest, unbounded}};
  static constexpr rl::Discrete<2> action_space{};

  Observed reset(std::uint64_t seed) {
    rl::Random random(seed);
    for (double& each : state_) each = random.uniform(-0.05, 0.05);
    return observe();
  }

  rl::Step<Observed> step(std::int32_t action) {
    auto& [position, speed, angle, spin] = state_;
    const double sine = std::sin(angle);
    const double cosine = std::cos(angle);
    // The cart's acceleration if the pole's spin were steady.
    const double drive =
        ((action == 1 ? push : -push) + pole_mass * half_pole * spin * spin * sine) / whole_mass;
    const double spin_rate = (gravity * sine - drive * cosine) /
                             (half_pole * (4.0 / 3 - pole_mass * cosine * cosine / whole_mass));
    const double speed_rate = drive - pole_mass * half_pole * spin_rate * cosine / whole_mass;
    // Euler's method.
    state_ = {position + tick * speed, speed + tick * speed_rate, angle + tick * spin,
              spin + tick * spin_rate};
    return {observe(), 1, std::abs(position) > half_track || std::abs(angle) > fallen};
  }

  void persist(SavedState& saved) {
    auto& [position, speed, angle, spin] = state_;
    saved.keep("cart_pole.position", position);
    saved.keep("cart_pole.speed", speed);
    saved.keep("cart_pole.angle", angle);
    saved.keep("cart_pole.spin", spin);
  }

 private:
  Observed observe() const {
    Observed narrow;
    std::ranges::transform(state_, narrow.begin(), [](double x) { return static_cast<float>(x); });
    return narrow;
  }

  std::array<double, 4> state_{};
};

}  // namespace detail

namespace rl {

/// Keep a pole upright by pushing its cart left (0) or right (1). It observes the cart's position
/// and speed, and the pole's angle and spin.
class CartPole : public TimeLimit<detail::CartPoleRules> {
 public:
  CartPole() : CartPole(500) {}
  explicit CartPole(std::int64_t limit) : TimeLimit({}, limit) {}
};

}  // namespace rl
}  // namespace tenon
