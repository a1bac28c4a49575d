// Sorts 28x28 pictures of clothes into ten classes, with a perceptron or a convolutional
// network.
//
//     ./dev run fashion_mnist --model cnn --checkpoint-dir run --log-dir run
//
// Kill it at any moment and start it again: it ends with the same weights. Read the layers and
// `Classifier` first, then `train_and_test`; the rest is data and flags.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <tenon/data.hpp>
#include <tenon/tenon.hpp>
#include <tenon/train.hpp>
#include <thread>
#include <utility>

using namespace tenon;

namespace {

constexpr int side = 28;
constexpr int pixels = side * side;

// A layer, or a stack of them, is a plain function. Each `dense` and `conv2d` declares its own
// parameters: fc1.weight, fc1.bias and so on.
constexpr auto perceptron(AnyTensor auto brightness) {
  auto wide = relu(dense<256>("fc1", brightness));
  auto narrow = relu(dense<128>("fc2", wide));
  return dense<10>("fc3", narrow);
}

constexpr auto convolutional(AnyTensor auto brightness) {
  auto picture = reshape<batch, 1, side, side>(brightness);
  auto edges = relu(max_pool2d<2>(conv2d<32, 3, ConvOptions{.padding = same}>("conv1", picture)));
  auto shapes = relu(max_pool2d<2>(conv2d<64, 3, ConvOptions{.padding = same}>("conv2", edges)));
  auto hidden = relu(dense<128>("fc1", dropout("drop", flatten(shapes), 0.25)));
  return dense<10>("fc2", hidden);
}

enum class Layers { mlp, cnn };

// A network is a type. The compiler runs `define`, checks the shapes, derives the gradients and
// fuses the kernels. Try `argmax<0>` below: the build stops there, and shows the two shapes.
template <Layers Kind>
struct Classifier {
  static constexpr void define(Graph<Classifier>& g) {
    // `batch` is known only at run time, and may differ from one call to the next.
    auto image = input<std::uint8_t, batch, pixels>(g, "image");
    auto label = input<std::int64_t, batch>(g, "label");

    auto brightness = cast<float>(image) * (1.0F / 255);
    auto logits = Kind == Layers::cnn ? convolutional(brightness) : perceptron(brightness);
    auto loss = mean(cross_entropy(logits, label));

    // What a run can ask for: outputs give values, and actions change the model.
    output("loss", loss);
    output("logits", logits);
    action(g, "train", Adam{}.minimize(loss));
  }
};

struct Options {
  std::string model = "mlp";
  std::string data = "/usr/share/datasets/fashion-mnist";
  std::string checkpoint_dir;
  std::string log_dir;
  int checkpoint_steps = 0;
  int epochs = 12;
  unsigned batch_size = 128;
  float learning_rate = 1e-3F;
  std::uint64_t seed = 1;
  int threads = static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
};

/// `part` is "train" or "t10k". The files may have been unpacked.
auto read_pictures(const std::filesystem::path& folder, const std::string& part) {
  const auto find = [&](const std::string& name) {
    const auto unpacked = folder / (part + name);
    return std::filesystem::is_regular_file(unpacked) ? unpacked : folder / (part + name + ".gz");
  };
  const auto image_file = find("-images-idx3-ubyte");
  const auto images = read_idx<std::uint8_t, 3>(image_file);
  const auto labels = read_idx<std::uint8_t, 1>(find("-labels-idx1-ubyte"));
  if (labels.size() == 0 ||
      images.shape() != std::array<std::size_t, 3>{labels.size(), side, side}) {
    throw std::runtime_error("'" + image_file.string() +
                             "' must hold 28x28 pictures, one for each" + " of the " +
                             std::to_string(labels.size()) + " labels and at least one");
  }
  auto rows = xt::xtensor<std::uint8_t, 2>::from_shape({labels.size(), pixels});
  std::copy_n(images.data(), images.size(), rows.data());
  // The names are the graph's inputs. Misspell one, and `fit` won't compile.
  return dataset(feed<"image">(std::move(rows)), feed<"label">(xt::cast<std::int64_t>(labels)));
}

/// Returns the exit status.
template <class Net>
int train_and_test(const Options& options) {
  // A hook that is an empty optional is switched off.
  std::optional<Checkpointing> checkpoints;
  std::optional<StopOnSignal> signals;
  if (!options.checkpoint_dir.empty()) {
    checkpoints.emplace(
        options.checkpoint_dir,
        CheckpointOptions{.every_steps = options.checkpoint_steps, .best = "validation_accuracy"});
    signals.emplace();
  }
  std::optional<TensorBoard> board;
  std::optional<CsvLog> log;
  if (!options.log_dir.empty()) {
    board.emplace(options.log_dir);
    log.emplace(std::filesystem::path(options.log_dir) / "log.csv");
  }

  const auto [training, held_out] = read_pictures(options.data, "train").split(0.05);
  const auto test = read_pictures(options.data, "t10k");
  const auto accuracy = [] { return metric<"logits", "label">("accuracy", Accuracy{}); };

  // The model owns the weights and Adam's state. The seed fixes the result, on any thread count.
  Model<Net> model({.seed = options.seed, .threads = options.threads});
  model.template set<"train.learning_rate">(options.learning_rate);

  const auto started = std::chrono::steady_clock::now();
  // Runs "loss" and "train" on each batch. Smaller steps in the last quarter let the weights
  // settle.
  const FitResult result =
      fit(model, training.shuffled_batches(options.batch_size, {.seed = options.seed}),
          {.epochs = options.epochs}, validation(held_out.batches(options.batch_size)), accuracy(),
          StepDecay{.epochs = options.epochs - options.epochs / 4}, StopOnNan(), ShowProgress(),
          checkpoints, signals, board, log);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - started;
  if (result.stop_reason) return StopOnSignal::caught() != 0 ? 128 + StopOnSignal::caught() : 1;

  // Without "train", a run drops nothing out, computes no gradient and changes nothing.
  const Figures tested = evaluate(model, test.batches(options.batch_size), accuracy());
  std::printf("train_seconds=%.2f train_loss=%.4f test_accuracy=%.4f\n", elapsed.count(),
              result.figures["loss"], tested["accuracy"]);
  return 0;
}

}  // namespace

