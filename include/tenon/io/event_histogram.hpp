// Counts numbers into buckets, for TensorBoard.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <limits>
#include <numeric>
#include <tenon/io/event_fields.hpp>
#include <tenon/io/protobuf.hpp>
#include <vector>

namespace tenon::detail {

/// TensorBoard draws 30, so this is a multiple. The rest sharpen its percentiles.
inline constexpr int histogram_buckets = 120;

/// With no values, `low` is above `high`.
struct FiniteRange {
  double low = std::numeric_limits<double>::max();
  double high = std::numeric_limits<double>::lowest();
};

template <std::floating_point T>
FiniteRange finite_range(std::span<const T> values) {
  FiniteRange range;
  for (const double value : values) {
    // Few values are new extremes, so this branch is cheaper than a chain of min and max.
    if ((value < range.low || value > range.high) && std::isfinite(value))
      range = {std::min(range.low, value), std::max(range.high, value)};
  }
  return range;
}

/// Buckets of equal width. Each includes its left edge, and the last its right edge too.
class EvenBuckets {
 public:
  explicit EvenBuckets(const FiniteRange& range)
      : scale_(std::max(-range.low, range.high) > 1e300 ? 0x1p-10 : 1),
        low_(range.low * scale_),
        span_(range.low < range.high ? range.high * scale_ - low_ : 1) {}

  /// Dividing last puts whole numbers that lie on an edge on its proper side.
  int index(double value) const {
    const auto bucket = static_cast<int>((value * scale_ - low_) * histogram_buckets / span_);
    return std::min(bucket, histogram_buckets - 1);
  }
  double left_edge(int bucket) const {
    return (low_ + span_ * bucket / histogram_buckets) / scale_;
  }

 private:
  double scale_;  // keeps the span of the largest doubles finite
  double low_;
  double span_;
};

inline ProtoMessage histogram_message(const FiniteRange& range, double sum, double squares,
                                      std::span<const std::int64_t> counts) {
  namespace field = tensorboard::histogram;
  if (range.low > range.high) return {};
  if (range.low == range.high) counts = counts.first(1);
  const EvenBuckets buckets(range);
  std::vector<double> right_edges(counts.size(), range.high);
  for (std::size_t i = 1; i < counts.size(); ++i)
    right_edges[i - 1] = buckets.left_edge(static_cast<int>(i));
  const std::vector<double> heights(counts.begin(), counts.end());
  return ProtoMessage()
      .float64(field::min, range.low)
      .float64(field::max, range.high)
      .float64(field::num, std::accumulate(heights.begin(), heights.end(), 0.0))
      .float64(field::sum, sum)
      .float64(field::sum_squares, squares)
      .packed(field::bucket_limit, right_edges)
      .packed(field::bucket, heights);
}

/// A HistogramProto of the finite values.
template <std::floating_point T>
ProtoMessage encode_histogram(std::span<const T> values) {
  const FiniteRange range = finite_range(values);
  const EvenBuckets buckets(range);
  std::int64_t counts[histogram_buckets]{};
  double sum = 0;
  double squares = 0;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    ++counts[buckets.index(value)];
    sum += value;
    squares += value * value;
  }
  return histogram_message(range, sum, squares, counts);
}

}  // namespace tenon::detail
