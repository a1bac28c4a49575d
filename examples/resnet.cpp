// Classifies pictures with a pretrained ResNet-18, or teaches it your own classes.
//
//     ./dev run resnet --classify cat.jpg
//     ./dev run resnet --fine-tune flower_photos --save flowers
//     ./dev run resnet --model flowers --classify rose.jpg
//
// By default it downloads timm/resnet18.a1_in1k from huggingface.co. resnet/network.hpp has the
// network.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <numeric>
#include <span>
#include <stdexcept>
#include <string>
#include <tenon/image.hpp>
#include <tenon/io/checkpoint.hpp>
#include <tenon/tenon.hpp>
#include <tenon/train.hpp>
#include <vector>

#include "command_line/command_line.hpp"
#include "model_folder.hpp"
#include "resnet/config.hpp"
#include "resnet/network.hpp"
#include "training_flags.hpp"

using namespace tenon;
using namespace examples;
using namespace examples::resnet;

namespace {

constexpr const char* default_model = "timm/resnet18.a1_in1k";
/// timm's files don't name ImageNet's classes. This model's config.json does.
constexpr const char* imagenet_names = "microsoft/resnet-50";

struct Flags {
  TrainingFlags training{.epochs = 30, .batch_size = 32, .learning_rate = 3e-3F};
  std::string model = default_model;
  std::vector<std::string> pictures{};
  unsigned top = 5;
  std::string names_from{};
  std::filesystem::path data{};
  std::filesystem::path save_to{};
  double validation_split = 0.2;
};

/// The model's own names, unless the flags say otherwise.
std::vector<std::string> names_to_show(const Flags& flags, const Config& config) {
  const auto names_of = [&](const std::string& model) {
    auto names = with_config_in(model_folder(model, {config_file}), class_names);
    if (names.size() == config.class_count) return names;
    throw std::runtime_error("'" + model + "' names " + std::to_string(names.size()) +
                             " classes, but the model has " + std::to_string(config.class_count));
  };
  if (!flags.names_from.empty()) return names_of(flags.names_from);
  try {
    if (flags.model == default_model && config.names.empty()) return names_of(imagenet_names);
  } catch (const std::runtime_error& error) {
    std::fprintf(stderr, "the classes have only numbers, since %s\n", error.what());
  }
  return config.names;
}

void print_likeliest(std::span<const float> logits, std::size_t count,
                     const std::vector<std::string>& names) {
  if (!std::ranges::all_of(logits, [](float logit) { return std::isfinite(logit); }))
    throw std::runtime_error("the logits aren't finite, so the weights must be damaged");
  std::vector<std::size_t> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t id) { return std::pair(-logits[id], id); });
  const auto odds = [&](float logit) { return std::exp(double{logit} - logits[order[0]]); };
  double total = 0;
  for (const float logit : logits) total += odds(logit);
  for (const std::size_t id : std::span(order).first(std::min(count, order.size()))) {
    std::printf("  probability=%.4f logit=%.6f class=%zu%s\n", odds(logits[id]) / total,
                double{logits[id]}, id, names.empty() ? "" : (" " + names[id]).c_str());
  }
}

/// Returns the exit status. A broken picture doesn't stop the others.
int classify(const Flags& flags, const std::filesystem::path& folder, const Config& config) {
  Model<ResNet18> model(model_options(flags.training), extent<classes>(config.class_count));
  load(model, folder / weights_file);
  const std::vector<std::string> names = names_to_show(flags, config);
  int status = 0;
  for (const std::string& picture : flags.pictures) {
    try {
      const auto planes = config.prepare(picture);
      const auto logits =
          model.run<"logits">(feed<"image">(std::span(planes.data(), planes.size())),
                              extent<picture_side>(planes.shape()[1]));
      std::printf("%s\n", picture.c_str());
      print_likeliest({logits.data(), logits.size()}, flags.top, names);
    } catch (const Error& error) {
      std::fprintf(stderr, "%s\n", error.what());
      status = 1;
    }
  }
  return status;
}

/// The last layer by itself. The backbone is frozen, so it needs to see each picture only once.
struct Head {
  static constexpr void define(Graph<Head>& g) {
    auto logits = dense<classes>("fc", input<float, batch, feature_count>(g, "features"));
    auto loss = mean(cross_entropy(logits, input<int, batch>(g, "label")));
    output("logits", logits);
    output("loss", loss);
    action(g, "train", Adam{}.minimize(loss));
  }
};

