// The folder in which a pipeline keeps its artifacts. A step's result is NAME/FINGERPRINT, and has
// that name only once it is whole and on disk.
#pragma once

#include <cstdio>
#include <optional>
#include <tenon/pipeline/files.hpp>

namespace tenon::detail::steps {

/// It is part of every fingerprint.
inline constexpr int artifact_format = 1;

inline constexpr const char* value_name = "value";
inline constexpr const char* digest_name = "digest";

inline void remove_tree(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::remove_all(path, error);
  if (error) fail("cannot remove '", path.string(), "': ", error.message());
}

inline void move_tree(const std::filesystem::path& from, const std::filesystem::path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0 || !sync_folder(to.parent_path()))
    fail("cannot rename '", from.string(), "': ", system_cause());
}

inline std::string digest_of_artifact(const std::filesystem::path& folder) {
  Digest digest;
  for_each_below(folder, [&](const std::filesystem::path& name) {
    if (name == digest_name) return;
    digest.add(name.string());
    if (!std::filesystem::is_directory(folder / name)) digest.add_contents(folder / name);
  });
  return digest.text();
}

/// Its digest, or nothing if the artifact is no longer what was published.
inline std::optional<std::string> verified_digest(const std::filesystem::path& folder) {
  if (!file_exists(folder / digest_name)) return std::nullopt;
  const ByteSource stored(folder / digest_name);
  std::string digest = digest_of_artifact(folder);
  if (stored.size() != digest.size() || stored.read_text(0, digest.size()) != digest)
    return std::nullopt;
  return digest;
}

/// An artifact in the making. Only its scratch folder survives a failure.
class Draft {
 public:
  explicit Draft(const std::filesystem::path& published)
      : published_(published),
        folder_(published.string() + ".unfinished"),
        scratch_(published.string() + ".scratch") {
    remove_tree(folder_);
    make_folders(folder_ / files_name);
    make_folders(scratch_);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
    std::filesystem::remove(scratch_, ignored);  // if it is empty
  }

  StepFolder for_step() const { return {folder_ / files_name, scratch_}; }

  template <class T>
  void write_value(const T& value) const {
    ValueFile file(folder_ / value_name);
    Output output{file, folder_};
    steps::encode(output, value);
    file.commit();
  }

  /// Returns the digest.
  std::string publish() const {
    for_each_below(folder_, [&](const std::filesystem::path& name) {
      const Descriptor file(folder_ / name, O_RDONLY | O_NONBLOCK);
      if (!file || (::fsync(file.number()) != 0 && errno != EINVAL))
        fail("cannot write '", (folder_ / name).string(), "': ", system_cause());
    });
    std::string digest = digest_of_artifact(folder_);
    AtomicFile file(folder_ / digest_name);
    file.append(bytes_of(digest));
    file.commit();
    move_tree(folder_, published_);
    remove_tree(scratch_);
    return digest;
  }

 private:
  std::filesystem::path published_;
  std::filesystem::path folder_;
  std::filesystem::path scratch_;
};

}  // namespace tenon::detail::steps