int main(int argc, char** argv) try {
  Options options;
  CLI::App app("Trains a classifier on Fashion-MNIST, and tests it.");
  app.option_defaults()->always_capture_default();
  const auto count = CLI::Range(1, 1'000'000);
  app.add_option("--model", options.model,
                 "A 784-256-128-10 perceptron, or two convolutions with pooling")
      ->check(CLI::IsMember({"mlp", "cnn"}));
  app.add_option("--data", options.data, "Folder with the four IDX files; MNIST's work too");
  app.add_option("--epochs", options.epochs, "Passes over the training set")->check(count);
  app.add_option("--batch-size", options.batch_size, "Pictures in each step")->check(count);
  app.add_option("--learning-rate", options.learning_rate,
                 "Adam's rate, unless resumed; the last quarter of the epochs use a tenth of it")
      ->check(CLI::Range(0.0, 1.0));
  app.add_option("--seed", options.seed, "Fixes the first weights and the order of the pictures");
  app.add_option("--threads", options.threads, "Threads to use")->check(CLI::Range(1, 1024));
  app.add_option("--checkpoint-dir", options.checkpoint_dir,
                 "Saves here after each epoch and on Ctrl-C, and resumes from here");
  app.add_option("--checkpoint-steps", options.checkpoint_steps, "Also saves after this many steps")
      ->check(CLI::Range(0, 1'000'000'000))
      ->needs("--checkpoint-dir");
  app.add_option("--log-dir", options.log_dir, "Writes TensorBoard's files and log.csv here");
  CLI11_PARSE(app, argc, argv);

  return options.model == "cnn" ? train_and_test<Classifier<Layers::cnn>>(options)
                                : train_and_test<Classifier<Layers::mlp>>(options);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
