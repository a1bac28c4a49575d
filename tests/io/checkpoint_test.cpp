#include <doctest/doctest.h>

#include <sstream>
#include <support/plain_device.hpp>
#include <support/process.hpp>
#include <support/reference.hpp>
#include <support/scratch.hpp>
#include <support/variables.hpp>
#include <tenon/io/checkpoint.hpp>

#include "networks.hpp"

namespace {

using namespace tenon;
using support::Array;
using support::bits_of;
using support::Scratch;
using Names = std::vector<std::string>;
using Trained = Model<support::Sampler<true>>;
using Served = Model<support::Sampler<false>>;

std::filesystem::path reference(const std::string& name) {
  return std::filesystem::path(TENON_REFERENCE_FOLDER) / (name + ".safetensors");
}

void step(Trained& model) { model.run<"train">(feed<"image">(support::sampler_images())); }

Trained trained() {
  Trained model({.seed = 1});
  step(model);
  step(model);
  return model;
}

xt::xtensor<float, 2> logits_of(Served& model) {
  return model.run<"logits">(feed<"image">(support::sampler_images()));
}

/// Of the tensor's bytes in the file, read without the library's conversions.
std::string stored_bytes(const std::filesystem::path& path, const std::string& name) {
  const detail::SafetensorsFile file{detail::ByteSource(path)};
  const detail::TensorRecord& record = file.header().tensors.at(name);
  std::string bytes(detail::SafetensorsFile::bytes(record), '\0');
  file.read(record, 0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

TEST_CASE("a loaded model goes on exactly as the saved one, on any device") {
  const Scratch folder;
  Trained model = trained();
  save(model, folder / "a", {.metadata = {{"note", "caf\xC3\xA9 \"\n"}}});

  Model<support::Sampler<true>, support::PlainDevice<>> apart({.seed = 2});
  const LoadReport report = load(apart, folder / "a");
  CHECK(report.metadata == Metadata{{"note", "caf\xC3\xA9 \"\n"}});
  CHECK(report.loaded.size() == model.variables().size() - 2);  // not the constant or the rank
  CHECK(report.skipped_variables.empty());
  CHECK(report.skipped_tensors.empty());
  save(apart, folder / "b", {.metadata = report.metadata});
  const std::string bytes = support::read_file(folder / "b");
  CHECK(bytes == support::read_file(folder / "a"));

  Trained again({.seed = 3});
  load(again, std::as_bytes(std::span(bytes)));
  step(model);
  step(again);
  CHECK(bits_of(again) == bits_of(model));

  const CheckpointInfo info = checkpoint_info(detail::bytes_of(bytes));
  CHECK(info.format == 1);
  CHECK(info.tensors.at("train.conv.weight.exp_avg").shape == support::Sizes{3, 2, 2, 2});
  CHECK(info.tensors.at("random.step").dtype == "I64");
}

TEST_CASE("a model keeps its rank") {
  const Scratch folder;
  Served second({.seed = 1, .rank = 1});
  save(second, folder / "second");
  const auto noisy = [](Served model) {
    return model.run<"logits">(feed<"image">(support::sampler_images()), training_mode);
  };
  for (const std::uint64_t rank : {0U, 1U}) {
    Served model({.seed = 2, .rank = rank});
    load(model, folder / "second");
    CHECK(noisy(model) == noisy(Served({.seed = 1, .rank = rank})));
    CHECK((noisy(model) == noisy(second)) == (rank == 1));
  }
}

TEST_CASE("the committed file of format 1 opens whole") {
  Trained model({.seed = 9});
  const LoadReport report = load(model, reference("format_1"));
  CHECK(report.metadata == Metadata{{"note", "two steps from seed 1"}});
  CHECK(report.loaded.size() == 30);
  for (const VariableInfo& variable : model.variables()) {
    if (variable.role == Role::constant || variable.name == "random.rank_offset") continue;
    detail::with_element(variable.element, [&]<class T>(T) {
      const auto values = model.read<T>(variable.name);
      CHECK(std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)) ==
            stored_bytes(reference("format_1"), std::string(variable.name)));
    });
  }
  CHECK(model.get<"train.step">() == 2);
  // The variables must also still mean the same: the third step, as that version took it.
  step(model);
  CHECK_CLOSE(model.get<"fc.bias">(), Array{0.294314, -0.123631}, 1e-4);
}

struct OneWeight {
  static constexpr void define(Graph<OneWeight>& g) {
    auto w = parameter<float>(g, "w", init::ones);
    action(g, "train", Adam{.learning_rate = 0.1}.minimize(w * input<float>(g, "slope")));
  }
};

TEST_CASE("P8: Adam resumes with its moments and its step count") {
  const Scratch folder;
  REQUIRE(support::in_process([&] {
            Model<OneWeight> first;
            first.run<"train">(feed<"slope">(0.5F));
            save(first, folder / "1");
            first.run<"train">(feed<"slope">(-0.2F));
            save(first, folder / "2");
          }) == 0);
  Model<OneWeight> model;
  load(model, folder / "1");
  CHECK_CLOSE(model.get<"w">(), 0.9);
  load(model, folder / "2");
  CHECK_CLOSE(model.get<"w">(), 0.865439);
  model.run<"train">(feed<"slope">(0.1F));
  CHECK_CLOSE(model.get<"w">(), 0.8275);
}

struct Tied {
  static constexpr void define(Graph<Tied>& g) {
    auto table = parameter<float, 2, 2>(g, "embedding.weight");
    auto rows = embedding<2, 2>(shared("embedding"), input<int, 2>(g, "tokens"));
    auto logits = dense<2>(shared("embedding"), rows, {.bias = false});
    auto loss = sum(logits * constant<float, 2, 2>(g, "chosen", {0, 1, 0, 0}));
    output("rows", rows);
    output("logits", logits);
    output("loss", loss);
    output("slope", gradient(loss, table));
    action(g, "train", Sgd{.learning_rate = 0.1}.minimize(loss));
  }
};

TEST_CASE("P11: tied weights are stored once, and are still tied after a load") {
  const Scratch folder;
  const Array table{{1, 2}, {3, -1}};
  Model<Tied> first;
  first.set<"embedding.weight">(std::array<float, 4>{1, 2, 3, -1});
  save(first, folder / "tied");
  CHECK(checkpoint_info(folder / "tied").tensors.size() == 2);  // with the learning rate

  Model<Tied> model({.seed = 5});
  load(model, folder / "tied");
  const std::array tokens{0, 1};
  const auto [loss, slope] = model.run<"loss", "slope", "train">(feed<"tokens">(tokens));
  CHECK(loss == 1);
  CHECK_CLOSE(slope, Array{{3, -1}, {1, 2}});
  const auto [rows, logits] = model.run<"rows", "logits">(feed<"tokens">(tokens));
  CHECK_CLOSE(rows, Array{{0.7, 2.1}, {2.9, -1.2}});
  CHECK_CLOSE(logits, Array{{4.9, -0.49}, {-0.49, 9.85}});

  save(Model<support::ThreeWeights>(), folder / "other");
  CHECK_ERROR("lacks 'embedding.weight'",
              load(model, folder / "other", {.weights_only = true, .allow_extra = true}));

  // safetensors' save_model kept only the name decoder.weight.
  CHECK(load(model, reference("pytorch_tied"), {.weights_only = true}).skipped_tensors.empty());
  CHECK_CLOSE(model.get<"embedding.weight">(), table);
}

TEST_CASE("PyTorch's state_dicts load in every floating-point type, and give its logits") {
  for (const char* dtype : {"float16", "bfloat16", "float32", "float64"}) {
    CAPTURE(dtype);
    Served model;
    const LoadReport report = load(model, reference(std::string("pytorch_") + dtype));
    CHECK(report.skipped_variables == Names{"random.seed", "random.step", "drop.p"});
    Array expected = Array::from_shape({2, 2});
    std::istringstream numbers(report.metadata.at("logits"));
    for (double& logit : expected.storage()) numbers >> logit;
    CHECK_CLOSE(logits_of(model), expected);
    CHECK(model.get<"norm.num_batches_tracked">() == std::stoi(report.metadata.at("batches")));
  }
}

struct Tuned {
  static constexpr void define(Graph<Tuned>& g) {
    auto image = input<float, batch, 2, 3, 4>(g, "image");
    output("logits", dense<5>("fc", flatten(conv2d<3, 2>("stem", image))));
  }
};

TEST_CASE("partial loads are explicit, and report what they skip") {
  const Scratch folder;
  const Trained source = trained();
  const auto path = folder / "whole";
  save(source, path);

  SUBCASE("an inference-only graph") {
    Served model;
    const std::string before = bits_of(model);
    CHECK_ERROR(
        "it has 'extra.bool', 'extra.byte', 'extra.double', 'extra.int', which the model lacks",
        load(model, path, {.weights_only = true}));
    CHECK_ERROR("pass {.weights_only = true}", load(model, path, {.except = {"extra"}}));
    CHECK(bits_of(model) == before);
    const LoadReport report = load(model, path, {.weights_only = true, .allow_extra = true});
    CHECK(report.loaded.size() == 9);
    CHECK(report.skipped_tensors.size() == 21);
    CHECK(model.get<"fc.weight">() == source.get<"fc.weight">());
    CHECK(model.get<"random.step">() == 0);
  }
  SUBCASE("weights without the optimizer") {
    save(source, folder / "weights", {.weights_only = true});
    Trained model;
    CHECK_ERROR("and 12 more; to load the weights alone", load(model, folder / "weights"));
    CHECK(load(model, folder / "weights", {.weights_only = true}).skipped_variables.size() == 17);
    CHECK(model.get<"conv.weight">() == source.get<"conv.weight">());
    CHECK(model.get<"train.step">() == 0);
  }
  SUBCASE("a parameter that is left out gets no momentum") {
    Trained model;
    load(model, path, {.except = {"fc"}});
    CHECK_CLOSE(model.get<"train.fc.bias.exp_avg">(), Array{0, 0}, 0);
    CHECK(model.get<"train.conv.weight.exp_avg">() == source.get<"train.conv.weight.exp_avg">());
  }
  SUBCASE("names that would mislead") {
    Trained model;
    LoadOptions options{.allow_missing = true, .allow_extra = true};
    options.rename = [](const std::string& name) {
      return name.starts_with("train.") ? name : "other." + name;
    };
    CHECK_ERROR("none of its weights would be loaded", load(model, path, options));
    options = {.allow_missing = true};
    options.rename = [](const std::string& name) {
      return name == "fc.bias" ? "extra.constant" : name;
    };
    CHECK_ERROR("'extra.constant', which is a constant", load(model, path, options));
  }
  SUBCASE("a new head, under other names") {
    Model<Tuned> model;
    const auto head = model.get<"fc.weight">();
    LoadOptions options{.weights_only = true, .allow_extra = true};
    options.rename = [](const std::string& name) {
      return name.starts_with("conv.") ? "stem" + name.substr(4) : name;
    };
    CHECK_ERROR("tensor 'fc.weight' has the shape [2, 18], but the model's 'fc.weight' has [5, 18]",
                load(model, path, options));
    options.except = {"f"};
    CHECK_ERROR("has the shape", load(model, path, options));
    options.except = {"fc", "head"};
    CHECK_ERROR("'head' in .except is not the whole name", load(model, path, options));
    options.except = {"fc"};
    std::ostringstream printed;
    printed << load(model, path, options);
    CHECK(
        printed.str().starts_with("loaded 2 variables; kept 'fc.weight', 'fc.bias'; passed over"));
    CHECK(model.get<"stem.weight">() == source.get<"conv.weight">());
    CHECK(model.get<"fc.weight">() == head);

    options.except = {};
    options.only = {"stem.bias"};
    CHECK(load(model, path, options).loaded == Names{"stem.bias"});
    CHECK_ERROR("none of its weights would be loaded",
                load(model, path, {.allow_missing = true, .allow_extra = true, .except = {"fc"}}));
    options.rename = [](const std::string& name) {
      return name.ends_with(".bias") ? "stem.bias" : "";
    };
    CHECK_ERROR("'conv.bias' and 'fc.bias' differ, but both are renamed",
                load(model, path, options));
  }
}

TEST_CASE("no truncation and no changed byte goes unnoticed, or changes the model") {
  const Scratch folder;
  Model<OneWeight> source;
  source.run<"train">(feed<"slope">(0.5F));
  save(source, folder / "whole", {.metadata = {{"epoch", "3"}}});
  const std::string whole = support::read_file(folder / "whole");
  Model<OneWeight> model;
  const std::string before = bits_of(model);
  const auto attempt = [&](std::string_view bytes) { load(model, detail::bytes_of(bytes)); };
  for (std::size_t at = 0; at < whole.size(); ++at) {
    CAPTURE(at);
    CHECK_THROWS_AS(attempt(std::string_view(whole).substr(0, at)), DamagedFile);
    std::string changed = whole;
    changed[at] = static_cast<char>(changed[at] ^ (1 << (at % 8)));
    CHECK_THROWS_AS(attempt(changed), DamagedFile);
  }
  CHECK_THROWS_AS(attempt(whole + "x"), DamagedFile);
  CHECK(bits_of(model) == before);

  std::string changed = whole;
  changed.back() ^= 1;
  support::write_file(folder / "changed", changed);
  CHECK_ERROR("changed': tensor 'w' is corrupt", load(model, folder / "changed"));
  CHECK_ERROR("tensor 'w' is corrupt", load(model, folder / "changed", {.only = {"train"}}));

  changed = whole;
  changed.replace(changed.find(R"(format":"1")"), 11, R"(format":"2")");
  CHECK_ERROR("format 2, which is newer than format 1", attempt(changed));
}

inline constexpr Dim<"width"> width;

struct Sized {
  static constexpr void define(Graph<Sized>& g) {
    output("y", conv1d<width, 3>("conv", input<double, batch, 7, 5>(g, "x")));
  }
};

TEST_CASE("a reversed weight of many pieces, and an empty one") {
  const Scratch folder;
  for (const int size : {0, 6'300}) {
    const Model<Sized> source({.seed = 1}, extent<width>(size));
    save(source, folder / "sized");
    const auto values = source.read<double>("conv.weight");
    CHECK(
        stored_bytes(folder / "sized", "conv.weight") ==
        std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double)));
    Model<Sized> model({.seed = 2}, extent<width>(size));
    load(model, folder / "sized");
    CHECK(bits_of(model) == bits_of(source));
  }
}

TEST_CASE("a reversed layout can be copied in runs of any length") {
  constexpr detail::Index size = 9625;
  const detail::ReversedLayout layout({3, {275, 7, 5}}, 4);
  std::vector<float> plain(size);
  std::iota(plain.begin(), plain.end(), 0.0F);
  std::vector<float> expected(size);
  for (std::size_t i = 0; i < size; ++i)
    expected[(i % 5 * 7 + i / 5 % 7) * 275 + i / 35] = plain[i];
  for (const detail::Index length : {1, 17, 35, 36, 700, 9'625}) {
    std::vector<float> stored(size);
    std::vector<float> fetched(size);
    for (detail::Index first = 0; first < size; first += length) {
      const detail::ElementRun run{first, std::min(length, size - first)};
      layout.store(stored.data(), plain.data() + first, run);
      layout.fetch(fetched.data() + first, expected.data(), run);
    }
    CHECK(stored == expected);
    CHECK(fetched == plain);
  }
}

}  // namespace
