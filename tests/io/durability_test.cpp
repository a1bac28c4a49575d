// Saves that fail or are killed, and the checkpoint directory.
#include <doctest/doctest.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <support/process.hpp>
#include <support/reference.hpp>
#include <support/scratch.hpp>
#include <tenon/io/checkpoint_directory.hpp>

#include "networks.hpp"

namespace {

using namespace tenon;
using support::listing;
using support::Scratch;
using Small = Model<support::ThreeWeights>;
namespace fs = std::filesystem;

/// w = [first, first + 1, first + 2]
Small from(float first) {
  Small model;
  model.set<"w">(std::array{first, first + 1, first + 2});
  return model;
}

float first_in(const fs::path& path) {
  Small model = from(-9);
  load(model, path);
  const auto w = model.get<"w">();
  CHECK(w == from(w[0]).get<"w">());
  return w[0];
}

void limit_file_size(std::size_t bytes) {
  const rlimit limit{bytes, bytes};
  const rlimit none{};
  setrlimit(RLIMIT_FSIZE, &limit);
  setrlimit(RLIMIT_CORE, &none);
}

TEST_CASE("P12: a failed save keeps the last good checkpoint") {
  const Scratch folder;
  const fs::path path = folder / "w";
  save(from(1), path);
  const std::size_t size = fs::file_size(path);

  for (const std::size_t room : {std::size_t{0}, std::size_t{5}, size / 2, size - 6, size - 1}) {
    CAPTURE(room);
    CHECK(support::in_process([&] {
            limit_file_size(room);
            std::signal(SIGXFSZ, SIG_IGN);
            const std::string error = support::error_of([&] { save(from(4), path); });
            _exit(error.ends_with("/w': File too large") ? 7 : 1);
          }) == 7);
    CHECK(listing(folder.path()) == "w ");
    CHECK(first_in(path) == 1);
  }
  for (const std::size_t room : {size / 2, size - 6}) {
    CHECK(support::in_process([&] { limit_file_size(room), save(from(4), path); }) == -SIGXFSZ);
    CHECK(first_in(path) == 1);
  }

  fs::resize_file(path, size - 1);
  Small model = from(7);
  CHECK_ERROR("/w': it is truncated: tensor 'w'", load(model, path));
  CHECK(model.get<"w">() == from(7).get<"w">());
}

TEST_CASE("a save that is killed after any system call leaves the old file or the new") {
  const Scratch folder;
  const fs::path path = folder / "w";
  const Small next = from(4);
  std::string seen;
  support::Trace trace{{}, true};
  for (std::size_t calls = 1; trace.killed; ++calls) {
    save(from(1), path);
    trace = support::kill_after(calls, [&] { save(next, path); });
    seen += std::to_string(static_cast<int>(first_in(path)));
  }
  CHECK(seen.starts_with("111111"));
  CHECK(seen.ends_with("444"));
  CHECK(std::ranges::is_sorted(seen));

  // The data is on disk before the name is, and the name before `save` returns.
  std::string order;
  for (const std::uint64_t call : trace.calls) {
    if (call == SYS_pwrite64 && !order.ends_with("write ")) order += "write ";
    if (call == SYS_fsync) order += "sync ";
    if (call == trace.calls[seen.find('4')]) order += "rename ";
  }
  CHECK(order == "write sync rename sync ");
}

/// Saves step N as w = [N, ...].
void save_steps(CheckpointDirectory& directory, int first, std::initializer_list<double> losses) {
  for (const double loss : losses) {
    directory.save(from(static_cast<float>(first)), first, {{"own", "x"}},
                   Score{"loss", loss, Goal::minimize});
    ++first;
  }
}

TEST_CASE("a directory keeps the latest few and the best") {
  const Scratch folder;
  const fs::path run = folder / "new/run";
  Small model = from(-1);
  {
    CheckpointDirectory directory(run, {.keep = 2});
    CHECK(!directory.restore(model));
    support::write_file(run / "step-1.safetensors", "the user's own");
    save_steps(directory, 1, {std::nan(""), 0.5, 0.5, 0.7, std::nan("")});
    CHECK(listing(run) ==
          ".lock best.safetensors latest.safetensors step-000000004.safetensors "
          "step-000000005.safetensors step-1.safetensors ");
    CHECK(first_in(directory.best()) == 2);
    CHECK(first_in(directory.latest()) == 5);
    CHECK_ERROR("another writer is using it", CheckpointDirectory(run));
    CHECK(support::in_process([&] {
            _exit(support::error_of([&] {
                    const CheckpointDirectory second(run);
                  }).ends_with("using it")
                      ? 7
                      : 1);
          }) == 7);
  }
  CheckpointDirectory directory(run, {.keep = 2});
  CHECK_ERROR("of step 5, so it can't take one of step 1", save_steps(directory, 1, {0.1}));
  CHECK_ERROR("restore it first", save_steps(directory, 5, {0.1}));
  const Restored restored = directory.restore(model).value_or(Restored{});
  CHECK(restored.step == 5);
  CHECK(restored.metadata.at("own") == "x");
  CHECK(model.get<"w">()[0] == 5);
  save_steps(directory, 6, {0.6});
  CHECK(first_in(directory.best()) == 2);
  directory.save(from(7), 7, {}, Score{"accuracy", 0.8, Goal::maximize});
  directory.save(from(8), 8, {}, Score{"accuracy", 0.7, Goal::maximize});
  CHECK(first_in(directory.best()) == 7);
  directory.save(from(8), 8);
  directory.restore(model);
  CHECK(first_in(directory.best()) == 7);
  fs::remove(run / ".lock");
  CHECK_ERROR("removed while it was in use", directory.save(from(9), 9));

  const std::string before = listing(run);
  CheckpointDirectory(run, {.keep = 1}).restore(model);
  CHECK(listing(run) == ".lock " + before);
  CHECK_ERROR("keep is 0", CheckpointDirectory(folder / "other", {.keep = 0}));
}

TEST_CASE("a directory falls back from damaged files, and from nothing else") {
  const Scratch folder;
  std::string warnings;
  CheckpointDirectory directory(folder.path(),
                                {.warn = [&](const std::string& text) { warnings += text; }});
  save_steps(directory, 1, {0.5, 0.6, 0.4});
  const fs::path newest = folder / "step-000000003.safetensors";
  Small model;

  SUBCASE("the newest, which is also the best") {
    std::string bytes = support::read_file(newest);
    bytes.back() ^= 1;
    support::write_file(newest, bytes);
    CHECK(directory.restore(model).value_or(Restored{}).step == 2);
    CHECK(model.get<"w">()[0] == 2);
    CHECK(warnings.find("000000003.safetensors': tensor 'w' is corrupt") != std::string::npos);
    CHECK(warnings.find("goes on from step 2") != std::string::npos);
    CHECK(support::read_file(folder / "step-000000003.safetensors.damaged") == bytes);
    CHECK(first_in(directory.latest()) == 2);
    CHECK(first_in(directory.best()) == 1);
  }
  SUBCASE("all") {
    for (const auto& entry : fs::directory_iterator(folder.path())) fs::resize_file(entry, 20);
    for (int attempt = 0; attempt < 2; ++attempt)
      CHECK_ERROR("no other checkpoint there is whole", directory.restore(model));
  }
  SUBCASE("only `latest` is left") {
    for (const char* name : {"step-000000001", "step-000000002", "step-000000003", "best"})
      fs::remove(folder / (std::string(name) + ".safetensors"));
    CHECK(directory.restore(model).value_or(Restored{}).step == 3);
  }
  SUBCASE("only `best` and a damaged `latest` are left") {
    directory.save(from(4), 4);
    for (const char* step : {"2", "3", "4"})
      fs::remove(folder / detail::join("step-00000000", step, ".safetensors"));
    fs::resize_file(directory.latest(), 30);
    CHECK_ERROR("of step 3, so it can't take one of step 1", save_steps(directory, 1, {0.1}));
    CHECK(directory.restore(model).value_or(Restored{}).step == 3);
    CHECK(warnings.find("now 'latest.safetensors.damaged'") != std::string::npos);
  }
  SUBCASE("an older file was copied onto `latest`") {
    support::write_file(directory.latest(),
                        support::read_file(folder / "step-000000001.safetensors"));
    CHECK(directory.restore(model).value_or(Restored{}).step == 2);
    CHECK(warnings.find("overwritten by a checkpoint of step 1") != std::string::npos);
  }
  SUBCASE("another model, or a newer format") {
    const std::string before = listing(folder.path());
    Model<support::Sampler<false>> other;
    CHECK_ERROR("it lacks 'conv.weight'", directory.restore(other));
    std::string bytes = support::read_file(newest);
    bytes.replace(bytes.find(R"(format":"1")"), 11, R"(format":"2")");
    bytes.replace(bytes.find("tenon.roles"), 11, "tenon.other");
    support::write_file(newest, bytes);
    CHECK_ERROR("newer than format 1", directory.restore(model));
    CHECK(listing(folder.path()) == before);
    CHECK(warnings.empty());
  }
}

/// From now on this process has no hard links and no unnamed files, as on FAT or some network
/// mounts.
void forgo_links() {
  constexpr std::uint16_t fetch = BPF_LD | BPF_W | BPF_ABS;
  constexpr std::uint16_t equals = BPF_JMP | BPF_JEQ | BPF_K;
  std::vector<sock_filter> rules{{fetch, 0, 0, offsetof(seccomp_data, nr)},
#ifdef SYS_link
                                 {equals, 5, 0, SYS_link},
#endif
                                 {equals, 4, 0, SYS_linkat},
                                 {equals, 0, 2, SYS_openat},
                                 {fetch, 0, 0, offsetof(seccomp_data, args) + 16},
                                 {BPF_JMP | BPF_JSET | BPF_K, 1, 0, O_TMPFILE & ~O_DIRECTORY},
                                 {BPF_RET, 0, 0, SECCOMP_RET_ALLOW},
                                 {BPF_RET, 0, 0, SECCOMP_RET_ERRNO | EOPNOTSUPP}};
  const sock_fprog program{static_cast<std::uint16_t>(rules.size()), rules.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
    throw std::runtime_error("no seccomp");
}

TEST_CASE("a directory is whole again after a kill at any system call") {
  bool links = true;
  SUBCASE("with hard links") {}
  SUBCASE("without") { links = false; }
  std::string seen;
  for (std::size_t calls = 1; !seen.ends_with("."); ++calls) {
    CAPTURE(calls);
    const Scratch folder;
    const auto save_step = [&](int step, double loss) {
      CheckpointDirectory directory(folder.path(), {.keep = 1});
      save_steps(directory, step, {loss});
    };
    save_step(1, 0.5);
    const bool killed = support::kill_after(calls, [&] {
                          if (!links) forgo_links();
                          save_step(2, 0.4);
                        }).killed;
    if (!killed) CHECK(fs::hard_link_count(folder / "latest.safetensors") == (links ? 3 : 1));

    CheckpointDirectory directory(folder.path(),
                                  {.keep = 1, .warn = [](const std::string& text) { FAIL(text); }});
    Small model;
    const std::string step = std::to_string(directory.restore(model).value_or(Restored{}).step);
    CHECK(model.get<"w">()[0] == std::stof(step));
    CHECK(first_in(directory.latest()) == std::stof(step));
    CHECK(first_in(directory.best()) == std::stof(step));
    save_steps(directory, 3, {0.6});
    CHECK(listing(folder.path()) ==
          ".lock best.safetensors latest.safetensors step-000000003.safetensors ");
    seen += killed ? step : ".";
  }
  CHECK(seen.starts_with("111"));
  CHECK(seen.ends_with("222."));
}

}  // namespace
