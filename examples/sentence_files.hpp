// Reads sentences to translate, and sentences with their translations.
#pragma once

#include <zlib.h>

#include <algorithm>
#include <cstddef>
#include <span>
#include <stdexcept>
#include <string>
#include <tenon/csv.hpp>
#include <tenon/text/alphabet.hpp>
#include <utility>
#include <vector>

#include "word_list.hpp"

namespace examples {

struct Sentence {
  std::string text;
  std::string origin;  ///< for messages, such as "line 3 of 'a.txt'"
};

struct SentencePair {
  Sentence source;
  Sentence target;
};

/// SentencePiece would replace what isn't UTF-8 in silence.
inline Sentence checked_sentence(const std::string& text, std::string origin) {
  try {
    tenon::Alphabet::from_text(text + ' ');
  } catch (const tenon::Error&) {
    throw std::runtime_error(origin + " is not UTF-8");
  }
  return {std::string(trimmed(text)), std::move(origin)};
}

/// One for each line, empty ones too.
inline std::vector<Sentence> read_sentences(const std::string& path) {
  std::vector<std::string> lines = read_lines(path);
  if (lines.back().empty()) lines.pop_back();
  std::vector<Sentence> sentences;
  sentences.reserve(lines.size());
  for (const std::string& line : lines) {
    const std::size_t number = sentences.size() + 1;
    sentences.push_back(
        checked_sentence(line, "line " + std::to_string(number) + " of '" + path + "'"));
  }
  return sentences;
}

/// From the two `columns` of a table with a header. With none, each line has a sentence, a tab and
/// its translation, and quotes are plain text.
inline std::vector<SentencePair> read_pairs(const std::string& path,
                                            const std::vector<std::string>& columns) {
  struct Row {
    std::string source;
    std::string target;
  };
  tenon::CsvOptions options{.columns = columns};
  if (columns.empty()) options = {.header = false, .delimiter = '\t', .quotes = false};
  std::vector<Row> rows;
  try {
    rows = tenon::read_csv<Row>(path, options);
  } catch (const tenon::Error& error) {
    if (!columns.empty()) throw;
    throw std::runtime_error(std::string(error.what()) +
                             "\nEach line needs a sentence, a tab and its translation. For a table "
                             "with a header, give --columns.");
  }
  const auto is_quoted = [](const Row& row) {
    return row.source.starts_with('"') && row.source.ends_with('"') &&
           row.target.starts_with('"') && row.target.ends_with('"');
  };
  if (columns.empty() && rows.size() > 1 && std::ranges::all_of(rows, is_quoted)) {
    throw std::runtime_error("all of '" + path + "' stands in quotes, which would count as text; " +
                             "remove them, or add a header and give --columns");
  }
  std::vector<SentencePair> pairs;
  for (Row& row : rows) {
    const std::string origin =
        " of pair " + std::to_string(pairs.size() + 1) + " in '" + path + "'";
    if (row.source.empty() || row.target.empty()) {
      throw std::runtime_error((row.source.empty() ? "the source" : "the target") + origin +
                               " is empty");
    }
    pairs.push_back({{std::move(row.source), "the source" + origin},
                     {std::move(row.target), "the target" + origin}});
  }
  if (pairs.empty()) throw std::runtime_error("'" + path + "' has no pairs of sentences");
  return pairs;
}

/// Changes with the pairs' texts and their order.
inline std::string checksum_of(std::span<const SentencePair> pairs) {
  uLong sum = 0;
  for (const auto& [source, target] : pairs) {
    const std::string line = source.text + '\t' + target.text + '\n';
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(line.data()), line.size());
  }
  return std::to_string(sum);
}

}  // namespace examples
