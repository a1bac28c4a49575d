// What hooks see of a `fit`, and can do to it.
#pragma once

#include <cstdint>
#include <limits>
#include <tenon/cpu/cpu.hpp>
#include <tenon/io/saved_state.hpp>
#include <tenon/train/figures.hpp>

namespace tenon {

/// Training ends at whichever comes first. With neither, it takes one epoch. Both count from the
/// start of the first run, so a resumed one does only what is left.
struct FitOptions {
  std::optional<std::int64_t> epochs{};
  std::optional<std::int64_t> steps{};
};

namespace detail {

/// All that the loop knows, apart from model, data, metrics and hooks.
struct LoopRecord {
  struct Scaling {
    std::string variable;
    double factor = 1;
    double unscaled = 0;
    double scaled = 0;
  };

  FitOptions limits;
  bool validates = false;
  Group group;

  std::int64_t epoch = 0;
  std::int64_t step = 0;
  std::int64_t step_in_epoch = 0;
  std::int64_t evaluated_at = -1;  // the step of the last `after_figures`
  std::string order;               // of this epoch's batches, as far as they can tell
  int own_parts = 0;               // the number of ranks, if each has batches of its own
  std::optional<std::int64_t> steps_per_epoch;

  std::size_t items_of_step = 0;  // on all ranks together

  Figures figures;
  Figures step_figures;
  bool figures_are_stale = false;
  std::vector<Scaling> scalings;  // for the coming step

  std::optional<Metadata> resumed_from;
  std::optional<std::string> stop_reason;
  bool abandoned = false;
  bool preparing_step = false;
  bool evaluating = false;
  bool finished = false;

  void persist(SavedState& saved) {
    saved.keep("trainer.epoch", epoch);
    saved.keep("trainer.step", step);
    saved.keep("trainer.step_in_epoch", step_in_epoch);
    saved.keep("trainer.evaluated_at", evaluated_at);
    saved.keep("trainer.order", order);
    saved.keep("trainer.own_parts", own_parts);
  }
};

}  // namespace detail

/// A hook that needs no model takes this.
class TrainingStatus {
 public:
  TrainingStatus(const TrainingStatus&) = delete;
  TrainingStatus& operator=(const TrainingStatus&) = delete;

  /// These three count what is finished, also before a resume.
  std::int64_t epoch() const { return loop_.epoch; }
  std::int64_t step() const { return loop_.step; }
  std::int64_t step_in_epoch() const { return loop_.step_in_epoch; }

  const FitOptions& limits() const { return loop_.limits; }
  /// Known from the first step on, if the range of batches has a size.
  std::optional<std::int64_t> steps_per_epoch() const { return loop_.steps_per_epoch; }

  /// The ranks that train together. Hooks run on all of them, and see the same figures.
  const Group& group() const { return loop_.group; }

  bool resumed() const { return loop_.resumed_from.has_value(); }
  /// Whether there is validation data, and whether a batch of it is being fed.
  bool validates() const { return loop_.validates; }
  bool evaluating() const { return loop_.evaluating; }
  bool stopping() const { return loop_.stop_reason.has_value(); }
  /// Empty unless it is stopping.
  std::string stop_reason() const { return loop_.stop_reason.value_or(""); }
  /// No step or evaluation follows.
  bool finished() const { return loop_.finished; }

  /// Outputs and metrics over this epoch so far, the latest validation's, and what hooks report.
  const Figures& figures() {
    if (std::exchange(loop_.figures_are_stale, false)) report_metrics();
    return loop_.figures;
  }
  /// The outputs that `fit` names, for the latest step alone.
  const Figures& step_figures() const { return loop_.step_figures; }

  /// Makes a figure known in `begin`, so that logs have a column for it and hooks can follow it.
  void announce(std::string_view name, std::optional<Goal> goal = {}) {
    double value = std::numeric_limits<double>::quiet_NaN();
    if (loop_.figures.contains(name)) {
      value = loop_.figures[name];
    } else if (loop_.resumed_from) {
      detail::StateAccess::restoring(*loop_.resumed_from).keep(figure_key(name), value);
    }
    loop_.figures.set(name, value, goal ? goal : detail::goal_by_name(name));
  }
  void report(std::string_view name, double value) { loop_.figures.set(name, value); }

  /// Ends training once the step or evaluation under way is over. A new start goes on from there,
  /// so a hook whose reason lasts stops again in `begin`.
  void stop(std::string reason = "a hook stopped it") {
    if (!stopping()) loop_.stop_reason = std::move(reason);
  }
  /// The same, for a model that is ruined: no checkpoint follows.
  void abandon(std::string reason) {
    loop_.stop_reason = std::move(reason);
    loop_.abandoned = true;
  }

