#include <doctest/doctest.h>

#include <boost/hana/define_struct.hpp>
#include <sstream>
#include <support/plain_device.hpp>
#include <support/reference.hpp>
#include <support/variables.hpp>

#include "networks.hpp"

namespace {

using namespace tenon;
using support::Array;
using support::Averager;
using support::Noisy;
using support::targets;

TEST_CASE("the smaller last batch is trained on, and weighs by its items") {
  Model<Averager> model;
  const auto batches = targets({1, 2, 3, 4, 5}).batches(4);
  CHECK(evaluate(model, batches)["loss"] == doctest::Approx(5.5));
  CHECK(evaluate<"miss">(model, batches)["miss"] == doctest::Approx(-3));
  const FitResult result = fit(model, batches);
  CHECK_CLOSE(model.get<"w">(), 0.725);
  CHECK(result.figures["loss"] == doctest::Approx((4 * 3.75 + 4.75 * 4.75 / 2) / 5));
  CHECK(result.steps == 2);
  CHECK(!result.stop_reason);
  CHECK_ERROR("no figure is named 'los'; there are: loss", result.figures["los"]);
}

/// A user's own metric.
struct Largest {
  double most = 0;
  std::size_t seen = 0;

  void add(const xt::xtensor<float, 2>& logits, Items items) {
    most = std::max<double>(most, *std::max_element(logits.begin(), logits.end()));
    seen += items.count;
  }
  double value() const { return most; }
  void reset() { *this = {}; }
};

TEST_CASE("fit, evaluate and predict do what a loop does, on a device with its own memory") {
  using Apart = Model<Noisy, support::PlainDevice<>>;
  const auto [training, held_out] = support::noisy_items(16).split(0.3, {.seed = 1});
  const auto batches = training.shuffled_batches(4, {.seed = 2});
  Apart by_hand({.seed = 1});
  Apart model = by_hand;
  Accuracy accuracy;
  for (int epoch = 0; epoch < 2; ++epoch) {
    accuracy.reset();
    for (const auto& each : batches(epoch)) {
      accuracy.add(std::get<1>(by_hand.run<"loss", "train", "logits">(
                       feed<"x">(get<"x">(each)), feed<"label">(get<"label">(each)))),
                   get<"label">(each));
    }
  }

  ConfusionMatrix confusion(3);
  const FitResult result = fit(model, batches, {.epochs = 2}, validation(held_out.batches(2)),
                               metric<"logits", "label">("accuracy", Accuracy{}),
                               validation_metric<"logits", "label">("confusion", confusion));
  CHECK(support::bits_of(model) == support::bits_of(by_hand));
  CHECK(result.figures["accuracy"] == accuracy.value());
  REQUIRE(result.history.size() == 2);
  CHECK(result.history[0]["loss"] != result.history[1]["loss"]);

  const auto whole = held_out.batches(5)[0];
  const auto [loss, logits] =
      model.run<"loss", "logits">(feed<"x">(get<"x">(whole)), feed<"label">(get<"label">(whole)));
  CHECK_CLOSE(result.figures["validation_loss"], loss);
  ConfusionMatrix expected(3);
  expected.add(logits, get<"label">(whole));
  CHECK(confusion.counts() == expected.counts());

  Largest largest;
  const Figures figures =
      evaluate(model, held_out.batches(2), metric<"logits">("largest", largest));
  CHECK(figures["largest"] == *std::max_element(logits.begin(), logits.end()));
  CHECK(largest.seen == 5);
  const auto [losses, scores] = predict<"loss", "logits">(model, held_out.batches(2));
  CHECK(scores == logits);
  CHECK(losses.size() == 3);
}

struct Within {
  RunningMean share;

