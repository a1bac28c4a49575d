// Jobs that go wrong. Each case ends its processes, so endings.sh runs them one by one.
#include <doctest/doctest.h>

#include <csignal>
#include <tenon/inspect.hpp>
#include <tenon/tune.hpp>

#include "networks.hpp"

namespace {

using namespace tenon;

struct Mishap {
  std::function<void()> happen;

  void after_step(TrainingStatus& status) const {
    if (status.step() == 5 && status.group().rank() == 1) happen();
  }
};

void train(const std::function<void()>& mishap) {
  Model<support::SharedAverager> model;
  fit(model, support::shared_targets({1, 2, 3, 4, 5}).batches(5), {.epochs = 8}, Mishap{mishap},
      ShowProgress(), Checkpointing("run"));
  CHECK(model.get<"w">() == doctest::Approx(3 * (1 - std::pow(0.9, 8))));
}

TEST_CASE("ending: throws" * doctest::skip()) {
  train([] { throw std::runtime_error("no luck"); });
}

TEST_CASE("ending: exits" * doctest::skip()) {
  train([] { std::exit(0); });
}

TEST_CASE("ending: is killed" * doctest::skip()) {
  train([] { std::raise(SIGKILL); });
}

TEST_CASE("ending: is restarted" * doctest::skip()) {
  train([] {});
}

/// At 0 the loss is finite, and the gradient is not.
struct Steep {
  static constexpr void define(Graph<Steep>& g) {
    auto loss = mean(sqrt(parameter<double>(g, "w") + input<double, batch>(g, "y")));
    action(g, "train", DataParallel(Sgd{}).minimize(loss));
  }
};

TEST_CASE("ending: fails between two sums" * doctest::skip()) {
  const std::vector y{world().rank() == 1 ? 0.0 : 1.0};
  Model<Steep>().run<"train">(feed<"y">(y), check_numerics);
}

TEST_CASE("ending: fails in a search without end" * doctest::skip()) {
  Study({.storage = "study.log"})
      .optimize([](Trial&) { return 0; }, {.spread_over = world()},
                [](const TrialRecord&) {
                  if (world().rank() == 1) throw std::runtime_error("no luck");
                });
}

}  // namespace
