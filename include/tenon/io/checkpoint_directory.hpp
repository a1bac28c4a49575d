// A folder that holds a run's latest checkpoints and its best.
//
// A numbered file is the one record of a save. `latest` and `best` are further names for it, and
// `restore` sets them again, so the process may die between any two steps.
#pragma once

#include <sys/file.h>

#include <cstdio>
#include <limits>
#include <tenon/io/checkpoint.hpp>
#include <tenon/io/score.hpp>

namespace tenon {

struct DirectoryOptions {
  /// How many of the latest stay. The best stays besides.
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
      : options_(std::move(options)) {
    if (options_.keep < 1) detail::fail("keep is ", options_.keep, " but must be at least 1");
    detail::make_folders(folder);
    folder_ = std::filesystem::absolute(folder);
    lock_ = detail::Descriptor(folder_ / ".lock", O_RDWR | O_CREAT);
    // The kernel drops this lock with the process, so none is ever stale.
    if (!lock_ || ::flock(lock_.number(), LOCK_EX | LOCK_NB) != 0)
      reject(errno == EWOULDBLOCK ? "another writer is using it" : detail::system_cause());
    if (!detail::sync_folder(folder_ / "..")) reject(detail::system_cause());
    for (const std::string& name : names()) {
      if (name.starts_with(detail::unfinished_prefix)) ::unlink((folder_ / name).c_str());
    }
  }

  std::filesystem::path latest() const { return folder_ / "latest.safetensors"; }
  std::filesystem::path best() const { return folder_ / "best.safetensors"; }

  /// Loads the newest checkpoint that is not damaged. Returns nothing if the folder has none, and
  /// throws if all are damaged or that one doesn't fit the model.
  template <class Net, Device D>
  std::optional<Restored> restore(Model<Net, D>& model) {
    return restore_with([&](const std::filesystem::path& path) { return load(model, path); });
  }

  /// With a `score`, the checkpoint may become the best.
  template <class Net, Device D>
  void save(const Model<Net, D>& model, std::int64_t step, Metadata metadata = {},
            const std::optional<Score>& score = {}) {
    const std::filesystem::path path = prepare(step, metadata, score);
    tenon::save(model, path, {.metadata = std::move(metadata)});
    publish(path, score && is_best(*score));
  }

  /// Whether a checkpoint with this score would become the best.
  bool is_best(const Score& score) const {
    const std::optional<Score> held = score_of(best());
    const bool comparable = held && held->name == score.name && held->goal == score.goal;
    return detail::is_better(score.value,
                             comparable ? held->value : std::numeric_limits<double>::quiet_NaN(),
                             score.goal);
  }

 private:
  using Path = std::filesystem::path;
  using Numbered = std::map<std::int64_t, Path, std::greater<>>;

  static constexpr std::string_view prefix = "step-";
  static constexpr std::string_view suffix = ".safetensors";
  static constexpr const char* step_key = "checkpoint.step";
  static constexpr const char* score_key = "checkpoint.score";
  static constexpr const char* score_name_key = "checkpoint.score_name";
  static constexpr const char* maximized_key = "checkpoint.score_maximized";

  template <class... Parts>
  [[noreturn]] void reject(const Parts&... cause) const {
    detail::fail("cannot use the checkpoint folder '", folder_.string(), "': ", cause...);
  }

  static bool exists(const Path& path) { return ::access(path.c_str(), F_OK) == 0; }

