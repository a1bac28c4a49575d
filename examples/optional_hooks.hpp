// The hooks that the examples' flags switch on, and how a run that was stopped exits.
#pragma once

#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <tenon/train.hpp>

#include "training_flags.hpp"

namespace examples {

/// Pass the members to `fit`, where a hook that is an empty optional is switched off.
struct OptionalHooks {
  /// `best` is the figure that chooses best.safetensors.
  OptionalHooks(const TrainingFlags& flags, const std::string& best) {
    if (!flags.checkpoint_dir.empty()) {
      checkpoints.emplace(
          flags.checkpoint_dir,
          tenon::CheckpointOptions{.every_steps = flags.checkpoint_steps, .best = best});
      signals.emplace();
    }
    if (!flags.log_dir.empty()) {
      board.emplace(flags.log_dir);
      log.emplace(std::filesystem::path(flags.log_dir) / "log.csv");
    }
  }

  std::optional<tenon::Checkpointing> checkpoints;
  std::optional<tenon::StopOnSignal> signals;
  std::optional<tenon::TensorBoard> board;
  std::optional<tenon::CsvLog> log;
};

/// Keeps something that the model's variables depend on in the checkpoint, and refuses to resume
/// with another.
struct SameSetup {
  std::string name;
  std::string value;

  void persist(tenon::SavedState& saved) const {
    std::string kept = value;
    saved.keep(name, kept);
    if (kept != value) throw std::runtime_error("the checkpoint was made with another " + name);
  }
};

/// For a run that has a `stop_reason`. After a signal it is what a shell would report.
inline int stopped_status() {
  const int signal = tenon::StopOnSignal::caught();
  return signal != 0 ? 128 + signal : 1;
}

}  // namespace examples
