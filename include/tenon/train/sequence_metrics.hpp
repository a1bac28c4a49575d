// Metrics that compare whole sequences of ids with their targets.
#pragma once

#include <tenon/text/ctc_greedy.hpp>
#include <tenon/text/edit_distance.hpp>
#include <tenon/train/metrics.hpp>

namespace tenon {

struct SequenceOptions {
  /// A sequence, predicted or true, stops before its first `end` or `padding`.
  std::optional<std::int64_t> end{};
  std::optional<std::int64_t> padding{};
  /// For decoding CTC scores.
  int blank = 0;
};

namespace detail {

template <class Data>
concept IdRows = XExpression<Data> && Labels<Data>;

using IdSequence = std::vector<std::int64_t>;

std::vector<IdSequence> id_rows(const IdRows auto& ids, const char* name) {
  if (ids.dimension() != 2)
    fail("a metric's ", name, " have rank ", ids.dimension(), ", but must be [batch, steps]");
  std::vector<IdSequence> rows(ids.shape()[0], IdSequence(ids.shape()[1]));
  auto next = first_element(ids);
  for (IdSequence& row : rows) {
    for (std::int64_t& id : row) id = static_cast<std::int64_t>(*next), ++next;
  }
  return rows;
}

/// Hands each prediction and its target to `Metric::judge`. An error leaves the metric as it was.
template <class Metric>
class SequenceMetric {
 public:
  explicit SequenceMetric(const SequenceOptions& options) : options_(options) {}

  /// [batch, steps] against [batch, length].
  void add(const IdRows auto& generated, const IdRows auto& targets) {
    compare(id_rows(generated, "generated ids"), id_rows(targets, "targets"));
  }

  /// Decodes CTC scores [frames, batch, classes] greedily.
  void add(const FrameScores auto& scores, const IdRows auto& targets) {
    compare(decoded({scores, true, options_.blank}), id_rows(targets, "targets"));
  }

  /// The same, with the arguments of `ctc_loss`.
  void add(const FrameScores auto& scores, const IdRows auto& targets,
           const IdRange auto& input_lengths, const IdRange auto& target_lengths) {
    std::vector<IdSequence> rows = id_rows(targets, "targets");
    const auto lengths = item_lengths(target_lengths, rows.size(), targets.shape()[1], "target");
    for (std::size_t item = 0; item < rows.size(); ++item) rows[item].resize(lengths[item]);
    compare(decoded({scores, input_lengths, options_.blank}), std::move(rows));
  }

 private:
  static std::vector<IdSequence> decoded(const CtcFrames& frames) {
    std::vector<IdSequence> rows;
    for (const auto& labels : best_paths(frames)) rows.emplace_back(labels.begin(), labels.end());
    return rows;
  }

  void compare(std::vector<IdSequence> predictions, std::vector<IdSequence> targets) {
    if (predictions.size() != targets.size())
      fail("a metric has ", predictions.size(), " sequences for ", targets.size(), " targets");
    const auto stops = [&](std::int64_t id) {
      return id == options_.end || id == options_.padding;
    };
    for (std::size_t item = 0; item < targets.size(); ++item) {
      for (IdSequence* ids : {&predictions[item], &targets[item]})
        ids->erase(std::ranges::find_if(*ids, stops), ids->end());
      static_cast<Metric&>(*this).judge(predictions[item], targets[item]);
    }
  }

  SequenceOptions options_;
};

template <class Metric>
class ErrorRate : public SequenceMetric<Metric> {
 public:
  static constexpr Goal goal = Goal::minimize;

  using SequenceMetric<Metric>::SequenceMetric;

  double value() const { return counts_.rate(); }
  void reset() { counts_ = {}; }

  void persist(SavedState& saved) {
    saved.keep("pairs", counts_.pairs);
    saved.keep("edits", counts_.edits);
    saved.keep("length", counts_.length);
  }

 protected:
  EditCounts counts_;
};

}  // namespace detail

/// All edits of ids over the length of all targets. If ids are characters, this is the CER.
class TokenErrorRate : public detail::ErrorRate<TokenErrorRate> {
 public:
  TokenErrorRate() : TokenErrorRate(SequenceOptions{}) {}
  explicit TokenErrorRate(const SequenceOptions& options) : ErrorRate(options) {}

 private:
  friend SequenceMetric;
  void judge(const detail::IdSequence& predicted, const detail::IdSequence& target) {
    counts_.add(predicted, target);
  }
};

/// The same for words, which lie between runs of the id `separator`.
class WordErrorRate : public detail::ErrorRate<WordErrorRate> {
 public:
  explicit WordErrorRate(std::int64_t separator, const SequenceOptions& options = {})
      : ErrorRate(options), separator_(separator) {}

 private:
  friend SequenceMetric;
  void judge(const detail::IdSequence& predicted, const detail::IdSequence& target) {
    const auto separates = [&](std::int64_t id) { return id == separator_; };
    counts_.add(detail::split_words(predicted, separates), detail::split_words(target, separates));
  }

  std::int64_t separator_;
};

/// The share of sequences that equal their targets.
class SequenceAccuracy : public detail::SequenceMetric<SequenceAccuracy> {
 public:
  static constexpr Goal goal = Goal::maximize;

  SequenceAccuracy() : SequenceAccuracy(SequenceOptions{}) {}
  explicit SequenceAccuracy(const SequenceOptions& options) : SequenceMetric(options) {}

  double value() const { return hits_.value(); }
  void reset() { hits_.reset(); }
  void persist(SavedState& saved) { hits_.persist(saved); }

 private:
  friend SequenceMetric;
  void judge(const detail::IdSequence& predicted, const detail::IdSequence& target) {
    hits_.add(predicted == target);
  }

  RunningMean hits_;
};

}  // namespace tenon
