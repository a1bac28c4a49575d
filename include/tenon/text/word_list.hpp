// The words that a beam search may spell.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <tenon/core/error.hpp>
#include <tenon/text/ranges.hpp>
#include <utility>
#include <vector>

namespace tenon {
namespace detail {

class BeamSearch;

/// A node of a trie: the beginning of some words.
struct WordState {
  static constexpr std::size_t never = std::numeric_limits<std::size_t>::max() / 2;

  int label = -1;  // that leads here
  std::map<int, std::size_t> next{};
  bool ends_word = false;
  /// The fewest frames that finish a word, after a frame of `label` and after a blank one.
  std::size_t frames_after_label = never;
  std::size_t frames_after_blank = never;
};

}  // namespace detail

struct WordListOptions {
  /// The label between two words. Without one, a text is a single word.
  std::optional<int> separator{};
};

/// A text of this list is empty, or is words with one separator between each two.
class WordList {
 public:
  /// Each word is a range of labels.
  template <std::ranges::input_range Words = std::initializer_list<std::vector<int>>>
    requires detail::IdRange<std::ranges::range_value_t<Words>>
  explicit WordList(Words&& words, WordListOptions options = {}) : states_(1) {
    if (options.separator) labels_.insert(checked(*options.separator));
    std::size_t count = 0;
    for (const auto& word : words) add(word, count++, options.separator);
    if (count == 0) detail::fail("a word list has no words");
    count_frames();
    if (!options.separator) return;
    for (detail::WordState& state : states_) {
      if (state.ends_word) state.next[*options.separator] = 0;
    }
  }

 private:
  friend detail::BeamSearch;

  static int checked(std::integral auto label) {
    if (std::cmp_less(+label, 0) || !std::in_range<int>(+label))
      detail::fail("a word list can't have the label ", label);
    return static_cast<int>(+label);
  }

  void add(const auto& word, std::size_t number, std::optional<int> separator) {
    std::size_t state = 0;
    for (const auto each : word) {
      const int label = checked(each);
      if (label == separator) detail::fail("word ", number, " has the separator ", label, " in it");
      labels_.insert(label);
      state = states_[state].next.try_emplace(label, states_.size()).first->second;
      if (state == states_.size()) states_.push_back({.label = label});
    }
    if (state == 0) detail::fail("word ", number, " of a word list is empty");
    states_[state].ends_word = true;
  }

  /// A state comes before those that follow it. A repeated label needs a blank first.
  void count_frames() {
    for (detail::WordState& state : std::views::reverse(states_)) {
      if (state.ends_word) state.frames_after_label = state.frames_after_blank = 0;
      for (const auto& [label, next] : state.next) {
        const std::size_t frames = 1 + states_[next].frames_after_label;
        state.frames_after_blank = std::min(state.frames_after_blank, frames);
        state.frames_after_label =
            std::min(state.frames_after_label, frames + (label == state.label ? 1 : 0));
      }
    }
  }

  std::vector<detail::WordState> states_;  // the first is where a word begins
  std::set<int> labels_;
};

}  // namespace tenon
