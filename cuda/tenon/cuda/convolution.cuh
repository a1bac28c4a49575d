// Convolutions go to cuDNN if the program has it and it takes them, and else to cuBLAS.
#pragma once

#include <tenon/cuda/epilogue.cuh>
#include <tenon/cuda/patches.cuh>

// The namespace keeps the two kinds of Cuda apart, in a program whose files differ.
#ifdef TENON_CUDNN
#include <tenon/cuda/cudnn.cuh>
#define TENON_DETAIL_CUDA_LIBRARIES with_cudnn
#else
#define TENON_DETAIL_CUDA_LIBRARIES without_cudnn
#endif

namespace tenon::detail::gpu::inline TENON_DETAIL_CUDA_LIBRARIES {

class Convolutions {
 public:
#ifdef TENON_CUDNN
  explicit Convolutions(bool allows_tf32) : cudnn_(allows_tf32) {}
#else
  explicit Convolutions(bool) {}
#endif

  template <class Op, class T, class Epilogue>
  void run(Queue& queue, Blas& blas, const Launch& launch) {
    const auto shape = ConvolutionShape::of<Op>(launch);
    if (shape.is_empty()) {
      gpu::finish_zeros<Epilogue, T>(queue, launch);
      return;
    }
    const auto first = View<const T>::of(launch, 0);
    const auto second = View<const T>::of(launch, 1);
#ifdef TENON_CUDNN
    if constexpr (std::same_as<T, float>) {
      if (cudnn_.can_run<Op>(queue, shape)) {
        run_cudnn<Op, Epilogue>(queue, launch, shape, first, second);
        return;
      }
    }
#endif
    with_dense_result<T, Epilogue>(queue, launch, [&](T* result) {
      PatchProducts<T>(queue, blas, shape).run(Op{}, first, second, result);
    });
  }

 private:
  template <class T, class Epilogue, std::invocable<T*> Compute>
  static void with_dense_result(Queue& queue, const Launch& launch, const Compute& compute) {
    const Box box = Box::of(launch.extent);
    if (only_stores<Epilogue> && View<T>::of(launch, 2).is_dense(box)) {
      compute(launch.first<T>(2));
      return;
    }
    T* result = queue.scratch<T>(box.count());
    compute(result);
    gpu::finish_products<Epilogue>(queue, launch, View<const T>::dense(result, box));
  }

#ifdef TENON_CUDNN
  template <class Op, class Epilogue>
  void run_cudnn(Queue& queue, const Launch& launch, const ConvolutionShape& shape,
                 const View<const float>& first, const View<const float>& second) {
    // The axes of a filter, from the inside.
    constexpr int order[]{input_axis, tap_column_axis, tap_row_axis, output_axis};
    Box filter;
    for (int axis = 0; axis < 4; ++axis) filter.extent[axis] = shape.weights.extent[order[axis]];
    const float* images = gpu::densely(queue, first, Box::of(launch.shapes[0].extent)).first;

    if constexpr (std::same_as<Op, Correlate>) {
      const auto stored = View<float>::dense(queue.scratch<float>(filter.count()), filter);
      cudnn_.run<Op>(queue, shape, images, gpu::densely(queue, second, shape.coarse).first,
                     stored.first);
      View<const float> weights{stored.first, {}};
      for (int axis = 0; axis < 4; ++axis) weights.stride[order[axis]] = stored.stride[axis];
      gpu::finish_products<Epilogue>(queue, launch, weights);
    } else {
      View<const float> reordered{second.first, {}};
      for (int axis = 0; axis < 4; ++axis) reordered.stride[axis] = second.stride[order[axis]];
      const float* weights = gpu::densely(queue, reordered, filter).first;
      with_dense_result<float, Epilogue>(queue, launch, [&](float* result) {
        constexpr bool forward = std::same_as<Op, Convolve>;
        cudnn_.run<Op>(queue, shape, forward ? images : weights, forward ? weights : images,
                       result);
      });
    }
  }

  Cudnn cudnn_;
#endif
};

}  // namespace tenon::detail::gpu::inline TENON_DETAIL_CUDA_LIBRARIES
