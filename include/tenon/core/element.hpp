// The types that a tensor can hold.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

namespace tenon {

enum class ElementType : std::uint8_t { float32, float64, int32, int64, uint8, boolean };

template <class T>
concept Element =
    std::same_as<T, float> || std::same_as<T, double> || std::same_as<T, std::int32_t> ||
    std::same_as<T, std::int64_t> || std::same_as<T, std::uint8_t> || std::same_as<T, bool>;

namespace detail {

template <class T>
concept Number = std::is_arithmetic_v<std::remove_cvref_t<T>>;

template <class T>
inline constexpr ElementType element_type = ElementType::float32;
template <>
inline constexpr ElementType element_type<double> = ElementType::float64;
template <>
inline constexpr ElementType element_type<std::int32_t> = ElementType::int32;
template <>
inline constexpr ElementType element_type<std::int64_t> = ElementType::int64;
template <>
inline constexpr ElementType element_type<std::uint8_t> = ElementType::uint8;
template <>
inline constexpr ElementType element_type<bool> = ElementType::boolean;

/// Calls `visitor` with a zero of the C++ type that `type` stands for.
template <class Visitor>
constexpr auto with_element(ElementType type, Visitor visitor) {
  if (type == ElementType::float32) return visitor(float{});
  if (type == ElementType::float64) return visitor(double{});
  if (type == ElementType::int32) return visitor(std::int32_t{});
  if (type == ElementType::int64) return visitor(std::int64_t{});
  if (type == ElementType::uint8) return visitor(std::uint8_t{});
  return visitor(bool{});
}

template <ElementType Type>
using ElementOf = std::conditional_t<
    Type <= ElementType::float64, std::conditional_t<Type == ElementType::float32, float, double>,
    std::conditional_t<Type <= ElementType::int64,
                       std::conditional_t<Type == ElementType::int32, std::int32_t, std::int64_t>,
                       std::conditional_t<Type == ElementType::uint8, std::uint8_t, bool>>>;

constexpr bool is_floating(ElementType type) { return type <= ElementType::float64; }

constexpr int element_size(ElementType type) {
  constexpr int sizes[] = {4, 8, 4, 8, 1, 1};
  return sizes[static_cast<int>(type)];
}

constexpr const char* element_name(ElementType type) {
  constexpr const char* names[] = {"float", "double", "int32", "int64", "uint8", "bool"};
  return names[static_cast<int>(type)];
}

/// Whether a number of type `From` may stand for an element of type `To`.
template <class From, class To>
concept NumberFor = Number<From> && (std::floating_point<To> || std::integral<From>);

/// Whether an element of type `To` can hold `number`, rounding aside.
template <class To, NumberFor<To> From>
constexpr bool holds(From number) {
  if constexpr (std::floating_point<To>) {
    return true;
  } else {
    const auto converted = static_cast<To>(number);
    return static_cast<From>(converted) == number && (converted > To{}) == (number > From{});
  }
}

}  // namespace detail
}  // namespace tenon
