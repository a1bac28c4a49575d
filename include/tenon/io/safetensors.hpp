// The safetensors format: the header's length in 8 bytes, a JSON header, and then every tensor's
// elements in row-major order, with no gaps. All numbers are little-endian.
#pragma once

#include <array>
#include <tenon/io/atomic_file.hpp>
#include <tenon/io/safetensors_json.hpp>
#include <tenon/io/stored_shape.hpp>
#include <tenon/io/stored_type.hpp>
#include <tenon/io/utf8.hpp>

namespace tenon::detail {

/// The limit of the format's own library.
inline constexpr std::uint64_t max_header_bytes = 100'000'000;
inline constexpr std::size_t header_length_bytes = 8;

/// In the order of StoredType.
inline constexpr std::array<std::string_view, 13> dtype_names{
    "F32", "F64", "I32", "I64", "U8", "BOOL", "F16", "BF16", "I8", "I16", "U16", "U32", "U64"};

constexpr std::string_view dtype_name(ElementType type) {
  return dtype_names[static_cast<std::size_t>(stored_type(type))];
}

/// Nothing for a type that can only be passed over, such as an 8-bit float.
inline std::optional<StoredType> type_named(std::string_view dtype) {
  for (std::size_t i = 0; i < dtype_names.size(); ++i) {
    if (dtype_names[i] == dtype) return static_cast<StoredType>(i);
  }
  return std::nullopt;
}

/// A file whose header is known to describe exactly the bytes that follow it.
class SafetensorsFile {
 public:
  explicit SafetensorsFile(ByteSource source) : source_(std::move(source)) {
    const std::uint64_t length = header_length();
    header_ = HeaderReader(source_).read(source_.read_text(header_length_bytes, length));
    data_start_ = header_length_bytes + length;
    check_layout();
  }

  const ByteSource& source() const { return source_; }
  const SafetensorsHeader& header() const { return header_; }

  static std::size_t bytes(const TensorRecord& tensor) {
    return tensor.offsets[1] - tensor.offsets[0];
  }

  void read(const TensorRecord& tensor, std::size_t offset, std::span<std::byte> to) const {
    source_.read(data_start_ + tensor.offsets[0] + offset, to);
  }

 private:
  std::uint64_t header_length() const {
    if (source_.size() == 0) source_.damaged("it is empty");
    const std::string start = source_.read_text(0, std::min<std::size_t>(source_.size(), 32));
    if (start.size() > header_length_bytes && start[header_length_bytes] != '{') {
      const char* hint = "";
      if (start.starts_with("PK\3\4"))
        hint = ", but a zip archive, as torch.save and npz files are";
      if (start.starts_with("version https://git-lfs")) hint = ", but a Git LFS pointer to one";
      if (*hint != '\0' || start[header_length_bytes] != ' ')
        source_.damaged("it is not a safetensors file", hint);
    }
    std::uint64_t length = 0;
    source_.read(0, std::as_writable_bytes(std::span(&length, 1)));
    if (length > max_header_bytes)
      source_.damaged("its header claims ", length, " bytes, and the limit is ", max_header_bytes);
    if (length > source_.size() - header_length_bytes)
      source_.damaged("it is truncated in its header");
    return length;
  }

  void check_size(const std::string& name, const TensorRecord& tensor) const {
    if (tensor.offsets.size() != 2 || tensor.offsets[0] > tensor.offsets[1])
      source_.damaged("tensor ", in_quotes(name), " has the offsets ", shape_text(tensor.offsets));
    const std::optional<StoredType> type = type_named(tensor.dtype);
    if (!type) return;
    std::size_t needed = stored_size(*type);
    bool overflows = false;
    for (const std::size_t extent : tensor.shape)
      overflows = __builtin_mul_overflow(needed, extent, &needed) || overflows;
    if (overflows || needed != bytes(tensor)) {
      source_.damaged("tensor ", in_quotes(name), " has ", bytes(tensor), " bytes, which is not ",
                      tensor.dtype, shape_text(tensor.shape));
    }
  }

  void check_layout() const {
    std::multimap<std::vector<std::size_t>, std::string_view> by_offsets;
    for (const auto& [name, tensor] : header_.tensors) {
      check_size(name, tensor);
      by_offsets.emplace(tensor.offsets, name);
    }
    const std::uint64_t available = source_.size() - data_start_;
    std::size_t end = 0;
    for (const auto& [offsets, name] : by_offsets) {
      if (offsets[0] != end) {
        source_.damaged("tensor ", in_quotes(name),
                        offsets[0] < end ? " overlaps" : " leaves a gap after", " the one before");
      }
      end = offsets[1];
      if (end > available) {
        source_.damaged("it is truncated: tensor ", in_quotes(name), " ends at byte ", end,
                        " of the data, which has ", available);
      }
    }
    if (end != available) source_.damaged(available - end, " bytes follow its last tensor");
  }

  ByteSource source_;
  SafetensorsHeader header_;
  std::uint64_t data_start_ = 0;
};

/// All that comes before the data, which it aligns to 8 bytes. `file` only reports errors.
inline std::string encode_header(const SafetensorsHeader& header, const AtomicFile& file) {
  const auto json = [&](const std::string& text, const std::string& key) {
    if (!is_utf8(text)) file.reject("the name or text of ", in_quotes(key), " is not UTF-8");
    return nlohmann::json(text).dump();
  };
  std::string text = join(std::string(header_length_bytes, '\0'), "{\"", metadata_key, "\":{");
  const char* comma = "";
  for (const auto& [key, value] : header.metadata)
    text += join(std::exchange(comma, ","), json(key, key), ":", json(value, key));
  text += '}';
  for (const auto& [name, tensor] : header.tensors) {
    if (name == metadata_key) file.reject("the format has no room for a tensor named ", name);
    text +=
        join(",", json(name, name), R"(:{"dtype":")", tensor.dtype, R"(","shape":[)",
             number_list(tensor.shape), R"(],"data_offsets":[)", number_list(tensor.offsets), "]}");
  }
  text += '}';
  text.append((8 - text.size() % 8) % 8, ' ');
  const std::uint64_t length = text.size() - header_length_bytes;
  if (length > max_header_bytes)
    file.reject("its header needs ", length, " bytes, and the limit is ", max_header_bytes);
  std::memcpy(text.data(), &length, sizeof(length));
  return text;
}

}  // namespace tenon::detail
