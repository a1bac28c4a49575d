// Makes typos, and keeps those for training, validation and testing apart.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <stdexcept>
#include <tenon/text/alphabet.hpp>
#include <utility>
#include <vector>

#include "word_list.hpp"

namespace examples {

enum class Purpose : std::uint8_t { training, validation, test };

/// A typo's own letters decide what it is for, whichever word and slip it came from. So none that
/// is tested can ever be trained on, with any seed or list.
inline Purpose purpose_of(const Word& typo) {
  std::uint64_t hash = 0;
  for (const int letter : typo) {
    hash = (hash + static_cast<std::uint64_t>(letter)) * 0x9E3779B97F4A7C15;
    hash ^= hash >> 32U;
  }
  if (hash % 10 == 0) return Purpose::test;
  return hash % 10 == 1 ? Purpose::validation : Purpose::training;
}

/// One deletion, insertion, substitution or swap of neighbours, in a word of two letters or more.
inline Word mistyped(Word word, const tenon::Alphabet& alphabet, std::mt19937_64& random) {
  // The standard's distributions differ between libraries, but its engines don't.
  const auto below = [&](std::ptrdiff_t bound) {
    return static_cast<int>(random() % static_cast<std::uint64_t>(bound));
  };
  const int letter = alphabet.reserved() + below(alphabet.size() - alphabet.reserved());
  const int slip = below(4);
  if (slip == 0) {
    word.erase(word.begin() + below(std::ssize(word)));
  } else if (slip == 1) {
    word.insert(word.begin() + below(std::ssize(word) + 1), letter);
  } else if (slip == 2) {
    *(word.begin() + below(std::ssize(word))) = letter;
  } else {
    const auto left = word.begin() + below(std::ssize(word) - 1);
    std::iter_swap(left, left + 1);
  }
  return word;
}

struct Typos {
  std::vector<Word> typed;
  std::vector<Word> meant;
};

/// They depend on the arguments alone. Those for training have up to three more slips: with only
/// one, copying gets most letters right, and a model is slow to learn the words.
inline Typos draw_typos(const std::vector<Word>& words, const tenon::Alphabet& alphabet,
                        Purpose purpose, std::size_t count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  Typos typos;
  for (std::size_t tries = 0; typos.typed.size() < count; ++tries) {
    if (tries == 100'000 && typos.typed.empty())
      throw std::runtime_error("these words have too few typos to hold some out; add more words");
    const Word& word = words[random() % words.size()];
    Word typo = mistyped(word, alphabet, random);
    for (int more = 0; more < 3 && purpose == Purpose::training && typo.size() > 2; ++more) {
      if (random() % 2 == 0) typo = mistyped(typo, alphabet, random);
    }
    if (typo == word || purpose_of(typo) != purpose) continue;
    typos.typed.push_back(std::move(typo));
    typos.meant.push_back(word);
  }
  return typos;
}

}  // namespace examples
