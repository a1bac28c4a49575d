// Writes a zip archive, one member after another.
#pragma once

#include <zlib.h>

#include <tenon/io/atomic_file.hpp>
#include <tenon/io/utf8.hpp>
#include <tenon/io/zip_format.hpp>
#include <vector>

namespace tenon::detail {

/// A member is `begin`, any number of `write`s, and `end`. Nothing shows until `commit`.
class ZipWriter final : public ByteSink {
 public:
  /// Sizes and offsets from `zip64_from` up go in zip64 records.
  ZipWriter(const std::filesystem::path& path, bool compressed,
            std::uint64_t zip64_from = zip::full32)
      : file_(path),
        zip64_from_(zip64_from),
        compressed_(compressed),
        packed_(compressed ? stream_block_bytes : 0) {
    constexpr int default_memory_level = 8;
    if (compressed && deflateInit2(&zlib_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS,
                                   default_memory_level, Z_DEFAULT_STRATEGY) != Z_OK) {
      file_.reject("there is not enough memory");
    }
  }

  ~ZipWriter() override {
    if (compressed_) deflateEnd(&zlib_);
  }

  void begin(std::string name, std::uint64_t size) {
    check_ready();
    if (name.size() > zip::full16) reject_member(name, "its name is too long");
    if (name.find('\0') != std::string::npos || !is_utf8(name))
      reject_member(name, "its name must be UTF-8, with no zero byte");
    state_ = State::unfinished;
    entry_ = {.name = std::move(name),
              .flags = zip::utf8_flag,
              .method = compressed_ ? zip::deflated : zip::stored,
              .size = size,
              .offset = file_.size()};
    // The local header can't grow once data follows it, so the worst case decides its form.
    wide_sizes_ = (compressed_ ? deflateBound(&zlib_, size) : size) >= zip64_from_;
    file_.append(bytes_of(local_header()));
  }

  void write(std::span<const std::byte> bytes) override {
    while (!bytes.empty()) {
      const auto block = bytes.first(std::min(bytes.size(), stream_block_bytes));
      entry_.crc = crc32(entry_.crc, reinterpret_cast<const Bytef*>(block.data()),
                         static_cast<uInt>(block.size()));
      compressed_ ? deflate_block(block, Z_NO_FLUSH) : append_packed(block);
      bytes = bytes.subspan(block.size());
    }
  }

  void end() {
    if (compressed_) {
      deflate_block({}, Z_FINISH);
      deflateReset(&zlib_);
    }
    file_.overwrite(entry_.offset, bytes_of(local_header()));
    directory_ += directory_entry();
    ++count_;
    state_ = State::ready;
  }

  void commit() {
    check_ready();
    state_ = State::unfinished;
    const std::uint64_t offset = file_.size();
    file_.append(bytes_of(directory_));
    file_.append(bytes_of(end_records(offset)));
    file_.commit();
    state_ = State::committed;
  }

  [[noreturn]] void reject_member(std::string_view name, std::string_view cause) const {
    file_.reject("member '", printable_excerpt(name), "': ", cause);
  }

 private:
  enum class State { ready, unfinished, committed };

  struct Field {
    std::uint64_t value;
    std::size_t width;
  };

  static constexpr std::uint64_t plain_version = 20;
  static constexpr std::uint64_t zip64_version = 45;

  static std::string pack(std::initializer_list<Field> fields) {
    std::string bytes;
    for (const Field& field : fields) append_little_endian(bytes, field.value, field.width);
    return bytes;
  }

  void check_ready() const {
    if (state_ == State::committed) file_.reject("it is already committed");
    if (state_ == State::unfinished) file_.reject("an earlier write to it failed");
  }

  void append_packed(std::span<const std::byte> bytes) {
    file_.append(bytes);
    entry_.packed_size += bytes.size();
  }

  void deflate_block(std::span<const std::byte> block, int flush) {
    zlib_.next_in = reinterpret_cast<Bytef*>(const_cast<std::byte*>(block.data()));
    zlib_.avail_in = static_cast<uInt>(block.size());
    do {
      zlib_.next_out = reinterpret_cast<Bytef*>(packed_.data());
      zlib_.avail_out = static_cast<uInt>(packed_.size());
      deflate(&zlib_, flush);  // With a valid stream and room for output, it can't fail.
      append_packed({packed_.data(), packed_.size() - zlib_.avail_out});
    } while (zlib_.avail_out == 0);
  }

  bool wide_offset() const { return entry_.offset >= zip64_from_; }

  std::string zip64_extra(bool with_offset) const {
    std::string values;
    if (wide_sizes_) values += pack({{entry_.size, 8}, {entry_.packed_size, 8}});
    if (with_offset) values += pack({{entry_.offset, 8}});
    return values.empty() ? values : pack({{zip::zip64_extra_id, 2}, {values.size(), 2}}) + values;
  }

  /// What a local header and a directory entry have in common.
  std::string shared_fields(std::size_t extra_length) const {
    // 1 January 1980, so that the same members always make the same bytes.
    constexpr std::uint64_t time_and_date = 0x0021'0000;
    return pack({{wide_sizes_ || wide_offset() ? zip64_version : plain_version, 2},
                 {entry_.flags, 2},
                 {entry_.method, 2},
                 {time_and_date, 4},
                 {entry_.crc, 4},
                 {wide_sizes_ ? zip::full32 : entry_.packed_size, 4},
                 {wide_sizes_ ? zip::full32 : entry_.size, 4},
                 {entry_.name.size(), 2},
                 {extra_length, 2}});
  }

  std::string local_header() const {
    const std::string extra = zip64_extra(false);
    return join(zip::local_signature, shared_fields(extra.size()), entry_.name, extra);
  }

  std::string directory_entry() const {
    constexpr std::uint64_t made_on_unix = 0x300;
    constexpr std::uint64_t regular_file_mode = 0100644;
    const std::string extra = zip64_extra(wide_offset());
    return join(zip::entry_signature, pack({{made_on_unix | zip64_version, 2}}),
                shared_fields(extra.size()),
                pack({{0, 2 + 2 + 2},  // the comment's length, a disk, and internal attributes
                      {regular_file_mode << 16U, 4},
                      {wide_offset() ? zip::full32 : entry_.offset, 4}}),
                entry_.name, extra);
  }

  /// The zeros are numbers of disks, and the length of the comment.
  std::string end_records(std::uint64_t offset) const {
    const std::uint64_t size = directory_.size();
    std::string records;
    if (count_ >= zip::full16 || size >= zip64_from_ || offset >= zip64_from_) {
      records = join(zip::end64_signature,
                     pack({{zip::end64_bytes - 4 - 8, 8}, {zip64_version, 2}, {zip64_version, 2}}),
                     pack({{0, 4 + 4}, {count_, 8}, {count_, 8}, {size, 8}, {offset, 8}}),
                     zip::locator_signature, pack({{0, 4}, {offset + size, 8}, {1, 4}}));
    }
    const Field count{std::min(count_, zip::full16), 2};
    const auto narrow = [this](std::uint64_t value) {
      return Field{value >= zip64_from_ ? zip::full32 : value, 4};
    };
    return join(records, zip::end_signature,
                pack({{0, 2 + 2}, count, count, narrow(size), narrow(offset), {0, 2}}));
  }

  AtomicFile file_;
  std::uint64_t zip64_from_;
  bool compressed_;
  std::vector<std::byte> packed_;
  z_stream zlib_{};
  State state_ = State::ready;
  ZipEntry entry_;
  bool wide_sizes_ = false;
  std::string directory_;
  std::uint64_t count_ = 0;
};

}  // namespace tenon::detail
