// What needs no TensorBoard. interop/tensorboard_test.cpp checks what the files hold.
#include <sys/resource.h>

#include <csignal>
#include <support/reference.hpp>
#include <support/scratch.hpp>
#include <tenon/io/events.hpp>
#include <thread>

namespace {

using namespace tenon;
using support::Scratch;

std::size_t count_events(const std::filesystem::path& path) {
  detail::EventFileReader file(path);
  std::size_t count = 0;
  for (std::string event; file.next(event);) ++count;
  return count;
}

/// While it lives, files can't grow past a size, as on a full disk.
class FullDisk {
 public:
  explicit FullDisk(std::uintmax_t size) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{size, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  FullDisk(const FullDisk&) = delete;
  FullDisk& operator=(const FullDisk&) = delete;
  ~FullDisk() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

TEST_CASE("each event file sorts after all earlier ones, whatever their clocks said") {
  for (const char* earlier : {"events.out.tfevents.1.host", "events.out.tfevents.9999999999.host.7",
                              "events.out.tfevents.9999999999.tenon.999995"}) {
    const Scratch folder;
    std::filesystem::path last = folder / earlier;
    support::write_file(last, "kept");
    for (int i = 0; i < 120; ++i) {
      const EventWriter writer(folder.path());
      REQUIRE(writer.path().string() > last.string());
      last = writer.path();
    }
    CHECK(support::read_file(folder / earlier) == "kept");
  }
}

TEST_CASE("events are written on flush, once there are many, after a while, and at the end") {
  const Scratch folder;
  std::filesystem::path path;
  {
    EventWriter writer(folder / "made/here");
    path = writer.path();
    writer.scalar("loss", 1, 0);
    CHECK(count_events(path) == 1);
    writer.flush();
    CHECK(count_events(path) == 2);
    writer.text("long", std::string(1 << 20, 'x'), 0);
    CHECK(count_events(path) == 3);
    std::this_thread::sleep_for(std::chrono::seconds(2));
    writer.scalar("loss", 1, 1);
    CHECK(count_events(path) == 4);
    writer.scalar("loss", 1, 2);
  }
  CHECK(count_events(path) == 5);
}

TEST_CASE("moving an event writer loses nothing") {
  const Scratch folder;
  EventWriter first(folder.path());
  EventWriter second(folder.path());
  const std::filesystem::path replaced = second.path();
  first.scalar("loss", 1, 0);
  second.scalar("loss", 1, 0);
  second = std::move(first);
  CHECK(count_events(replaced) == 2);
  second.flush();
  CHECK(count_events(second.path()) == 2);
  CHECK_ERROR("has been moved from", first.flush());  // NOLINT(bugprone-use-after-move)
}

TEST_CASE("a failed write of events names the file, and a later one makes up for it") {
  const Scratch folder;
  EventWriter writer(folder.path());
  writer.scalar("loss", 1, 0);
  std::string failure;
  {
    EventWriter doomed(folder.path());
    doomed.scalar("loss", 1, 0);
    const FullDisk full(std::filesystem::file_size(writer.path()) + 5);
    failure = support::error_of([&] { writer.flush(); });
    const EventWriter destroyed_while_full = std::move(doomed);
  }
  CHECK(failure == "tenon: cannot write '" + writer.path().string() + "': File too large");
  writer.scalar("loss", 2, 1);
  writer.flush();
  CHECK(count_events(writer.path()) == 3);

  CHECK_ERROR("cannot make the folder", EventWriter(writer.path() / "below"));
}

TEST_CASE("what TensorBoard could not show is refused") {
  const Scratch folder;
  EventWriter writer(folder.path());
  const auto image = [&](const support::Sizes& shape, const ImageOptions& options = {}) {
    writer.image("x", xt::zeros<float>(shape), 0, options);
  };
  CHECK_ERROR("the image 'x' of shape [784] must be [H, W], [C, H, W] or [N, C, H, W]",
              image({784}));
  CHECK_ERROR("of shape [] must be [N, H, W] or [N, C, H, W]", image({}, {.batched = true}));
  CHECK_ERROR("or [N, H, W, C]", image({1, 1, 1, 1, 1}, {.channels_last = true}));
  CHECK_ERROR("[28, 28, 3] has 28 channels as [C, H, W]", image({28, 28, 3}));
  CHECK_ERROR("has 2 channels as [N, H, W, C]", image({1, 3, 5, 2}, {.channels_last = true}));
  CHECK_ERROR("has no pixels", image({0, 3, 5, 5}));
  CHECK_ERROR("has no pixels", image({5, 0}));
  CHECK_ERROR("in 0 columns", image({5, 5}, {.columns = 0}));
  CHECK_ERROR("more than 512 MiB", image({1 << 20, 1 << 20}));
  CHECK_ERROR("can't be empty", writer.scalar("", 1, 0));
  writer.scalar("x", 1, 0);
  CHECK_ERROR("the tag 'x' holds scalars, so it can't take images", image({5, 5}));
  writer.flush();
  CHECK(count_events(writer.path()) == 2);
}

TEST_CASE("discard_from finds the tags before any damage, and skips what is no event file") {
  const Scratch folder;
  std::filesystem::path path;
  {
    EventWriter writer(folder.path());
    path = writer.path();
    writer.scalar("early", 1, 4);
    writer.scalar("due", 1, 5);
    writer.scalar("damaged", 1, 6);
  }
  std::string bytes = support::read_file(path);
  bytes[bytes.find("damaged")] = 'D';
  support::write_file(path, bytes);
  support::write_file(folder / "a.tfevents", std::string(100, '\xFF'));
  std::filesystem::create_directory(folder / "b.tfevents");
  CHECK(detail::event_tags_from(5, path) == std::set<std::string>{"due"});
}

}  // namespace
