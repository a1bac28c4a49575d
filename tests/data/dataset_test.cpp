#include <doctest/doctest.h>

#include <set>
#include <support/reference.hpp>
#include <tenon/data/dataset.hpp>

namespace {

using namespace tenon;
using Ids = std::vector<int>;

/// Item N has the id N and the row [N, -N].
auto numbered(std::size_t count) {
  Ids ids(count);
  std::iota(ids.begin(), ids.end(), 0);
  auto rows = xt::xtensor<float, 2, xt::layout_type::column_major>::from_shape({count, 2});
  for (std::size_t i = 0; i < count; ++i) rows(i, 1) = -(rows(i, 0) = static_cast<float>(i));
  return dataset(feed<"row">(rows), feed<"id">(std::move(ids)));
}

Ids ids_in(const auto& batches) {
  Ids all;
  for (const auto& each : batches) {
    for (std::size_t i = 0; i < get<"id">(each).size(); ++i) {
      all.push_back(get<"id">(each)(i));
      CHECK(get<"row">(each)(i, 1) == static_cast<float>(-all.back()));
    }
  }
  return all;
}

TEST_CASE("batches keep rows together, and end with a smaller one") {
  const auto batches = numbered(5).batches(2);
  static_assert(std::ranges::forward_range<decltype(batches)>);
  CHECK(batches.size() == 3);
  CHECK(ids_in(batches) == Ids{0, 1, 2, 3, 4});
  CHECK_CLOSE(get<"row">(batches[2]), support::Array{{4, -4}});
  CHECK(ids_in(numbered(5).batches(2, {.drop_last = true})) == Ids{0, 1, 2, 3});
  CHECK(numbered(5).batches(9).size() == 1);
  CHECK(numbered(0).batches(2).size() == 0);
}

TEST_CASE("each epoch has its own order, which the seed fixes") {
  const auto batches = numbered(20).shuffled_batches(3, {.seed = 1});
  static_assert(!std::ranges::range<decltype(batches)>);
  const Ids first = ids_in(batches(0));
  CHECK(std::set(first.begin(), first.end()).size() == 20);
  CHECK(first != ids_in(batches(1)));
  CHECK(first == ids_in(numbered(20).shuffled_batches(7, {.seed = 1})(0)));
  CHECK(first != ids_in(numbered(20).shuffled_batches(3, {.seed = 2})(0)));
}

TEST_CASE("a split has every item once") {
  const auto [most, rest] = numbered(20).split(0.25, {.seed = 1});
  Ids all = ids_in(most.batches(4));
  const Ids held_out = ids_in(rest.batches(4));
  CHECK(held_out.size() == 5);
  CHECK(held_out != ids_in(numbered(20).split(0.25, {.seed = 2}).second.batches(4)));
  all.insert(all.end(), held_out.begin(), held_out.end());
  std::sort(all.begin(), all.end());
  CHECK(all == ids_in(numbered(20).batches(4)));
  CHECK(ids_in(numbered(10).split(0.2, {.shuffle = false}).second.batches(4)) == Ids{8, 9});
}

TEST_CASE("wrong data and sizes are refused") {
  CHECK_ERROR("'a' has 6 items, but 'b' has 3", dataset(feed<"a">(Ids(6)), feed<"b">(Ids(3))));
  CHECK_ERROR("'a' has no axis", dataset(feed<"a">(xt::xarray<float>(1))));
  CHECK_ERROR("batch size is 0", numbered(4).batches(0));
  CHECK_ERROR("batch size is -1", numbered(4).shuffled_batches(~std::size_t{0}));
  CHECK_ERROR("between 0 and 1", numbered(4).split(20));
  CHECK_ERROR("leaves one part empty", numbered(4).split(0.01));
  CHECK_ERROR("no batch 2 among 2", numbered(4).batches(2)[2]);
}

TEST_CASE("a record owns its fields") {
  xt::xtensor<float, 1> array{1, 2};
  const auto kept = record(feed<"same">(array), feed<"adapted">(xt::adapt(array.storage())),
                           feed<"lazy">(array * 2.0F), feed<"number">(3));
  array.fill(0);
  CHECK_CLOSE(get<"same">(kept), support::Array{1, 2});
  CHECK_CLOSE(get<"adapted">(kept), support::Array{1, 2});
  CHECK_CLOSE(get<"lazy">(kept), support::Array{2, 4});
  CHECK(get<"number">(kept) == 3);
}

TEST_CASE("each stream goes on where it ended in the batch before") {
  const xt::xarray<int> pairs{{0, 0}, {1, -1}, {2, -2}, {3, -3}, {4, -4}, {5, -5}, {6, -6}};
  const auto all = dataset(feed<"id">(std::vector{0, 1, 2, 3, 4, 5, 6}), feed<"pair">(pairs));
  const auto batches = all.stream_batches(2, 2);
  REQUIRE(batches.size() == 2);
  CHECK(get<"id">(batches[0]) == xt::xtensor<int, 2>{{0, 3}, {1, 4}});
  CHECK(get<"pair">(batches[1]) == xt::xarray<int>{{{2, -2}, {5, -5}}});
  CHECK_ERROR("7 items are too few for 8 streams", all.stream_batches(8, 1));
  CHECK_ERROR("the number of steps is 0", all.stream_batches(1, 0));
}

}  // namespace
