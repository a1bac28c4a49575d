// One item of a CTC routine's arguments, on any device. ops/ctc.hpp says what they are.
#pragma once

#include <tenon/kernel/launch.hpp>

namespace tenon::detail {

template <class T>
class CtcItem {
 public:
  // The arguments that follow the result and the shared operands.
  static constexpr int table_argument = 6;
  static constexpr int factor_argument = 7;

  Index frames;
  Index labels;
  Index blank;

  TENON_DETAIL_SHARED CtcItem(const Launch& launch, Index item)
      : frames(*of_item<std::int64_t>(launch, 3, 0, item)),
        labels(*of_item<std::int64_t>(launch, 4, 0, item)),
        blank(*launch.first<std::int64_t>(5)),
        scores_(of_item<T>(launch, 1, 1, item)),
        labels_(of_item<std::int64_t>(launch, 2, 1, item)),
        frame_stride_(launch.arguments[1].stride[2]),
        class_stride_(launch.arguments[1].stride[0]),
        label_stride_(launch.arguments[2].stride[0]) {
    const auto below = [](Index number, Index limit) { return number >= 0 && number < limit; };
    bool valid = below(frames, all_frames(launch) + 1) &&
                 below(labels, launch.shapes[2].extent[0] + 1) && below(blank, classes(launch));
    for (Index j = 1; valid && j <= labels; ++j) valid = below(label(j), classes(launch));
    if (!valid) frames = labels = 0;
  }

  TENON_DETAIL_SHARED static Index classes(const Launch& launch) {
    return launch.shapes[1].extent[0];
  }
  TENON_DETAIL_SHARED static Index items(const Launch& launch) {
    return launch.shapes[1].extent[1];
  }
  TENON_DETAIL_SHARED static Index all_frames(const Launch& launch) {
    return launch.shapes[1].extent[2];
  }

  /// The first of an item's elements, in an argument that has the batch along `axis`.
  template <class U>
  TENON_DETAIL_SHARED static U* of_item(const Launch& launch, int argument, int axis, Index item) {
    return launch.first<U>(argument) + item * launch.arguments[argument].stride[axis];
  }

  /// Counted from 1.
  TENON_DETAIL_SHARED Index label(Index j) const { return labels_[(j - 1) * label_stride_]; }

  /// Whether a blank must come between the labels `j` - 1 and `j`.
  TENON_DETAIL_SHARED bool repeats(Index j) const { return j > 1 && label(j) == label(j - 1); }

  TENON_DETAIL_SHARED T score(Index frame, Index of_class) const {
    return scores_[frame * frame_stride_ + of_class * class_stride_];
  }

 private:
  const T* scores_;
  const std::int64_t* labels_;
  Index frame_stride_;
  Index class_stride_;
  Index label_stride_;
};

/// An item's part of an argument [batch, frames, 2, L + 1]. A routine made it, so its rows are
/// dense.
template <class T>
class CtcStates {
 public:
  TENON_DETAIL_SHARED CtcStates(const Launch& launch, int argument, Index item)
      : first_(CtcItem<T>::template of_item<T>(launch, argument, 3, item)),
        frame_stride_(launch.arguments[argument].stride[2]),
        label_offset_(launch.arguments[argument].stride[1]),
        width_(launch.shapes[argument].extent[0]) {}

  TENON_DETAIL_SHARED T* blanks(Index frame) const { return first_ + frame * frame_stride_; }
  TENON_DETAIL_SHARED T* labels(Index frame) const { return blanks(frame) + label_offset_; }

  TENON_DETAIL_SHARED void fill(Index frame, T value) const {
    for (Index j = 0; j < width_; ++j) blanks(frame)[j] = value;
    for (Index j = 0; j < width_; ++j) labels(frame)[j] = value;
  }

 private:
  T* first_;
  Index frame_stride_;
  Index label_offset_;
  Index width_;
};

}  // namespace tenon::detail
