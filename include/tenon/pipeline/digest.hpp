// Tells whether bytes, files or folders have changed. It guards against accident, not forgery.
#pragma once

#include <zlib.h>

#include <tenon/core/hexadecimal.hpp>
#include <tenon/io/byte_stream.hpp>
#include <tenon/io/crc32c.hpp>
#include <tenon/io/folders.hpp>
#include <vector>

namespace tenon::detail::steps {

/// Two CRCs with different polynomials act as one of 64 bits.
class Digest final : public ByteSink {
 public:
  void write(std::span<const std::byte> bytes) override {
    if (bytes.empty()) return;  // zlib takes a null pointer as a request to start again.
    first_ = crc32c(bytes, first_);
    second_ = crc32_z(second_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  }

  void add(std::string_view text) { write(bytes_of(join(text.size(), ":", text))); }

  void add_contents(const std::filesystem::path& file) {
    const ByteSource source(file);
    add(join(source.size()));
    for (ByteStream stream(source); stream.left() > 0;)
      write(bytes_of(stream.read_text(std::min<std::uint64_t>(stream.left(), stream_block_bytes))));
  }

  std::string text() const {
    return hexadecimal((std::uint64_t{first_} << 32U) | second_, 16, LetterCase::lower);
  }

 private:
  std::uint32_t first_ = 0;
  uLong second_ = 0;
};

/// Calls `visit` with the path from `folder` of all that lies below it, in order.
/// It follows links, but into no folder twice.
template <std::invocable<const std::filesystem::path&> Visit>
void for_each_below(const std::filesystem::path& folder, const Visit& visit,
                    bool with_hidden = true) {
  std::error_code unknown;
  std::set<std::filesystem::path> entered;
  for (std::vector<std::filesystem::path> waiting(1); !waiting.empty();) {
    const std::filesystem::path inner = std::move(waiting.back());
    waiting.pop_back();
    if (!entered.insert(std::filesystem::canonical(folder / inner, unknown)).second) continue;
    for (const std::string& name : names_in(folder / inner)) {
      if (!with_hidden && name.starts_with('.')) continue;
      visit(inner / name);
      if (std::filesystem::is_directory(folder / inner / name, unknown))
        waiting.push_back(inner / name);
    }
  }
}

/// The size and time of a file, or nothing for what is none.
inline std::string stamp_of(const std::filesystem::path& path) {
  std::error_code unknown;
  if (!std::filesystem::is_regular_file(path, unknown)) return "";
  return join(std::filesystem::file_size(path, unknown), " ",
              std::filesystem::last_write_time(path, unknown).time_since_epoch().count());
}

/// A file counts by its bytes. A folder may be huge, so it counts by its files' sizes and times.
inline std::string digest_of_input(const std::filesystem::path& path) {
  Digest digest;
  digest.add(std::filesystem::absolute(path).lexically_normal().string());
  std::error_code unknown;
  if (!std::filesystem::is_directory(path, unknown)) {
    digest.add_contents(path);
    return digest.text();
  }
  const auto add = [&](const std::filesystem::path& name) {
    digest.add(join(name.string(), "\n", stamp_of(path / name)));
  };
  for_each_below(path, add, false);
  return digest.text();
}

}  // namespace tenon::detail::steps
