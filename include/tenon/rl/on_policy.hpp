// What Reinforce and Ppo share: an agent that collects a rollout, learns from it and forgets it.
#pragma once

#include <tenon/rl/policy_graph.hpp>
#include <tenon/rl/returns.hpp>
#include <tenon/rl/transitions.hpp>

namespace tenon::detail {

/// To mean 0 and deviation 1. A single one is left alone, since it would vanish.
inline void standardize_advantages(std::span<float> advantages) {
  if (advantages.size() < 2) return;
  const auto count = static_cast<double>(advantages.size());
  const double average = std::accumulate(advantages.begin(), advantages.end(), 0.0) / count;
  double squares = 0;
  for (const float each : advantages) squares += (each - average) * (each - average);
  const double scale = 1 / (std::sqrt(squares / (count - 1)) + 1e-8);
  for (float& each : advantages) each = static_cast<float>((each - average) * scale);
}

template <rl::Environment Env, class Net, class D>
class OnPolicyAgent : public NetworkAgent<Env, Net, D> {
  using Observations = rl::ObservationSpace<Env>;
  using Distribution = PolicyDistribution<rl::ActionSpace<Env>>;
  using Elements = std::span<const typename Observations::element_type>;

 public:
  /// The likeliest action.
  rl::Action<Env> act(const rl::Observation<Env>& observation) {
    return allowed(0, Distribution::likeliest(policy_of_one(observation)));
  }
  /// An action drawn from the policy, as training draws it.
  rl::Action<Env> act(const rl::Observation<Env>& observation, rl::Random& random) {
    return allowed(0, Distribution::draw(policy_of_one(observation), random).action);
  }

  /// The discounted return that the network expects.
  float value(const rl::Observation<Env>& observation) {
    require_observation<Observations>(observation);
    float expected = 0;
    estimate(flat_elements(observation), std::span(&expected, 1));
    if (!std::isfinite(expected)) fail_as_diverged("the value is ", exact_text(expected));
    return expected;
  }

 protected:
  struct Rollout {
    rl::Transitions<Env> steps;
    std::vector<float> log_probabilities;
    // `assess` sets these two.
    std::vector<float> advantages;
    std::vector<float> returns;
  };

  template <class Options, auto... Dimensions>
  OnPolicyAgent(Env environment, int count, const Options& options, Extent<Dimensions>... extents)
      : NetworkAgent<Env, Net, D>(std::move(environment), count, options, extents...),
        policies_(this->environments().size() * Distribution::width),
        drawn_(this->environments().size()) {
    require_share("discount", options.discount);
    require_weight("value_weight", options.value_weight);
    require_weight("entropy_weight", options.entropy_weight);
    this->model().template prepare<"policy">(extent<batch>(count));
    this->model().template prepare<"value">(extent<batch>(1));
  }

  Rollout& rollout() { return rollout_; }

  /// Adds a step of each environment to the rollout.
  void collect() {
    const std::span<const float> policies = policy_of(this->environments().observations());
    const auto choose = [&](std::size_t i) {
      drawn_[i] = Distribution::draw(policies.subspan(i * Distribution::width, Distribution::width),
                                     this->own_random());
      return allowed(i, drawn_[i].action);
    };
    const auto record = [&](std::size_t i, const auto& observation, const auto&, const auto& step) {
      put_transition(rollout_.steps, rollout_.steps.size(), observation, drawn_[i].action, step);
      rollout_.log_probabilities.push_back(drawn_[i].log_probability);
    };
    forget_on_error([&] { this->take_actions(choose, record); });
  }

  /// Finds the rollout's advantages and returns, calls `learn`, and starts the next rollout.
  template <std::invocable Learn>
  void learn_from_rollout(double discount, double lambda, std::size_t batch_size,
                          const Learn& learn) {
    forget_on_error([&] {
      assess(discount, lambda, batch_size);
      this->follow_options();
      learn();
    });
    forget();
  }

  void archive_as(const char* kind, Archive& archive) {
    NetworkAgent<Env, Net, D>::archive_as(kind, archive);
    const std::size_t rows = archive_transitions(archive, "rollout", rollout_.steps);
    archive.array("rl.rollout.log_probabilities", rollout_.log_probabilities, rows);
    if (rows % this->environments().size() != 0)
      fail("its rollout of ", rows, " steps doesn't divide among its environments");
  }

 private:
  rl::Action<Env> allowed(std::size_t environment, const rl::Action<Env>& action) const {
    return Distribution::allowed(this->environments()[environment].action_space, action);
  }

  std::span<const float> policy_of(Elements observations) {
    const auto policies =
        std::span(policies_).first(observations.size() / Observations::size * Distribution::width);
    this->model().run_into(into<"policy">(policies), feed<"observation">(observations));
    return policies;
  }

  std::span<const float> policy_of_one(const rl::Observation<Env>& observation) {
    require_observation<Observations>(observation);
    return policy_of(flat_elements(observation));
  }

  void estimate(Elements observations, std::span<float> values) {
    this->model().run_into(into<"value">(values), feed<"observation">(observations));
  }

  /// In batches, so that it takes no more working memory than an update.
  void estimate_all(Elements observations, std::size_t batch_size, std::vector<float>& values) {
    values.resize(observations.size() / Observations::size);
    for (std::size_t first = 0; first < values.size(); first += batch_size) {
      const std::size_t count = std::min(batch_size, values.size() - first);
      estimate(observations.subspan(first * Observations::size, count * Observations::size),
               std::span(values).subspan(first, count));
    }
  }

  /// The weights stand still during a rollout, so its values can wait and be computed together.
  void assess(double discount, double lambda, std::size_t batch_size) {
    const rl::Transitions<Env>& steps = rollout_.steps;
    std::vector<float>& values = rollout_.returns;
    estimate_all(steps.observations, batch_size, values);
    estimate_all(steps.next_observations, batch_size, next_values_);
    estimate_advantages({steps.rewards, values, next_values_, steps.terminated, steps.truncated,
                         static_cast<int>(this->environments().size())},
                        discount, lambda, rollout_.advantages);
    for (std::size_t i = 0; i < steps.size(); ++i) rollout_.returns[i] += rollout_.advantages[i];
  }

  void forget() {
    resize_transitions(rollout_.steps, 0);
    rollout_.log_probabilities.clear();
  }

  /// After an error, the next step would not follow from the rollout's last.
  template <std::invocable Work>
  void forget_on_error(const Work& work) try {
    work();
  } catch (...) {
    forget();
    throw;
  }

  Rollout rollout_;
  // Working memory.
  std::vector<float> policies_;
  std::vector<DrawnAction<rl::Action<Env>>> drawn_;
  std::vector<float> next_values_;
};

}  // namespace tenon::detail
