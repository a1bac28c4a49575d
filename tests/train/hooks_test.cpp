// The built-in hooks, and resuming.
#include <doctest/doctest.h>

#include <support/process.hpp>
#include <support/reference.hpp>
#include <support/scratch.hpp>
#include <support/variables.hpp>

#include "networks.hpp"

namespace {

using namespace tenon;
using support::Array;
using support::Averager;
using support::Noisy;
using support::read_file;
using support::Scratch;
using support::StopAfter;
using support::targets;
namespace fs = std::filesystem;

/// Notes the rate that each step really had. All targets must be 1.
struct RateMeter {
  std::vector<double> rates;
  double before = 0;

  void before_step(Training<Averager>& training) { before = training.model().get<"w">(); }
  void after_step(Training<Averager>& training) {
    rates.push_back((training.model().get<"w">() - before) / (1 - before));
    CHECK_CLOSE(training.figures()["train.learning_rate"], rates.back(), 1e-12);
  }
  Array array() const {
    Array all = Array::from_shape({rates.size()});
    std::ranges::copy(rates, all.data());
    return all;
  }
};

TEST_CASE("schedules multiply, and leave the variable as it was") {
  Model<Averager> model;
  RateMeter meter;
  std::optional<WarmUp> warm_up;
  std::optional<CosineDecay> cosine;
  std::optional<StepDecay> decay;
  const auto rates = [&] {
    fit(model, targets({1, 1, 1}).batches(1), {.epochs = 2}, warm_up, cosine, decay, meter);
    CHECK(model.get<"train.learning_rate">() == 0.1);
    return meter.array();
  };
  SUBCASE("by epochs") {
    decay = {.epochs = 1, .factor = 0.5};
    CHECK_CLOSE(rates(), Array{0.1, 0.1, 0.1, 0.05, 0.05, 0.05}, 1e-9);
  }
  SUBCASE("all three") {
    warm_up = {.steps = 2};
    cosine = {.after = 2, .floor = 0.2};
    decay = {.steps = 5};
    CHECK_CLOSE(rates(), Array{0.05, 0.1, 0.1, 0.0882842712, 0.06, 0.00317157288}, 1e-9);
  }
  SUBCASE("wrong settings") {
    decay = {.epochs = 1, .variable = "train.rate"};
    CHECK_ERROR("no variable 'train.rate'", rates());
    decay = {.epochs = 1, .steps = 1};
    CHECK_ERROR("either .epochs or .steps", rates());
    CHECK_ERROR("CosineDecay needs .steps", CosineDecay{}(0));
    CHECK(model.get<"w">() == 0);
  }
}

TEST_CASE("plateaus, in a hand-written loop") {
  EarlyStopping stopping({.patience = 2, .min_delta = 0.1});
  std::string stops;
  for (const double loss : {std::nan(""), 1.0, 0.95, 0.8, 0.75, 0.9})
    stops += stopping.update(loss) ? 'x' : '.';
  CHECK(stops == ".....x");

  const PlateauOptions options{
      .goal = Goal::maximize, .patience = 1, .factor = 0.5, .minimum = 3, .cooldown = 1};
  Metadata saved;
  std::vector<double> rates{16};
  for (const double accuracy : {1, 2, 2, 2, 2, 2, 2, 2, 2}) {
    ReduceOnPlateau plateau(options);
    restore_state(saved, plateau);
    rates.push_back(plateau.update(accuracy, rates.back()));
    saved = state_of(plateau);
  }
  CHECK(rates == std::vector<double>{16, 16, 16, 8, 8, 4, 4, 3, 3, 3});
  CHECK_ERROR("a patience from 1", EarlyStopping({.patience = 0}));
}

TEST_CASE("early stopping and the best checkpoint follow the validation loss") {
  const Scratch folder;
  // w passes 0.3 in the third epoch, on its way to 1.
  const auto train = [&](int patience, const std::string& figure = "") {
    Model<Averager> model;
    return fit<"loss", "miss", "train">(
        model, targets({1}).batches(1), {.epochs = 50}, validation(targets({0.3}).batches(1)),
        Checkpointing(folder.path(), {.every_epochs = 0, .keep = 1}),
        EarlyStopping({.figure = figure, .patience = patience}), ReduceOnPlateau({.patience = 2}));
  };
  CHECK_ERROR("no figure is named 'val_loss'", train(2, "val_loss"));
  CHECK_ERROR("whether 'miss' should rise or fall", train(2, "miss"));
  CHECK(train(2).stop_reason == "validation_loss did not improve 2 times in a row");
  const FitResult again = train(2);
  CHECK(again.epochs == 5);
  CHECK(again.history.empty());
  CHECK_CLOSE(again.figures["validation_miss"], 0.10951);
  CHECK_CLOSE(train(3).figures["train.learning_rate"], 0.01);

  Model<Averager> best;
  load(best, folder / "best.safetensors");
  CHECK_CLOSE(best.get<"w">(), 0.271);
}

TEST_CASE("NaN stops the run, and is not saved") {
  const Scratch folder;
  Model<Averager> model;
  const FitResult result = fit(model, targets({1, 1, std::nan(""), 1}).batches(1), {},
                               Checkpointing(folder.path(), {.every_steps = 1}), StopOnNan());
  CHECK(result.stop_reason == "loss is NaN at step 3");
  load(model, folder / "latest.safetensors");
  CHECK_CLOSE(model.get<"w">(), 0.19);

  CHECK(fit(model, targets({1, 1, std::nan(""), 1}).batches(1),
            Checkpointing(folder.path(), {.every_steps = 1}))
            .stop_reason == "parameter 'w' holds NaN after step 3");
  load(model, folder / "latest.safetensors");
  CHECK_CLOSE(model.get<"w">(), 0.19);
}

/// It announces only one of its two figures.
struct OwnSchedule {
  std::string variable;

