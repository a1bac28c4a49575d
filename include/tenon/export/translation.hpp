// Walks the nodes of a simplified run: its loops and branches, its checks and its assignments.
#pragma once

#include <map>
#include <tenon/export/primitives.hpp>
#include <tenon/ops/check.hpp>
#include <tenon/ops/loop.hpp>

namespace tenon::detail::hlo {

using ByEntry = std::map<int, Array>;

class Translation {
 public:
  /// `sources` are the inputs and variables, as they are stored.
  Translation(const Code& code, const Tables& tables, Dimensions dimensions,
              std::vector<MapTracer> maps, Writer& writer, ByEntry sources)
      : code_(code),
        tables_(tables),
        dimensions_(std::move(dimensions)),
        primitives_(code, tables, dimensions_, std::move(maps), writer),
        writer_(writer),
        sources_(std::move(sources)),
        accepted_(full(writer, Dtype::i1, {}, true)) {
    translate(1, code.nodes.size);
  }
  Translation(const Translation&) = delete;
  Translation& operator=(const Translation&) = delete;

  /// The outputs, and the next values of variables.
  const ByEntry& assigned() const { return assigned_; }
  /// Whether the data passed all checks.
  const Array& accepted() const { return accepted_; }

 private:
  /// A loop's state is these two, then its carries, then its other results.
  static constexpr std::size_t running_slot = 0;
  static constexpr std::size_t accepted_slot = 1;
  static constexpr std::size_t first_carry_slot = 2;

  struct OpenLoop {
    int loop;
    int scan;
    std::vector<int> carries{};
    std::vector<int> next_values{};
    std::vector<int> collected{};  // its results but for the Final ones
  };

  /// Where a loop stands.
  struct Position {
    Array step;
    Array row;  // the first of the step's block
  };

  /// Nodes without operands are shared across regions, so each use makes them anew.
  Array value(int id) const {
    const Node& node = code_.nodes[id];
    if (node.kind == Kind::input || node.kind == Kind::variable)
      return sources_.at(static_cast<int>(node.attribute));
    return has_no_memory(node.kind) ? primitives_.translate(id, {}) : values_.at(id);
  }

  Array operand(int id, int position) const { return value(code_.operand(id, position)); }

  Array in_shape_of(int id, const Array& x) const {
    return broadcast(x, dimensions_.extents(code_.nodes[id].shape));
  }

  void translate(int first, int end) {
    for (int id = first; id < end; ++id) {
      const Node& node = code_.nodes[id];
      // Requirements were met when the dimensions were bound. A loop sees to its own nodes.
      if (node.count == 0 && node.kind != Kind::loop && !node.op->foreign) continue;
      if (node.kind == Kind::carry || node.kind == Kind::scan_result) continue;
      writer_.locate(describe(node.site).view());
      if (node.kind == Kind::loop) {
        id = translate_loop(id);
      } else if (node.kind == Kind::element) {
        values_[id] = element(id);
      } else if (node.kind == Kind::check) {
        accepted_ = accepted_ & compare(operand(id, 0), "EQ", CheckIndex::passed);
      } else if (node.kind == Kind::assign) {
        assign(id);
      } else {
        Arrays operands;
        for (int k = 0; k < node.count; ++k) operands.push_back(operand(id, k));
        values_[id] = primitives_.translate(id, operands);
      }
    }
  }

  void assign(int id) {
    const auto entry = static_cast<int>(code_.nodes[code_.operand(id, 0)].attribute);
    if (code_.nodes[id].count > 2) {
      const Axes within_row = ~axis_bit(0) & all_axes(sources_.at(entry).shape.rank);
      assigned_[entry] =
          scatter(sources_.at(entry), operand(id, 2), operand(id, 1), 0, within_row, false);
    } else {
      assigned_[entry] = in_shape_of(id, operand(id, 1));
    }
  }

  Array element(int id) const {
    const Node& node = code_.nodes[id];
    const Extents shape = dimensions_.extents(node.shape);
    if (is_empty(shape)) return primitives_.zeros(node);
    const Position& position = positions_.at(code_.operand(id, 1));
    return is<BlockOf>(node) ? rows_at(operand(id, 0), position.row, shape.extent[0])
                             : row_at(operand(id, 0), position.step);
  }

  OpenLoop survey(int loop) const {
    const int scan = code_.scan_of(loop);
    OpenLoop open{loop, scan};
    for (int k = 1; k < code_.nodes[scan].count; k += 2) {
      open.carries.push_back(code_.operand(scan, k));
      open.next_values.push_back(code_.operand(scan, k + 1));
    }
    for (const int id : results_of(scan)) {
      if (!is<Final>(code_.nodes[id])) open.collected.push_back(id);
    }
    return open;
  }

