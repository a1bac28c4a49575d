// An .npy file is six magic bytes, two of version, the header's length, the header, and then the
// elements. The header is a Python dictionary with the keys descr, fortran_order and shape.
#pragma once

#include <charconv>
#include <tenon/io/byte_stream.hpp>
#include <tenon/io/npy_type.hpp>
#include <tenon/io/stored_shape.hpp>
#include <vector>

namespace tenon::detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";
/// All that version 1.0 can have. Only structured types need more.
inline constexpr std::size_t max_npy_header_bytes = 65'535;
/// NumPy's own limit.
inline constexpr std::size_t max_npy_rank = 64;

struct NpyHeader {
  std::string descr;
  bool fortran_order = false;
  std::vector<std::size_t> shape;
};

/// Knows as much of the literals of Python 2 and 3 as headers use.
class NpyHeaderParser {
 public:
  NpyHeaderParser(const ByteStream& stream, std::string_view text) : stream_(stream), rest_(text) {}

  NpyHeader parse() {
    NpyHeader header;
    bool has_descr = false;
    bool has_order = false;
    bool has_shape = false;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr" && !std::exchange(has_descr, true)) {
        header.descr = descr();
      } else if (key == "fortran_order" && !std::exchange(has_order, true)) {
        header.fortran_order = truth();
      } else if (key == "shape" && !std::exchange(has_shape, true)) {
        header.shape = shape();
      } else {
        stream_.damaged("its header has an unknown or repeated key, '", printable_excerpt(key),
                        "'");
      }
      if (!comes("}")) expect(",");
    }
    skip_blanks();
    if (!rest_.empty()) malformed("its end");
    if (!has_descr || !has_order || !has_shape)
      stream_.damaged("its header lacks one of 'descr', 'fortran_order' and 'shape'");
    return header;
  }

 private:
  [[noreturn]] void malformed(std::string_view expected) const {
    const std::string_view found = rest_.substr(0, 12);
    stream_.damaged("its header is malformed: expected ", expected, ", but found \"",
                    printable_excerpt(found), "\"");
  }

  void skip_blanks() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool comes(std::string_view token) {
    skip_blanks();
    return rest_.starts_with(token);
  }

  bool accept(std::string_view token) {
    if (!comes(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) malformed(join("'", token, "'"));
  }

  bool quote_comes() { return comes("'") || comes("\""); }

  std::string_view quoted() {
    accept("u");
    if (!quote_comes()) malformed("a string");
    std::size_t end = 1;
    while (end < rest_.size() && rest_[end] != rest_[0]) end += rest_[end] == '\\' ? 2U : 1U;
    if (end >= rest_.size()) malformed("a string that ends");
    const std::string_view inside = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return inside;
  }

  std::string_view descr() {
    if (!accept("[")) return quoted();
    for (int depth = 1; depth > 0;) {
      if (quote_comes()) {
        quoted();
        continue;
      }
      if (rest_.empty()) malformed("']'");
      if (rest_[0] == '[') ++depth;
      if (rest_[0] == ']') --depth;
      rest_.remove_prefix(1);
    }
    return npy_structured;
  }

  bool truth() {
    if (accept("True")) return true;
    if (!accept("False")) malformed("True or False");
    return false;
  }

  std::vector<std::size_t> shape() {
    std::vector<std::size_t> extents;
    expect("(");
    while (!accept(")")) {
      if (extents.size() == max_npy_rank)
        stream_.damaged("its shape has more than ", max_npy_rank, " axes");
      extents.push_back(extent());
      // Without its comma, (3,) is a number.
      if (extents.size() == 1 || !comes(")")) expect(",");
    }
    return extents;
  }

  std::size_t extent() {
    std::size_t number = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), number);
    if (error != std::errc()) malformed("an extent");
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    accept("L");
    return number;
  }

  const ByteStream& stream_;
  std::string_view rest_;
};

/// Leaves the stream at the first element.
inline NpyHeader read_npy_header(ByteStream& stream) {
  if (stream.left() == 0) stream.damaged("it is empty");
  const std::string magic =
      stream.read_text(std::min<std::uint64_t>(npy_magic.size(), stream.left()));
  if (magic.starts_with("PK")) stream.damaged("it is a zip archive, such as an .npz, not an .npy");
  if (!npy_magic.starts_with(magic))
    stream.damaged("it is not an .npy file: those begin with \\x93NUMPY");

  const std::uint64_t major = parse_little_endian(stream.read_text(1));
  const std::uint64_t minor = parse_little_endian(stream.read_text(1));
  if (major < 1 || major > 3 || minor != 0)
    stream.reject("its format version is ", major, ".", minor, ", not 1.0, 2.0 or 3.0");

  const std::uint64_t length = parse_little_endian(stream.read_text(major == 1 ? 2 : 4));
  if (length > stream.left()) stream.damaged("it is truncated within its header");
  if (length > max_npy_header_bytes)
    stream.reject("its header has ", length, " bytes, and the limit is ", max_npy_header_bytes);
  return NpyHeaderParser(stream, stream.read_text(length)).parse();
}

/// All that comes before the elements, padded as np.save pads it.
inline std::string format_npy_header(const NpyHeader& header) {
  const std::vector<std::size_t>& shape = header.shape;
  std::string text = join(
      "{'descr': '", header.descr, "', 'fortran_order': ", header.fortran_order ? "True" : "False",
      ", 'shape': (", number_list(shape, ", "), shape.size() == 1 ? "," : "", "), }");
  if (!shape.empty()) {
    // The slowest axis can grow to this many digits without the elements having to move.
    constexpr std::size_t digits = 21;
    text.append(digits - join(header.fortran_order ? shape.back() : shape.front()).size(), ' ');
  }
  constexpr std::size_t boundary = 64;
  constexpr std::size_t around_text = npy_magic.size() + 2 + 2 + 1;  // version, length, newline
  text.append(boundary - (text.size() + around_text) % boundary, ' ');
  text += '\n';

  std::string bytes(npy_magic);
  append_little_endian(bytes, 1, 1);
  append_little_endian(bytes, 0, 1);
  append_little_endian(bytes, text.size(), 2);
  return bytes += text;
}

}  // namespace tenon::detail
