#include <doctest/doctest.h>

#include <atomic>
#include <latch>
#include <map>
#include <set>
#include <support/reference.hpp>
#include <tenon/data.hpp>

namespace {

using namespace tenon;
using Ints = std::vector<int>;
using Numbers = Dataset<int>;

Numbers upto(int count) { return dataset_from(std::views::iota(0, count)); }

Ints sorted(Ints values) {
  std::ranges::sort(values);
  return values;
}

int refuse_threes(int number) {
  if (number % 3 == 0) throw std::runtime_error("a multiple of three");
  return number;
}

const IgnoreOptions quietly{.log = [](const RecordFault&) {}};

Ints sizes_of(const Dataset<Ints>& groups) {
  return groups.map([](const Ints& group) { return static_cast<int>(group.size()); }).to_vector();
}

Numbers ungrouped(const Dataset<Ints>& groups) { return groups.flat_map(std::identity()); }

/// Item N has N steps, which all hold N.
auto sentences(int count) {
  return upto(count).map([](int id) {
    return record(feed<"words">(Ints(static_cast<std::size_t>(id), id)), feed<"id">(id),
                  feed<"name">(std::to_string(id)));
  });
}

static_assert(std::ranges::input_range<const Numbers> && std::ranges::view<Numbers>);

}  // namespace

TEST_CASE("a lazy dataset makes only the items that are read") {
  int calls = 0;
  const Numbers squares =
      dataset_from(std::views::iota(0)).map([&](int x) { return ++calls, x * x; });
  const Numbers some = squares.drop(3).take(3);
  CHECK(calls == 0);
  CHECK(some.to_vector() == Ints{9, 16, 25});
  CHECK(calls == 3);
  CHECK(squares.filter([](int x) { return x % 2 == 1; }).take(2).to_vector() == Ints{1, 9});
  CHECK(squares.shuffle({.buffer = 10}).group(4).prefetch().begin()->size() == 4);
  CHECK(Numbers().to_vector().empty());
  CHECK_ERROR("past its end", *Numbers().begin());
}

TEST_CASE("a lazy dataset knows its size unless it depends on the items") {
  CHECK(upto(10).shuffle().shard(3, 1).known_size() == 3);
  CHECK(upto(10).drop(3).take(20).group(3).known_size() == 3);
  CHECK(upto(10).group(3, {.drop_last = true}).prefetch().known_size() == 3);
  CHECK(upto(2).drop(3).known_size() == 0);
  CHECK(!upto(10).ignore_errors().known_size());
  CHECK(!dataset_from(std::views::iota(0)).known_size());
}

TEST_CASE("a shuffle depends on seed and epoch alone, and has each item once") {
  for (const auto buffer : {std::optional<std::size_t>(), std::optional<std::size_t>(8)}) {
    const Numbers mixed = upto(50).shuffle({.seed = 1, .buffer = buffer});
    CHECK(sorted(mixed(3).to_vector()) == upto(50).to_vector());
    CHECK(mixed(3).to_vector() == mixed(3)(4).to_vector());
    CHECK(mixed.to_vector() == mixed(0).to_vector());
    CHECK(mixed(3).to_vector() != mixed(4).to_vector());
    CHECK(mixed.to_vector() != upto(50).shuffle({.seed = 2, .buffer = buffer}).to_vector());
  }
  for (int position = 0; const int item : upto(50).shuffle({.buffer = 8}))
    CHECK(item < 8 + position++);

  std::map<Ints, int> orders;
  for (int epoch = 0; epoch < 600; ++epoch) ++orders[upto(3).shuffle()(epoch).to_vector()];
  CHECK(orders.size() == 6);
  for (const auto& each : orders) CHECK(std::abs(each.second - 100) < 35);
}

TEST_CASE("a parallel map runs at once, and keeps the order and the random numbers") {
  std::latch all_in(3);
  const auto meet = [&](int x) { return all_in.arrive_and_wait(), x; };
  CHECK(upto(3).map(meet, {.threads = 3}).to_vector() == Ints{0, 1, 2});

  const auto noisy = [](int x, RecordRandom& random) {
    return x * 1000 + static_cast<int>(random.below(1000));
  };
  const Numbers alone = upto(100).map(noisy, {.seed = 5});
  const Numbers together = upto(100).map(noisy, {.threads = 4, .seed = 5});
  CHECK(together(2).to_vector() == alone(2).to_vector());
  CHECK(together.drop(37).prefetch(3).to_vector() == alone.drop(37).to_vector());
  CHECK(alone.drop(99).to_vector()[0] == alone.to_vector()[99]);
  CHECK(alone(2).to_vector() != alone(3).to_vector());
  CHECK(alone.to_vector() != upto(100).map(noisy, {.seed = 6}).to_vector());
}

