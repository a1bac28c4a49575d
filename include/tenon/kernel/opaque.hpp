// Hands the arguments of a launch to a user's kernel.
#pragma once

#include <tenon/kernel/kernel.hpp>
#include <tenon/kernel/launch.hpp>
#include <tenon/ops/opaque.hpp>
#include <utility>

namespace tenon::detail {

template <class T>
KernelArray<T> kernel_array(const Launch& launch, int argument) {
  const Extents& shape = launch.shapes[argument];
  KernelArray<T> array{launch.first<T>(argument), shape.rank, {}};
  for (int axis = 0; axis < shape.rank; ++axis) {
    array.shape[axis] = static_cast<std::size_t>(shape.extent[shape.rank - 1 - axis]);
  }
  return array;
}

/// Calls `body(result, operands...)`. A device passes on to the kernel's `cpu` or `cuda` from
/// there.
template <class K, class Result, class... Operands, class Function>
void with_kernel_arrays(RoutineKernel<Opaque<K>, Result, Operands...>, const Launch& launch,
                        Function body) {
  [&]<int... At>(std::integer_sequence<int, At...>) {
    body(kernel_array<Result>(launch, 0), kernel_array<const Operands>(launch, At + 1)...);
  }(std::make_integer_sequence<int, sizeof...(Operands)>());
}

}  // namespace tenon::detail
