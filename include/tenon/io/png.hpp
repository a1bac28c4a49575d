// Encodes pictures as PNG.
#pragma once

#include <zlib.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <tenon/core/error.hpp>
#include <vector>

namespace tenon::detail {

/// A picture of 8-bit grey, RGB or RGBA pixels, which start as zeros.
class PngCanvas {
 public:
  /// With it, the pixels fit in one chunk.
  static constexpr std::size_t max_bytes = std::size_t{1} << 29U;

  PngCanvas(std::size_t height, std::size_t width, std::size_t channels)
      : height_(height), width_(width), channels_(channels), rows_(height * row_size()) {}

  std::uint8_t* pixel(std::size_t y, std::size_t x) {
    return &rows_[y * row_size() + 1 + x * channels_];
  }

  std::string encoded() const {
    uLongf size = compressBound(rows_.size());
    std::string deflated(size, '\0');
    const int status =
        compress(reinterpret_cast<Bytef*>(deflated.data()), &size, rows_.data(), rows_.size());
    if (status != Z_OK) fail("cannot compress a picture: ", zError(status));
    deflated.resize(size);

    constexpr char colour_types[] = {0, 4, 2, 6};
    // After the depth and colour type: deflate, the usual filters, and no interlacing.
    const std::string format{8, colour_types[channels_ - 1], 0, 0, 0};
    return join("\x89PNG\r\n\x1A\n", chunk("IHDR", join(word(width_), word(height_), format)),
                chunk("IDAT", deflated), chunk("IEND", ""));
  }

 private:
  /// A row starts with its filter, and 0 is none.
  std::size_t row_size() const { return 1 + width_ * channels_; }

  static std::string word(std::size_t number) {
    return {static_cast<char>(number >> 24U), static_cast<char>(number >> 16U),
            static_cast<char>(number >> 8U), static_cast<char>(number)};
  }

  static std::string chunk(std::string_view type, std::string_view contents) {
    const std::string checked = join(type, contents);
    return join(word(contents.size()), checked,
                word(crc32_z(0, reinterpret_cast<const Bytef*>(checked.data()), checked.size())));
  }

  std::size_t height_;
  std::size_t width_;
  std::size_t channels_;
  std::vector<std::uint8_t> rows_;
};

}  // namespace tenon::detail
