// Carries out plans on a device. Nothing here depends on the graph's type.
#pragma once

#include <cstdint>
#include <functional>
#include <numeric>
#include <tenon/ops/check.hpp>
#include <tenon/runtime/bound_plan.hpp>
#include <tenon/runtime/state.hpp>

namespace tenon::detail {

/// A plan with its kernels.
template <Device D>
struct Executable {
  using Launcher = void (*)(D&, const Launch&);

  const Plan* plan;
  const Launcher* launchers;  // by form
  DimensionSet needed;
};

/// What a watcher is told after each kernel and each probe.
struct RunPoint {
  const Plan& plan;
  const BoundPlan& bound;
  int step;           // -1 before the first
  const void* value;  // of a probe, on the host

  /// Of a probe.
  Index elements() const {
    const Extents& shape = *bound.launches[step].shapes;
    return std::accumulate(shape.extent, shape.extent + shape.rank, Index{1}, std::multiplies<>());
  }
};

/// Follows a run. If it throws, the run stops.
using Watcher = std::function<void(const RunPoint&)>;

template <Device D>
class Workspace {
 public:
  struct Run {
    const Executable<D>* executable;
    BoundPlan bound;
  };

  Workspace(const Tables& tables, const ModelOptions& options, Span<Port> extents)
      : state_(tables, options, extents), arena_(state_.device().allocate(0)) {}

  /// A copy is as well prepared as the original.
  Workspace(const Workspace& other) : state_(other.state()), runs_(other.runs_) {
    grow_arena(other.arena_bytes_, state_.dimensions());
  }
  Workspace(Workspace&&) noexcept = default;
  Workspace& operator=(const Workspace& other) {
    if (this != &other) *this = Workspace(other);
    return *this;
  }
  Workspace& operator=(Workspace&&) noexcept = default;
  ~Workspace() = default;

  State<D>& state() {
    require_state();
    return state_;
  }
  const State<D>& state() const {
    require_state();
    return state_;
  }

  /// Checks the ports, and makes the run ready for data of their shapes.
  Run& bind(const Executable<D>& executable, Span<Port> ports) {
    if (state_.take_moved()) invalidate_runs();
    for (Run& run : runs_) {
      if (run.executable == &executable && run.bound.matches(ports)) return run;
    }
    return rebind(executable, ports);
  }

  void prepare(Run& run) {
    for (Attachment& attachment : run.bound.attachments) run.bound.reserve_staging(attachment);
    state_.device().prepare();
  }

  /// `ports` has all feeds and outputs, in the shapes that the run is bound for.
  void execute(Run& run, Span<Port> ports, const Watcher& watcher = {}) {
    BoundPlan& bound = run.bound;
    const bool staged = attach(bound, ports);
    D& device = state_.device();
    if constexpr (!D::shares_host_memory) {
      for (const Attachment& each : bound.attachments) {
        if (!each.is_output)
          device.upload(each.on_device, each.on_host, static_cast<std::size_t>(each.bytes));
      }
    }
    try {
      take_steps(run, watcher);
    } catch (...) {
      bound.invalidate();  // A loop may have moved its arguments.
      throw;
    }
    if constexpr (!D::shares_host_memory) {
      for (const Attachment& each : bound.attachments) {
        if (each.is_output)
          device.download(each.on_host, each.on_device, static_cast<std::size_t>(each.bytes));
      }
    }
    device.wait();
    if (staged) deliver_staged(bound, ports);
  }

 private:
  void require_state() const {
    if (state_.is_moved_from()) fail("the model has been moved from");
  }

  [[gnu::noinline]] Run& rebind(const Executable<D>& executable, Span<Port> ports) {
    require_state();
    int index = 0;
    while (index < runs_.size && runs_[index].executable != &executable) ++index;
    if (index == runs_.size) {
      runs_.push(
          {&executable, BoundPlan(*executable.plan, state_.tables(), !D::shares_host_memory)});
    }
    BoundPlan& bound = runs_[index].bound;
    bound.measure(state_.dimensions(), ports, executable.needed, [&](Index bytes) {
      if (bytes > arena_bytes_) grow_arena(bytes, bound.dimensions);
    });
    for (const Slot& slot : executable.plan->slots) {
      if (const auto entry = static_cast<int>(slot.attribute);
          slot.kind == Kind::variable && state_.grows(entry))
        state_.reserve_rows(entry, bound.dimensions.extents(slot.shape).extent[0]);
    }
    if (state_.take_moved()) invalidate_runs();
    bound.locate(ports, arena_.get(), state_.addresses());
    return runs_[index];
  }

  void grow_arena(Index bytes, const Dimensions& dimensions) {
    typename D::Memory larger = state_.device().allocate(static_cast<std::size_t>(bytes));
    if (larger.get() == nullptr)
      fail("can't allocate ", bytes, " bytes for a run", dimensions.explain());
    arena_ = std::move(larger);
    arena_bytes_ = bytes;
    invalidate_runs();
  }

  void invalidate_runs() {
    for (Run& run : runs_) run.bound.invalidate();
  }

  static Attachment* attachment(BoundPlan& bound, const Port& port) {
    const int index = port.shape.entry < 0 ? 0 : bound.attachment_of[port.shape.entry];
    return index == 0 ? nullptr : &bound.attachments[index - 1];
  }

  static bool overlap(const Attachment& a, const Attachment& b) {
    const std::less<> before;
    return before(a.on_host, b.on_host + b.bytes) && before(b.on_host, a.on_host + a.bytes);
  }

