// The meaning of a recorded graph, with no pass involved: each node gets an xtensor array of its
// own.
#pragma once

#include <map>
#include <string_view>
#include <support/reference.hpp>
#include <tenon/tenon.hpp>

class NaiveEvaluator {
 public:
  using Array = support::Array;
  using Kind = tenon::detail::Kind;

  /// `sources` has the value of each input and variable by entry. `items` is the one dimension.
  NaiveEvaluator(const tenon::detail::Program& program, const std::map<int, Array>& sources,
                 std::size_t items)
      : program_(program), sources_(&sources), items_(items) {
    evaluate(1, program.code.nodes.size);
  }

  const Array& value(int id) const { return values_.at(id); }

  static support::Sizes sizes(const tenon::detail::Extents& shape, std::size_t items) {
    support::Sizes all;
    for (int axis = 0; axis < shape.rank; ++axis) {
      all.push_back(shape.extent[axis] < 0 ? items : static_cast<std::size_t>(shape.extent[axis]));
    }
    return all;
  }

 private:
  using Position = std::vector<std::size_t>;

  support::Sizes sizes(int id) const {
    tenon::detail::Extents shape = program_.tables.shapes[program_.code.nodes[id].shape];
    for (tenon::detail::Index& extent : shape.extent) {
      if (extent >= 0) continue;
      const std::string_view name =
          program_.tables.text(program_.tables.symbols[static_cast<int>(~extent)].formula);
      if (name == "batch") continue;
      extent = name.starts_with("_blocks")
                   ? 1
                   : program_.tables.dimensions[program_.tables.find_dimension(name)].whole;
    }
    return sizes(shape, items_);
  }
  int operand(int id, int k) const { return program_.code.operand(id, k); }
  const Array& in(int id, int k) const { return values_.at(operand(id, k)); }

  template <class Visit>
  static void for_each_position(const support::Sizes& shape, Visit visit) {
    Position at(shape.size());
    for (bool more = true; more;) {
      visit(at);
      more = false;
      for (std::size_t axis = at.size(); !more && axis-- > 0;) {
        at[axis] = (at[axis] + 1) % shape[axis];
        more = at[axis] != 0;
      }
    }
  }

  /// Broadcasts.
  static double element(const Array& array, const Position& at) {
    std::size_t flat = 0;
    for (std::size_t axis = 0; axis < array.dimension(); ++axis) {
      flat = flat * array.shape()[axis] +
             at[at.size() - array.dimension() + axis] % array.shape()[axis];
    }
    return array.data()[flat];
  }

  /// False if a guard has ended the step.
  bool evaluate(int first, int end) {
    for (int id = first; id < end; ++id) {
      const Kind kind = program_.code.nodes[id].kind;
      if (kind == Kind::loop) {
        id = run_loop(id);
      } else if (kind == Kind::guard) {
        if (in(id, 0)() == 0) return false;
      } else if (kind != Kind::carry && kind != Kind::gradient) {
        values_[id] = compute(id);
      }
    }
    return true;
  }

  /// A loop over blocks takes the whole as one block.
  int run_loop(int loop) {
    int scan = loop;
    while (program_.code.nodes[scan].kind != Kind::scan || operand(scan, 0) != loop) ++scan;
    const int count = program_.code.nodes[scan].count;
    for (int k = 1; k < count; k += 2) values_[operand(scan, k)] = in(operand(scan, k), 1);
    const bool backwards =
        tenon::detail::LoopTraits::of(program_.code.nodes[loop].attribute).backwards;
    const std::size_t steps = sizes(loop)[0];
    history_[scan].assign(steps, {});
    for (std::size_t done = 0; done < steps; ++done) {
      const std::size_t step = step_[loop] = backwards ? steps - 1 - done : done;
      if (!evaluate(loop + 1, scan)) break;
      history_[scan][step] = {values_.upper_bound(loop), values_.lower_bound(scan)};
      for (int k = 1; k < count; k += 2)
        values_[operand(scan, k)] = history_[scan][step].at(operand(scan, k + 1));
    }
    return scan;
  }

