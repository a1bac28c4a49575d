// Writes event files, which event_files.py reads back with TensorBoard's own loaders.
#include <interop/python.hpp>
#include <limits>
#include <list>
#include <support/reference.hpp>
#include <support/scratch.hpp>
#include <tenon/inspect/graph_def.hpp>
#include <tenon/tenon.hpp>

namespace {

using namespace tenon;

constexpr double infinite = std::numeric_limits<double>::infinity();
constexpr double no_number = std::numeric_limits<double>::quiet_NaN();

struct Drawn {
  static constexpr void define(Graph<Drawn>& g) {
    auto x = input<float, batch, 3>(g, "x");  // line of x
    const Scope outer(g, "net");
    auto score = dense<2>("a:/b", x);                          // line of score
    auto loss = sum(score - cast<float>(input<int>(g, "n")));  // line of loss
    output("loss", loss);
    action(g, "train", Sgd{}.minimize(loss));
  }
};

/// 0, 1, 2, ... in row-major order
xt::xarray<std::uint8_t> counting(const support::Sizes& shape) {
  auto levels = xt::xarray<std::uint8_t>::from_shape(shape);
  for (std::size_t i = 0; i < levels.size(); ++i) levels.data()[i] = static_cast<std::uint8_t>(i);
  return levels;
}

void write_histograms(EventWriter& writer) {
  std::vector<float> squares(1000);
  for (std::size_t i = 0; i < squares.size(); ++i)
    squares[i] = static_cast<float>(i * i % 241) - 40;
  writer.histogram("squares", squares, 1);
  writer.histogram("column", xt::view(counting({61, 2}), xt::all(), 1), 1);
  writer.histogram("specials", std::list<double>{no_number, 0, infinite, 120, -infinite, 60}, 1);
  writer.histogram("constant", std::vector<bool>(7, true), 1);
  writer.histogram("empty", std::span<const float>(), 1);
  writer.histogram("all_nan", std::array{no_number}, 1);
  writer.histogram("huge", std::array{-0x1p1023, 0.0, 0x1p1023}, 1);
  writer.histogram("tiny", std::array{0.0, 0x1p-1074}, 1);
}

void write_images(EventWriter& writer) {
  writer.image("grey", counting({2, 3}), 1);
  writer.image("transposed", xt::transpose(counting({2, 3})), 1);
  writer.image("rgb", counting({3, 2, 5}), 1);
  writer.image("rgba", counting({2, 3, 4}), 1, {.channels_last = true});
  writer.image("grid", counting({3, 3, 2, 4}), 1, {.columns = 2});
  writer.image("row", counting({3, 2, 4}), 1, {.batched = true});
  writer.image("floats", support::Array{{-1, 0, 0.25, 0.999}, {1, 2, no_number, infinite}}, 1);
}

void write_values(const std::filesystem::path& folder) {
  EventWriter writer(folder);
  writer.scalar("loss/train", 0.1, 0);
  writer.scalar("loss/train", no_number, 300);
  writer.scalar("loss/train", -infinite, std::int64_t{1} << 40);
  writer.scalar("bad\xFF", 2, 1);
  write_histograms(writer);
  write_images(writer);
  writer.text("notes", "**größe** 日本 \xF0\x9F\x98\x80", 1);
  // A stray byte, an overlong form, a surrogate, beyond Unicode, and cut short twice.
  writer.text("notes", "\x80 \xC0\xAF \xED\xA0\x80 \xF4\x90\x80\x80 \xE6 \xE6\x97", 2);
}

/// The second run resumes at step 3. It logs "loss" only from step 4, and the rest never again.
void write_resumed(const std::filesystem::path& folder, bool first_discards, unsigned lost_bytes) {
  std::filesystem::path killed;
  {
    EventWriter first(folder);
    killed = first.path();
    if (first_discards) first.discard_from(0);
    for (int step = 0; step < 7; ++step) {
      first.histogram("weights", std::array{1.0}, step);
      first.image("picture", counting({2, 3}), step);
      first.text("notes", "old", step);
      if (step >= 3) first.scalar("late", 1, step);
      first.scalar("loss", 1, step);
    }
  }
  std::filesystem::resize_file(killed, std::filesystem::file_size(killed) - lost_bytes);
  EventWriter second(folder);
  second.discard_from(3);
  second.scalar("loss", 2, 4);
}

TEST_CASE("TensorBoard reads what EventWriter and write_graph wrote") {
  const support::Scratch logs;
  write_values(logs / "values");
  write_resumed(logs / "resumed", true, 0);
  write_resumed(logs / "resumed_plain", false, 0);
  write_resumed(logs / "cut_in_contents", true, 10);
  write_resumed(logs / "cut_in_length", true, 37);
  {
    const Model<Drawn> model;
    EventWriter forward(logs / "forward");
    write_graph(forward, model);
    forward.discard_from(0);
    EventWriter training(logs / "training");
    write_graph(training, model);
    write_graph(training, model, {.result = "net.train"});
    CHECK_ERROR("no output or action 'train'", write_graph(training, model, {.result = "train"}));
  }
  CHECK(support::python("event_files.py", "check", logs.path()));
}

}  // namespace
