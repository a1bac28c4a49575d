#include <doctest/doctest.h>

#include <tenon/ops/logic.hpp>
#include <tenon/tenon.hpp>

namespace {

using namespace tenon;

/// Notes the line that a result's node must have, as a literal that follows the node.
constexpr void expect(const AnyTensor auto& result, unsigned line = __builtin_LINE()) {
  detail::literal(value_of(result).graph, ElementType::int64, line);
}

struct Lines {
  static constexpr void define(Graph<Lines>& g) {
    auto x = input<float, batch, 4>(g, "x");
    const auto row = input<float, 4>(g, "row");
    auto column = input<float, batch, 1>(g, "column");
    auto respelled = Tensor<Lines, float, batch, 4U>(x);
    auto lifted = input<float, 1, 1, 4>(g, "lifted");
    auto e = -x;
    auto p = x < e;
    expect(x == x);
    expect(x != x);
    expect(x == e);
    expect(e != x);
    expect(e == e);
    expect(e == row);
    expect(row == e);
    expect(e != row);
    expect(row != e);
    expect(column == x);
    expect(x != column);
    expect(x == respelled);
    expect(respelled != x);
    expect(x == lifted);
    expect(e == 1);
    expect(1 == e);
    expect(x != 1);
    expect(1 != x);
    expect(x += e);
    expect(e -= row);
    expect(x *= 2);
    expect(e /= x);
    expect(p && p);
    expect(true || p);
    expect(!p);
    expect(2 - e);
    expect(row >= e);
    static_assert(std::same_as<decltype(e += 1), decltype(e)&>);
    output("x", x);
  }
};

template <class X>
concept Incrementable = requires(X x) { x += 1; };
static_assert(Incrementable<Tensor<Lines, float>&> && !Incrementable<const Tensor<Lines, float>&>);

TEST_CASE("an operator's node has the operator's line, not its operands'") {
  const auto program = detail::record<Lines>();
  const auto& nodes = program.code.nodes;
  int checked = 0;
  for (int i = 1; i < nodes.size; ++i) {
    if (nodes[i].type != ElementType::int64) continue;
    CHECK(nodes[i - 1].site.line == nodes[i].attribute);
    ++checked;
  }
  CHECK(checked == 27);
}

}  // namespace
