// A lazy dataset is a recipe, from which each pass over it makes a chain of cursors.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <tenon/data/bad_record.hpp>
#include <tenon/data/lazy/tally.hpp>
#include <vector>

namespace tenon::detail::lazy {

template <class T>
struct Item {
  T value;
  Origin origin;
};

/// A call that throws BadRecord leaves the cursor at the record after the bad one, with nothing
/// else lost. That is what lets `ignore_errors` stand anywhere. Any other exception ends the pass.
template <class T>
class Cursor {
 public:
  Cursor() = default;
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;
  virtual ~Cursor() = default;

  /// Empty at the end, however often it is called there.
  virtual std::optional<Item<T>> next() = 0;
  /// Passes over an item, without making it if that can be avoided. False at the end.
  virtual bool skip() { return next().has_value(); }
};

template <class T>
using CursorPtr = std::unique_ptr<Cursor<T>>;

/// What a stage is told of the pass that it serves.
struct Traversal {
  std::int64_t epoch = 0;
  /// A later stage drops bad records, so an item has no position until it is known to be good.
  bool ignores_errors = false;
  /// The tally of that stage. The parts of a flat_map have none, and are counted after it.
  Tally* tally = nullptr;

  Traversal at_epoch(std::int64_t other) const { return {other, ignores_errors, tally}; }
};

template <class T>
class Counted final : public Cursor<T> {
 public:
  Counted(CursorPtr<T> source, Tally& tally)
      : source_(std::move(source)), link_(tally.add_link()) {}

  std::optional<Item<T>> next() override try {
    std::optional<Item<T>> item = source_->next();
    if (item) link_.good += item->origin.records;
    return item;
  } catch (BadRecord& bad) {
    link_.bad += Origin::count_once(bad);
    throw;
  }

 private:
  CursorPtr<T> source_;
  Tally::Link& link_;
};

template <class T>
CursorPtr<T> counted(CursorPtr<T> cursor, const Traversal& traversal) {
  if (traversal.tally == nullptr) return cursor;
  return std::make_unique<Counted<T>>(std::move(cursor), *traversal.tally);
}

/// What is known of an epoch without reading it.
struct Outline {
  std::optional<std::size_t> size;
  /// Words for all that decides the items' order. It has no path and no number of threads.
  std::string order;
};

class SkipLog;

/// The part of a recipe that doesn't depend on the items' type.
struct Lineage {
  std::function<Outline(std::int64_t epoch)> outline;
  bool varies_by_epoch = false;
  /// Keeps apart the random numbers of two maps, or of two shards, that have one seed.
  std::uint64_t salt = 0;
  std::vector<std::shared_ptr<SkipLog>> skip_logs{};

  using Resize = std::function<std::optional<std::size_t>(std::size_t)>;

  /// After one more stage, which `resize` gives the size of if there is one.
  Lineage then(std::string words, Resize resize) const {
    Lineage longer = *this;
    longer.outline = [before = outline, words = std::move(words),
                      resize = std::move(resize)](std::int64_t epoch) {
      const Outline old = before(epoch);
      return Outline{old.size && resize ? resize(*old.size) : std::nullopt,
                     join(old.order, ", ", words)};
    };
    return longer;
  }
};

template <class T>
struct Recipe {
  Lineage lineage;
  std::function<CursorPtr<T>(const Traversal&)> open;
};

template <class T>
Recipe<T> empty_recipe() {
  struct Nothing final : Cursor<T> {
    std::optional<Item<T>> next() override { return std::nullopt; }
  };
  return {{[](std::int64_t) { return Outline{0, "no records"}; }},
          [](const Traversal&) { return std::make_unique<Nothing>(); }};
}

/// Every pass has the items of this epoch.
template <class T>
Recipe<T> fixed_at(const Recipe<T>& source, std::int64_t epoch) {
  Recipe<T> fixed{source.lineage, [open = source.open, epoch](const Traversal& asked) {
                    return open(asked.at_epoch(epoch));
                  }};
  fixed.lineage.outline = [old = source.lineage.outline, epoch](std::int64_t) {
    return old(epoch);
  };
  fixed.lineage.varies_by_epoch = false;
  return fixed;
}

/// A recipe whose cursor is `Stage(cursor of source, traversal, settings...)`.
template <class Stage, class T, class... Settings>
auto staged(const Recipe<T>& source, Lineage lineage, Settings... settings) {
  using Made = decltype(std::declval<Stage&>().next()->value);
  return Recipe<Made>{std::move(lineage), [open = source.open, ... settings = std::move(settings)](
                                              const Traversal& traversal) {
                        return CursorPtr<Made>(std::make_unique<Stage>(
                            lazy::counted(open(traversal), traversal), traversal, settings...));
                      }};
}

}  // namespace tenon::detail::lazy
