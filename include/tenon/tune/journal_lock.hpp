// FILE.lock, which a process makes exclusively before it writes to a journal. Optuna's is a
// symbolic link or an empty file.
#pragma once

#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <functional>
#include <tenon/io/folders.hpp>
#include <thread>
#include <tuple>

namespace tenon::detail::tune {

/// No fault of the objective's, even if it comes up through that.
struct StorageError : Error {
  using Error::Error;
};

using Warn = std::function<void(const std::string&)>;

/// Only on its own host can the kernel's locks be trusted to show that a process is dead.
inline std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

inline bool same_file(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/// Ours names its host and bears an `flock`, so one whose holder died there is taken over at once.
/// Any other is broken, as Optuna does, when nothing has changed for `grace_seconds`.
class JournalLock {
 public:
  JournalLock(const std::filesystem::path& journal, double grace_seconds, const Warn& warn)
      : path_(journal.string() + ".lock"), mark_(join("tenon on ", host_name(), "\n")) {
    using Clock = std::chrono::steady_clock;
    Activity seen{};
    Clock::time_point since = Clock::now();
    for (int pause = 50; !create() && !take_over(); pause = std::min(2 * pause, 20'000)) {
      std::this_thread::sleep_for(std::chrono::microseconds(pause));
      if (const Activity now = activity(journal); now != seen) {
        seen = now;
        since = Clock::now();
      } else if (std::chrono::duration<double>(Clock::now() - since).count() > grace_seconds) {
        if (::unlink(path_.c_str()) != 0 && errno != ENOENT) reject();
        warn(join("removed '", path_.string(), "', which nobody released"));
      }
    }
  }
  JournalLock(const JournalLock&) = delete;
  JournalLock& operator=(const JournalLock&) = delete;
  ~JournalLock() {
    if (is_held()) ::unlink(path_.c_str());
  }

  /// It may have been broken, while this process was stopped.
  bool is_held() const { return is_named(file_); }

 private:
  using Activity = std::tuple<ino_t, time_t, off_t>;

  Activity activity(const std::filesystem::path& journal) const {
    struct stat lock{};
    struct stat locked{};
    ::lstat(path_.c_str(), &lock);
    ::stat(journal.c_str(), &locked);
    return {lock.st_ino, lock.st_mtime, locked.st_size};
  }

  bool is_named(const Descriptor& file) const {
    struct stat held{};
    struct stat named{};
    return ::fstat(file.number(), &held) == 0 && ::lstat(path_.c_str(), &named) == 0 &&
           same_file(held, named);
  }

  bool create() {
    Descriptor made(path_, O_RDWR | O_CREAT | O_EXCL);
    if (!made && errno != EEXIST) reject();
    if (!made) return false;
    // Unmarked, it is still a lock.
    if (::flock(made.number(), LOCK_EX | LOCK_NB) == 0)
      std::ignore = made.write_at(0, bytes_of(mark_));
    file_ = std::move(made);
    return true;
  }

  /// A holder removes the name before it lets go of the `flock`.
  bool take_over() {
    Descriptor found(path_, O_RDWR | O_NOFOLLOW | O_NONBLOCK);
    std::string text(mark_.size(), '\0');
    if (!found || ::pread(found.number(), text.data(), text.size(), 0) < 0 || text != mark_ ||
        ::flock(found.number(), LOCK_EX | LOCK_NB) != 0 || !is_named(found)) {
      return false;
    }
    ::futimens(found.number(), nullptr);  // Those who wait start their grace anew.
    file_ = std::move(found);
    return true;
  }

  [[noreturn]] void reject() const {
    const std::string cause = system_cause();
    throw StorageError(join("tenon: cannot take the lock '", path_.string(), "': ", cause));
  }

  std::filesystem::path path_;
  std::string mark_;
  Descriptor file_;
};

}  // namespace tenon::detail::tune
