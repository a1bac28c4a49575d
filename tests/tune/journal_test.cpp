// Stored studies: their format, damage, kills and many processes.
#include <doctest/doctest.h>
#include <sys/resource.h>

#include <set>
#include <support/process.hpp>

#include "studies.hpp"

namespace {

using namespace tenon;
using support::parabola;
using support::params;
using support::quiet;
using support::read_file;
using support::Scratch;
using support::states;
using support::Warnings;
using support::write_file;
namespace fs = std::filesystem;

struct Journal {
  Scratch folder;
  fs::path file = folder / "studies.log";
  fs::path lock = folder / "studies.log.lock";
  Warnings warnings;

  Study open() { return Study({.storage = file, .warn = warnings.sink()}); }
  void run(int trials) { open().optimize(parabola, {.trials = trials}); }
  void append(const std::string& bytes) const { write_file(file, read_file(file) + bytes); }
};

// Never write that file anew: every later version must open it.
TEST_CASE_FIXTURE(Journal, "a study that the first version stored opens whole, and goes on") {
  fs::copy_file(fs::path(TENON_REFERENCE_FOLDER) / "study_1.log", file);
  Study study({.name = "first", .storage = file, .must_exist = true});
  CHECK(study.direction() == Goal::maximize);
  CHECK(study.user_attrs() == TrialValues{{"data", "café"}});
  REQUIRE(states(study) == "cpfrw");
  const std::vector<TrialRecord> trials = study.trials();
  CHECK(trials[0].params ==
        TrialValues{{"rate", 0.01}, {"width", 64}, {"dropout", 0.3}, {"kind", "b"}});
  CHECK(trials[0].user_attrs == TrialValues{{"sizes", std::vector{1, 2}}});
  CHECK(trials[0].value == 0.75);
  CHECK(trials[1].reports.at(1) == -HUGE_VAL);
  CHECK(std::isnan(trials[1].reports.at(2)));
  CHECK(trials[2].failure == "out of memory");
  CHECK(study.folder_of(0) == folder / "studies.log.trials/first-91125329553/trial-0");
  CHECK(study.ask().suggest_int("width", 16, 512, {.log = true}) == 32);
}

TEST_CASE_FIXTURE(Journal, "a search in several sittings is the same as in one") {
  for (int sitting = 0; sitting < 4; ++sitting) run(5);
  Study unbroken;
  unbroken.optimize(parabola, {.trials = 20});
  CHECK(params(open(), "x") == params(unbroken, "x"));
  CHECK(support::listing(folder.path()) == "studies.log ");
}

TEST_CASE_FIXTURE(Journal, "a file holds many studies, and each sees what others write") {
  Study one({.name = "one", .direction = Goal::maximize, .storage = file});
  Study two({.name = "two", .storage = file});
  const Trial asked = two.ask();
  one.tell(one.ask(), 1);
  Study({.name = "two", .storage = file}).tell(asked.number(), 2);
  CHECK(one.best_value() == 1);
  CHECK(two.best_value() == 2);
  CHECK(one.folder_of(0) != two.folder_of(0));
  CHECK_ERROR("it maximizes", Study({.name = "one", .direction = Goal::minimize, .storage = file}));
  CHECK_ERROR("no study 'won'; it has: 'one', 'two'",
              Study({.name = "won", .storage = file, .must_exist = true}));
}

TEST_CASE_FIXTURE(Journal, "a study that is made anew gets new folders") {
  const fs::path old = open().ask().folder();
  CHECK(open().folder_of(0) == old);
  fs::remove(file);
  CHECK(open().ask().folder() != old);
}

TEST_CASE_FIXTURE(Journal, "a half-written line is cut off, wherever it ends") {
  run(1);
  const std::string whole = read_file(file);
  const std::size_t last = whole.rfind('\n', whole.size() - 2) + 1;
  for (std::size_t size = last + 1; size < whole.size() - 1; size += 7) {
    write_file(file, whole.substr(0, size) + std::string(size % 3, '\0'));
    warnings.text.clear();
    CHECK(states(open()) == "r");
    CHECK(read_file(file) == whole.substr(0, last));
    CHECK(warnings.has("cut a half-written line off"));
  }
  write_file(file, whole.substr(0, whole.size() - 2) + "\n");
  CHECK(states(open()) == "r");
  write_file(file, whole.substr(0, whole.size() - 1));
  CHECK(states(open()) == "c");
  CHECK(read_file(file) == whole);
}

TEST_CASE_FIXTURE(Journal, "without the lock, a half-written line is left to its writer") {
  Study study = open();
  study.ask();
  write_file(lock, "");
  append(R"({"op_code":6,"worker_id":"w","trial_id":0,"state":1,)");
  CHECK(states(study) == "r");
  append("\"values\":[4.0],\"datetime_complete\":\"2026-01-31T23:59:59.000000\"}\n");
  CHECK(study.best_value() == 4);
}

TEST_CASE_FIXTURE(Journal, "what is no journal, or a damaged one, is refused and left as it is") {
  run(1);
  const std::string good = read_file(file);
  const auto refused = [&](const std::string& bytes, const char* words) {
    write_file(file, bytes);
    CHECK_ERROR(words, open());
    CHECK(read_file(file) == bytes);
    CHECK_FALSE(fs::exists(lock));
  };
  refused("my notes", "line 1 is not a record of Optuna's journal: 'my notes'");
  refused(R"({"name": "settings"})", "line 1 is not a record");
  refused("{\"name\": \"settings\"}\n", "line 1 is not a valid record: it has no op_code");
  refused(std::string("SQLite format 3\0\1", 17), "SQLite database");
  refused(good + "{\"op_code\":5,\n" + good, "line 5 is not a record");
  refused(good + R"({"op_code":5,)" + good.substr(0, good.find('\n') + 1),
          "line 5 is not a record");
  refused(good + "{\"op_code\":10,\"worker_id\":\"w\"}\n", "op_code, 10, is not one of");
  refused(good + "{\"op_code\":4,\"worker_id\":\"w\",\"study_id\":0,\"state\":9}\n",
          "its state is 9");
  refused(good + "{\"op_code\":4,\"n\":1e999}\n", "line 5 is not a record");
  refused(good + "{\"op_code\":4,}\n", "line 5 is not a record");
  refused(std::string(5000, '[') + "\n", "nested more than");

  CHECK_ERROR("not a regular file", Study({.storage = folder.path()}));
  CHECK_ERROR("not at a database's URL", Study({.storage = "sqlite:///studies.db"}));
  CHECK_ERROR("No such file", Study({.storage = folder / "none", .must_exist = true}));
}

TEST_CASE_FIXTURE(Journal, "a file that is replaced or emptied under a study is noticed") {
  Study study = open();
  fs::resize_file(file, 0);
  CHECK_ERROR("replaced or shortened", study.ask());
  fs::remove(file);
  run(3);
  CHECK_ERROR("replaced or shortened", study.trials());
}

TEST_CASE_FIXTURE(Journal, "a full disk ends the search, and leaves whole lines") {
  run(2);
  const rlimit limit{fs::file_size(file) + 1000, RLIM_INFINITY};
  const int told = support::in_process([&] {
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &limit);
    if (support::error_of([&] { run(100); }).find("File too large") == std::string::npos) _exit(2);
  });
  CHECK(told == 0);
  CHECK(read_file(file).ends_with("}\n"));
  open().optimize(parabola, {.total_trials = 6});
  CHECK(states(open()) == "cccccc");
}