TEST_CASE("two random maps, and two shards, draw different numbers from one seed") {
  const auto draw = [](int, RecordRandom& random) {
    return static_cast<int>(random.below(1U << 30U));
  };
  CHECK(upto(4).map(draw).to_vector() != upto(4).map(draw).map(draw).to_vector());
  CHECK(upto(4).shard(2, 0).map(draw).to_vector() != upto(4).shard(2, 1).map(draw).to_vector());
}

TEST_CASE("a bad record is an error that names its place, in its turn") {
  for (const std::size_t threads : {1U, 3U}) {
    const Numbers checked = upto(9).drop(1).map(refuse_threes, {.threads = threads}).prefetch();
    Ints seen;
    CHECK_ERROR("tenon: record 4: a multiple of three",
                std::ranges::copy(checked, std::back_inserter(seen)));
    CHECK(seen == Ints{1, 2});
  }
  const auto files = dataset_from(std::vector<std::filesystem::path>{"no.idx"});
  const auto read =
      files.map([](const std::filesystem::path& path) { return read_idx<float, 1>(path).size(); });
  CHECK(support::error_of([&] { read.to_vector(); }) ==
        "tenon: 'no.idx': No such file or directory");
}

TEST_CASE("ignore_errors drops only the bad records, wherever it stands") {
  const std::vector<std::function<Numbers(const Numbers&)>> stages{
      [](const Numbers& data) { return data.map([](int x) { return x + 100; }, {.threads = 2}); },
      [](const Numbers& data) { return data.shuffle({.buffer = 4}); },
      [](const Numbers& data) { return data.filter([](int x) { return x != 104; }); },
      [](const Numbers& data) { return data | std::views::filter([](int x) { return x != 105; }); },
      [](const Numbers& data) { return ungrouped(data.group(3)); },
      [](const Numbers& data) { return data.prefetch(); },
      [](const Numbers& data) { return data(1).cache(); },
      [](const Numbers& data) { return data.drop(1); }};
  Ints expected;
  for (std::size_t place = 0; place <= stages.size(); ++place) {
    CAPTURE(place);
    Numbers data = upto(22).map(refuse_threes);
    for (std::size_t i = 0; i <= stages.size(); ++i) {
      if (i == place) data = data.ignore_errors(quietly);
      if (i < stages.size()) data = stages[i](data);
    }
    if (place == 0) expected = data.to_vector();
    CHECK(expected.size() == 11);
    CHECK(data.to_vector() == expected);
    CHECK(data.to_vector() == expected);
    CHECK(data.skipped().size() == 8);
  }
  CHECK(sizes_of(upto(12).map(refuse_threes).group(3).ignore_errors(quietly)) == Ints{3, 3, 2});
}

TEST_CASE("ignore_errors logs each record once, and fails past its share") {
  std::vector<RecordFault> logged;
  const Numbers checked = upto(6).map(refuse_threes);
  const Numbers kept =
      checked.ignore_errors({.log = [&](const RecordFault& fault) { logged.push_back(fault); }});
  CHECK(kept(0).to_vector() == kept(1).to_vector());
  CHECK(logged ==
        std::vector<RecordFault>{{"", 1, "a multiple of three"}, {"", 4, "a multiple of three"}});
  CHECK(kept.skipped() == logged);

  CHECK(sizes_of(checked.group(4).ignore_errors({.max_share = 0.34, .log = quietly.log})) ==
        Ints{4});
  CHECK_ERROR(
      "2 of 6 records are bad, which is more than the max_share of 0.33; the last is record 4",
      checked.group(4).ignore_errors({.max_share = 0.33, .log = quietly.log}).to_vector());
  const Numbers endless = dataset_from(std::views::iota(0)).map(refuse_threes);
  CHECK_ERROR("334 of 1000",
              endless.ignore_errors({.max_share = 0.1, .log = quietly.log}).to_vector());
  // That verdict, and a lack of memory, are not the fault of a record.
  CHECK_ERROR("2 of 6", checked.ignore_errors({.max_share = 0, .log = quietly.log})
                            .prefetch()
                            .ignore_errors()
                            .to_vector());
  const auto greedy = [](int) -> int { throw std::bad_alloc(); };
  CHECK_THROWS_AS(upto(1).map(greedy).ignore_errors().to_vector(), std::bad_alloc);
}

