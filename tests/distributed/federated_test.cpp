#include <doctest/doctest.h>

#include <atomic>
#include <support/variables.hpp>
#include <tenon/data.hpp>
#include <tenon/federated.hpp>

#include "networks.hpp"
#include "ranks.hpp"

namespace {

using namespace tenon;
using support::bits_of;
using support::distance;
using support::on_each_rank;
using support::shared_targets;
using support::sorted_items;

/// Each step is w -= 0.5 * (w - mean(y) + mu * (w - anchor)).
struct Puller {
  static constexpr void define(Graph<Puller>& g) {
    auto miss = parameter<double>(g, "w") - input<double, batch>(g, "y");
    auto loss = mean(miss * miss) * 0.5;
    output("loss", loss);
    action(g, "train", FedProx(Sgd{.learning_rate = 0.5}, 0).minimize(loss));
  }
};

using Targets = std::vector<std::vector<double>>;

/// Each has one batch, or none.
auto clients_with(const Targets& targets) {
  return Clients(std::ssize(targets), [targets](ClientId client) {
    const std::vector<double>& own = targets[static_cast<std::size_t>(client)];
    if (own == std::vector{-1.0}) throw ClientDroppedOut();
    return shared_targets(own).batches(100);
  });
}

double w_after(FederatedAveraging<Puller> process, const Targets& targets, int rounds = 1) {
  FederatedState state = process.initialize();
  while (state.round() < rounds) state = process.next(state, clients_with(targets)).state;
  return process.model(state).get<"w">();
}
double w_after(const FederatedOptions& options, const Targets& targets, int rounds = 1) {
  return w_after(FederatedAveraging<Puller>(options), targets, rounds);
}

using Sorting = FederatedAveraging<support::Sorter<false>>;

/// Client c has c + 1 items, of the first 21.
auto unequal_clients() {
  return Clients(6, [all = sorted_items(42)](ClientId client) {
    std::vector<std::size_t> own(static_cast<std::size_t>(client) + 1);
    std::iota(own.begin(), own.end(), own.size() * (own.size() - 1) / 2);
    for (std::size_t& item : own)
      item = item / 4 * 5 + (item % 4 == 0 ? 0 : item % 4 + 1);  // None is ignored.
    return all.subset(own).batches(100);
  });
}

TEST_CASE("one full-batch local step is a step of centralised SGD, and evaluation agrees too") {
  std::vector<std::size_t> counted;
  for (std::size_t item = 0; counted.size() < 21; ++item) {
    if (item % 5 != 1) counted.push_back(item);
  }
  const auto all = sorted_items(42).subset(counted).batches(21);
  auto central = support::sorter<false>(Group());
  const FitResult fitted = fit(central, all, support::sorting_accuracy());

  Sorting process({.model = {.seed = 1}}, extent<support::hidden>(8));
  const FederatedState start = process.initialize();
  const auto [state, report] = process.next(start, unequal_clients(), support::sorting_accuracy());
  auto weights = central;
  copy_weights(process.model(state), weights);
  CHECK(distance(weights, central) < 1e-6);
  CHECK(distance(process.model(start), central) > 0.01);
  CHECK(state.round() == 1);
  CHECK(report.examples == 21);
  CHECK(report.figures["loss"] == doctest::Approx(fitted.figures["loss"]));
  CHECK(report.figures["accuracy"] == doctest::Approx(fitted.figures["accuracy"]));

  const Figures expected = evaluate(central, all, support::sorting_accuracy());
  const Figures found = process.evaluate(state, unequal_clients(), support::sorting_accuracy());
  CHECK(found["loss"] == doctest::Approx(expected["loss"]));
  CHECK(found["accuracy"] == doctest::Approx(expected["accuracy"]));

  // The momentum of one client or round doesn't reach the next.
  CHECK(bits_of(process.model(process.next(start, unequal_clients()).state)) ==
        bits_of(process.model(state)));
  CHECK(bits_of(process.model(process.initialize(weights))) == bits_of(process.model(state)));
}

TEST_CASE("the server's optimizers, the weighting and the proximal term") {
  const Targets targets{{2}, {6, 6, 6}};  // From w, the mean change is 0.5 * (5 - w).
  CHECK_CLOSE(w_after(FederatedOptions{}, targets), 2.5);
  CHECK_CLOSE(w_after({.weighting = Weighting::uniform}, targets), 2.0);
  CHECK_CLOSE(w_after({.local_epochs = 2}, targets), 3.75);
  CHECK_CLOSE(w_after({.server = FedAvg{.learning_rate = 0.4}}, targets), 1.0);
  CHECK_CLOSE(w_after({.server = FedAvgM{}}, targets, 2), 2.5 + 0.9 * 2.5 + 1.25);

  const double first = 0.01 * 0.25 / (0.25 + 1e-3);
  const double change = 0.5 * (5 - first);
  const double second = 0.01 * (0.9 * 0.25 + 0.1 * change) /
                        (std::sqrt(0.99 * 0.0625 + 0.01 * change * change) + 1e-3);
  CHECK_CLOSE(w_after({.server = FedAdam{}}, targets, 2), first + second);

  // The second step's pull back to the round's weights, 0.5 * mu * 2.5, undoes half of it.
  FederatedAveraging<Puller> proximal({.local_epochs = 2});
  proximal.set<"train.mu">(0.5);
  CHECK_CLOSE(w_after(proximal, targets), 3.125);
  CHECK_CLOSE(w_after(proximal, targets, 2), 3.125 + 0.625 * (5 - 3.125));
  CHECK_ERROR("is not the optimizer's", proximal.set<"w">(1));
}

TEST_CASE("clients that drop out or return what isn't finite are left out") {
  const double infinity = std::numeric_limits<double>::infinity();
  const auto clients = clients_with({{-1}, {4}, {std::nan("")}, {}, {infinity}, {8}});
  const auto check = [&](const Group& group) {
    FederatedAveraging<Puller> process({.workers = 2, .group = group});
    const auto [state, report] = process.next(process.initialize(), clients);
    CHECK(process.model(state).get<"w">() == 3);
    CHECK(report.dropped == std::vector<ClientId>{0, 3});
    CHECK(report.rejected == std::vector<ClientId>{2, 4});
    CHECK(report.completed == 2);
    CHECK(report.figures["loss"] == 20);

    const auto [same, none] = process.next(state, clients.only({0, 2}));
    CHECK(!none.applied);
    CHECK(same.round() == 2);
    CHECK(process.model(same).get<"w">() == 3);
    CHECK(process.evaluate(state, clients.only({0, 1}))["loss"] == 0.5);
    CHECK_ERROR("no client has items", process.evaluate(state, clients.only({0})));
  };
  check(Group());
  on_each_rank(check);
  CHECK(w_after({.min_clients = 3}, {{4}, {8}}) == 0);
}

TEST_CASE("a lazy client can drop out half-way, and one whose change is huge is rejected") {
  const Clients clients(3, [](ClientId client) {
    const auto target = [client](int item) {
      if (client == 1 && item == 2) throw ClientDroppedOut();
      return record(feed<"y">(client == 2 ? 1e200 : 1.0));
    };
    return dataset_from(std::views::iota(0, 4)).map(target).ignore_errors().batch(2);
  });
  FederatedAveraging<Puller> process({.server = FedAdam{}});
  const RoundReport report = process.next(process.initialize(), clients).report;
  CHECK(report.dropped == std::vector<ClientId>{1});
  CHECK(report.rejected == std::vector<ClientId>{2});
}

struct Minding {
  static constexpr void define(Graph<Minding>& g) {
    auto least = state<double>(g, "least", init::constant(std::numeric_limits<double>::infinity()));
    auto y = input<double, batch>(g, "y");
    auto last = carried<double, batch>(g, "last");
    action(g, "train", assign(least, minimum(least, min(y))), assign(last, y));
  }
};

TEST_CASE("state may start infinite, and no client's carried state is left in the model") {
  FederatedAveraging<Minding> process;
  const FederatedState start = process.initialize();
  const std::string before = bits_of(process.model(start));
  CHECK(process.model(process.next(start, clients_with({{2, 3}, {4, 5}})).state).get<"least">() ==
        3);
  CHECK(bits_of(process.model(start)) == before);
}

TEST_CASE("samples are even and repeatable, and availability follows the day") {
  const auto all = clients_with(Targets(1000));
  std::vector<int> picks(10);
  for (int round = 0; round < 400; ++round) {
    for (const ClientId id : all.sample(5, {.round = round}).ids())
      ++picks[static_cast<std::size_t>(id / 100)];
  }
  CHECK(std::ranges::min(picks) > 150);
  CHECK(std::ranges::max(picks) < 250);
  CHECK(all.sample(5, {.seed = 1}).ids() == all.sample(5, {.seed = 1}).ids());
  CHECK(all.sample(5, {.seed = 1}).ids() != all.sample(5, {.seed = 2}).ids());
  CHECK(all.where([](ClientId id) { return id % 400 == 0; }).sample(5, {}).ids() ==
        std::vector<ClientId>{0, 400, 800});

  const DailyAvailability day{.spread = 0};
  CHECK(std::abs(all.where(day.at(24)).size() - 900) < 40);
  CHECK(std::abs(all.where(day.at(6)).size() - 500) < 60);
  CHECK(std::abs(all.where(day.at(12)).size() - 100) < 40);
  CHECK_ERROR("client 3 is listed twice", all.only({3, 3}));
  CHECK_ERROR("client 1000 is not in the set", all.only({1000}));
  CHECK_ERROR("least <= most", DailyAvailability{.least = 1, .most = 0}.at(0));
}

TEST_CASE("no more clients are loaded at once than there are workers") {
  std::atomic<int> loaded = 0;
  std::atomic<bool> too_many = false;
  const Clients clients(10'000, [&](ClientId client) {
    if (++loaded > 3) too_many = true;
    const std::shared_ptr<void> held(nullptr, [&](void*) { --loaded; });
    return [held, client](std::int64_t) {
      return shared_targets({static_cast<double>(client)}).batches(1);
    };
  });
  FederatedAveraging<Puller> process({.workers = 3});
  CHECK(loaded == 0);
  CHECK(process.model(process.next(process.initialize(), clients).state).get<"w">() == 9999 / 4.0);
  CHECK(!too_many);
}

