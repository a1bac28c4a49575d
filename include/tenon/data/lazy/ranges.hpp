// Between cursors and C++ ranges.
#pragma once

#include <deque>
#include <filesystem>
#include <ranges>
#include <tenon/data/lazy/iterator.hpp>

namespace tenon::detail::lazy {

template <class Range>
using ElementIn = std::iter_value_t<std::ranges::iterator_t<Range>>;

/// A path, or a struct with a member `path`, is known by its file.
template <class T>
Origin origin_of(const T& value, std::int64_t number) {
  if constexpr (std::same_as<T, std::filesystem::path>) {
    return {std::make_shared<const std::string>(value.string())};
  } else if constexpr (requires {
                         requires std::same_as<decltype(T::path), std::filesystem::path>;
                       }) {
    return lazy::origin_of(value.path, number);
  } else {
    return {nullptr, number};
  }
}

/// It moves on only when the next item is asked for, since that may wait for input.
template <std::ranges::range Range>
class RangeCursor final : public Cursor<ElementIn<Range>> {
  using T = ElementIn<Range>;

 public:
  explicit RangeCursor(std::shared_ptr<Range> range)
      : range_(std::move(range)), next_(std::ranges::begin(*range_)) {}

  std::optional<Item<T>> next() override {
    if (!skip()) return std::nullopt;
    return Origin{nullptr, number_}.blame([&] {
      T value = *next_;
      Origin origin = lazy::origin_of(value, number_);
      return Item<T>{std::move(value), std::move(origin)};
    });
  }

  bool skip() override {
    if (has_ended_) return false;
    if (number_++ > 0) ++next_;
    has_ended_ = next_ == std::ranges::end(*range_);
    return !has_ended_;
  }

 private:
  std::shared_ptr<Range> range_;
  std::ranges::iterator_t<Range> next_;
  std::int64_t number_ = 0;
  bool has_ended_ = false;
};

template <std::ranges::range Range>
Outline outline_of(Range& range) {
  Outline outline{std::nullopt, "a range"};
  if constexpr (std::ranges::sized_range<Range>) {
    outline.size = static_cast<std::size_t>(std::ranges::size(range));
    outline.order = join(*outline.size, " records");
  }
  if constexpr (requires { join(range.order()); }) outline.order = range.order();
  return outline;
}

/// `Source` is a range, or a function from an epoch's number to one.
template <class Source>
auto recipe_of(Source source) {
  const auto range_of =
      [kept = std::make_shared<Source>(std::move(source))]([[maybe_unused]] std::int64_t epoch) {
        if constexpr (!std::ranges::range<Source>) {
          auto range = std::as_const(*kept)(epoch);
          return std::make_shared<decltype(range)>(std::move(range));
        } else if constexpr (std::ranges::view<Source> && std::copy_constructible<Source>) {
          return std::make_shared<Source>(*kept);  // A view may change when it is read.
        } else {
          return kept;
        }
      };
  using Range = typename decltype(range_of(0))::element_type;
  using T = ElementIn<Range>;
  return Recipe<T>{{[range_of](std::int64_t epoch) { return lazy::outline_of(*range_of(epoch)); },
                    !std::ranges::range<Source>},
                   [range_of](const Traversal& traversal) -> CursorPtr<T> {
                     return std::make_unique<RangeCursor<Range>>(range_of(traversal.epoch));
                   }};
}

/// What an adaptor's view has pulled from the stages before it.
struct Pulled {
  Origin origin;
  std::deque<BadRecord> faults;
};

/// An exception would leave a view's iterator in doubt, so bad records go around the view.
template <class T>
class Divert final : public Cursor<T> {
 public:
  Divert(CursorPtr<T> source, Pulled* pulled, bool ignores_errors)
      : source_(std::move(source)), pulled_(pulled), ignores_errors_(ignores_errors) {}

  std::optional<Item<T>> next() override {
    while (true) {
      try {
        std::optional<Item<T>> item = source_->next();
        if (item) pulled_->origin = item->origin;
        return item;
      } catch (const BadRecord& bad) {
        if (!ignores_errors_) throw;
        pulled_->faults.push_back(bad);
      }
    }
  }

 private:
  CursorPtr<T> source_;
  Pulled* pulled_;
  bool ignores_errors_;
};

template <class T>
using PassOver = std::ranges::subrange<Iterator<T>, std::default_sentinel_t>;

template <class T, class Adaptor>
using AdaptedView = std::invoke_result_t<const Adaptor&, PassOver<T>>;

template <class T, class Adaptor, class Made = ElementIn<AdaptedView<T, Adaptor>>>
class Adapt final : public Cursor<Made> {
  using View = AdaptedView<T, Adaptor>;

 public:
  Adapt(CursorPtr<T> source, const Traversal& traversal, const Adaptor& adaptor)
      : view_(adaptor(PassOver<T>(Iterator<T>(std::make_unique<Divert<T>>(
                                      std::move(source), &pulled_, traversal.ignores_errors)),
                                  std::default_sentinel))) {}

  std::optional<Item<Made>> next() override {
    if (!is_in_place_ && !has_ended_) move_on();
    is_in_place_ = true;
    if (!pulled_.faults.empty()) {
      const BadRecord first = pulled_.faults.front();
      pulled_.faults.pop_front();
      throw BadRecord(first);
    }
    if (has_ended_) return std::nullopt;
    is_in_place_ = false;
    return pulled_.origin.blame([&] { return Item<Made>{Made(**next_), pulled_.origin}; });
  }

 private:
  void move_on() {
    if (next_) {
      ++*next_;
    } else {
      next_ = std::make_unique<std::ranges::iterator_t<View>>(std::ranges::begin(view_));
    }
    has_ended_ = *next_ == std::ranges::end(view_);
  }

  Pulled pulled_;
  View view_;
  std::unique_ptr<std::ranges::iterator_t<View>> next_;
  bool is_in_place_ = false;
  bool has_ended_ = false;
};

}  // namespace tenon::detail::lazy
