// The one EXIF tag that matters here. EXIF data is a TIFF file, whose first directory has it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tenon/io/byte_stream.hpp>

namespace tenon::detail::image {

/// 1, which is upright, if the tag is missing or broken.
inline int exif_orientation(std::string_view tiff) {
  const bool is_big_endian = tiff.starts_with("MM");
  if (!is_big_endian && !tiff.starts_with("II")) return 1;
  const auto number = [&](std::uint64_t offset, std::uint64_t width) -> std::uint64_t {
    if (offset + width > tiff.size()) return 0;
    const std::string_view bytes = tiff.substr(offset, width);
    return is_big_endian ? parse_big_endian(bytes) : parse_little_endian(bytes);
  };
  constexpr std::uint64_t orientation_tag = 0x112;
  constexpr std::uint64_t long_type = 4;
  constexpr std::uint64_t entry_bytes = 12;  // a tag, a type, a count and a value
  const std::uint64_t directory = number(4, 4);
  for (std::uint64_t index = 0; index < number(directory, 2); ++index) {
    const std::uint64_t entry = directory + 2 + index * entry_bytes;
    if (number(entry, 2) != orientation_tag) continue;
    const std::uint64_t value = number(entry + 8, number(entry + 2, 2) == long_type ? 4 : 2);
    return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
  }
  return 1;
}

}  // namespace tenon::detail::image
