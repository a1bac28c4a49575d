// What follows a library's product or convolution, and the forms that it can do itself.
#pragma once

#include <tenon/cuda/map.cuh>
#include <tenon/ops/arithmetic.hpp>

namespace tenon::detail::gpu {

template <class T, class ElementBody>
struct Finishing {
  static constexpr bool favours_flat = true;

  BoundBody<ElementBody> epilogue;
  View<const T> products;

  TENON_DETAIL_SHARED void operator()(const Place& place) const {
    T product = products[place];
    epilogue(place, &product);
  }
};

/// Runs an epilogue on products that a library has left in memory.
template <class ElementBody, class T>
void finish_products(const Queue& queue, const Launch& launch, const View<const T>& products) {
  gpu::for_each_place(queue, Box::of(launch.extent),
                      Finishing<T, ElementBody>{BoundBody<ElementBody>(launch), products});
}

/// For a product of no terms.
template <class ElementBody, class T>
void finish_zeros(Queue& queue, const Launch& launch) {
  T* zero = queue.scratch<T>(1);
  if (!queue.is_rehearsing())
    check(cudaMemsetAsync(zero, 0, sizeof(T), queue.stream()), "clear memory");
  gpu::finish_products<ElementBody>(queue, launch, View<const T>{zero, {}});
}

/// An epilogue that only stores the product, in its third argument.
template <class ElementBody>
inline constexpr bool only_stores = false;
template <class T, Access Along>
inline constexpr bool only_stores<Body<Product<T>, Store<T, 2, Along, 0>>> = true;

/// An epilogue that adds its third argument to the product, and stores that in its fourth.
template <class Epilogue>
inline constexpr bool adds_and_stores = false;
template <class T, Access Read, Access Written>
inline constexpr bool adds_and_stores<
    Body<Product<T>, Load<T, 2, Read>, Apply<Add, T, 0, 1>, Store<T, 3, Written, 2>>> = true;

}  // namespace tenon::detail::gpu
