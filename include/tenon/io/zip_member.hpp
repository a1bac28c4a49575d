// The bytes of one member of a zip archive.
#pragma once

#include <zlib.h>

#include <tenon/io/zip_directory.hpp>

namespace tenon::detail {

/// Inflates on the way. The read that takes the last byte verifies the checksum.
class ZipMember final : public ByteStream {
 public:
  /// Messages call the member `shown_name`.
  ZipMember(const ByteSource& archive, const ZipEntry& entry, std::string_view shown_name)
      : ByteStream(archive, entry.size, join("member '", printable_excerpt(shown_name), "': ")),
        entry_(entry),
        packed_left_(entry.packed_size) {
    check_entry();
    next_ = find_data();
    if (!deflated()) return;
    packed_.resize(std::min<std::uint64_t>(packed_left_, stream_block_bytes));
    if (inflateInit2(&zlib_, -MAX_WBITS) != Z_OK) reject("there is not enough memory");
  }

  ~ZipMember() override {
    if (deflated()) inflateEnd(&zlib_);
  }

  bool deflated() const { return entry_.method == zip::deflated; }

  void verify_rest() override {
    std::vector<std::byte> block(std::min<std::uint64_t>(left(), stream_block_bytes));
    while (left() > 0) read({block.data(), std::min<std::uint64_t>(left(), block.size())});
  }

 private:
  void check_entry() const {
    if ((entry_.flags & zip::encrypted_flag) != 0) reject("it is encrypted");
    if (!deflated() && entry_.method != zip::stored)
      reject("its compression method is ", entry_.method, ", not 0 (stored) or 8 (deflated)");
    // Deflate spends at least two bits on 258 bytes.
    constexpr std::uint64_t best_ratio = 1032;
    if (deflated() ? entry_.size / best_ratio > entry_.packed_size
                   : entry_.size != entry_.packed_size) {
      damaged("its ", entry_.packed_size, " bytes can't hold the ", entry_.size, " that it claims");
    }
  }

  std::uint64_t find_data() const {
    const std::uint64_t end = source().size();
    const std::size_t length = zip::local_bytes + entry_.name.size();
    if (entry_.offset > end || length > end - entry_.offset) damaged("it lies outside the archive");
    const std::string bytes = source().read_text(entry_.offset, length);
    ZipFields fields(source(), bytes);
    if (fields.text(4) != zip::local_signature) damaged("its local header is missing");
    fields.skip(zip::local_bytes - 4 - 2 - 2);  // what the directory has too
    const std::uint64_t name_length = fields.number(2);
    const std::uint64_t start = entry_.offset + length + fields.number(2);
    if (name_length != entry_.name.size() || fields.text(name_length) != entry_.name)
      damaged("its local header has another name");
    if (start > end || entry_.packed_size > end - start) damaged("it lies outside the archive");
    return start;
  }

  void fill(std::span<std::byte> to) override {
    while (!to.empty()) {
      const std::span<std::byte> block = to.first(std::min(to.size(), stream_block_bytes));
      if (!deflated()) {
        read_packed(block);
      } else if (inflate_into(block) < block.size()) {
        damaged("it inflates to fewer than the ", entry_.size, " bytes that it claims");
      }
      crc_ = crc32(crc_, reinterpret_cast<Bytef*>(block.data()), static_cast<uInt>(block.size()));
      to = to.subspan(block.size());
    }
    if (left() == 0) check_end();
  }

  void check_end() {
    std::byte extra[1];
    if (deflated() && inflate_into(extra) != 0)
      damaged("it inflates to more than the ", entry_.size, " bytes that it claims");
    if (packed_left_ + zlib_.avail_in != 0) damaged("other bytes follow its compressed data");
    if (crc_ != entry_.crc) damaged("its checksum is wrong");
  }

  void read_packed(std::span<std::byte> to) {
    source().read(next_, to);
    next_ += to.size();
    packed_left_ -= to.size();
  }

  /// Returns how many bytes it stored, which is fewer than asked only at the end of the data.
  std::size_t inflate_into(std::span<std::byte> to) {
    zlib_.next_out = reinterpret_cast<Bytef*>(to.data());
    zlib_.avail_out = static_cast<uInt>(to.size());
    while (zlib_.avail_out > 0 && !ended_) {
      if (zlib_.avail_in == 0) {
        zlib_.next_in = reinterpret_cast<Bytef*>(packed_.data());
        zlib_.avail_in = static_cast<uInt>(std::min<std::uint64_t>(packed_left_, packed_.size()));
        read_packed({packed_.data(), zlib_.avail_in});
      }
      const int status = inflate(&zlib_, Z_NO_FLUSH);
      if (status == Z_BUF_ERROR) damaged("its compressed data is truncated");
      if (status == Z_MEM_ERROR) reject("there is not enough memory");
      ended_ = status == Z_STREAM_END;
      if (status != Z_OK && !ended_) {
        damaged("its compressed data is corrupt (",
                zlib_.msg != nullptr ? zlib_.msg : zError(status), ")");
      }
    }
    zlib_.next_out = nullptr;
    return to.size() - zlib_.avail_out;
  }

  const ZipEntry& entry_;
  std::uint64_t next_ = 0;
  std::uint64_t packed_left_;
  std::vector<std::byte> packed_;
  z_stream zlib_{};
  uLong crc_ = 0;
  bool ended_ = false;
};

}  // namespace tenon::detail