  /// A floating-point variable of rank 0. The name "" means the learning rate of `fit`'s optimizer.
  double read(std::string_view variable) const { return read_setting(resolve(variable)); }
  void write(std::string_view variable, double value) { write_setting(resolve(variable), value); }
  /// The name that `variable` stands for, which differs only for "".
  std::string_view resolve(std::string_view variable) const {
    if (variable.empty() && rate_.empty())
      detail::fail("fit runs no optimizer or several, so a hook must name its .variable");
    return variable.empty() ? rate_ : variable;
  }

  /// In `before_step`: multiplies the variable for this step only. Factors from several hooks
  /// multiply, and the value that the step used is reported under the variable's name.
  void scale(std::string_view variable, double factor) {
    if (!loop_.preparing_step)
      detail::fail("scale belongs in before_step; to change a variable for good, use write");
    const std::string_view name = resolve(variable);
    auto found = std::ranges::find(loop_.scalings, name, &detail::LoopRecord::Scaling::variable);
    if (found == loop_.scalings.end()) found = loop_.scalings.insert(found, {std::string(name)});
    found->factor *= factor;
  }

  /// In `at_rest`: the position in the data, and the state of all metrics and hooks.
  Metadata snapshot() {
    Metadata metadata;
    SavedState saved = detail::StateAccess::saving(metadata);
    persist(saved);
    std::string names;
    for (Figure figure : figures()) {
      saved.keep(figure_key(figure.name), figure.value);
      names += detail::join(figure.name, "\n");
    }
    saved.keep(figure_names_key, names);
    if (!loop_.resumed_from) return metadata;
    // The weights need their transforms, also if this run was not given them again.
    for (const auto& entry : *loop_.resumed_from) {
      if (entry.first.starts_with(detail::transform_key_prefix)) metadata.insert(entry);
    }
    return metadata;
  }

  /// In `restore`: goes on from a snapshot.
  void resume(Metadata snapshot) {
    if (!snapshot.contains("state.trainer.step"))
      detail::fail("the checkpoint was not saved by fit, so it has no position to resume from");
    SavedState saved = detail::StateAccess::restoring(snapshot);
    persist(saved);
    loop_.resumed_from = std::move(snapshot);
  }

 protected:
  explicit TrainingStatus(std::string rate) : rate_(std::move(rate)) {}
  ~TrainingStatus() = default;

  detail::LoopRecord& loop() { return loop_; }

  /// Brings back the checkpoint's figures that only a step would have reported again.
  void recall_figures() {
    std::string names;
    if (loop_.resumed_from)
      detail::StateAccess::restoring(*loop_.resumed_from).keep(figure_names_key, names);
    for (std::size_t first = 0, end = 0; (end = names.find('\n', first)) != std::string::npos;
         first = end + 1) {
      const std::string name = names.substr(first, end - first);
      if (!loop_.figures.contains(name)) announce(name);
    }
  }

 private:
  static constexpr const char* figure_names_key = "trainer.figures";
  static std::string figure_key(std::string_view name) { return detail::join("figure.", name); }

  virtual void report_metrics() = 0;
  virtual void persist(SavedState& saved) = 0;
  virtual double read_setting(std::string_view name) const = 0;
  virtual void write_setting(std::string_view name, double value) = 0;

  detail::LoopRecord loop_;
  std::string rate_;
};

namespace detail {

/// Hooks run on all ranks, but only one of those uses files and the terminal.
inline bool is_writing_rank(const TrainingStatus& status) { return status.group().rank() == 0; }

}  // namespace detail

/// What every hook is called with.
template <class Net, class D = Cpu>
class Training : public TrainingStatus {
 public:
  Model<Net, D>& model() const { return *model_; }

 protected:
  Training(Model<Net, D>& model, std::string rate)
      : TrainingStatus(std::move(rate)), model_(&model) {}
  ~Training() = default;

 private:
  /// Calls `visitor` with the entry and a zero of its type.
  auto with_setting(std::string_view name, const auto& visitor) const {
    const detail::Tables& tables = detail::ModelAccess::state(*model_).tables();
    const int entry = tables.find(detail::Space::variables, std::string(name).c_str());
    if (entry < 0 || tables.entries[entry].role == Role::constant ||
        !detail::is_floating(tables.entries[entry].type) ||
        tables.shapes[tables.entries[entry].shape].rank != 0) {
      detail::fail("the model has no variable '", name, "' that is one floating-point number");
    }
    return tables.entries[entry].type == ElementType::float32 ? visitor(entry, float{})
                                                              : visitor(entry, double{});
  }

  double read_setting(std::string_view name) const final {
    return with_setting(name, [&](int entry, auto value) {
      detail::ModelAccess::state(*model_).download(entry, &value);
      return double{value};
    });
  }

  void write_setting(std::string_view name, double value) final {
    with_setting(name, [&]<class T>(int entry, T) {
      const auto narrowed = static_cast<T>(value);
      detail::ModelAccess::state(*model_).upload(entry, &narrowed);
    });
  }

  Model<Net, D>* model_;
};

}  // namespace tenon
