// The labels of the most likely path.
#pragma once

#include <limits>
#include <tenon/text/ctc_frames.hpp>

namespace tenon {

struct CtcGreedyOptions {
  [[no_unique_address]] detail::ByNameOnly by_name_only{};
  int blank = 0;
};

namespace detail {

inline std::vector<std::vector<int>> best_paths(const CtcFrames& frames) {
  std::vector<std::vector<int>> labels(frames.items());
  for (std::size_t item = 0; item < labels.size(); ++item) {
    int previous = frames.blank();
    for (std::size_t frame = 0; frame < frames.length(item); ++frame) {
      int best = frames.blank();
      double highest = -std::numeric_limits<double>::infinity();
      for (int label = 0; const double score : frames.scores(frame, item)) {
        if (score > highest) highest = score, best = label;
        ++label;
      }
      if (best != previous && best != frames.blank()) labels[item].push_back(best);
      previous = best;
    }
  }
  return labels;
}

}  // namespace detail

/// Takes the best class of each frame, joins repeats and drops blanks. Logits do as well as
/// log-probabilities. Of equal scores the first wins; NaN and -inf never do.
///
/// [frames, classes] gives a vector of labels. An array whose type shows that it is
/// [frames, batch, classes] gives one for each item.
template <detail::FrameScores Scores>
auto ctc_greedy_decode(const Scores& scores, const CtcGreedyOptions& options = {}) {
  auto labels = detail::best_paths({scores, detail::shows_batch<Scores>, options.blank});
  if constexpr (detail::shows_batch<Scores>) {
    return labels;
  } else {
    return std::move(labels[0]);
  }
}

/// The same for the first `lengths[item]` frames of [frames, batch, classes].
std::vector<std::vector<int>> ctc_greedy_decode(const detail::FrameScores auto& scores,
                                                const detail::IdRange auto& lengths,
                                                const CtcGreedyOptions& options = {}) {
  return detail::best_paths({scores, lengths, options.blank});
}

}  // namespace tenon
