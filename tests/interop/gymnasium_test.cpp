// The two draw their starts from different generators, so each episode is put in Gymnasium's start.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <interop/python.hpp>
#include <limits>
#include <set>
#include <string>
#include <support/reference.hpp>
#include <support/scratch.hpp>
#include <tenon/io/npy.hpp>
#include <tenon/rl/cart_pole.hpp>
#include <tenon/rl/taxi.hpp>
#include <vector>

namespace {

using namespace tenon;

/// The rows of one of the script's tables.
template <std::size_t Columns>
std::vector<std::array<double, Columns>> recorded(const std::string& name) {
  static const support::Scratch folder;
  static const bool written = support::python("gymnasium_steps.py", "write", folder.path());
  REQUIRE(written);
  const auto table = read_npy<double>(folder / (name + ".npy"));
  std::vector<std::array<double, Columns>> rows(table.size() / Columns);
  for (std::size_t i = 0; i < table.size(); ++i)
    rows.at(i / Columns)[i % Columns] = table.data()[i];
  return rows;
}

std::int32_t whole(double number) { return static_cast<std::int32_t>(number); }

void start_at(rl::Taxi& taxi, double state) {
  taxi.reset(0);
  restore_state({{"state.taxi.state", std::to_string(whole(state))}}, taxi);
}

TEST_CASE("Taxi has Gymnasium's starts, and its outcome for each state and action") {
  rl::Taxi taxi;
  std::set<std::int32_t> ours;
  std::set<std::int32_t> theirs;
  for (std::uint64_t seed = 0; seed < rl::Taxi::starts; ++seed) ours.insert(taxi.reset(seed));
  for (const auto& [start] : recorded<1>("taxi_starts")) theirs.insert(whole(start));
  CHECK(ours == theirs);

  const auto moves = recorded<5>("taxi_moves");
  CHECK(moves.size() == 3000);
  for (const auto& move : moves) {
    INFO("state ", move[0], ", action ", move[1]);
    start_at(taxi, move[0]);
    REQUIRE(taxi.step(whole(move[1])) ==
            rl::Step<std::int32_t>{whole(move[2]), move[3], move[4] != 0});
  }
}

TEST_CASE("Taxi follows Gymnasium's through whole episodes") {
  rl::Taxi taxi;
  std::set<std::string> endings;
  bool done = true;
  for (const auto& [state, action, next, reward, terminated, truncated] :
       recorded<6>("taxi_episodes")) {
    if (done) start_at(taxi, state);
    const rl::Step<std::int32_t> expected{whole(next), reward, terminated != 0, truncated != 0};
    const rl::Step<std::int32_t> step = taxi.step(whole(action));
    REQUIRE(step == expected);
    done = step.done();
    if (done) endings.insert(step.terminated ? "delivery" : "time");
  }
  CHECK(endings == std::set<std::string>{"delivery", "time"});
}

TEST_CASE("CartPole follows Gymnasium's step by step") {
  rl::CartPole pole;
  std::set<std::string> endings;
  bool done = true;
  for (const auto& row : recorded<12>("cart_pole_episodes")) {
    if (done) pole.reset(0);
    // A balanced pole doubles any error every nine steps, so rounding is taken out now and then.
    if (pole.elapsed() % 100 == 0) {
      restore_state({{"state.cart_pole.position", detail::exact_text(row[0])},
                     {"state.cart_pole.speed", detail::exact_text(row[1])},
                     {"state.cart_pole.angle", detail::exact_text(row[2])},
                     {"state.cart_pole.spin", detail::exact_text(row[3])}},
                    pole);
    }
    const auto step = pole.step(whole(row[4]));
    const auto& [position, speed, angle, spin] = step.observation;
    const support::Array ours{position,
                              speed,
                              angle,
                              spin,
                              step.reward,
                              step.terminated ? 1.0 : 0.0,
                              step.truncated ? 1.0 : 0.0};
    REQUIRE(
        support::difference(ours, {row[5], row[6], row[7], row[8], row[9], row[10], row[11]}, 2e-7)
            .empty());
    done = step.done();
    if (step.truncated) endings.insert("time");
    if (step.terminated && std::abs(position) > 2.4)
      endings.insert(position < 0 ? "left" : "right");
    if (step.terminated && std::abs(angle) > 0.2) endings.insert("fall");
  }
  CHECK(endings == std::set<std::string>{"fall", "left", "right", "time"});
}

TEST_CASE("CartPole has Gymnasium's bounds, and starts that are spread as its are") {
  const auto bounds = recorded<4>("cart_pole_bounds");
  const auto starts = recorded<4>("cart_pole_starts");
  constexpr double most = std::numeric_limits<float>::max();
  rl::CartPole pole;
  for (std::size_t i = 0; i < 4; ++i) {
    CHECK(pole.observation_space.low[i] == std::max(bounds[0][i], -most));
    CHECK(pole.observation_space.high[i] == std::min(bounds[1][i], most));
    std::vector<double> ours;
    std::vector<double> theirs;
    for (const auto& start : starts) {
      ours.push_back(pole.reset(ours.size())[i]);
      theirs.push_back(start[i]);
    }
    std::ranges::sort(ours);
    std::ranges::sort(theirs);
    CHECK_CLOSE(ours.front(), theirs.front(), 5e-4);
    CHECK_CLOSE(ours.back(), theirs.back(), 5e-4);
    CHECK_CLOSE(xt::adapt(ours), xt::adapt(theirs), 7e-3);
  }
}

}  // namespace
