// Datasets that make their items when they are read.
#pragma once

#include <tenon/data/lazy/batching.hpp>
#include <tenon/data/lazy/buffering.hpp>
#include <tenon/data/lazy/flattening.hpp>
#include <tenon/data/lazy/ignoring.hpp>
#include <tenon/data/lazy/ranges.hpp>
#include <tenon/data/lazy/selecting.hpp>

namespace tenon {

template <class T>
class Dataset;

struct MapOptions {
  /// With more than one, the function is called on several items at once. The order is kept.
  std::size_t threads = 1;
  /// For a function that takes a RecordRandom.
  std::uint64_t seed = 0;
};

struct ReorderOptions {
  std::uint64_t seed = 0;
  /// The most items to hold, of which a random one comes next. By default it holds all.
  std::optional<std::size_t> buffer{};
};

namespace detail::lazy {

struct Access {
  template <class T>
  static Dataset<T> make(Recipe<T> recipe) {
    return Dataset<T>(std::move(recipe));
  }
  template <class T>
  static const Recipe<T>& recipe(const Dataset<T>& dataset) {
    return *dataset.recipe_;
  }
};

template <class T>
inline constexpr bool is_dataset = false;
template <class T>
inline constexpr bool is_dataset<Dataset<T>> = true;

template <class T>
concept AnyPadField = is_pad_field<T>;

template <class... FunctionAndItem>
struct WrongMapFunction {
  static_assert(never<FunctionAndItem...>,
                "tenon: map needs a function that takes the dataset's item, and perhaps a "
                "RecordRandom& after it; it can't be mutable, and must return a value");
};

template <class Function, class T>
concept MapsItems = Mapper<Function, T> && !std::is_void_v<CallResult<Function, T>>;

template <class Source>
concept EpochFunction = requires(const Source& source) {
  { source(std::int64_t{}) } -> std::ranges::range;
};

}  // namespace detail::lazy

/// The items of a range, which it copies unless that is moved in, or of a function from an epoch's
/// number to a range.
template <class Source>
  requires std::ranges::range<Source> || detail::lazy::EpochFunction<Source>
auto dataset_from(Source source) {
  namespace lazy = detail::lazy;
  if constexpr (lazy::is_dataset<Source>) {
    return source;
  } else {
    return lazy::Access::make(lazy::recipe_of(std::move(source)));
  }
}

namespace detail::lazy {

struct RecipeOfRange {
  auto operator()(std::ranges::range auto range) const {
    return Access::recipe(tenon::dataset_from(std::move(range)));
  }
};

}  // namespace detail::lazy

/// A recipe for items of type `T`. Each member gives a new dataset, and reads nothing. As a range,
/// it has the items of epoch 0; `fit` asks it for each epoch in turn.
template <class T>
class Dataset : public std::ranges::view_base {
  using Recipe = detail::lazy::Recipe<T>;
  using Access = detail::lazy::Access;

 public:
  using value_type = T;

  /// It has no items.
  Dataset() : Dataset(detail::lazy::empty_recipe<T>()) {}

  /// Starts a new pass.
  detail::lazy::Iterator<T> begin() const { return detail::lazy::Iterator<T>(recipe_->open({})); }
  std::default_sentinel_t end() const { return {}; }

  /// The items of one epoch, whichever epoch is asked of the result.
  [[nodiscard]] Dataset operator()(std::int64_t epoch) const {
    return Dataset(detail::lazy::fixed_at(*recipe_, epoch));
  }

  /// The number of items, if it is known without reading them.
  std::optional<std::size_t> known_size() const { return lineage().outline(0).size; }

  /// Reads all of epoch 0.
  std::vector<T> to_vector() const {
    std::vector<T> items;
    for (T& item : *this) items.push_back(std::move(item));
    return items;
  }

  /// Lets a resumed epoch see that it would not go on as it began.
  std::string order() const { return lineage().outline(0).order; }

  /// The distinct records that any `ignore_errors` of this dataset has passed over so far.
  std::vector<RecordFault> skipped() const {
    std::vector<RecordFault> all;
    for (const auto& log : lineage().skip_logs) {
      for (RecordFault& fault : log->faults()) all.push_back(std::move(fault));
    }
    return all;
  }

