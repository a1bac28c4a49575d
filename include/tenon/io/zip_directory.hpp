// Finds the members of a zip archive.
#pragma once

#include <tenon/io/zip_format.hpp>
#include <vector>

namespace tenon::detail {

/// Takes a record's fields in turn.
class ZipFields {
 public:
  ZipFields(const ByteSource& source, std::string_view bytes) : source_(source), rest_(bytes) {}

  std::size_t left() const { return rest_.size(); }

  std::string_view text(std::uint64_t length) {
    if (length > rest_.size()) source_.damaged("a record in its zip directory is cut short");
    const std::string_view field = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return field;
  }

  std::uint64_t number(std::size_t width) { return parse_little_endian(text(width)); }
  void skip(std::uint64_t length) { text(length); }

 private:
  const ByteSource& source_;
  std::string_view rest_;
};

struct ZipDirectoryPlace {
  std::uint64_t disk, count, size, offset;
  std::uint64_t end;  // where the record that says so begins
};

/// The end record comes last, but for a comment whose length is its last field.
inline std::uint64_t find_zip_end(const ByteSource& source) {
  if (source.size() == 0) source.damaged("it is empty");
  const std::size_t length = std::min(source.size(), zip::end_bytes + zip::full16);
  const std::string bytes = source.read_text(source.size() - length, length);
  const std::string_view tail = bytes;
  for (std::size_t back = zip::end_bytes; back <= length; ++back) {
    const std::string_view record = tail.substr(length - back, zip::end_bytes);
    if (record.starts_with(zip::end_signature) &&
        parse_little_endian(record.substr(zip::end_bytes - 2)) == back - zip::end_bytes) {
      return source.size() - back;
    }
  }
  if (source.read_text(0, 1) != "P") source.damaged("it is not a zip archive, as .npz files are");
  source.damaged("it doesn't end as a zip archive does, so it is truncated or too long");
}

inline ZipDirectoryPlace read_zip64_end(const ByteSource& source, std::uint64_t offset) {
  const std::string bytes = source.read_text(offset, zip::end64_bytes);
  ZipFields fields(source, bytes);
  if (fields.text(4) != zip::end64_signature) source.damaged("its zip64 end record is missing");
  fields.skip(8 + 2 + 2);  // the record's size, and two versions
  const std::uint64_t disk = fields.number(4);
  fields.skip(4 + 8);  // the directory's disk, and the count on this one
  return {disk, fields.number(8), fields.number(8), fields.number(8), offset};
}

inline ZipDirectoryPlace locate_zip_directory(const ByteSource& source) {
  const std::uint64_t end = find_zip_end(source);
  if (end >= zip::locator_bytes) {
    const std::string bytes = source.read_text(end - zip::locator_bytes, zip::locator_bytes);
    ZipFields locator(source, bytes);
    if (locator.text(4) == zip::locator_signature) {
      locator.skip(4);  // a disk
      return read_zip64_end(source, locator.number(8));
    }
  }
  const std::string bytes = source.read_text(end, zip::end_bytes);
  ZipFields fields(source, bytes);
  fields.skip(4);
  const std::uint64_t disk = fields.number(2);
  fields.skip(2 + 2);  // the directory's disk, and the count on this one
  return {disk, fields.number(2), fields.number(4), fields.number(4), end};
}

inline void widen_zip_entry(const ByteSource& source, std::string_view extra, ZipEntry& entry) {
  for (ZipFields blocks(source, extra); blocks.left() >= 4;) {
    const std::uint64_t id = blocks.number(2);
    ZipFields block(source, blocks.text(blocks.number(2)));
    if (id != zip::zip64_extra_id) continue;
    for (std::uint64_t* field : {&entry.size, &entry.packed_size, &entry.offset}) {
      if (*field == zip::full32) *field = block.number(8);
    }
    return;
  }
}

inline ZipEntry parse_zip_entry(const ByteSource& source, ZipFields& fields) {
  if (fields.text(4) != zip::entry_signature) source.damaged("its zip directory is corrupt");
  ZipEntry entry;
  fields.skip(2 + 2);  // two versions
  entry.flags = fields.number(2);
  entry.method = fields.number(2);
  fields.skip(2 + 2);  // time and date
  entry.crc = fields.number(4);
  entry.packed_size = fields.number(4);
  entry.size = fields.number(4);
  const std::uint64_t name_length = fields.number(2);
  const std::uint64_t extra_length = fields.number(2);
  const std::uint64_t comment_length = fields.number(2);
  fields.skip(2 + 2 + 4);  // a disk, and attributes
  entry.offset = fields.number(4);
  entry.name = fields.text(name_length);
  widen_zip_entry(source, fields.text(extra_length), entry);
  fields.skip(comment_length);
  return entry;
}

/// The directory has every size and checksum, so data descriptors are never needed.
inline std::vector<ZipEntry> read_zip_directory(const ByteSource& source) {
  const ZipDirectoryPlace place = locate_zip_directory(source);
  if (place.disk != 0) source.reject("it is one part of a split zip archive");
  if (place.offset > place.end || place.size != place.end - place.offset)
    source.damaged("its zip directory is not where its end record says");

  const std::string bytes = source.read_text(place.offset, place.size);
  std::vector<ZipEntry> entries;
  std::uint64_t room = place.offset;
  for (ZipFields fields(source, bytes); fields.left() > 0;) {
    const ZipEntry& entry = entries.emplace_back(parse_zip_entry(source, fields));
    // Members that shared bytes would let a small file inflate without bound.
    if (entry.packed_size > room) source.damaged("its members claim more bytes than it has");
    room -= entry.packed_size;
  }
  if (entries.size() != place.count)
    source.damaged("its zip directory has ", entries.size(), " members instead of ", place.count);
  return entries;
}

}  // namespace tenon::detail
