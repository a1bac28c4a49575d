// Figures that are gathered over batches. Each has `add`, `reset`, `persist` and `combine`.
#pragma once

#include <algorithm>
#include <limits>
#include <span>
#include <tenon/data/counts.hpp>
#include <tenon/io/saved_state.hpp>
#include <tenon/io/score.hpp>
#include <tenon/runtime/arguments.hpp>
#include <tenon/train/totals.hpp>

namespace tenon {

/// How many items a batch has. A metric's `add` may take it last.
struct Items {
  std::size_t count;
};

/// A weighted mean. It is NaN while it is empty.
class RunningMean {
 public:
  /// `value` is the mean of `weight` items.
  void add(detail::Number auto value, double weight = 1) {
    if (weight == 0) return;
    total_ += static_cast<double>(value) * weight;
    weight_ += weight;
  }

  void add(detail::Number auto value, Items items) { add(value, static_cast<double>(items.count)); }

  /// Each element counts once.
  void add(const detail::HostArray auto& values) {
    auto value = detail::first_element(values);
    for (std::size_t left = std::size(values); left > 0; --left, ++value)
      add(static_cast<double>(*value));
  }

  double value() const {
    return weight_ == 0 ? std::numeric_limits<double>::quiet_NaN() : total_ / weight_;
  }
  void reset() { *this = {}; }

  void persist(SavedState& saved) {
    saved.keep("total", total_);
    saved.keep("weight", weight_);
  }
  void combine(Totals& totals) {
    totals.sum(total_);
    totals.sum(weight_);
  }

 private:
  double total_ = 0;
  double weight_ = 0;
};

struct LabelOptions {
  /// Items with this label don't count, as padding doesn't.
  std::optional<std::int64_t> ignore_index{};
};

namespace detail {

template <class Data>
concept Labels = HostData<Data> && std::integral<HostElement<Data>>;

/// How many scores each label has. Predicted classes count as one each.
template <HostData Predictions>
std::size_t scores_per_label(const Predictions& predictions, std::size_t labels) {
  const std::size_t size = host_size(predictions);
  if constexpr (Labels<Predictions>) {
    if (size != labels) fail("a metric has ", size, " predicted classes for ", labels, " labels");
    return 1;
  } else {
    std::size_t classes = labels == 0 ? 0 : size / labels;
    if constexpr (XExpression<Predictions>) {
      if (predictions.dimension() > 0) classes = predictions.shape()[predictions.dimension() - 1];
    }
    if (classes * labels != size || (labels > 0 && classes < 2)) {
      fail("a metric has ", size, " scores for ", labels,
           " labels, but needs two or more classes for each, along the last axis");
    }
    return classes;
  }
}

/// Calls `judge(scores, label)` for each item that counts. `classes` is 0 if it is unknown.
template <HostData Predictions, Labels Truth>
void for_each_labelled(const Predictions& predictions, const Truth& labels, std::size_t classes,
                       const LabelOptions& options, const auto& judge) {
  const std::size_t count = host_size(labels);
  std::vector<double> row(scores_per_label(predictions, count));
  if (!Labels<Predictions> && count > 0) {
    if (classes != 0 && classes != row.size())
      fail("a metric of ", classes, " classes has ", row.size(), " scores for each label");
    classes = row.size();
  }
  const auto check = [&](std::int64_t index, const char* kind) {
    if (classes != 0 && (index < 0 || std::cmp_greater_equal(index, classes)))
      fail("a metric has the ", kind, index, ", which is out of range for ", classes, " classes");
  };
  // The first pass only checks, so that an error leaves the metric as it was.
  for (const bool judging : {false, true}) {
    auto score = first_element(predictions);
    auto label = first_element(labels);
    for (std::size_t item = 0; item < count; ++item, ++label) {
      if (judging || Labels<Predictions>) {
        for (double& each : row) each = static_cast<double>(*score), ++score;
      }
      const auto truth = static_cast<std::int64_t>(*label);
      if (truth == options.ignore_index) continue;
      if (judging) {
        judge(std::span<const double>(row), truth);
        continue;
      }
      check(truth, "label ");
      if (Labels<Predictions>) check(static_cast<std::int64_t>(row[0]), "predicted class ");
    }
  }
}

/// How many classes come before `label`. Of equal scores the first wins, and NaN beats all.
inline std::size_t classes_ahead(std::span<const double> scores, std::size_t label) {
  if (std::isnan(scores[label])) return scores.size();
  std::size_t ahead = 0;
  for (std::size_t other = 0; other < scores.size(); ++other) {
    const bool behind =
        other < label ? scores[other] < scores[label] : scores[other] <= scores[label];
    ahead += behind ? 0 : 1;
  }
  return ahead;
}

/// What all metrics share whose value is one mean.
class MeanMetric {
 public:
  double value() const { return mean_.value(); }
  void reset() { mean_.reset(); }
  void persist(SavedState& saved) { mean_.persist(saved); }
  void combine(Totals& totals) { mean_.combine(totals); }

