#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <numeric>
#include <tenon/data/shuffle.hpp>
#include <vector>

using tenon::shuffled_indices;

TEST_CASE("shuffled_indices holds each index once") {
  for (const std::size_t count : {0U, 1U, 2U, 1000U}) {
    std::vector<std::size_t> expected(count);
    std::iota(expected.begin(), expected.end(), std::size_t{0});
    auto order = shuffled_indices(count, {.seed = 3});
    std::ranges::sort(order);
    CHECK(order == expected);
  }
}

TEST_CASE("the order depends on the seed and the epoch, and on nothing else") {
  const auto order = shuffled_indices(100, {.seed = 1, .epoch = 2});
  CHECK(order != shuffled_indices(100, {.seed = 2, .epoch = 2}));
  CHECK(order != shuffled_indices(100, {.seed = 1, .epoch = 3}));
  CHECK(order != shuffled_indices(100, {.seed = 2, .epoch = 1}));
  CHECK(order == shuffled_indices(100, {.seed = 1, .epoch = 2}));
}

TEST_CASE("all 24 orders of four items are equally likely") {
  constexpr std::uint64_t draws_per_order = 1000;
  std::map<std::vector<std::size_t>, int> counts;
  for (std::uint64_t epoch = 0; epoch < 24 * draws_per_order; ++epoch) {
    ++counts[shuffled_indices(4, {.seed = 1, .epoch = epoch})];
  }
  REQUIRE(counts.size() == 24);

  double chi_squared = 0;
  for (const auto& [order, count] : counts) {
    const double excess = count - double{draws_per_order};
    chi_squared += excess * excess / draws_per_order;
  }
  CHECK(chi_squared < 49.7);  // The 99.9th percentile at 23 degrees of freedom.
}

TEST_CASE("uniform_below draws again rather than favour low numbers") {
  // 2^64 mod 10 is 6, so 0 to 5 are the draws to pass over.
  const std::array<std::uint64_t, 3> bits{0, 5, 6};
  std::size_t drawn = 0;
  CHECK(tenon::detail::uniform_below(10, [&] { return bits.at(drawn++); }) == 6);
}
