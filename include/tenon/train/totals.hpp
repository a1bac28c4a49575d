// Puts together the metrics that several ranks or clients have gathered apart.
#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <tenon/runtime/group.hpp>
#include <vector>

namespace tenon {
namespace detail {

class PackedTotals;

}  // namespace detail

/// What a metric's `combine` is given. The one function both hands over its state and gets it back:
///
///     void combine(Totals& totals) { totals.sum(hits), totals.sum(count); }
class Totals {
 public:
  /// It becomes the sum of everyone's.
  template <class T>
    requires std::is_arithmetic_v<T>
  void sum(T& number) {
    if (packs_) {
      sums_.push_back(static_cast<double>(number));
    } else {
      number = static_cast<T>(sums_.at(next_sum_++));
    }
  }
  /// Element by element, so everyone's must have one length.
  template <class T>
    requires std::is_arithmetic_v<T>
  void sum(std::vector<T>& numbers) {
    for (T& number : numbers) sum(number);
  }

  /// It becomes everyone's, one after another.
  template <class T>
    requires std::is_arithmetic_v<T> && (!std::same_as<T, bool>)
  void join(std::vector<T>& numbers) {
    if (packs_) {
      lists_.emplace_back(reinterpret_cast<const char*>(numbers.data()),
                          numbers.size() * sizeof(T));
    } else {
      const std::string& list = lists_.at(next_list_++);
      numbers.resize(list.size() / sizeof(T));
      list.copy(reinterpret_cast<char*>(numbers.data()), list.size());
    }
  }

 private:
  friend detail::PackedTotals;
  Totals() = default;

  bool packs_ = true;
  std::vector<double> sums_;
  std::vector<std::string> lists_;
  std::size_t next_sum_ = 0;
  std::size_t next_list_ = 0;
};

namespace detail {

template <class T>
concept Combinable = requires(T& metric, Totals& totals) { metric.combine(totals); };

class PackedTotals {
 public:
  template <Combinable Metrics>
  explicit PackedTotals(Metrics& metrics) {
    metrics.combine(totals_);
  }

  void add(const PackedTotals& packed) {
    const Totals& other = packed.totals_;
    if (other.sums_.size() != totals_.sums_.size() ||
        other.lists_.size() != totals_.lists_.size()) {
      fail(
          "a metric's combine must give equally many numbers to sum each time; use join for a "
          "list");
    }
    std::ranges::transform(totals_.sums_, other.sums_, totals_.sums_.begin(), std::plus());
    for (std::size_t i = 0; i < other.lists_.size(); ++i) totals_.lists_[i] += other.lists_[i];
  }

  void add_all_ranks(const Group& group) {
    group.sum(std::span(totals_.sums_));
    for (std::string& list : totals_.lists_) {
      const std::vector<std::string> parts = group.gather(list);
      list.clear();
      for (const std::string& part : parts) list += part;
    }
  }

  template <Combinable Metrics>
  void unpack_into(Metrics& metrics) && {
    totals_.packs_ = false;
    metrics.combine(totals_);
  }

 private:
  Totals totals_;
};

/// Gives every rank the state of all together.
template <Combinable Metrics>
void combine_over(const Group& group, Metrics& metrics) {
  if (group.size() == 1) return;
  PackedTotals packed(metrics);
  packed.add_all_ranks(group);
  std::move(packed).unpack_into(metrics);
}

}  // namespace detail
}  // namespace tenon
