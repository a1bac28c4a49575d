#pragma once

#include <tenon/train/signal_handlers.hpp>
#include <tenon/train/training.hpp>

namespace tenon {

/// While it lives, SIGINT and SIGTERM stop `fit` after the step, so that Checkpointing saves.
/// Another signal, over a second later, ends the process at once.
class StopOnSignal {
 public:
  StopOnSignal() { detail::SignalHandlers::install(); }
  StopOnSignal(const StopOnSignal&) = delete;
  StopOnSignal& operator=(const StopOnSignal&) = delete;
  ~StopOnSignal() { detail::SignalHandlers::remove(); }

  /// The signal's number, or 0.
  static int caught() { return detail::SignalHandlers::caught(); }

  static void begin(TrainingStatus& status) { stop_if_caught(status); }
  static void after_step(TrainingStatus& status) { stop_if_caught(status); }
  static void after_figures(TrainingStatus& status) { stop_if_caught(status); }

 private:
  static void stop_if_caught(TrainingStatus& status) {
    if (caught() != 0) status.stop(caught() == SIGINT ? "SIGINT came" : "SIGTERM came");
  }
};

}  // namespace tenon
