#include <doctest/doctest.h>

#include <support/process.hpp>
#include <support/scratch.hpp>
#include <train/networks.hpp>

#include "python.hpp"

namespace {

using namespace tenon;

struct DieAfter {
  std::int64_t step;

  void after_step(TrainingStatus& status) const {
    if (status.step() == step) std::raise(SIGKILL);
  }
};

TEST_CASE("the logs of a killed and resumed fit show one run") {
  const support::Scratch folder;
  const auto train = [&](std::int64_t last_step) {
    Model<support::Averager> model;
    // A filter has no size, so the trainer can't tell ahead which step ends an epoch.
    const auto batches = support::targets({1, 1, 1}).batches(1);
    fit(model, batches | std::views::filter([](const auto&) { return true; }), {.epochs = 3},
        validation(batches), Checkpointing(folder.path(), {.every_epochs = 0, .every_steps = 2}),
        TensorBoard(folder.path(), {.every_steps = 1}), CsvLog(folder / "log.csv"),
        DieAfter{last_step});
  };
  REQUIRE(support::in_process([&] { train(5); }) == -SIGKILL);
  REQUIRE(support::in_process([&] { train(8); }) == -SIGKILL);
  train(0);
  CHECK(support::python("trainer_logs.py", "check", folder.path()));
}

}  // namespace
