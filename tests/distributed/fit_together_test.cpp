#include <doctest/doctest.h>

#include <support/variables.hpp>
#include <tenon/data.hpp>

#include "networks.hpp"
#include "ranks.hpp"

namespace {

using namespace tenon;
using support::bits_of;
using support::distance;
using support::is_same_on_all;
using support::on_each_rank;
using support::shared_targets;
using support::SharedAverager;
using support::SharedScratch;
using support::sorted_items;
using support::sorter;

/// Stops on one rank only.
struct StopOnLastRank {
  std::int64_t step;

  void after_step(TrainingStatus& status) const {
    if (status.step() == step && status.group().rank() + 1 == status.group().size())
      status.stop("enough");
  }
};

void check_figures(const Figures& found, const Figures& expected) {
  for (const Figure& figure : expected)
    CHECK_MESSAGE(found[figure.name] == doctest::Approx(figure.value), figure.name);
}

/// The same call for any group. The plateau and the stop follow a figure that soon stalls.
FitResult train_sorter(Model<support::Sorter<true>>& model,
                       std::optional<Checkpointing> checkpoints, std::optional<CsvLog> log = {},
                       std::int64_t stop_after = -1, std::optional<TensorBoard> board = {}) {
  const auto [training, held_out] = sorted_items(40).split(0.275);
  return fit(model, training.shuffled_batches(7), {.epochs = 30}, validation(held_out.batches(3)),
             support::sorting_accuracy(), ReduceOnPlateau({.patience = 1, .factor = 0.5}),
             EarlyStopping({.patience = 3, .min_delta = 0.01}), StopOnLastRank{stop_after},
             checkpoints, log, board);
}

TEST_CASE("figures, plateaus and early stopping are those of one process") {
  auto alone = sorter(Group());
  const FitResult expected = train_sorter(alone, {});
  REQUIRE(expected.stop_reason);
  REQUIRE(alone.get<"train.learning_rate">() < 0.2F);
  on_each_rank([&](const Group& group) {
    auto model = sorter(group);
    const FitResult result = train_sorter(model, {});
    CHECK(result.steps == expected.steps);
    CHECK(result.stop_reason == expected.stop_reason);
    for (std::size_t epoch = 0; epoch < std::min(expected.history.size(), result.history.size());
         ++epoch)
      check_figures(result.history[epoch], expected.history[epoch]);
    CHECK(distance(model, alone) < 1e-5);
  });
}

TEST_CASE("rank 0 writes the files, and a run resumes with as many ranks or another number") {
  auto alone = sorter(Group());
  const FitResult expected = train_sorter(alone, {});
  on_each_rank([&](const Group& group) {
    const SharedScratch scratch(group);
    // The others are given paths that they must leave alone.
    const auto path = [&](const char* name) {
      return scratch / (group.rank() == 0 ? name : "unused");
    };
    auto unbroken = sorter(group);
    train_sorter(unbroken, {}, CsvLog(path("unbroken.csv")), -1, TensorBoard(path("board")));

    auto model = sorter(group);
    const FitResult first =
        train_sorter(model, Checkpointing(path("run")), CsvLog(path("log.csv")), 7);
    CHECK(first.steps == 7);
    CHECK(first.stop_reason == "enough");
    model = sorter(group, 5);
    train_sorter(model, Checkpointing(path("run")), CsvLog(path("log.csv")));
    CHECK(bits_of(model) == bits_of(unbroken));
    CHECK(support::read_file(scratch / "log.csv") == support::read_file(scratch / "unbroken.csv"));
    CHECK(support::listing(scratch / "") == "board log.csv run unbroken.csv ");

    group.barrier();

    // From one rank to all, and back to one.
    const auto go_on = [&](const Group& ranks, std::int64_t stop_after) {
      model = sorter(ranks);
      return train_sorter(model, Checkpointing(scratch / "elastic"), {}, stop_after);
    };
    if (group.rank() == 0) go_on(Group(), 3);
    CHECK(go_on(group, 9).steps == 9);
    if (group.rank() == 0) {
      check_figures(go_on(Group(), -1).figures, expected.figures);
      CHECK(distance(model, alone) < 1e-5);
    }
  });
}

/// Reads an output that is of all ranks already.
struct SumOfTotals {
  double total = 0;

  void add(double more) { total += more; }
  double value() const { return total; }
  void reset() { total = 0; }
  void combine(Totals& totals) { totals.sum(total); }
};

/// Reads a field that is no input.
struct Letters {
  std::vector<char> seen;

