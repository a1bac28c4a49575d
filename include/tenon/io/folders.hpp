// Folders, and the names in them.
#pragma once

#include <sys/file.h>

#include <set>
#include <tenon/core/error.hpp>
#include <tenon/io/descriptor.hpp>

namespace tenon::detail {

inline bool file_exists(const std::filesystem::path& path) {
  return ::access(path.c_str(), F_OK) == 0;
}

inline std::filesystem::path folder_of(const std::filesystem::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

/// `path`, or that with the first number after it that no file has.
inline std::filesystem::path unused_name(const std::filesystem::path& path) {
  std::filesystem::path name = path;
  for (int number = 1; file_exists(name); ++number) name = join(path.string(), ".", number);
  return name;
}

/// Makes a change of the folder's names survive a power cut. Some file systems can't, and say so.
[[nodiscard]] inline bool sync_folder(const std::filesystem::path& folder) {
  const Descriptor opened(folder, O_RDONLY | O_DIRECTORY);
  if (!opened) return errno == EACCES;
  return ::fsync(opened.number()) == 0 || errno == EINVAL;
}

inline void make_folders(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) fail("cannot make the folder '", folder.string(), "': ", error.message());
}

/// Makes the folder, and holds its `.lock`. The kernel drops that with the process, so none is ever
/// stale. `kind` and `holder` are for the message.
inline Descriptor lock_folder(const std::filesystem::path& folder, std::string_view kind,
                              std::string_view holder) {
  make_folders(folder);
  Descriptor lock(folder / ".lock", O_RDWR | O_CREAT);
  if (lock && ::flock(lock.number(), LOCK_EX | LOCK_NB) == 0) return lock;
  const std::string cause =
      errno == EWOULDBLOCK ? join("another ", holder, " is using it") : system_cause();
  fail("cannot use the ", kind, " '", folder.string(), "': ", cause);
}

inline std::set<std::string> names_in(const std::filesystem::path& folder) {
  std::set<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    names.insert(entry->path().filename().string());
  }
  if (error) fail("cannot list the folder '", folder.string(), "': ", error.message());
  return names;
}

}  // namespace tenon::detail
