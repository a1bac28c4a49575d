#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <rl/environments.hpp>
#include <support/reference.hpp>
#include <tenon/rl/choice.hpp>
#include <tenon/rl/ramp.hpp>
#include <tenon/rl/replay_buffer.hpp>
#include <tenon/rl/returns.hpp>
#include <vector>

namespace {

using namespace tenon;
using Floats = std::vector<float>;
using Flags = std::vector<std::uint8_t>;

TEST_CASE("discounted returns") {
  const Floats rewards{1, 2, 4};
  CHECK(rl::discounted_returns(rewards, 0.5) == Floats{3, 4, 4});
  CHECK(rl::discounted_returns(rewards, 0.5, 8) == Floats{4, 6, 8});
  CHECK(rl::discounted_returns(rewards, 1) == Floats{7, 6, 4});
  CHECK(rl::discounted_returns(rewards, 0) == rewards);
  CHECK(rl::discounted_returns({}, 0.5).empty());
  CHECK_ERROR("discount is 1.5 but must be from 0 to 1", rl::discounted_returns(rewards, 1.5));
  CHECK_ERROR("the reward of step 1 is nan", rl::discounted_returns(Floats{0, NAN}, 1));
  CHECK_ERROR("the return of step 0 is inf", rl::discounted_returns(Floats{3e38F, 3e38F}, 1));
  CHECK_ERROR("the value of step 3 is inf", rl::discounted_returns(rewards, 1, INFINITY));
}

TEST_CASE("advantages bootstrap after truncation, and not after termination") {
  const Floats rewards{1, 2, 3, 4};
  const Floats values{2, 4, 6, 8};
  const Floats next{4, 10, 8, 12};
  const Flags never(4);
  const Flags second{0, 1, 0, 0};
  // With a discount of 0.5 the errors are 1, 3, 1 and 2; termination makes the second -2.
  const rl::Trajectory cut{rewards, values, next, never, second};
  CHECK(rl::generalized_advantages(cut, 0.5, 0) == Floats{1, 3, 1, 2});
  CHECK(rl::generalized_advantages(cut, 0.5, 0.5) == Floats{1.75, 3, 1.5, 2});
  CHECK(rl::generalized_advantages(cut, 0.5, 1) == Floats{2.5, 3, 2, 2});
  const Floats ended{0.5, -2, 1.5, 2};
  CHECK(rl::generalized_advantages({rewards, values, next, second, never}, 0.5, 0.5) == ended);
  CHECK(rl::generalized_advantages({rewards, values, next, second, second}, 0.5, 0.5) == ended);
  // As two environments, the first has the steps 0 and 2, and the second 1 and 3.
  CHECK(rl::generalized_advantages({rewards, values, next, never, never, 2}, 0.5, 0.5) ==
        Floats{1.25, 3.5, 1, 2});

  const Floats unknown{4, NAN, 8, 12};
  CHECK(rl::generalized_advantages({rewards, values, unknown, second, never}, 0.5, 0.5) == ended);
  CHECK_ERROR("the next value of step 1 is nan",
              rl::generalized_advantages({rewards, values, unknown, never, second}, 0.5, 0.5));
  CHECK_ERROR("lambda is -1", rl::generalized_advantages(cut, 0.5, -1));
  CHECK_ERROR("truncated has 0 elements, but rewards has 4",
              rl::generalized_advantages({rewards, values, next, never, {}}, 1, 1));
  CHECK_ERROR("4 steps don't divide among 3",
              rl::generalized_advantages({rewards, values, next, never, never, 3}, 1, 1));
}

TEST_CASE("a replay buffer keeps the latest transitions, and draws whole ones evenly") {
  rl::ReplayBuffer<toys::Counter> buffer(3);
  rl::Random random;
  CHECK_ERROR("nothing to sample", buffer.sample(1, random));
  for (int i = 0; i < 5; ++i) {
    const auto x = static_cast<float>(i);
    buffer.add({x, 0, 0, -x}, i % 2, {{0, 0, 0, 10 * x}, x, i == 3, i == 4});
  }
  CHECK(buffer.contents().rewards == Floats{3, 4, 2});

  const rl::Transitions<toys::Counter> drawn = buffer.sample(3000, random);
  std::map<float, int> counts;
  for (std::size_t row = 0; row < drawn.size(); ++row) {
    const float x = drawn.rewards[row];
    const bool whole =
        drawn.observations[4 * row + 3] == -x && drawn.next_observations[4 * row + 3] == 10 * x &&
        drawn.actions[row] == static_cast<int>(x) % 2 && (drawn.terminated[row] != 0) == (x == 3) &&
        (drawn.truncated[row] != 0) == (x == 4);
    counts[x] += whole ? 1 : 0;
  }
  CHECK(counts[2] + counts[3] + counts[4] == 3000);
  for (const auto& [reward, count] : counts) CHECK_CLOSE(count, 1000, 0.1);

  CHECK_ERROR("the action is 2", buffer.add({}, 2, {}));
  CHECK_ERROR("element 0 of the observation is nan", buffer.add({NAN}, 0, {}));
  CHECK_ERROR("the reward is inf", buffer.add({}, 0, {{}, INFINITY}));
  CHECK(buffer.contents().rewards == Floats{3, 4, 2});
  CHECK_ERROR("the size of a sample is 0", buffer.sample(0, random));
  CHECK_ERROR("capacity is -1", rl::ReplayBuffer<toys::Counter>(-1));
  CHECK_ERROR("can't allocate room", rl::ReplayBuffer<toys::Counter>(std::int64_t{1} << 62U));
}

TEST_CASE("a Ramp goes straight, and then stays") {
  constexpr rl::Ramp ramp(1, 0.5, 4);
  CHECK(std::array{ramp.at(0), ramp.at(1), ramp.at(4), ramp.at(9)} ==
        std::array{1.0, 0.875, 0.5, 0.5});
  CHECK(rl::Ramp(0.3).at(5) == 0.3);
  CHECK_ERROR("steps is 0", rl::Ramp(1, 0, 0));
}

template <class Choose>
support::Array shares_of(const Choose& choose) {
  support::Array shares{0, 0, 0, 0};
  for (int draw = 0; draw < 10'000; ++draw) shares.at(static_cast<std::size_t>(choose())) += 1e-4;
  return shares;
}

TEST_CASE("exploring draws among ties, and never takes an action that -inf rules out") {
  const Floats all{std::log(2.0F), -INFINITY, 0, std::log(2.0F)};
  const std::span<const float> scores = all;
  rl::Random random;
  const auto greedy = [&](double epsilon) {
    return shares_of([&] { return detail::epsilon_greedy(scores, epsilon, random); });
  };
  CHECK_CLOSE(greedy(0), {0.5, 0, 0, 0.5}, 0.02);
  CHECK_CLOSE(greedy(0.3), {0.45, 0, 0.1, 0.45}, 0.02);
  CHECK(greedy(1)(1) == 0);
  const auto drawn = shares_of([&] { return detail::draw_from_logits(scores, random).action; });
  CHECK_CLOSE(drawn, {0.4, 0, 0.2, 0.4}, 0.02);
  CHECK(drawn(1) == 0);
  CHECK(detail::best_action(scores) == 0);
  CHECK_ERROR("the score of action 1 is nan", detail::best_action<float>(Floats{1, NAN, 2}));
  CHECK_ERROR("is -inf", detail::best_action<float>(Floats{-INFINITY, -INFINITY}));
}

}  // namespace
