// The task of Dietterich, "Hierarchical reinforcement learning with the MAXQ value function
// decomposition" (2000), numbered and rewarded as Gymnasium's Taxi-v4 is.
#pragma once

#include <string_view>
#include <tenon/rl/time_limit.hpp>

namespace tenon {
namespace detail {

class TaxiRules {
 public:
  static constexpr rl::Discrete<500> observation_space{};
  static constexpr rl::Discrete<6> action_space{};
  static constexpr int starts = 300;

  /// The passenger waits at any stand but the destination.
  std::int32_t reset(std::uint64_t seed) {
    constexpr int stride = 131;  // Coprime to `starts`; it spreads a few seeds over the whole town.
    const int start = static_cast<int>(seed % starts) * stride % starts;
    const int trip = start % trips;
    cell_ = start / trips;
    passenger_ = trip / (stands - 1);
    destination_ = trip % (stands - 1);
    if (destination_ >= passenger_) ++destination_;
    return observe();
  }

  rl::Step<std::int32_t> step(std::int32_t action) {
    const auto stand =
        static_cast<int>(std::ranges::find(stand_cells, cell_) - stand_cells.begin());
    if (action < pick_up) {
      drive(action);
    } else if (action == pick_up && stand < stands && passenger_ == stand) {
      passenger_ = in_taxi;
    } else if (action == drop_off && stand < stands && passenger_ == in_taxi) {
      passenger_ = stand;
      if (stand == destination_) return {observe(), 20, true};
    } else {
      return {observe(), -10};
    }
    return {observe(), -1};
  }

  void persist(SavedState& saved) {
    std::int32_t state = observe();
    saved.keep("taxi.state", state);
    require_inside(observation_space, state, "taxi's state");
    if (state == observe()) return;
    destination_ = state % stands;
    passenger_ = state / stands % (stands + 1);
    cell_ = state / stands / (stands + 1);
  }

 private:
  enum Move : std::int32_t { south, north, east, west, pick_up, drop_off };

  static constexpr int side = 5;
  static constexpr int stands = 4;
  static constexpr int in_taxi = stands;
  static constexpr int trips = stands * (stands - 1);
  // Red, green, yellow and blue. Cells are numbered row by row.
  static constexpr std::array<int, stands> stand_cells{0, 4, 20, 23};
  // Each cell is a dot, and a bar beside it is a wall.
  static constexpr std::string_view town =
      "|. .|. . .|"
      "|. .|. . .|"
      "|. . . . .|"
      "|.|. .|. .|"
      "|.|. .|. .|";

  std::int32_t observe() const {
    return (cell_ * (stands + 1) + passenger_) * stands + destination_;
  }

  void drive(std::int32_t action) {
    const int row = cell_ / side;
    const int dot = row * (2 * side + 1) + 2 * (cell_ % side) + 1;
    const auto is_open = [](int place) { return town[static_cast<std::size_t>(place)] != '|'; };
    if (action == south && row < side - 1) cell_ += side;
    if (action == north && row > 0) cell_ -= side;
    if (action == east && is_open(dot + 1)) ++cell_;
    if (action == west && is_open(dot - 1)) --cell_;
  }

  int cell_ = 0;
  int passenger_ = 0;
  int destination_ = 0;
};

}  // namespace detail

namespace rl {

/// Fetch a passenger from one of four stands in a town of 5 by 5 cells, and drive to another. The
/// actions are south, north, east, west, pick up and drop off. Any `starts` seeds in a row give
/// each start once.
class Taxi : public TimeLimit<detail::TaxiRules> {
 public:
  static constexpr int starts = detail::TaxiRules::starts;

  Taxi() : Taxi(200) {}
  explicit Taxi(std::int64_t limit) : TimeLimit({}, limit) {}
};

}  // namespace rl
}  // namespace tenon