/// A dataset in memory. Broken pictures are reported and left out.
auto features_of(const std::vector<ImageFile>& files, Model<ResNet18>& model,
                 const Config& config) {
  const auto read = [&](const ImageFile& file) {
    return record(feed<"image">(config.prepare(file.path)), feed<"label">(file.label));
  };
  std::vector<float> features;
  std::vector<int> labels;
  ProgressBar bar("features", files.size());
  for (const auto& some : dataset_from(files).map(read).batch(8).ignore_errors().prefetch()) {
    const auto found = model.run<"features">(feed<"image">(get<"image">(some)));
    const auto& their_labels = get<"label">(some);
    features.insert(features.end(), found.data(), found.data() + found.size());
    labels.insert(labels.end(), their_labels.data(), their_labels.data() + their_labels.size());
    bar.advance(their_labels.size());
  }
  if (labels.empty()) throw std::runtime_error("none of the pictures can be read");
  auto rows = xt::xtensor<float, 2>::from_shape({labels.size(), std::size_t{feature_count}});
  std::ranges::copy(features, rows.data());
  return dataset(feed<"features">(std::move(rows)), feed<"label">(std::move(labels)));
}

/// A class that is never seen would be saved, but never be the answer.
void require_every_class(const auto& training, const std::vector<std::string>& names) {
  std::vector<bool> is_seen(names.size());
  for (const auto& some : training) {
    for (const int label : get<"label">(some)) is_seen[static_cast<std::size_t>(label)] = true;
  }
  for (std::size_t label = 0; label < names.size(); ++label) {
    if (is_seen[label]) continue;
    throw std::runtime_error("the class '" + names[label] +
                             "' has no picture to learn from: all are broken or held out");
  }
}

/// Returns the exit status.
int fine_tune(const Flags& flags, const std::filesystem::path& folder, const Config& config) {
  const ImageClasses found = list_image_classes(flags.data);
  if (found.names.size() < 2 || found.files.empty()) {
    throw std::runtime_error("'" + flags.data.string() +
                             "' must have a folder of pictures for each of two or more classes");
  }
  for (int label = 0; const std::string& name : found.names) {
    if (!std::ranges::binary_search(found.files, label++, {}, &ImageFile::label))
      throw std::runtime_error("'" + (flags.data / name).string() + "' has no pictures");
  }
  if (!flags.save_to.empty()) {
    std::filesystem::create_directories(flags.save_to);
    if (std::filesystem::equivalent(flags.save_to, folder))
      throw std::runtime_error("--save would overwrite the model that it starts from");
  }
  const TrainingFlags& how = flags.training;
  Model<ResNet18> model(model_options(how), extent<classes>(found.names.size()));
  load(model, folder / weights_file, {.except = {"fc"}});
  const auto [training, held_out] =
      features_of(found.files, model, config).split(flags.validation_split, {.seed = how.seed});

  require_every_class(training.batches(how.batch_size), found.names);

  Model<Head> head({.seed = how.seed}, extent<classes>(found.names.size()));
  head.set<"train.learning_rate">(how.learning_rate);
  const FitResult result =
      fit(head, training.shuffled_batches(how.batch_size, {.seed = how.seed}),
          {.epochs = how.epochs}, validation(held_out.batches(how.batch_size)),
          metric<"logits", "label">("accuracy", Accuracy{}), CosineDecay{}, StopOnNan());
  if (result.stop_reason) throw std::runtime_error(*result.stop_reason);

  if (!flags.save_to.empty()) {
    model.set<"fc.weight">(head.get<"fc.weight">());
    model.set<"fc.bias">(head.get<"fc.bias">());
    save(model, flags.save_to / weights_file, {.weights_only = true});
    config.write(flags.save_to, found.names);
  }
  std::printf("classes=%zu validation_accuracy=%.4f\n", found.names.size(),
              result.figures["validation_accuracy"]);
  return 0;
}

}  // namespace

int main(int argc, char** argv) try {
  Flags flags;
  CommandLine app("Classifies pictures with a pretrained ResNet-18, or teaches it your classes.");
  app.add("--model", &flags.model,
          "A folder with timm's config.json and model.safetensors, or a name on huggingface.co");
  const Flag classifies =
      app.add("--classify", &flags.pictures, "JPEG, PNG, GIF or BMP files").without_default();
  app.add("--top", &flags.top, "How many classes to print").within(1, 1'000'000).needs(classifies);
  app.add("--names-from", &flags.names_from, "Another model, whose config.json names the classes")
      .needs(classifies);
  const Flag tunes =
      app.add("--fine-tune", &flags.data, "Has a folder of pictures for each class to learn")
          .excludes(classifies);
  app.add("--save", &flags.save_to, "A folder for the result, which --model takes").needs(tunes);
  app.add("--validation-split", &flags.validation_split, "The share of the pictures to hold out")
      .within(0.001, 0.999);
  add_model_flags(app, flags.training);
  app.remove("--device");
  app.remove("--device-index");
  if (const auto status = app.parse(argc, argv)) return *status;
  if (!classifies.is_given() && !tunes.is_given())
    throw std::runtime_error("give --classify PICTURE... or --fine-tune FOLDER");
  if (app["--save"].is_given() && flags.save_to.empty())
    throw std::runtime_error("--save names no folder");

  const std::filesystem::path folder = model_folder(flags.model, {config_file, weights_file});
  const Config config = Config::read(folder);
  return tunes.is_given() ? fine_tune(flags, folder, config) : classify(flags, folder, config);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
