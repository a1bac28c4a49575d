// Reads a text file as the ids of its characters.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>
#include <system_error>
#include <tenon/text.hpp>
#include <utility>
#include <vector>

namespace examples {

struct Corpus {
  tenon::Alphabet alphabet;
  std::vector<int> ids;
};

inline std::string read_bytes(const std::string& path) {
  const auto close = [](std::FILE* open) { std::fclose(open); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rb"), close);
  std::string bytes;
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    char block[1U << 14U];
    bytes.append(block, std::fread(block, 1, sizeof block, file.get()));
  }
  if (!file || std::ferror(file.get()) != 0) {
    const int cause = errno;
    throw std::system_error(cause, std::generic_category(), "cannot read '" + path + "'");
  }
  return bytes;
}

/// Without the byte order mark and the CR before each LF that Windows programs add.
inline std::string plain_text(const std::string& bytes) {
  std::string text;
  for (std::size_t at = bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0; at < bytes.size(); ++at) {
    if (bytes.compare(at, 2, "\r\n") != 0) text += bytes[at];
  }
  return text;
}

/// The file must be UTF-8, and not empty.
inline Corpus read_corpus(const std::string& path) try {
  const std::string text = plain_text(read_bytes(path));
  if (text.empty()) throw std::runtime_error("'" + path + "' is empty");
  auto alphabet = tenon::Alphabet::from_text(text);
  auto ids = alphabet.encode(text);
  return {std::move(alphabet), std::move(ids)};
} catch (const tenon::Error& error) {
  throw std::runtime_error("cannot read '" + path + "': " + error.what());
}

}  // namespace examples
