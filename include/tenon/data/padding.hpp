// Sequences of different lengths, as one array.
#pragma once

#include <algorithm>
#include <limits>
#include <numeric>
#include <optional>
#include <ranges>
#include <span>
#include <tenon/data/record.hpp>
#include <vector>

namespace tenon {

template <class T>
struct PadOptions {
  T value{};
  /// Pads to this length instead of the longest. A longer sequence is an error.
  std::optional<std::size_t> length{};
  /// Rounds the padded length up.
  std::size_t multiple_of = 1;
};

template <class Array>
struct PaddedSequences {
  Array values;  // [batch, length, ...]
  xt::xtensor<int, 1> lengths;
};

namespace detail {

template <class R>
using SequenceOf = std::remove_cvref_t<std::ranges::range_reference_t<R>>;

/// Each is a flat range of numbers, or an array whose first axis counts the steps.
template <class R>
concept Sequences = std::ranges::input_range<R> && HostArray<SequenceOf<R>> &&
                    std::is_arithmetic_v<HostElement<SequenceOf<R>>>;

template <class T, int Rank>
struct PaddedArrayOf {
  using type = xt::xtensor<T, std::size_t{Rank == flat ? 2 : Rank + 1}>;
};
template <class T>
struct PaddedArrayOf<T, any_rank> {
  using type = xt::xarray<T>;
};

template <class R>
using PaddedArray =
    typename PaddedArrayOf<HostElement<SequenceOf<R>>, shown_shape<SequenceOf<R>>.rank>::type;

/// Sequences end to end. In a dataset, `LengthKey` names the field for their lengths, if any.
template <class Array, auto... LengthKey>
class Ragged {
 public:
  using T = typename Array::value_type;

  Ragged(Sequences auto& sequences, const PadOptions<T>& options) : options_(options) {
    // A negative number shows here as a huge one.
    if (options.multiple_of < 1 || options.multiple_of > longest_length) {
      fail("can't pad to a multiple of ", static_cast<std::ptrdiff_t>(options.multiple_of));
    }
    if (const std::size_t fixed = options.length.value_or(0); fixed > longest_length)
      fail("can't pad to the length ", static_cast<std::ptrdiff_t>(fixed));
    for (const auto& sequence : sequences) append(sequence);
  }

  std::size_t size() const { return starts_.size() - 1; }
  std::size_t length(std::size_t item) const { return starts_[item + 1] - starts_[item]; }

  PaddedSequences<Array> pad(std::span<const std::size_t> items) const {
    std::size_t steps = options_.length.value_or(0);
    for (const std::size_t item : items) steps = std::max(steps, length(item));
    steps = (steps + options_.multiple_of - 1) / options_.multiple_of * options_.multiple_of;
    std::vector<std::size_t> shape{items.size(), steps};
    for (const std::size_t extent : step_shape_) shape.push_back(extent);
    // With no sequence, only the type tells the rank.
    if (constexpr int rank = shown_shape<Array>.rank; rank > 0)
      shape.resize(static_cast<std::size_t>(rank));

    PaddedSequences<Array> result{Array::from_shape(shape),
                                  xt::xtensor<int, 1>::from_shape({items.size()})};
    T* next = result.values.data();
    for (int* each = result.lengths.data(); const std::size_t item : items) {
      const auto first = elements_.begin() + static_cast<std::ptrdiff_t>(starts_[item] * width_);
      next = std::copy_n(first, length(item) * width_, next);
      next = std::fill_n(next, (steps - length(item)) * width_, options_.value);
      *each++ = static_cast<int>(length(item));
    }
    return result;
  }

 private:
  static constexpr std::size_t longest_length = std::numeric_limits<int>::max();

  template <class Sequence>
  void append(const Sequence& sequence) {
    const std::size_t count = std::size(sequence);
    std::size_t steps = count;
    if constexpr (XExpression<Sequence>) {
      const std::vector<std::size_t> shape(sequence.shape().begin(), sequence.shape().end());
      if (shape.empty()) fail("sequence ", size(), " has no axis to count steps along");
      steps = shape[0];
      expect_steps_of({shape.begin() + 1, shape.end()});
    }
    if (const std::size_t most = options_.length.value_or(longest_length); steps > most)
      fail("sequence ", size(), " has the length ", steps, ", so it can't be padded to ", most);
    std::copy_n(first_element(sequence), count, std::back_inserter(elements_));
    starts_.push_back(starts_.back() + steps);
  }

  void expect_steps_of(const std::vector<std::size_t>& shape) {
    if (size() == 0) {
      step_shape_ = shape;
      for (const std::size_t extent : shape) width_ *= extent;
    } else if (shape != step_shape_) {
      fail("sequence ", size(), " is ", shown(shape), ", but sequence 0 is ", shown(step_shape_),
           "; only the first axis may differ");
    }
  }

  static std::string shown(const std::vector<std::size_t>& step_shape) {
    std::string text = "[length";
    for (const std::size_t extent : step_shape) text += join(", ", extent);
    return text + "]";
  }

  PadOptions<T> options_;
  std::vector<T> elements_;
  std::vector<std::size_t> starts_{0};  // in steps
  std::vector<std::size_t> step_shape_;
  std::size_t width_ = 1;  // the elements of a step
};

template <class T>
inline constexpr bool is_ragged = false;
template <class Array, auto... LengthKey>
inline constexpr bool is_ragged<Ragged<Array, LengthKey...>> = true;

}  // namespace detail

/// Flat ranges become [batch, length], and arrays [length, ...] become [batch, length, ...].
///
///     auto [ids, lengths] = pad_sequences(sentences, {.value = -1});
template <detail::Sequences R>
PaddedSequences<detail::PaddedArray<R>> pad_sequences(
    R&& sequences, const PadOptions<detail::HostElement<detail::SequenceOf<R>>>& options = {}) {
  const detail::Ragged<detail::PaddedArray<R>> all(sequences, options);
  std::vector<std::size_t> items(all.size());
  std::iota(items.begin(), items.end(), std::size_t{0});
  return all.pad(items);
}

/// A copy of the sequences for `dataset`, which pads each batch by itself. With a name, a batch
/// also has their lengths as a field of that name.
///
///     dataset(feed<"text">(padded<"text_length">(sentences)), feed<"label">(labels))
template <Name... LengthKey, detail::Sequences R>
  requires(sizeof...(LengthKey) <= 1)
detail::Ragged<detail::PaddedArray<R>, LengthKey...> padded(
    R&& sequences, const PadOptions<detail::HostElement<detail::SequenceOf<R>>>& options = {}) {
  return {sequences, options};
}

}  // namespace tenon