  /// `function(item)` or `function(item, RecordRandom&)` for each item. What it throws makes the
  /// record bad.
  template <class Function>
  [[nodiscard]] auto map(Function function, const MapOptions& options = {}) const {
    namespace lazy = detail::lazy;
    if constexpr (lazy::MapsItems<Function, T>) {
      detail::check_count("the number of threads", options.threads);
      lazy::Lineage next = lineage();
      if constexpr (lazy::TakesRandom<Function, T>) {
        next = next.then(detail::join("varied with seed ", options.seed), std::identity());
        next.varies_by_epoch = true;
        next.salt = detail::random_bits(next.salt, 0, 0);
      }
      return Access::make(lazy::staged<lazy::Map<T, Function>>(
          *recipe_, next, std::make_shared<const Function>(std::move(function)),
          options.seed ^ next.salt, options.threads));
    } else {
      detail::report(lazy::WrongMapFunction<Function, T>{});
      return *this;
    }
  }

  /// The items of each range or dataset that `function` gives, in turn.
  template <detail::lazy::MapsItems<T> Function>
  [[nodiscard]] auto flat_map(Function function, const MapOptions& options = {}) const {
    namespace lazy = detail::lazy;
    using Given = typename lazy::KeptResult<lazy::CallResult<Function, T>>::type;
    const auto parts =
        map(lazy::MakePart<T, Function, lazy::RecipeOfRange>{std::move(function), {}}, options);
    const auto& recipe = Access::recipe(parts);
    return Access::make(lazy::staged<lazy::Flatten<lazy::ElementIn<Given>>>(
        recipe, recipe.lineage.then("flattened", {})));
  }

  template <std::predicate<const T&> Test>
  [[nodiscard]] Dataset filter(Test test) const {
    return Dataset(detail::lazy::staged<detail::lazy::Filter<T, Test>>(
        *recipe_, lineage().then("filtered", {}), std::make_shared<const Test>(std::move(test))));
  }

  /// Another order in each epoch.
  [[nodiscard]] Dataset shuffle(const ReorderOptions& options = {}) const {
    detail::check_count("the buffer of shuffle", options.buffer.value_or(1));
    const std::string within = options.buffer ? detail::join(" within ", *options.buffer) : "";
    auto next = lineage().then(detail::join("shuffled", within, " with seed ", options.seed),
                               std::identity());
    next.varies_by_epoch = true;
    return Dataset(detail::lazy::staged<detail::lazy::Shuffle<T>>(
        *recipe_, std::move(next), options.seed, options.buffer.value_or(~std::size_t{0})));
  }

  [[nodiscard]] Dataset take(std::size_t count) const {
    return slice({.end = count}, detail::join("the first ", count));
  }

  [[nodiscard]] Dataset drop(std::size_t count) const {
    return slice({.first = count}, detail::join("after the first ", count));
  }

  /// Every `count`th item, from the one at `index` on.
  [[nodiscard]] Dataset shard(std::size_t count, std::size_t index) const {
    detail::check_shard(count, index);
    return slice({index, count}, detail::join("shard ", index, " of ", count), index);
  }

  /// Stacks each field of a record, or the items themselves, along a new first axis.
  [[nodiscard]] auto batch(std::size_t size, BatchOptions options = {}) const {
    return in_batches(detail::lazy::Collate<T>(), size, options);
  }

  /// Vectors of items, for a `map` that makes batches in its own way.
  [[nodiscard]] auto group(std::size_t size, BatchOptions options = {}) const {
    return in_batches(detail::lazy::Gather<T>(), size, options);
  }

  /// As `batch`, but each `pad_field` is padded to its longest item in the batch.
  template <detail::lazy::AnyPadField First, detail::lazy::AnyPadField... Rest>
  [[nodiscard]] auto padded_batch(std::size_t size, BatchOptions options, const First& first,
                                  const Rest&... rest) const {
    return in_batches(collate(first, rest...), size, options);
  }
  template <detail::lazy::AnyPadField First, detail::lazy::AnyPadField... Rest>
  [[nodiscard]] auto padded_batch(std::size_t size, const First& first, const Rest&... rest) const {
    return padded_batch(size, BatchOptions{}, first, rest...);
  }

