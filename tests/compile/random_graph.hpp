// Records a random graph: maps, products, reductions, views, layouts, joins, nested scans and
// assignments over a few inputs and variables, with shared and repeated parts.
#pragma once

#include <random>
#include <string>
#include <tenon/tenon.hpp>
#include <vector>

class RandomGraph {
 public:
  using Value = tenon::detail::Value;

  struct Pair {
    int variable;  // an entry
    int node;      // its next value, or the entry of its gradient
  };
  std::vector<Pair> assignments;
  std::vector<Pair> gradients;
  int loss = 0;
  std::vector<std::string> results;

  explicit RandomGraph(unsigned seed) : engine_(seed) {
    using namespace tenon::detail;
    items_ = graph_.intern(tenon::Derived(tenon::batch));
    const Extents shapes[] = {{2, {items_, 3}}, {2, {3, 3}}, {1, {3}}, {3, {2, items_, 3}},
                              {2, {3, 3}},      {2, {3, 1}}, {0, {}},  {2, {2, 3}}};
    for (int i = 0; i < 8; ++i) {
      const bool is_input = i == 0 || i == 3;
      const Entry entry = make_entry(is_input ? tenon::Role::input : tenon::Role::parameter,
                                     tenon::ElementType::float64, graph_.intern(shapes[i]));
      pool_.push_back(declare_source(graph_, entry, {"source", i}));
    }
    const std::vector<Value> sources = pool_;
    grow(5 + below(30), 0);

    const Value total = reduced(pool_.back()) + reduced(pick()) * reduced(pick());
    loss = total.id;
    for (int i = below(3); i >= 0; --i) declare(tenon::Role::output, pick());
    for (const Value source : sources) {
      const auto entry = static_cast<int>(source.node().attribute);
      if (below(2) == 0) {
        const int marker =
            graph_.add(info<Gradient>, source.type(), source.shape(), 0, total.id, source.id);
        gradients.push_back({entry, declare(tenon::Role::output, {&graph_, marker})});
      }
      if (source.node().kind == Kind::variable && below(2) == 0) {
        const Value next = pick_like(source);
        declare(tenon::Role::action, emit_assign(source, next));
        assignments.push_back({entry, next.id});
      }
    }
  }

  tenon::detail::ProgramOf<tenon::detail::Vec> finish() { return graph_.finish(); }

 private:
  int below(int limit) { return static_cast<int>(engine_() % static_cast<unsigned>(limit)); }

  /// Recent values are the likeliest, which makes chains.
  Value pick() {
    const int size = static_cast<int>(pool_.size());
    return pool_[static_cast<std::size_t>(size - 1 - below(below(2) == 0 ? 3 : size))];
  }

  Value pick_like(Value model) {
    for (int attempt = 0; attempt < 30; ++attempt) {
      if (const Value other = pick(); other.shape() == model.shape()) return other;
    }
    return tenon::detail::emit<tenon::Tanh>(model + reduced(pick()));
  }

  Value pick_fitting(Value whole) {
    for (;;) {
      if (const Value other = pick(); stretches_to(other.extents(), whole.extents())) return other;
    }
  }

  static Value reduced(Value x) {
    using namespace tenon::detail;
    return emit<tenon::Tanh>(0.2 * emit_reduce<tenon::Sum>(x, all_axes(x.rank()), false));
  }

  int declare(tenon::Role role, Value value) {
    results.push_back("result" + std::to_string(results.size()));
    return declare_result(role, results.back().c_str(), value);
  }

  void grow(int count, int depth) {
    for (int i = 0; i < count; ++i) {
      if (const Value next = make(pick(), depth)) pool_.push_back(next);
    }
  }

