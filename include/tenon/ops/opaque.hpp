// A kernel of the user's own, which the passes don't look into.
#pragma once

#include <cstddef>
#include <tenon/graph/declare.hpp>
#include <tenon/graph/tree.hpp>

namespace tenon {

/// An operand or the result of an opaque kernel: elements in row-major order, on the device.
template <class T>
struct KernelArray {
  T* data;
  int rank;
  std::size_t shape[detail::max_rank];

  TENON_DETAIL_SHARED std::size_t size() const {
    std::size_t count = 1;
    for (int axis = 0; axis < rank; ++axis) count *= shape[axis];
    return count;
  }
  TENON_DETAIL_SHARED T& operator[](std::size_t position) const { return data[position]; }
  TENON_DETAIL_SHARED T* begin() const { return data; }
  TENON_DETAIL_SHARED T* end() const { return data + size(); }
};

/// A type with `static constexpr const char* name`, which no other kernel of the program has, and
/// `static void cpu(KernelArray<T> result, KernelArray<const U> operands...)`. For a GPU it has
/// `cuda` too, which takes the stream first.
template <class K>
concept UserKernel = requires {
  { K::name } -> std::convertible_to<const char*>;
};

namespace detail {

/// A gradient that no rule gives. A run that needs it doesn't compile.
struct MissingGradient : Primitive {
  static constexpr const char* name = "missing_gradient";
  static constexpr Kind kind = Kind::gradient;

  static constexpr Value gradient(const Backward& back, int operand) {
    return emit_shaped<MissingGradient>(back[operand], back[operand].shape());
  }
};

template <UserKernel K>
struct Opaque : Primitive {
  using kernel = K;
  static constexpr const char* name = K::name;
  static constexpr Kind kind = Kind::routine;
  static constexpr bool foreign = true;

  static constexpr Value gradient(const Backward& back, int operand) {
    return MissingGradient::gradient(back, operand);
  }
};

template <class... Kernel>
struct NoUserKernel {
  static_assert(never<Kernel...>, "tenon: a kernel needs static constexpr const char* name");
};

}  // namespace detail

/// The tensor `[D...]` of `T` that the kernel `K` computes from one tensor or a std::tuple of them.
/// It has a gradient only through `custom_gradient`.
template <class K, class T, auto... D, class Tensors>
constexpr auto opaque(const Tensors& operands, detail::Caller caller = {}) {
  constexpr auto given = detail::leaves<Tensors>;
  if constexpr (!detail::all_sound(given)) {
    return detail::invalid(decltype(detail::why_unsound(given)){});
  } else if constexpr (!UserKernel<K>) {
    return detail::invalid(detail::NoUserKernel<K>{});
  } else if constexpr (!detail::Declarable<T, D...>) {
    return detail::invalid(detail::Undeclarable<T, D...>{});
  } else {
    const detail::Vec<detail::Value> values = detail::leaf_values(operands);
    detail::Recorder* graph = values[0].graph;
    const detail::AtSite at(graph, caller);
    const int id = graph->add(detail::info<detail::Opaque<K>>, detail::element_type<T>,
                              graph->intern(detail::type_of<T, D...>.shape));
    for (const detail::Value operand : values) graph->attach(operand.id);
    using Net = detail::GraphOf<decltype(detail::first_leaf(given))>;
    return Tensor<Net, T, detail::canonical<D>...>({graph, id});
  }
}

}  // namespace tenon
