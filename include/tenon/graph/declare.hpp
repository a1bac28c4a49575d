// The named tensors of a graph: inputs, variables and outputs.
#pragma once

#include <cstddef>
#include <limits>
#include <tenon/graph/gradient.hpp>
#include <tenon/graph/initializer.hpp>
#include <tenon/graph/scope.hpp>
#include <tenon/graph/tensor.hpp>

namespace tenon {
namespace detail {

/// A tensor that is fed. Its attribute, like a Variable's, is its entry.
struct Input : Primitive {
  static constexpr const char* name = "input";
  static constexpr Kind kind = Kind::input;
};

/// A parameter, state or a named constant.
struct Variable : Primitive {
  static constexpr const char* name = "variable";
  static constexpr Kind kind = Kind::variable;
};

constexpr Entry make_entry(Role role, ElementType type, int shape,
                           const Initializer& initializer = init::zeros) {
  return {role, type, shape, 0, 0, 0, {}, initializer, false, false, false, 0, Mode::automatic};
}

/// Declares an input or a variable under `prefix` + `name`.
constexpr Value declare_source(Recorder& graph, const Entry& wanted, const char* prefix,
                               const char* name, bool share) {
  const int index = graph.declare(wanted, prefix, name, share);
  Entry& entry = graph.tables.entries.data[index];
  if (entry.node == 0) {
    const int shape =
        entry.transposed ? graph.intern(reversed(graph.tables.shapes[entry.shape])) : entry.shape;
    entry.node = graph.add(entry.role == Role::input ? info<Input> : info<Variable>, entry.type,
                           shape, index);
    graph.nodes.data[entry.node].region = 0;  // It outlives the scan that may have declared it.
  }
  const Value source{&graph, entry.node};
  return graph.freezing && entry.role == Role::parameter ? without_gradient(source) : source;
}

/// The same, in the current scope.
constexpr Value declare_source(Recorder& graph, const Entry& wanted, const Label& label) {
  const AtSite at(&graph, label.site());
  const Value source = declare_source(graph, wanted, graph.scope.text, label.text().text,
                                      graph.sharing || label.is_shared());
  return label.is_frozen() ? without_gradient(source) : source;
}

/// A parameter or state of the layer whose scope is open.
constexpr Value declare_member(Recorder& graph, Role role, const char* name, ElementType type,
                               const Extents& shape, const Initializer& initializer) {
  return declare_source(graph, make_entry(role, type, graph.intern(shape), initializer),
                        graph.scope.text, name, graph.sharing);
}

/// The node behind a frozen use.
constexpr Value thawed(Value x) {
  while (is<StopGradient>(x.node())) x = x.operand(0);
  return x;
}

template <class... Types>
struct WrongValueCount {
  static_assert(never<Types...>, "tenon: the list must have one value for each element");
};

template <class T, auto... D>
concept Declarable = Element<T> && ValidShape<D...>;

template <class T, auto... D>
using Undeclarable = std::conditional_t<Element<T>, InvalidShape<D...>, UnsupportedElement<T>>;

constexpr bool has_element_count(const Formulas& shape, Index count) {
  Index product = 1;
  for (int axis = 0; axis < shape.rank && product <= count; ++axis) {
    if (is_run_time(shape.extent[axis])) return false;
    product *= fixed_extent(shape.extent[axis]);
  }
  return product == count;
}

template <class T>
constexpr bool can_initialize(const Initializer& initializer) {
  if constexpr (std::integral<T>) {
    const auto fits = [](double x) {
      return x >= static_cast<double>(std::numeric_limits<T>::lowest()) &&
             x < static_cast<double>(std::numeric_limits<T>::max()) + 1;
    };
    if (initializer.distribution == Distribution::fill) return fits(initializer.a);
    return initializer.distribution == Distribution::uniform && fits(initializer.a) &&
           initializer.b >= initializer.a && fits(std::max(initializer.a, initializer.b - 1));
  } else {
    return true;
  }
}

template <Role As, class T, auto... D, class Net, class Values>
constexpr auto declare_tensor(Graph<Net>& graph, const Label& label, const Values& values) {
  constexpr bool listed = std::is_array_v<Values>;
  if constexpr (!Declarable<T, D...>) {
    return invalid(Undeclarable<T, D...>{});
  } else if constexpr (As == Role::parameter && !std::floating_point<T>) {
    return invalid(NeedsFloatingPoint<T>{});
  } else if constexpr (listed &&
                       !has_element_count(type_of<T, D...>.shape, std::extent_v<Values>)) {
    return invalid(WrongValueCount<Shown<Tensor<Net, T, D...>>, Values>{});
  } else {
    Entry entry = make_entry(As, element_type<T>, graph.intern(type_of<T, D...>.shape));
    if constexpr (listed) {
      entry.initializer = {Distribution::listed, 0, 0, graph.tables.numbers.size};
      for (const T value : values) graph.tables.numbers.push(literal_bits(entry.type, value));
    } else {
      entry.initializer = values;
      if (!can_initialize<T>(values))
        graph.mistakes.push({Problem::out_of_range, -1, "the initializer", label.site()});
    }
    return Tensor<Net, T, canonical<D>...>(declare_source(graph, entry, label));
  }
}

constexpr int declare_result(Role role, const Label& label, Value value) {
  Recorder& graph = *value.graph;
  const AtSite at(&graph, label.site());
  Entry entry = make_entry(role, value.type(), value.shape());
  entry.node = value.id;
  const int index = graph.declare(entry, graph.scope.text, label.text().text, false);
  if (value.node().region != 0) graph.report(Problem::leaves_scan, index);
  return index;
}

}  // namespace detail

/// A tensor that runs are fed.
template <class T, auto... D, class Net>
constexpr auto input(Graph<Net>& graph, const Label& label) {
  return detail::declare_tensor<Role::input, T, D...>(graph, label, init::zeros);
}

/// A tensor that optimizers train. By default a matrix starts as init::fan_in, and a vector as 0.
template <class T, auto... D, class Net>
constexpr auto parameter(Graph<Net>& graph, const Label& label,
                         const detail::Initializer& initializer = sizeof...(D) > 1 ? init::fan_in
                                                                                   : init::zeros) {
  return detail::declare_tensor<Role::parameter, T, D...>(graph, label, initializer);
}

/// The same, from its values in row-major order.
template <class T, auto... D, class Net, std::size_t Count>
constexpr auto parameter(Graph<Net>& graph, const Label& label,
                         const std::type_identity_t<T> (&values)[Count]) {
  return detail::declare_tensor<Role::parameter, T, D...>(graph, label, values);
}

/// A tensor that persists between runs, and changes through `assign`.
template <class T, auto... D, class Net>
constexpr auto state(Graph<Net>& graph, const Label& label,
                     const detail::Initializer& initializer = init::zeros) {
  return detail::declare_tensor<Role::state, T, D...>(graph, label, initializer);
}

template <class T, auto... D, class Net, std::size_t Count>
constexpr auto state(Graph<Net>& graph, const Label& label,
                     const std::type_identity_t<T> (&values)[Count]) {
  return detail::declare_tensor<Role::state, T, D...>(graph, label, values);
}

/// A tensor that never changes.
template <class T, auto... D, class Net>
constexpr auto constant(Graph<Net>& graph, const Label& label,
                        const detail::Initializer& initializer) {
  return detail::declare_tensor<Role::constant, T, D...>(graph, label, initializer);
}

template <class T, auto... D, class Net, std::size_t Count>
constexpr auto constant(Graph<Net>& graph, const Label& label,
                        const std::type_identity_t<T> (&values)[Count]) {
  return detail::declare_tensor<Role::constant, T, D...>(graph, label, values);
}

/// The same, with one number in every element.
template <class T, auto... D, class Net, detail::NumberFor<T> N>
constexpr auto constant(Graph<Net>& graph, const Label& label, N value) {
  return detail::declare_tensor<Role::constant, T, D...>(
      graph, label, init::constant(static_cast<double>(value)));
}

/// Lets runs ask for `tensor` by name.
template <detail::Operand X>
constexpr auto output(const Label& label, const X& tensor) {
  if constexpr (!detail::Sound<X>) {
    detail::invalid(detail::Unsound<X>{});
  } else {
    detail::declare_result(Role::output, label, value_of(tensor));
  }
}

}  // namespace tenon
