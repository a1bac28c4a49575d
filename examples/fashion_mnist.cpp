// Sorts 28x28 pictures of clothes into ten classes, with a perceptron or a convolutional
// network.
//
//     ./dev run fashion_mnist --model cnn
//
// Read the layers and `Classifier` first, then `train_epoch` and `train_and_test`; the rest is data
// and flags.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <span>
#include <stdexcept>
#include <string>
#include <tenon/data.hpp>
#include <tenon/tenon.hpp>
#include <tenon/train.hpp>
#include <thread>
#include <vector>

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
    output("correct", sum(argmax<1>(logits) == label));
    action(g, "train", Adam{}.minimize(loss));
  }
};

struct Options {
  std::string model = "mlp";
  std::string data = "/usr/share/datasets/fashion-mnist";
  unsigned epochs = 12;
  unsigned batch_size = 128;
  float learning_rate = 1e-3F;
  std::uint64_t seed = 1;
  int threads = static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
};

// Plain vectors do as feeds: Tenon reads them row by row, and works out `batch` from their length.
struct Pictures {
  std::vector<std::uint8_t> images;
  std::vector<std::int64_t> labels;
};

/// `part` is "train" or "t10k". The files may have been unpacked.
Pictures load(const std::filesystem::path& folder, const std::string& part) {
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
  return {{images.begin(), images.end()}, {labels.begin(), labels.end()}};
}

/// Makes `chosen` a copy of these items of `all`.
void choose(const Pictures& all, std::span<const std::size_t> items, Pictures& chosen) {
  chosen.images.resize(items.size() * pixels);
  chosen.labels.resize(items.size());
  for (std::size_t row = 0; row < items.size(); ++row) {
    std::copy_n(&all.images[items[row] * pixels], pixels, &chosen.images[row * pixels]);
    chosen.labels[row] = all.labels[items[row]];
  }
}

/// Shows the model every picture once, in a new order, and returns the mean loss.
template <class Net>
double train_epoch(Model<Net>& model, const Pictures& all, unsigned epoch, const Options& options) {
  const auto order = shuffled_indices(all.labels.size(), {.seed = options.seed, .epoch = epoch});
  ProgressBar bar("epoch " + std::to_string(epoch) + "/" + std::to_string(options.epochs),
                  order.size());
  Pictures chosen;
  double total_loss = 0;
  for (std::size_t seen = 0; seen < order.size();) {
    const std::size_t count = std::min<std::size_t>(options.batch_size, order.size() - seen);
    choose(all, std::span(order).subspan(seen, count), chosen);

    // Forward pass, backward pass and update. A misspelt name or a missing feed won't compile.
    const float loss = model.template run<"loss", "train">(feed<"image">(chosen.images),
                                                           feed<"label">(chosen.labels));

    seen += count;
    total_loss += double{loss} * static_cast<double>(count);
    bar.show("loss", total_loss / static_cast<double>(seen));
    bar.advance(count);
  }
  return total_loss / static_cast<double>(order.size());
}

template <class Net>
double accuracy(Model<Net>& model, const Pictures& all, std::size_t batch_size) {
  std::int64_t correct = 0;
  for (std::size_t first = 0; first < all.labels.size(); first += batch_size) {
    const std::size_t count = std::min(batch_size, all.labels.size() - first);
    // Without "train", this run drops nothing out, computes no gradient and changes nothing.
    correct += model.template run<"correct">(
        feed<"image">(std::span(all.images).subspan(first * pixels, count * pixels)),
        feed<"label">(std::span(all.labels).subspan(first, count)));
  }
  return static_cast<double>(correct) / static_cast<double>(all.labels.size());
}

template <class Net>
void train_and_test(const Options& options) {
  const Pictures training = load(options.data, "train");
  const Pictures test = load(options.data, "t10k");

  // The model owns the weights and Adam's state. The seed fixes the result, on any thread count.
  Model<Net> model({.seed = options.seed, .threads = options.threads});

  const auto started = std::chrono::steady_clock::now();
  double loss = 0;
  for (unsigned epoch = 1; epoch <= options.epochs; ++epoch) {
    // Smaller steps in the last quarter let the weights settle. The rate is state, like a weight.
    const bool settling = epoch > options.epochs - options.epochs / 4;
    model.template set<"train.learning_rate">(options.learning_rate * (settling ? 0.1F : 1.0F));
    loss = train_epoch(model, training, epoch, options);
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - started;

  std::printf("train_seconds=%.2f train_loss=%.4f test_accuracy=%.4f\n", elapsed.count(), loss,
              accuracy(model, test, options.batch_size));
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
                 "Adam's rate; the last quarter of the epochs use a tenth of it")
      ->check(CLI::Range(0.0, 1.0));
  app.add_option("--seed", options.seed, "Fixes the first weights and the order of the pictures");
  app.add_option("--threads", options.threads, "Threads to use")->check(CLI::Range(1, 1024));
  CLI11_PARSE(app, argc, argv);

  options.model == "cnn" ? train_and_test<Classifier<Layers::cnn>>(options)
                         : train_and_test<Classifier<Layers::mlp>>(options);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
