// Federated averaging, as a process with a state.
#pragma once

#include <tenon/distributed/federated/client_pass.hpp>
#include <tenon/distributed/federated/options.hpp>
#include <tenon/distributed/federated/round.hpp>
#include <tenon/distributed/federated/turns.hpp>
#include <tenon/distributed/federated/worker.hpp>

namespace tenon {

/// Each round, clients train copies of the weights with the graph's own optimizer, and the server
/// follows their mean change.
///
///     FederatedAveraging<Net> process({.server = FedAdam{}, .workers = 4});
///     FederatedState state = process.initialize();
///     state = process.next(state, clients.sample(10, {.round = state.round()})).state;
template <class Net, Device D = Cpu>
class FederatedAveraging {
 public:
  /// `extents` bind the dimensions that variables use.
  template <auto... Dimensions>
  explicit FederatedAveraging(FederatedOptions options = {}, detail::Extent<Dimensions>... extents)
      : options_(std::move(options)) {
    detail::check_federated(options_);
    for (int worker = 0; worker < options_.workers; ++worker)
      workers_.emplace_back(options_for(static_cast<std::size_t>(worker)), extents...);
    initial_ = detail::tensors_of(first_state(), &detail::is_weight);
    setup_ = detail::tensors_of(first_state(), &detail::is_client_setup);
  }

  /// Round 0, with the weights of a new model; on several ranks, those of rank 0.
  FederatedState initialize() const { return state_with(initial_); }

  /// The same, with the weights of this model, which may have another graph and device.
  template <class OtherNet, Device Other>
  FederatedState initialize(const Model<OtherNet, Other>& model) {
    copy_weights(model, workers_[0]);
    return state_with(detail::tensors_of(first_state(), &detail::is_weight));
  }

  /// One round. Each client runs `Keys`, by default "loss" and "train", on each of its batches.
  /// `extras` are metrics, and arguments for every run.
  template <Name... Keys, class Load, class... Extras>
  [[nodiscard]] FederatedRound next(const FederatedState& state, const Clients<Load>& clients,
                                    Extras&&... extras) {
    using Named = detail::TrainingKeys<Net, detail::Names<Keys...>>;
    using Parts = PartsOf<Named, Load, Extras...>;
    using Idle = std::conditional_t<detail::none_has_role<Net, Role::action, Named>,
                                    detail::NothingTrains<Named>, detail::Fine>;
    using Wrong =
        typename decltype(detail::first_of(Parts::mistake(), detail::Found<Idle>{}))::type;
    if constexpr (std::same_as<Wrong, detail::Fine>) {
      return options_.group.together([&] { return this->train<Parts>(state, clients, extras...); });
    } else {
      detail::report(Wrong{});
      return {};
    }
  }

  /// What `evaluate` gives on all these clients' data together. Those that drop out don't count.
  template <Name... Keys, class Load, class... Extras>
  Figures evaluate(const FederatedState& state, const Clients<Load>& clients, Extras&&... extras) {
    using Checked = detail::Evaluation<Net, D, detail::Names<Keys...>, detail::ClientData<Load>,
                                       std::remove_reference_t<Extras>...>;
    using Parts = PartsOf<typename Checked::Outputs, Load, Extras...>;
    using Wrong = typename decltype(detail::first_of(Checked::mistake(), Parts::mistake()))::type;
    if constexpr (std::same_as<Wrong, detail::Fine>) {
      return options_.group.together(
          [&] { return this->measure<Parts>(state, clients, extras...); });
    } else {
      detail::report(Wrong{});
      return {};
    }
  }

  /// A model with the state's weights, and an optimizer that has taken no step.
  Model<Net, D> model(const FederatedState& state) const {
    check(state);
    Model<Net, D> copy = workers_[0];
    detail::start_client(detail::ModelAccess::state(copy), state, setup_, 0);
    reset_state(copy);
    detail::ModelAccess::state(copy).drop_grown_rows();
    return copy;
  }

  /// Sets a rate, or another variable of the clients' optimizer, for all later rounds.
  template <Name Key>
  void set(const detail::HostData auto& value) {
    const auto found = std::ranges::find(setup_, Key.text, &detail::ServerTensor::name);
    workers_[0].template set<Key>(value);
    if (found == setup_.end()) {
      detail::fail("'", Key.text,
                   "' is not the optimizer's; give initialize a model that has it set");
    }
    first_state().download(found->variable.entry, found->bytes.data());
  }

  void set_server(const ServerOptimizer& server) {
    detail::check_server(server);
    if (server.index() != options_.server.index())
      detail::fail("set_server can change the optimizer's options, but not its kind");
    options_.server = server;
  }

  /// A checkpoint, which `load` can read into a model too. Only rank 0 writes it.
  void save(const FederatedState& state, const std::filesystem::path& path) const {
    options_.group.together([&] {
      check(state);
      if (options_.group.rank() == 0) detail::ServerState::save(state, path);
    });
  }

  /// Only rank 0 reads it.
  FederatedState load(const std::filesystem::path& path) const {
    return options_.group.together([&] {
      FederatedState state = initialize();
      if (options_.group.rank() == 0) detail::ServerState::load(state, path);
      detail::ServerState::broadcast(options_.group, state);
      return state;
    });
  }

  /// `load`, or `initialize` if there is no such file.
  FederatedState resume(const std::filesystem::path& path) const {
    std::error_code unknown;
    const bool is_missing = std::filesystem::symlink_status(path, unknown).type() ==
                            std::filesystem::file_type::not_found;
    return options_.group.broadcast(is_missing) ? initialize() : load(path);
  }

