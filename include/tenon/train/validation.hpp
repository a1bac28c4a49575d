#pragma once

#include <cstdint>
#include <tenon/core/error.hpp>
#include <type_traits>
#include <utility>

namespace tenon {

struct ValidationOptions {
  /// Also evaluates within epochs, after each multiple of this many steps.
  std::int64_t every_steps = 0;
};

namespace detail {

/// `Data` is a reference if the caller keeps it.
template <class Data>
struct Validation {
  Data data;
  ValidationOptions options;
};

template <class T>
struct IsValidation : std::false_type {};
template <class Data>
struct IsValidation<Validation<Data>> : std::true_type {};

}  // namespace detail

/// Has `fit` evaluate on these batches after each epoch. Their figures start with "validation_".
template <class Data>
detail::Validation<Data> validation(Data&& batches, ValidationOptions options = {}) {
  if (options.every_steps < 0) detail::fail("every_steps is ", options.every_steps, ", below 0");
  return {std::forward<Data>(batches), options};
}

}  // namespace tenon