  void add(const std::vector<std::string>& names) {
    for (const std::string& name : names) seen.push_back(name[0]);
  }
  void reset() { seen.clear(); }
  void combine(Totals& totals) { totals.join(seen); }
};

TEST_CASE("users' metrics see each item once") {
  const std::vector batches{
      record(feed<"y">(std::vector{1.0, 2.0, 3.0}),
             feed<"name">(std::vector<std::string>{"a", "b", "c"})),
      record(feed<"y">(std::vector{4.0}), feed<"name">(std::vector<std::string>{"d"}))};
  on_each_rank([&](const Group& group) {
    Model<SharedAverager> model({.group = group});
    Letters letters;
    const auto totals = metric<"total">("totals", SumOfTotals{});
    CHECK(evaluate(model, batches, totals.copy(), metric<"name">("letters", letters))["totals"] ==
          -10);
    CHECK(letters.seen == std::vector{'a', 'b', 'c', 'd'});
    CHECK(
        fit(model, batches, totals.copy(), metric<"name">("letters", letters)).figures["totals"] ==
        doctest::Approx(-6 + (0.2 - 4)));
    CHECK(letters.seen == std::vector{'a', 'b', 'c', 'd'});
  });
}

auto own_batches(const Group& group, std::size_t items) {
  const auto ranks = static_cast<std::size_t>(group.size());
  const auto target = [](std::size_t i) { return record(feed<"y">(static_cast<double>(i + 1))); };
  return dataset_from(std::views::iota(std::size_t{0}, items))
      .shard(ranks, static_cast<std::size_t>(group.rank()))
      .map(target)
      .batch(6 / ranks);
}

TEST_CASE("each rank may read only its own shard, however many batches that makes") {
  on_each_rank([](const Group& group) {
    const SharedScratch scratch(group);
    const auto train = [&](const Group& ranks, std::int64_t stop_after, const char* folder) {
      Model<SharedAverager> model({.group = ranks});
      const FitResult result =
          fit(model, per_rank(own_batches(ranks, 13)), validation(per_rank(own_batches(ranks, 1))),
              StopOnLastRank{stop_after}, Checkpointing(scratch / folder));
      if (stop_after >= 0) return;
      const double w = 0.9 * (0.9 * 0.35 + 0.95) + 1.3;
      CHECK(result.steps == 3);
      CHECK_CLOSE(model.get<"w">(), w);
      CHECK(result.figures["validation_loss"] == doctest::Approx((w - 1) * (w - 1) / 2));
    };
    train(group, -1, "unbroken");
    train(group, 2, "resumed");
    train(group, -1, "resumed");
    if (group.rank() == 0) train(Group(), 1, "elastic");
    train(group, -1, "elastic");

    Model<SharedAverager> model({.group = group});
    CHECK_ERROR("wrap each rank's own in per_rank", fit(model, own_batches(group, 12)));
    CHECK_ERROR("wrap each rank's own in per_rank", evaluate(model, own_batches(group, 12)));
    CHECK_ERROR("has no batch at all", fit(model, per_rank(own_batches(group, 1))));
  });
}

TEST_CASE("shards that make another number of steps start the epoch again") {
  on_each_rank([](const Group& group) {
    const SharedScratch scratch(group);
    const auto train = [&](const Group& ranks, std::int64_t stop_after) {
      Model<SharedAverager> model({.group = ranks});
      const auto own = shared_targets({1, 2, 3, 4, 5, 6})
                           .shard(static_cast<std::size_t>(ranks.size()),
                                  static_cast<std::size_t>(ranks.rank()));
      return fit(model, per_rank(own.batches(1)), StopOnLastRank{stop_after},
                 Checkpointing(scratch / "run"))
          .steps;
    };
    if (group.rank() == 0) train(Group(), 1);
    CHECK(train(group, -1) == 1 + 6 / group.size());
  });
}

struct RateOnFirstRank {
  static void after_step(TrainingStatus& status) {
    if (status.group().rank() == 0) status.write("", 0.5);
  }
};

TEST_CASE("schedules follow a rate that rank 0 sets, and epochs that have become shorter") {
  on_each_rank([](const Group& group) {
    Model<SharedAverager> model({.group = group});
    fit(model, shared_targets({1, 1}).batches(1), RateOnFirstRank{}, WarmUp{.steps = 4});
    CHECK_CLOSE(model.get<"w">(), 0.025 + 0.25 * 0.975);

    const auto shrinking = [](std::int64_t epoch) {
      return shared_targets({1, 1, 1}).batches(epoch == 0 ? 1 : 3);
    };
    // The last step is number 3 of 4.
    CHECK(fit(model, shrinking, {.epochs = 2}, CosineDecay{}).figures["train.learning_rate"] ==
          doctest::Approx(0.5 * CosineDecay{.steps = 4}(3)));

    const auto later = shared_targets(std::vector(group.rank() == 0 ? 5 : 6, 1.0));
    CHECK_ERROR("the ranks have different batches", fit(model, later.batches(3)));
  });
}

struct Summing {
  static constexpr void define(Graph<Summing>& g) {
    auto so_far = carried<double, batch>(g, "so_far");
    auto total = so_far + input<double, batch>(g, "y");
    auto loss = mean(square(with_update(total, assign(so_far, total)) - parameter<double>(g, "w")));
    output("loss", loss);
    action(g, "train", DataParallel(Sgd{.learning_rate = 0}).minimize(loss));
  }
};

TEST_CASE("carried state stays with its item when the batch shrinks") {
  on_each_rank([](const Group& group) {
    const std::vector batches{record(feed<"y">(std::vector{1.0, 2.0, 3.0, 4.0, 5.0, 6.0})),
                              record(feed<"y">(std::vector{0.0, 0.0, 0.0}))};
    Model<Summing> model({.group = group});
    CHECK(fit(model, batches).figures["loss"] == doctest::Approx((91 + 14) / 9.0));
    CHECK(evaluate(model, batches)["loss"] == doctest::Approx((91 + 14) / 9.0));
  });
}

struct Thrower {
  static void after_step(TrainingStatus& status) {
    if (status.group().rank() == 1) detail::fail("the disk is full");
  }
};

TEST_CASE("an exception in one rank's hook ends fit on all") {
  on_each_rank([](const Group& group) {
    Model<SharedAverager> model({.group = group});
    CHECK_ERROR(group.rank() == 1 ? "tenon: the disk is full" : "rank 1 failed: the disk is full",
                fit(model, shared_targets({1, 2, 3}).batches(1), Thrower{}));
  });
}

TEST_CASE("the rate can grow with the ranks, after a warm-up") {
  const RateForRanks schedule{.warm_up_steps = 4};
  CHECK(schedule(0, 9) == 1);
  CHECK(schedule(1, 9) == 3);
  CHECK(schedule(4, 9) == 9);
  CHECK(RateForRanks{.power = 0.5}(0, 9) == 3);
  CHECK_ERROR("RateForRanks needs", RateForRanks{.warm_up_steps = -1}(0, 2));
  on_each_rank([](const Group& group) {
    Model<SharedAverager> model({.group = group});
    fit(model, shared_targets({1, 1}).batches(1), RateForRanks{.warm_up_steps = 1});
    CHECK_CLOSE(model.get<"w">(), 0.1 + 0.1 * group.size() * 0.9);
  });
}

inline constexpr Dim<"frames"> frames;

/// Its items lie along axis 1, and it has batch statistics.
struct Normed {
  static constexpr void define(Graph<Normed>& g) {
    auto x = sum<0>(input<float, frames, batch, 1>(g, "x")) * input<float>(g, "gain");
    auto loss = mean(square(batch_norm("norm", x, {.momentum = 1}) - 1.0F));
    output("loss", loss);
    output("x", mean(x));
    action(g, "train", DataParallel(Sgd{}).minimize(loss));
  }
};

TEST_CASE("batch statistics are each rank's own, and those of rank 0 are kept") {
  const auto of_items = [](std::size_t count) {
    auto x = xt::xtensor<float, 3>::from_shape({2, count, 1});
    std::iota(x.begin(), x.end(), 0.0F);
    return std::vector{record(feed<"x">(x), feed<"gain">(2.0F))};
  };
  on_each_rank([&](const Group& group) {
    Model<Normed> model({.group = group});
    // Item i is 2 * (2i + 6).
    CHECK(fit<"x", "train">(model, of_items(6)).figures["x"] == doctest::Approx(22));
    CHECK(model.get<"norm.running_mean">()[0] == (group.size() == 2 ? 16 : 14));
    CHECK(is_same_on_all(group, bits_of(model)));
    CHECK_ERROR("so try drop_last", fit<"x", "train">(model, of_items(3)));
  });
}

}  // namespace
