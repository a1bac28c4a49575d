// Bytes that pass once, from first to last, so that a format needn't know what holds them.
#pragma once

#include <tenon/io/byte_source.hpp>
#include <tenon/io/excerpt.hpp>

namespace tenon::detail {

/// Large enough to hide the cost of a system call, and small enough to stay in cache.
inline constexpr std::size_t stream_block_bytes = std::size_t{1} << 18U;

/// Reads a whole source, or in a derived class a part of one.
class ByteStream {
 public:
  explicit ByteStream(const ByteSource& source) : ByteStream(source, source.size(), "") {}
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  virtual ~ByteStream() = default;

  std::uint64_t left() const { return left_; }

  void read(std::span<std::byte> to) {
    if (to.size() > left_) damaged("it is truncated");
    if (to.empty()) return;
    left_ -= to.size();
    fill(to);
  }

  std::string read_text(std::size_t length) {
    if (length > left_) damaged("it is truncated");
    std::string text(length, '\0');
    read(std::as_writable_bytes(std::span(text)));
    return text;
  }

  /// Throws DamagedFile if the stream has a checksum and fails it. Nothing can be read afterwards.
  virtual void verify_rest() {}

  template <class... Parts>
  [[noreturn]] void reject(const Parts&... cause) const {
    source_.reject(join(part_, cause...));
  }

  template <class... Parts>
  [[noreturn]] void damaged(const Parts&... cause) const {
    source_.damaged(join(part_, cause...));
  }

 protected:
  /// `part` goes before the cause in messages.
  ByteStream(const ByteSource& source, std::uint64_t size, std::string part)
      : source_(source), part_(std::move(part)), left_(size) {}

  const ByteSource& source() const { return source_; }

 private:
  /// `to` is not empty, and is already taken off `left()`.
  virtual void fill(std::span<std::byte> to) {
    source_.read(source_.size() - left_ - to.size(), to);
  }

  const ByteSource& source_;
  std::string part_;
  std::uint64_t left_;
};

class ByteSink {
 public:
  virtual ~ByteSink() = default;
  virtual void write(std::span<const std::byte> bytes) = 0;
};

/// The number in up to eight bytes.
inline std::uint64_t parse_little_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (std::size_t at = bytes.size(); at-- > 0;)
    number = (number << 8U) | static_cast<unsigned char>(bytes[at]);
  return number;
}

inline std::uint64_t parse_big_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const char byte : bytes) number = (number << 8U) | static_cast<unsigned char>(byte);
  return number;
}

inline void append_little_endian(std::string& bytes, std::uint64_t number, std::size_t width) {
  for (; width > 0; --width, number >>= 8U) bytes += static_cast<char>(number & 0xFFU);
}

}  // namespace tenon::detail