  static void begin(TrainingStatus& status) { status.announce("rising", Goal::maximize); }
  void before_step(TrainingStatus& status) const { status.scale(variable, 0.5); }
  static void after_epoch(TrainingStatus& status) {
    status.report("rising", static_cast<double>(status.epoch()));
    CHECK_ERROR("scale belongs in before_step", status.scale("", 2));
  }
};

TEST_CASE("hooks' own figures, and metrics, last through a resume") {
  const Scratch folder;
  RunningMean miss;
  const auto train = [&](std::int64_t stop, const std::string& figure, std::uint64_t seed = 0,
                         const std::string& variable = "") {
    Model<Averager> model;
    const auto shuffled = targets({1, 2, 3}).shuffled_batches(1, {.seed = seed});
    const auto doubled = std::views::transform([](auto each) { return get<"y">(each) *= 2, each; });
    return fit(
        model, [&](auto epoch) { return shuffled(epoch) | doubled; }, {.epochs = 4},
        validation(targets({9}).batches(1), {.every_steps = 3}),
        validation_metric<"miss">("miss", miss), OwnSchedule{variable},
        EarlyStopping({.figure = figure, .patience = 1}), CsvLog(folder / "log.csv"),
        Checkpointing(folder.path()), StopAfter{stop});
  };
  CHECK_ERROR("scales 'w', but the step changes it too", train(0, "rising", 0, "w"));
  CHECK(train(6, "rising").steps == 6);
  CHECK(train(7, "rising").steps == 7);
  CHECK_ERROR("same data, batch size and seed", train(0, "rising", 5));
  // This loss is far above the best of the other figure, but falls.
  const FitResult result = train(0, "validation_loss");
  CHECK(!result.stop_reason);
  CHECK(std::ranges::count(read_file(folder / "log.csv"), '\n') == 5);
  CHECK(train(0, "validation_loss").figures["train.learning_rate"] == 0.05);
  CHECK(miss.value() == result.figures["validation_miss"]);
}

struct Raise final {
  int signal;

  void before_step(TrainingStatus& status) const {
    if (status.step() != 1) return;
    std::raise(signal);
    std::raise(signal);
  }
};

TEST_CASE("SIGINT and SIGTERM save, but only when asked to") {
  for (const int signal : {SIGINT, SIGTERM}) {
    const Scratch folder;
    const auto train = [&](bool opted_in) {
      Model<Averager> model;
      std::optional<StopOnSignal> signals;
      if (opted_in) signals.emplace();
      fit(model, targets({1, 1, 1}).batches(1), {}, Checkpointing(folder.path()), signals,
          Raise{signal});
      if (StopOnSignal::caught() != signal) _exit(1);
    };
    CHECK(support::in_process([&] { train(false); }) == -signal);
    CHECK(!fs::exists(folder / "latest.safetensors"));
    // Afterwards the signal ends the process again.
    CHECK(support::in_process([&] { train(true), std::raise(signal); }) == -signal);
    CHECK(checkpoint_info(folder / "latest.safetensors").metadata.at("checkpoint.step") == "2");
  }
}

TEST_CASE("progress in a file is a plain line an epoch") {
  const Scratch folder;
  std::FILE* stream = std::fopen((folder / "progress").c_str(), "w");
  for (const int stop : {3, 0}) {
    Model<Averager> model;
    fit(model, targets({0, 0}).batches(1), {.epochs = 2}, validation(targets({2}).batches(1)),
        ShowProgress(stream), Checkpointing(folder.path()), StopAfter{stop});
  }
  std::fclose(stream);
  std::istringstream lines(read_file(folder / "progress"));
  std::string text;
  for (std::string line; std::getline(lines, line); text += line + "\n") {
    if (line.starts_with("epoch")) line.erase(14, line.find("loss") - 14);  // the rate and the time
  }
  CHECK(text ==
        "epoch 1/2 2/2 loss=0 validation_loss=2\n"
        "epoch 2/2 1/2 loss=0\n"
        "stopped after step 3: a hook stopped it\n"
        "resumed after step 3\n"
        "epoch 2/2 2/2 loss=0 validation_loss=2\n");
}

TEST_CASE("a CSV log keeps names as text, and never overwrites another file") {
  const Scratch folder;
  support::write_file(folder / "log.csv", "earlier");
  CsvLog log(folder / "log.csv");
  Figures figures;
  figures.set("=1+1", 0.1);
  figures.set("a,\"b\"", -2e30);
  log.write(1, 10, figures);
  CHECK(read_file(folder / "log.csv") == "epoch,step,'=1+1,\"a,\"\"b\"\"\"\n1,10,0.1,-2e+30\n");
  CHECK(read_file(folder / "log.csv.1") == "earlier");
  figures.set("late", 1);
  CHECK_ERROR("a row has the columns", log.write(2, 20, figures));
  CHECK_ERROR("not a regular file", CsvLog(folder.path()).write(1, 1, figures));
}

/// Keeps each step's samples and masks, in the checkpoint too.
struct Witness {
  using fetches = Fetches<"kept">;
  std::vector<float> samples;
  std::vector<float> masked;

