// The names and framing of TensorBoard's files. A record is its length in 8 bytes, a checksum of
// those, its contents, and a checksum of those.
#pragma once

#include <bit>
#include <chrono>
#include <cstring>
#include <fstream>
#include <set>
#include <tenon/io/crc32c.hpp>
#include <tenon/io/folders.hpp>

namespace tenon::detail {

/// No parser of Protocol Buffers takes more.
inline constexpr std::size_t max_event_size = 0x7FFF'FFFF;

inline std::string event_checksum(std::string_view bytes) {
  const std::uint32_t masked = std::rotr(crc32c(bytes_of(bytes)), 15) + 0xA282EAD8U;
  return {reinterpret_cast<const char*>(&masked), sizeof masked};
}

/// The names that TensorBoard takes for event files, in the order in which it reads them.
inline std::set<std::string> event_file_names(const std::filesystem::path& folder) {
  std::set<std::string> names = names_in(folder);
  std::erase_if(names,
                [](const std::string& name) { return name.find("tfevents") == std::string::npos; });
  return names;
}

/// A name that sorts after `last`, even if the clock hasn't moved on since, or has gone back.
inline std::string event_file_name_after(const std::string& last) {
  constexpr std::string_view mark = ".tenon.";
  constexpr std::string_view zeros = "000000";
  const auto now = std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
  std::string name = join("events.out.tfevents.", now, mark, zeros);
  if (name > last) return name;
  const std::size_t marked = last.rfind(mark);
  const std::size_t raised = last.find_last_not_of('9');
  if (marked == std::string::npos || raised < marked + mark.size() || last[raised] < '0' ||
      last[raised] > '8')
    return join(last, mark, zeros);
  name = last.substr(0, raised + 1);
  ++name.back();
  name.resize(last.size(), '0');
  return name;
}

/// A new file that records are appended to.
class EventFile {
 public:
  explicit EventFile(const std::filesystem::path& folder) {
    make_folders(folder);
    // The program may change its working folder later.
    const std::filesystem::path whole = std::filesystem::absolute(folder);
    const std::set<std::string> names = event_file_names(whole);
    std::string name = names.empty() ? "" : *names.rbegin();
    while (!file_) {
      name = event_file_name_after(name);
      path_ = whole / name;
      file_ = Descriptor(path_, O_WRONLY | O_CREAT | O_EXCL);
      if (!file_ && errno != EEXIST) reject(system_cause());
    }
  }

  EventFile(const EventFile&) = delete;
  EventFile& operator=(const EventFile&) = delete;
  ~EventFile() { static_cast<void>(file_.write_at(written_, bytes_of(pending_))); }

  const std::filesystem::path& path() const { return path_; }

  void append(std::string_view event) {
    if (event.size() > max_event_size) reject("an event must be smaller than 2 GiB");
    const std::uint64_t size = event.size();
    const std::string_view length(reinterpret_cast<const char*>(&size), sizeof size);
    pending_.append(length).append(event_checksum(length));
    pending_.append(event).append(event_checksum(event));
    if (pending_.size() >= max_pending || Clock::now() - flushed_ >= max_delay) flush();
  }

  /// After a failure, the next flush writes the same bytes to the same place, so no record is torn.
  void flush() {
    flushed_ = Clock::now();
    if (!file_.write_at(written_, bytes_of(pending_))) reject(system_cause());
    written_ += pending_.size();
    pending_.clear();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::size_t max_pending = std::size_t{1} << 20U;
  static constexpr std::chrono::seconds max_delay{2};

  [[noreturn]] void reject(std::string_view cause) const {
    fail("cannot write '", path_.string(), "': ", cause);
  }

  std::filesystem::path path_;
  Descriptor file_;
  std::uint64_t written_ = 0;
  std::string pending_;
  Clock::time_point flushed_ = Clock::now();
};

/// Reads records up to the first that is cut short or damaged.
class EventFileReader {
 public:
  explicit EventFileReader(const std::filesystem::path& path) {
    std::error_code not_regular;
    left_ = std::filesystem::file_size(path, not_regular);
    if (!not_regular) file_.open(path, std::ios::binary);
  }

  bool next(std::string& event) {
    std::uint64_t size = 0;
    if (!read_checked(sizeof size, event)) return false;
    std::memcpy(&size, event.data(), sizeof size);
    return size <= max_event_size && read_checked(size, event);
  }

 private:
  bool read_checked(std::size_t size, std::string& bytes) {
    char checksum[4];
    if (size + sizeof checksum > left_) return false;
    left_ -= size + sizeof checksum;
    bytes.resize(size);
    file_.read(bytes.data(), static_cast<std::streamsize>(size)).read(checksum, sizeof checksum);
    return file_ && event_checksum(bytes) == std::string_view(checksum, sizeof checksum);
  }

  std::ifstream file_;
  std::uint64_t left_ = 0;
};

}  // namespace tenon::detail
