// A scan's gradient is a scan in the other direction. Its body is a copy of the first one's, which
// reads the carries and the kept values from their stacks, followed by that copy's gradient.
#pragma once

#include <tenon/compile/differentiate.hpp>
#include <tenon/compile/kept_values.hpp>
#include <tenon/ops/opaque.hpp>

namespace tenon::detail {

class Differentiation::ThroughScan {
 public:
  constexpr ThroughScan(Differentiation& outer, Value scan)
      : outer_(outer), graph_(*scan.graph), scan_(scan), loop_(scan.operand(0)) {}

  constexpr void run() {
    find_seeds();
    if (results_.size == 0) return;
    graph_.follow(scan_.node());
    graph_.origin = scan_.id;
    const Vec<Recall> recalls = choose_recalls(graph_, loop_.id, scan_.id);
    stack_values(recalls);
    first_copy_ = graph_.nodes.size;
    copy_steady(recalls);
    Differentiation steady(graph_, first_copy_);
    LoopTraits traits = traits_of(loop_);
    traits.backwards = !traits.backwards;
    reverse_ = open_loop(&graph_, loop_.extents().extent[0], traits);
    copy_body();

    Differentiation body(graph_, reverse_.id + 1);
    const Vec<Value> incoming = seed(body);
    const int first_link = graph_.gradients.size;
    body.sweep();
    read_stacks();
    close(body, incoming, steady);
    steady.sweep();
    for (const int id : steady.captured_) outer_.add(id, steady.of(id), path_);
    credit_originals(first_link);
  }

 private:
  constexpr int carry_count() const { return scan_.node().count / 2; }
  constexpr Value carry(int i) const { return scan_.operand(1 + 2 * i); }

  constexpr void find_seeds() {
    for (const int id : outer_.results_) {
      if (graph_.operand(id, 0) != scan_.id) continue;
      const Path each = outer_.adjoints_[id].path;
      const bool first = results_.push({&graph_, id}) == 0;
      path_ = {path_.guarded || each.guarded,
               first || path_.mode == each.mode ? each.mode : Mode::automatic};
    }
    for (const Value result : results_) {
      const Value seed = path_.mode == Mode::automatic
                             ? outer_.of(result.id)
                             : Value{&graph_, outer_.adjoints_[result.id].gradient};
      seeds_.push(seed);
      graph_.gradients.push({result.id, seed.id, path_.mode});
    }
  }

  /// Runs prune the stacks that they don't read.
  constexpr void stack_values(const Vec<Recall>& recalls) {
    stacks_ = Vec<int>(recalls.size);
    for (int i = 1; i < recalls.size; ++i) {
      const Value value{&graph_, loop_.id + i};
      const Node& node = graph_.nodes.data[value.id];
      const bool is_carry = node.kind == Kind::carry && node.region == loop_.id;
      if (recalls.data[i] == Recall::kept || (is_carry && value.rank() < max_rank))
        stacks_.data[i] = stacked(scan_, value).id;
    }
  }

  constexpr Node& copy_node(int id) {
    again_[id] = graph_.copy(graph_, id, again_.data);
    Node& copy = graph_.nodes.data[again_[id]];
    copy.origin = id;
    return copy;
  }

  constexpr void copy_steady(const Vec<Recall>& recalls) {
    again_ = Vec<int>(scan_.id);
    for (int id = 0; id < loop_.id; ++id) again_.data[id] = id;
    for (int id = loop_.id + 1; id < scan_.id; ++id) {
      if (graph_.nodes.data[id].kind == Kind::scan_result && graph_.operand(id, 0) < loop_.id) {
        // A gradient taken inside the body has asked an earlier scan for more results.
        again_[id] = id;
      } else if (recalls.data[id - loop_.id] == Recall::once) {
        copy_node(id);
      }
    }
  }

  constexpr void copy_body() {
    again_[loop_.id] = reverse_.id;
    for (int id = loop_.id + 1; id < scan_.id; ++id) {
      const Node node = graph_.nodes.data[id];
      path_.guarded = path_.guarded || node.op->selects;
      if (again_[id] != 0) continue;
      if (node.kind == Kind::carry && node.region == loop_.id) {
        const int stack = stacks_[id - loop_.id];
        again_[id] = stack != 0 ? step_of({&graph_, stack}, reverse_).id
                                : graph_.add(info<MissingGradient>, node.type, node.shape);
      } else {
        Node& copy = copy_node(id);
        // Going backwards, the steps that were skipped come first.
        if (node.kind == Kind::guard && node.region == loop_.id) copy.attribute = 0;
      }
    }
  }

