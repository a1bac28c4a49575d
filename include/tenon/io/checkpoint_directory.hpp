// Keeps a run's latest checkpoints and its best, and finds the one to resume from.
//
// A numbered file is the one record of a save. `latest` and `best` are further names for it, and
// `restore` sets them again, so the process may die between any two steps.
#pragma once

#include <cstdio>
#include <limits>
#include <ranges>
#include <tenon/io/checkpoint.hpp>
#include <tenon/io/checkpoint_folder.hpp>
#include <tenon/io/score.hpp>

namespace tenon {

struct DirectoryOptions {
  /// How many of the latest stay after a save. The best stays besides.
  int keep = 3;
  /// Is told of each damaged file. By default, standard error is.
  std::function<void(const std::string&)> warn{};
};

struct Restored {
  std::int64_t step;
  Metadata metadata;
  std::filesystem::path path;
};

/// Owns the folder while it lives: a second one for the same folder throws, in any process.
/// Readers need none, and just `load` from `latest.safetensors` or `best.safetensors`.
class CheckpointDirectory {
 public:
  explicit CheckpointDirectory(const std::filesystem::path& folder, DirectoryOptions options = {})
      : CheckpointDirectory(folder, std::move(options), detail::Unlocked{}) {
    lock();
  }

  std::filesystem::path latest() const { return folder_.latest(); }
  std::filesystem::path best() const { return folder_.best(); }

  /// Loads the newest checkpoint that is not damaged. Returns nothing if the folder has none, and
  /// throws if all are damaged or that one doesn't fit the model.
  template <class Net, Device D>
  std::optional<Restored> restore(Model<Net, D>& model, const LoadOptions& options = {}) {
    return restore_with([&](const Path& path) { return load(model, path, options); });
  }

  /// With a `score`, the checkpoint may become the best.
  template <class Net, Device D>
  void save(const Model<Net, D>& model, std::int64_t step, Metadata metadata = {},
            const std::optional<Score>& score = {}) {
    require_room_for(step);
    const Path path = folder_.of_step(step);
    tenon::save(model, path, {.metadata = described(std::move(metadata), step, score)});
    own_step_ = step;
    if (score && is_best(*score)) folder_.also_name(path, best());
    folder_.also_name(path, latest());
    folder_.keep_only_newest(options_.keep);
  }

  /// Whether a checkpoint with this score would become the best.
  bool is_best(const Score& score) const {
    const std::optional<Score> held = score_of(best());
    return detail::is_better(score.value,
                             held && are_comparable(*held, score)
                                 ? held->value
                                 : std::numeric_limits<double>::quiet_NaN(),
                             score.goal);
  }

 private:
  friend class Checkpointing;
  using Path = std::filesystem::path;
  using Files = detail::CheckpointFolder::Files;

  static constexpr const char* step_key = "checkpoint.step";
  static constexpr const char* score_key = "checkpoint.score";
  static constexpr const char* score_name_key = "checkpoint.score_name";
  static constexpr const char* maximized_key = "checkpoint.score_maximized";

  CheckpointDirectory(const Path& folder, DirectoryOptions options, detail::Unlocked)
      : options_(checked(std::move(options))), folder_(folder) {}

  void lock() { folder_.lock(); }

  static DirectoryOptions checked(DirectoryOptions options) {
    if (options.keep < 1) detail::fail("keep is ", options.keep, " but must be at least 1");
    return options;
  }

  static Metadata described(Metadata metadata, std::int64_t step,
                            const std::optional<Score>& score) {
    // The caller may pass on the metadata that it restored.
    for (const char* key : {score_key, score_name_key, maximized_key}) metadata.erase(key);
    metadata[step_key] = detail::exact_text(step);
    if (score) {
      metadata[score_key] = detail::exact_text(score->value);
      metadata[score_name_key] = score->name;
      metadata[maximized_key] = detail::exact_text(score->goal == Goal::maximize);
    }
    return metadata;
  }

  /// Nothing if the file is missing or its header is damaged.
  static std::optional<Metadata> metadata_of(const Path& path) try {
    if (!detail::file_exists(path)) return std::nullopt;
    return checkpoint_info(path).metadata;
  } catch (const DamagedFile&) {
    return std::nullopt;
  }

