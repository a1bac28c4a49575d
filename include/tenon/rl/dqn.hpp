// Mnih et al., "Human-level control through deep reinforcement learning" (2015), and van Hasselt et
// al., "Deep reinforcement learning with double Q-learning" (2016).
#pragma once

#include <tenon/rl/network.hpp>
#include <tenon/rl/replay_buffer.hpp>

namespace tenon {
namespace rl {

/// Steps are counted over all environments together.
struct DqnOptions {
  std::uint64_t seed = 0;
  int environments = 1;
  Ramp learning_rate = 1e-3;
  double discount = 0.99;
  /// The chance of a random action.
  Ramp epsilon = {1, 0.05, 10'000};
  std::int64_t replay_capacity = 100'000;
  int batch_size = 64;
  /// The steps before the first update.
  std::int64_t warm_up = 1000;
  /// After each `train_every` steps come `updates` updates.
  int train_every = 4;
  int updates = 1;
  /// After each `target_every` steps, the target network moves the share `tau` to the online one.
  int target_every = 500;
  double tau = 1;
  /// Whether the online network chooses the next action, which the target network then values.
  bool double_q = true;
  double clip_norm = 10;
  int threads = 1;
  int device_index = 0;
};

}  // namespace rl

namespace detail {

inline rl::DqnOptions checked_options(const rl::DqnOptions& options) {
  require_share("discount", options.discount);
  require_throughout(require_share, "epsilon", options.epsilon);
  require_count("replay_capacity", options.replay_capacity);
  require_count("batch_size", options.batch_size);
  require_count("warm_up", options.warm_up, 0);
  require_count("train_every", options.train_every);
  require_count("updates", options.updates);
  require_count("target_every", options.target_every);
  require_above_zero("tau", options.tau);
  require_share("tau", options.tau);
  return options;
}

template <class Observations, class Actions, class Network>
struct DqnGraph {
  using Inputs = SpaceTensors<DqnGraph, Observations>;
  using Outputs = SpaceTensors<DqnGraph, Actions>;

  static constexpr auto mistake() {
    using Observed = typename Inputs::Batch;
    if constexpr (!is_discrete<Actions>) {
      return Found<NeedsDiscreteActions<Actions>>{};
    } else if constexpr (!Forwards<Network, Observed>) {
      return Found<NetworkRefusesObservation<Network, Shown<Observed>>>{};
    } else if constexpr (!AnyTensor<Forwarded<Network, Observed>>) {
      return Found<NeedsOneResult<Network>>{};
    } else {
      return scores_mistake<Forwarded<Network, Observed>, typename Outputs::Scores>();
    }
  }

  static constexpr void define(Graph<DqnGraph>& g) {
    if constexpr (!is_fine<decltype(mistake())>) {
      invalid(AlreadyReported{});
    } else {
      const auto values_in = [&](const Label& name, Mode mode, auto observation) {
        const Scope scope(g, name, mode);
        return typename Outputs::Scores(Network::forward(observation));
      };
      const auto values = values_in("online", Mode::automatic, Inputs::declare(g, "observation"));
      const auto next = Inputs::declare(g, "next_observation");
      const auto by_target = values_in(frozen("target"), Mode::evaluation, next);
      const auto by_online = values_in(frozen(shared("online")), Mode::evaluation, next);
      const auto best = argmax<1>(where(input<bool>(g, "double_q"), by_online, by_target));
      const auto later = where(input<std::uint8_t, batch>(g, "terminated") == 0,
                               input<float>(g, "discount") * at_actions(by_target, best), 0);
      const auto goal = stop_gradient(input<float, batch>(g, "reward") + later);
      const auto loss = mean(huber(at_actions(values, Outputs::declare(g, "action")), goal));
      output("values", values);
      output("loss", loss);
      action(g, "train", optimizer_of<Network>({}).minimize(loss, {.clip_norm = 1}));
      action(g, "copy", copy_scope(g, "online", "target"));
      action(g, "soften", polyak(g, "online", "target", 1));
    }
  }
};

template <class Env, class Network>
using DqnGraphFor = DqnGraph<rl::ObservationSpace<Env>, rl::ActionSpace<Env>, Network>;

}  // namespace detail

namespace rl {

/// `Network::forward` takes a batch of observations, and gives a value for each action.
template <Environment Env, class Network, class D = Cpu>
class Dqn : public detail::NetworkAgent<Env, detail::DqnGraphFor<Env, Network>, D> {
  using Net = detail::DqnGraphFor<Env, Network>;
  using Base = detail::NetworkAgent<Env, Net, D>;
  using Mistake = typename decltype(Net::mistake())::type;
  static_assert(std::is_empty_v<Mistake>);  // Instantiating it gives the error.

