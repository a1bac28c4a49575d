// What observations and actions can be. A space's type holds its element type and shape.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>
#include <tenon/core/element.hpp>
#include <tenon/io/stored_shape.hpp>
#include <tenon/rl/random.hpp>

namespace tenon {
namespace rl {

/// The integers from 0 to `Count` - 1.
template <int Count>
  requires(Count >= 1)
struct Discrete {
  using element_type = std::int32_t;
  using value_type = std::int32_t;
  static constexpr int count = Count;
  static constexpr std::array<std::size_t, 0> shape{};
  /// The number of elements in a value.
  static constexpr std::size_t size = 1;

  static constexpr bool contains(std::int64_t value) { return value >= 0 && value < Count; }
  static value_type sample(Random& random) { return random.below(Count); }
};

/// Arrays of this shape, flat in row-major order, whose elements lie between two bounds.
template <Element T, int... Extents>
  requires(!std::same_as<T, bool> && sizeof...(Extents) >= 1 && ((Extents >= 1) && ...))
struct Box {
  using element_type = T;
  static constexpr std::array<std::size_t, sizeof...(Extents)> shape{Extents...};
  static constexpr std::size_t size = (std::size_t{Extents} * ...);
  using value_type = std::array<T, size>;

  /// Holds all finite numbers.
  constexpr Box() : Box(std::numeric_limits<T>::lowest(), std::numeric_limits<T>::max()) {}
  constexpr Box(T least, T most) : Box(filled(least), filled(most)) {}
  constexpr Box(const value_type& least, const value_type& most) : low(least), high(most) {
    for (std::size_t i = 0; i < size; ++i) {
      low[i] = std::max(low[i], std::numeric_limits<T>::lowest());
      high[i] = std::min(high[i], std::numeric_limits<T>::max());
      if (!(low[i] <= high[i])) detail::fail("a Box's low bound must be at most its high one");
    }
  }

  constexpr bool contains(const value_type& value) const {
    for (std::size_t i = 0; i < size; ++i) {
      if (!(value[i] >= low[i] && value[i] <= high[i])) return false;
    }
    return true;
  }

  /// Uniform between the bounds. An element that lacks one is normal about the point nearest 0.
  value_type sample(Random& random) const {
    value_type value;
    for (std::size_t i = 0; i < size; ++i) value[i] = sample_between(low[i], high[i], random);
    return value;
  }

  value_type low;
  value_type high;

 private:
  static constexpr value_type filled(T element) {
    value_type all;
    all.fill(element);
    return all;
  }

  static T sample_between(T least, T most, Random& random) {
    if constexpr (std::integral<T>) {
      const auto first = static_cast<std::uint64_t>(least);
      const std::uint64_t count = static_cast<std::uint64_t>(most) - first + 1;
      return static_cast<T>(first + (count == 0 ? random.bits() : random.below(count)));
    } else {
      const bool bounded =
          least > std::numeric_limits<T>::lowest() && most < std::numeric_limits<T>::max();
      if (bounded) return static_cast<T>(random.uniform(least, most));
      const T drawn = std::clamp(T{0}, least, most) + static_cast<T>(random.normal());
      const T inside = std::clamp(drawn, least, most);
      return inside + (inside - drawn);  // Reflected at the bound.
    }
  }
};

}  // namespace rl

namespace detail {

template <class S>
inline constexpr bool is_discrete = false;
template <int Count>
inline constexpr bool is_discrete<rl::Discrete<Count>> = true;

template <class S>
inline constexpr bool is_box = false;
template <class T, int... Extents>
inline constexpr bool is_box<rl::Box<T, Extents...>> = true;

}  // namespace detail

namespace rl {

template <class S>
concept Space = detail::is_discrete<S> || detail::is_box<S>;

}  // namespace rl

namespace detail {

/// The elements of a space's value.
inline std::span<const std::int32_t> flat_elements(const std::int32_t& value) {
  return {&value, 1};
}
template <class T, std::size_t Size>
std::span<const T> flat_elements(const std::array<T, Size>& value) {
  return value;
}

/// One value of those that lie end to end in `elements`.
template <rl::Space S>
typename S::value_type value_in_row(std::span<const typename S::element_type> elements,
                                    std::size_t row) {
  if constexpr (is_discrete<S>) {
    return elements[row];
  } else {
    typename S::value_type value;
    std::copy_n(&elements[row * S::size], S::size, value.begin());
    return value;
  }
}

/// "Discrete<6>" or "Box<float, 3, 2>"
template <rl::Space S>
std::string space_name() {
  if constexpr (is_discrete<S>) {
    return join("Discrete<", S::count, ">");
  } else {
    return join("Box<", element_name(element_type<typename S::element_type>), ", ",
                number_list(S::shape, ", "), ">");
  }
}

template <int Count>
void require_inside(rl::Discrete<Count> space, std::int64_t value, const char* what) {
  if (!space.contains(value))
    fail("the ", what, " is ", value, " but must be from 0 to ", Count - 1);
}

template <class T, int... Extents>
void require_inside(const rl::Box<T, Extents...>& space,
                    const typename rl::Box<T, Extents...>::value_type& value, const char* what) {
  for (std::size_t i = 0; i < value.size(); ++i) {
    if (value[i] >= space.low[i] && value[i] <= space.high[i]) continue;
    fail("element ", i, " of the ", what, " is ", exact_text(value[i]), " but must be from ",
         exact_text(space.low[i]), " to ", exact_text(space.high[i]));
  }
}

/// A Box's bounds are not held against observations, since a last one may well lie outside.
template <rl::Space S>
void require_observation(const typename S::value_type& value) {
  if constexpr (is_discrete<S>) {
    require_inside(S{}, value, "observation");
  } else if constexpr (std::floating_point<typename S::element_type>) {
    for (std::size_t i = 0; i < value.size(); ++i) {
      if (!std::isfinite(value[i]))
        fail("element ", i, " of the observation is ", exact_text(value[i]), " but must be finite");
    }
  }
}

}  // namespace detail
}  // namespace tenon
