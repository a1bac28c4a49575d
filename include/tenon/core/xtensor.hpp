// The one place that knows how xtensor's versions differ.
#pragma once

#if __has_include(<xtensor/containers/xtensor.hpp>)
#include <xtensor/containers/xarray.hpp>
#include <xtensor/containers/xtensor.hpp>
#else
#include <xtensor/xstorage.hpp>
#if defined(__clang__) && __clang_major__ >= 19 && XTENSOR_VERSION_MINOR < 26
// Clang 19 finds xtensor's own two specialisations ambiguous for svector.
template <class To, class From, std::size_t Size>
struct xt::rebind_container<To, xt::svector<From, Size, std::allocator<From>, true>> {
  using type = xt::svector<To, Size>;
};
#endif
#include <xtensor/xarray.hpp>
#include <xtensor/xtensor.hpp>
#endif
