#include <doctest/doctest.h>

#include <set>
#include <support/reference.hpp>
#include <tenon/data/dataset.hpp>

namespace {

using namespace tenon;
using support::Array;
using support::Sizes;
using Rows = std::vector<std::vector<int>>;

TEST_CASE("flat sequences are padded at the end") {
  const Rows rows{{1, 2, 3}, {}, {4}};
  const auto [values, lengths] = pad_sequences(rows, {.value = -1});
  CHECK_CLOSE(values, Array{{1, 2, 3}, {-1, -1, -1}, {4, -1, -1}});
  CHECK_CLOSE(lengths, Array{3, 0, 1});
  CHECK(pad_sequences(rows, {.length = 5}).values.shape()[1] == 5);
  CHECK(pad_sequences(rows, {.multiple_of = 2}).values.shape()[1] == 4);
  CHECK(pad_sequences(Rows{}).values.size() == 0);
  CHECK_ERROR("sequence 0 has the length 3, so it can't be padded to 2",
              pad_sequences(rows, {.length = 2}));
  CHECK_ERROR("multiple of 0", pad_sequences(rows, {.multiple_of = 0}));
}

TEST_CASE("arrays are padded along their first axis") {
  using Frames = xt::xtensor<float, 2>;
  const std::vector<Frames> sounds{Frames{{1, 2}}, Frames{{3, 4}, {5, 6}}};
  CHECK_CLOSE(pad_sequences(sounds, {.value = 9}).values,
              Array{{{1, 2}, {9, 9}}, {{3, 4}, {5, 6}}});
  CHECK(pad_sequences(std::vector<Frames>{}).values.size() == 0);
  CHECK_CLOSE(pad_sequences(std::vector{Array{1, 2}, Array{3}}).values, Array{{1, 2}, {3, 0}});
  CHECK_ERROR("sequence 1 is [length, 3], but sequence 0 is [length, 2]",
              pad_sequences(std::vector{Frames{{1, 2}}, Frames{{1, 2, 3}}}));
  CHECK_ERROR("sequence 0 has no axis", pad_sequences(std::vector<Array>{Array(1.0)}));
}

TEST_CASE("buckets hold each item once, and only the last is smaller") {
  for (const std::size_t count : Sizes{0, 1, 4, 23, 24, 25}) {
    for (const std::size_t pool : Sizes{1, 2, 3, 50}) {
      const Sizes lengths = shuffled_indices(count, {.seed = 5});
      Sizes seen;
      for (const Sizes& items : bucketed_indices(lengths, 4, {.pool = pool})) {
        CHECK(items.size() == std::min<std::size_t>(4, count - seen.size()));
        seen.insert(seen.end(), items.begin(), items.end());
      }
      CHECK(std::ranges::is_permutation(seen, lengths));
    }
  }
  CHECK_ERROR("batch size is 0", bucketed_indices(Sizes{1}, 0, {}));
  CHECK_ERROR("pool of batches is 0", bucketed_indices(Sizes{1}, 1, {.pool = 0}));
  CHECK_ERROR("item 1 has the negative length -2", bucketed_indices(std::vector{1, -2}, 1, {}));
}

TEST_CASE("buckets have similar lengths, in an order that the seed and the epoch give") {
  const Sizes lengths = shuffled_indices(1003, {.seed = 5});
  const auto batches = bucketed_indices(lengths, 8, {.seed = 1, .epoch = 2});
  std::size_t padding = 0;
  std::size_t rises = 0;
  for (std::size_t before = 0; const Sizes& items : batches) {
    std::size_t longest = 0;
    for (const std::size_t item : items) longest = std::max(longest, lengths[item]);
    for (const std::size_t item : items) padding += longest - lengths[item];
    rises += std::exchange(before, longest) < longest ? 1U : 0U;
  }
  CHECK(padding < 20 * lengths.size());  // A plain shuffle adds about 390 to each.
  CHECK((rises > 45 && rises < 80));
  CHECK(batches == bucketed_indices(lengths, 8, {.seed = 1, .epoch = 2}));
  CHECK(batches != bucketed_indices(lengths, 8, {.seed = 1, .epoch = 3}));
  CHECK(batches != bucketed_indices(lengths, 8, {.seed = 2, .epoch = 2}));

  std::set<std::size_t> left_over;
  for (std::uint64_t epoch = 0; epoch < 30; ++epoch)
    left_over.insert(bucketed_indices(Sizes{1, 2, 3, 4, 5}, 2, {.epoch = epoch}).back()[0]);
  CHECK(left_over.size() > 2);
}

TEST_CASE("a dataset pads each batch by itself") {
  Rows rows;
  std::vector<int> labels;
  for (const std::size_t length : shuffled_indices(14, {})) {
    labels.push_back(static_cast<int>(length));
    rows.emplace_back(length, labels.back());
  }
  const auto all = dataset(feed<"ids">(padded<"length">(rows, {.value = -1})),
                           feed<"label">(labels), feed<"again">(padded(rows)));
  const auto part = all.split(0.2).first;
  std::set<int> expected;
  for (const auto& each : part.batches(1)) expected.insert(get<"label">(each)(0));

  std::set<int> seen;
  for (const auto& each : part.bucketed_batches<"ids">(3)(0)) {
    const auto& ids = get<"ids">(each);
    const auto& length = get<"length">(each);
    CHECK_CLOSE(length, get<"label">(each));
    CHECK(std::ranges::is_sorted(length.storage()));
    CHECK(std::cmp_equal(ids.shape()[1], length.storage().back()));
    CHECK(get<"again">(each).shape() == ids.shape());
    for (std::size_t item = 0; item < length.size(); ++item) {
      seen.insert(length(item));
      for (std::size_t step = 0; step < ids.shape()[1]; ++step)
        CHECK(ids(item, step) == (std::cmp_less(step, length(item)) ? length(item) : -1));
    }
  }
  CHECK(seen == expected);
  CHECK(part.bucketed_batches<"ids">(3, {.drop_last = true})(0).size() == 3);
  CHECK_ERROR("pool of batches is 0", part.bucketed_batches<"ids">(3, {.pool = 0}));
  CHECK_ERROR("'ids' has 14 items, but 'label' has 1",
              dataset(feed<"ids">(padded(rows)), feed<"label">(std::vector{1})));
}

}  // namespace
