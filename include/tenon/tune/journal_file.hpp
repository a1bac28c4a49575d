// A file of JSON records, one to a line, that many processes read and append to.
#pragma once

#include <tenon/core/error.hpp>
#include <tenon/io/excerpt.hpp>
#include <tenon/tune/journal_lock.hpp>
#include <tenon/tune/python_json.hpp>

namespace tenon::detail::tune {

/// Each call opens the file anew, since only then must NFS show what other hosts wrote.
class JournalFile {
 public:
  using Apply = std::function<void(const Json&)>;

  JournalFile(const std::filesystem::path& path, bool create)
      : shown_(path.string()), path_(std::filesystem::absolute(path)) {
    if (shown_.find("://") != std::string::npos)
      reject("a study is stored in a journal file, and not at a database's URL");
    if (create && !file_exists(path_)) {
      make_folders(folder_of(path_));
      if (!Descriptor(path_, O_WRONLY | O_CREAT) || !sync_folder(folder_of(path_)))
        reject(system_cause());
    }
    kept_ = Descriptor(path_, O_RDONLY | O_NONBLOCK);
    if (!kept_ || ::fstat(kept_.number(), &identity_) != 0) reject(system_cause());
    if (!S_ISREG(identity_.st_mode)) reject("it is not a regular file");
  }

  const std::filesystem::path& path() const { return path_; }
  bool is_writable() const {
    return ::access(path_.c_str(), W_OK) == 0 && ::access(folder_of(path_).c_str(), W_OK) == 0;
  }

  /// Applies the records that are new. False if something else follows them, which without the lock
  /// may be a line that is being written.
  bool read(const Apply& apply) {
    const Opened opened = open(O_RDONLY);
    for (std::size_t most = 1U << 16U; offset_ < opened.size;) {
      const std::string text = read_on(opened, most);
      const std::uint64_t before = offset_;
      const bool whole = apply_lines(text, apply);
      if (!whole || before + text.size() >= opened.size || text.size() < most) break;
      if (offset_ == before) most *= 2;
    }
    return offset_ == opened.size;
  }

  /// After `read` gave false. Throws unless only the last line is unread, and may be half-written.
  std::string unfinished_line() const {
    std::string rest = read_on(open(O_RDONLY), std::numeric_limits<std::size_t>::max());
    constexpr std::string_view filler(" \t\r\n\0", 5);  // A power cut can leave zeros.
    const std::size_t end = rest.find_last_not_of(filler) + 1;
    const bool has_newline = rest.find('\n', end) != std::string::npos;
    rest.erase(end);
    const std::size_t first = std::min(rest.find_first_not_of(filler), rest.size());
    const std::string_view line = std::string_view(rest).substr(first);
    constexpr std::string_view start = R"({"op_code")";
    const bool is_one =
        line.find('\n') == std::string::npos && line.find(start, 1) == std::string::npos;
    const bool starts_well = line.starts_with(start) || start.starts_with(line);
    if (is_one && (is_record(line) || (starts_well && (!has_newline || is_cut_short(line)))))
      return std::string(line);
    if (line.starts_with("SQLite format 3")) reject("it is an SQLite database, and not a journal");
    reject("line ", lines_ + 1 + std::ranges::count(rest.substr(0, first), '\n'),
           " is not a record of Optuna's journal: ", in_quotes(line.substr(0, line.find('\n'))));
  }

  /// Under the lock: reads all, and leaves the file fit to be appended to.
  void read_and_mend(const Apply& apply, const Warn& warn) {
    if (read(apply)) return;
    const std::string line = unfinished_line();
    const Opened opened = open(O_RDWR);
    if (is_record(line)) {  // It lacks only its newline. Spaces take the place of any filler.
      const std::string padding(opened.size - offset_ - line.size(), ' ');
      if (!opened.file.write_at(offset_, bytes_of(line + padding + "\n"))) reject(system_cause());
      read(apply);
      return;
    }
    if (::ftruncate(opened.file.number(), static_cast<off_t>(offset_)) != 0) reject(system_cause());
    if (!line.empty()) warn(join("cut a half-written line off '", shown_, "': ", in_quotes(line)));
  }

  /// Under the lock, after `read_and_mend`. Durable lines survive a power cut, and others a kill.
  void append(std::string_view lines, bool durable) const {
    const Opened opened = open(O_WRONLY | O_APPEND);
    while (!lines.empty()) {
      const ssize_t count = ::write(opened.file.number(), lines.data(), lines.size());
      if (count >= 0) {
        lines.remove_prefix(static_cast<std::size_t>(count));
      } else if (errno != EINTR) {
        const std::string cause = system_cause();
        // Optuna would append to the half line. If this fails too, the next of ours cuts it off.
        std::ignore = ::ftruncate(opened.file.number(), static_cast<off_t>(opened.size));
        reject(cause);
      }
    }
    if (durable && ::fsync(opened.file.number()) != 0) reject(system_cause());
  }

  template <class... Parts>
  [[noreturn]] void reject(const Parts&... cause) const {
    throw StorageError(join("tenon: cannot use the study file '", shown_, "': ", cause...));
  }

 private:
  struct Opened {
    Descriptor file;
    std::uint64_t size;
  };

  static bool is_record(std::string_view line) {
    const std::optional<Json> record = parse_python_json(line);
    return record && record->contains("op_code");
  }

  Opened open(int flags) const {
    Descriptor file(path_, flags | O_NONBLOCK);
    struct stat now{};
    if (!file || ::fstat(file.number(), &now) != 0) reject(system_cause());
    const auto size = static_cast<std::uint64_t>(now.st_size);
    if (!same_file(now, identity_) || size < offset_)
      reject("it was replaced or shortened while it was in use");
    return {std::move(file), size};
  }

  /// Always from the start of a line, since what follows the last whole one can be rewritten.
  std::string read_on(const Opened& opened, std::size_t most) const {
    std::string text(std::min<std::uint64_t>(most, opened.size - offset_), '\0');
    const ssize_t count =
        ::pread(opened.file.number(), text.data(), text.size(), static_cast<off_t>(offset_));
    if (count < 0) reject(system_cause());
    text.resize(static_cast<std::size_t>(count));
    return text;
  }

  /// False at a line that isn't JSON. Blank lines count as read only once a record follows.
  bool apply_lines(std::string_view text, const Apply& apply) {
    const std::uint64_t start = offset_;
    std::int64_t number = lines_;
    for (std::size_t first = 0, end = 0; (end = text.find('\n', first)) != std::string::npos;
         first = end + 1) {
      const std::string_view line = text.substr(first, end - first);
      ++number;
      if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
      try {
        const std::optional<Json> record = parse_python_json(line);
        if (!record) return false;
        apply(*record);
      } catch (const Json::exception& error) {
        reject_line(number, error.what());
      } catch (const std::runtime_error& error) {
        reject_line(number, error.what());
      }
      offset_ = start + end + 1;
      lines_ = number;
    }
    return true;
  }

  [[noreturn]] void reject_line(std::int64_t number, std::string_view cause) const {
    reject("line ", number, " is not a valid record: ", without_library_name(cause));
  }

  std::string shown_;
  std::filesystem::path path_;
  Descriptor kept_;  // So that no other file gets its inode.
  struct stat identity_{};
  std::uint64_t offset_ = 0;  // after the last record that was read
  std::int64_t lines_ = 0;
};

}  // namespace tenon::detail::tune