  std::vector<std::string> names() const {
    std::vector<std::string> all;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder_, error), end; !error && entry != end;
         entry.increment(error)) {
      all.push_back(entry->path().filename().string());
    }
    if (error) reject(error.message());
    return all;
  }

  static std::string file_name(std::int64_t step) {
    const std::string digits = std::to_string(step);
    return detail::join(prefix, std::string(9 - std::min<std::size_t>(9, digits.size()), '0'),
                        digits, suffix);
  }

  /// The newest comes first. Files under any other name are not ours, and are left alone.
  Numbered numbered() const {
    Numbered found;
    for (const std::string& name : names()) {
      if (!name.starts_with(prefix) || !name.ends_with(suffix)) continue;
      const auto step = detail::parse_exact<std::int64_t>(
          name.substr(prefix.size(), name.size() - prefix.size() - suffix.size()));
      if (step && file_name(*step) == name) found.emplace(*step, folder_ / name);
    }
    return found;
  }

  static std::int64_t step_of(const Metadata& metadata) {
    return detail::parse_exact<std::int64_t>(detail::value_of_key(metadata, step_key)).value_or(0);
  }

  /// Empty if the file is missing or its header is damaged.
  static Metadata metadata_of(const Path& path) try {
    return exists(path) ? checkpoint_info(path).metadata : Metadata();
  } catch (const DamagedFile&) {
    return {};
  }

  static std::optional<Score> score_of(const Path& path) {
    const Metadata metadata = metadata_of(path);
    const auto value = detail::parse_exact<double>(detail::value_of_key(metadata, score_key));
    if (!value) return std::nullopt;
    return Score{
        std::string(detail::value_of_key(metadata, score_name_key)), *value,
        detail::value_of_key(metadata, maximized_key) == "1" ? Goal::maximize : Goal::minimize};
  }

  Path prepare(std::int64_t step, Metadata& metadata, const std::optional<Score>& score) const {
    if (step < 0) reject("the step ", step, " is negative");
    const Numbered all = numbered();
    const std::int64_t newest = all.empty() ? step_of(metadata_of(latest())) : all.begin()->first;
    if (newest > step) {
      reject("it has a checkpoint of step ", newest, ", later than this one of step ", step,
             "; restore it first, or use another folder");
    }
    // The caller may pass on the metadata that it restored.
    for (const char* key : {score_key, score_name_key, maximized_key}) metadata.erase(key);
    metadata[step_key] = detail::exact_text(step);
    if (score) {
      metadata[score_key] = detail::exact_text(score->value);
      metadata[score_name_key] = score->name;
      metadata[maximized_key] = detail::exact_text(score->goal == Goal::maximize);
    }
    return folder_ / file_name(step);
  }

  /// Makes `name` a hard link to `file` or, where the file system has none, a copy.
  void also_name(const Path& file, const Path& name) const {
    std::error_code unknown;
    if (std::filesystem::equivalent(file, name, unknown)) return;
    const Path link = detail::unfinished_name(name);
    if (::link(file.c_str(), link.c_str()) == 0) {
      if (std::rename(link.c_str(), name.c_str()) != 0 || !detail::sync_folder(folder_))
        reject(detail::system_cause());
      return;
    }
    const detail::ByteSource source(file);
    detail::AtomicFile copy(name);
    while (copy.size() < source.size()) {
      const std::size_t length =
          std::min<std::size_t>(detail::piece_bytes, source.size() - copy.size());
      copy.append(detail::bytes_of(source.read_text(copy.size(), length)));
    }
    copy.commit();
  }

  void publish(const Path& newest, bool as_best) const {
    if (as_best) also_name(newest, best());
    also_name(newest, latest());
    int kept = 0;
    for (const auto& [step, path] : numbered()) {
      if (++kept > options_.keep && ::unlink(path.c_str()) != 0) reject(detail::system_cause());
    }
  }

  /// The error's message, or nothing if the file is whole.
  static std::optional<std::string> damage_of(const Path& path) try {
    const detail::CheckpointFile file{detail::ByteSource(path)};
    for (const auto& tensor : file.tensors()) file.verify(tensor);
    return std::nullopt;
  } catch (const DamagedFile& damage) {
    return damage.what();
  }

  /// Keeps a damaged file for the user, under a name that no longer counts.
  void set_aside(const Path& path, const std::string& cause, const std::string& remedy) const {
    const Path aside = detail::unused_name(path.string() + ".damaged");
    if (std::rename(path.c_str(), aside.c_str()) != 0) reject(detail::system_cause());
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
    if (const auto damage = exists(best()) ? damage_of(best()) : std::nullopt)
      set_aside(best(), *damage, "");
    const Numbered all = numbered();
    std::optional<Score> newest;
    for (auto each = all.begin(); each != all.end() && !newest; ++each)
      newest = score_of(each->second);
    for (auto each = all.rbegin(); newest && each != all.rend(); ++each) {
      const std::optional<Score> score = score_of(each->second);
      if (score && score->name == newest->name && score->goal == newest->goal && is_best(*score) &&
          !damage_of(each->second)) {
        also_name(each->second, best());
      }
    }
  }

  std::optional<Restored> restore_with(const std::function<LoadReport(const Path&)>& load_from) {
    // The two named files count too, since they may be all that was copied here.
    std::multimap<std::int64_t, Path, std::greater<>> candidates;
    candidates.merge(numbered());
    for (const Path& path : {latest(), best()}) {
      if (exists(path)) candidates.emplace(step_of(metadata_of(path)), path);
    }
    std::vector<std::pair<Path, std::string>> damaged;
    for (const auto& [step, path] : candidates) {
      Restored restored{step, {}, path};
      try {
        restored.metadata = load_from(path).metadata;
      } catch (const DamagedFile& damage) {
        damaged.emplace_back(path, damage.what());
        continue;
      }
      for (const auto& [bad, cause] : damaged)
        set_aside(bad, cause, detail::join(", and training goes on from step ", restored.step));
      choose_best();
      publish(path, false);
      return restored;
    }
    if (damaged.empty()) return std::nullopt;
    // Starting afresh would hide the loss.
    throw DamagedFile(detail::join(damaged.front().second, "; no other checkpoint there is whole"));
  }

  DirectoryOptions options_;
  Path folder_;
  detail::Descriptor lock_;
};

}  // namespace tenon
