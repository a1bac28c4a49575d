// Makes one picture for TensorBoard of an array that holds one or many.
#pragma once

#include <algorithm>
#include <span>
#include <tenon/io/event_fields.hpp>
#include <tenon/io/png.hpp>
#include <tenon/io/protobuf.hpp>
#include <tenon/io/stored_shape.hpp>

namespace tenon {

struct ImageOptions {
  /// [H, W, C] rather than [C, H, W].
  bool channels_last = false;
  /// The first axis counts pictures, as in [N, H, W]. With four axes, it always does.
  bool batched = false;
  /// A batch is shown as a grid, with this many pictures in a row.
  int columns = 8;
};

namespace detail {

/// NaN is black.
inline std::uint8_t pixel_level(float brightness) {
  const double clamped = brightness > 0 ? std::min(brightness, 1.0F) : 0;
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): it isn't negative.
  return static_cast<std::uint8_t>(clamped * 255 + 0.5);
}

class PictureGrid {
 public:
  PictureGrid(std::string_view tag, std::span<const std::size_t> shape, const ImageOptions& options)
      : channels_last_(options.channels_last) {
    const auto reject = [&](std::string_view cause) {
      fail("the image '", tag, "' of shape ", shape_text(shape), " ", cause);
    };
    const bool batched = options.batched || shape.size() == 4;
    const std::span<const std::size_t> one = shape.subspan(batched && !shape.empty() ? 1 : 0);
    const char* const coloured = channels_last_ ? "H, W, C]" : "C, H, W]";
    if (one.size() != 2 && one.size() != 3) {
      reject(batched ? join("must be [N, H, W] or [N, ", coloured)
                     : join("must be [H, W], [", coloured, " or [N, ", coloured));
    }
    if (batched) count_ = shape[0];
    if (one.size() == 3) channels_ = channels_last_ ? one[2] : one[0];
    const std::size_t down = one.size() == 3 && !channels_last_ ? 1 : 0;
    height_ = one[down];
    width_ = one[down + 1];

    if (channels_ != 1 && channels_ != 3 && channels_ != 4) {
      reject(join("has ", channels_, " channels as ", batched ? "[N, " : "[", coloured,
                  ", but needs 1, 3 or 4; see the options channels_last and batched"));
    }
    if (count_ == 0 || height_ == 0 || width_ == 0) reject("has no pixels");
    if (options.columns < 1) reject(join("can't be laid out in ", options.columns, " columns"));
    columns_ = std::min(count_, static_cast<std::size_t>(options.columns));
    rows_ = (count_ - 1) / columns_ + 1;
    if (PngCanvas::max_bytes / rows_ / columns_ / height_ / width_ / channels_ == 0)
      reject("has more than 512 MiB of pixels");
  }

  /// A Summary.Image of the array's elements, which are in row-major order.
  ProtoMessage encode(std::span<const std::uint8_t> levels) const {
    PngCanvas canvas(rows_ * height_, columns_ * width_, channels_);
    const std::size_t area = height_ * width_;
    const std::size_t pixel_stride = channels_last_ ? channels_ : 1;
    const std::size_t channel_stride = channels_last_ ? 1 : area;
    for (std::size_t n = 0; n < count_; ++n) {
      for (std::size_t y = 0; y < height_; ++y) {
        const std::uint8_t* from = &levels[n * area * channels_ + y * width_ * pixel_stride];
        std::uint8_t* to = canvas.pixel(n / columns_ * height_ + y, n % columns_ * width_);
        for (std::size_t x = 0; x < width_; ++x) {
          for (std::size_t c = 0; c < channels_; ++c)
            *to++ = from[x * pixel_stride + c * channel_stride];
        }
      }
    }
    namespace field = tensorboard::image;
    return ProtoMessage()
        .integer(field::height, static_cast<std::int64_t>(rows_ * height_))
        .integer(field::width, static_cast<std::int64_t>(columns_ * width_))
        .integer(field::colorspace, static_cast<std::int64_t>(channels_))
        .bytes(field::encoded, canvas.encoded());
  }

  ProtoMessage encode(std::span<const float> brightness) const {
    std::vector<std::uint8_t> levels(brightness.size());
    std::ranges::transform(brightness, levels.begin(), pixel_level);
    return encode(levels);
  }

 private:
  bool channels_last_;
  std::size_t count_ = 1;
  std::size_t channels_ = 1;
  std::size_t height_ = 0;
  std::size_t width_ = 0;
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
};

}  // namespace detail
}  // namespace tenon
