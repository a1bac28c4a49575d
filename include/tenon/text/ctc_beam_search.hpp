// The most likely label sequences, each summed over its paths: prefix beam search.
#pragma once

#include <cmath>
#include <tenon/text/ctc_frames.hpp>
#include <tenon/text/word_list.hpp>
#include <unordered_map>

namespace tenon {

struct CtcBeamOptions {
  [[no_unique_address]] detail::ByNameOnly by_name_only{};
  /// How many prefixes are kept from frame to frame.
  int beam_width = 16;
  /// How many results there are at most.
  int best = 1;
  int blank = 0;
  /// Only its texts are produced.
  const WordList* words = nullptr;
};

struct CtcHypothesis {
  std::vector<int> labels;
  /// Of the paths that stayed in the beam, so at most that of all paths.
  double log_probability = 0;
};

namespace detail {

class BeamSearch {
 public:
  BeamSearch(const CtcFrames& frames, const CtcBeamOptions& options)
      : frames_(frames), options_(options) {
    if (options.best < 1 || options.best > options.beam_width) {
      fail("a beam search can't give the ", options.best, " best from a beam of width ",
           options.beam_width, "; it needs 1 <= best <= beam_width");
    }
    if (options.words == nullptr) return;
    const std::set<int>& labels = options.words->labels_;
    if (labels.contains(options.blank)) fail("a word list has the blank, ", options.blank);
    if (std::cmp_greater_equal(*labels.rbegin(), frames.classes())) {
      fail("a word list has the label ", *labels.rbegin(), ", which is out of range for ",
           frames.classes(), " classes");
    }
  }

  std::vector<CtcHypothesis> search(std::size_t item) {
    prefixes_.assign(1, {});
    children_.clear();
    beam_.assign(1, {.id = 0, .blank_last = 0, .total = 0});
    for (std::size_t frame = 0; frame < frames_.length(item); ++frame) {
      const std::span<const double> scores = frames_.scores(frame, item);
      if (!std::ranges::all_of(scores, [](double score) { return score < -impossible; }))
        fail("frame ", frame, " of item ", item, " has a log-probability that is NaN or +inf");
      propose(scores);
      keep_best(frames_.length(item) - frame - 1);
    }
    std::vector<CtcHypothesis> results;
    for (const Candidate& each : beam_ | std::views::take(options_.best))
      results.push_back({labels_of(each.id), each.total});
    return results;
  }

  std::vector<std::vector<CtcHypothesis>> search_all() {
    std::vector<std::vector<CtcHypothesis>> results(frames_.items());
    for (std::size_t item = 0; item < results.size(); ++item) results[item] = search(item);
    return results;
  }

 private:
  static constexpr double impossible = -std::numeric_limits<double>::infinity();
  static constexpr std::size_t none = std::numeric_limits<std::size_t>::max();

  /// A node in the tree of all prefixes that have been in the beam. The first is the empty one.
  struct Prefix {
    std::size_t parent = none;
    int label = -1;
    std::size_t word_state = 0;
  };

  struct Candidate {
    Prefix prefix{};
    std::size_t id = none;  // until it has a place in the tree
    // Log-probabilities of its paths, by what their last frame is.
    double blank_last = impossible;
    double label_last = impossible;
    double total = impossible;
  };

  static double log_add(double a, double b) {
    if (a < b) std::swap(a, b);
    return b == impossible ? a : a + std::log1p(std::exp(b - a));
  }

  std::size_t key(std::size_t parent, int label) const {
    return parent * frames_.classes() + static_cast<std::size_t>(label);
  }