 private:
  using Tensors = std::vector<detail::ServerTensor>;
  template <class Keys, class Load, class... Extras>
  using PartsOf = detail::ClientPass<Net, D, Keys, detail::ClientData<Load>,
                                     std::remove_reference_t<Extras>...>;

  detail::State<D>& first_state() { return detail::ModelAccess::state(workers_[0]); }

  ModelOptions options_for(std::size_t worker) const {
    const std::vector<int>& listed = options_.device_indices;
    ModelOptions own = options_.model;
    own.group = Group();
    own.device_index = listed.empty() ? detail::device_of_rank<D>(own, options_.group)
                                      : listed[worker % listed.size()];
    return own;
  }

  FederatedState state_with(Tensors weights) const {
    FederatedState state;
    detail::ServerState::slots(state) = detail::fresh_slots(options_.server, weights);
    detail::ServerState::weights(state) = std::move(weights);
    detail::ServerState::broadcast(options_.group, state);
    return state;
  }

  void check(const FederatedState& state) const {
    if (!detail::have_one_layout(detail::ServerState::weights(state), initial_))
      detail::fail("the federated state is not of this process's model; make one with initialize");
  }

  void begin_pass(const FederatedState& state, const detail::ClientIds& clients,
                  bool is_profiled) const {
    if (is_profiled && workers_.size() > 1) detail::fail("a profile is for one worker at a time");
    if (options_.group.size() == 1) return;
    detail::require_one_round(options_.group, state, clients,
                              detail::digest_of_settings(options_, setup_));
  }

  template <class Parts, class Load, class... Extras>
  FederatedRound train(const FederatedState& state, const Clients<Load>& clients,
                       Extras&... extras) {
    check(state);
    if (!detail::have_one_layout(detail::ServerState::slots(state),
                                 detail::fresh_slots(options_.server, initial_)))
      detail::fail("the federated state is of another kind of server optimizer");
    begin_pass(state, detail::ClientsAccess::ids(clients), Parts::is_profiled);
    auto none = Parts::empty_metrics(extras...);
    detail::PackedTotals totals(none);
    detail::RoundSums sums;
    for (const auto& weight : initial_) sums.change.resize(sums.change.size() + weight.size());
    std::vector<std::vector<double>> changes(workers_.size());

    const auto work = [&](ClientId client, std::size_t worker) -> std::function<void()> {
      auto& variables = detail::ModelAccess::state(workers_[worker]);
      auto metrics = none;
      std::size_t items = 0;
      const bool stayed = detail::as_client(client, [&] {
        auto&& data = detail::ClientsAccess::load(clients, client, state.round());
        detail::start_client(variables, state, setup_, client);
        for (int epoch = 0; epoch < options_.local_epochs; ++epoch) {
          reset_state(workers_[worker]);
          items = std::max(
              items, Parts::run(workers_[worker], data,
                                state.round() * options_.local_epochs + epoch, metrics, extras...));
        }
      });
      if (!stayed || items == 0) return [&, client] { sums.report.dropped.push_back(client); };
      if (!detail::measure_change(variables, detail::ServerState::weights(state), changes[worker]))
        return [&, client] { sums.report.rejected.push_back(client); };
      return [&, worker, items, own = detail::PackedTotals(metrics)] {
        const bool by_examples = options_.weighting == Weighting::examples;
        sums.add(changes[worker], by_examples ? static_cast<double>(items) : 1, items);
        totals.add(own);
      };
    };
    detail::ClientTurns(detail::ClientsAccess::ids(clients), options_.group, work)
        .run(workers_.size());

    sums.conclude(options_.group);
    FederatedRound round{state, std::move(sums.report)};
    round.report.figures = Parts::figures_of(std::move(totals), options_.group, extras...);
    round.report.applied = round.report.completed >= options_.min_clients;
    if (round.report.applied)
      detail::apply_change(options_.server, round.state, sums.change.data());
    ++detail::ServerState::round(round.state);
    return round;
  }

  template <class Parts, class Load, class... Extras>
  Figures measure(const FederatedState& state, const Clients<Load>& clients, Extras&... extras) {
    check(state);
    begin_pass(state, detail::ClientsAccess::ids(clients), Parts::is_profiled);
    auto none = Parts::empty_metrics(extras...);
    detail::PackedTotals totals(none);
    std::int64_t examples = 0;

    const auto work = [&](ClientId client, std::size_t worker) -> std::function<void()> {
      auto metrics = none;
      std::size_t items = 0;
      const bool stayed = detail::as_client(client, [&] {
        auto&& data = detail::ClientsAccess::load(clients, client, state.round());
        detail::start_client(detail::ModelAccess::state(workers_[worker]), state, setup_, client);
        reset_state(workers_[worker]);
        items = Parts::run(workers_[worker], data, 0, metrics, extras...);
      });
      if (!stayed) return {};
      return [&, items, own = detail::PackedTotals(metrics)] {
        examples += static_cast<std::int64_t>(items);
        totals.add(own);
      };
    };
    detail::ClientTurns(detail::ClientsAccess::ids(clients), options_.group, work)
        .run(workers_.size());

    if (options_.group.sum(examples) == 0) detail::fail("no client has items to evaluate");
    return Parts::figures_of(std::move(totals), options_.group, extras...);
  }

  FederatedOptions options_;
  std::vector<Model<Net, D>> workers_;
  Tensors initial_;
  Tensors setup_;  // what each client's optimizer starts from
};

}  // namespace tenon
