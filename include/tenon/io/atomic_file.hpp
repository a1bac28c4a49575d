// Writes a file so that its path shows the old contents or all of the new, whatever happens.
#pragma once

#include <sys/stat.h>

#include <cstdio>
#include <random>
#include <tenon/io/folders.hpp>

namespace tenon {
namespace detail {

/// How the name of a file that is not yet complete starts.
inline constexpr std::string_view unfinished_prefix = ".tenon-unfinished-";

inline std::filesystem::path unfinished_name(const std::filesystem::path& beside) {
  std::random_device random;
  return folder_of(beside) / join(unfinished_prefix, random(), "-", random());
}

}  // namespace detail

/// Nothing shows at the path until `commit`.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path) : shown_(path.string()) {
    if (!path.has_filename()) reject("that is not the name of a file");
    target_ = std::filesystem::absolute(path);  // The working folder may change before `commit`.
    follow_links();
    struct stat old{};
    const bool replaces = ::stat(target_.c_str(), &old) == 0;
    if (replaces && !S_ISREG(old.st_mode))
      reject(S_ISDIR(old.st_mode) ? "it is a folder" : "it is not a regular file");
    open_temporary();
    // A private file stays private. File systems without modes refuse, which does no harm.
    if (replaces) ::fchmod(file_.number(), old.st_mode & 0777);
  }

  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  ~AtomicFile() {
    if (!temporary_.empty()) ::unlink(temporary_.c_str());
  }

  /// Of all that has been appended.
  std::uint64_t size() const { return size_; }

  void append(std::span<const std::byte> bytes) {
    overwrite(size_, bytes);
    size_ += bytes.size();
#ifdef SYNC_FILE_RANGE_WRITE
    // The disk works while the rest is prepared. Errors show in `commit`.
    if (size_ - sent_ >= std::size_t{8} << 20U) {
      ::sync_file_range(file_.number(), static_cast<off_t>(sent_), 0, SYNC_FILE_RANGE_WRITE);
      sent_ = size_;
    }
#endif
  }

  /// Replaces bytes that were appended, such as a header that had to wait for the rest.
  void overwrite(std::uint64_t offset, std::span<const std::byte> bytes) {
    if (!file_.write_at(offset, bytes)) reject(detail::system_cause());
  }

  /// When this returns, the file is on disk.
  void commit() {
    if (::fsync(file_.number()) != 0) reject(detail::system_cause());
    if (temporary_.empty()) {
      const std::filesystem::path name = detail::unfinished_name(target_);
      if (::linkat(AT_FDCWD, own_link().c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0)
        reject(detail::system_cause());
      temporary_ = name;
    }
    if (std::rename(temporary_.c_str(), target_.c_str()) != 0) reject(detail::system_cause());
    temporary_.clear();
    if (!detail::sync_folder(detail::folder_of(target_))) {
      detail::fail("'", shown_,
                   "' is written, but may not survive a power cut: ", detail::system_cause());
    }
  }

  /// Throws an Error that names the file and the cause.
  template <class... Parts>
  [[noreturn]] void reject(const Parts&... cause) const {
    detail::fail("cannot write '", shown_, "': ", cause...);
  }

 private:
  /// Renaming onto a symbolic link would replace the link, not the file that it leads to.
  void follow_links() {
    std::error_code no_link;
    for (int hops = 0; hops < 40; ++hops) {
      const std::filesystem::path next = std::filesystem::read_symlink(target_, no_link);
      if (no_link) return;
      target_ = detail::folder_of(target_) / next;
    }
    reject(std::generic_category().message(ELOOP));
  }

  std::string own_link() const { return detail::join("/proc/self/fd/", file_.number()); }

  void open_temporary() {
#ifdef O_TMPFILE
    // A file with no name leaves nothing behind if the process is killed.
    file_ = detail::Descriptor(detail::folder_of(target_), O_WRONLY | O_TMPFILE);
    if (file_ && ::access(own_link().c_str(), F_OK) == 0) return;
#endif
    const std::filesystem::path name = detail::unfinished_name(target_);
    detail::Descriptor named(name, O_WRONLY | O_CREAT | O_EXCL);
    if (!named) reject(detail::system_cause());
    file_ = std::move(named);
    temporary_ = name;
  }

  std::string shown_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  detail::Descriptor file_;
  std::uint64_t size_ = 0;
  std::uint64_t sent_ = 0;  // to the disk
};

}  // namespace tenon
