// Fails if the library has a primitive that no comparison launches.
#pragma once

#include <algorithm>
#include <conformance/comparison.hpp>
#include <conformance/defined_ops.hpp>
#include <conformance/opaque.hpp>
#include <cstdint>
#include <vector>

namespace conformance {

/// The ops in the kernels that runs have launched.
struct LaunchedOps {
  std::vector<std::uint32_t> ids;
  bool has_users_kernel = false;

  void note(const detail::RunPoint& point) {
    if (point.step < 0) return;
    const detail::Form& form = point.plan.forms[point.plan.steps[point.step].target];
    if (form.kind == detail::Kind::matmul) {
      ids.push_back(detail::op_id<MatMul>);
    } else if (form.op == detail::op_id<detail::Opaque<ScaleColumns>>) {
      has_users_kernel = true;
    } else if (form.kind != detail::Kind::map) {
      ids.push_back(form.op);
    }
    for (int i = form.first; i < form.first + form.count; ++i) {
      const detail::Instruction& instruction = point.plan.instructions[i];
      if (instruction.code == detail::Opcode::apply) ids.push_back(instruction.op);
    }
  }
};

/// Passes and the runtime deal with these kinds. Any other, or none, is taken to reach a device.
inline bool stays_on_host(const std::string& kind) {
  constexpr std::string_view kinds =
      " input variable output buffer literal size iota axes reshape slice element loop carry scan"
      " scan_result assign write check guard requirement offer await probe part assemble by_mode"
      " forward custom gradient minimize stage ";
  return kinds.find(" " + kind + " ") != std::string_view::npos;
}

inline void check_census(const LaunchedOps& launched, const char* folder) {
  std::vector<std::uint32_t> unexplained = launched.ids;
  for (const DefinedOp& op : SourceScan(folder).ops()) {
    if (stays_on_host(op.kind)) continue;
    const auto id = static_cast<std::uint32_t>(detail::hash_text(op.name.c_str()) >> 16U);
    const bool is_compared = std::erase(unexplained, id) > 0;
    CHECK_MESSAGE(is_compared, "no graph in tests/conformance launches the op ", op.name);
  }
  CHECK_MESSAGE(unexplained.empty(), "an op was launched that the scan of the sources missed");
  CHECK(launched.has_users_kernel);
}

/// It runs each graph itself, so it doesn't matter which other cases have run.
template <Device D>
void covers_every_primitive() {
  LaunchedOps launched;
  for (const auto each : surveys<D>())
    each([&](const detail::RunPoint& point) { launched.note(point); });
  check_census(launched, TENON_INCLUDE_FOLDER);
}

template <Device D>
bool add_census(const char* device) {
  return add_case(&covers_every_primitive<D>, "every primitive is compared", device);
}

}  // namespace conformance
