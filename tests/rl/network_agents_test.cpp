// Dqn, Reinforce and Ppo. Each graph takes seconds to compile, so the cases share a few.
#include <array>
#include <cmath>
#include <numbers>
#include <rl/allocations.hpp>
#include <rl/environments.hpp>
#include <rl/resuming.hpp>
#include <string>
#include <support/reference.hpp>
#include <tenon/rl.hpp>
#include <utility>
#include <vector>

namespace {

using namespace tenon;
using toys::Counter;
using toys::saved_bytes;
using Floats = std::vector<float>;

constexpr Dim<"width"> width;
constexpr double log_two = std::numbers::ln2;

struct Values {
  static constexpr auto forward(AnyTensor auto x) {
    return dense<2>("scores", tanh(dense<width>("fc", x)));
  }
};

struct ActorCritic {
  static constexpr auto forward(AnyTensor auto x) {
    const auto logits = Values::forward(x) + state<float, 2>(x.graph(), "mask");
    return std::pair{logits, dense<1>("value", tanh(dense<width>("critic", x)))};
  }
};

template <class Env>
auto dqn(const Env& environment, const rl::DqnOptions& options, int units = 3) {
  return rl::Dqn<Env, Values>(environment, options, extent<width>(units));
}
template <class Env>
auto reinforce(const Env& environment, const rl::ReinforceOptions& options, int units = 3) {
  return rl::Reinforce<Env, ActorCritic>(environment, options, extent<width>(units));
}
template <class Env>
auto ppo(const Env& environment, const rl::PpoOptions& options, int units = 3) {
  return rl::Ppo<Env, ActorCritic>(environment, options, extent<width>(units));
}

/// Makes a layer give `bias`, whatever it is given.
void fix_layer(auto& agent, const std::string& name, const Floats& bias) {
  agent.model().write(name + ".weight", Floats(3 * bias.size()));
  agent.model().write(name + ".bias", bias);
}

Floats variable_of(const auto& agent, const std::string& name) {
  const auto elements = agent.model().template read<float>(name);
  return {elements.begin(), elements.end()};
}

TEST_CASE("Dqn's goal follows double Q-learning, and bootstraps unless the episode terminated") {
  const auto loss_in = [](const Counter& counter, bool double_q) {
    auto agent =
        dqn(counter,
            {.discount = 0.5, .epsilon = 0, .warm_up = 0, .train_every = 1, .double_q = double_q});
    fix_layer(agent, "online.scores", {1, 2});
    fix_layer(agent, "target.scores", {5, 3});
    return agent.train(1).mean_loss;
  };
  // Huber's loss of the best action's value, 2, against 1 + 3 / 2, 1 + 5 / 2 and 1.
  CHECK(loss_in({}, true) == 0.125);
  CHECK(loss_in({}, false) == 1);
  CHECK(loss_in({.time_limit = 1}, true) == 0.125);
  CHECK(loss_in({.terminates_at = 1}, true) == 0.5);
}

TEST_CASE("Dqn learns and moves its target when they are due") {
  auto agent = dqn(Counter(), {.warm_up = 6, .train_every = 2, .updates = 3, .target_every = 10});
  const Floats first = variable_of(agent, "online.scores.bias");
  CHECK(agent.train(5).updates == 0);
  CHECK(agent.train(4).updates == 6);
  CHECK(variable_of(agent, "online.scores.bias") != first);
  CHECK(variable_of(agent, "target.scores.bias") == first);
  agent.train(1);
  CHECK(variable_of(agent, "target.scores.bias") == variable_of(agent, "online.scores.bias"));

  auto soft = dqn(Counter(), {.environments = 3,
                              .learning_rate = 0,
                              .warm_up = 0,
                              .train_every = 1,
                              .target_every = 2,
                              .tau = 0.5});
  fix_layer(soft, "online.scores", {8, 0});
  fix_layer(soft, "target.scores", {0, 8});
  CHECK(soft.train(4).updates == 6);
  CHECK(soft.replay_buffer().size() == 6);
  CHECK(variable_of(soft, "target.scores.bias") == Floats{7, 1});
}

/// With even odds for both actions, and 4 as every value.
template <class Agent>
Agent undecided(Agent agent) {
  fix_layer(agent, "scores", {0, 0});
  fix_layer(agent, "value", {4});
  return agent;
}

TEST_CASE("Reinforce weighs log-probabilities by the return less the baseline") {
  const rl::ReinforceOptions options{.discount = 0.5, .value_weight = 2, .entropy_weight = 3};
  // The returns are 1.5 and 1, or with the value after truncation 2.5 and 3. Both steps add up.
  CHECK_CLOSE(undecided(reinforce(Counter{.terminates_at = 2}, options)).train(2).mean_loss,
              -5.5 * log_two + 2 * (2.5 * 2.5 + 3 * 3) - 6 * log_two);
  CHECK_CLOSE(undecided(reinforce(Counter{.time_limit = 2}, options)).train(2).mean_loss,
              -2.5 * log_two + 2 * (1.5 * 1.5 + 1 * 1) - 6 * log_two);

  auto agent =
      undecided(reinforce(Counter{.terminates_at = 2},
                          {.batch_episodes = 3, .normalize_advantages = true, .value_weight = 0}));
  CHECK(agent.train(5).updates == 0);
  CHECK_CLOSE(agent.train(1).mean_loss, 0);
}

/// The first action ends it with nothing. The second is worth 2: at even odds it costs 1 at once,
/// or earns 5 after 20 steps.
struct Gamble : Counter {
  rl::Step<toys::Seen> step(std::int32_t action) {
    const bool wins = static_cast<int>(seen[1]) % 2 == 1;
    const bool first = seen[0]++ == 0;
    if (first && (action == 0 || !wins)) return {{}, -1.0 * action, true};
    return {{seen[0] / 20, 1}, seen[0] == 20 ? 5.0 : 0.0, seen[0] == 20};
  }
  toys::Seen reset(std::uint64_t seed) { return Counter::reset(seed), toys::Seen{}; }
};

TEST_CASE("Reinforce counts a long episode as much as a short one") {
  auto agent = reinforce(Gamble(), {.learning_rate = 1e-2, .discount = 1});
  agent.train(5000);
  CHECK(rl::evaluate_policy(agent, Gamble()).mean_return == 2);
}

TEST_CASE("Ppo learns from the advantages of each whole rollout") {
  rl::PpoOptions options{.environments = 2,
                         .learning_rate = 0,
                         .discount = 0.5,
                         .gae_lambda = 0.5,
                         .rollout_steps = 2,
                         .batch_size = 2,
                         .epochs = 3,
                         .normalize_advantages = false,
                         .value_weight = 2};
  // Each step's error is 1 + 4 / 2 - 4, or 1 - 4 if it terminates.
  auto agent = undecided(ppo(Counter(), options));
  CHECK(agent.value({}) == 4);
  CHECK(agent.train(2).updates == 0);
  const rl::TrainingFigures figures = agent.train(2);
  CHECK(figures.updates == 6);
  CHECK_CLOSE(figures.mean_loss, 1.125 + (1.25 * 1.25 + 1 * 1));
  CHECK_CLOSE(undecided(ppo(Counter{.time_limit = 1}, options)).train(4).mean_loss, 1 + 2);
  CHECK_CLOSE(undecided(ppo(Counter{.terminates_at = 2}, options)).train(4).mean_loss,
              2.375 + (1.75 * 1.75 + 3 * 3));

  options.batch_size = 3;
  CHECK(ppo(Counter(), options).train(4).updates == 6);
  options.batch_size = 4;
  options.normalize_advantages = true;
  CHECK_CLOSE(undecided(ppo(Counter(), options)).train(4).mean_loss, 1.25 * 1.25 + 1 * 1);
}

TEST_CASE("Ppo's clipping takes away the gain of a large change, but not the cost") {
  const auto loss_and_change = [](float ratio, float advantage) {
    auto agent = undecided(ppo(Counter(), {}));
    float loss = 0;
    agent.model().run_into<"train">(
        into<"loss">(loss), feed<"observation">(Floats(4)), feed<"action">(std::vector{1}),
        feed<"old_log_probability">(Floats{std::log(0.5F / ratio)}),
        feed<"advantage">(Floats{advantage}), feed<"return">(Floats{4}), feed<"clip_range">(0.2),
        feed<"value_weight">(0.5), feed<"entropy_weight">(0.0));
    // Adam's first step is as large as the rate.
    return support::Array{loss, variable_of(agent, "scores.bias")[1] / 3e-4};
  };
  CHECK_CLOSE(loss_and_change(1.1F, 2), {-2.2, 1}, 1e-3);
  CHECK_CLOSE(loss_and_change(1.5F, 2), {-2.4, 0}, 1e-3);
  CHECK_CLOSE(loss_and_change(1.5F, -2), {3, -1}, 1e-3);
  CHECK_CLOSE(loss_and_change(0.6F, 2), {-1.2, 1}, 1e-3);
  CHECK_CLOSE(loss_and_change(0.6F, -2), {1.6, 0}, 1e-3);
}

TEST_CASE("a logit of -inf rules an action out, and training stays finite") {
  auto agent = ppo(Counter(), {.rollout_steps = 8, .epochs = 2, .entropy_weight = 0.1});
  agent.model().set<"mask">(Floats{-INFINITY, 0});
  for (int step = 0; step < 24; ++step) {
    agent.train(1);
    REQUIRE(agent.environments().observation(0)[2] == 1);
  }
  CHECK(std::isfinite(variable_of(agent, "fc.weight")[0]));
}

/// Shows one of two targets, -0.5 or 2, and pays for coming near. The second is out of reach.
struct Darts {
  static constexpr rl::Discrete<2> observation_space{};
  static constexpr rl::Box<float, 1> action_space{-1, 1};
  std::int32_t shown = 0;
  std::int32_t reset(std::uint64_t seed) { return shown = static_cast<std::int32_t>(seed % 2); }
  rl::Step<std::int32_t> step(const std::array<float, 1>& action) const {
    return {shown, -std::abs(action[0] - (shown == 0 ? -0.5 : 2)), true};
  }
  void persist(SavedState& saved) { saved.keep("shown", shown); }
};

struct Thrower {
  static constexpr Sgd optimizer{};
  static constexpr auto forward(AnyTensor auto shown) {
    const auto x = one_hot<2>(shown);
    return std::pair{dense<1>("mean", x), squeeze<1>(dense<1>("value", x))};
  }
};

TEST_CASE("Ppo learns actions in a Box, with the network's own optimizer") {
  rl::Ppo<Darts, Thrower> agent({}, {.learning_rate = 0.1, .rollout_steps = 64, .epochs = 2});
  agent.train(4000);
  CHECK_CLOSE(agent.act(0)[0], -0.5, 0.1);
  CHECK(agent.act(1)[0] == 1);
  CHECK(variable_of(agent, "log_std")[0] < -1);
  CHECK_ERROR("exp_avg", variable_of(agent, "train.log_std.exp_avg"));

  // With all advantages at -1, the gain is -1 only if host and graph agree on the probabilities.
  struct Flat : Darts {
    static rl::Step<std::int32_t> step(const std::array<float, 1>&) { return {0, -1, true}; }
  };
  rl::Ppo<Flat, Thrower> still({}, {.learning_rate = 0,
                                    .rollout_steps = 16,
                                    .epochs = 1,
                                    .normalize_advantages = false,
                                    .value_weight = 0,
                                    .entropy_weight = 1});
  still.model().write("value.weight", Floats(2));
  still.model().write("value.bias", Floats(1));
  still.model().write("log_std", Floats{0.5});
  CHECK_CLOSE(still.train(16).mean_loss,
              1 - (0.5 + std::log(2 * std::numbers::pi * std::numbers::e) / 2));
}

TEST_CASE("a rate follows its Ramp, and a steady one can be set in the model") {
  auto ramped = ppo(Counter(), {.learning_rate = {1e-2, 0, 8}, .rollout_steps = 2, .epochs = 1});
  ramped.train(6);
  CHECK(ramped.model().get<"train.learning_rate">() == 2.5e-3F);

  auto steady = ppo(Counter(), {.rollout_steps = 2, .epochs = 1});
  const Floats before = variable_of(steady, "value.bias");
  steady.model().set<"train.learning_rate">(0.0);
  CHECK(steady.train(2).updates == 1);
  CHECK(variable_of(steady, "value.bias") == before);
}

TEST_CASE("after a load, a changed option counts, and otherwise what the model had") {
  const support::Scratch folder;
  const auto resumed_with = [&](rl::PpoOptions options) {
    options.rollout_steps = 2;
    auto agent = ppo(Counter(), options);
    rl::load(agent, folder / "agent");
    agent.train(2);
    return Floats{agent.model().get<"train.learning_rate">(),
                  agent.model().get<"train.clip_norm">()};
  };
  auto ramped = ppo(Counter(), {.learning_rate = {1e-2, 0, 4}, .rollout_steps = 2});
  ramped.train(4);
  rl::save(ramped, folder / "agent");
  CHECK(resumed_with({.learning_rate = 1e-2, .clip_norm = 7}) == Floats{1e-2F, 7});

  auto steady = ppo(Counter(), {});
  steady.model().set<"train.learning_rate">(0.25);
  steady.model().set<"train.clip_norm">(3.0);
  rl::save(steady, folder / "agent");
  CHECK(resumed_with({}) == Floats{0.25, 3});
}

TEST_CASE("options out of range are refused by name") {
  const Counter c;
  CHECK_ERROR("environments is 0", dqn(c, {.environments = 0}));
  CHECK_ERROR("learning_rate is -1", dqn(c, {.learning_rate = -1}));
  CHECK_ERROR("discount is 2", dqn(c, {.discount = 2}));
  CHECK_ERROR("epsilon is 2", dqn(c, {.epsilon = {2, 0, 9}}));
  CHECK_ERROR("replay_capacity is 0", dqn(c, {.replay_capacity = 0}));
  CHECK_ERROR("batch_size is 0", dqn(c, {.batch_size = 0}));
  CHECK_ERROR("warm_up is -1", dqn(c, {.warm_up = -1}));
  CHECK_ERROR("train_every is 0", dqn(c, {.train_every = 0}));
  CHECK_ERROR("updates is 0", dqn(c, {.updates = 0}));
  CHECK_ERROR("target_every is 0", dqn(c, {.target_every = 0}));
  CHECK_ERROR("tau is 0", dqn(c, {.tau = 0}));
  CHECK_ERROR("tau is 2", dqn(c, {.tau = 2}));
  CHECK_ERROR("clip_norm is 0", dqn(c, {.clip_norm = 0}));
  CHECK_ERROR("discount is -1", reinforce(c, {.discount = -1}));
  CHECK_ERROR("batch_episodes is 0", reinforce(c, {.batch_episodes = 0}));
  CHECK_ERROR("value_weight is inf", reinforce(c, {.value_weight = INFINITY}));
  CHECK_ERROR("gae_lambda is nan", ppo(c, {.gae_lambda = NAN}));
  CHECK_ERROR("rollout_steps is 0", ppo(c, {.rollout_steps = 0}));
  CHECK_ERROR("batch_size is -1", ppo(c, {.batch_size = -1}));
  CHECK_ERROR("epochs is 0", ppo(c, {.epochs = 0}));
  CHECK_ERROR("clip_range is -1", ppo(c, {.clip_range = -1}));
  CHECK_ERROR("entropy_weight is -1", ppo(c, {.entropy_weight = -1}));
}

struct Remembers {
  static constexpr auto forward(AnyTensor auto x) {
    return squeeze<0>(rnn<2, RecurrentOptions{.stateful = true}>("memory", unsqueeze<0>(x)).output);
  }
};

TEST_CASE("a network that carries state from run to run is refused") {
  CHECK_ERROR("the network carries 'online.memory", rl::Dqn<Counter, Remembers>(Counter()));
}

TEST_CASE("bad numbers are errors, and an agent goes on after its environment fails") {
  CHECK_ERROR("element 2 of the observation is nan", dqn(Counter(), {}).act({0, 0, NAN, 0}));
  CHECK_ERROR("element 0 of the observation is inf", ppo(Counter(), {}).act({INFINITY}));
  CHECK_ERROR("the reward is nan", reinforce(Counter{.reward = NAN}, {}).train(1));
  CHECK_ERROR("is inf; if training has diverged",
              ppo(Counter{.reward = 1e30}, {.rollout_steps = 2}).train(2));

  // These weights meet zeros, so the loss is finite, but the way back through them overflows.
  auto steep = undecided(reinforce(Counter{.terminates_at = 1, .reward = 1e10}, {}));
  steep.model().write("critic.weight", Floats(12));
  steep.model().write("critic.bias", Floats(3));
  steep.model().write("value.weight", Floats(3, 1e30F));
  CHECK_ERROR("the gradient's norm at step 1 is", steep.train(1));
  CHECK_ERROR("the value is", steep.value({}));

  auto agent = ppo(Counter{.breaks_at = 4}, {.rollout_steps = 2, .epochs = 1});
  CHECK_ERROR("the counter broke", agent.train(9));
  CHECK(agent.steps() == 3);
  // The third step is dropped, since the next one doesn't follow from it.
  CHECK(agent.train(1).updates == 0);
  CHECK(agent.train(1).updates == 1);
}

TEST_CASE("each agent resumes bit for bit, within an episode and within a rollout") {
  const rl::CartPole pole(25);
  toys::check_resuming(
      [&](unsigned seed) {
        return dqn(pole, {.seed = seed,
                          .environments = 2,
                          .learning_rate = {1e-2, 1e-3, 100},
                          .epsilon = {1, 0.1, 100},
                          .replay_capacity = 50,
                          .batch_size = 8,
                          .warm_up = 20,
                          .target_every = 14,
                          .tau = 0.5});
      },
      {10, 78}, 140);
  toys::check_resuming(
      [&](unsigned seed) { return reinforce(pole, {.seed = seed, .batch_episodes = 2}); }, {77},
      160);
  toys::check_resuming(
      [&](unsigned seed) {
        return ppo(pole, {.seed = seed,
                          .environments = 3,
                          .rollout_steps = 10,
                          .batch_size = 8,
                          .epochs = 2,
                          .clip_range = {0.2, 0, 100}});
      },
      {30, 48}, 99);
}

// The files hold Values, ActorCritic and Thrower, so those must never change.
TEST_CASE("the committed files of format 1 open whole, and go on as they would have") {
  const rl::CartPole pole(25);
  toys::check_committed("dqn",
                        dqn(pole, {.environments = 2,
                                   .replay_capacity = 12,
                                   .batch_size = 8,
                                   .warm_up = 8,
                                   .target_every = 14,
                                   .tau = 0.5}),
                        30, 0.8483126);
  toys::check_committed("reinforce", reinforce(pole, {}), 60, 1198.621);
  toys::check_committed("ppo", rl::Ppo<Darts, Thrower>({}, {.environments = 2, .rollout_steps = 8}),
                        22, 1.508408);
}

TEST_CASE("a copy of an agent goes its own way") {
  auto agent = ppo(rl::CartPole(), {.rollout_steps = 8, .epochs = 1});
  agent.train(12);
  const std::string before = saved_bytes(agent);
  auto copy = agent;
  copy.train(12);
  CHECK((saved_bytes(agent) == before));
  agent.train(12);
  CHECK((saved_bytes(agent) == saved_bytes(copy)));
}

struct Serving {
  static constexpr void define(Graph<Serving>& g) {
    output("values", Values::forward(input<float, batch, 4>(g, "observation")));
  }
};

TEST_CASE("an agent's file fits only its network, whose weights any model can take") {
  const support::Scratch folder;
  auto agent = dqn(Counter(), {.warm_up = 0});
  agent.train(8);
  rl::save(agent, folder / "agent");
  save(agent.model(), folder / "model");

  auto wider = dqn(Counter(), {}, 4);
  auto other = ppo(Counter(), {});
  const std::string before = saved_bytes(wider);
  CHECK_ERROR("'online.fc.weight' is F32[3, 4] but must be F32[4, 4]",
              rl::load(wider, folder / "agent"));
  CHECK_ERROR("it holds no agent", rl::load(wider, folder / "model"));
  CHECK_ERROR("kind 'Dqn', not 'Ppo'", rl::load(other, folder / "agent"));
  CHECK((saved_bytes(wider) == before));

  Model<Serving> server({}, extent<width>(3));
  load(server, folder / "agent", {.weights_only = true, .rename = [](const std::string& name) {
                                    return name.starts_with("online.") ? name.substr(7) : "";
                                  }});
  CHECK(server.read<float>("scores.bias") == agent.model().read<float>("online.scores.bias"));
}

struct Board {
  static constexpr rl::Box<float, 224> observation_space{};
  static constexpr rl::Discrete<170> action_space{};
  static std::array<float, 224> reset(std::uint64_t) { return {}; }
  static rl::Step<std::array<float, 224>> step(std::int32_t) { return {}; }
};

struct Wide {
  static constexpr auto forward(AnyTensor auto x) { return dense<170>("fc", x); }
};

TEST_CASE("an agent acts on one observation as it is, and allocates nothing") {
  rl::Dqn<Board, Wide> player({}, {.replay_capacity = 1});
  Floats weights(std::size_t{170} * 224);
  weights.back() = 100;
  player.model().set<"online.fc.weight">(weights);
  std::array<float, 224> board{};
  board.back() = 1;
  auto sampler = ppo(rl::CartPole(), {.environments = 4});
  rl::CartPole pole;
  rl::Random random;

  const long before = counted::allocations;
  const std::int32_t best = player.act(board);
  const std::size_t count = player.values(board).size();
  player.act(board, random);
  pole.step(sampler.act(pole.reset(0), random));
  sampler.act({});
  sampler.value({});
  const long after = counted::allocations;
  CHECK(after == before);
  CHECK(best == 169);
  CHECK(count == 170);
  player.model().variables();
  CHECK(counted::allocations > after);
}

/// Trains until 30 episodes in a row last to the end, and gives the mean return of 100 others.
double return_when_trained(auto agent) {
  while (agent.steps() < 400'000 &&
         rl::evaluate_policy(agent, rl::CartPole(), {30, 1000}).truncated < 30)
    agent.train(4096);
  return rl::evaluate_policy(agent, rl::CartPole()).mean_return;
}

TEST_CASE("each agent learns CartPole" * doctest::test_suite("large")) {
  const rl::CartPole pole;
  const auto solved_by = [](const auto& make) {
    int solved = 0;
    for (unsigned seed = 1; seed <= 5; ++seed) solved += return_when_trained(make(seed)) >= 475;
    return solved;
  };
  CHECK(solved_by([&](unsigned seed) { return dqn(pole, {.seed = seed}, 64); }) >= 4);
  CHECK(solved_by([&](unsigned seed) { return reinforce(pole, {.seed = seed}, 64); }) >= 4);
  CHECK(solved_by([&](unsigned seed) { return ppo(pole, {.seed = seed}, 64); }) >= 4);
}

}  // namespace
