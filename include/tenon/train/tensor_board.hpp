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
      : options_(options), writer_(folder) {
    if (options.every_steps < 0) detail::fail("every_steps is ", options.every_steps, ", below 0");
  }

  /// For your own hooks' images and text.
  EventWriter& writer() { return writer_; }

  template <class Net, Device D>
  void begin(Training<Net, D>& training) {
    writer_.discard_from(training.resumed() ? training.step() + 1 : 0);
    if (options_.graph) write_graph(writer_, training.model());
    writer_.flush();
  }

  void after_step(TrainingStatus& status) {
    if (options_.every_steps > 0 && status.step() % options_.every_steps == 0)
      write(status.step_figures(), "step/", status.step());
  }

  void after_figures(TrainingStatus& status) { write(status.figures(), "", status.step()); }

  template <class Net, Device D>
  void after_epoch(Training<Net, D>& training) {
    const Model<Net, D>& model = training.model();
    for (const VariableInfo& variable : model.variables()) {
      if (!options_.histograms || variable.role != Role::parameter) continue;
      const std::string tag = detail::join("parameters/", variable.name);
      variable.element == ElementType::float32
          ? writer_.histogram(tag, model.template read<float>(variable.name), training.step())
          : writer_.histogram(tag, model.template read<double>(variable.name), training.step());
    }
  }

  /// Is called for each checkpoint. A resumed run never logs the steps before it again.
  void persist(SavedState&) { writer_.flush(); }
  void end(TrainingStatus&) { writer_.flush(); }

 private:
  void write(const Figures& figures, std::string_view prefix, std::int64_t step) {
    for (const Figure& figure : figures)
      writer_.scalar(detail::join(prefix, figure.name), figure.value, step);
    writer_.flush();
  }

  TensorBoardOptions options_;
  EventWriter writer_;
};

}  // namespace tenon
