// Cuts a plan where a device's queue needs the host.
#pragma once

#include <tenon/runtime/bound_plan.hpp>

namespace tenon::detail {

/// Steps in a row, with whole loops.
struct Leg {
  int first;
  int end;
  /// The host decides something here, or runs a user's code. Other legs can be recorded.
  bool needs_host;
};

struct Legs {
  Vec<Leg> all;
  /// After so many, the outputs are complete and the run can no longer be refused.
  int before_outputs = 0;
};

inline bool needs_host(const Plan& plan, const Step& step) {
  return (step.kind >= StepKind::wait && step.kind <= StepKind::await) ||
         step.kind >= StepKind::guard ||
         (step.kind == StepKind::launch && plan.forms[step.target].foreign);
}

inline bool touches_output(const BoundPlan& bound, const Step& step) {
  for (int k = 0; step.kind == StepKind::launch && k < step.count; ++k) {
    if (bound.storage(step.first + k).kind == Kind::output) return true;
  }
  return false;
}

inline Legs find_legs(const Plan& plan, const BoundPlan& bound) {
  int outputs_end = 0;
  for (int i = 0; i < plan.steps.size; ++i) {
    if (needs_host(plan, plan.steps[i]) || touches_output(bound, plan.steps[i]))
      outputs_end = i + 1;
  }
  Legs legs;
  for (int first = 0, end = 0; first < plan.steps.size; first = end) {
    end = 1 + (plan.steps[first].kind == StepKind::loop ? plan.steps[first].target : first);
    const bool host = std::any_of(plan.steps.data + first, plan.steps.data + end,
                                  [&](const Step& step) { return needs_host(plan, step); });
    const bool follows_outputs = first >= outputs_end && legs.before_outputs == legs.all.size;
    if (first == 0 || follows_outputs || legs.all[legs.all.size - 1].needs_host != host)
      legs.all.push({first, end, host});
    legs.all[legs.all.size - 1].end = end;
    if (first < outputs_end) legs.before_outputs = legs.all.size;
  }
  return legs;
}

/// About how many launches some steps make.
inline double count_launches(const Plan& plan, const BoundPlan& bound, int first, int end) {
  double count = 0;
  for (int i = first; i < end; ++i) {
    const Step& step = plan.steps[i];
    count += step.kind == StepKind::launch ? 1 : 0;
    if (step.kind != StepKind::loop) continue;
    count += static_cast<double>(bound.loops[i].length) *
             count_launches(plan, bound, i + 1, step.target);
    i = step.target;
  }
  return count;
}

}  // namespace tenon::detail
