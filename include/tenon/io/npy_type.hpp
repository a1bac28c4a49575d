// How NumPy spells element types.
#pragma once

#include <optional>
#include <string_view>
#include <tenon/io/stored_type.hpp>

namespace tenon::detail {

struct NpyType {
  StoredType stored;
  std::string_view code;  // the kind, and the size in bytes
  std::string_view name;
};

inline constexpr NpyType npy_types[] = {
    {StoredType::boolean, "b1", "bool"},    {StoredType::int8, "i1", "int8"},
    {StoredType::int16, "i2", "int16"},     {StoredType::int32, "i4", "int32"},
    {StoredType::int64, "i8", "int64"},     {StoredType::uint8, "u1", "uint8"},
    {StoredType::uint16, "u2", "uint16"},   {StoredType::uint32, "u4", "uint32"},
    {StoredType::uint64, "u8", "uint64"},   {StoredType::float16, "f2", "float16"},
    {StoredType::float32, "f4", "float32"}, {StoredType::float64, "f8", "float64"}};

/// Stands for the list of fields that a structured array has in place of a type.
inline constexpr std::string_view npy_structured = "structured";

constexpr std::string_view without_byte_order(std::string_view descr) {
  const bool has_order = descr.find_first_of("<>|=") == 0;
  return descr.substr(has_order ? 1 : 0);
}

/// `descr` is as in a header: "<f4".
constexpr std::optional<NpyType> find_npy_type(std::string_view descr) {
  for (const NpyType& type : npy_types) {
    if (type.code == without_byte_order(descr)) return type;
  }
  return std::nullopt;
}

/// What an array holds whose type `find_npy_type` doesn't know.
constexpr std::string_view unsupported_npy_kind(std::string_view descr) {
  const std::string_view code = without_byte_order(descr);
  if (descr == npy_structured || code.starts_with('V')) return "records";
  if (code.starts_with('U') || code.starts_with('S')) return "strings";
  if (code.starts_with('O')) return "Python objects";
  if (code.starts_with('c')) return "complex numbers";
  if (code.starts_with('M') || code.starts_with('m')) return "dates or times";
  if (code == "f12" || code == "f16") return "long doubles";
  return "elements of an unknown type";
}

template <class T, class... Types>
concept NoneOfTypes = (!std::same_as<T, Types> && ...);

/// Characters are left out, so that text isn't taken for numbers.
template <class T>
concept NpyElement = std::is_arithmetic_v<T> && std::same_as<T, std::remove_cv_t<T>> &&
                     sizeof(T) <= 8 && NoneOfTypes<T, char, wchar_t, char8_t, char16_t, char32_t>;

template <NpyElement T>
consteval NpyType npy_type_of() {
  char code[] = {std::is_signed_v<T> ? 'i' : 'u', '0' + sizeof(T)};
  if (std::floating_point<T>) code[0] = 'f';
  if (std::same_as<T, bool>) code[0] = 'b';
  return find_npy_type({code, 2}).value_or(NpyType{});
}

}  // namespace tenon::detail
