// Takes the steps of a bound plan on a device.
#pragma once

#include <cstdint>
#include <functional>
#include <tenon/ops/check.hpp>
#include <tenon/runtime/exchange.hpp>
#include <tenon/runtime/transfers.hpp>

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
  Index elements() const { return product_of_extents(*bound.launches[step].shapes); }
};

/// Follows a run. If it throws, the run stops.
using Watcher = std::function<void(const RunPoint&)>;

[[noreturn]] inline void refuse(const BoundPlan& bound, const IndexCheck& check,
                                std::int64_t index) {
  const Index limit = bound.dimensions.extents(check.shape).last();
  const auto explain = [&](const char* otherwise, const std::string& range) {
    return join(check.entry < 0 ? otherwise : bound.dimensions.subject(check.entry), " gives ",
                index, ", which is out of range for ", range, " at ", describe(check.site).view());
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

template <Device D>
struct Stepper {
  State<D>& state;
  const Executable<D>& executable;
  BoundPlan& bound;
  const Watcher& watcher;
  Exchange<D>* exchange;  // null unless the run has offers and the model a group

  /// The steps from `first` up to `end`, which are whole loops.
  void take(int first, int end) const {
    D& device = state.device();
    const Span<Step> steps = executable.plan->steps;
    for (int i = first; i < end; ++i) {
      if (steps[i].kind == StepKind::launch) {
        Launch& launch = bound.launches[i];
        executable.launchers[steps[i].target](device, launch);
        ++launch.repeats;
        if (exchange != nullptr) exchange->poll();
      } else if (steps[i].kind != StepKind::probe) {
        i = control(i);
        continue;
      }
      if (watcher) tell(i);
    }
  }

  void take_all() const {
    if (watcher) tell(-1);
    take(0, executable.plan->steps.size);
  }

 private:
  [[gnu::noinline]] void tell(int step) const {
    const Plan& plan = *executable.plan;
    HostBuffer copy;
    const std::byte* value = nullptr;
    if (step >= 0 && plan.steps[step].kind == StepKind::probe) {
      const Argument& shown = bound.arguments[plan.steps[step].first];
      const int slot = plan.arguments[plan.steps[step].first];
      value = shown.base + shown.offset * element_size(plan.slots[slot].type);
      if constexpr (!D::shares_host_memory) {
        const Index bytes =
            RunPoint{plan, bound, step, nullptr}.elements() * element_size(plan.slots[slot].type);
        copy = state.scratch(bytes);
        state.device().download(copy.data(), value, static_cast<std::size_t>(bytes));
        value = copy.data();
      }
    }
    state.device().wait();
    watcher({plan, bound, step, value});
  }

  /// Returns the step to go on after.
  [[gnu::noinline]] int control(int index) const {
    const Plan& plan = *executable.plan;
    const Step& step = plan.steps[index];
    if (step.kind == StepKind::start) {
      // A recording can't hold a fetch, so there it is left to the wait.
      if constexpr (!QueuedDevice<D>) fetch_verdict(step.target);
    } else if (step.kind == StepKind::wait) {
      if (exchange != nullptr) exchange->pause();
      test_verdicts(step.first, step.first + step.count);
      if (exchange != nullptr) exchange->resume();
    } else if (step.kind == StepKind::offer) {
      if (exchange != nullptr) {
        exchange->offer(state.device(), bound.address(step.target), bound.bytes(step.target),
                        plan.slots[step.target].type, step.setting);
      }
    } else if (step.kind == StepKind::await) {
      if (exchange != nullptr) exchange->await(state.device());
    } else if (step.kind == StepKind::loop) {
      if (!bound.enter(index)) return step.target;
    } else if (step.kind == StepKind::guard) {
      bool holds = false;
      const Argument& condition = bound.arguments[step.first];
      detail::fetch_from(state.device(), &holds, condition.base + condition.offset, sizeof holds);
      detail::finish_transfers(state.device());
      if (holds) return index;
      const int loop = step.target;
      return bound.repeat(loop, step.setting != 0) ? loop : plan.steps[loop].target;
    } else if (bound.repeat(step.target, false)) {
      return step.target;
    }
    return index;
  }

  void fetch_verdict(int check) const {
    detail::fetch_from(state.device(), &bound.verdicts[check],
                       bound.address(executable.plan->index_checks[check].slot),
                       sizeof(std::int64_t));
  }

  void test_verdicts(int first, int end) const {
    for (int i = first; QueuedDevice<D> && i < end; ++i) fetch_verdict(i);
    detail::finish_transfers(state.device());
    for (int i = first; i < end; ++i) {
      if (bound.verdicts[i] != CheckIndex::passed)
        refuse(bound, executable.plan->index_checks[i], bound.verdicts[i]);
    }
  }
};

}  // namespace tenon::detail
