#pragma once

#include <filesystem>
#include <functional>
#include <tenon/tune/pruners.hpp>
#include <tenon/tune/samplers.hpp>

namespace tenon {

struct StudyOptions {
  /// A file can hold many studies.
  std::string name = "study";
  /// By default that of the stored study, and for a new one Goal::minimize.
  std::optional<Goal> direction{};
  /// A file in Optuna's journal format. Without one, the study is only in memory.
  std::filesystem::path storage{};
  Sampler sampler{};
  Pruner pruner{};
  /// Holds the trials' folders. By default it is `storage` with ".trials" added or, without a
  /// storage, a temporary folder that is removed with the study.
  std::filesystem::path folder{};
  /// Refuses to make the file or the study.
  bool must_exist = false;
  /// A lock that Optuna or another host left is broken when nothing has changed for this long.
  double lock_grace_seconds = 30;
  /// Is told of failed trials and of repairs, and must not use the study. By default, standard
  /// error is.
  std::function<void(const std::string&)> warn{};
};

}  // namespace tenon