  /// As `padded_batch`, but the items of a batch have similar lengths in the first `pad_field`.
  template <detail::lazy::AnyPadField First, detail::lazy::AnyPadField... Rest>
  [[nodiscard]] auto bucketed_batch(std::size_t size, const BucketOptions& options,
                                    const First& first, const Rest&... rest) const {
    auto join = collate(first, rest...);
    if constexpr (detail::lazy::has_sequence<T, First::key>() &&
                  (detail::lazy::has_sequence<T, Rest::key>() && ...)) {
      detail::check_count("the pool of batches", options.pool);
      auto next =
          detail::lazy::in_batches(lineage(), size, options.drop_last)
              .then(detail::join("from pools of ", options.pool, " with seed ", options.seed),
                    std::identity());
      next.varies_by_epoch = true;
      return Access::make(detail::lazy::staged<detail::lazy::Bucket<T, decltype(join), First>>(
          *recipe_, std::move(next), std::move(join), size, options));
    } else {
      return batch(size);
    }
  }
  template <detail::lazy::AnyPadField First, detail::lazy::AnyPadField... Rest>
  [[nodiscard]] auto bucketed_batch(std::size_t size, const First& first,
                                    const Rest&... rest) const {
    return bucketed_batch(size, BucketOptions{}, first, rest...);
  }

  /// Keeps the items of the first whole pass in memory, for all later ones.
  [[nodiscard]] Dataset cache() const { return Dataset(detail::lazy::cached(*recipe_)); }

  /// Has another thread make up to `count` items ahead.
  [[nodiscard]] Dataset prefetch(std::size_t count = 2) const {
    detail::check_count("the number of items to prefetch", count);
    return Dataset(detail::lazy::staged<detail::lazy::Prefetch<T>>(*recipe_, lineage(), count));
  }

  /// Passes over the bad records of all stages before it. A batch is filled up with good ones.
  [[nodiscard]] Dataset ignore_errors(IgnoreOptions options = {}) const {
    return Dataset(detail::lazy::ignoring(*recipe_, std::move(options)));
  }

 private:
  friend Access;

  explicit Dataset(Recipe recipe) : recipe_(std::make_shared<const Recipe>(std::move(recipe))) {}

  const detail::lazy::Lineage& lineage() const { return recipe_->lineage; }

  Dataset slice(const detail::lazy::Positions& positions, std::string words,
                std::uint64_t salt = 0) const {
    auto next = lineage().then(std::move(words),
                               [=](std::size_t size) { return positions.count_among(size); });
    next.salt += salt;
    return Dataset(
        detail::lazy::staged<detail::lazy::Slice<T>>(*recipe_, std::move(next), positions));
  }

  template <class... Pads>
  static auto collate(const Pads&... pads) {
    namespace lazy = detail::lazy;
    if constexpr ((lazy::has_sequence<T, Pads::key>() && ...)) {
      return lazy::Collate<T, Pads...>(pads...);
    } else {
      (detail::report(std::conditional_t<lazy::has_sequence<T, Pads::key>(), int,
                                         lazy::NoSequenceToPad<detail::ShownKey<Pads::key>>>{}),
       ...);
      return lazy::Collate<T>();
    }
  }

  template <class Join>
  auto in_batches(Join join, std::size_t size, BatchOptions options) const {
    return Access::make(detail::lazy::staged<detail::lazy::Batch<T, Join>>(
        *recipe_, detail::lazy::in_batches(lineage(), size, options.drop_last), std::move(join),
        size, options.drop_last));
  }

  std::shared_ptr<const Recipe> recipe_;
};

/// Applies a range adaptor, such as std::views::transform(f), to each epoch. A plain view would
/// repeat the first.
template <class T, std::invocable<detail::lazy::PassOver<T>> Adaptor>
  requires std::ranges::view<detail::lazy::AdaptedView<T, Adaptor>>
// NOLINTNEXTLINE(performance-unnecessary-value-param): a reference would lose to std's operator.
[[nodiscard]] auto operator|(Dataset<T> dataset, Adaptor adaptor) {
  namespace lazy = detail::lazy;
  const lazy::Recipe<T>& recipe = lazy::Access::recipe(dataset);
  return lazy::Access::make(lazy::staged<lazy::Adapt<T, Adaptor>>(
      recipe, recipe.lineage.then("through a view", {}), std::move(adaptor)));
}

}  // namespace tenon

/// An iterator owns all that it needs.
template <class T>
inline constexpr bool std::ranges::enable_borrowed_range<tenon::Dataset<T>> = true;
