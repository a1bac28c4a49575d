// The element types that files hold, and their conversion to those of tensors.
#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <tenon/core/element.hpp>

namespace tenon::detail {

static_assert(std::endian::native == std::endian::little,
              "tenon: files can be read and written only on little-endian machines");

/// It starts as ElementType does.
enum class StoredType : std::uint8_t {
  float32,
  float64,
  int32,
  int64,
  uint8,
  boolean,
  float16,
  bfloat16,
  int8,
  int16,
  uint16,
  uint32,
  uint64,
};

constexpr StoredType stored_type(ElementType type) { return static_cast<StoredType>(type); }

struct StoredFloat16 {
  std::uint16_t bits;

  float value() const {
    const std::uint32_t sign = (bits & 0x8000U) << 16U;
    const std::uint32_t rest = bits & 0x7FFFU;
    std::uint32_t wide = (rest << 13U) + ((127U - 15U) << 23U);
    if (rest >= 0x7C00U) wide |= 0x7F800000U;  // infinity or NaN
    if (rest < 0x400U) wide = std::bit_cast<std::uint32_t>(static_cast<float>(rest) * 0x1p-24F);
    return std::bit_cast<float>(sign | wide);
  }
};

struct StoredBfloat16 {
  std::uint16_t bits;

  float value() const { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }
};

/// A file's byte may be neither 0 nor 1, which a bool must never hold.
struct StoredBool {
  std::uint8_t bits;

  bool value() const { return bits != 0; }
};

/// Calls `visitor` with a zero of the type that has the bits of `type`.
template <class Visitor>
constexpr auto with_stored(StoredType type, Visitor visitor) {
  if (type == StoredType::float32) return visitor(float{});
  if (type == StoredType::float64) return visitor(double{});
  if (type == StoredType::int32) return visitor(std::int32_t{});
  if (type == StoredType::int64) return visitor(std::int64_t{});
  if (type == StoredType::uint8) return visitor(std::uint8_t{});
  if (type == StoredType::boolean) return visitor(StoredBool{});
  if (type == StoredType::float16) return visitor(StoredFloat16{});
  if (type == StoredType::bfloat16) return visitor(StoredBfloat16{});
  if (type == StoredType::int8) return visitor(std::int8_t{});
  if (type == StoredType::int16) return visitor(std::int16_t{});
  if (type == StoredType::uint16) return visitor(std::uint16_t{});
  if (type == StoredType::uint32) return visitor(std::uint32_t{});
  return visitor(std::uint64_t{});
}

constexpr std::size_t stored_size(StoredType type) {
  return with_stored(type, []<class T>(T) { return sizeof(T); });
}

constexpr bool is_floating(StoredType type) {
  return type <= StoredType::float64 || type == StoredType::float16 || type == StoredType::bfloat16;
}

template <class Stored>
auto stored_value(const std::byte* bytes) {
  Stored stored;
  std::memcpy(&stored, bytes, sizeof(Stored));
  if constexpr (std::is_class_v<Stored>) {
    return stored.value();
  } else if constexpr (std::same_as<Stored, std::int8_t>) {
    return std::int16_t{stored};  // a number, not a letter
  } else {
    return stored;
  }
}

/// Whether `number` keeps its meaning as a `To`. Rounding does; overflow to infinity doesn't.
template <class To, class From>
bool survives_as(From number) {
  if constexpr (!NumberFor<From, To>) {
    return false;
  } else if constexpr (std::floating_point<From> && sizeof(To) < sizeof(From)) {
    return !std::isfinite(number) || std::isfinite(static_cast<To>(number));
  } else {
    return holds<To>(number);
  }
}

/// Converts little-endian elements at any address. Returns the position of the first that `To`
/// can't hold, or `count`. No integer type holds a floating-point element.
template <class To>
  requires std::is_arithmetic_v<To>
std::size_t convert_stored(StoredType type, const std::byte* from, std::size_t count, To* to) {
  return with_stored(type, [=]<class Stored>(Stored) {
    for (std::size_t i = 0; i < count; ++i) {
      const auto number = stored_value<Stored>(from + i * sizeof(Stored));
      if (!survives_as<To>(number)) return i;
      to[i] = static_cast<To>(number);
    }
    return count;
  });
}

}  // namespace tenon::detail