  /// Points the kernels at the caller's memory, or at a copy. Returns whether an output is copied.
  static bool attach(BoundPlan& bound, Span<Port> ports) {
    bool staged = false;
    for (const Port& port : ports) {
      Attachment* each = attachment(bound, port);
      if (each == nullptr) continue;
      each->on_host = static_cast<std::byte*>(port.data);
      if (port.data != nullptr) continue;
      bound.reserve_staging(*each);
      each->on_host = each->staging.data();
      staged = staged || each->is_output;
      if (!each->is_output) bound.dimensions.gather(port, each->on_host);
    }
    for (Attachment& each : bound.attachments) {
      // An output may lie where a feed does, and must not change it while it is still needed.
      for (int i = 0; each.is_output && i < bound.attachments.size; ++i) {
        if (&each == &bound.attachments[i] || !overlap(each, bound.attachments[i])) continue;
        bound.reserve_staging(each);
        each.on_host = each.staging.data();
        staged = true;
      }
      for (const int argument : each.arguments) bound.arguments[argument].base = each.on_host;
    }
    return staged;
  }

  static void deliver_staged(BoundPlan& bound, Span<Port> ports) {
    for (const Port& port : ports) {
      const Attachment* each = attachment(bound, port);
      if (each != nullptr && each->is_output && each->on_host != port.data) {
        port.transfer(port.object, each->on_host);
      }
    }
  }

  void take_steps(Run& run, const Watcher& watcher) {
    D& device = state_.device();
    [[maybe_unused]] const auto scope = device.enter();
    const Span<Step> steps = run.executable->plan->steps;
    if (watcher) tell(watcher, run, -1);
    for (int i = 0; i < steps.size; ++i) {
      if (steps[i].kind == StepKind::launch) {
        Launch& launch = run.bound.launches[i];
        run.executable->launchers[steps[i].target](device, launch);
        ++launch.repeats;
      } else if (steps[i].kind != StepKind::probe) {
        i = control(run, i);
        continue;
      }
      if (watcher) tell(watcher, run, i);
    }
  }

  [[gnu::noinline]] void tell(const Watcher& watcher, const Run& run, int step) {
    const Plan& plan = *run.executable->plan;
    HostBuffer copy;
    const std::byte* value = nullptr;
    if (step >= 0 && plan.steps[step].kind == StepKind::probe) {
      const Argument& shown = run.bound.arguments[plan.steps[step].first];
      const int slot = plan.arguments[plan.steps[step].first];
      value = shown.base + shown.offset * element_size(plan.slots[slot].type);
      if constexpr (!D::shares_host_memory) {
        const Index bytes = RunPoint{plan, run.bound, step, nullptr}.elements() *
                            element_size(plan.slots[slot].type);
        copy = state_.scratch(bytes);
        state_.device().download(copy.data(), value, static_cast<std::size_t>(bytes));
        value = copy.data();
      }
    }
    state_.device().wait();
    watcher({plan, run.bound, step, value});
  }

  /// Returns the step to go on after.
  [[gnu::noinline]] int control(Run& run, int index) {
    const Plan& plan = *run.executable->plan;
    const Step& step = plan.steps[index];
    BoundPlan& bound = run.bound;
    if (step.kind == StepKind::start) {
      state_.device().download(&bound.verdicts[step.target],
                               bound.address(plan.index_checks[step.target].slot),
                               sizeof(std::int64_t));
    } else if (step.kind == StepKind::wait) {
      state_.device().wait();
      for (int i = step.first; i < step.first + step.count; ++i) {
        if (bound.verdicts[i] != CheckIndex::passed)
          refuse(bound, plan.index_checks[i], bound.verdicts[i]);
      }
    } else if (step.kind == StepKind::loop) {
      if (!bound.enter(index)) return step.target;
    } else if (step.kind == StepKind::guard) {
      bool holds = false;
      const Argument& condition = bound.arguments[step.first];
      state_.device().download(&holds, condition.base + condition.offset, sizeof holds);
      state_.device().wait();
      if (holds) return index;
      const int loop = step.target;
      return bound.repeat(loop, step.setting != 0) ? loop : plan.steps[loop].target;
    } else if (bound.repeat(step.target, false)) {
      return step.target;
    }
    return index;
  }

  [[noreturn]] static void refuse(const BoundPlan& bound, const IndexCheck& check,
                                  std::int64_t index) {
    const Index limit = bound.dimensions.extents(check.shape).last();
    const auto explain = [&](const char* otherwise, const std::string& range) {
      return join(check.entry < 0 ? otherwise : bound.dimensions.subject(check.entry), " gives ",
                  index, ", which is out of range for ", range, " at ",
                  describe(check.site).view());
    };
    if (check.op == op_id<CheckBlank> && index >= limit)
      fail(explain("the option blank", join("the ", limit, " classes")));
    if (check.op == op_id<CheckBlank>)
      fail(explain("a tensor of labels", "a label, since it is the blank,"));
    if (check.op == op_id<CheckLength>)
      fail(explain("a tensor of lengths", join("a length from 0 to ", limit - 1)));
    if (check.op == op_id<CheckLabel>)
      fail(explain("a tensor of labels", join("the ", limit, " classes")));
    fail(explain("a tensor of indices", join("the ", limit, " positions")));
  }

  State<D> state_;
  typename D::Memory arena_;
  Index arena_bytes_ = 0;
  Vec<Run> runs_;
};

}  // namespace tenon::detail
