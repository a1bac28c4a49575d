// Levenshtein's distance, and the error rates that are made of it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <tenon/core/code_points.hpp>
#include <tenon/text/ranges.hpp>
#include <vector>

namespace tenon {
namespace detail {

/// A string literal's final zero is no character.
template <class R>
decltype(auto) without_terminator(const R& range) {
  if constexpr (std::is_array_v<R> && std::convertible_to<const R&, std::string_view>) {
    const std::string_view all(range, std::size(range));
    return all.substr(0, all.find('\0'));
  } else {
    return (range);
  }
}

}  // namespace detail

/// The fewest insertions, deletions and replacements of elements that turn one range into the
/// other. The elements of a std::string are its bytes.
template <class A, class B>
  requires requires(const A& a, const B& b) { *std::begin(a) == *std::begin(b); }
std::size_t edit_distance(const A& first, const B& second) {
  const auto& a = detail::without_terminator(first);
  const auto& b = detail::without_terminator(second);
  // row[j] is the distance from what has been read of `a` to the first j elements of `b`.
  std::vector<std::size_t> row{0};
  for (auto at = std::begin(b); at != std::end(b); ++at) row.push_back(row.size());
  for (const auto& x : a) {
    std::size_t diagonal = row[0]++;
    std::size_t j = 0;
    for (const auto& y : b) {
      const std::size_t replaced = diagonal + (x == y ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min(replaced, std::min(row[j], diagonal) + 1);
      ++j;
    }
  }
  return row.back();
}

namespace detail {

struct EditCounts {
  std::uint64_t pairs = 0;
  std::uint64_t edits = 0;
  std::uint64_t length = 0;  // of the references

  void add(const auto& hypothesis, const auto& reference) {
    ++pairs;
    edits += tenon::edit_distance(hypothesis, reference);
    length += reference.size();
  }

  double rate() const {
    if (pairs == 0) return std::numeric_limits<double>::quiet_NaN();
    return static_cast<double>(edits) / static_cast<double>(std::max<std::uint64_t>(length, 1));
  }
};

/// The runs between separators. None is empty.
template <class Sequence>
std::vector<Sequence> split_words(const Sequence& all, const auto& is_separator) {
  std::vector<Sequence> words;
  for (auto next = all.begin();;) {
    const auto first = std::find_if_not(next, all.end(), is_separator);
    if (first == all.end()) return words;
    next = std::find_if(first, all.end(), is_separator);
    words.emplace_back(first, next);
  }
}

inline std::vector<std::string_view> words_of(std::string_view text) {
  return split_words(text, [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); });
}

double corpus_error_rate(Texts auto& hypotheses, Texts auto& references, const auto& split) {
  EditCounts counts;
  auto hypothesis = std::ranges::begin(hypotheses);
  auto reference = std::ranges::begin(references);
  for (;; ++hypothesis, ++reference) {
    const bool has_hypothesis = hypothesis != std::ranges::end(hypotheses);
    if (has_hypothesis != (reference != std::ranges::end(references))) {
      fail("an error rate has ", counts.pairs, has_hypothesis ? " references" : " hypotheses",
           ", but more ", has_hypothesis ? "hypotheses" : "references");
    }
    if (!has_hypothesis) return counts.rate();
    counts.add(split(*hypothesis), split(*reference));
  }
}

}  // namespace detail

// An error rate is all edits over the length of all references, so it can exceed 1. If that length
// is 0, it counts as 1. With no texts at all, the rate is NaN.

/// Characters are the code points of UTF-8 texts. Spaces count.
template <detail::Texts Hypotheses, detail::Texts References>
double character_error_rate(Hypotheses&& hypotheses, References&& references) {
  return detail::corpus_error_rate(hypotheses, references, detail::code_points);
}

inline double character_error_rate(std::string_view hypothesis, std::string_view reference) {
  return character_error_rate(std::views::single(hypothesis), std::views::single(reference));
}

/// Words lie between runs of ASCII white space.
template <detail::Texts Hypotheses, detail::Texts References>
double word_error_rate(Hypotheses&& hypotheses, References&& references) {
  return detail::corpus_error_rate(hypotheses, references, detail::words_of);
}

inline double word_error_rate(std::string_view hypothesis, std::string_view reference) {
  return word_error_rate(std::views::single(hypothesis), std::views::single(reference));
}

}  // namespace tenon
