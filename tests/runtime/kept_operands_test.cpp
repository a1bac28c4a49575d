// The memory in which a device may keep a product's right operand from one step to the next.
#include <support/plain_device.hpp>
#include <support/reference.hpp>
#include <tenon/tenon.hpp>
#include <vector>

namespace {

using namespace tenon;

using Noted = std::vector<detail::Index>;

/// Notes for each product how often it has run with its memory, or -1 if it has none.
struct RepeatsDevice : support::PlainDevice<> {
  using PlainDevice::launch;
  using PlainDevice::PlainDevice;
  static inline Noted noted;

  template <class T, detail::Index Rows, detail::Index Depth, detail::Index Columns,
            detail::Access Right, class Body>
  static void launch(detail::MatMulKernel<T, Rows, Depth, Columns, Right, Body> kernel,
                     const detail::Launch& given) {
    noted.push_back(given.kept == nullptr ? -1 : given.repeats);
    PlainDevice::launch(kernel, given);
  }
};

struct NestedProducts {
  static constexpr Dim<"outer"> outer{};
  static constexpr Dim<"inner"> inner{};

  static constexpr void define(Graph<NestedProducts>& g) {
    auto weight = parameter<float, 40, 40>(g, "weight");
    const auto cell = [&](auto state, auto x) { return matmul(state, weight) + x; };
    const auto round = [&](auto state, auto xs) { return matmul(fold(cell, state, xs), weight); };
    output("last", fold(round, input<float, batch, 40>(g, "first"),
                        input<float, outer, inner, batch, 40>(g, "x")));
  }
};

TEST_CASE("a product keeps its weights only while its own loop has several steps") {
  Model<NestedProducts, RepeatsDevice> plain({.seed = 1});
  Model<NestedProducts> cpu({.seed = 1});
  unsigned seed = 0;
  const auto repeats = [&](std::size_t outer, std::size_t inner) {
    // Other weights each time, so that a copy from an earlier run would show.
    const auto weight = support::random_array<float>({40, 40}, ++seed, -0.2, 0.2);
    plain.set<"weight">(weight);
    cpu.set<"weight">(weight);
    const auto first = support::random_array<float>({3, 40}, 100);
    const auto x = support::random_array<float>({outer, inner, 3, 40}, 101);
    RepeatsDevice::noted.clear();
    const auto expected = plain.run<"last">(feed<"first">(first), feed<"x">(x));
    CHECK_CLOSE(cpu.run<"last">(feed<"first">(first), feed<"x">(x)), expected, 1e-4);
    return RepeatsDevice::noted;
  };
  CHECK(repeats(1, 1) == Noted{-1, -1});
  CHECK(repeats(1, 3) == Noted{0, 1, 2, -1});
  CHECK(repeats(2, 1) == Noted{-1, 0, -1, 1});
  CHECK(repeats(2, 2) == Noted{0, 1, 0, 0, 1, 1});
  CHECK(repeats(2, 2) == Noted{0, 1, 0, 0, 1, 1});
  CHECK(repeats(1, 1) == Noted{-1, -1});
}

struct Recomputed {
  static constexpr Dim<"steps"> steps{};

  static constexpr void define(Graph<Recomputed>& g) {
    auto weight = parameter<float, 40, 40>(g, "weight");
    auto first = input<float, batch, 40>(g, "first");
    const auto cell = [&](auto state, auto x) { return matmul(state, weight) + x; };
    auto last = fold(cell, first, input<float, steps, batch, 40>(g, "x"), {.recompute = true});
    output("slope", gradient(sum(last * last), first));
  }
};

TEST_CASE("a short last block leaves the other blocks their memory, in the next run too") {
  Model<Recomputed, RepeatsDevice> plain({.seed = 1});
  Model<Recomputed> cpu({.seed = 1});
  const auto first = support::random_array<float>({3, 40}, 1);
  const auto x = support::random_array<float>({7, 3, 40}, 2);
  for (unsigned run = 0; run < 2; ++run) {
    const auto weight = support::random_array<float>({40, 40}, 3 + run, -0.2, 0.2);
    plain.set<"weight">(weight);
    cpu.set<"weight">(weight);
    RepeatsDevice::noted.clear();
    const auto expected = plain.run<"slope">(feed<"first">(first), feed<"x">(x));
    CHECK_CLOSE(cpu.run<"slope">(feed<"first">(first), feed<"x">(x)), expected, 1e-4);
    // Blocks of 3, 3 and 1 steps, forwards and then backwards.
    CHECK(RepeatsDevice::noted == Noted{0, 1, 2, 0, 1, 2, -1, -1, 0, 1, 2, 0, 1, 2});
  }
}

}  // namespace
