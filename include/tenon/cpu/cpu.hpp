// Makes Cpu the default device.
#pragma once

#include <tenon/runtime/model.hpp>

#ifndef __CUDACC__
#include <tenon/cpu/evaluate.hpp>
#include <tenon/cpu/policy.hpp>
#else
// xsimd doesn't compile under nvcc.
namespace tenon {

class Cpu;

namespace detail {

template <class... Policy>
struct CpuUnderNvcc {
  static_assert(never<Policy...>,
                "tenon: nvcc can't compile the Cpu device; keep CPU models in .cpp files");
};

template <>
struct WhyNoDevice<Cpu> {
  using type = CpuUnderNvcc<Cpu>;
};

}  // namespace detail

class Cpu {};

}  // namespace tenon
#endif

namespace tenon {

template <class Net, class D = Cpu>
class Model;

}  // namespace tenon
