// One element at a time. Scalar<T> is also the list of what an op's `apply` may use.
#pragma once

#include <cmath>
#include <tenon/kernel/kernel.hpp>
#include <tenon/kernel/launch.hpp>
#include <type_traits>

namespace tenon::detail {

template <class T>
struct Scalar {
  using value_type = T;
  template <class U>
  using Of = Scalar<U>;
  using Mask = Scalar<bool>;

  T value;

  Scalar() = default;
  TENON_DETAIL_SHARED constexpr explicit Scalar(T number) : value(number) {}

  template <class U>
  TENON_DETAIL_SHARED static Scalar from(Scalar<U> x) {
    if constexpr (std::floating_point<U> && std::integral<T> && !std::same_as<T, bool>) {
      // Converting a fraction that is out of range would be undefined.
      const bool fits = x.value > U(-9e18) && x.value < U(9e18);
      return Scalar(static_cast<T>(fits ? static_cast<Index>(x.value) : 0));
    } else {
      return Scalar(static_cast<T>(x.value));
    }
  }
  TENON_DETAIL_SHARED static Scalar select(Mask condition, Scalar yes, Scalar no) {
    return condition.value ? yes : no;
  }

  // Integers wrap around.
  TENON_DETAIL_SHARED Scalar operator+(Scalar b) const { return wrap(wide() + b.wide()); }
  TENON_DETAIL_SHARED Scalar operator-(Scalar b) const { return wrap(wide() - b.wide()); }
  TENON_DETAIL_SHARED Scalar operator*(Scalar b) const { return wrap(wide() * b.wide()); }
  TENON_DETAIL_SHARED Scalar operator/(Scalar b) const { return Scalar(value / b.value); }
  TENON_DETAIL_SHARED Scalar operator-() const { return wrap(-wide()); }
  TENON_DETAIL_SHARED Scalar operator&(Scalar b) const { return Scalar(value & b.value); }
  TENON_DETAIL_SHARED Scalar operator^(Scalar b) const { return Scalar(value ^ b.value); }
  TENON_DETAIL_SHARED Scalar operator>>(int bits) const { return Scalar(value >> bits); }

  TENON_DETAIL_SHARED Mask operator<(Scalar b) const { return Mask(value < b.value); }
  TENON_DETAIL_SHARED Mask operator<=(Scalar b) const { return Mask(value <= b.value); }
  TENON_DETAIL_SHARED Mask equals(Scalar b) const { return Mask(value == b.value); }

  // NaN if either is.
  TENON_DETAIL_SHARED Scalar maximum(Scalar b) const {
    return value > b.value || is_nan() ? *this : b;
  }
  TENON_DETAIL_SHARED Scalar minimum(Scalar b) const {
    return value < b.value || is_nan() ? *this : b;
  }

  TENON_DETAIL_SHARED Scalar exp() const { return Scalar(std::exp(value)); }
  TENON_DETAIL_SHARED Scalar log() const { return Scalar(std::log(value)); }
  TENON_DETAIL_SHARED Scalar sqrt() const { return Scalar(std::sqrt(value)); }
  TENON_DETAIL_SHARED Scalar tanh() const { return Scalar(std::tanh(value)); }
  TENON_DETAIL_SHARED Scalar sigmoid() const { return Scalar(1 / (1 + std::exp(-value))); }

  /// `Function::of` on what the operands hold. It calls a function that both std and xsimd have.
  template <class Function, class... Rest>
  TENON_DETAIL_SHARED static Scalar call(Scalar x, Rest... rest) {
    return Scalar(Function::of(x.value, rest.value...));
  }
  /// The same, for a LibraryFunction, whose vector form covers only some operands.
  template <class Function, class... Rest>
  TENON_DETAIL_SHARED static Scalar call_guarded(Scalar x, Rest... rest) {
    return call<Function>(x, rest...);
  }

 private:
  using Wide = std::conditional_t<std::floating_point<T>, T, std::uint64_t>;

  TENON_DETAIL_SHARED Wide wide() const { return static_cast<Wide>(value); }
  TENON_DETAIL_SHARED static Scalar wrap(Wide number) { return Scalar(static_cast<T>(number)); }
  TENON_DETAIL_SHARED bool is_nan() const { return !equals(*this).value; }
};

/// The port, for `run_body`, of one element of a launch.
struct ElementPort {
  template <class T>
  using Value = Scalar<T>;

  const Argument* arguments;
  Index index[max_rank];
  void* exchange;  // holds the Product, or takes the Yield

  TENON_DETAIL_SHARED Index offset(int argument) const {
    Index at = arguments[argument].offset;
    for (int axis = 0; axis < max_rank; ++axis)
      at += index[axis] * arguments[argument].stride[axis];
    return at;
  }
  template <class T>
  TENON_DETAIL_SHARED T* address(int argument) const {
    return reinterpret_cast<T*>(arguments[argument].base) + offset(argument);
  }

  template <class T, int At, Access Along>
  TENON_DETAIL_SHARED Scalar<T> read(Load<T, At, Along>) const {
    return Scalar<T>(*address<T>(At));
  }
  template <class T, int At, Access Along>
  TENON_DETAIL_SHARED Scalar<T> read(Position<T, At, Along>) const {
    return Scalar<T>(static_cast<T>(offset(At)));
  }
  template <class T, int At>
  TENON_DETAIL_SHARED Scalar<T> read(Given<T, At>) const {
    return Scalar<T>(unpack_given<T>(arguments[At].offset));
  }
  template <class T>
  TENON_DETAIL_SHARED Scalar<T> read(Product<T>) const {
    return Scalar<T>(*static_cast<const T*>(exchange));
  }
  template <int At, Access, class T>
  TENON_DETAIL_SHARED void store(Scalar<T> x) const {
    *address<T>(At) = x.value;
  }
  template <class T>
  TENON_DETAIL_SHARED void yield(Scalar<T> x) const {
    *static_cast<T*>(exchange) = x.value;
  }
};

}  // namespace tenon::detail