  static std::optional<std::int64_t> step_in(const std::optional<Metadata>& metadata) {
    if (!metadata) return std::nullopt;
    return detail::parse_exact<std::int64_t>(detail::value_of_key(*metadata, step_key));
  }

  static std::optional<Score> score_of(const Path& path) {
    const Metadata metadata = metadata_of(path).value_or(Metadata());
    const auto value = detail::parse_exact<double>(detail::value_of_key(metadata, score_key));
    if (!value) return std::nullopt;
    return Score(
        std::string(detail::value_of_key(metadata, score_name_key)), *value,
        detail::value_of_key(metadata, maximized_key) == "1" ? Goal::maximize : Goal::minimize);
  }

  static bool are_comparable(const Score& a, const Score& b) {
    return a.name == b.name && a.goal == b.goal;
  }

  /// The two named files count too, since they may be all that was copied here. One whose header
  /// is damaged gets the step `unknown`.
  Files all_files(std::int64_t unknown) const {
    Files all = folder_.numbered();
    for (const Path& path : {latest(), best()}) {
      const std::optional<Metadata> metadata = metadata_of(path);
      if (detail::file_exists(path))
        all.emplace(metadata ? step_in(metadata).value_or(0) : unknown, path);
    }
    return all;
  }

  void require_room_for(std::int64_t step) const {
    if (step < 0) folder_.reject("the step ", step, " is negative");
    folder_.require_lock();
    const Files all = all_files(-1);
    const std::int64_t newest = all.empty() ? -1 : all.begin()->first;
    if (newest < step || (newest == step && own_step_ == step)) return;
    folder_.reject("it has a checkpoint of step ", newest, ", so it can't take one of step ", step,
                   "; restore it first, or use another folder");
  }

  /// Keeps a damaged file for the user, under a name that no longer counts.
  void set_aside(const Path& path, const std::string& cause, const std::string& remedy) const {
    const Path aside = detail::unused_name(path.string() + ".damaged");
    folder_.rename(path, aside);
    const std::string warning =
        detail::join(cause, "; it is now '", aside.filename().string(), "'", remedy);
    if (options_.warn) {
      options_.warn(warning);
    } else {
      std::fprintf(stderr, "warning: %s\n", warning.c_str());
    }
  }

  /// `best` may be damaged, or older than a save that was cut short.
  void choose_best() const {
    if (detail::file_exists(best())) {
      if (const auto damage = detail::damage_of(best())) set_aside(best(), *damage, "");
    }
    const Files all = folder_.numbered();
    const std::int64_t since = step_in(metadata_of(best())).value_or(-1);
    for (const auto& [step, path] : std::views::reverse(all)) {
      const std::optional<Score> score = step < since ? std::nullopt : score_of(path);
      if (score && is_best(*score) && !detail::damage_of(path)) folder_.also_name(path, best());
    }
  }

  std::optional<Restored> restore_with(const std::function<LoadReport(const Path&)>& load_from) {
    folder_.require_lock();
    std::vector<std::pair<Path, std::string>> damaged;
    for (const auto& [step, path] : all_files(std::numeric_limits<std::int64_t>::max())) {
      Restored restored{step, {}, path};
      try {
        // A copy onto `latest` writes through to the numbered file.
        if (const std::int64_t held = step_in(metadata_of(path)).value_or(step); held != step)
          detail::ByteSource(path).damaged("it was overwritten by a checkpoint of step ", held);
        restored.metadata = load_from(path).metadata;
      } catch (const DamagedFile& damage) {
        damaged.emplace_back(path, damage.what());
        continue;
      }
      for (const auto& [bad, cause] : damaged)
        set_aside(bad, cause, detail::join(", and training goes on from step ", restored.step));
      choose_best();
      folder_.also_name(path, latest());
      own_step_ = restored.step;
      return restored;
    }
    if (damaged.empty()) return std::nullopt;
    // Starting afresh would hide the loss.
    throw DamagedFile(detail::join(damaged.front().second, "; no other checkpoint there is whole"));
  }

  DirectoryOptions options_;
  detail::CheckpointFolder folder_;
  std::int64_t own_step_ = -1;  // the last that this object saved or restored, and so may replace
};

}  // namespace tenon
