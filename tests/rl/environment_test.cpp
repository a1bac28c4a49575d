#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <rl/environments.hpp>
#include <set>
#include <support/reference.hpp>
#include <tenon/rl/cart_pole.hpp>
#include <tenon/rl/evaluate_policy.hpp>
#include <tenon/rl/taxi.hpp>
#include <tenon/rl/vector_environment.hpp>
#include <vector>

namespace {

using namespace tenon;
using toys::Counter;
using toys::Treadmill;

constexpr float infinity = std::numeric_limits<float>::infinity();

struct NoSeed : Treadmill {
  static std::int32_t reset() { return 0; }
};
struct OtherObservation : Treadmill {
  static float reset(std::uint64_t) { return 0; }
};
static_assert(rl::Environment<Treadmill> && rl::Environment<rl::TimeLimit<rl::Taxi>>);
static_assert(!rl::Environment<NoSeed> && !rl::Environment<OtherObservation> &&
              !rl::Environment<int>);

TEST_CASE("Random has the distributions that it names, and resumes") {
  rl::Random random(7);
  constexpr int draws = 20'000;
  std::array<double, 3> shares{};
  double uniform = 0;
  double chance = 0;
  double normal = 0;
  double squares = 0;
  for (int draw = 0; draw < draws; ++draw) {
    shares.at(random.below(shares.size())) += 1.0 / draws;
    uniform += random.uniform(2, 4) / draws;
    chance += random.chance(0.2) ? 1.0 / draws : 0;
    const double each = random.normal();
    normal += each / draws;
    squares += each * each / draws;
  }
  for (const double share : shares) CHECK_CLOSE(share, 1.0 / 3, 0.015);
  CHECK_CLOSE(uniform, 3, 0.01);
  CHECK_CLOSE(chance, 0.2, 0.015);
  CHECK_CLOSE(normal, 0, 0.03);
  CHECK_CLOSE(squares, 1, 0.04);

  rl::Random resumed;
  restore_state(state_of(random), resumed);
  CHECK(resumed.bits() == random.bits());
  CHECK(rl::Random(1).bits() != rl::Random(2).bits());
  CHECK_ERROR("no random number from 0 to below 0", random.below(0));
  CHECK_ERROR("no uniform number from 0 to inf", random.uniform(0, INFINITY));
  CHECK_ERROR("no uniform number from nan to 1", random.uniform(NAN));
  CHECK_ERROR("the probability is nan", random.chance(NAN));
}

TEST_CASE("a space holds its samples, and nothing beyond its bounds") {
  const rl::Box<float, 3> mixed({-1, 0, -infinity}, {2, infinity, -5});
  const rl::Box<std::uint8_t, 2, 2> bytes(3, 5);
  rl::Random random;
  std::set<int> drawn_bytes;
  std::set<int> drawn_choices;
  std::set<float> drawn_unbounded;
  for (int draw = 0; draw < 100; ++draw) {
    const auto sample = mixed.sample(random);
    REQUIRE(mixed.contains(sample));
    drawn_unbounded.insert(sample[1]);
    drawn_bytes.insert(bytes.sample(random)[3]);
    drawn_choices.insert(rl::Discrete<3>::sample(random));
  }
  CHECK(drawn_unbounded.size() == 100);
  CHECK(drawn_bytes == std::set{3, 4, 5});
  CHECK(drawn_choices == std::set{0, 1, 2});
  CHECK(mixed.contains({2, 0, -5}));
  for (const float outside : {-0.1F, infinity, NAN}) CHECK_FALSE(mixed.contains({0, outside, -5}));
  CHECK_FALSE(rl::Discrete<3>::contains(3));
  CHECK_FALSE(rl::Discrete<3>::contains(-1));
  CHECK_ERROR("low bound must be at most", rl::Box<float, 1>(1, 0));
  CHECK_ERROR("low bound must be at most", rl::Box<float, 1>(NAN, 0));
}

struct LimitByFunction : Treadmill {
  int asked = 0;
  int time_limit() { return 7 + asked++; }
};

TEST_CASE("an evaluation ends though the environment never does") {
  const auto idle = [](const auto&) { return 0; };
  const rl::EpisodeFigures figures = rl::evaluate_policy(idle, Treadmill(), {.episodes = 2});
  CHECK(figures.mean_length == 1000);
  CHECK(figures.truncated == 2);
  CHECK(rl::evaluate_policy(idle, LimitByFunction()).mean_length == 7);
  CHECK(rl::evaluate_policy(idle, Counter{.time_limit = 9}).mean_length == 9);
  CHECK(rl::evaluate_policy(idle, rl::TimeLimit(Treadmill(), 1500), {.episodes = 1}).mean_length ==
        1500);
  CHECK(rl::evaluate_policy(idle, rl::Taxi(), {.episodes = 3}).mean_return == -200);
  CHECK_ERROR("episodes is 0", rl::evaluate_policy(idle, Treadmill(), {.episodes = 0}));
  CHECK_ERROR("the time limit is 0", rl::evaluate_policy(idle, Counter{.time_limit = 0}));
}

TEST_CASE("an evaluation doesn't narrow an action into its space") {
  const auto huge = [](std::int32_t) { return std::int64_t{1} << 32U; };
  CHECK_ERROR("the action is 4294967296", rl::evaluate_policy(huge, Treadmill()));
}

TEST_CASE("an evaluation takes its seeds in turn") {
  std::vector<float> seeds;
  const auto note = [&](const toys::Seen& seen) { return seeds.push_back(seen[1]), 0; };
  const rl::EpisodeFigures figures = rl::evaluate_policy(
      note, Counter{.terminates_at = 1, .reward = -2}, {.episodes = 3, .first_seed = 5});
  CHECK(seeds == std::vector<float>{5, 6, 7});
  CHECK(figures.truncated == 0);
  CHECK(figures.max_return == -2);
}

TEST_CASE("TimeLimit tells truncation from termination, and refuses steps outside an episode") {
  rl::TimeLimit limited(Counter(), 2);
  CHECK_ERROR("reset must come before step", limited.step(0));
  limited.reset(0);
  CHECK_ERROR("the action is 2 but must be from 0 to 1", limited.step(2));
  CHECK_ERROR("the action is -1", limited.step(-1));
  CHECK(limited.step(1) == rl::Step<toys::Seen>{{1, 0, 1, 0}, 1, false, false});
  CHECK(limited.step(0) == rl::Step<toys::Seen>{{2, 0, 0, 0}, 1, false, true});
  CHECK_ERROR("reset must come before step", limited.step(0));

  limited.inner().terminates_at = 1;
  limited.reset(0);
  CHECK(limited.step(0) == rl::Step<toys::Seen>{{1, 0, 0, 0}, 1, true, false});
  CHECK_ERROR("reset must come before step", limited.step(0));
  CHECK_ERROR("reset must come before step", rl::CartPole().step(0));
  CHECK_ERROR("reset must come before step", rl::Taxi().step(0));
}

struct Strays {
  static constexpr rl::Discrete<3> observation_space{};
  rl::Box<float, 2> action_space{-1, 1};
  static std::int32_t reset(std::uint64_t seed) { return static_cast<std::int32_t>(seed); }
  static rl::Step<std::int32_t> step(const std::array<float, 2>&) { return {3}; }
};

TEST_CASE("TimeLimit names what an environment got wrong") {
  const auto first_step = [](const Counter& counter) {
    rl::TimeLimit limited(counter);
    limited.reset(0);
    return limited.step(0);
  };
  CHECK_ERROR("the reward is nan", first_step({.reward = NAN}));
  CHECK_ERROR("the reward is 1e+300 but must be finite as a float", first_step({.reward = 1e300}));
  CHECK_ERROR("element 3 of the observation is inf", first_step({.last_element = infinity}));

  rl::TimeLimit strays{Strays()};
  CHECK_ERROR("the observation is 4 but must be from 0 to 2", strays.reset(4));
  strays.reset(0);
  CHECK_ERROR("element 1 of the action is 1.5 but must be from -1 to 1", strays.step({0, 1.5}));
  CHECK_ERROR("element 0 of the action is nan", strays.step({NAN, 0}));
  CHECK_ERROR("the observation is 3", strays.step({0, 0}));
  CHECK_ERROR("reset must come before step", strays.step({0, 0}));
}

TEST_CASE(
    "a VectorEnvironment gives an episode's last observation, and shows the next one's first") {
  rl::VectorEnvironment<Counter> both({{.terminates_at = 2, .reward = 5}, {.time_limit = 3}});
  const std::array actions{1, 0};
  CHECK(std::isnan(both.take_figures().mean_return));
  CHECK_ERROR("there are 1 actions for 2", both.step(std::array{0}));
  CHECK_ERROR("the action is 2", both.step(std::array{0, 2}));
  CHECK_ERROR("no environment 2 among 2", both.observation(2));
  both.step(actions);
  const auto second = both.step(actions);
  CHECK((second[0].terminated && !second[1].done()));
  CHECK(second[0].observation[0] == 2);
  CHECK(both.observations()[0] == 0);
  CHECK(both.observations()[4] == 2);
  CHECK(both.step(actions)[1].truncated);

  const rl::EpisodeFigures figures = both.take_figures();
  CHECK(figures.episodes == 2);
  CHECK(figures.truncated == 1);
  CHECK(std::array{figures.min_return, figures.mean_return, figures.max_return,
                   figures.mean_length} == std::array<double, 4>{3, 6.5, 10, 2.5});
  CHECK(both.take_figures().episodes == 0);
}

struct NotesSeeds : Treadmill {
  static constexpr int time_limit = 1;
  std::vector<std::uint64_t>* seeds;
  std::int32_t reset(std::uint64_t seed) const { return seeds->push_back(seed), 0; }
};

TEST_CASE("each episode of training has a seed of its own, which no evaluation has") {
  std::vector<std::uint64_t> seeds;
  for (const std::uint64_t seed : {1U, 2U}) {
    rl::VectorEnvironment three(NotesSeeds{{}, &seeds}, 3, seed);
    for (int step = 0; step < 9; ++step) three.step(std::array{0, 0, 0});
  }
  CHECK(std::set(seeds.begin(), seeds.end()).size() == 60);
  CHECK(std::ranges::min(seeds) >= std::uint64_t{1} << 63U);
}

struct Unique : Treadmill {
  std::unique_ptr<int> resource;
};

TEST_CASE("a VectorEnvironment goes on after an error, and takes what can't be copied") {
  rl::VectorEnvironment<Counter> both({{}, {.breaks_at = 2}});
  both.step(std::array{0, 0});
  CHECK_ERROR("the counter broke", both.step(std::array{0, 0}));
  const auto after = both.step(std::array{0, 0});
  CHECK(after[0].observation[0] == 3);
  CHECK(after[1].observation[0] == 1);

  CHECK(rl::VectorEnvironment(Unique(), 1).step(std::array{2})[0].reward == 2);
  CHECK_ERROR("can't be copied", rl::VectorEnvironment(Unique(), 2));
  CHECK_ERROR("environments is 0", rl::VectorEnvironment(Treadmill(), 0));
  CHECK_ERROR("at least 1 environment", rl::VectorEnvironment(std::vector<Treadmill>()));
}

TEST_CASE("a reset that fails hides no earlier error, and can be tried again") {
  bool connected = true;
  rl::VectorEnvironment<toys::Remote> both({{{}, nullptr}, {{}, &connected}});
  const std::array actions{0, 0};
  connected = false;
  CHECK_ERROR("lost in a step", both.step(actions));
  CHECK_ERROR("the reset of environment 1 failed, so retry_resets", both.step(actions));
  CHECK_ERROR("lost in a reset", both.retry_resets());
  connected = true;
  both.retry_resets();
  both.step(actions);
  CHECK(both[0].elapsed() == 2);
  CHECK(both[1].elapsed() == 1);
}

/// The best return from each state within `horizon` steps, by dynamic programming.
std::vector<double> best_taxi_returns(int horizon) {
  std::vector<std::vector<rl::Step<std::int32_t>>> outcomes(500);
  for (std::size_t move = 0; move < 3000; ++move) {
    rl::Taxi taxi;
    restore_state(
        {{"state.taxi.state", std::to_string(move / 6)}, {"state.time_limit.running", "1"}}, taxi);
    outcomes[move / 6].push_back(taxi.step(static_cast<std::int32_t>(move % 6)));
  }
  std::vector<double> best(500);
  for (int step = 0; step < horizon; ++step) {
    const std::vector<double> later = std::exchange(best, std::vector(500, -HUGE_VAL));
    for (std::size_t state = 0; state < best.size(); ++state) {
      for (const auto& [next, reward, terminated, truncated] : outcomes[state]) {
        const double rest = terminated ? 0 : later[static_cast<std::size_t>(next)];
        best[state] = std::max(best[state], reward + rest);
      }
    }
  }
  return best;
}

TEST_CASE("Taxi has 300 starts, from which the best mean return is 7.93") {
  rl::Taxi taxi;
  std::set<std::int32_t> starts;
  for (std::uint64_t seed = 1000; seed < 1300; ++seed) starts.insert(taxi.reset(seed));
  CHECK(starts.size() == 300);
  const std::vector<double> best = best_taxi_returns(30);
  double total = 0;
  for (const std::int32_t start : starts) total += best[static_cast<std::size_t>(start)];
  CHECK(total == 2379);

  std::set<std::int32_t> cells;  // that an evaluation starts from by default
  for (std::uint64_t seed = 0; seed < 100; ++seed) cells.insert(taxi.reset(seed) / 20);
  CHECK(cells.size() == 25);
}

TEST_CASE("CartPole moves by Euler's method, and ends when the pole falls or time is up") {
  rl::CartPole pole;
  restore_state({{"state.time_limit.running", "1"}}, pole);
  // Upright and at rest, a push of 10 N gives the cart 400/41 m/s^2 and the pole -600/41 rad/s^2.
  const auto [position, speed, angle, spin] = pole.step(1).observation;
  CHECK_CLOSE(support::Array{position, speed, angle, spin}, {0, 8.0 / 41, 0, -12.0 / 41});

  const auto push_right = [](const toys::Seen&) { return 1; };
  const rl::EpisodeFigures falling = rl::evaluate_policy(push_right, pole);
  CHECK(falling.truncated == 0);
  CHECK(falling.max_return < 12);
  const auto balance = [](const toys::Seen& x) {
    return x[0] + 2 * x[1] + 20 * x[2] + 4 * x[3] > 0;
  };
  CHECK(rl::evaluate_policy(balance, pole, {.episodes = 5}).mean_return == 500);
  CHECK(rl::evaluate_policy(balance, rl::CartPole(600), {.episodes = 1}).mean_return == 600);
}

}  // namespace
