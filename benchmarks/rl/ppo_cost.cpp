// Times PPO on CartPole, with Stable-Baselines3's default network and first weights:
//
//     ppo_cost STEPS ENVIRONMENTS ROLLOUT BATCH EPOCHS SEED
#include <cinttypes>
#include <cstdio>
#include <ctime>
#include <exception>
#include <numbers>
#include <stdexcept>
#include <string>
#include <tenon/rl.hpp>
#include <utility>

namespace {

using namespace tenon;

struct TwoTowers {
  static constexpr DenseOptions orthogonal(double gain) {
    return {.weight_init = init::orthogonal(gain), .bias_init = init::zeros};
  }

  template <int Outputs>
  static constexpr auto tower(const Label& name, AnyTensor auto x, double last_gain) {
    const Scope scope(x.graph(), name);
    const DenseOptions inner = orthogonal(std::numbers::sqrt2);
    const auto hidden = tanh(dense<64>("fc2", tanh(dense<64>("fc1", x, inner)), inner));
    return dense<Outputs>("out", hidden, orthogonal(last_gain));
  }

  static constexpr auto forward(AnyTensor auto x) {
    return std::pair{tower<2>("actor", x, 0.01), tower<1>("critic", x, 1)};
  }
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 7)
    throw std::runtime_error("usage: ppo_cost STEPS ENVIRONMENTS ROLLOUT BATCH EPOCHS SEED");
  rl::Ppo<rl::CartPole, TwoTowers> agent(rl::CartPole(), {.seed = std::stoull(argv[6]),
                                                          .environments = std::stoi(argv[2]),
                                                          .rollout_steps = std::stoi(argv[3]),
                                                          .batch_size = std::stoi(argv[4]),
                                                          .epochs = std::stoi(argv[5])});

  const std::clock_t started = std::clock();
  const rl::TrainingFigures figures = agent.train(std::stoll(argv[1]));
  const double seconds = static_cast<double>(std::clock() - started) / CLOCKS_PER_SEC;

  std::size_t parameters = 0;
  for (const VariableInfo& variable : agent.model().variables()) {
    if (variable.role == Role::parameter)
      parameters += agent.model().read<float>(variable.name).size();
  }
  std::printf("{\"seconds\": %g, \"mean_return\": %g, \"work\": [%" PRId64 ", %" PRId64 ", %zu]}\n",
              seconds, rl::evaluate_policy(agent, rl::CartPole(), {.episodes = 10}).mean_return,
              agent.steps(), figures.updates, parameters);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