/// It has noise, state and an optimizer with slots.
struct Restless {
  static constexpr void define(Graph<Restless>& g) {
    auto x = dropout("drop", batch_norm("norm", input<float, batch, 4>(g, "x")), 0.25);
    auto loss =
        mean(cross_entropy(dense<3>("fc", x), input<int, batch>(g, "label"), {.ignore_index = -1}));
    output("loss", loss);
    action(g, "train", Sgd{.learning_rate = 0.1, .momentum = 0.9}.minimize(loss));
  }
};

FederatedState run_to(FederatedAveraging<Restless>& process, FederatedState state, int rounds) {
  const Clients clients(8, [all = sorted_items(64)](ClientId client) {
    return all.shard(8, static_cast<std::size_t>(client)).shuffled_batches(4);
  });
  while (state.round() < rounds)
    state = process.next(state, clients.sample(5, {.round = state.round()})).state;
  return state;
}

TEST_CASE("threads give the same bits, ranks the same up to rounding, and rounds resume") {
  FederatedAveraging<Restless> one({.server = FedAdam{}});
  const auto expected = one.model(run_to(one, one.initialize(), 4));
  CHECK(expected.get<"norm.num_batches_tracked">() == 8);
  FederatedAveraging<Restless> threaded({.server = FedAdam{}, .workers = 3});
  CHECK(bits_of(threaded.model(run_to(threaded, threaded.initialize(), 4))) == bits_of(expected));

  on_each_rank([&](const Group& group) {
    const support::SharedScratch scratch(group);
    const auto path = scratch / (group.rank() == 0 ? "state.safetensors" : "unused");
    FederatedAveraging<Restless> process({.server = FedAdam{}, .workers = 2, .group = group});
    FederatedState half = run_to(process, process.resume(path), 2);
    half.metadata["note"] = "mine";
    process.save(half, path);
    const auto unbroken = process.model(run_to(process, half, 4));
    CHECK(distance(unbroken, expected) < 1e-6);

    FederatedAveraging<Restless> again({.server = FedAdam{}, .group = group});
    const FederatedState resumed = run_to(again, again.resume(path), 4);
    CHECK(bits_of(again.model(resumed)) == bits_of(unbroken));
    CHECK(resumed.metadata == Metadata{{"note", "mine"}});
    CHECK(support::listing(scratch / "") == "state.safetensors ");

    CHECK_ERROR("different federated states",
                run_to(process, group.rank() == 0 ? half : resumed, 5));
  });
}

