#include <doctest/doctest.h>

#include "ranks.hpp"

namespace {

using namespace tenon;
using support::on_each_rank;

TEST_CASE("a process alone is a group of one, whose collectives change nothing") {
  const Group alone;
  CHECK(alone.size() == 1);
  CHECK(alone.sum(2.5) == 2.5);
  CHECK(alone.broadcast(std::string("a")) == "a");
  CHECK(alone.gather("a") == std::vector<std::string>{"a"});
  CHECK(alone.share_of(7).size() == 7);
  CHECK(alone.together([] { return 3; }) == 3);
}

TEST_CASE("ranks sum, broadcast, gather and divide") {
  on_each_rank([](const Group& group) {
    const int ranks = group.size();
    CHECK(group.sum(group.rank() + 1) == ranks * (ranks + 1) / 2);
    std::vector<float> numbers{1, static_cast<float>(group.rank())};
    group.sum(std::span(numbers));
    CHECK(numbers == std::vector<float>{static_cast<float>(ranks), ranks == 2 ? 1.0F : 3.0F});
    CHECK(group.broadcast(group.rank() + 0.5) == 0.5);
    CHECK(group.broadcast(std::string(group.rank() == 0 ? "first" : "a longer one")) == "first");
    const auto all = group.gather(std::string(static_cast<std::size_t>(8 * group.rank()), 'x'));
    CHECK(all.front().empty());
    CHECK(all.back() == std::string(static_cast<std::size_t>(8 * (ranks - 1)), 'x'));

    const Share share = group.share_of(4);
    const std::vector<std::string> expected = ranks == 2
                                                  ? std::vector<std::string>{"0-2", "2-4"}
                                                  : std::vector<std::string>{"0-2", "2-3", "3-4"};
    CHECK(group.gather(detail::join(share.first, "-", share.end)) == expected);
  });
}

TEST_CASE("large sums can be under way at once") {
  on_each_rank([](const Group& group) {
    detail::Roster& roster = *detail::GroupAccess::roster(group);
    std::vector<std::vector<int>> lists;
    for (const std::size_t length : {20'001U, 3U, 70'000U}) {
      std::vector<int>& list = lists.emplace_back(length);
      std::iota(list.begin(), list.end(), group.rank());
      roster.start_sum(reinterpret_cast<std::byte*>(list.data()), length, ElementType::int32);
      roster.poll();
    }
    roster.wait();
    for (const std::vector<int>& list : lists) {
      const int ranks = group.size();
      std::vector<int> expected(list.size());
      std::ranges::generate(
          expected, [&, at = 0]() mutable { return ranks * at++ + ranks * (ranks - 1) / 2; });
      CHECK((list == expected));
    }
  });
}

TEST_CASE("calls that don't match throw on all ranks, which can then go on") {
  on_each_rank([](const Group& group) {
    CHECK_ERROR("rank 0 is at a barrier, but rank 1 is at a gather",
                group.rank() == 1 ? (void)group.gather("") : group.barrier());
    std::vector<double> numbers(group.rank() == 0 ? 2 : 3);
    CHECK_ERROR("of length 2, but rank 1 is at a sum of double numbers, of length 3",
                group.sum(std::span(numbers)));
    CHECK(group.sum(1) == group.size());
  });
}

TEST_CASE("work that throws on one rank throws on all, wherever they are in it") {
  on_each_rank([](const Group& group) {
    for (const bool others_wait_inside : {false, true}) {
      std::string message;
      try {
        group.together([&] {
          group.together([&] {
            if (group.rank() == 1) throw std::logic_error("no luck");
            if (others_wait_inside) group.barrier();
          });
        });
      } catch (const std::exception& error) {
        message = error.what();
      }
      CHECK(message == (group.rank() == 1 ? "no luck" : "tenon: rank 1 failed: no luck"));
    }
    CHECK(group.sum(1) == group.size());
  });
}

TEST_CASE("ranks stay in step if only some catch an error, or only some begin the work") {
  on_each_rank([](const Group& group) {
    const auto fails = [&] {
      group.together([&] {
        if (group.rank() == 1) detail::fail("no luck");
      });
    };
    for (const int catcher : {0, 1}) {
      CHECK_ERROR("no luck", group.together([&] {
        group.rank() == catcher ? (void)support::error_of(fails) : fails();
      }));
      CHECK(group.sum(1) == group.size());
    }
    CHECK_ERROR("out of step", group.rank() == 0 ? group.together([&] { (void)group.gather(""); })
                                                 : group.barrier());
    CHECK_ERROR("rank 0 is at the end of its work",
                group.rank() == 0 ? group.together([] {}) : group.barrier());
    CHECK(group.sum(1) == group.size());
  });
}

TEST_CASE("nobody waits for a rank that has ended") {
  const auto failures = support::on_ranks(3, [](const Group& group) {
    if (group.rank() != 2) group.barrier();
  });
  CHECK(failures[0].find("rank 0 is at a barrier, but rank 2 has ended") != std::string::npos);
  CHECK(failures[1] == failures[0]);
  CHECK(failures[2].empty());
}

}  // namespace