  Value make(Value x, int depth) {
    using namespace tenon;
    using namespace tenon::detail;
    const int choice = below(21);
    if (choice == 20) return depth < 2 && below(2) == 0 ? make_while(x, depth) : Value{};
    if (choice < 5) {
      const Value y = pick_fitting(x);
      if (choice == 0) return emit<Tanh>(x * y);
      if (choice == 1) return emit<Tanh>(y - x) + emit<Tanh>(y - x);
      if (choice == 2) return 0.5 * (x + 1.0 * y);
      if (choice == 3)
        return emit_map(info<Where>, x.type(), compare<Less>(x, literal(x, 0.123)), x, y);
      return stretch(y, x.shape());
    }
    if (x.rank() == 0) return x + 0.25;
    const Extents shape = x.extents();
    const int axis = below(shape.rank);
    if (choice < 8) {
      const Value right = below(2) == 0 ? pick() : pool_[below(2) == 0 ? 1 : 4];
      if (right.rank() != 2) return {};
      const Value y = below(2) == 0 ? right : swap_axes(right, 0, 1);
      return y.extents().extent[0] == shape.last() ? 0.4 * product(x, y) : Value{};
    }
    if (choice == 8) return swap_axes(x, axis, below(shape.rank));
    if (choice == 9)
      return 0.5 * emit_reduce<Sum>(x, axis_bit(axis) | axis_bit(below(shape.rank)), below(2) == 0);
    if (choice == 10) return emit_reduce<Max>(x, axis_bit(axis), below(2) == 0);
    if (choice == 11) return emit_shaped<Regroup>(x, graph_.intern(with_swapped(shape, 0, axis)));
    if (choice == 13 || choice == 19) return depth < 2 ? make_scan(x, depth) : Value{};
    if (choice == 14 || choice == 15) {
      // The same values, stored with the axes in another order.
      AxisMap order;
      const int turn = below(shape.rank);
      for (int i = 0; i < shape.rank; ++i)
        order.set(i, ((choice == 14 ? i : shape.rank - 1 - i) + turn) % shape.rank);
      return rearrange<Relayout>(0.9 * rearrange(x, order, shape.rank), order.inverse(shape.rank),
                                 shape.rank);
    }
    if (shape.extent[axis] < 2 || shape.extent[axis] > 4) return {};
    if (choice == 16) return flipped(x, axis);
    if (choice > 16) {
      const Value rest = cut(choice == 17 ? x : pick_like(x), {axis, 1}, shape.extent[axis] - 1);
      const Value parts[] = {rest, emit<Tanh>(cut(x, {axis, 0}, 1))};
      return joined({parts, 2}, axis);
    }
    const int shorter = graph_.intern(with_extent(shape, axis, shape.extent[axis] - 1));
    return emit_shaped<Cut>(x, shorter, Range{axis, below(2)}.bits());
  }

  Value make_scan(Value sequence, int depth) {
    using namespace tenon::detail;
    Vec<Value> firsts;
    for (int i = below(3); i > 0; --i) firsts.push(pick());
    Vec<Value> sequences;
    sequences.push(sequence);
    const Index limits[] = {0, 0, 0, 2, 3, Dimension::square_root};
    const bool backwards = below(3) == 0;
    const OpenScan open(firsts, sequences, {backwards, limits[below(6)]});
    const std::size_t outside = pool_.size();
    pool_.insert(pool_.end(), open.carries.begin(), open.carries.end());
    pool_.push_back(open.steps[0]);
    grow(1 + below(9), depth + 1);
    Vec<Value> nexts;
    for (const Value carry : open.carries) nexts.push(pick_like(carry));
    Vec<Value> outputs;
    const Value each = pick();
    outputs.push(each.rank() < 3 ? each : reduced(each));
    const ScanResults closed = open.close(nexts, outputs);
    pool_.resize(outside);
    pool_.insert(pool_.end(), closed.lasts.begin(), closed.lasts.end());
    return closed.stacks[0];
  }

  /// Goes on while a random value is small, three times at most.
  Value make_while(Value first, int depth) {
    using namespace tenon::detail;
    const Value loop = open_counted_loop(step_numbers(&graph_, 3), {.guarded = true});
    const std::size_t outside = pool_.size();
    Vec<Value> carries;
    pool_.push_back(carries[carries.push(open_carry(loop, first, first))]);
    guard(compare<tenon::Less>(reduced(pick()), literal(first, 0.123)), loop, true);
    grow(1 + below(5), depth + 1);
    Vec<Value> nexts;
    nexts.push(pick_like(first));
    Vec<Value> outputs;
    outputs.push(reduced(pick()));
    const ScanResults closed = close_with_results(loop, carries, nexts, outputs);
    pool_.resize(outside);
    pool_.push_back(closed.stacks[0]);
    return closed.lasts[0];
  }

  std::mt19937 engine_;
  tenon::detail::Recorder graph_;
  tenon::detail::Index items_ = 0;
  std::vector<Value> pool_;
};
