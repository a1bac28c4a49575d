#pragma once

#include <chrono>
#include <tenon/io/checkpoint_directory.hpp>
#include <tenon/train/followed_figure.hpp>

namespace tenon {

/// A 0 switches that occasion off. Training's end, a stop and a new best are always saved.
struct CheckpointOptions {
  std::int64_t every_epochs = 1;
  std::int64_t every_steps = 0;
  double every_seconds = 600;
  /// How many of the latest stay.
  int keep = 3;
  /// The figure that chooses best.safetensors. By default "validation_loss", if there is one.
  std::string best{};
  std::optional<Goal> goal{};
  /// Is told of each damaged file. By default, standard error is.
  std::function<void(const std::string&)> warn{};
  /// For resuming a model that has changed.
  LoadOptions load{};
};

namespace detail {

/// Null if there is none.
template <Device D>
const char* parameter_with_nan(const State<D>& state) {
  for (int entry = 0; entry < state.tables().entries.size; ++entry) {
    const Entry& declared = state.tables().entries[entry];
    if (declared.role != Role::parameter) continue;
    HostBuffer copy;
    const std::byte* first = stored_on_host(state, entry, copy);
    const auto has_nan = [&]<class T>(T) {
      return std::any_of(reinterpret_cast<const T*>(first),
                         reinterpret_cast<const T*>(first + state.bytes(entry)),
                         [](T value) { return std::isnan(value); });
    };
    if (declared.type == ElementType::float32 ? has_nan(float{}) : has_nan(double{}))
      return state.tables().name(entry);
  }
  return nullptr;
}

}  // namespace detail

/// Saves model, position and hooks' state in a CheckpointDirectory, and resumes from it. Its place
/// among the hooks doesn't matter. From its first `fit` on it holds the folder's lock, on rank 0.
class Checkpointing {
 public:
  explicit Checkpointing(const std::filesystem::path& folder, CheckpointOptions options = {})
      : options_(checked(std::move(options))),
        directory_(folder, {.keep = options_.keep, .warn = options_.warn}, detail::Unlocked{}) {}

  const CheckpointDirectory& directory() const { return directory_; }

  template <class Net, Device D>
  void restore(Training<Net, D>& training) {
    if (!detail::is_writing_rank(training)) return;
    directory_.lock();
    std::optional<Restored> restored = directory_.restore(training.model(), options_.load);
    if (restored) training.resume(std::move(restored->metadata));
    saved_at_ = Clock::now();
    unsaved_ = !restored;
    stepped_ = due_ = judged_ = false;
  }

  /// Refuses a wrong `best` at the first step, when every hook has announced its figures.
  void before_step(TrainingStatus& status) {
    if (!std::exchange(stepped_, true)) score(status);
  }
  void after_step(TrainingStatus& status) {
    unsaved_ = true;
    due_ = is_multiple(status.step(), options_.every_steps);
  }
  void after_epoch(TrainingStatus& status) {
    due_ = is_multiple(status.epoch(), options_.every_epochs);
  }
  void after_figures(TrainingStatus&) { unsaved_ = judged_ = true; }

  template <class Net, Device D>
  void at_rest(Training<Net, D>& training) {
    if (!detail::is_writing_rank(training)) return;
    const std::optional<Score> now = std::exchange(judged_, false) ? score(training) : std::nullopt;
    const bool wanted = std::exchange(due_, false) || training.finished() || is_overdue() ||
                        (now && directory_.is_best(*now));
    if (!wanted || !unsaved_) return;
    // A step's loss is from before its update, so it may be finite when the weights no longer are.
    if (const char* name =
            detail::parameter_with_nan(detail::ModelAccess::state(training.model()))) {
      training.abandon(
          detail::join("parameter '", name, "' holds NaN after step ", training.step()));
      return;
    }
    directory_.save(training.model(), training.step(), training.snapshot(), now);
    saved_at_ = Clock::now();
    unsaved_ = false;
  }

 private:
  using Clock = std::chrono::steady_clock;

  static CheckpointOptions checked(CheckpointOptions options) {
    if (options.every_epochs >= 0 && options.every_steps >= 0 && options.every_seconds >= 0)
      return options;
    detail::fail("Checkpointing's every_epochs, every_steps and every_seconds can't be negative");
  }

  static bool is_multiple(std::int64_t count, std::int64_t of) { return of > 0 && count % of == 0; }

  bool is_overdue() const {
    return options_.every_seconds > 0 &&
           std::chrono::duration<double>(Clock::now() - saved_at_).count() >=
               options_.every_seconds;
  }

  std::optional<Score> score(TrainingStatus& status) const {
    const bool has_default =
        status.validates() && status.figures().contains(detail::default_figure(status));
    if (options_.best.empty() && !options_.goal && !has_default) return std::nullopt;
    return detail::followed_figure(status, options_.best, options_.goal);
  }

  CheckpointOptions options_;
  CheckpointDirectory directory_;
  Clock::time_point saved_at_;
  bool unsaved_ = false;
  bool stepped_ = false;
  bool due_ = false;
  bool judged_ = false;  // The figures are of the present weights.
};

}  // namespace tenon
