// The names and the lock of a folder of checkpoints.
#pragma once

#include <tenon/io/checkpoint_format.hpp>

namespace tenon::detail {

/// The error's message, or nothing if the file is whole.
inline std::optional<std::string> damage_of(const std::filesystem::path& path) try {
  const CheckpointFile file{ByteSource(path)};
  for (const auto& tensor : file.tensors()) file.verify(tensor);
  return std::nullopt;
} catch (const DamagedFile& damage) {
  return damage.what();
}

struct Unlocked {};

class CheckpointFolder {
 public:
  using Path = std::filesystem::path;
  /// By step, the newest first.
  using Files = std::multimap<std::int64_t, Path, std::greater<>>;

  explicit CheckpointFolder(const Path& path)
      : path_(path.empty() ? path : std::filesystem::absolute(path)) {}

  /// Makes the folder, and takes it unless this holds it already.
  void lock() {
    if (lock_) return;
    Descriptor file = lock_folder(path_, "checkpoint folder", "writer");
    if (!sync_folder(path_ / "..")) reject(system_cause());
    lock_ = std::move(file);
    for (const std::string& name : names_in(path_)) {
      if (name.starts_with(unfinished_prefix)) ::unlink((path_ / name).c_str());
    }
  }

  Path latest() const { return path_ / "latest.safetensors"; }
  Path best() const { return path_ / "best.safetensors"; }

  Path of_step(std::int64_t step) const {
    const std::string digits = std::to_string(step);
    const std::string zeros(9 - std::min<std::size_t>(9, digits.size()), '0');
    return path_ / join(prefix, zeros, digits, suffix);
  }

  /// Files under any other name are not ours, and are left alone.
  Files numbered() const {
    Files found;
    for (const std::string& name : names_in(path_)) {
      if (!name.starts_with(prefix) || !name.ends_with(suffix)) continue;
      const auto step = parse_exact<std::int64_t>(
          name.substr(prefix.size(), name.size() - prefix.size() - suffix.size()));
      if (step && of_step(*step).filename() == name) found.emplace(*step, path_ / name);
    }
    return found;
  }

  /// A folder that was removed and made again may have another writer.
  void require_lock() const {
    struct stat held{};
    struct stat named{};
    if (::fstat(lock_.number(), &held) != 0 || ::stat((path_ / ".lock").c_str(), &named) != 0 ||
        held.st_ino != named.st_ino) {
      reject("it or its .lock was removed while it was in use");
    }
  }

  /// Makes `name` a hard link to `file` or, where the file system has none, a copy.
  void also_name(const Path& file, const Path& name) const {
    std::error_code unknown;
    if (std::filesystem::equivalent(file, name, unknown)) return;
    const Path link = unfinished_name(name);
    if (::link(file.c_str(), link.c_str()) == 0) {
      rename(link, name);
    } else if (!is_copy(file, name)) {
      const ByteSource source(file);
      AtomicFile copy(name);
      while (copy.size() < source.size()) {
        const auto length = piece_size(source.size() - copy.size());
        copy.append(bytes_of(source.read_text(copy.size(), length)));
      }
      copy.commit();
    }
  }

  void rename(const Path& from, const Path& to) const {
    if (std::rename(from.c_str(), to.c_str()) != 0 || !sync_folder(path_)) reject(system_cause());
  }

  void keep_only_newest(int count) const {
    for (const auto& [step, path] : numbered()) {
      if (--count < 0 && ::unlink(path.c_str()) != 0) reject(system_cause());
    }
  }

  template <class... Parts>
  [[noreturn]] void reject(const Parts&... cause) const {
    fail("cannot use the checkpoint folder '", path_.string(), "': ", cause...);
  }

 private:
  static constexpr std::string_view prefix = "step-";
  static constexpr std::string_view suffix = ".safetensors";

  /// The metadata has the checksums.
  static bool is_copy(const Path& file, const Path& other) try {
    const auto metadata = [](const Path& path) {
      return SafetensorsFile(ByteSource(path)).header().metadata;
    };
    return file_exists(other) && metadata(file) == metadata(other) && !damage_of(other);
  } catch (const DamagedFile&) {
    return false;
  }

  Path path_;
  Descriptor lock_;
};

}  // namespace tenon::detail