  void add(const xt::xtensor<double, 1>& miss, double allowed, double slack = 0.5) {
    for (const double each : miss) share.add(std::abs(each) <= allowed + slack);
  }
  double value() const { return share.value(); }
  void reset() { share.reset(); }
};

TEST_CASE("a metric may read a field that is no input, and keeps its default arguments") {
  Model<Averager> model;
  const std::vector batches{record(feed<"y">(std::vector{1.0, 2.0}), feed<"allowed">(1.0))};
  const auto within = metric<"miss", "allowed">("within", Within{});
  CHECK(evaluate(model, batches, within)["within"] == 0.5);
  CHECK(fit(model, batches, within).figures["within"] == 0.5);
}

struct Targets {
  BOOST_HANA_DEFINE_STRUCT(Targets, (std::vector<double>, y));
};

TEST_CASE("any range of records will do") {
  Model<Averager> model;
  SUBCASE("structs") {
    const std::vector<Targets> batches{{{1, 2, 3, 4}}, {{5}}};
    fit(model, batches);
    CHECK_CLOSE(model.get<"w">(), 0.725);
    CHECK_CLOSE(predict<"miss">(model, batches), Array{-0.275, -1.275, -2.275, -3.275, -4.275});
  }
  const auto as_batch =
      std::views::transform([](auto y) { return Targets{{static_cast<double>(y)}}; });
  SUBCASE("an endless one, which is validated at the limit") {
    const FitResult result = fit(model, std::views::iota(1) | as_batch, {.steps = 2},
                                 validation(targets({0}).batches(1)));
    CHECK_CLOSE(model.get<"w">(), 0.29);
    CHECK(result.epochs == 0);
    CHECK_CLOSE(result.figures["validation_loss"], 0.29 * 0.29 / 2);
  }
  SUBCASE("a stream, of which no batch is lost") {
    std::istringstream text("1 2");
    for (int call = 0; call < 2; ++call)
      fit(model, std::views::istream<int>(text) | as_batch, {.steps = 1});
    CHECK_CLOSE(model.get<"w">(), 0.29);
  }
  SUBCASE("one that can be read once") {
    std::istringstream text("1 2");
    CHECK_ERROR("epoch 2 has no batches",
                fit(model, std::views::istream<int>(text) | as_batch, {.epochs = 2}));
    CHECK_CLOSE(model.get<"w">(), 0.29);
  }
  SUBCASE("none") {
    CHECK_ERROR("epoch 1 has no batches", fit(model, targets({}).batches(1)));
    CHECK_ERROR("no batches to evaluate", evaluate(model, targets({}).batches(1)));
    CHECK_ERROR("no batches to predict", predict<"miss">(model, std::vector<Targets>()));
    CHECK_ERROR("negative", fit(model, targets({1}).batches(1), {.epochs = -1}));
  }
}

inline constexpr Dim<"frames"> frames;

struct TimeMajor {
  static constexpr void define(Graph<TimeMajor>& g) {
    auto x = input<float, frames, batch>(g, "x") * input<float>(g, "gain");
    auto total = state<float>(g, "total");
    output("x", x);
    output("mean", mean(x));
    action(g, "add", assign(total, total + sum(x)));
    auto calls = state<int>(g, "calls");
    action(g, "count", assign(calls, calls + 1));
  }
};

auto time_major(std::initializer_list<xt::xtensor<float, 2>> all) {
  std::vector<decltype(record(feed<"x">(*all.begin())))> batches;
  for (const auto& x : all) batches.push_back(record(feed<"x">(x)));
  return batches;
}

TEST_CASE("items are counted and joined along `batch`, wherever it is") {
  Model<TimeMajor> model;
  const auto batches = time_major({{{1, 2}, {3, 4}}, {{5}, {6}}});
  CHECK(evaluate<"mean">(model, batches, feed<"gain">(2))["mean"] == 7);
  CHECK_CLOSE(predict<"x">(model, batches, feed<"gain">(1)), Array{{1, 2, 5}, {3, 4, 6}});
  CHECK_ERROR("output 'x' has another shape in batch 1",
              predict<"x">(model, time_major({{{1, 2}}, {{5}, {6}}}), feed<"gain">(1)));
}

struct Diary {
  using fetches = Fetches<"x", "count">;
  std::string text;

  void begin(TrainingStatus&) { text += "begin "; }
  void before_step(TrainingStatus& status) { text += detail::join("<", status.step()); }
  static auto feeds(TrainingStatus& status) {
    return record(feed<"gain">(status.evaluating() ? 0 : status.step() + 1));
  }
  void after_step(auto& training, const auto& step) {
    text += detail::join(" ", static_cast<int>(get<"x">(step)(0, 0)), ">");
    if (training.step() == 1) training.model().template set<"total">(100);
  }
  void after_evaluation(TrainingStatus& status) {
    CHECK(status.figures()["validation_mean"] == 0);
    text += "evaluated ";
  }
  void after_epoch(Training<TimeMajor>& training) {
    text += detail::join("epoch", training.epoch(), " ");
  }
  void after_figures(TrainingStatus&) { text += "| "; }
  void end(TrainingStatus& status) { text += "end " + status.stop_reason(); }
};

TEST_CASE("a hook fetches, feeds, changes state and is called in order") {
  Model<TimeMajor> model;
  const auto batches = time_major({{{1}}, {{10}}});
  Diary diary;
  const auto train = [&](FitOptions limits, std::optional<support::StopAfter> stop) {
    return fit<"mean", "add">(model, batches, limits, validation(batches, {.every_steps = 3}),
                              diary, stop);
  };
  SUBCASE("to the end") {
    train({.epochs = 3}, {});
    CHECK(diary.text ==
          "begin <0 1><1 20>evaluated epoch1 | <2 3>evaluated | <3 40>evaluated epoch2 | "
          "<4 5><5 60>evaluated epoch3 | end ");
    CHECK(model.get<"total">() == 228);
    CHECK(model.get<"calls">() == 6);
  }
  SUBCASE("until a hook stops it") {
    CHECK(train({.epochs = 3}, support::StopAfter{2}).stop_reason == "a hook stopped it");
    CHECK(diary.text == "begin <0 1><1 20>end a hook stopped it");
  }
  SUBCASE("until a step that ends an epoch") {
    CHECK(train({.steps = 2}, {}).epochs == 1);
    CHECK(diary.text == "begin <0 1><1 20>evaluated epoch1 | end ");
  }
}

}  // namespace
