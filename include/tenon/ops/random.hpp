// Random numbers. A draw is a function of the seed, the stream's name, the step, the iterations of
// the loops around it and its position, so it is the same on every device.
#pragma once

#include <cstdint>
#include <limits>
#include <tenon/core/philox.hpp>
#include <tenon/graph/declare.hpp>
#include <tenon/ops/arithmetic.hpp>
#include <tenon/ops/loop.hpp>

namespace tenon {
namespace detail {

/// A number in [0, 1), from a key, a position and a step. The attribute is 1 if a scope holds it in
/// training mode, whatever the run is.
struct Uniform : MapOp {
  static constexpr const char* name = "uniform";

  template <class V, class Integer>
  TENON_DETAIL_SHARED static V apply(Integer key, Integer position, Integer step) {
    using T = typename V::value_type;
    using Word = typename V::template Of<std::uint64_t>;
    constexpr int digits = sizeof(T) == 4 ? 24 : 53;
    const auto words = philox(Word::from(key), Word::from(position), Word::from(step));
    const Word bits = (words.w0 * Word(std::uint64_t{1} << 32U) + words.w1) >> (64 - digits);
    return V::from(Integer::from(bits)) * V(T{1} / static_cast<T>(std::int64_t{1} << digits));
  }
};

/// The variable that counts the training runs that drew numbers. compile/lower.hpp advances it.
inline constexpr const char* random_step_name = "random.step";

constexpr Value draw_uniform(Recorder& graph, const Label& label, ElementType type, int shape) {
  constexpr ElementType integer = ElementType::int64;
  const int stream = graph.declare(make_entry(Role::random, integer, 0), graph.scope.text,
                                   label.text().text, graph.sharing || label.is_shared());
  const Entry seed_entry = make_entry(Role::training, integer, 0, {Distribution::seed, 0, 0, 0});
  const Value seed = declare_source(graph, seed_entry, "", "random.seed", true);
  // Apart from the seed, so that ranks which load one checkpoint still draw differently.
  const Entry offset_entry = make_entry(Role::training, integer, 0, {Distribution::rank, 0, 0, 0});
  const Value offset = declare_source(graph, offset_entry, "", "random.rank_offset", true);
  const Value step =
      declare_source(graph, make_entry(Role::training, integer, 0), "", random_step_name, true);
  const int outer = graph.scope_id;
  graph.enter_scope(label.text().text);
  // Each use of a shared name draws numbers of its own.
  Entry& named = graph.tables.entries[stream];
  const Value key =
      seed + offset +
      literal(seed, named.hash + hash_factor * static_cast<std::uint64_t>(named.uses++));

  Value position = iota(&graph, integer, shape);
  Value stride = count(&graph, integer, shape, all_axes(position.rank()));
  for (Value loop{&graph, graph.region}; loop; loop.id = loop.node().region) {
    if (traits_of(loop).block >= 0) continue;
    const Value number = step_number(loop);
    position = position + number * stride;
    stride =
        stride * count(&graph, integer, graph.nodes[graph.storage(number.id)].shape, axis_bit(0));
  }
  const Value draw = emit_map(info<Uniform>, type, key, position, step);
  graph.nodes[draw.id].attribute = graph.mode == Mode::training ? 1 : 0;
  graph.scope_id = outer;
  return draw;
}

}  // namespace detail

/// Numbers in [0, 1). Each training run draws new ones; other runs don't advance the stream.
template <class T, auto... D, class Net>
constexpr auto random_uniform(Graph<Net>& graph, const Label& label) {
  if constexpr (!detail::Declarable<T, D...>) {
    return detail::invalid(detail::Undeclarable<T, D...>{});
  } else if constexpr (!std::floating_point<T>) {
    return detail::invalid(detail::NeedsFloatingPoint<T>{});
  } else {
    const detail::AtSite at(&graph, label.site());
    return Tensor<Net, T, detail::canonical<D>...>(detail::draw_uniform(
        graph, label, detail::element_type<T>, graph.intern(detail::type_of<T, D...>.shape)));
  }
}

}  // namespace tenon
