// A libFuzzer program for study files, which it reads and continues. FOLDER is the corpus, and gets
// a seed if it is new:
//
//     studies FOLDER [libFuzzer's flags]
#include <cstdlib>
#include <support/scratch.hpp>
#include <tenon/tune/study.hpp>

namespace {

using namespace tenon;

double objective(Trial& trial) {
  trial.report(trial.suggest_float("rate", 1e-4, 1, {.log = true}), 1);
  trial.suggest_categorical("kind", {"a", "b"});
  if (trial.should_prune()) throw TrialPruned();
  return trial.suggest_int("width", 16, 512, {.log = true});
}

}  // namespace

// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer declares it so.
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  if (*count > 1 && std::filesystem::create_directories((*arguments)[1]))
    std::filesystem::copy(TENON_REFERENCE_FOLDER "/study_1.log", (*arguments)[1]);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const support::Scratch folder;
  const StudyOptions options{.name = "first",
                             .storage = folder / "studies.log",
                             .sampler = TpeSampler{.startup_trials = 1},
                             .pruner = size % 2 == 0 ? Pruner(SuccessiveHalvingPruner{})
                                                     : Pruner(MedianPruner{.startup_trials = 1}),
                             .must_exist = true,
                             .warn = [](const std::string&) {}};
  support::write_file(options.storage, {reinterpret_cast<const char*>(data), size});
  std::optional<Study> study;
  try {
    study.emplace(options);
  } catch (const Error&) {
    return 0;
  }
  // What opens must go on, and then open again.
  study->optimize(objective, {.trials = 2});
  if (Study(options).trials().size() != study->trials().size()) std::abort();
  return 0;
}
