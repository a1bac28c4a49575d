// Schulman et al., "Proximal policy optimization algorithms" (2017), with the clipped objective.
#pragma once

#include <tenon/rl/on_policy.hpp>

namespace tenon {
namespace rl {

/// The defaults are those of Stable-Baselines3.
struct PpoOptions {
  std::uint64_t seed = 0;
  int environments = 1;
  Ramp learning_rate = 3e-4;
  double discount = 0.99;
  double gae_lambda = 0.95;
  /// The steps of each environment in a rollout.
  int rollout_steps = 2048;
  /// Each rollout is gone through `epochs` times, in shuffled batches. The last may be smaller.
  int batch_size = 64;
  int epochs = 10;
  /// An action gains nothing once its probability has changed by this share.
  Ramp clip_range = 0.2;
  /// Gives each batch's advantages the mean 0 and the deviation 1.
  bool normalize_advantages = true;
  /// Of the value's squared error and of the policy's entropy, in the loss.
  double value_weight = 0.5;
  double entropy_weight = 0;
  double clip_norm = 0.5;
  int threads = 1;
  int device_index = 0;
};

}  // namespace rl

namespace detail {

inline rl::PpoOptions checked_options(const rl::PpoOptions& options) {
  require_share("gae_lambda", options.gae_lambda);
  require_count("rollout_steps", options.rollout_steps);
  require_count("batch_size", options.batch_size);
  require_count("epochs", options.epochs);
  require_throughout(require_weight, "clip_range", options.clip_range);
  return options;
}

struct PpoObjective {
  static constexpr Adam optimizer{.epsilon = 1e-5};

  template <class Net>
  static constexpr auto gain(Graph<Net>& g, AnyTensor auto log_probability,
                             AnyTensor auto advantage) {
    const auto ratio = exp(log_probability - input<float, batch>(g, "old_log_probability"));
    const auto range = input<float>(g, "clip_range");
    return minimum(ratio * advantage, clip(ratio, 1 - range, 1 + range) * advantage);
  }
};

template <class Env, class Network>
using PpoGraph = PolicyGraphFor<Env, Network, PpoObjective>;

}  // namespace detail

namespace rl {

/// `Network::forward` takes a batch of observations, and gives `std::pair{policy, value}`.
template <Environment Env, class Network, class D = Cpu>
class Ppo : public detail::OnPolicyAgent<Env, detail::PpoGraph<Env, Network>, D> {
  using Net = detail::PpoGraph<Env, Network>;
  using Base = detail::OnPolicyAgent<Env, Net, D>;
  using Mistake = typename decltype(Net::mistake())::type;
  static_assert(std::is_empty_v<Mistake>);  // Instantiating it gives the error.

 public:
  /// `extents` bind the dimensions that the network's variables use.
  template <auto... Dimensions>
  explicit Ppo(Env environment, const PpoOptions& options = {},
               detail::Extent<Dimensions>... extents)
      : Base(std::move(environment), options.environments, options, extents...),
        options_(detail::checked_options(options)) {
    detail::reserve_transitions(this->rollout().steps, rollout_size());
  }

  const PpoOptions& options() const { return options_; }

  /// Takes `steps` more steps, rounded up to a step in each environment, and learns from each
  /// rollout that becomes whole. A rollout goes on from call to call.
  TrainingFigures train(std::int64_t steps) {
    return this->train_by(steps, [&] {
      this->collect();
      if (this->rollout().steps.size() < rollout_size()) return;
      this->learn_from_rollout(options_.discount, options_.gae_lambda, batch_size(), [&] {
        for (int epoch = 0; epoch < options_.epochs; ++epoch) pass_over_rollout();
      });
    });
  }

 private:
  friend detail::ArchiveAccess;

  std::size_t batch_size() const { return static_cast<std::size_t>(options_.batch_size); }
  std::size_t rollout_size() const {
    return static_cast<std::size_t>(options_.rollout_steps) * this->environments().size();
  }

  void pass_over_rollout() {
    order_.resize(this->rollout().steps.size());
    std::iota(order_.begin(), order_.end(), std::size_t{0});
    // The order within a batch only changes rounding.
    if (order_.size() > batch_size()) {
      for (std::size_t left = order_.size(); left > 1; --left)
        std::swap(order_[left - 1], order_[this->own_random().below(left)]);
    }
    for (std::size_t first = 0; first < order_.size(); first += batch_size())
      update(std::span(order_).subspan(first, std::min(batch_size(), order_.size() - first)));
  }

  void update(std::span<const std::size_t> rows) {
    const auto& all = this->rollout();
    detail::gather_rows(all.steps.observations, ObservationSpace<Env>::size, rows,
                        batch_.steps.observations);
    detail::gather_rows(all.steps.actions, ActionSpace<Env>::size, rows, batch_.steps.actions);
    detail::gather_rows(all.log_probabilities, 1, rows, batch_.log_probabilities);
    detail::gather_rows(all.advantages, 1, rows, batch_.advantages);
    detail::gather_rows(all.returns, 1, rows, batch_.returns);
    if (options_.normalize_advantages) detail::standardize_advantages(batch_.advantages);
    float loss = 0;
    this->model().template run_into<"train">(
        into<"loss">(loss), feed<"observation">(batch_.steps.observations),
        feed<"action">(batch_.steps.actions), feed<"old_log_probability">(batch_.log_probabilities),
        feed<"advantage">(batch_.advantages), feed<"return">(batch_.returns),
        feed<"clip_range">(options_.clip_range.at(this->steps())),
        feed<"value_weight">(options_.value_weight),
        feed<"entropy_weight">(options_.entropy_weight));
    this->count_update(loss);
  }

  void archive(detail::Archive& archive) { this->archive_as("Ppo", archive); }

  PpoOptions options_;
  // Working memory.
  std::vector<std::size_t> order_;
  typename Base::Rollout batch_;
};

}  // namespace rl
}  // namespace tenon
