// State that is carried from run to run: by a stateful layer, and by a user's cell.
#include <support/plain_device.hpp>
#include <support/reference.hpp>
#include <support/scratch.hpp>
#include <support/variables.hpp>
#include <tenon/tenon.hpp>
#include <tenon/train.hpp>

namespace {

using namespace tenon;
using support::Array;
using support::bits_of;
using Sequences = xt::xtensor<double, 3>;
using Flags = xt::xtensor<bool, 1>;

constexpr Dim<"steps"> steps;

/// A stateful LSTM, and the same weights in one that is given its state.
struct Chunked {
  static constexpr void define(Graph<Chunked>& g) {
    auto x = input<double, steps, batch, 3>(g, "x");
    auto y = lstm<3, RecurrentOptions{.layers = 2, .stateful = true}>(
                 "lstm", x, Lengths{input<int, batch>(g, "lengths")},
                 Reset{input<bool, batch>(g, "reset")})
                 .output;
    output("y", y);
    action(g, "train", Sgd{.learning_rate = 0.5}.minimize(sum(y * y)));

    const Initial given{input<double, 2, batch, 3>(g, "h"), input<double, 2, batch, 3>(g, "c")};
    auto whole = lstm<3, RecurrentOptions{.layers = 2}>(shared("lstm"), x, given).output;
    auto weight = parameter<double, 12, 3>(g, shared("lstm.weight_hh_l0"));
    output("whole", whole);
    output("slope", gradient(sum(whole * whole), weight));
  }
};

/// Some steps of the first `rows` items.
Sequences part(const Sequences& all, std::size_t first, std::size_t end, std::size_t rows = 4) {
  auto some = Sequences::from_shape({end - first, rows, 3});
  for (std::size_t step = first; step < end; ++step)
    std::copy_n(&all(step, 0, 0), rows * 3, some.data() + (step - first) * rows * 3);
  return some;
}

Sequences sequences() { return support::random_array({6, 4, 3}, 1); }

/// Whole lengths, and no reset.
auto chunk_of(const Sequences& x) {
  return record(feed<"x">(x),
                feed<"lengths">(std::vector<int>(x.shape(1), static_cast<int>(x.shape(0)))),
                feed<"reset">(Flags({x.shape(1)}, false)));
}
using Chunk = decltype(chunk_of({}));

template <Name... Actions, class D>
Sequences step(Model<Chunked, D>& model, const Chunk& chunk) {
  return model.template run<"y", Actions...>(feed<"x">(get<"x">(chunk)),
                                             feed<"lengths">(get<"lengths">(chunk)),
                                             feed<"reset">(get<"reset">(chunk)));
}

template <class D>
Sequences read(Model<Chunked, D>& model, const Sequences& x) {
  return step(model, chunk_of(x));
}

Sequences train(Model<Chunked>& model, const Sequences& x) {
  return step<"train">(model, chunk_of(x));
}

auto from_state(Model<Chunked> model, const Sequences& x, const Sequences& h, const Sequences& c) {
  return model.run<"whole", "slope">(feed<"x">(x), feed<"h">(h), feed<"c">(c));
}

/// What any model of seed 0 gives before it is trained.
Sequences from_zeros(const Sequences& x) {
  const Sequences zeros({2, x.shape(1), 3}, 0.0);
  return std::get<0>(from_state({}, x, zeros, zeros));
}

bool is_same_item(const Sequences& a, const Sequences& b, std::size_t row) {
  REQUIRE(a.shape() == b.shape());
  bool is_close = true;
  for (std::size_t at = 0; at < a.shape(0) * 3; ++at)
    is_close = is_close && std::abs(a(at / 3, row, at % 3) - b(at / 3, row, at % 3)) < 1e-12;
  return is_close;
}

/// Runs the second half of the sequences, and says of each item whether it goes on (g) from the
/// first half, starts anew (n) or does neither (?).
template <class D>
std::string second_half(Model<Chunked, D>& model, const Flags& reset = Flags({4}, false)) {
  const Sequences x = part(sequences(), 3, 6);
  Chunk chunk = chunk_of(x);
  get<"reset">(chunk) = reset;
  const Sequences y = step(model, chunk);
  const Sequences going_on = part(from_zeros(sequences()), 3, 6);
  const Sequences anew = from_zeros(x);
  std::string found;
  for (std::size_t row = 0; row < 4; ++row) {
    const char otherwise = is_same_item(y, anew, row) ? 'n' : '?';
    found += is_same_item(y, going_on, row) ? 'g' : otherwise;
  }
  return found;
}

template <class D = Cpu>
Model<Chunked, D> after_first_half(std::size_t rows = 4) {
  Model<Chunked, D> model;
  read(model, part(sequences(), 0, 3, rows));
  return model;
}

TEST_CASE("chunks of any length give what the whole sequence does") {
  const Sequences x = sequences();
  Model<Chunked> model;
  CHECK_CLOSE(read(model, part(x, 0, 2)), part(from_zeros(x), 0, 2), 1e-12);
  CHECK_CLOSE(read(model, part(x, 2, 3)), part(from_zeros(x), 2, 3), 1e-12);
  CHECK(read(model, part(x, 3, 3)).size() == 0);
  CHECK(read(model, part(x, 0, 1, 0)).size() == 0);
  CHECK(second_half(model) == "gggg");
}

TEST_CASE("an item's state stays where its length ended") {
  Model<Chunked> model;
  Chunk chunk = chunk_of(sequences());
  get<"lengths">(chunk) = {3, 0, 3, 4};
  step(model, chunk);
  CHECK(second_half(model) == "gng?");
}

TEST_CASE("the gradient starts from the carried state, and stops there") {
  Model<Chunked> model;
  train(model, part(sequences(), 0, 3));
  const auto both_layers = [&](const std::string& name) {
    auto both = Sequences::from_shape({2, 4, 3});
    std::ranges::copy(model.read<double>("lstm." + name + "_l0.training"), both.data());
    std::ranges::copy(model.read<double>("lstm." + name + "_l1.training"), both.data() + 12);
    return both;
  };
  const Sequences x = part(sequences(), 3, 6);
  const auto [y, slope] = from_state(model, x, both_layers("h"), both_layers("c"));
  const Array expected = model.get<"lstm.weight_hh_l0">() - 0.5 * slope;
  CHECK_CLOSE(train(model, x), y, 1e-12);
  CHECK_CLOSE(model.get<"lstm.weight_hh_l0">(), expected, 1e-12);
}

TEST_CASE("training and evaluation each have their own state") {
  const Sequences x = sequences();
  Model<Chunked> model;
  model.set<"train.learning_rate">(0);
  read(model, part(x, 0, 3));
  CHECK_CLOSE(train(model, part(x, 0, 2, 3)), part(from_zeros(x), 0, 2, 3), 1e-12);
  reset_state(model, {.mode = Mode::training});
  CHECK_CLOSE(train(model, part(x, 0, 1, 3)), part(from_zeros(x), 0, 1, 3), 1e-12);
  CHECK(second_half(model) == "gggg");
  reset_state(model, {.mode = Mode::evaluation});
  CHECK_CLOSE(train(model, part(x, 1, 6, 3)), part(from_zeros(x), 1, 6, 3), 1e-12);
  CHECK(second_half(model) == "nnnn");
}

TEST_CASE_TEMPLATE("rows are kept as the batch shrinks and grows, and can be reset", D, Cpu,
                   support::PlainDevice<>) {
  auto model = after_first_half<D>();
  SUBCASE("new rows start from zeros") {
    model = after_first_half<D>(2);
    CHECK(second_half(model) == "ggnn");
  }
  SUBCASE("a smaller batch leaves the other rows alone") {
    read(model, part(sequences(), 0, 1, 1));
    CHECK(second_half(model) == "?ggg");
  }
  SUBCASE("reset_state") {
    reset_state(model);
    CHECK(second_half(model) == "nnnn");
  }
  SUBCASE("reset_rows") {
    reset_rows(model, {3, 1, 1, 1000});
    CHECK_ERROR("'lstm.h_l0.training' has no row -1", reset_rows(model, {0, -1}));
    CHECK(second_half(model) == "gngn");
  }
  SUBCASE("Reset") { CHECK(second_half(model, {true, false, false, true}) == "nggn"); }
  SUBCASE("a copy has its own state") {
    auto copy = model;
    CHECK(second_half(copy) == "gggg");
    auto moved = std::move(model);
    CHECK(second_half(moved) == "gggg");
    // NOLINTNEXTLINE(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
    CHECK_ERROR("moved from", reset_state(model));
  }
  SUBCASE("a failed run changes nothing") {
    const std::string before = bits_of(model);
    Chunk chunk = chunk_of(sequences());
    get<"lengths">(chunk)[3] = 7;
    CHECK_ERROR("input 'lengths' gives 7", step(model, chunk));
    CHECK(bits_of(model) == before);
    CHECK(second_half(model) == "gggg");
  }
  SUBCASE("a checkpoint has as many rows as there were") {
    const support::Scratch scratch;
    save(after_first_half(3), scratch / "three");
    Model<Chunked, D> fresh;
    CHECK(second_half(fresh) == "nnnn");
    load(fresh, scratch / "three");
    CHECK(second_half(fresh) == "gggn");

    save(model, scratch / "four");
    fresh = after_first_half<D>(1);
    load(fresh, scratch / "four");
    CHECK(bits_of(fresh) == bits_of(model));
    CHECK(second_half(fresh) == "gggg");

    save(Model<Chunked>(), scratch / "none");
    load(model, scratch / "none", {.weights_only = true});
    load(fresh, scratch / "none");
    CHECK(second_half(model) == "gggg");
    CHECK(second_half(fresh) == "nnnn");
  }
}

TEST_CASE("carried state can be read and set, with any number of rows") {
  Model<Chunked> model;
  CHECK(model.get<"lstm.h_l1.evaluation">().size() == 0);
  const Sequences y = read(model, part(sequences(), 0, 3));
  Array last = part(y, 2, 3);
  last.reshape({4, 3});
  CHECK_CLOSE(model.get<"lstm.h_l1.evaluation">(), last, 0);

  Model<Chunked> other = after_first_half(1);
  other.set<"lstm.h_l1.evaluation">(model.get<"lstm.h_l1.evaluation">());
  for (const char* name : {"lstm.h_l0.evaluation", "lstm.c_l0.evaluation", "lstm.c_l1.evaluation"})
    other.write(name, model.read<double>(name));
  CHECK(second_half(other) == "gggg");

  model.write("lstm.h_l1.evaluation", std::vector<double>{1, 2, 3});
  const Array one_row{{1, 2, 3}, {0, 0, 0}, {0, 0, 0}, {0, 0, 0}};
  CHECK_CLOSE(model.get<"lstm.h_l1.evaluation">(), one_row, 0);
  CHECK_ERROR("lstm.h_l1.evaluation", model.write("lstm.h_l1.evaluation", std::vector<double>(4)));
  CHECK_ERROR("lstm.h_l1.evaluation",
              model.set<"lstm.h_l1.evaluation">(xt::xtensor<double, 2>({3, 4}, 0.0)));
  CHECK_CLOSE(model.get<"lstm.h_l1.evaluation">(), one_row, 0);
}

std::vector<Chunk> thirds(std::size_t rows) {
  const Sequences x = sequences();
  return {chunk_of(part(x, 0, 2, rows)), chunk_of(part(x, 2, 4, rows)),
          chunk_of(part(x, 4, 6, rows))};
}

TEST_CASE("evaluate and predict start anew, carry the state, and put it back") {
  const Sequences whole = from_zeros(sequences());
  const double mean = std::accumulate(whole.begin(), whole.end(), 0.0) / 72;
  auto model = after_first_half();
  CHECK(evaluate<"y">(model, thirds(4))["y"] == doctest::Approx(mean).epsilon(1e-12));
  const Sequences joined = predict<"y">(model, thirds(4));  // [2, 3 batches of 4, 3]
  CHECK(joined(0, 0, 0) == doctest::Approx(whole(0, 0, 0)).epsilon(1e-12));
  CHECK(joined(1, 11, 2) == doctest::Approx(whole(5, 3, 2)).epsilon(1e-12));
  CHECK(support::bits_of(model) == support::bits_of(after_first_half()));
}

struct StopAt {
  std::int64_t step;

