// Each way in which Cpu computes a matrix product, at seeded sizes, layouts and densities. Launches
// are made here, so that the test can see which way each takes.
#include <limits>
#include <random>
#include <set>
#include <support/reference.hpp>
#include <tenon/cpu/policy.hpp>
#include <tuple>
#include <utility>
#include <vector>

namespace {

using namespace tenon;
using namespace tenon::detail;

template <class T>
struct Factor {
  Index rows;
  Index columns;
  Index row_stride;
  Index column_stride;
  std::vector<T> values;

  /// The layouts are by rows, by columns, and by rows with a gap after each element.
  Factor(Index down, Index across, int layout, double density, std::mt19937& engine)
      : rows(down),
        columns(across),
        row_stride(layout == 2 ? 2 * across : across),
        column_stride(layout == 2 ? 2 : 1),
        values(static_cast<std::size_t>(down * row_stride)) {
    if (layout == 1) row_stride = 1, column_stride = down;
    const auto fraction = [&] { return static_cast<double>(engine() % 1024 + 1) / 1024; };
    for (T& value : values) value = fraction() <= density ? static_cast<T>(fraction() - 0.499) : 0;
  }

  T& at(Index row, Index column) {
    return values[static_cast<std::size_t>(row * row_stride + column * column_stride)];
  }

  Argument argument(int of_rows, int of_columns) {
    Argument result{reinterpret_cast<std::byte*>(values.data()), 0, {}};
    result.stride[of_rows] = row_stride;
    result.stride[of_columns] = column_stride;
    return result;
  }
};

using Ways = std::set<std::tuple<Method, Source, bool, bool>>;

template <class T>
using Stored = Body<Product<T>, Store<T, 2, Access::unit, 0>>;
template <class T>
using Negated = Body<Product<T>, Apply<Neg, T, 0>, Store<T, 2, Access::unit, 1>>;
template <class T>
using Added =
    Body<Product<T>, Load<T, 2, Access::unit>, Apply<Add, T, 0, 1>, Store<T, 2, Access::unit, 2>>;

/// The results start as ones. With `steps` above 0, the product is in a loop that keeps `b`, and
/// whose first step may have another left factor, laid out like `a`.
template <class Epilogue, class T>
std::vector<T> multiplied(Factor<T>& a, Factor<T>& b, int threads, int steps, Ways& ways,
                          Factor<T>* first_a = nullptr) {
  std::vector<T> results(static_cast<std::size_t>(a.rows * b.columns));
  Argument arguments[] = {{},
                          b.argument(depth_axis, column_axis),
                          {reinterpret_cast<std::byte*>(results.data()), 0, {1, b.columns}}};
  Launch launch{arguments, 3};
  launch.extent[row_axis] = a.rows;
  launch.extent[column_axis] = b.columns;
  launch.extent[depth_axis] = a.columns;
  const Cpu::Memory kept =
      Cpu::allocate(sizeof(T) * static_cast<std::size_t>(round_up(b.rows, kept_padding) *
                                                         round_up(b.columns, kept_padding)));
  launch.kept = steps > 0 ? kept.get() : nullptr;
  const Cpu cpu({.threads = threads});
  for (; launch.repeats < std::max(steps, 1); ++launch.repeats) {
    Factor<T>& left = launch.repeats == 0 && first_a != nullptr ? *first_a : a;
    arguments[0] = left.argument(row_axis, depth_axis);
    std::ranges::fill(results, T{1});
    const Blocking<T> plan(launch, threads);
    ways.insert({plan.method, plan.source, plan.swaps, plan.packs_a});
    cpu.launch(MatMulKernel<T, -1, -1, -1, Access::strided, Epilogue>{}, launch);
  }
  return results;
}

template <class T>
void check_product(Factor<T> a, Factor<T> b, int steps, Ways& ways) {
  INFO(a.rows, " x ", a.columns, " x ", b.columns);
  const std::vector<T> results = multiplied<Stored<T>>(a, b, 1, steps, ways);
  const std::vector<T> negated = multiplied<Negated<T>>(a, b, 2, steps, ways);
  const std::vector<T> added = multiplied<Added<T>>(a, b, 3, steps, ways);
  double worst = 0;
  Index unequal = 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    unequal += negated[i] == -results[i] && added[i] == results[i] + 1 ? 0 : 1;
    if (results.size() > 2000 && i % 7 != 0 && i + 1 < results.size()) continue;
    const auto position = static_cast<Index>(i);
    double error = results[i];
    for (Index k = 0; k < a.columns; ++k)
      error -= double{a.at(position / b.columns, k)} * b.at(k, position % b.columns);
    if (!(std::abs(error) <= worst)) worst = std::abs(error);
  }
  CHECK(unequal == 0);
  CHECK(worst < (sizeof(T) == 4 ? 2e-5 : 1e-12));
}