  Array compute(int id) {
    const tenon::detail::Node& node = program_.code.nodes[id];
    const std::string_view op = node.op->name;
    if (op == "input" || op == "variable") return sources_->at(static_cast<int>(node.attribute));
    if (op == "assign" || op == "final" || op == "rejoined") return in(id, 1);
    if (op == "block_of") return in(id, 0);
    if (op == "matmul") return support::product(in(id, 0), in(id, 1));
    Array result = Array::from_shape(sizes(id));
    double* next = result.data();
    if (op == "reshape" || op == "after" || op == "part") {
      std::copy_n(in(id, 0).data(), result.size(), next);
    } else if (node.kind == Kind::reduce) {
      reduce(node, in(id, 0), result);
    } else {
      for_each_position(sizes(id), [&](const Position& at) { *next++ = compute_at(id, at); });
    }
    return result;
  }

  static void reduce(const tenon::detail::Node& node, const Array& x, Array& result) {
    const bool sums = std::string_view(node.op->name) == "sum";
    result.fill(sums ? 0 : -HUGE_VAL);
    for_each_position({x.shape().begin(), x.shape().end()}, [&](const Position& at) {
      std::size_t flat = 0;
      for (std::size_t axis = 0; axis < at.size(); ++axis) {
        if ((node.attribute >> axis & 1) == 0) flat = flat * x.shape()[axis] + at[axis];
      }
      double& total = result.data()[flat];
      total = sums ? total + element(x, at) : std::max(total, element(x, at));
    });
  }

  double compute_at(int id, Position at) const {
    const tenon::detail::Node& node = program_.code.nodes[id];
    const std::string_view op = node.op->name;
    if (op == "literal") return tenon::detail::literal_value<double>(node.attribute);
    if (op == "iota" || op == "require_items") return 0;  // Nothing here reads them.
    if (op == "stacked") {
      const auto& step = history_.at(operand(id, 0))[at[0]];
      return step.empty() ? 0 : element(step.at(operand(id, 1)), at);
    }
    if (op == "step_of") {
      at.insert(at.begin(), step_.at(operand(id, 1)));
    } else if (op == "slice") {
      const auto [axis, start, step] = tenon::detail::Range::of(node.attribute);
      std::size_t& position = at[static_cast<std::size_t>(axis)];
      position = static_cast<std::size_t>(start + step * static_cast<std::int64_t>(position));
    } else if (op == "concat") {
      const auto axis = static_cast<std::size_t>(
          tenon::detail::Range::of(program_.code.nodes[operand(id, 0)].attribute).axis);
      int part = 0;
      while (at[axis] >= in(id, part).shape()[axis]) at[axis] -= in(id, part++).shape()[axis];
      return element(in(id, part), at);
    } else if (node.kind == Kind::axes) {
      Position source(in(id, 0).dimension());
      for (std::size_t axis = 0; axis < at.size(); ++axis) {
        const int from = tenon::detail::AxisMap{node.attribute}.source(static_cast<int>(axis));
        if (from >= 0) source[static_cast<std::size_t>(from)] = at[axis];
      }
      at = source;
    }
    const auto x = [&](int k) { return element(in(id, k), at); };
    if (tenon::detail::is_view(node.kind)) return x(0);
    if (op == "add") return x(0) + x(1);
    if (op == "sub") return x(0) - x(1);
    if (op == "mul") return x(0) * x(1);
    if (op == "tanh") return std::tanh(x(0));
    if (op == "less") return x(0) < x(1) ? 1 : 0;
    if (op == "where") return x(0) != 0 ? x(1) : x(2);
    throw std::logic_error("the evaluator lacks " + std::string(op));
  }

  tenon::detail::Program program_;
  const std::map<int, Array>* sources_;
  std::size_t items_;
  std::map<int, Array> values_;
  std::map<int, std::size_t> step_;
  std::map<int, std::vector<std::map<int, Array>>> history_;
};
