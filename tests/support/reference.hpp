// Float64 xtensor arrays, as the reference that results are compared with.
#pragma once

#include <doctest/doctest.h>

#include <cmath>
#include <cstddef>
#include <random>
#include <string>
#include <tenon/core/error.hpp>
#include <tenon/core/xtensor.hpp>
#include <vector>

#if __has_include(<xtensor/views/xview.hpp>)
#include <xtensor/containers/xadapt.hpp>
#include <xtensor/core/xmath.hpp>
#include <xtensor/misc/xmanipulation.hpp>
#include <xtensor/views/xview.hpp>
#else
#include <xtensor/xadapt.hpp>
#include <xtensor/xmanipulation.hpp>
#include <xtensor/xmath.hpp>
#include <xtensor/xview.hpp>
#endif

namespace support {

using Array = xt::xarray<double>;
using Sizes = std::vector<std::size_t>;

/// Around the widths of SSE2, AVX2 and AVX-512 vectors, of floats and of doubles.
inline constexpr std::size_t vector_edges[] = {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 65};

/// The same values for the same `seed`.
template <class T = double>
xt::xarray<T> random_array(const Sizes& shape, unsigned seed, double low = -2, double high = 2) {
  std::mt19937 engine(seed);
  auto array = xt::xarray<T>::from_shape(shape);
  for (T& value : array.storage()) {
    value = static_cast<T>(low + (high - low) * static_cast<double>(engine()) / 0x1p32);
  }
  return array;
}

template <class Values>
Array as_array(const Values& values) {
  if constexpr (std::is_arithmetic_v<Values>) {
    return Array(static_cast<double>(values));
  } else {
    Array array = Array::from_shape(Sizes(values.shape().begin(), values.shape().end()));
    auto from = values.begin();
    for (double& value : array.storage()) value = static_cast<double>(*from), ++from;
    return array;
  }
}

/// Empty if shapes are equal and values are within the tolerance, absolute or relative.
inline std::string mismatch(const Array& actual, const Array& expected, double tolerance) {
  if (actual.shape() != expected.shape()) return "the shapes differ";
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double a = actual.data()[i];
    const double e = expected.data()[i];
    if (a == e || (std::isnan(a) && std::isnan(e))) continue;
    if (std::isfinite(e) && std::abs(a - e) <= tolerance * std::max(1.0, std::abs(e))) continue;
    return "element " + std::to_string(i) + " is " + std::to_string(a) + ", not " +
           std::to_string(e);
  }
  return "";
}

/// For `CHECK(difference(a, b) == "")`, which prints the first element that is wrong.
template <class Actual, class Expected = Array>
std::string difference(const Actual& actual, const Expected& expected, double tolerance = 1e-5) {
  return mismatch(as_array(actual), as_array(expected), tolerance);
}

/// [..., K] times [K, N]
inline Array product(const Array& a, const Array& b) {
  Sizes shape(a.shape().begin(), a.shape().end());
  const std::size_t depth = b.shape()[0];
  const std::size_t columns = shape.back() = b.shape()[1];
  Array result = Array::from_shape(shape);
  for (std::size_t i = 0; i < result.size(); ++i) {
    double total = 0;
    for (std::size_t k = 0; k < depth; ++k) {
      total += a.data()[i / columns * depth + k] * b.data()[k * columns + i % columns];
    }
    result.data()[i] = total;
  }
  return result;
}

/// The gradient of `function()` with respect to `x`, which it reads, by central differences.
template <class Function>
Array numeric_gradient(Array& x, Function function) {
  constexpr double step = 1e-6;
  Array gradient = x;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double middle = x.data()[i];
    x.data()[i] = middle + step;
    const double above = function();
    x.data()[i] = middle - step;
    gradient.data()[i] = (above - function()) / (2 * step);
    x.data()[i] = middle;
  }
  return gradient;
}

/// The message of the tenon::Error that `function` throws.
template <class Function>
std::string error_of(Function function) {
  try {
    function();
  } catch (const tenon::Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace support

// NOLINTBEGIN(readability-container-size-empty): the comparison is what prints the text.
#define CHECK_CLOSE(...) CHECK(::support::difference(__VA_ARGS__) == "")
// NOLINTEND(readability-container-size-empty)

/// Checks that the statement throws a tenon::Error whose message has the words.
#define CHECK_ERROR(words, ...)                                                    \
  do {                                                                             \
    const std::string message = ::support::error_of([&] { (void)(__VA_ARGS__); }); \
    CHECK_MESSAGE(message.find(words) != std::string::npos, message);              \
  } while (false)