TEST_CASE("the share of bad records is that of the stage where they arise") {
  const auto rarely_bad = [](int x) { return x % 200 == 199 ? refuse_threes(0) : x; };
  const auto passes = [](const auto& data, double max_share) {
    const auto kept =
        data.ignore_errors({.max_share = max_share, .judge_after = 300, .log = quietly.log});
    return support::error_of([&] { kept.to_vector(); }) == "no error";
  };
  const auto tenth = [](int x) { return x % 10 == 9; };
  const Numbers data = upto(2000).map(rarely_bad);
  for (const Numbers& later :
       {data.shuffle(), data.filter(tenth), data.drop(1800), data.shard(4, 1).prefetch()}) {
    CHECK(passes(later, 0.005));
    CHECK(!passes(later, 0.004));
  }
  CHECK(!passes(upto(2000).filter(tenth).map(rarely_bad), 0.04));

  const auto whole_groups =
      upto(2000).group(50).map([&](const Ints& group) { return rarely_bad(group.back()); });
  CHECK(passes(whole_groups, 0.25));
  CHECK(!passes(whole_groups, 0.24));
  CHECK_ERROR("record 151: in its batch of 50: a multiple", whole_groups.to_vector());
}

TEST_CASE(
    "a part of a flat_map may be a view of its item, and its items have places of their own") {
  const auto digits =
      upto(2)
          .map([](int x) { return std::string(40, static_cast<char>('2' + x)); })
          .flat_map([](const std::string& text) { return text | std::views::take(2); })
          .map([](char digit) { return refuse_threes(digit - '0'); });
  CHECK_ERROR("record 2: in its item 1: a multiple", digits.to_vector());
  const Numbers kept = digits.ignore_errors(quietly);
  CHECK(kept.to_vector() == Ints{2, 2});
  CHECK(kept.skipped().size() == 2);
}

TEST_CASE("a shard meets no other shard's bad record, with any number of threads") {
  for (const std::size_t threads : {1U, 3U}) {
    CHECK(upto(9).map(refuse_threes, {.threads = threads}).shard(3, 1).to_vector() ==
          Ints{1, 4, 7});
  }
}

TEST_CASE("shards share out the items and the bad records") {
  CHECK(upto(8).shard(3, 1).to_vector() == Ints{1, 4, 7});
  Ints all;
  std::size_t faults = 0;
  for (const std::size_t index : {0U, 1U, 2U}) {
    const Numbers part = ungrouped(
        upto(40).map(refuse_threes).shuffle().group(2).shard(3, index).ignore_errors(quietly));
    for (const int item : part) all.push_back(item);
    faults += part.skipped().size();
  }
  CHECK(sorted(all) == upto(40).filter([](int x) { return x % 3 != 0; }).to_vector());
  CHECK(faults == 14);
}

TEST_CASE("a cache keeps only a whole pass, and refuses to freeze an epoch by accident") {
  int calls = 0;
  const Numbers cached = upto(5).map([&](int x) { return ++calls, x; }).cache();
  CHECK(cached.take(2).to_vector() == Ints{0, 1});
  CHECK(cached.to_vector() == Ints{0, 1, 2, 3, 4});
  CHECK(calls == 7);
  CHECK(sorted(cached.shuffle()(1).to_vector()) == cached.to_vector());
  CHECK(calls == 7);
  CHECK_ERROR("put it before shuffle", upto(5).shuffle().cache());
  CHECK_ERROR("put it before shuffle", upto(5).map([](int x, RecordRandom&) { return x; }).cache());
}

TEST_CASE("a prefetch reads ahead, but no further than it is told") {
  std::atomic<int> made = 0;
  {
    const auto next =
        upto(100).map([&](int x) { return ++made, made.notify_all(), x; }).prefetch(3).begin();
    CHECK(*next == 0);
    for (int seen = made; seen < 4; seen = made) made.wait(seen);
  }
  CHECK(made == 4);
}

