// A kernel's body, run by a thread for each element.
#pragma once

#include <algorithm>
#include <tenon/cuda/places.cuh>
#include <tenon/kernel/body.hpp>
#include <tenon/kernel/scalar.hpp>

#ifdef __CUDACC__
extern "C" __device__ int __nvvm_reflect(const char*);
extern "C" __device__ void tenon_use_fast_math_changes_results_so_drop_it_for_this_file();
#endif

namespace tenon::detail::gpu {

/// No macro shows --use_fast_math. The optimizer knows it, and then keeps a call that can't link.
TENON_DETAIL_SHARED void refuse_fast_math() {
#if defined(__CUDA_ARCH__) && !defined(__CUDACC_DEBUG__)
  if (__nvvm_reflect("__CUDA_FTZ") != 0 && __nvvm_reflect("__CUDA_PREC_DIV") == 0)
    tenon_use_fast_math_changes_results_so_drop_it_for_this_file();
#endif
}

/// An ElementPort that spares the multiplications that an Access makes needless.
struct ThreadPort : ElementPort {
  using ElementPort::read;

  template <class T, Access Along>
  TENON_DETAIL_SHARED T& element(int at) const {
    const Argument& argument = arguments[at];
    Index sum = argument.offset;
    if constexpr (Along == Access::unit) sum += index[column_axis];
    if constexpr (Along == Access::strided)
      sum += index[column_axis] * argument.stride[column_axis];
    if constexpr (Along != Access::uniform) {
      for (int axis = row_axis; axis < max_rank; ++axis) sum += index[axis] * argument.stride[axis];
    }
    return reinterpret_cast<T*>(argument.base)[sum];
  }

  template <class T, int At, Access Along>
  TENON_DETAIL_SHARED Scalar<T> read(Load<T, At, Along>) const {
    return Scalar<T>(element<T, Along>(At));
  }
  template <int At, Access Along, class T>
  TENON_DETAIL_SHARED void store(Scalar<T> x) const {
    element<T, Along>(At) = x.value;
  }
};

/// A body with its arguments. They travel as the kernel's parameters, so that a launch copies
/// nothing and a recording holds them.
template <class ElementBody>
class BoundBody;

template <class... Instructions>
class BoundBody<Body<Instructions...>> {
 public:
  explicit BoundBody(const Launch& launch) { std::copy_n(launch.arguments, count, arguments_); }

  /// `exchange` holds the Product, or takes the Yield.
  TENON_DETAIL_SHARED void operator()(const Place& place, void* exchange = nullptr) const {
    refuse_fast_math();
    ThreadPort port{{arguments_, {}, exchange}};
    for (int axis = 0; axis < max_rank; ++axis) port.index[axis] = place.at[axis];
    run_body<Body<Instructions...>>(port);
  }

  static constexpr bool favours_flat = true;

 private:
  static constexpr int count = 1 + std::max({argument_of<Instructions>...});

  Argument arguments_[std::size_t{count}];
};

}  // namespace tenon::detail::gpu
