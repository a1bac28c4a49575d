// As much of Protocol Buffers' wire format as TensorBoard's files need.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tenon/io/utf8.hpp>

namespace tenon::detail {

static_assert(std::endian::native == std::endian::little,
              "tenon: files can be read and written only on little-endian machines");

enum class ProtoWire : std::uint8_t { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

/// Each call appends a field with that number.
class ProtoMessage {
 public:
  const std::string& encoded() const { return encoded_; }

  ProtoMessage& integer(unsigned field, std::int64_t value) {
    key(field, ProtoWire::varint);
    varint(static_cast<std::uint64_t>(value));
    return *this;
  }
  ProtoMessage& float32(unsigned field, float value) {
    key(field, ProtoWire::fixed32);
    encoded_.append(reinterpret_cast<const char*>(&value), sizeof value);
    return *this;
  }
  ProtoMessage& float64(unsigned field, double value) {
    key(field, ProtoWire::fixed64);
    encoded_.append(reinterpret_cast<const char*>(&value), sizeof value);
    return *this;
  }
  ProtoMessage& bytes(unsigned field, std::string_view value) {
    key(field, ProtoWire::delimited);
    varint(value.size());
    encoded_ += value;
    return *this;
  }
  /// Parsers refuse a whole message for one string that isn't UTF-8.
  ProtoMessage& text(unsigned field, std::string_view value) {
    return bytes(field, repaired_utf8(value));
  }
  ProtoMessage& packed(unsigned field, std::span<const double> values) {
    return bytes(field, {reinterpret_cast<const char*>(values.data()), values.size_bytes()});
  }
  ProtoMessage& message(unsigned field, const ProtoMessage& inner) {
    return bytes(field, inner.encoded_);
  }

 private:
  void key(unsigned field, ProtoWire wire) { varint((field << 3U) | static_cast<unsigned>(wire)); }

  void varint(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7U) encoded_ += static_cast<char>(value | 0x80U);
    encoded_ += static_cast<char>(value);
  }

  std::string encoded_;
};

struct ProtoField {
  std::uint64_t number;
  std::uint64_t integer;   // of a varint
  std::string_view bytes;  // of any other
};

/// Goes through a message's fields, as far as they are well formed.
class ProtoReader {
 public:
  explicit ProtoReader(std::string_view encoded) : rest_(encoded) {}

  std::optional<ProtoField> next() {
    const std::optional<std::uint64_t> key = varint();
    if (!key) return {};
    const auto wire = static_cast<ProtoWire>(*key & 7U);
    std::optional<std::uint64_t> value;
    if (wire == ProtoWire::varint || wire == ProtoWire::delimited) value = varint();
    if (wire == ProtoWire::fixed32) value = 4;
    if (wire == ProtoWire::fixed64) value = 8;
    if (!value) return {};
    if (wire == ProtoWire::varint) return ProtoField{*key >> 3U, *value, {}};
    if (*value > rest_.size()) return {};
    const std::string_view bytes = rest_.substr(0, *value);
    rest_.remove_prefix(bytes.size());
    return ProtoField{*key >> 3U, 0, bytes};
  }

  /// The next field with that number.
  std::optional<ProtoField> find(unsigned number) {
    std::optional<ProtoField> field = next();
    while (field && field->number != number) field = next();
    return field;
  }

 private:
  std::optional<std::uint64_t> varint() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<unsigned char>(rest_.front());
      rest_.remove_prefix(1);
      value |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    return {};
  }

  std::string_view rest_;
};

}  // namespace tenon::detail
