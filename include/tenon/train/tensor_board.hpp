#pragma once

#include <tenon/inspect/graph_def.hpp>
#include <tenon/io/events.hpp>
#include <tenon/train/training.hpp>

namespace tenon {

struct TensorBoardOptions {
  /// How often one step's outputs are logged, as "step/NAME". 0 is never.
  std::int64_t every_steps = 100;
  /// Of every parameter, after each epoch.
  bool histograms = true;
  bool graph = true;
};

/// Logs all figures after each evaluation and epoch. TensorBoard shows one unbroken run, however
/// often it was resumed.
class TensorBoard {
 public:
  explicit TensorBoard(const std::filesystem::path& folder, TensorBoardOptions options = {})
      : options_(options), folder_(std::filesystem::absolute(folder)) {
    if (options.every_steps < 0) detail::fail("every_steps is ", options.every_steps, ", below 0");
  }

  /// For your own hooks' images and text. Its file is made at the first use, so only on rank 0.
  EventWriter& writer() { return writer_ ? *writer_ : writer_.emplace(folder_); }

  template <class Net, Device D>
  void begin(Training<Net, D>& training) {
    if (!detail::is_writing_rank(training)) return;
    writer().discard_from(training.resumed() ? training.step() + 1 : 0);
    if (options_.graph) write_graph(writer(), training.model());
    flush();
  }

  void after_step(TrainingStatus& status) {
    if (options_.every_steps > 0 && status.step() % options_.every_steps == 0)
      write(status, status.step_figures(), "step/");
  }

  void after_figures(TrainingStatus& status) { write(status, status.figures(), ""); }

  template <class Net, Device D>
  void after_epoch(Training<Net, D>& training) {
    if (!detail::is_writing_rank(training)) return;
    const Model<Net, D>& model = training.model();
    for (const VariableInfo& variable : model.variables()) {
      if (!options_.histograms || variable.role != Role::parameter) continue;
      const std::string tag = detail::join("parameters/", variable.name);
      variable.element == ElementType::float32
          ? writer().histogram(tag, model.template read<float>(variable.name), training.step())
          : writer().histogram(tag, model.template read<double>(variable.name), training.step());
    }
  }

  /// Is called for each checkpoint. A resumed run never logs the steps before it again.
  void persist(SavedState&) { flush(); }
  void end(TrainingStatus&) { flush(); }

 private:
  void flush() {
    if (writer_) writer_->flush();
  }

  void write(const TrainingStatus& status, const Figures& figures, std::string_view prefix) {
    if (!detail::is_writing_rank(status)) return;
    for (const Figure& figure : figures)
      writer().scalar(detail::join(prefix, figure.name), figure.value, status.step());
    flush();
  }

  TensorBoardOptions options_;
  std::filesystem::path folder_;
  std::optional<EventWriter> writer_;
};

}  // namespace tenon