TEST_CASE_TEMPLATE("every way to multiply, on any number of threads", T, float, double) {
  std::mt19937 engine(5);
  Ways ways;
  const auto check = [&](Index rows, Index inner, Index columns, int left, int right,
                         double left_density = 1, double right_density = 1, int steps = 0) {
    Factor<T> a(rows, inner, left, left_density, engine);
    check_product(a, Factor<T>(inner, columns, right, right_density, engine), steps, ways);
  };
  const auto size = [&] {
    constexpr unsigned most[] = {4, 20, 70};
    const unsigned limit = most[engine() % 3];
    return 1 + static_cast<Index>(engine() % limit);
  };
  for (int trial = 0; trial < 90; ++trial) {
    CAPTURE(trial);
    const Index sizes[] = {size(), size(), size()};
    check(sizes[0], sizes[1], sizes[2], trial % 3, trial / 3 % 3, 1, 1, trial % 5 == 0 ? 3 : 0);
  }
  check(2, 1100, 35, 0, 1);
  check(131, 40, 2, 0, 0);
  check(3, 140, 263, 0, 0);
  check(131, 33, 5, 1, 0);
  check(100, 260, 67, 1, 0);
  check(131, 70, 150, 0, 0, 0.1);
  check(17, 1030, 129, 1, 1, 0.1, 1, 3);
  check(5, 40, 70, 0, 1, 1, 1, 1);
  check(257, 70, 65, 1, 0, 1, 0.05);

  const auto has = [&](Method method, Source source, bool swaps, bool packs_a) {
    return ways.contains({method, source, swaps, packs_a});
  };
  CHECK(has(Method::dots, Source::in_place, false, false));
  CHECK(has(Method::dots, Source::in_place, true, true));
  CHECK(has(Method::tiles, Source::in_place, false, false));
  CHECK(has(Method::tiles, Source::in_place, true, false));
  CHECK(has(Method::tiles, Source::fresh, false, false));
  CHECK(has(Method::tiles, Source::kept, false, false));
  CHECK(has(Method::tiles, Source::cached, false, true));
  CHECK(has(Method::sparse, Source::cached, false, false));
  CHECK(has(Method::sparse, Source::kept, false, true));
  CHECK(has(Method::sparse, Source::fresh, true, true));
}

TEST_CASE("a loop's operand is kept whatever zeros the factors have at that step") {
  std::mt19937 engine(8);
  for (const auto& [left, right] : {std::pair{1.0, 1.0}, {0.1, 1.0}, {1.0, 0.05}}) {
    Factor<float> a(130, 67, 0, left, engine);
    Factor<float> b(67, 131, 0, right, engine);
    Ways ways;
    multiplied<Stored<float>>(a, b, 1, 2, ways);
    CHECK(std::get<Source>(*ways.begin()) == Source::kept);
  }
}

TEST_CASE("a sparse step can use what a dense one kept, and the other way round") {
  std::mt19937 engine(9);
  Factor<float> dense(130, 67, 0, 1, engine);
  Factor<float> sparse(130, 67, 0, 0.05, engine);
  for (const auto& [first, second] : {std::pair{&dense, &sparse}, {&sparse, &dense}}) {
    Factor<float> b(67, 131, 0, 1, engine);
    Ways ways;
    const auto in_loop = multiplied<Stored<float>>(*second, b, 1, 2, ways, first);
    CHECK(ways == Ways{{Method::tiles, Source::kept, false, false},
                       {Method::sparse, Source::kept, false, false}});
    CHECK(in_loop == multiplied<Stored<float>>(*second, b, 1, 0, ways));
  }
}

TEST_CASE("products wider and deeper than the working memory" * doctest::test_suite("large")) {
  std::mt19937 engine(6);
  Ways ways;
  for (const double density : {1.0, 0.3}) {
    Factor<float> wide(130, 40, 0, density, engine);
    check_product(wide, Factor<float>(40, 2100, 0, 1, engine), 0, ways);
    Factor<float> deep(130, 17000, 0, density, engine);
    check_product(deep, Factor<float>(17000, 130, 0, 0.001, engine), 0, ways);
  }
}

TEST_CASE("leaving out the zeros of either factor changes no bit, and hides no infinity") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  std::mt19937 engine(7);
  for (const bool left_is_sparse : {true, false}) {
    CAPTURE(left_is_sparse);
    Factor<float> a(130, 67, 0, left_is_sparse ? 0.1 : 1, engine);
    Factor<float> b(67, 131, 0, left_is_sparse ? 1 : 0.1, engine);
    (left_is_sparse ? a.at(129, 66) : b.at(66, 130)) = 0;
    (left_is_sparse ? b.at(66, 130) : a.at(129, 66)) = infinity;
    (left_is_sparse ? a.at(0, 3) : b.at(3, 0)) = 0;
    (left_is_sparse ? b.at(3, 0) : a.at(0, 3)) = -infinity;
    Ways ways;
    const std::vector<float> sparse = multiplied<Stored<float>>(a, b, 1, 0, ways);
    REQUIRE(std::get<Method>(*ways.begin()) == Method::sparse);
    CHECK(std::isnan(sparse.front()));
    CHECK(std::isnan(sparse.back()));

    // A few rows and columns are too little work to look for zeros in.
    ways.clear();
    a.rows = 12;
    b.columns = 12;
    const std::vector<float> dense = multiplied<Stored<float>>(a, b, 1, 0, ways);
    REQUIRE(std::get<Method>(*ways.begin()) == Method::tiles);
    for (std::size_t row = 1; row < 12; ++row) {
      for (std::size_t column = 1; column < 12; ++column)
        CHECK(sparse[row * 131 + column] == dense[row * 12 + column]);
    }
  }
}

}  // namespace
