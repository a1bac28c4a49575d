// How a user's network meets an environment's spaces, and the model that an agent makes of it.
#pragma once

#include <tenon/rl/agent.hpp>
#include <tenon/tenon.hpp>

namespace tenon::detail {

/// `Batch` is the tensor of a batch of the space's values. `Scores` is what a network must give to
/// choose among them.
template <class Net, class Space>
struct SpaceTensors;

template <class Net, int Count>
struct SpaceTensors<Net, rl::Discrete<Count>> {
  using Batch = Tensor<Net, std::int32_t, batch>;
  using Scores = Tensor<Net, float, batch, Count>;
  static constexpr auto declare(Graph<Net>& g, const Label& name) {
    return input<std::int32_t, batch>(g, name);
  }
};

template <class Net, class T, int... Extents>
struct SpaceTensors<Net, rl::Box<T, Extents...>> {
  using Batch = Tensor<Net, T, batch, Extents...>;
  using Scores = Batch;
  static constexpr auto declare(Graph<Net>& g, const Label& name) {
    return input<T, batch, Extents...>(g, name);
  }
};

template <class Network, class Observed>
concept Forwards = requires(Observed observation) { Network::forward(observation); };

template <class Network, class Observed>
using Forwarded = decltype(Network::forward(std::declval<Observed&>()));

template <AnyTensor Given, AnyTensor Needed>
constexpr auto scores_mistake() {
  if constexpr (BrokenTensor<Given>) {
    return Found<AlreadyReported>{};
  } else if constexpr (Alike<Given, Needed>) {
    return Found<Fine>{};
  } else {
    return Found<NetworkDoesNotFitActions<Shown<typename Given::tensor_type>, Shown<Needed>>>{};
  }
}

/// The network's own `optimizer`, if it has one.
template <class Network>
constexpr auto optimizer_of(const Adam& otherwise) {
  if constexpr (requires { Network::optimizer; }) {
    return Network::optimizer;
  } else {
    return otherwise;
  }
}

/// The score or the log-probability of each item's action.
template <AnyTensor Scores, AnyTensor Actions>
constexpr auto at_actions(const Scores& scores, const Actions& actions) {
  return squeeze<1>(gather<1>(scores, unsqueeze<1>(actions)));
}

/// An agent whose graph `Net` has the action "train", which clips the norm.
template <rl::Environment Env, class Net, class D>
class NetworkAgent : public Agent<Env> {
 public:
  Model<Net, D>& model() { return model_; }
  const Model<Net, D>& model() const { return model_; }

 protected:
  template <class Options, auto... Dimensions>
  NetworkAgent(Env environment, int count, const Options& options, Extent<Dimensions>... extents)
      : Agent<Env>(std::move(environment), count, options.seed),
        model_({.seed = options.seed,
                .threads = options.threads,
                .device_index = options.device_index},
               extents...),
        rate_(options.learning_rate),
        clip_norm_(options.clip_norm) {
    require_throughout(require_weight, "learning_rate", rate_);
    require_above_zero("clip_norm", options.clip_norm);
    const auto& state = ModelAccess::state(model_);
    for (int entry = 0; entry < state.tables().entries.size; ++entry) {
      if (!state.grows(entry)) continue;
      fail("the network carries '", state.tables().name(entry),
           "' from run to run, but an agent's batches are not in the order of time");
    }
    follow_options();
  }

  /// Sets a variable only when its option has changed, along a Ramp or since the file was saved.
  /// So what the user sets in the model stands until then.
  void follow_options() {
    const double rate = rate_.at(this->steps());
    if (std::exchange(applied_rate_, rate) != rate)
      model_.template set<"train.learning_rate">(rate);
    if (std::exchange(applied_clip_norm_, clip_norm_) != clip_norm_)
      model_.template set<"train.clip_norm">(clip_norm_);
  }

  /// The loss is from before the update, so only the gradient tells if that spoiled the weights.
  void count_update(double loss) {
    Agent<Env>::count_update(loss);
    const double norm = model_.template get<"train.gradient_norm">();
    if (!std::isfinite(norm))
      fail_as_diverged("the gradient's norm at step ", this->steps(), " is ", exact_text(norm));
  }

  void archive_as(const char* kind, Archive& archive) {
    Agent<Env>::archive_as(kind, archive);
    archive.numbers().keep("applied.learning_rate", applied_rate_);
    archive.numbers().keep("applied.clip_norm", applied_clip_norm_);
    archive.variables(ModelAccess::state(model_));
  }

 private:
  Model<Net, D> model_;
  rl::Ramp rate_;
  double clip_norm_;
  double applied_rate_ = std::numeric_limits<double>::quiet_NaN();
  double applied_clip_norm_ = std::numeric_limits<double>::quiet_NaN();
};

}  // namespace tenon::detail
