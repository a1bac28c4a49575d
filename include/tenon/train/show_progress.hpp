#pragma once

#include <memory>
#include <tenon/train/progress.hpp>
#include <tenon/train/training.hpp>

namespace tenon {

/// A ProgressBar for each epoch, with all figures.
class ShowProgress {
 public:
  explicit ShowProgress(std::FILE* stream = stderr) : stream_(stream) {}

  void begin(TrainingStatus& status) {
    bar_.reset();
    if (!status.resumed() || !detail::is_writing_rank(status)) return;
    std::fputs(detail::join("resumed after step ", status.step(), "\n").c_str(), stream_);
  }

  void before_step(TrainingStatus& status) {
    if (bar_ || !detail::is_writing_rank(status)) return;
    const std::optional<std::int64_t> epochs = status.limits().epochs;
    bar_ = std::make_unique<ProgressBar>(
        detail::join("epoch ", status.epoch() + 1, epochs ? detail::join("/", *epochs) : ""),
        steps_of_epoch(status), stream_);
    bar_->skip(static_cast<std::size_t>(status.step_in_epoch()));
    evaluated_ = false;
  }

  void after_step(TrainingStatus& status) {
    if (!bar_) return;
    if (bar_->is_due()) show_figures(status);  // A metric's value may be costly.
    bar_->advance();
  }
  void after_evaluation(TrainingStatus&) { evaluated_ = true; }

  /// Here, so that the last line has what later hooks report.
  void at_rest(TrainingStatus& status) {
    if (status.step_in_epoch() == 0) close(status);
  }

  void end(TrainingStatus& status) {
    close(status);
    if (!status.stopping() || !detail::is_writing_rank(status)) return;
    std::fputs(detail::join("stopped after step ", status.step(), ": ", status.stop_reason(), "\n")
                   .c_str(),
               stream_);
  }

 private:
  static std::size_t steps_of_epoch(const TrainingStatus& status) {
    std::size_t steps = ProgressBar::unknown_total;
    if (const auto each = status.steps_per_epoch()) steps = static_cast<std::size_t>(*each);
    if (const auto limit = status.limits().steps) {
      const std::int64_t allowed = *limit - status.step() + status.step_in_epoch();
      steps = std::min(steps, static_cast<std::size_t>(allowed));
    }
    return steps;
  }

  void show_figures(TrainingStatus& status) {
    for (const bool of_validation : {false, true}) {
      for (const Figure& figure : status.figures()) {
        if (figure.name.starts_with(detail::validation_prefix) == of_validation)
          bar_->show(figure.name, figure.value);
      }
      if (!evaluated_) return;
    }
  }

  void close(TrainingStatus& status) {
    if (bar_) show_figures(status);
    bar_.reset();
  }

  std::FILE* stream_;
  std::unique_ptr<ProgressBar> bar_;
  bool evaluated_ = false;  // in this epoch
};

}  // namespace tenon
