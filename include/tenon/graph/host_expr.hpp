// Expressions over host arrays, for `evaluate`. They hold their operands by value.
#pragma once

#include <boost/hana/basic_tuple.hpp>
#include <tenon/graph/operand.hpp>

namespace tenon {

/// `Op` on host operands, with elements `T`.
template <class Op, Element T, class... In>
struct HostExpr {
  using held_type = HostExpr;  // what a larger expression keeps of this one
  using value_type = T;

  boost::hana::basic_tuple<In...> operands;
};

namespace detail {

template <Element T>
struct HostNumber {
  using held_type = HostNumber;
  using value_type = T;

  T value;
};

}  // namespace detail
}  // namespace tenon
