// Reads a list of words, one a line, as editors save it.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstring>
#include <fstream>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tenon/text/alphabet.hpp>
#include <utility>
#include <vector>

namespace examples {

/// A word's letters, as ids of an alphabet.
using Word = std::vector<int>;

struct WordChoice {
  std::string file;
  std::pair<std::size_t, std::size_t> lengths;  ///< the least and the greatest
  std::size_t every = 1;
};

inline std::string_view trimmed(std::string_view line) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  constexpr std::string_view blanks = " \t";
  if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
  line = line.substr(0, line.find_last_not_of(blanks) + 1);
  return line.empty() ? line : line.substr(line.find_first_not_of(blanks));
}

/// Lines may end in LF, CRLF or CR.
inline std::vector<std::string> read_lines(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::vector<std::string> lines(1);
  char before = 0;
  for (char next = 0; file.get(next); before = next) {
    if (next == '\0') throw std::runtime_error("'" + path + "' is not UTF-8; is it UTF-16?");
    if (next == '\r' || (next == '\n' && before != '\r')) lines.emplace_back();
    if (next != '\r' && next != '\n') lines.back() += next;
  }
  if (!file.eof()) throw std::runtime_error("cannot read '" + path + "': " + std::strerror(errno));
  return lines;
}

/// Leaves out repeated words, and those with a character that the alphabet lacks.
inline std::vector<Word> read_words(const WordChoice& choice, const tenon::Alphabet& alphabet) {
  const auto [shortest, longest] = choice.lengths;
  std::vector<Word> words;
  std::set<Word> seen;
  std::size_t number = 0;
  for (const std::string& line : read_lines(choice.file)) {
    ++number;
    Word word;
    try {
      if (alphabet.contains(trimmed(line))) word = alphabet.encode(trimmed(line));
    } catch (const tenon::Error&) {
      throw std::runtime_error("line " + std::to_string(number) + " of '" + choice.file +
                               "' is not UTF-8");
    }
    const bool is_new =
        word.size() >= shortest && word.size() <= longest && seen.insert(word).second;
    if (is_new && (seen.size() - 1) % choice.every == 0) words.push_back(word);
  }
  if (words.empty()) {
    throw std::runtime_error("no line of '" + choice.file + "' is one word of " +
                             std::to_string(shortest) + " to " + std::to_string(longest) +
                             " of the letters " + alphabet.characters() +
                             "; see --lengths and --letters");
  }
  return words;
}

}  // namespace examples