TEST_CASE_FIXTURE(Journal, "a fault of the file is not taken for the objective's") {
  const auto objective = [&](Trial& trial) {
    fs::rename(file, folder / "away");
    const std::shared_ptr<void> back(nullptr, [&](void*) { fs::rename(folder / "away", file); });
    return parabola(trial);
  };
  CHECK_ERROR("No such file", open().optimize(objective, {.trials = 2}));
  run(1);
  CHECK(states(open()) == "c");
}

TEST_CASE_FIXTURE(Journal, "another's lock is waited for, and broken only after the grace") {
  Study study({.storage = file, .lock_grace_seconds = 1e9});
  const std::string before = read_file(file);
  fs::create_symlink(file, lock);
  std::thread writer([&] { study.ask(); });
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  CHECK(read_file(file) == before);
  fs::remove(lock);
  writer.join();

  write_file(lock, "");
  Study({.storage = file, .lock_grace_seconds = 0.05, .warn = warnings.sink()}).ask();
  CHECK(warnings.has("which nobody released"));
  CHECK(states(study) == "rr");
  CHECK_FALSE(fs::exists(lock));
}

TEST_CASE_FIXTURE(Journal, "processes and their jobs share a study") {
  std::vector<pid_t> workers(3);
  for (pid_t& worker : workers) {
    worker =
        support::start_process([&] { open().optimize(parabola, {.total_trials = 90, .jobs = 2}); });
  }
  for (const pid_t worker : workers) CHECK(support::outcome_of(worker) == 0);
  CHECK(states(open()) == std::string(90, 'c'));
  const std::vector<double> xs = params(open(), "x");
  CHECK(std::set(xs.begin(), xs.end()).size() == 90);
}

TEST_CASE_FIXTURE(Journal, "a kill at any moment loses no trial") {
  Study unbroken;
  unbroken.optimize(parabola, {.trials = 2});
  const fs::path told = folder / "told";
  const auto search = [&] {
    Study({.storage = file, .lock_grace_seconds = 0.01, .warn = quiet})
        .optimize(parabola, {.total_trials = 2}, [&](const TrialRecord&) { write_file(told, ""); });
  };
  std::size_t calls = 0;
  for (; support::kill_after(calls, search).killed; ++calls) {
    if (fs::exists(told)) CHECK(states(Study({.storage = file})).starts_with("c"));
    search();
    CHECK(states(open()) == "cc");
    CHECK(params(open(), "x") == params(unbroken, "x"));
    for (const fs::path& each : {file, lock, told}) fs::remove(each);
  }
  CHECK(calls > 100);
}

TEST_CASE_FIXTURE(Journal, "a trial is left to its process while that lives") {
  const pid_t worker = support::start_process(
      [&] { open().optimize([](Trial&) { return std::raise(SIGSTOP); }, {.trials = 1}); });
  waitpid(worker, nullptr, WUNTRACED);
  run(1);
  CHECK(states(open()) == "rc");
  CHECK_ERROR("a living process runs it", open().tell(0, TrialState::waiting));
  kill(worker, SIGKILL);
  support::outcome_of(worker);
  run(1);
  CHECK(states(open()) == "cc");
}

TEST_CASE_FIXTURE(Journal, "a trial that keeps killing its process fails, and no other does") {
  const auto search = [&](int jobs_to_await) {
    Study study = open();
    const auto objective = [&](Trial& trial) {
      while (study.count(TrialState::running) < jobs_to_await) std::this_thread::yield();
      if (trial.number() == 0) std::raise(SIGKILL);
      if (jobs_to_await > 0) pause();
      return 1;
    };
    study.optimize(objective, {.total_trials = 3, .jobs = 3});
  };
  for (const int jobs : {3, 3, 1}) CHECK(support::in_process([&] { search(jobs); }) == -SIGKILL);
  search(0);
  CHECK(states(open()) == "fccc");
  CHECK(warnings.has("trial 0 failed: its process died 3 times"));
}

}  // namespace
