// A product's launch as work for cuBLAS. What it can't read or write in place is copied.
#pragma once

#include <optional>
#include <tenon/cuda/deep_products.cuh>
#include <tenon/cuda/epilogue.cuh>

namespace tenon::detail::gpu {

/// The first two axes are a matrix's, and the others must be walked as one.
template <class T>
std::optional<Matrices<T>> as_matrices(const View<T>& view, const Box& box) {
  Index apart = 0;
  Index count = 1;
  for (int axis = 2; axis < max_rank; count *= box.extent[axis++]) {
    if (box.extent[axis] == 1) continue;
    if (count == 1) apart = view.stride[axis];
    if (apart < 0 || view.stride[axis] != apart * count) return std::nullopt;
  }
  for (const int inner : {column_axis, row_axis}) {
    const int outer = inner == column_axis ? row_axis : column_axis;
    const Index leading = box.extent[outer] == 1 ? box.extent[inner] : view.stride[outer];
    if ((box.extent[inner] == 1 || view.stride[inner] == 1) && leading >= box.extent[inner])
      return Matrices<T>{view.first, leading, apart, inner == row_axis};
  }
  return std::nullopt;
}

template <class T>
Matrices<T> dense_matrices(T* first, const Box& box) {
  const Index columns = box.extent[column_axis];
  return {first, columns, columns * box.extent[row_axis]};
}

/// The left factor has the depth as its columns, and the right one as its rows.
template <class T>
Matrices<const T> factor(Queue& queue, const Launch& launch, int argument) {
  const int replaced = argument == 0 ? column_axis : row_axis;
  Box box = Box::of(launch.extent).with(replaced, launch.extent[depth_axis]);
  auto view = View<const T>::of(launch, argument);
  view.stride[replaced] = launch.arguments[argument].stride[depth_axis];
  if (const auto in_place = gpu::as_matrices(view, box)) return *in_place;

  const bool is_shared =
      std::all_of(view.stride + 2, view.stride + max_rank, [](Index step) { return step == 0; });
  if (is_shared) box = {{box.extent[column_axis], box.extent[row_axis], 1, 1, 1, 1}};
  Matrices<const T> copy = gpu::dense_matrices(gpu::densely(queue, view, box).first, box);
  if (is_shared) copy.apart = 0;
  return copy;
}

/// Aims the products at the launch's own result, if cuBLAS can do all of the epilogue.
template <class Epilogue, class T>
bool aim_at_result(Products<T>& products, const Launch& launch) {
  if constexpr (!only_stores<Epilogue> && !adds_and_stores<Epilogue>) {
    return false;
  } else {
    const Box box = Box::of(launch.extent);
    const auto result = gpu::as_matrices(View<T>::of(launch, only_stores<Epilogue> ? 2 : 3), box);
    if (!result || result->transposed) return false;
    products.result = *result;
    if constexpr (adds_and_stores<Epilogue>) {
      const auto bias = View<const T>::of(launch, 2);
      products.bias = bias.first;
      for (int axis = row_axis; axis < max_rank; ++axis) {
        if (box.extent[axis] > 1 && bias.stride[axis] != 0) return false;
      }
      return bias.is_dense(Box{}.with(column_axis, products.columns)) &&
             bias.first != result->first;
    } else {
      return true;
    }
  }
}

template <class T, class Epilogue>
void multiply(Queue& queue, Blas& blas, const Launch& launch) {
  const Box box = Box::of(launch.extent);
  if (box.count() == 0) return;
  if (launch.extent[depth_axis] == 0) {
    gpu::finish_zeros<Epilogue, T>(queue, launch);
    return;
  }
  const Index rows = box.extent[row_axis];
  const Index columns = box.extent[column_axis];
  Products<T> products{rows,
                       launch.extent[depth_axis],
                       columns,
                       box.count() / (rows * columns),
                       gpu::factor<T>(queue, launch, 0),
                       gpu::factor<T>(queue, launch, 1),
                       {}};
  if (Products<T> direct = products; products.depth <= long_depth &&
                                     gpu::aim_at_result<Epilogue>(direct, launch) &&
                                     blas.try_to_multiply(queue, direct))
    return;
  products.result = gpu::dense_matrices(queue.scratch<T>(box.count()), box);
  gpu::multiply_accurately(queue, blas, products);
  gpu::finish_products<Epilogue>(queue, launch, View<const T>::dense(products.result.first, box));
}

}  // namespace tenon::detail::gpu