 protected:
  RunningMean mean_;
};

}  // namespace detail

/// The share of items whose label is among the `k` classes with the highest scores.
class TopKAccuracy : public detail::MeanMetric {
 public:
  static constexpr Goal goal = Goal::maximize;

  explicit TopKAccuracy(int k, LabelOptions options = {}) : k_(k), options_(options) {
    detail::require_count("k", k);
  }

  /// `predictions` has scores along its last axis or, if `k` is 1, may be integer classes.
  template <detail::HostData Predictions>
  void add(const Predictions& predictions, const detail::Labels auto& labels) {
    if (detail::Labels<Predictions> && k_ > 1)
      detail::fail("the top ", k_, " need floating-point scores, not predicted classes");
    detail::for_each_labelled(
        predictions, labels, 0, options_, [&](std::span<const double> row, std::int64_t label) {
          if constexpr (detail::Labels<Predictions>) {
            mean_.add(row[0] == static_cast<double>(label));
          } else {
            const std::size_t ahead = detail::classes_ahead(row, static_cast<std::size_t>(label));
            mean_.add(std::cmp_less(ahead, k_) && ahead < row.size());
          }
        });
  }

 private:
  int k_;
  LabelOptions options_;
};

class Accuracy : public TopKAccuracy {
 public:
  Accuracy() : TopKAccuracy(1) {}
  explicit Accuracy(LabelOptions options) : TopKAccuracy(1, options) {}
};

/// Counts how often each label met each predicted class.
class ConfusionMatrix {
 public:
  explicit ConfusionMatrix(int classes, LabelOptions options = {})
      : classes_(static_cast<std::size_t>(classes)), options_(options) {
    if (classes < 1) detail::fail("a confusion matrix can't have ", classes, " classes");
    reset();
  }

  /// `predictions` has scores along its last axis, or integer classes.
  template <detail::HostData Predictions>
  void add(const Predictions& predictions, const detail::Labels auto& labels) {
    detail::for_each_labelled(predictions, labels, classes_, options_,
                              [&](std::span<const double> row, std::int64_t label) {
                                const auto predicted =
                                    detail::Labels<Predictions>
                                        ? static_cast<std::ptrdiff_t>(row[0])
                                        : std::ranges::max_element(row) - row.begin();
                                ++counts_.at(static_cast<std::size_t>(label) * classes_ +
                                             static_cast<std::size_t>(predicted));
                              });
  }

  /// [label, predicted class]
  xt::xtensor<std::int64_t, 2> counts() const {
    auto matrix = xt::xtensor<std::int64_t, 2>::from_shape({classes_, classes_});
    std::ranges::copy(counts_, matrix.data());
    return matrix;
  }

  void reset() { counts_.assign(classes_ * classes_, 0); }
  void combine(Totals& totals) { totals.sum(counts_); }

  void persist(SavedState& saved) {
    // Only the cells in use, since many classes would not fit in a checkpoint's header.
    std::size_t classes = classes_;
    std::vector<std::size_t> cells;
    std::vector<std::int64_t> counts;
    for (std::size_t cell = 0; cell < counts_.size(); ++cell) {
      if (counts_[cell] != 0) cells.push_back(cell), counts.push_back(counts_[cell]);
    }
    saved.keep("classes", classes);
    saved.keep("cells", cells);
    saved.keep("counts", counts);
    if (classes != classes_ || cells.size() != counts.size() ||
        std::ranges::any_of(cells, [&](std::size_t cell) { return cell >= counts_.size(); })) {
      detail::fail("the checkpoint's confusion matrix is not one of ", classes_, " classes");
    }
    reset();
    for (std::size_t i = 0; i < cells.size(); ++i) counts_[cells[i]] = counts[i];
  }

 private:
  std::size_t classes_;
  LabelOptions options_;
  std::vector<std::int64_t> counts_;
};

}  // namespace tenon
