// Williams, "Simple statistical gradient-following algorithms for connectionist reinforcement
// learning" (1992), with a learned value as the baseline.
#pragma once

#include <tenon/rl/on_policy.hpp>

namespace tenon {
namespace rl {

struct ReinforceOptions {
  std::uint64_t seed = 0;
  Ramp learning_rate = 1e-3;
  double discount = 0.99;
  /// How many whole episodes make one update.
  int batch_episodes = 1;
  /// Gives each update's advantages the mean 0 and the deviation 1.
  bool normalize_advantages = false;
  /// Of the baseline's squared error and of the policy's entropy, in the loss.
  double value_weight = 0.5;
  double entropy_weight = 0;
  double clip_norm = std::numeric_limits<double>::infinity();
  int threads = 1;
  int device_index = 0;
};

}  // namespace rl

namespace detail {

struct ReinforceObjective {
  static constexpr Adam optimizer{};

  template <class Net>
  static constexpr auto gain(Graph<Net>&, AnyTensor auto log_probability,
                             AnyTensor auto advantage) {
    return log_probability * advantage;
  }
};

template <class Env, class Network>
using ReinforceGraph = PolicyGraphFor<Env, Network, ReinforceObjective>;

}  // namespace detail

namespace rl {

/// `Network::forward` takes a batch of observations, and gives `std::pair{policy, value}`.
template <Environment Env, class Network, class D = Cpu>
class Reinforce : public detail::OnPolicyAgent<Env, detail::ReinforceGraph<Env, Network>, D> {
  using Net = detail::ReinforceGraph<Env, Network>;
  using Base = detail::OnPolicyAgent<Env, Net, D>;
  using Mistake = typename decltype(Net::mistake())::type;
  static_assert(std::is_empty_v<Mistake>);  // Instantiating it gives the error.

 public:
  /// `extents` bind the dimensions that the network's variables use.
  template <auto... Dimensions>
  explicit Reinforce(Env environment, const ReinforceOptions& options = {},
                     detail::Extent<Dimensions>... extents)
      : Base(std::move(environment), 1, options, extents...), options_(options) {
    detail::require_count("batch_episodes", options.batch_episodes);
  }

  const ReinforceOptions& options() const { return options_; }

  /// Takes `steps` more steps, and learns when it is due. An episode goes on from call to call.
  TrainingFigures train(std::int64_t steps) {
    return this->train_by(steps, [&] {
      this->collect();
      const int episodes = whole_episodes();
      if (episodes < options_.batch_episodes) return;
      // With a lambda of 1, an advantage is the whole return less the baseline.
      this->learn_from_rollout(options_.discount, 1, this->rollout().steps.size(),
                               [&] { update(episodes); });
    });
  }

 private:
  friend detail::ArchiveAccess;

  /// How many episodes the rollout has, or 0 while one is running.
  int whole_episodes() {
    const Transitions<Env>& steps = this->rollout().steps;
    const auto ends = [&](std::size_t i) { return steps.terminated[i] || steps.truncated[i]; };
    if (!ends(steps.size() - 1)) return 0;
    int episodes = 0;
    for (std::size_t i = 0; i < steps.size(); ++i) episodes += ends(i) ? 1 : 0;
    return episodes;
  }

  void update(int episodes) {
    auto& all = this->rollout();
    if (options_.normalize_advantages) detail::standardize_advantages(all.advantages);
    // The graph takes the mean over steps, which would favour whatever happens in short episodes.
    // This makes it the mean over episodes of each one's sum.
    const double length = static_cast<double>(all.steps.size()) / episodes;
    for (float& advantage : all.advantages) advantage *= static_cast<float>(length);
    float loss = 0;
    this->model().template run_into<"train">(
        into<"loss">(loss), feed<"observation">(all.steps.observations),
        feed<"action">(all.steps.actions), feed<"advantage">(all.advantages),
        feed<"return">(all.returns), feed<"value_weight">(length * options_.value_weight),
        feed<"entropy_weight">(length * options_.entropy_weight));
    this->count_update(loss);
  }

  void archive(detail::Archive& archive) { this->archive_as("Reinforce", archive); }

  ReinforceOptions options_;
};

}  // namespace rl
}  // namespace tenon