  /// Hands the gradients of the results to the copy. Returns the carries of the gradient's loop.
  constexpr Vec<Value> seed(Differentiation& body) {
    const Path inside{path_.guarded, Mode::automatic};
    Vec<Value> incoming(carry_count());
    for (int i = 0; i < incoming.size; ++i) {
      if (!takes_gradient(carry(i).node())) continue;
      Value last;
      for (int r = 0; r < results_.size; ++r) {
        if (is<Final>(results_[r].node()) && results_[r].operand(1).id == carry(i).id)
          last = seeds_[r];
      }
      incoming[i] = open_carry(reverse_, carry(i), last);
      body.add(again_[scan_.operand(2 + 2 * i).id], incoming[i], inside);
    }
    for (int r = 0; r < results_.size; ++r) {
      const Node result = results_[r].node();
      Value each = seeds_[r];
      if (is<Stacked>(result)) each = step_of(each, reverse_);
      if (is<Rejoined>(result)) each = block_of(each, reverse_);
      if (!is<Final>(result)) body.add(again_[results_[r].operand(1).id], each, inside);
    }
    return incoming;
  }

  /// The gradients of the copies are those of the body itself.
  constexpr void credit_originals(int first_link) {
    Vec<int> original(graph_.nodes.size - first_copy_);
    for (int id = loop_.id + 1; id < scan_.id; ++id) {
      if (again_[id] >= first_copy_) original[again_[id] - first_copy_] = id;
    }
    for (int i = first_link; i < graph_.gradients.size; ++i) {
      GradientLink& link = graph_.gradients[i];
      if (link.node >= first_copy_ && original[link.node - first_copy_] != 0)
        link.node = original[link.node - first_copy_];
      if (link.mode == Mode::automatic) link.mode = path_.mode;
    }
  }

  /// Only now, since their gradient rules were needed, the copies of kept values become reads.
  constexpr void read_stacks() {
    for (int i = 1; i < stacks_.size; ++i) {
      if (stacks_.data[i] == 0) continue;
      Node& copy = graph_.nodes[again_[loop_.id + i]];
      copy.op = &info<StepOf>;
      copy.kind = StepOf::kind;
      copy.attribute = 0;
      copy.count = 2;
      copy.first = graph_.operands.push(stacks_.data[i]);
      graph_.operands.push(reverse_.id);
    }
  }

  constexpr void close(const Differentiation& body, const Vec<Value>& incoming,
                       Differentiation& steady) {
    Vec<int> pairs;
    for (int i = 0; i < incoming.size; ++i) {
      if (!incoming[i]) continue;
      const Value outgoing = body.of(again_[carry(i).id]);
      pairs.push(incoming[i].id);
      pairs.push((outgoing ? outgoing : zeros_like(incoming[i])).id);
    }
    Vec<Value> of_captured;
    for (const int id : body.captured_) of_captured.push(body.of(id));
    Vec<std::pair<Value, Value>> of_steps;
    for (int id = loop_.id + 1; id < scan_.id; ++id) {
      if (graph_.nodes[id].kind != Kind::element || graph_.nodes[id].region != loop_.id) continue;
      if (const Value each = body.of(again_[id])) of_steps.push({{&graph_, id}, each});
    }
    const Value closed = close_loop(reverse_, pairs.span());

    const Path inside{path_.guarded, Mode::automatic};
    for (int i = 0; i < of_captured.size; ++i)
      steady.add(body.captured_[i], totalled(closed, of_captured[i]), inside);
    for (int i = 0; i < incoming.size; ++i) {
      if (!incoming[i] || carry(i).node().count < 2) continue;
      outer_.add(carry(i).operand(1).id, final_of(closed, incoming[i]), path_);
    }
    for (const auto& [step, each] : of_steps) {
      const Value all = is<BlockOf>(step.node()) ? rejoined(closed, each) : stacked(closed, each);
      outer_.add(step.operand(0).id, all, path_);
    }
  }

  Differentiation& outer_;
  Recorder& graph_;
  Value scan_;
  Value loop_;
  Value reverse_;
  Vec<Value> results_;  // that have a gradient
  Vec<Value> seeds_;    // those gradients
  Path path_{};
  int first_copy_ = 0;
  Vec<int> stacks_;  // by position in the body
  Vec<int> again_;   // each node's copy
};

constexpr void Differentiation::through_scan(Value scan) { ThroughScan(*this, scan).run(); }

}  // namespace tenon::detail
