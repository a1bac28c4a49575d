#include <doctest/doctest.h>

#include <support/reference.hpp>
#include <tenon/text.hpp>

namespace {

using namespace tenon;
using support::Array;
using Labels = std::vector<int>;
using Chances = std::map<Labels, double>;

constexpr double nan = std::numeric_limits<double>::quiet_NaN();

/// Sums the probability of every path under its labels.
Chances enumerate_paths(const Array& log_probs, int blank) {
  const std::size_t frames = log_probs.shape()[0];
  const std::size_t classes = log_probs.shape()[1];
  Chances chances;
  const auto paths = static_cast<std::size_t>(std::lround(std::pow(classes, frames)));
  for (std::size_t path = 0; path < paths; ++path) {
    Labels labels;
    double total = 0;
    int previous = blank;
    for (std::size_t frame = 0, rest = path; frame < frames; ++frame, rest /= classes) {
      const auto label = static_cast<int>(rest % classes);
      total += log_probs.data()[frame * classes + rest % classes];
      if (std::exchange(previous, label) != label && label != blank) labels.push_back(label);
    }
    chances[labels] += std::exp(total);
  }
  return chances;
}

/// A beam that holds every prefix is exact, and a narrow one never claims too much.
void check_search(const Array& log_probs, const Chances& chances, CtcBeamOptions options) {
  for (const int width : {1, 3, 1000}) {
    options.beam_width = options.best = width;
    const auto found = ctc_beam_search(log_probs, options);
    REQUIRE_FALSE(found.empty());
    CHECK(std::ranges::is_sorted(found, std::greater(), &CtcHypothesis::log_probability));
    std::set<Labels> distinct;
    for (const auto& [labels, log_probability] : found) {
      REQUIRE(chances.contains(labels));
      const double missed = std::log(chances.at(labels)) - log_probability;
      CHECK(missed > -1e-12);
      if (width == 1000) CHECK(missed < 1e-12);
      distinct.insert(labels);
    }
    CHECK(distinct.size() == found.size());
    if (width == 1000) CHECK(found.size() == chances.size());
  }
}

TEST_CASE("beam search agrees with the enumeration of all paths") {
  for (unsigned seed = 0; seed < 14; ++seed) {
    const Array log_probs = support::random_array({seed / 2, 3}, seed, -4, 0);
    const auto blank = static_cast<int>(seed % 3);
    check_search(log_probs, enumerate_paths(log_probs, blank), {.blank = blank});
  }
}

TEST_CASE("beam search with a word list gives the listed texts, and no others") {
  const Alphabet letters("ab ", {.reserved = 1});
  const std::set<std::string> listed{"aa", "aab", "b"};
  const auto encoded =
      listed | std::views::transform([&](const auto& word) { return letters.encode(word); });
  const WordList sentences(encoded, {.separator = letters.id(" ")});
  const WordList single(encoded);
  for (unsigned frames = 0; frames < 7; ++frames) {
    const Array log_probs = support::random_array({frames, 4}, frames, -4, 0);
    Chances chances = enumerate_paths(log_probs, 0);
    std::erase_if(chances, [&](const auto& each) {
      std::string text = letters.decode(each.first);
      if (!text.empty()) text += ' ';
      for (; !text.empty(); text.erase(0, text.find(' ') + 1)) {
        if (!listed.contains(text.substr(0, text.find(' ')))) return true;
      }
      return false;
    });
    check_search(log_probs, chances, {.words = &sentences});
    std::erase_if(chances, [](const auto& each) { return std::ranges::count(each.first, 3) > 0; });
    check_search(log_probs, chances, {.words = &single});
  }
}

TEST_CASE("the best path and the best labels can differ") {
  const Array log_probs = xt::log(Array{{0.6, 0.4, 0.0}, {0.6, 0.4, 0.0}});
  CHECK(ctc_greedy_decode(log_probs).empty());
  const auto found = ctc_beam_search(log_probs, {.best = 5});
  REQUIRE(found.size() == 2);
  CHECK(found[0].labels == Labels{1});
  CHECK(std::exp(found[0].log_probability) == doctest::Approx(0.64));
}

TEST_CASE("a batch is decoded within each item's length") {
  const xt::xtensor<int, 2> best{{1, 2}, {1, 2}, {0, 1}, {1, 0}, {2, 0}};
  auto scores = xt::xtensor<double, 3>::from_shape({5, 2, 3});
  scores.fill(-9);
  for (std::size_t i = 0; i < best.size(); ++i) scores(i / 2, i % 2, best.data()[i]) = 0;
  CHECK(ctc_greedy_decode(scores) == std::vector<Labels>{{1, 1, 2}, {2, 1}});
  CHECK(ctc_greedy_decode(xt::view(scores, xt::all(), 1), {.blank = 2}) == Labels{1, 0});
  CHECK(ctc_beam_search(scores)[0][0].labels == Labels{1, 1, 2});

  scores(2, 1, 1) = nan;
  CHECK(ctc_greedy_decode(scores, Labels{0, 2}) == std::vector<Labels>{{}, {2}});
  CHECK(ctc_beam_search(scores, Labels{4, 2})[1][0].labels == Labels{2});
  CHECK_ERROR("frame 2 of item 1 has a log-probability that is NaN", ctc_beam_search(scores));
}

TEST_CASE("decoders refuse bad arguments") {
  const Array one = support::random_array({2, 3}, 1);
  const Array batch = support::random_array({2, 1, 3}, 1);
  CHECK_ERROR("rank 3, but needs [frames, classes]", ctc_greedy_decode(batch));
  CHECK_ERROR("rank 2, but needs [frames, batch", ctc_greedy_decode(one, Labels{1}));
  CHECK_ERROR("input length -1", ctc_greedy_decode(batch, Labels{-1}));
  CHECK_ERROR("2 input lengths for 1 items", ctc_beam_search(batch, Labels{1, 1}));
  CHECK_ERROR("blank is 3", ctc_beam_search(one, {.blank = 3}));
  CHECK_ERROR("3 best from a beam of width 2", ctc_beam_search(one, {.beam_width = 2, .best = 3}));

  const WordList words({{1, 3}});
  CHECK_ERROR("has the blank, 1", ctc_beam_search(one, {.blank = 1, .words = &words}));
  CHECK_ERROR("label 3, which is out of range for 3", ctc_beam_search(one, {.words = &words}));
  CHECK_ERROR("word 1 of a word list is empty", WordList({{1}, {}}));
  CHECK_ERROR("word 0 has the separator 2", WordList({{1, 2}}, {.separator = 2}));
  CHECK_ERROR("can't have the label -1", WordList({{1, -1}}));
  CHECK_ERROR("no words", WordList(std::vector<Labels>{}));
}

template <class Options>
concept TakesBareNumbers = requires { Options{2}; };

TEST_CASE("lengths in braces are never taken for options") {
  CHECK(TakesBareNumbers<std::vector<int>>);
  CHECK(!TakesBareNumbers<CtcGreedyOptions>);
  CHECK(!TakesBareNumbers<CtcBeamOptions>);
}

}  // namespace
