// A network's scores for each frame, as the CTC decoders read them.
#pragma once

#include <cstdint>
#include <span>
#include <tenon/core/error.hpp>
#include <tenon/runtime/port.hpp>
#include <tenon/text/ranges.hpp>
#include <utility>
#include <vector>

namespace tenon::detail {

template <class Data>
concept FrameScores = XExpression<Data> && std::floating_point<HostElement<Data>>;

template <class Data>
inline constexpr bool shows_batch = shown_shape<Data>.rank == 3;

/// One length from 0 to `longest` for each item.
std::vector<std::size_t> item_lengths(const IdRange auto& lengths, std::size_t items,
                                      std::size_t longest, const char* kind) {
  std::vector<std::size_t> checked;
  for (const auto length : lengths) {
    if (std::cmp_less(+length, 0) || std::cmp_greater(+length, longest)) {
      fail("item ", checked.size(), " has the ", kind, " length ", length,
           ", which is out of range for a length from 0 to ", longest);
    }
    checked.push_back(static_cast<std::size_t>(length));
  }
  if (checked.size() != items)
    fail("there are ", checked.size(), " ", kind, " lengths for ", items, " items");
  return checked;
}

class CtcFrames {
 public:
  /// `scores` is [frames, batch, classes] if `batched`, and otherwise [frames, classes].
  CtcFrames(const FrameScores auto& scores, bool batched, int blank) : blank_(blank) {
    if (scores.dimension() != (batched ? 3U : 2U)) {
      fail("CTC decoding has scores of rank ", scores.dimension(), ", but needs ",
           batched ? "[frames, batch, classes]"
                   : "[frames, classes], or [frames, batch, classes] and lengths");
    }
    frames_ = scores.shape()[0];
    classes_ = scores.shape()[scores.dimension() - 1];
    lengths_.assign(batched ? scores.shape()[1] : 1, frames_);
    if (blank < 0 || std::cmp_greater_equal(blank, classes_))
      fail("the blank is ", blank, ", which is out of range for ", classes_, " classes");
    scores_.resize(scores.size());
    std::copy_n(first_element(scores), scores_.size(), scores_.begin());
  }

  CtcFrames(const FrameScores auto& scores, const IdRange auto& lengths, int blank)
      : CtcFrames(scores, true, blank) {
    lengths_ = item_lengths(lengths, items(), frames_, "input");
  }

  int blank() const { return blank_; }
  std::size_t classes() const { return classes_; }
  std::size_t items() const { return lengths_.size(); }
  std::size_t length(std::size_t item) const { return lengths_[item]; }

  std::span<const double> scores(std::size_t frame, std::size_t item) const {
    return std::span(scores_).subspan((frame * items() + item) * classes_, classes_);
  }

 private:
  std::vector<double> scores_;
  std::vector<std::size_t> lengths_;
  std::size_t frames_ = 0;
  std::size_t classes_ = 0;
  int blank_;
};

}  // namespace tenon::detail