  void after_step(TrainingStatus& status) const {
    if (status.step() == step) status.stop();
  }
};

TEST_CASE("fit resumes a stateful model exactly, and its validation leaves training alone") {
  const auto fitted = [](const std::filesystem::path& folder, std::int64_t stop) {
    Model<Chunked> model;
    fit<"y", "train">(model, thirds(3), {.epochs = 2}, validation(thirds(4), {.every_steps = 2}),
                      StopAt{stop}, Checkpointing(folder));
    return model;
  };
  const support::Scratch scratch;
  const Model<Chunked> unbroken = fitted(scratch / "unbroken", -1);
  for (const std::int64_t stop : {1, 2, 3, 5})
    CHECK(bits_of(fitted(scratch / "broken", stop)) != bits_of(unbroken));
  CHECK(bits_of(fitted(scratch / "broken", -1)) == bits_of(unbroken));

  Model<Chunked> by_hand;
  for (std::size_t i = 0; i < 6; ++i) step<"train">(by_hand, thirds(3)[i % 3]);
  CHECK_CLOSE(by_hand.get<"lstm.weight_hh_l0">(), unbroken.get<"lstm.weight_hh_l0">(), 0);
}

/// Running sums that start at 10, in a scope of fixed mode, and a count of the runs.
struct Totals {
  static constexpr void define(Graph<Totals>& g) {
    auto runs = carried<int>(g, "runs");
    output("runs", with_update(runs + 1, assign(runs, runs + 1)));

    const Scope scope(g, "sum", Mode::evaluation);
    auto total = carried<float, batch>(g, "total", 10);
    auto next =
        fold([](auto sum, auto x) { return sum + x; }, total, input<float, 2, batch>(g, "x"));
    output("y", with_update(next, assign(total, next)));
  }
};

TEST_CASE("a user's cell carries state by the same rules") {
  Model<Totals> model;
  const auto add = [&](const std::vector<float>& x, auto... mode) {
    const auto [y, runs] = model.run<"sum.y", "runs">(feed<"sum.x">(x), mode...);
    std::vector<float> all(y.begin(), y.end());
    all.push_back(static_cast<float>(runs));
    return all;
  };
  CHECK(add({1, 2}) == std::vector<float>{13, 1});
  CHECK(add({1, 1}, training_mode) == std::vector<float>{12, 1});
  CHECK(add({1, 2, 3, 4}) == std::vector<float>{17, 16, 2});
  reset_rows(model, std::vector<std::size_t>{0}, {.mode = Mode::evaluation, .scope = "sum"});
  CHECK(add({0, 0, 0, 0}) == std::vector<float>{10, 16, 3});
  reset_state(model, {.scope = "runs"});
  CHECK(add({0, 0}, training_mode) == std::vector<float>{12, 1});
  CHECK_ERROR("'runs.training' has no row 1", reset_rows(model, {1}));
  CHECK_ERROR("'su' is not the whole name of a scope", reset_state(model, {.scope = "su"}));
  CHECK(add({0, 0, 0, 0}) == std::vector<float>{10, 16, 1});

  // More rows than one piece of a reset.
  add(std::vector<float>(1400, 1));
  reset_state(model);
  CHECK(std::ranges::count(add(std::vector<float>(1400, 0)), 10.0F) == 700);
}

/// h becomes h + x.
struct Restarting {
  static constexpr void define(Graph<Restarting>& g) {
    constexpr CellOptions cell{.bias = false,
                               .nonlinearity = Nonlinearity::relu,
                               .input_init = init::ones,
                               .recurrent_init = init::ones};
    output("h", rnn<1, RecurrentOptions{.stateful = true, .cell = cell}>(
                    "rnn", constant<float, 1, 1>(g, 1), Reset{input<bool>(g, "reset")},
                    Initial{constant<float, 1, 1>(g, 100)})
                    .h);
  }
};

TEST_CASE("Reset goes back to Initial") {
  Model<Restarting> model;
  std::vector<float> seen;
  for (const bool reset : {false, false, true, false})
    seen.push_back(model.run<"h">(feed<"reset">(reset))(0, 0));
  CHECK(seen == std::vector<float>{1, 2, 101, 102});
}

}  // namespace