 public:
  /// `extents` bind the dimensions that the network's variables use.
  template <auto... Dimensions>
  explicit Dqn(Env environment, const DqnOptions& options = {},
               detail::Extent<Dimensions>... extents)
      : Base(std::move(environment), options.environments, options, extents...),
        options_(detail::checked_options(options)),
        replay_(options.replay_capacity),
        values_(this->environments().size() * choices) {
    this->model().template run_into<"copy">();
    this->model().template prepare<"values">(extent<batch>(options.environments));
  }

  const DqnOptions& options() const { return options_; }
  const ReplayBuffer<Env>& replay_buffer() const { return replay_; }

  /// Of each action. They last until the agent is next used.
  std::span<const float> values(const Observation<Env>& observation) {
    detail::require_observation<ObservationSpace<Env>>(observation);
    return values_of(detail::flat_elements(observation));
  }

  /// The best action.
  std::int32_t act(const Observation<Env>& observation) {
    return detail::best_action(values(observation));
  }
  /// An action as training would choose it now.
  std::int32_t act(const Observation<Env>& observation, Random& random) {
    return explore(values(observation), random);
  }

  /// Takes `steps` more steps, rounded up to a step in each environment, and learns when it is due.
  TrainingFigures train(std::int64_t steps) {
    return this->train_by(steps, [&] {
      if constexpr (std::same_as<Mistake, detail::Fine>) advance();
    });
  }

 private:
  friend detail::ArchiveAccess;
  static constexpr std::size_t choices = detail::choices_in<ActionSpace<Env>>;

  std::span<const float> values_of(
      std::span<const typename ObservationSpace<Env>::element_type> observations) {
    const auto values =
        std::span(values_).first(observations.size() / ObservationSpace<Env>::size * choices);
    this->model().run_into(into<"values">(values), feed<"observation">(observations));
    return values;
  }

  std::int32_t explore(std::span<const float> values, Random& random) const {
    return detail::epsilon_greedy(values, options_.epsilon.at(this->steps()), random);
  }

  void advance() {
    const std::int64_t before = this->steps();
    const std::span<const float> values = values_of(this->environments().observations());
    this->take_actions(
        [&](std::size_t i) {
          return explore(values.subspan(i * choices, choices), this->own_random());
        },
        [&](std::size_t, const auto&... transition) { replay_.add(transition...); });
    // Each step counts, however many environments there are.
    for (std::int64_t step = before + 1; step <= this->steps(); ++step) {
      if (step < options_.warm_up) continue;
      if (step % options_.train_every == 0) learn();
      if (step % options_.target_every == 0) move_target();
    }
  }

  void learn() {
    this->follow_options();
    for (int update = 0; update < options_.updates; ++update) {
      replay_.sample(options_.batch_size, this->own_random(), drawn_);
      float loss = 0;
      this->model().template run_into<"train">(
          into<"loss">(loss), feed<"observation">(drawn_.observations),
          feed<"action">(drawn_.actions), feed<"reward">(drawn_.rewards),
          feed<"next_observation">(drawn_.next_observations), feed<"terminated">(drawn_.terminated),
          feed<"discount">(options_.discount), feed<"double_q">(options_.double_q));
      this->count_update(loss);
    }
  }

  void move_target() {
    // Moving all the way would round, and a copy doesn't.
    if (options_.tau == 1) {
      this->model().template run_into<"copy">();
    } else {
      this->model().template set<"soften.tau">(options_.tau);  // A load may have changed it.
      this->model().template run_into<"soften">();
    }
  }

  void archive(detail::Archive& archive) {
    this->archive_as("Dqn", archive);
    detail::ArchiveAccess::list(replay_, archive);
  }

  DqnOptions options_;
  ReplayBuffer<Env> replay_;
  // Working memory.
  std::vector<float> values_;
  Transitions<Env> drawn_;
};

}  // namespace rl
}  // namespace tenon
