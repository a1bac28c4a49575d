// The table, and through it the files that all agents share.
#include <cmath>
#include <cstring>
#include <filesystem>
#include <rl/environments.hpp>
#include <rl/resuming.hpp>
#include <set>
#include <string>
#include <support/reference.hpp>
#include <tenon/rl/evaluate_policy.hpp>
#include <tenon/rl/q_learning.hpp>
#include <tenon/rl/replay_buffer.hpp>
#include <tenon/rl/taxi.hpp>

namespace {

using namespace tenon;
using toys::saved_bytes;
using Driver = rl::QLearning<rl::Taxi>;

struct OneStep {
  static constexpr rl::Discrete<1> observation_space{};
  static constexpr rl::Discrete<1> action_space{};
  static constexpr int time_limit = 1;
  bool terminates;
  static std::int32_t reset(std::uint64_t) { return 0; }
  rl::Step<std::int32_t> step(std::int32_t) const { return {0, 3, terminates}; }
};

TEST_CASE("Q-learning bootstraps after truncation, and not after termination") {
  const rl::QLearningOptions options{.learning_rate = 0.25, .discount = 0.5, .initial_value = 2};
  rl::QLearning cut(OneStep{false}, options);
  const rl::TrainingFigures figures = cut.train(1);
  CHECK(cut.values(0)[0] == 2.5);  // A quarter of the way to 3 + 2 / 2.
  CHECK(figures.mean_loss == 4);
  CHECK(figures.updates == 1);
  CHECK(figures.truncated == 1);
  rl::QLearning ended(OneStep{true}, options);
  ended.train(1);
  CHECK(ended.values(0)[0] == 2.25);
  CHECK(std::isnan(ended.train(0).mean_loss));
}

TEST_CASE("Q-learning finds the best values while it acts at random") {
  rl::QLearning agent(toys::Treadmill(), {.learning_rate = 1, .discount = 0.5, .epsilon = 1});
  agent.train(300);
  CHECK_CLOSE(support::Array{agent.values(0)[0], agent.values(0)[1], agent.values(0)[2]},
              {2, 3, 4});
  CHECK(agent.act(0) == 2);
}

TEST_CASE("Q-learning solves Taxi" * doctest::test_suite("large")) {
  Driver agent(rl::Taxi(), {.learning_rate = 0.5, .epsilon = {1, 0.05, 300'000}});
  agent.train(500'000);
  CHECK(rl::evaluate_policy(agent, rl::Taxi(), {.episodes = 300}).mean_return >= 7.8);
}

TEST_CASE("Q-learning refuses bad options and observations") {
  const rl::Taxi taxi;
  CHECK_ERROR("learning_rate is 2 but must be from 0 to 1", Driver(taxi, {.learning_rate = 2}));
  CHECK_ERROR("discount is nan", Driver(taxi, {.discount = NAN}));
  CHECK_ERROR("epsilon is -1", Driver(taxi, {.epsilon = {1, -1, 5}}));
  CHECK_ERROR("initial_value is inf", Driver(taxi, {.initial_value = INFINITY}));
  CHECK_ERROR("the observation is 500", Driver(taxi).act(500));
  CHECK_ERROR("steps is -1", Driver(taxi).train(-1));
}

TEST_CASE("an agent goes on once its environment can be reset again") {
  bool connected = true;
  rl::QLearning agent(toys::Remote{{}, &connected});
  connected = false;
  CHECK_ERROR("lost in a step", agent.train(1));
  CHECK_ERROR("lost in a reset", agent.train(1));
  connected = true;
  CHECK(agent.train(3).updates == 3);
}

Driver driver_after(std::int64_t steps, std::uint64_t seed = 1) {
  Driver agent(rl::Taxi(), {.seed = seed, .epsilon = {1, 0.1, 400}});
  agent.train(steps);
  return agent;
}

TEST_CASE("Q-learning resumes bit for bit") {
  toys::check_resuming([](unsigned seed) { return driver_after(0, seed); }, {0, 130, 200}, 700);
}

TEST_CASE("the committed table of format 1 opens whole, and goes on as it would have") {
  // With random actions, no rounding can break a tie and change the path.
  toys::check_committed("table", Driver(rl::Taxi(), {.epsilon = 1}), 2000, 23.9639);
}

TEST_CASE("a run that is killed after any system call goes on to the same end") {
  const auto run = [](const std::filesystem::path& file) {
    Driver agent = driver_after(0);
    if (std::filesystem::exists(file)) rl::load(agent, file);
    while (agent.steps() < 300) {
      agent.train(150);
      rl::save(agent, file);
    }
  };
  const std::string expected = saved_bytes(driver_after(300));
  std::set<std::string> left;
  for (std::size_t calls = 1;; ++calls) {
    const support::Scratch folder;
    if (!support::kill_after(calls, [&] { run(folder / "agent"); }).killed) break;
    left.insert(support::read_file(folder / "agent"));
    run(folder / "agent");
    REQUIRE((support::read_file(folder / "agent") == expected));
  }
  CHECK((left == std::set{std::string(), saved_bytes(driver_after(150)), expected}));
}

TEST_CASE("a file has the documented layout, and keeps the user's metadata") {
  const support::Scratch folder;
  Driver agent = driver_after(5);
  rl::save(agent, folder / "agent", {{"note", "five"}});
  const CheckpointInfo info = checkpoint_info(folder / "agent");
  std::string names;
  for (const auto& [name, tensor] : info.tensors) names += name + ":" + tensor.dtype + " ";
  for (const auto& [key, value] : info.metadata)
    names += key.starts_with("state.rl.") ? key.substr(9) + " " : "";
  // Files of format 1 have these, so a change here needs a new format.
  CHECK(names ==
        "rl.episodes.observations:I32 rl.episodes.returns:F64 rl.episodes.started:I64 values:F64 "
        "action_space ended.episodes ended.max_return ended.min_return ended.returns ended.steps "
        "ended.truncated environment0.taxi.state environment0.time_limit.elapsed "
        "environment0.time_limit.elapsed#2 environment0.time_limit.running "
        "environment0.time_limit.running#2 environments episodes.seed format kind "
        "observation_space random.drawn random.seed steps ");
  CHECK(info.metadata.at("state.rl.format") == "1");
  CHECK(info.tensors.at("values").shape == support::Sizes{500, 6});
  CHECK(rl::load(agent, folder / "agent") == Metadata{{"note", "five"}});
  CHECK_ERROR("the agent's own prefix",
              rl::save(agent, folder / "agent", {{"state.rl.steps", "1"}}));
}

/// A file as another program might rewrite it: without checksums, and with one value changed.
std::string rewritten(const std::string& file, const std::string& key, const std::string& value) {
  std::uint64_t length = 0;
  std::memcpy(&length, file.data(), sizeof(length));
  std::string header = file.substr(sizeof(length), length);
  const std::string data = file.substr(sizeof(length) + length);
  for (std::size_t at = 0; (at = header.find("\"tenon.")) != std::string::npos;)
    header[at + 1] = 'x';
  const std::size_t first = header.find("state.rl." + key + "\":\"") + key.size() + 12;
  header.replace(first, header.find('"', first) - first, value);
  length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof(length)) + header + data;
}

struct OtherTown {
  static constexpr auto observation_space = rl::Discrete<500>();
  static constexpr auto action_space = rl::Discrete<6>();
  static std::int32_t reset(std::uint64_t) { return 0; }
  static rl::Step<std::int32_t> step(std::int32_t) { return {}; }
};

TEST_CASE("a wrong or damaged file is refused, and leaves the agent as it was") {
  const support::Scratch folder;
  Driver agent = driver_after(70, 2);
  const std::string before = saved_bytes(agent);
  const auto load_bytes = [&](const std::string& bytes) {
    support::write_file(folder / "agent", bytes);
    return rl::load(agent, folder / "agent");
  };
  const std::string good = saved_bytes(driver_after(130));
  std::string flipped = good;
  flipped[good.size() - 100] ^= 1;

  CHECK_ERROR("No such file", rl::load(agent, folder / "absent"));
  CHECK_ERROR("fails its checksum", load_bytes(flipped));
  CHECK_THROWS_AS(load_bytes(good.substr(0, good.size() - 1)), DamagedFile);
  CHECK_THROWS_AS(load_bytes(""), DamagedFile);
  CHECK_ERROR("kind 'ReplayBuffer', not 'QLearning'",
              load_bytes(saved_bytes(rl::ReplayBuffer<rl::Taxi>(1))));
  CHECK_ERROR("observation_space 'Discrete<1>', not 'Discrete<500>'",
              load_bytes(saved_bytes(rl::QLearning(toys::Treadmill()))));
  CHECK_ERROR("is it of another environment?", load_bytes(saved_bytes(rl::QLearning(OtherTown()))));
  CHECK_ERROR("the agent format 2", load_bytes(rewritten(good, "format", "2")));
  CHECK_ERROR("steps is -4", load_bytes(rewritten(good, "steps", "-4")));
  CHECK_ERROR("is 'many'", load_bytes(rewritten(good, "random.drawn", "many")));
  CHECK_ERROR("taxi's state is 500", load_bytes(rewritten(good, "environment0.taxi.state", "500")));
  CHECK_ERROR("elapsed is -1",
              load_bytes(rewritten(good, "environment0.time_limit.elapsed", "-1")));
  CHECK((saved_bytes(agent) == before));
  load_bytes(rewritten(good, "format", "1"));
  CHECK((saved_bytes(agent) == good));
}

TEST_CASE("a replay buffer and a VectorEnvironment resume by themselves") {
  using Buffer = rl::ReplayBuffer<toys::Counter>;
  using Counters = rl::VectorEnvironment<toys::Counter>;
  const auto play = [](Counters& counters, Buffer& buffer, int steps) {
    for (int step = 0; step < steps; ++step) {
      const toys::Seen seen = counters.observation(1);
      buffer.add(seen, 1, counters.step(std::array{0, 1})[1]);
    }
  };
  const support::Scratch folder;
  const toys::Counter counter{.terminates_at = 3};
  for (const int stop : {0, 4, 7}) {
    Counters counters(counter, 2, 1);
    Buffer buffer(5);
    play(counters, buffer, stop);
    rl::save(counters, folder / "counters");
    rl::save(buffer, folder / "buffer");
    Counters later_counters(counter, 2, 2);
    Buffer later_buffer(5);
    play(later_counters, later_buffer, 6);
    rl::load(later_counters, folder / "counters");
    rl::load(later_buffer, folder / "buffer");
    play(counters, buffer, 3);
    play(later_counters, later_buffer, 3);
    CHECK((later_buffer.contents() == buffer.contents()));
    CHECK(later_counters.take_figures().episodes == 2 * (stop / 3 + 1));
  }

  Buffer larger(6);
  Counters more(counter, 3);
  CHECK_ERROR("replay.capacity '5', not '6'", rl::load(larger, folder / "buffer"));
  CHECK_ERROR("environments '2', not '3'", rl::load(more, folder / "counters"));
  support::write_file(folder / "buffer", rewritten(saved_bytes(larger), "replay.next", "3"));
  CHECK_ERROR("can't have 0 rows and write next to row 3", rl::load(larger, folder / "buffer"));
}

}  // namespace