  std::vector<int> results_of(int scan) const {
    std::vector<int> results;
    for (int id = scan + 1; id < code_.nodes.size; ++id) {
      if (code_.nodes[id].kind == Kind::scan_result && code_.operand(id, 0) == scan)
        results.push_back(id);
    }
    return results;
  }

  /// Returns the node that closes it.
  int translate_loop(int loop) {
    const OpenLoop open = survey(loop);
    Arrays state{full(writer_, Dtype::i1, {}, true), accepted_};
    for (const int carry : open.carries) {
      const Node& node = code_.nodes[carry];
      state.push_back(node.count > 1 ? in_shape_of(carry, operand(carry, 1))
                                     : primitives_.zeros(node));
    }
    for (const int result : open.collected) {
      Node node = code_.nodes[result];
      if (is<Totalled>(node)) node.type = ElementType::float64;  // As on every device.
      state.push_back(primitives_.zeros(node));
    }

    state = take_steps(open, state);

    std::size_t slot = load(open, state);
    for (const int result : open.collected)
      values_[result] = convert(state[slot++], dtype_of(code_.nodes[result].type));
    for (const int result : results_of(open.scan)) {
      if (is<Final>(code_.nodes[result])) values_[result] = operand(result, 1);
    }
    return open.scan;
  }

  /// Returns the slot after the carries.
  std::size_t load(const OpenLoop& open, const Arrays& state) {
    accepted_ = state[accepted_slot];
    std::size_t slot = first_carry_slot;
    for (const int carry : open.carries) values_[carry] = state[slot++];
    return slot;
  }

  /// Shapes are fixed, so a last block that is shorter gets a loop of its own.
  Arrays take_steps(const OpenLoop& open, Arrays state) {
    const Node& node = code_.nodes[open.loop];
    const LoopTraits traits = LoopTraits::of(node.attribute);
    const Index steps = dimensions_.elements(node.shape);
    const bool in_blocks = traits.block >= 0;
    const Index whole =
        in_blocks ? dimensions_.compute(tables_.dimensions[traits.block].whole) : steps;
    if (whole > std::numeric_limits<std::int32_t>::max())
      fail("the loop at ", describe(node.site).view(), " has too many steps to export: ", whole);
    if (steps == 0) return state;

    const Index full = in_blocks ? dimensions_.full_block(traits.block) : 1;
    const auto step = [&](const Array& position, const Arrays& now) {
      positions_[open.loop] = {position, in_blocks ? position * full : position};
      load(open, now);
      return rest_of_step(open, open.loop + 1, now);
    };
    for (const bool is_short : {traits.backwards, !traits.backwards}) {
      const Walk range{is_short ? whole / full : 0, is_short ? steps : whole / full,
                       traits.backwards, traits.guarded};
      const Index outside =
          in_blocks ? dimensions_.resize_block(traits.block, is_short ? whole % full : full) : 0;
      state = walk(range, state, step);
      if (in_blocks) dimensions_.resize_block(traits.block, outside);
    }
    return state;
  }

  Arrays rest_of_step(const OpenLoop& open, int first, Arrays state) {
    int end = first;
    while (end < open.scan &&
           (code_.nodes[end].kind != Kind::guard || code_.nodes[end].region != open.loop))
      ++end;
    translate(first, end);
    state[accepted_slot] = accepted_;
    if (end == open.scan) return after_step(open, state);

    const Array holds = operand(end, 0);
    if (code_.nodes[end].attribute != 0) state[running_slot] = holds;
    const Region goes_on{{}, [&](const Arrays&) { return rest_of_step(open, end + 1, state); }};
    const Region skips{{}, [&](const Arrays&) { return state; }};
    return writer_.emit("if", {holds}, "", state, {goes_on, skips});
  }

  Arrays after_step(const OpenLoop& open, Arrays state) const {
    const Position& position = positions_.at(open.loop);
    auto slot = state.begin() + first_carry_slot;
    for (const int next : open.next_values) {
      *slot = broadcast(value(next), slot->shape);
      ++slot;
    }
    for (const int result : open.collected) {
      const Node& node = code_.nodes[result];
      const Array part = operand(result, 1);
      Array& all = *slot++;
      if (is<Totalled>(node)) {
        all = all + convert(part, all.type);
      } else {
        all = is<Stacked>(node) ? with_row_at(all, position.step, part)
                                : with_rows_at(all, position.row, part);
      }
    }
    return state;
  }

  const Code& code_;
  const Tables& tables_;
  Dimensions dimensions_;
  Primitives primitives_;
  Writer& writer_;
  ByEntry sources_;
  ByEntry assigned_;
  Array accepted_;
  std::map<int, Array> values_;        // by node
  std::map<int, Position> positions_;  // by loop
};

}  // namespace tenon::detail::hlo
