// The values that a Model returns.
#pragma once

#include <cstddef>
#include <new>
#include <tenon/runtime/dimensions.hpp>
#include <tuple>
#include <utility>

namespace tenon::detail {

/// The type of an entry's value on the host.
template <const Tables& Of, int At, int Rank = Of.shapes[Of.entries[At].shape].rank>
using HostValue =
    std::conditional_t<Rank == 0, ElementOf<Of.entries[At].type>,
                       xt::xtensor<ElementOf<Of.entries[At].type>, std::size_t{Rank}>>;

template <class Result>
Result allocate_value(const Dimensions& dimensions, const Extents& extents, int entry) {
  if constexpr (Number<Result>) {
    return {};
  } else {
    typename Result::shape_type shape{};
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      shape[axis] = static_cast<std::size_t>(extents.extent[axis]);
    try {
      return Result(shape);
    } catch (const std::bad_alloc&) {
      fail("can't allocate ", dimensions.subject(entry), dimensions.explain());
    }
  }
}

/// Nothing, the one value, or a tuple.
template <class... Values>
auto unwrap(std::tuple<Values...>&& values) {
  if constexpr (sizeof...(Values) == 1) return std::get<0>(std::move(values));
  if constexpr (sizeof...(Values) > 1) return std::move(values);
}

// After a mistake, a call returns what is least likely to cause a second error.

struct UnknownResult {
  operator float() const;
  template <XExpression T>
  operator T() const;
};

/// An unknown name may be an action, so this may have been meant as one value too.
template <class Tuple>
struct UnknownResults : UnknownResult {
  template <std::size_t At>
  std::tuple_element_t<At, Tuple> get() const {
    return {};
  }
};

template <const Tables& Of, Name Key>
auto guess_result() {
  constexpr int entry = Of.find(Space::results, Key.text);
  if constexpr (entry < 0) {
    return std::tuple<UnknownResult>{};
  } else if constexpr (Of.entries[entry].role == Role::action) {
    return std::tuple<>{};
  } else {
    return std::tuple<HostValue<Of, entry>>{};
  }
}

template <const Tables& Of, Name... Keys>
auto guess_results() {
  auto all = std::tuple_cat(guess_result<Of, Keys>()...);
  if constexpr (std::tuple_size_v<decltype(all)> > 1) {
    return UnknownResults<decltype(all)>{};
  } else {
    return unwrap(std::move(all));
  }
}

}  // namespace tenon::detail

template <class Tuple>
struct std::tuple_size<tenon::detail::UnknownResults<Tuple>> : std::tuple_size<Tuple> {};

template <std::size_t At, class Tuple>
struct std::tuple_element<At, tenon::detail::UnknownResults<Tuple>>
    : std::tuple_element<At, Tuple> {};
