// Metrics that compare whole sequences of ids with their targets.
#pragma once

#include <tenon/text/ctc_greedy.hpp>
#include <tenon/text/edit_distance.hpp>
#include <tenon/train/metrics.hpp>

namespace tenon {

struct SequenceMetricOptions {
  /// A sequence, predicted or true, stops before its first `end` or `padding`.
  std::optional<std::int64_t> end{};
  std::optional<std::int64_t> padding{};
  /// With it, the predictions are CTC scores, which are decoded greedily.
  std::optional<int> blank{};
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
  explicit SequenceMetric(const SequenceMetricOptions& options) : options_(options) {}

  /// [batch, steps] against [batch, length].
  void add(const IdRows auto& generated, const IdRows auto& targets) {
    compare(id_rows(generated, "generated ids"), id_rows(targets, "targets"));
  }

  /// Decodes CTC scores [frames, batch, classes] greedily.
  void add(const FrameScores auto& scores, const IdRows auto& targets) {
    compare_ctc({scores, true, blank()}, id_rows(targets, "targets"));
  }

  /// The same, with the arguments of `ctc_loss`.
  void add(const FrameScores auto& scores, const IdRows auto& targets,
           const IdRange auto& input_lengths, const IdRange auto& target_lengths) {
    std::vector<IdSequence> rows = id_rows(targets, "targets");
    const auto lengths = item_lengths(target_lengths, rows.size(), targets.shape()[1], "target");
    for (std::size_t item = 0; item < rows.size(); ++item) rows[item].resize(lengths[item]);
    compare_ctc({scores, input_lengths, blank()}, std::move(rows));
  }

 private:
  /// A decoder's logits have the same rank, and would silently give nonsense.
  int blank() const {
    if (options_.blank) return *options_.blank;
    fail(
        "a sequence metric takes ids [batch, steps]; for CTC scores [frames, batch, classes], give "
        "it .blank");
  }

  bool stops(std::int64_t id) const { return id == options_.end || id == options_.padding; }

  void compare_ctc(const CtcFrames& frames, std::vector<IdSequence> targets) {
    for (const IdSequence& target : targets) {
      for (auto id = target.begin(); id != target.end() && !stops(*id); ++id) {
        if (*id >= 0 && *id != frames.blank()) continue;
        fail("a metric's target holds ", *id,
             ", which is no label; give it the lengths, or .padding");
      }
    }
    std::vector<IdSequence> rows;
    for (const auto& labels : best_paths(frames)) rows.emplace_back(labels.begin(), labels.end());
    compare(std::move(rows), std::move(targets));
  }

  void compare(std::vector<IdSequence> predictions, std::vector<IdSequence> targets) {
    if (predictions.size() != targets.size())
      fail("a metric has ", predictions.size(), " sequences for ", targets.size(), " targets");
    const auto is_last = [&](std::int64_t id) { return stops(id); };
    for (std::size_t item = 0; item < targets.size(); ++item) {
      for (IdSequence* ids : {&predictions[item], &targets[item]})
        ids->erase(std::ranges::find_if(*ids, is_last), ids->end());
      static_cast<Metric&>(*this).judge(predictions[item], targets[item]);
    }
  }

  SequenceMetricOptions options_;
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
  void combine(Totals& totals) {
    totals.sum(counts_.pairs);
    totals.sum(counts_.edits);
    totals.sum(counts_.length);
  }

 protected:
  EditCounts counts_;
};

}  // namespace detail

/// All edits of ids over the length of all targets. If ids are characters, this is the CER.
class TokenErrorRate : public detail::ErrorRate<TokenErrorRate> {
 public:
  TokenErrorRate() : TokenErrorRate(SequenceMetricOptions{}) {}
  explicit TokenErrorRate(const SequenceMetricOptions& options) : ErrorRate(options) {}

 private:
  friend SequenceMetric;
  void judge(const detail::IdSequence& predicted, const detail::IdSequence& target) {
    counts_.add(predicted, target);
  }
};

/// The same for words, which lie between runs of the id `separator`.
class WordErrorRate : public detail::ErrorRate<WordErrorRate> {
 public:
  explicit WordErrorRate(std::int64_t separator, const SequenceMetricOptions& options = {})
      : ErrorRate(options), separator_(separator) {}

 private:
  friend SequenceMetric;
  void judge(const detail::IdSequence& predicted, const detail::IdSequence& target) {
    const auto separates = [&](std::int64_t id) { return id == separator_; };
    counts_.add(detail::split_words(predicted, separates), detail::split_words(target, separates));
  }

  std::int64_t separator_;
};

/// The mean of values [batch, steps] over the real tokens of all batches, such as of the losses
/// that `sequence_cross_entropy` gives.
class TokenMean : public detail::MeanMetric {
 public:
  void add(const detail::XExpression auto& values, const detail::IdRange auto& lengths) {
    if (values.dimension() != 2) {
      detail::fail("TokenMean's values have rank ", values.dimension(),
                   ", but must be [batch, steps]");
    }
    const auto counts =
        detail::item_lengths(lengths, values.shape()[0], values.shape()[1], "target");
    for (std::size_t item = 0; item < counts.size(); ++item) {
      for (std::size_t step = 0; step < counts[item]; ++step) mean_.add(values(item, step));
    }
  }
};

/// The share of sequences that equal their targets.
class SequenceAccuracy : public detail::SequenceMetric<SequenceAccuracy>,
                         public detail::MeanMetric {
 public:
  static constexpr Goal goal = Goal::maximize;

  SequenceAccuracy() : SequenceAccuracy(SequenceMetricOptions{}) {}
  explicit SequenceAccuracy(const SequenceMetricOptions& options) : SequenceMetric(options) {}

 private:
  friend SequenceMetric;
  void judge(const detail::IdSequence& predicted, const detail::IdSequence& target) {
    mean_.add(predicted == target);
  }
};

}  // namespace tenon
