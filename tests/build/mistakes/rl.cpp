// Agents, networks and environments that don't fit, in the form that in_define.cpp explains.
#include <tenon/rl.hpp>
#include <utility>

using namespace tenon;

template <int Count>
struct Values {
  static constexpr auto forward(AnyTensor auto x) { return dense<Count>("fc", x); }
};
template <int Count, int Worths = 1>
struct ActorCritic {
  static constexpr auto forward(AnyTensor auto x) { return std::pair{dense<Count>("actor", x), dense<Worths>("critic", x)}; }
};
template <int Size>
struct Takes {
  template <class Net>
  static constexpr auto forward(Tensor<Net, float, batch, Size> x) { return dense<2>("fc", x); }
};

template <class Actions>
struct Arm {
  static constexpr rl::Box<float, 3> observation_space{};
  static constexpr Actions action_space{};
  std::array<float, 3> joints{};
  std::array<float, 3> reset(std::uint64_t) { return joints; }
  rl::Step<std::array<float, 3>> step(const typename Actions::value_type&) { return {joints}; }
};
using Robot = Arm<rl::Box<float, 2>>;
struct Endless : Robot {
  double time_limit = 1e300;
};

void train(auto& agent) { agent.train(1); }

int main() {
  const rl::CartPole pole;
#if defined(RL_VALUES_MISFIT)  // does not fit the environment's action space | float[batch, 3] | float[batch, 2]
  rl::Dqn<rl::CartPole, Values<3>> agent(pole);
#elif defined(RL_POLICY_MISFIT)  // does not fit the environment's action space | float[batch, 3] | float[batch, 2]
  rl::Ppo<Robot, ActorCritic<3>> agent({});
#elif defined(RL_OBSERVATION_MISFIT)  // takes a batch of this environment's observations | Takes<8> | float[batch, 4]
  rl::Dqn<rl::CartPole, Takes<8>> agent(pole);
#elif defined(RL_PAIR_FOR_DQN)  // must return one tensor | ActorCritic
  rl::Dqn<rl::CartPole, ActorCritic<2>> agent(pole);
#elif defined(RL_VALUE_MISSING)  // must return std::pair{policy, value} | Values<2>
  rl::Reinforce<rl::CartPole, Values<2>> agent(pole);
#elif defined(RL_VALUE_MISFIT)  // value must be float | float[batch, 2]
  rl::Ppo<rl::CartPole, ActorCritic<2, 2>> agent(pole);
#elif defined(RL_BOX_FOR_DQN)  // needs Discrete actions | Box<float, 2>
  rl::Dqn<Robot, Values<2>> agent({});
#elif defined(RL_BOX_FOR_TABLE)  // needs Discrete observations | Box<float, 4>
  rl::QLearning<rl::CartPole> agent(pole);
#elif defined(RL_INTEGER_BOX)  // must hold float | Box<int, 2>
  rl::Ppo<Arm<rl::Box<int, 2>>, ActorCritic<2>> agent({});
#elif defined(RL_CANNOT_RESUME)  // needs persist | Arm
  rl::Ppo<Robot, ActorCritic<2>> agent({}); rl::save(agent, "agent.safetensors");
#elif defined(RL_EVALUATION_MISFIT)  // environment with other spaces | Discrete<2> | Discrete<3>
  rl::Dqn<Arm<rl::Discrete<2>>, Values<2>> agent({}); rl::evaluate_policy(agent, Arm<rl::Discrete<3>>());
#elif defined(RL_FRACTIONAL_ACTION)  // a policy must return an integer | double
  rl::QLearning agent{rl::Taxi()}; rl::evaluate_policy([](int) { return 0.99; }, rl::Taxi());
#elif defined(RL_FRACTIONAL_LIMIT)  // time_limit must be an integer | double
  rl::QLearning agent{rl::Taxi()}; const rl::TimeLimit limited{Endless()};
#else
  rl::Dqn<rl::CartPole, Takes<4>> agent(pole);
  rl::save(agent, "agent.safetensors");
  rl::Ppo<Robot, ActorCritic<2>> robot({});
  train(robot);
  rl::evaluate_policy(robot, Robot());
#endif
  train(agent);
}
