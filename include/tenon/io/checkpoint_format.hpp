// What a checkpoint adds to safetensors: a version, each tensor's role, and checksums.
// docs/checkpoint-format.md is the specification.
#pragma once

#include <tenon/core/hexadecimal.hpp>
#include <tenon/io/crc32c.hpp>
#include <tenon/io/number_text.hpp>
#include <tenon/io/safetensors.hpp>

namespace tenon::detail {

inline constexpr int checkpoint_format = 1;

inline constexpr std::string_view reserved_prefix = "tenon.";
inline constexpr const char* format_key = "tenon.format";
inline constexpr const char* roles_key = "tenon.roles";
inline constexpr const char* tensor_checksums_key = "tenon.tensor_checksums";
inline constexpr const char* checksum_key = "tenon.checksum";

inline constexpr char parameter_letter = 'p';
inline constexpr char state_letter = 's';
inline constexpr char training_letter = 't';

inline constexpr std::size_t checksum_digits = 8;

/// A tensor passes in pieces of this size. Larger ones transpose faster, but take more memory.
constexpr std::size_t piece_size(std::size_t bytes) {
  return std::min(bytes, std::clamp<std::size_t>(bytes >> 25U, 1, 16) << 20U);
}

inline std::string checksum_text(std::uint32_t checksum) {
  return hexadecimal(checksum, checksum_digits, LetterCase::lower);
}

/// It covers what the header means, not its bytes, so another writer may lay the file out anew.
inline std::string header_checksum(const SafetensorsHeader& header, int format) {
  std::uint32_t crc = 0;
  const auto add = [&](const std::string& text) {
    crc = crc32c(bytes_of({text.c_str(), text.size() + 1}), crc);
  };
  for (const auto& [key, value] : header.metadata) {
    if (key == checksum_key) continue;
    add(key);
    add(key == format_key ? std::to_string(format) : value);
  }
  for (const auto& [name, tensor] : header.tensors) {
    add(name);
    add(tensor.dtype);
    add(number_list(tensor.shape));
  }
  return checksum_text(crc);
}

/// A checkpoint whose header has been verified, or a safetensors file from elsewhere.
class CheckpointFile {
 public:
  struct Tensor {
    std::string_view name;
    const TensorRecord* record;
    char role;                  // 0 if unknown
    std::string_view checksum;  // empty if unknown
  };

  explicit CheckpointFile(ByteSource source) : file_(std::move(source)) {
    for (const auto& [key, value] : file_.header().metadata) {
      if (!key.starts_with(reserved_prefix)) metadata_.emplace(key, value);
    }
    if (metadata_.size() != file_.header().metadata.size()) check_header();
    for (const auto& [name, record] : file_.header().tensors) {
      Tensor tensor{name, &record, 0, {}};
      if (format_ != 0) {
        tensor.role = own(roles_key)[tensors_.size()];
        tensor.checksum =
            own(tensor_checksums_key).substr(tensors_.size() * checksum_digits, checksum_digits);
      }
      tensors_.push_back(tensor);
    }
  }

  // Its tensors point into its header.
  CheckpointFile(const CheckpointFile&) = delete;
  CheckpointFile& operator=(const CheckpointFile&) = delete;

  const ByteSource& source() const { return file_.source(); }
  /// 0 for a file from elsewhere.
  int format() const { return format_; }
  /// Without the format's own keys.
  const Metadata& metadata() const { return metadata_; }
  const std::vector<Tensor>& tensors() const { return tensors_; }

  /// Shows `take` each piece of the tensor with its offset, and then verifies the checksum.
  void read(const Tensor& tensor,
            const std::function<void(std::size_t, std::span<const std::byte>)>& take) const {
    const std::size_t bytes = SafetensorsFile::bytes(*tensor.record);
    std::vector<std::byte> buffer(piece_size(bytes));
    std::uint32_t crc = 0;
    for (std::size_t offset = 0; offset < bytes; offset += buffer.size()) {
      const auto piece = std::span(buffer).first(std::min(buffer.size(), bytes - offset));
      file_.read(*tensor.record, offset, piece);
      if (format_ != 0) crc = crc32c(piece, crc);
      take(offset, piece);
    }
    if (format_ != 0 && checksum_text(crc) != tensor.checksum)
      source().damaged("tensor ", in_quotes(tensor.name), fails_checksum);
  }

  void verify(const Tensor& tensor) const {
    if (format_ != 0) read(tensor, [](std::size_t, std::span<const std::byte>) {});
  }

  bool are_equal(const Tensor& a, const Tensor& b) const {
    if (a.record->dtype != b.record->dtype || a.record->shape != b.record->shape ||
        SafetensorsFile::bytes(*a.record) != SafetensorsFile::bytes(*b.record)) {
      return false;
    }
    bool equal = true;
    std::vector<std::byte> other;
    read(a, [&](std::size_t offset, std::span<const std::byte> piece) {
      other.resize(piece.size());
      file_.read(*b.record, offset, other);
      equal = equal && std::ranges::equal(piece, other);
    });
    return equal;
  }

 private:
  static constexpr const char* fails_checksum =
      " is corrupt: it fails its checksum (a file that was edited must drop its 'tenon.' metadata)";

  std::string_view own(std::string_view key) const {
    return value_of_key(file_.header().metadata, key);
  }

  void check_header() {
    format_ = parse_exact<int>(own(format_key)).value_or(0);
    const bool intact =
        header_checksum(file_.header(), std::min(format_, checkpoint_format)) == own(checksum_key);
    if (format_ > checkpoint_format) {
      const std::string newer = join("it has format ", format_, ", which is newer than format ",
                                     checkpoint_format, " that this version of Tenon reads");
      if (intact) source().damaged(newer, ", but its checksum shows that the number is corrupt");
      source().reject(newer);
    }
    if (format_ < 1 || !intact) source().damaged("its header", fails_checksum);
    const std::size_t count = file_.header().tensors.size();
    if (own(roles_key).size() != count ||
        own(tensor_checksums_key).size() != count * checksum_digits)
      source().damaged("its metadata does not list a role and a checksum for each tensor");
  }

  SafetensorsFile file_;
  int format_ = 0;
  Metadata metadata_;
  std::vector<Tensor> tensors_;
};

}  // namespace tenon::detail