  void after_step(TrainingStatus&, const auto& step) {
    samples.insert(samples.end(), get<"x">(step).begin(), get<"x">(step).end());
    masked.insert(masked.end(), get<"kept">(step).begin(), get<"kept">(step).end());
  }
  void persist(SavedState& saved) {
    saved.keep("witness.samples", samples);
    saved.keep("witness.masked", masked);
  }
};

struct Course {
  std::int64_t stop = 0;
  std::uint64_t model_seed = 1;
  std::uint64_t order_seed = 1;
  std::int64_t epochs = 3;
};

Witness train_in(const fs::path& folder, const Course& course = {}) {
  Model<Noisy> model({.seed = course.model_seed});
  Witness witness;
  fit(model, support::noisy_items(10).shuffled_batches(2, {.seed = course.order_seed}),
      {.epochs = course.epochs}, Checkpointing(folder, {.every_steps = 4, .keep = 1}),
      validation(support::noisy_items(13).batches(8), {.every_steps = 7}),
      metric<"logits", "label">("accuracy", Accuracy{}), WarmUp{.steps = 9},
      ReduceOnPlateau({.patience = 1, .factor = 0.5}), CsvLog(folder / "log.csv"), witness,
      StopAfter{course.stop});
  return witness;
}

bool same_files(const fs::path& a, const fs::path& b) {
  return read_file(a / "latest.safetensors") == read_file(b / "latest.safetensors") &&
         read_file(a / "best.safetensors") == read_file(b / "best.safetensors") &&
         read_file(a / "log.csv") == read_file(b / "log.csv");
}

TEST_CASE("P9: resuming reproduces shuffle and dropout") {
  const Scratch unbroken;
  const Witness expected = train_in(unbroken.path());
  REQUIRE(expected.samples.size() == 15 * 8);
  const auto first = expected.samples.begin();
  CHECK(std::is_permutation(first, first + 40, first + 40));
  CHECK(!std::equal(first, first + 40, first + 40));
  CHECK(std::ranges::count(expected.masked, 0.0F) > 30);
  CHECK(std::ranges::count(read_file(unbroken / "log.csv"), '\n') == 6);

  for (std::int64_t stop = 1; stop <= 15; ++stop) {
    CAPTURE(stop);
    const Scratch folder;
    REQUIRE(support::in_process([&] { train_in(folder.path(), {.stop = stop}); }) == 0);
    if (stop == 7)
      CHECK_ERROR("same data, batch size and seed", train_in(folder.path(), {.order_seed = 2}));
    // Another seed shows that nothing of the new model is left.
    const Witness witness = train_in(folder.path(), {.model_seed = 2});
    CHECK(witness.samples == expected.samples);
    CHECK(witness.masked == expected.masked);
    CHECK(same_files(folder.path(), unbroken.path()));
  }

  const Scratch extended;
  train_in(extended.path(), {.epochs = 1});
  train_in(extended.path());
  CHECK(same_files(extended.path(), unbroken.path()));
}

TEST_CASE("a fit that is killed twice ends with the same checkpoints and log") {
  const Scratch unbroken;
  const std::size_t calls =
      support::kill_after(~std::size_t{0}, [&] { train_in(unbroken.path()); }).calls.size();
  for (std::size_t kill = 1; kill < calls; kill += 13) {
    CAPTURE(kill);
    const Scratch folder;
    support::kill_after(kill, [&] { train_in(folder.path()); });
    support::kill_after(kill % 97, [&] { train_in(folder.path()); });
    train_in(folder.path());
    CHECK(same_files(folder.path(), unbroken.path()));
  }
}

TEST_CASE("a checkpoint from a hand-written loop is not mistaken for one of fit") {
  const Scratch folder;
  CheckpointDirectory(folder.path()).save(Model<Noisy>(), 3);
  CHECK_ERROR("not saved by fit", train_in(folder.path()));
}

}  // namespace