  /// The first candidates are the beam's own prefixes, and the rest are one label longer.
  void propose(std::span<const double> scores) {
    const auto score = [&](int label) { return scores[static_cast<std::size_t>(label)]; };
    candidates_.clear();
    for (const Candidate& each : beam_) {
      candidates_.push_back(
          {each.prefix, each.id, each.total + score(options_.blank),
           each.id == 0 ? impossible : each.label_last + score(each.prefix.label)});
    }
    kept_child_.assign(scores.size(), none);
    for (const Candidate& each : beam_) {
      for (std::size_t other = 0; other < beam_.size(); ++other) {
        if (const Prefix& child = beam_[other].prefix; child.parent == each.id)
          kept_child_[static_cast<std::size_t>(child.label)] = other;
      }
      for_each_follower(each.prefix, [&](int label, std::size_t word_state) {
        const double paths =
            (label == each.prefix.label ? each.blank_last : each.total) + score(label);
        const std::size_t kept = std::exchange(kept_child_[static_cast<std::size_t>(label)], none);
        if (kept == none) {
          candidates_.push_back({.prefix = {each.id, label, word_state}, .label_last = paths});
        } else {
          candidates_[kept].label_last = log_add(candidates_[kept].label_last, paths);
        }
      });
    }
  }

  void for_each_follower(const Prefix& prefix, const auto& visit) const {
    if (options_.words != nullptr) {
      for (const auto& [label, state] : options_.words->states_[prefix.word_state].next)
        visit(label, state);
      return;
    }
    for (int label = 0; std::cmp_less(label, frames_.classes()); ++label) {
      if (label != options_.blank) visit(label, 0);
    }
  }

  /// Paths that can't finish their word in time are dropped, so they don't crowd out the others.
  void keep_best(std::size_t frames_left) {
    ranking_.clear();
    for (std::size_t index = 0; index < candidates_.size(); ++index) {
      Candidate& each = candidates_[index];
      if (options_.words != nullptr && each.id != 0) {
        const WordState& state = options_.words->states_[each.prefix.word_state];
        if (state.frames_after_blank > frames_left) each.blank_last = impossible;
        if (state.frames_after_label > frames_left) each.label_last = impossible;
      }
      each.total = log_add(each.blank_last, each.label_last);
      if (each.total > impossible) ranking_.emplace_back(-each.total, index);
    }
    const auto kept = std::min(std::ssize(ranking_), std::ptrdiff_t{options_.beam_width});
    std::partial_sort(ranking_.begin(), ranking_.begin() + kept, ranking_.end());
    beam_.clear();
    for (const auto& ranked : ranking_ | std::views::take(kept)) {
      Candidate& each = beam_.emplace_back(candidates_[ranked.second]);
      if (each.id != none) continue;
      // A prefix that comes back must be the parent of its children that stayed.
      each.id = children_.try_emplace(key(each.prefix.parent, each.prefix.label), prefixes_.size())
                    .first->second;
      if (each.id == prefixes_.size()) prefixes_.push_back(each.prefix);
    }
  }

  std::vector<int> labels_of(std::size_t id) const {
    std::vector<int> labels;
    for (; id != 0; id = prefixes_[id].parent) labels.push_back(prefixes_[id].label);
    std::ranges::reverse(labels);
    return labels;
  }

  const CtcFrames& frames_;
  CtcBeamOptions options_;
  std::vector<Prefix> prefixes_;
  std::unordered_map<std::size_t, std::size_t> children_;  // by `key`
  std::vector<Candidate> beam_;                            // the best first
  std::vector<Candidate> candidates_;
  std::vector<std::size_t> kept_child_;  // for each label, its place in the beam
  std::vector<std::pair<double, std::size_t>> ranking_;
};

}  // namespace detail

/// Hypotheses for log-probabilities [frames, classes], the best first. None has probability 0, so
/// there may be fewer than `best`. An array whose type shows that it is [frames, batch, classes]
/// gives such a list for each item.
template <detail::FrameScores Scores>
auto ctc_beam_search(const Scores& log_probs, const CtcBeamOptions& options = {}) {
  const detail::CtcFrames frames(log_probs, detail::shows_batch<Scores>, options.blank);
  if constexpr (detail::shows_batch<Scores>) {
    return detail::BeamSearch(frames, options).search_all();
  } else {
    return detail::BeamSearch(frames, options).search(0);
  }
}

/// The same for the first `lengths[item]` frames of [frames, batch, classes].
std::vector<std::vector<CtcHypothesis>> ctc_beam_search(const detail::FrameScores auto& log_probs,
                                                        const detail::IdRange auto& lengths,
                                                        const CtcBeamOptions& options = {}) {
  const detail::CtcFrames frames(log_probs, lengths, options.blank);
  return detail::BeamSearch(frames, options).search_all();
}

}  // namespace tenon
