// What an audio file says of its own length. libsndfile decodes what there is of a file that was
// cut short, and only the first of several that were joined, without a word.
#pragma once

#include <algorithm>
#include <string>
#include <tenon/io/byte_stream.hpp>

namespace tenon::detail::audio {

class Container {
 public:
  /// Throws if the file has more or less sound than decoding would give.
  explicit Container(const ByteSource& source) : source_(source) {
    if (source.size() == 0) source.damaged("it is empty");
    skip_id3_tags();
    const std::string kind = text(start_, 4);
    if (kind == "RIFF" || kind == "RF64") check_chunks("data", false);
    if (kind == "RIFX") check_chunks("data", true);
    if (kind == "FORM") check_chunks("SSND", true);
    if (kind == "OggS") check_pages();
    if (is_mpeg_frame(start_)) check_xing_tag();
  }

  /// After any ID3 tags and their padding.
  std::uint64_t start() const { return start_; }
  /// An MP3 with no Xing or Info tag.
  bool is_uncounted() const { return is_uncounted_; }

 private:
  std::uint64_t left_at(std::uint64_t offset) const {
    return source_.size() - std::min(offset, source_.size());
  }

  /// It is shorter at the end of the file.
  std::string text(std::uint64_t offset, std::uint64_t length) const {
    return left_at(offset) == 0 ? "" : source_.read_text(offset, std::min(length, left_at(offset)));
  }

  std::uint64_t number(std::uint64_t offset, std::uint64_t width, bool is_big_endian = true) const {
    const std::string bytes = text(offset, width);
    return is_big_endian ? parse_big_endian(bytes) : parse_little_endian(bytes);
  }

  bool is_mpeg_frame(std::uint64_t offset) const { return number(offset, 2) >= 0xFFE0; }

  [[noreturn]] void refuse_joined() const {
    source_.reject("it is several files joined end to end; split it, or encode it again");
  }

  void skip_id3_tags() {
    while (text(start_, 3) == "ID3") {
      std::uint64_t size = 0;
      for (const char byte : text(start_ + 6, 4)) size = size << 7U | (byte & 0x7F);
      const bool has_footer = (number(start_ + 5, 1) & 0x10U) != 0;
      start_ += size + (has_footer ? 20 : 10);
      const std::string next = text(start_, 4096);
      start_ += std::min(next.find_first_not_of('\0'), next.size());
    }
    if (left_at(start_) == 0) source_.damaged("it is truncated");
  }

  void check_chunks(const std::string& wanted, bool is_big_endian) const {
    for (std::uint64_t at = start_ + 12; left_at(at) >= 8;) {
      const std::uint64_t size = number(at + 4, 4, is_big_endian);
      const std::string name = text(at, 4);
      if (name == wanted) check_sound_chunk(at + 8, size, is_big_endian);
      if (name == wanted || name[0] == '\0') return;
      at += 8 + size + size % 2;
    }
  }

  void check_sound_chunk(std::uint64_t at, std::uint64_t size, bool is_big_endian) const {
    constexpr std::uint64_t placeholder = 0x7F000000;  // A writer to a pipe can't know the size.
    if (size >= placeholder) {
      if (text(start_ + 12, 4) != "ds64") return;
      size = number(start_ + 28, 8, false);
    }
    const bool counts_header = size == left_at(start_) || size + 8 == left_at(start_);
    const bool chunk_follows =
        !text(at, 4).starts_with('\0') && number(at + 4, 4, is_big_endian) + 8 <= left_at(at);
    if (size == 0 ? left_at(at) > 0 && !chunk_follows : size > left_at(at) && !counts_header) {
      source_.damaged(size == 0 ? "its writer never finished it" : "it is truncated",
                      ": the header says ", size, " bytes of sound, but there are ", left_at(at));
    }
  }

  void check_pages() const {
    constexpr std::uint64_t header_bytes = 27;
    constexpr std::uint64_t first_page = 2;
    constexpr std::uint64_t last_page = 4;
    bool has_ended = false;
    for (std::uint64_t at = start_; text(at, 4) == "OggS";) {
      const std::uint64_t flags = number(at + 5, 1);
      if (has_ended && (flags & first_page) != 0) refuse_joined();
      const std::uint64_t segments = number(at + header_bytes - 1, 1);
      for (const char size : text(at + header_bytes, segments))
        at += static_cast<unsigned char>(size);
      at += header_bytes + segments;
      has_ended = (flags & last_page) != 0 && at <= source_.size();
    }
    if (!has_ended) source_.damaged("it is truncated or corrupt: its last Ogg page is missing");
  }

  void check_xing_tag() {
    const std::string frame = text(start_, 48);
    const std::size_t tag = std::min(frame.find("Xing"), frame.find("Info"));
    is_uncounted_ = tag == std::string::npos;
    constexpr std::uint64_t has_frames_and_bytes = 3;
    if (is_uncounted_ ||
        (number(start_ + tag + 4, 4) & has_frames_and_bytes) != has_frames_and_bytes)
      return;
    std::uint64_t end = start_ + number(start_ + tag + 12, 4);
    if (text(end, 3) == "TAG") end += 128;
    constexpr std::uint64_t slack = 4096;  // Encoders count a frame or two differently.
    if (end > start_ && left_at(end) > slack && (text(end, 3) == "ID3" || is_mpeg_frame(end)))
      refuse_joined();
  }

  const ByteSource& source_;
  std::uint64_t start_ = 0;
  bool is_uncounted_ = false;
};

}  // namespace tenon::detail::audio
