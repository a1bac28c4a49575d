// Brings steps up to date, with no regard to their types.
#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <tenon/core/error.hpp>
#include <tenon/pipeline/store.hpp>

namespace tenon {

struct StepReport {
  std::string name;
  /// False if its artifact was there already.
  bool was_run = false;
  double seconds = 0;
  /// Of the artifact.
  std::filesystem::path folder;
};

struct PipelineOptions {
  /// Is told what each step does. By default, standard error is.
  std::function<void(const std::string&)> log{};
};

namespace detail::steps {

struct Step {
  std::string name;
  std::vector<std::shared_ptr<Step>> inputs{};
  /// Writes all that the result depends on. The inputs are up to date by then.
  std::function<void(Output&)> describe{};
  std::function<void(const Draft&)> compute{};

  // Of the latest run.
  std::filesystem::path folder{};
  std::string digest{};
};

class Runner {
 public:
  Runner(std::filesystem::path root, PipelineOptions options)
      : root_(std::move(root)),
        options_(std::move(options)),
        lock_(lock_folder(root_, "pipeline's folder", "run")) {}

  void update(Step& step) {
    if (!visited_.insert(&step).second) return;
    step.digest.clear();
    for (const std::shared_ptr<Step>& input : step.inputs) update(*input);
    const auto started = std::chrono::steady_clock::now();
    bool was_run = false;
    try {
      step.folder = root_ / step.name / fingerprint(step);
      was_run = !reuse(step);
      if (was_run) compute(step);
    } catch (const std::exception& error) {
      std::throw_with_nested(Error(
          join("tenon: step '", step.name, "' failed: ", without_library_name(error.what()))));
    }
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - started;
    log(step, was_run ? "done" : "up to date");
    reports_.push_back({step.name, was_run, elapsed.count(), step.folder});
  }

  const std::vector<StepReport>& reports() const { return reports_; }

 private:
  static std::string fingerprint(const Step& step) {
    Digest digest;
    digest.add(join(artifact_format));
    Output output{digest};
    step.describe(output);
    return digest.text();
  }

  bool reuse(Step& step) const {
    if (!file_exists(step.folder)) return false;
    if (std::optional<std::string> digest = verified_digest(step.folder)) {
      step.digest = std::move(*digest);
      return true;
    }
    const std::filesystem::path aside = unused_name(step.folder.string() + ".damaged");
    move_tree(step.folder, aside);
    log(step,
        join("its artifact has changed since it was made, and is now '", aside.string(), "'"));
    return false;
  }

  void compute(Step& step) const {
    log(step, "running");
    const Draft draft(step.folder);
    step.compute(draft);
    if (fingerprint(step) != step.folder.filename()) {
      fail("a file or folder among its settings changed while it ran; ",
           "if the step itself writes there, pass the path as untracked(path)");
    }
    step.digest = draft.publish();
  }

  void log(const Step& step, std::string_view event) const {
    const std::string line = join(step.name, ": ", event);
    if (options_.log) {
      options_.log(line);
    } else {
      std::fprintf(stderr, "%s\n", line.c_str());
    }
  }

  std::filesystem::path root_;
  PipelineOptions options_;
  Descriptor lock_;
  std::set<const Step*> visited_;
  std::vector<StepReport> reports_;
};

}  // namespace detail::steps
}  // namespace tenon