TEST_CASE("a range adaptor applies to each epoch") {
  const auto twice = std::views::transform([](int x) { return 2 * refuse_threes(x); });
  Numbers mixed = upto(9).shuffle();
  const Numbers doubled = (mixed | twice).ignore_errors(quietly);
  CHECK(sorted(doubled(1).to_vector()) == Ints{2, 4, 8, 10, 14, 16});
  CHECK(doubled(1).to_vector() != doubled(2).to_vector());
  CHECK((upto(9) | std::views::drop(1) | std::views::take(2)).to_vector() == Ints{1, 2});
  CHECK(dataset_from([](std::int64_t epoch) { return Ints{static_cast<int>(epoch)}; })(7)
            .to_vector() == Ints{7});
}

TEST_CASE("a batch stacks each field") {
  const auto items = upto(3).map([](int id) {
    return record(feed<"pair">(xt::xtensor<int, 2>{{id, -id}}), feed<"id">(id),
                  feed<"name">(std::to_string(id)));
  });
  const auto batches = items.batch(2).to_vector();
  REQUIRE(batches.size() == 2);
  CHECK(get<"pair">(batches[0]) == xt::xtensor<int, 3>{{{0, 0}}, {{1, -1}}});
  CHECK(get<"id">(batches[1]) == xt::xtensor<int, 1>{2});
  CHECK(get<"name">(batches[0]) == std::vector<std::string>{"0", "1"});
  CHECK(upto(5).group(2).batch(2, {.drop_last = true}).to_vector() ==
        std::vector{xt::xtensor<int, 2>{{0, 1}, {2, 3}}});
  CHECK_ERROR("record 2: 'words' is [1], but it is [0] in the first of its batch",
              sentences(2).batch(2).ignore_errors().to_vector());
}

TEST_CASE("a padded batch has the lengths, and an item that is too long is a bad record") {
  const auto first =
      *sentences(3).padded_batch(3, pad_field<"words", "length">({.value = -1})).begin();
  CHECK(get<"words">(first) == xt::xtensor<int, 2>{{-1, -1}, {1, -1}, {2, 2}});
  CHECK(get<"length">(first) == xt::xtensor<int, 1>{0, 1, 2});

  const auto fixed = sentences(4).padded_batch(4, pad_field<"words", "length">({.length = 2}));
  CHECK_ERROR("record 4: 'words' has the length 3, so it can't be padded to 2", fixed.to_vector());
  CHECK(get<"words">(*fixed.ignore_errors(quietly).begin()) ==
        xt::xtensor<int, 2>{{0, 0}, {1, 0}, {2, 2}});
}

TEST_CASE("bucketed batches hold similar lengths, and each item once") {
  const auto padding = pad_field<"words", "length">();
  const auto lengths_in = [](const auto& batches) {
    return batches.map([](const auto& each) {
      return Ints(get<"length">(each).begin(), get<"length">(each).end());
    });
  };
  const auto one_pool = lengths_in(sentences(40).shuffle().bucketed_batch(4, padding));
  for (const Ints& lengths : one_pool)
    CHECK(std::ranges::max(lengths) - std::ranges::min(lengths) == 3);
  CHECK(one_pool(0).to_vector() != one_pool(1).to_vector());

  const auto pools = lengths_in(sentences(23).bucketed_batch(4, {.pool = 2}, padding));
  CHECK(sizes_of(pools) == Ints{4, 4, 4, 4, 4, 3});
  CHECK(pools.known_size() == 6);
  CHECK(sorted(ungrouped(pools).to_vector()) == upto(23).to_vector());
  CHECK(pools.drop(3).to_vector()[0] == pools.to_vector()[3]);
  CHECK(sizes_of(lengths_in(sentences(11).bucketed_batch(4, {.drop_last = true, .pool = 2},
                                                         padding))) == Ints{4, 4});
}

TEST_CASE("a lazy dataset refuses wrong settings at once") {
  CHECK_ERROR("the batch size is 0", upto(1).group(0));
  CHECK_ERROR("no shard 2 among 2", upto(1).shard(2, 2));
  CHECK_ERROR("the buffer of shuffle is 0", upto(1).shuffle({.buffer = 0}));
  CHECK_ERROR("to prefetch is 0", upto(1).prefetch(0));
  CHECK_ERROR("threads is 0", upto(1).map(refuse_threes, {.threads = 0}));
  CHECK_ERROR("from 0 to 1", upto(1).ignore_errors({.max_share = 5}));
}