TEST_CASE("a state's file holds a model's weights, and nothing else is taken for one") {
  const support::Scratch scratch;
  FederatedAveraging<Puller> process({.server = FedAvgM{}});
  const auto clients = clients_with({{4}});
  const FederatedState stored = process.load(TENON_REFERENCE_FOLDER "/federated_1.safetensors");
  CHECK(stored.round() == 1);
  CHECK_CLOSE(process.model(process.next(stored, clients).state).get<"w">(), 2 + 0.9 * 2 + 1);

  process.save(stored, scratch / "state");
  Model<Puller> model;
  load(model, scratch / "state", {.weights_only = true});
  CHECK(model.get<"w">() == 2);
  save(model, scratch / "model");
  CHECK_ERROR("it is no federated state", process.resume(scratch / "model"));
  CHECK_ERROR("another kind of server", FederatedAveraging<Puller>().load(scratch / "state"));
  CHECK_ERROR("another kind of server", FederatedAveraging<Puller>().next(stored, clients));
  CHECK_ERROR("not of this process's model", process.next(FederatedState(), clients));
}

TEST_CASE("wrong options, and faults in a client's data, are errors") {
  CHECK_ERROR("workers from 1", FederatedAveraging<Puller>({.workers = 0}));
  CHECK_ERROR("momentum or betas", FederatedAveraging<Puller>({.server = FedAvgM{.momentum = 1}}));
  CHECK_ERROR("overflows in 'w'", w_after({.server = FedAvg{1e308}}, {{1e10}}));
  const Clients clients(
      9, [](ClientId client) { return shared_targets({1}).batches(client < 4 ? 1 : 0); });
  FederatedAveraging<Puller> process({.workers = 3});
  Profile profile;
  CHECK_ERROR("for one worker", process.next(process.initialize(), clients, profiled(profile)));
  CHECK_ERROR("not its kind", process.set_server(FedAdam{}));
  CHECK_ERROR("client 4: the batch size is 0", process.next(process.initialize(), clients));
  on_each_rank([&](const Group& group) {
    FederatedAveraging<Puller> shared({.group = group});
    CHECK_ERROR("client 4: the batch size is 0",
                shared.next(shared.initialize(), clients.only({0, 4})));
    if (group.rank() == 0) shared.set<"train.mu">(1);
    CHECK_ERROR("different options, seeds or rates", shared.next(shared.initialize(), clients));
    shared.set<"train.mu">(1);
    CHECK_ERROR("different clients",
                shared.next(shared.initialize(), clients.only({group.rank()})));
  });
}

}  // namespace
