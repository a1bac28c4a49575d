// A file or a block of memory, read at any offset.
#pragma once

#include <sys/stat.h>

#include <algorithm>
#include <tenon/core/error.hpp>
#include <tenon/io/descriptor.hpp>

namespace tenon {

/// A file is truncated, corrupt, or not of its format at all.
class DamagedFile : public Error {
 public:
  using Error::Error;
};

namespace detail {

class ByteSource {
 public:
  /// Opening doesn't block, so a named pipe is refused rather than waited for.
  explicit ByteSource(const std::filesystem::path& path)
      : name_(join("'", path.string(), "'")), file_(path, O_RDONLY | O_NONBLOCK) {
    struct stat status{};
    if (!file_ || ::fstat(file_.number(), &status) != 0) reject(system_cause());
    if (S_ISDIR(status.st_mode)) reject("it is a folder");
    if (!S_ISREG(status.st_mode)) reject("it is not a regular file");
    size_ = static_cast<std::uint64_t>(status.st_size);
  }

  /// The memory must outlive the source.
  explicit ByteSource(std::span<const std::byte> memory)
      : name_("the file in memory"), memory_(memory), size_(memory.size()) {}

  std::uint64_t size() const { return size_; }

  void read(std::uint64_t offset, std::span<std::byte> to) const {
    if (offset > size_ || to.size() > size_ - offset) damaged("it is truncated");
    if (!file_) {
      std::ranges::copy(memory_.subspan(offset, to.size()), to.begin());
      return;
    }
    while (!to.empty()) {
      const ssize_t count =
          ::pread(file_.number(), to.data(), to.size(), static_cast<off_t>(offset));
      if (count < 0 && errno == EINTR) continue;
      if (count < 0 && errno == EIO) damaged(system_cause());
      if (count < 0) reject(system_cause());
      if (count == 0) damaged("it was cut short while it was being read");
      offset += static_cast<std::uint64_t>(count);
      to = to.subspan(static_cast<std::size_t>(count));
    }
  }

  std::string read_text(std::uint64_t offset, std::size_t length) const {
    if (length > size_) damaged("it is truncated");
    std::string text(length, '\0');
    read(offset, std::as_writable_bytes(std::span(text)));
    return text;
  }

  /// Throws for a file that may be whole, but can't be used.
  template <class... Parts>
  [[noreturn]] void reject(const Parts&... cause) const {
    fail("cannot read ", name_, ": ", cause...);
  }

  template <class... Parts>
  [[noreturn]] void damaged(const Parts&... cause) const {
    throw DamagedFile(join("tenon: cannot read ", name_, ": ", cause...));
  }

 private:
  std::string name_;
  std::span<const std::byte> memory_;
  std::uint64_t size_ = 0;
  Descriptor file_;  // Last, so that nothing changes errno after it opens.
};

}  // namespace detail
}  // namespace tenon
