// The text of StableHLO operations. It is MLIR's generic form, which is the same for every op.
#pragma once

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numeric>
#include <string>
#include <string_view>
#include <tenon/core/element.hpp>
#include <tenon/core/error.hpp>
#include <tenon/core/hexadecimal.hpp>
#include <tenon/core/shape.hpp>
#include <utility>
#include <vector>

namespace tenon::detail::hlo {

/// ElementType, and the words of Philox.
enum class Dtype : std::uint8_t { f32, f64, i32, i64, ui8, i1, ui64 };

constexpr Dtype dtype_of(ElementType type) { return static_cast<Dtype>(type); }
constexpr bool is_real(Dtype type) { return type <= Dtype::f64; }

using Numbers = std::vector<Index>;

inline Numbers numbers_of(const Extents& shape) {
  return {shape.extent, shape.extent + shape.rank};
}

inline bool is_empty(const Extents& shape) {
  return std::find(shape.extent, shape.extent + shape.rank, 0) != shape.extent + shape.rank;
}

inline Index size_of(const Extents& shape) {
  return std::accumulate(shape.extent, shape.extent + shape.rank, Index{1}, std::multiplies<>());
}

class Writer;

/// A value of the program. With no writer, it stands only for its type.
struct Array {
  Dtype type = Dtype::f32;
  Extents shape{};
  Writer* writer = nullptr;
  std::string name{};
};

using Arrays = std::vector<Array>;

/// "a, b, c"
template <class Item, std::invocable<const Item&> Spell>
std::string listed(const std::vector<Item>& items, Spell spell) {
  std::string text;
  for (const Item& item : items) text += join(text.empty() ? "" : ", ", spell(item));
  return text;
}

inline std::string listed(const Numbers& numbers) {
  return listed(numbers, [](Index number) { return number; });
}

/// "tensor<2x3xf32>"
inline std::string type_text(const Array& array) {
  constexpr const char* names[] = {"f32", "f64", "i32", "i64", "ui8", "i1", "ui64"};
  std::string text = "tensor<";
  for (const Index extent : numbers_of(array.shape)) text += join(extent, "x");
  return join(text, names[static_cast<int>(array.type)], ">");
}

/// "name = array<i64: 1, 2>"
inline std::string list_attribute(std::string_view name, const Numbers& numbers) {
  return join(name, " = array<i64", numbers.empty() ? "" : ": ", listed(numbers), ">");
}

/// Whatever the text holds, it stays a string.
inline std::string string_literal(std::string_view text) {
  std::string out = "\"";
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_plain = byte >= ' ' && byte <= '~' && letter != '"' && letter != '\\';
    out += is_plain ? std::string(1, letter) : "\\" + hexadecimal(byte, 2);
  }
  return out + '"';
}

/// With enough digits to read back exactly. MLIR knows infinities and NaN only by their bits.
template <std::floating_point T>
std::string real_literal(T number) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  if (!std::isfinite(number)) return "0x" + hexadecimal(std::bit_cast<Bits>(number), 2 * sizeof(T));
  char text[32];
  const auto written = std::to_chars(text, std::end(text), number, std::chars_format::scientific,
                                     sizeof(T) == 4 ? 8 : 16);
  return {text, written.ptr};
}

template <Number N>
std::string number_literal(Dtype type, N number) {
  if (type == Dtype::f32) return real_literal(static_cast<float>(number));
  if (type == Dtype::f64) return real_literal(static_cast<double>(number));
  if (type == Dtype::i1) return number != N{} ? "true" : "false";
  if (type == Dtype::ui64) return std::to_string(static_cast<std::uint64_t>(number));
  return std::to_string(static_cast<std::int64_t>(number));
}

/// The body of a loop, a branch or a reduction.
struct Region {
  Arrays arguments;  // only their types
  std::function<Arrays(const Arrays&)> body;
};

/// Writes the body of one function.
class Writer {
 public:
  /// A new value of the same type.
  Array declare(const Array& like) { return {like.type, like.shape, this, join("%", next_++)}; }

  Arrays emit(std::string_view op, const Arrays& operands, std::string_view attributes,
              const Arrays& result_types, const std::vector<Region>& regions = {}) {
    Arrays results = declare_all(result_types);
    text_ += join(indent_, names(results), results.empty() ? "" : " = ", "\"stablehlo.", op, "\"(",
                  names(operands), ")");
    for (const Region& region : regions) {
      text_ += &region == regions.data() ? " ({\n" : ", {\n";
      write(region);
      text_ += join(indent_, &region == &regions.back() ? "})" : "}");
    }
    if (!attributes.empty()) text_ += join(" {", attributes, "}");
    text_ += join(" : (", listed(operands, type_text), ") -> (", listed(results, type_text), ")",
                  location_, "\n");
    return results;
  }

  /// XLA's errors and profiles show this for the operations that follow.
  void locate(std::string_view place) { location_ = join(" loc(", string_literal(place), ")"); }

  /// The whole body.
  std::string finish(const Arrays& results) const {
    return join(text_, indent_, "\"func.return\"(", names(results), ") : (",
                listed(results, type_text), ") -> ()\n");
  }

 private:
  static std::string names(const Arrays& arrays) {
    return listed(arrays, [](const Array& array) { return array.name; });
  }

  Arrays declare_all(Arrays arrays) {
    for (Array& array : arrays) array = declare(array);
    return arrays;
  }

  void write(const Region& region) {
    const Arrays arguments = declare_all(region.arguments);
    const auto typed = [](const Array& array) { return join(array.name, ": ", type_text(array)); };
    if (!arguments.empty()) text_ += join(indent_, "^bb0(", listed(arguments, typed), "):\n");
    const std::string location = location_;
    indent_ += "  ";
    emit("return", region.body(arguments), "", {});
    indent_.resize(indent_.size() - 2);
    location_ = location;
  }

  std::string text_;
  std::string indent_ = "    ";
  std::string location_;
  int next_ = 0;
};

}  // namespace tenon::detail::hlo
