// A binary op on single values, and over a block's threads.
#pragma once

#include <tenon/cuda/places.cuh>
#include <tenon/kernel/scalar.hpp>

namespace tenon::detail::gpu {

template <class Combine, class T>
TENON_DETAIL_SHARED T combined(T a, T b) {
  return Combine::template apply<Scalar<T>>(Scalar<T>(a), Scalar<T>(b)).value;
}

/// Combines the values of `span` threads that lie `apart` from each other, for the first of them.
/// Both are powers of two, and all threads of the block take part.
template <class Combine, class T>
__device__ T combine_threads(T value, int span, int apart) {
  __shared__ T values[block_threads];
  const int thread = thread_in_block();
  for (int distance = span / 2 * apart; distance >= apart; distance /= 2) {
    if (distance < warp_threads) {
      // The plus widens bytes, which have no shuffle.
      const auto other = __shfl_down_sync(~0U, +value, static_cast<unsigned>(distance));
      value = combined<Combine>(value, static_cast<T>(other));
      continue;
    }
    values[thread] = value;
    __syncthreads();
    if (thread + distance < block_threads)
      value = combined<Combine>(value, values[thread + distance]);
    __syncthreads();
  }
  return value;
}

}  // namespace tenon::detail::gpu
