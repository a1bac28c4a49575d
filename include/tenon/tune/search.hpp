// What a study and its trials share.
#pragma once

#include <atomic>
#include <cstdio>
#include <tenon/tune/lifecycle.hpp>
#include <tenon/tune/study_options.hpp>
#include <tenon/tune/trial_folders.hpp>

namespace tenon::detail::tune {

inline StudyOptions checked(StudyOptions options) {
  if (options.name.empty()) fail("a study's name can't be empty");
  require_storable(options.name, "the study's name");
  if (options.must_exist && options.storage.empty()) fail("must_exist needs a .storage");
  if (!(options.lock_grace_seconds > 0)) fail("lock_grace_seconds must be above 0");
  const auto* tpe = std::get_if<TpeSampler>(&options.sampler);
  if (tpe != nullptr && (tpe->startup_trials < 0 || tpe->candidates < 1))
    fail("TpeSampler needs startup_trials from 0, and candidates from 1");
  std::visit([](const auto& pruner) { check(pruner); }, options.pruner);

  if (options.folder.empty() && !options.storage.empty())
    options.folder = options.storage.string() + ".trials";
  if (!options.warn) {
    options.warn = [](const std::string& text) {
      std::fprintf(stderr, "warning: %s\n", text.c_str());
    };
  }
  options.warn = [warn = std::move(options.warn),
                  mutex = std::make_shared<std::mutex>()](const std::string& text) {
    const std::scoped_lock one_at_a_time(*mutex);
    warn(text);
  };
  return options;
}

inline std::optional<Grid> grid_of(const Sampler& sampler) {
  const auto* grid = std::get_if<GridSampler>(&sampler);
  return grid == nullptr ? std::nullopt : std::make_optional<Grid>(*grid);
}

struct Search {
  explicit Search(StudyOptions given)
      : options(checked(std::move(given))),
        grid(grid_of(options.sampler)),
        store({options.name, options.direction, options.storage, options.must_exist,
               options.lock_grace_seconds, options.warn}),
        direction(Store::Reader(store)->direction()),
        folders(options.folder, options.name, *Store::Reader(store)) {}

  std::optional<Started> start(bool held, std::optional<std::int64_t> most_trials = {}) {
    Store::Writer study(store);
    rescue_orphans(study, options.warn);
    return start_trial(study, grid ? &*grid : nullptr, held, most_trials);
  }

  bool has_suspect() {
    Store::Writer study(store);
    rescue_orphans(study, options.warn);
    return next_is_suspect(*study);
  }

  /// The `hold` goes before the lock does, so that whoever continues the trial can take it.
  TrialRecord end(std::size_t number, const Outcome& outcome, Descriptor hold = {}) {
    Store::Writer study(store);
    const Descriptor released = std::move(hold);
    if (outcome.state == TrialState::waiting && !released && study->running.contains(number) &&
        study.was_held_here(number) && !study.is_orphan(number)) {
      fail("trial ", number, " can't wait to be continued, since a living process runs it");
    }
    end_trial(study, number, outcome);
    if (!outcome.failure.empty())
      options.warn(join("trial ", number, " failed: ", outcome.failure));
    if (outcome.state == TrialState::complete) warn_of_unused(study->trials[number], number);
    return study->record(number);
  }

  const StudyOptions options;
  std::optional<Grid> grid;  // under the store's lock
  Store store;
  const Goal direction;
  TrialFolders folders;
  /// How often `stop` was called.
  std::atomic<std::int64_t> stops = 0;

 private:
  /// Most likely a name is misspelt. A grid has values for every branch of a conditional space.
  void warn_of_unused(const StoredTrial& trial, std::size_t number) const {
    const Json* fixed = trial.system_attr(fixed_params_key);
    if (grid || fixed == nullptr || !fixed->is_object()) return;
    for (auto each = fixed->begin(); each != fixed->end(); ++each) {
      if (trial.params.contains(each.key())) continue;
      options.warn(join("trial ", number, " was enqueued with ", in_quotes(each.key()),
                        ", but never asked for it"));
    }
  }
};

}  // namespace tenon::detail::tune
