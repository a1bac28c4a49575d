// CRC-32C (Castagnoli), which TensorBoard's files require and zlib lacks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

namespace tenon::detail {

struct CrcTables {
  static constexpr std::size_t stride = 16;
  std::uint32_t after[stride][256]{};  // [n][b]: the remainder of the byte b and n zero bytes

  CrcTables() {
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t remainder = byte;
      for (auto& table : after) {
        for (int bit = 0; bit < 8; ++bit)
          remainder = (remainder >> 1U) ^ ((remainder & 1U) * 0x82F63B78U);
        table[byte] = remainder;
      }
    }
  }

  template <std::size_t... At>
  std::uint32_t advance(std::uint32_t crc, const unsigned char* bytes,
                        std::index_sequence<At...>) const {
    const auto byte_of_crc = [crc](std::size_t at) {
      return at < 4 ? (crc >> (8 * at)) & 0xFFU : 0;
    };
    return (after[stride - 1 - At][bytes[At] ^ byte_of_crc(At)] ^ ...);
  }
};

inline std::uint32_t crc32c_by_table(std::span<const std::byte> bytes, std::uint32_t before) {
  static const CrcTables tables;
  const auto* next = reinterpret_cast<const unsigned char*>(bytes.data());
  std::size_t left = bytes.size();
  std::uint32_t crc = ~before;
  for (; left >= CrcTables::stride; left -= CrcTables::stride, next += CrcTables::stride)
    crc = tables.advance(crc, next, std::make_index_sequence<CrcTables::stride>());
  for (; left > 0; --left, ++next) crc = (crc >> 8U) ^ tables.after[0][(crc ^ *next) & 0xFFU];
  return ~crc;
}

/// `before` is the checksum of the bytes that came earlier.
inline std::uint32_t crc32c(std::span<const std::byte> bytes, std::uint32_t before = 0) {
#if defined(__SSE4_2__) && defined(__x86_64__) && !defined(__CUDACC__)
  unsigned long long crc = ~before;
  for (std::uint64_t word = 0; bytes.size() >= sizeof(word); bytes = bytes.subspan(sizeof(word))) {
    std::memcpy(&word, bytes.data(), sizeof(word));
    crc = __builtin_ia32_crc32di(crc, word);
  }
  before = ~static_cast<std::uint32_t>(crc);
#endif
  return crc32c_by_table(bytes, before);
}

}  // namespace tenon::detail
