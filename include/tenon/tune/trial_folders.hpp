// Gives each trial a folder that no other trial has had.
#pragma once

#include <cstdlib>
#include <mutex>
#include <tenon/core/name.hpp>
#include <tenon/data/preprocess/keys.hpp>
#include <tenon/io/folders.hpp>
#include <tenon/tune/history.hpp>

namespace tenon::detail::tune {

class TrialFolders {
 public:
  /// A study that is made again under its old name gets other folders, or its trials would resume
  /// from the old ones' checkpoints. With an empty `root` they are temporary.
  TrialFolders(const std::filesystem::path& root, const std::string& name, const History& study) {
    if (root.empty()) return;
    std::string plain = name.substr(0, 64);
    std::ranges::replace_if(
        plain, [](char letter) { return !is_word_letter(letter) && letter != '-'; }, '_');
    const std::uint64_t token = stable_hash(study.identity());
    path_ = std::filesystem::absolute(root) / join(plain, "-", token % 1'000'000'000'000U);
  }
  TrialFolders(const TrialFolders&) = delete;
  TrialFolders& operator=(const TrialFolders&) = delete;
  ~TrialFolders() {
    std::error_code ignored;
    if (temporary_to_ == ::getpid()) std::filesystem::remove_all(path_, ignored);
  }

  std::filesystem::path of(std::size_t trial) {
    const std::scoped_lock guard(mutex_);
    if (path_.empty()) {
      std::error_code unusable;
      const auto parent = std::filesystem::temp_directory_path(unusable);
      if (unusable) fail("cannot use the folder for temporary files: ", unusable.message());
      std::string name = (std::filesystem::absolute(parent) / "tenon-trials-XXXXXX").string();
      if (::mkdtemp(name.data()) == nullptr) fail("cannot make '", name, "': ", system_cause());
      path_ = name;
      temporary_to_ = ::getpid();
    }
    return path_ / join("trial-", trial);
  }

 private:
  std::mutex mutex_;
  std::filesystem::path path_;
  pid_t temporary_to_ = 0;  // A forked process leaves it alone.
};

}  // namespace tenon::detail::tune
