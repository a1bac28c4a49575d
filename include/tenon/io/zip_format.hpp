// A zip archive is its members, each after a local header, then a directory of them, then an end
// record that locates the directory. A field that is too narrow is all ones, and zip64 records
// have its value. All numbers are little-endian.
#pragma once

#include <tenon/io/byte_stream.hpp>

namespace tenon::detail {
namespace zip {

inline constexpr std::string_view local_signature = "PK\3\4";
inline constexpr std::string_view entry_signature = "PK\1\2";
inline constexpr std::string_view end_signature = "PK\5\6";
inline constexpr std::string_view end64_signature = "PK\6\6";
inline constexpr std::string_view locator_signature = "PK\6\7";

// Without the parts that vary in length.
inline constexpr std::size_t local_bytes = 30;
inline constexpr std::size_t end_bytes = 22;
inline constexpr std::size_t end64_bytes = 56;
inline constexpr std::size_t locator_bytes = 20;

inline constexpr std::uint64_t full16 = 0xFFFF;
inline constexpr std::uint64_t full32 = 0xFFFF'FFFF;
inline constexpr std::uint64_t zip64_extra_id = 1;

inline constexpr std::uint64_t stored = 0;
inline constexpr std::uint64_t deflated = 8;

inline constexpr std::uint64_t encrypted_flag = 1;
inline constexpr std::uint64_t utf8_flag = 0x800;

}  // namespace zip

/// What the directory says of a member.
struct ZipEntry {
  std::string name;
  std::uint64_t flags = 0;
  std::uint64_t method = zip::stored;
  std::uint64_t crc = 0;
  std::uint64_t packed_size = 0;
  std::uint64_t size = 0;
  std::uint64_t offset = 0;  // of the local header
};

}  // namespace tenon::detail
