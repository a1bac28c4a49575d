// Folders, and the names in them.
#pragma once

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
