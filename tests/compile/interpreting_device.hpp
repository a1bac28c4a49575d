// A Device for plans that are made at run time, and so have no kernel types. It interprets the
// instructions of each form, for doubles and bools.
#pragma once

#include <array>
#include <stdexcept>
#include <support/plain_device.hpp>
#include <tenon/tenon.hpp>

struct InterpretingDevice : support::PlainDevice<> {
  using PlainDevice::PlainDevice;
  using Launch = tenon::detail::Launch;
  using Launcher = void (*)(InterpretingDevice&, const Launch&);
  static constexpr int max_forms = 256;

  const tenon::detail::Plan* plan = nullptr;

  static const Launcher* launchers() {
    static constexpr auto all = []<int... Form>(std::integer_sequence<int, Form...>) {
      return std::array<Launcher, max_forms>{&launch_form<Form>...};
    }(std::make_integer_sequence<int, max_forms>());
    return all.data();
  }

 private:
  template <int Form>
  static void launch_form(InterpretingDevice& device, const Launch& launch) {
    device.interpret(device.plan->forms[Form], launch);
  }

  [[gnu::noinline]] void interpret(const tenon::detail::Form& form, const Launch& launch) const {
    using namespace tenon::detail;
    ElementPort port{launch.arguments, {}, nullptr};
    support::for_each_index(launch, ~launch.reduced, port, [&] {
      const bool sums = form.op == op_id<tenon::Sum>;
      double total = sums ? 0 : -HUGE_VAL;
      support::for_each_index(launch, launch.reduced, port, [&] {
        const double last = run_instructions(form, launch, port);
        total = sums ? total + last : std::max(total, last);
      });
      if (form.kind == Kind::reduce) *port.address<double>(0) = total;
    });
  }

  /// Reads along a row as the instruction's Access says, which is what Cpu relies on.
  static void* address(const tenon::detail::Instruction& instruction, const Launch& launch,
                       const tenon::detail::ElementPort& port) {
    using namespace tenon::detail;
    const Argument& argument = launch.arguments[instruction.a];
    const Index actual = argument.stride[column_axis];
    const Index claimed = instruction.access == Access::unit ? 1 : 0;
    const Index error = instruction.access == Access::strided ? 0 : claimed - actual;
    return argument.base + (port.offset(instruction.a) + error * port.index[column_axis]) *
                               element_size(instruction.type);
  }

  double run_instructions(const tenon::detail::Form& form, const Launch& launch,
                          const tenon::detail::ElementPort& port) const {
    using namespace tenon::detail;
    std::array<double, 128> registers{};
    double* values = registers.data();
    for (int i = 0; i < form.count; ++i) {
      const Instruction& now = plan->instructions[form.first + i];
      const bool is_bool = now.type == tenon::ElementType::boolean;
      if (now.code == Opcode::load && is_bool) {
        values[i] = *static_cast<bool*>(address(now, launch, port)) ? 1 : 0;
      } else if (now.code == Opcode::load) {
        values[i] = *static_cast<double*>(address(now, launch, port));
      } else if (now.code == Opcode::store && is_bool) {
        *static_cast<bool*>(address(now, launch, port)) = values[now.b] != 0;
      } else if (now.code == Opcode::store) {
        *static_cast<double*>(address(now, launch, port)) = values[now.b];
      } else if (now.code == Opcode::given) {
        values[i] = unpack_given<double>(launch.arguments[now.a].offset);
      } else if (now.code == Opcode::product) {
        values[i] = support::dot<double>(launch, port);
      } else if (now.code == Opcode::yield) {
        values[i] = values[now.a];
      } else {
        values[i] =
            apply(now.op, values[now.a], values[std::max(now.b, 0)], values[std::max(now.c, 0)]);
      }
    }
    return values[form.count - 1];
  }

  static double apply(std::uint32_t op, double a, double b, double c) {
    using namespace tenon;
    using detail::op_id;
    // clang-format off
    switch (op) {
      case op_id<Add>: return a + b;
      case op_id<Sub>: return a - b;
      case op_id<Mul>: return a * b;
      case op_id<Div>: return a / b;
      case op_id<Neg>: return -a;
      case op_id<Maximum>: return std::max(a, b);
      case op_id<Tanh>: return std::tanh(a);
      case op_id<detail::Convert>: return a;
      case op_id<Less>: return a < b ? 1 : 0;
      case op_id<IsFinite>: return std::isfinite(a) ? 1 : 0;
      case op_id<Equal>: return a == b ? 1 : 0;
      case op_id<Where>: case op_id<detail::Select>: return a != 0 ? b : c;
      case op_id<detail::Absorb>: return a == 0 ? 0 : b;
      default: throw std::logic_error("the interpreter lacks an op");
    }
    // clang-format on
  }
};
