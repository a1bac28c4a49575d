// Effects that make one scope follow another, as a target network follows the one that is trained.
#pragma once

#include <optional>
#include <tenon/graph/minimize.hpp>
#include <tenon/ops/arithmetic.hpp>
#include <tenon/ops/cast.hpp>
#include <tenon/ops/compare.hpp>
#include <tenon/ops/logic.hpp>
#include <tenon/optim/names.hpp>

namespace tenon {
namespace detail {

/// The entries of a scope's parameters and state, and of its constants if `constants`.
constexpr Vec<int> weights_in(Recorder& graph, const Text& scope, bool constants) {
  Vec<int> found;
  for (int i = 0; i < graph.tables.entries.size; ++i) {
    const Role role = graph.tables.entries.data[i].role;
    if (role != Role::parameter && role != Role::state && (role != Role::constant || !constants))
      continue;
    if (rest_of_name(graph.tables.name(i), scope.view()) != nullptr) found.push(i);
  }
  if (found.size == 0) report_unknown_scope(graph, scope);
  return found;
}

struct Twins {
  Value source;
  Value target;
  bool is_state;
};

/// Pairs each weight in `to` with the one in `from` whose name has the same rest.
constexpr Vec<Twins> find_twins(Recorder& graph, const Text& from, const Text& to) {
  const Vec<int> sources = weights_in(graph, from, true);
  const auto& tables = graph.tables;
  Vec<Twins> twins;
  int at = 0;  // Twins mostly come in the same order, so each search starts where the last ended.
  for (const int index : weights_in(graph, to, false)) {
    const char* rest = tables.name(index) + to.size;
    int left = sources.size;
    for (; left > 0 && !same_text(tables.name(sources[at]) + from.size, rest); --left) {
      at = (at + 1) % sources.size;
    }
    const Entry& target = tables.entries[index];
    const Entry* source = left > 0 ? &tables.entries[sources[at]] : &target;
    if (left > 0 && source->type == target.type && source->shape == target.shape) {
      twins.push({{&graph, source->node}, {&graph, target.node}, target.role == Role::state});
    } else {
      graph.report(Problem::scopes_differ, index);
    }
  }
  return twins;
}

/// The averages of one action share their `tau`, so it must start from one value.
constexpr Value declare_tau(Recorder& graph, const Vec<Twins>& twins, double tau) {
  require_option(graph, tau >= 0 && tau <= 1, "tau");
  ElementType type = ElementType::float32;
  for (const Twins& pair : twins) {
    if (pair.target.type() == ElementType::float64) type = ElementType::float64;
  }
  const int earlier = graph.tables.find(Space::variables, (Text(graph.scope) << "tau").text);
  const bool share = earlier >= 0 && graph.tables.entries[earlier].initializer.a == tau;
  return declare_source(graph, make_entry(Role::training, type, 0, init::constant(tau)),
                        graph.scope.text, "tau", share);
}

/// State may be infinite, as a mask is. Moving from there would give NaN, so it is copied.
constexpr Value moved_towards(const Twins& twins, Value tau) {
  const auto& [source, target, is_state] = twins;
  const Value moved = target + convert(tau, target.type()) * (source - target);
  return is_state ? select(is_finite(target), moved, source) : moved;
}

constexpr Value record_following(Recorder& graph, const Text& from, const Text& to,
                                 std::optional<double> share) {
  const Vec<Twins> twins = find_twins(graph, from, to);
  const Value tau = share ? declare_tau(graph, twins, *share) : Value{};
  Value all = literal(&graph, ElementType::boolean, 0);
  for (const Twins& pair : twins) {
    const bool averaged = tau && is_floating(pair.target.type());
    all = after(all, emit_assign(pair.target, averaged ? moved_towards(pair, tau) : pair.source));
  }
  return all;
}

template <class Net>
struct [[nodiscard("give it to action")]] Following {
  using graph_type = Net;
  Recorder* graph;
  Text from;
  Text to;
  std::optional<double> tau;

  constexpr Value record(int) const { return record_following(*graph, from, to, tau); }
};

}  // namespace detail

/// The effect of setting each parameter and state in the scope `to` from its twin in `from`. Both
/// are whole names, and their variables must be declared before the action.
template <class Net>
constexpr detail::Following<Net> copy_scope(Graph<Net>& graph, const Label& from, const Label& to) {
  return {&graph, from.text(), to.text(), std::nullopt};
}

/// The same, but what is floating-point moves only a share `tau` of the way. That becomes the
/// variable `action.tau`.
template <class Net>
constexpr detail::Following<Net> polyak(Graph<Net>& graph, const Label& from, const Label& to,
                                        double tau) {
  return {&graph, from.text(), to.text(), tau};
}

}  // namespace tenon
