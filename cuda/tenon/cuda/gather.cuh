// Gathers, with a thread for each result.
#pragma once

#include <tenon/cuda/places.cuh>
#include <tenon/kernel/kernel.hpp>
#include <tenon/ops/gather.hpp>

namespace tenon::detail::gpu {

template <class T>
struct Gathering {
  View<T> result;
  Lines<const T> table;
  View<const Index> indices;
  Index extent;  // of the table

  TENON_DETAIL_SHARED void operator()(const Place& place) const {
    const Index index = indices[place];
    result[place] = is_position(index, extent) ? table(place, index) : T{};
  }
};

template <class T>
void run_routine(RoutineKernel<Gather, T, T, std::int64_t>, Queue& queue, const Launch& launch) {
  gpu::for_each_place(queue, Box::of(launch.shapes[0].extent),
                      Gathering<T>{View<T>::of(launch, 0),
                                   {launch, 1},
                                   View<const Index>::of(launch, 2),
                                   launch.shapes[1].extent[launch.axis]});
}

}  // namespace tenon::detail::gpu
