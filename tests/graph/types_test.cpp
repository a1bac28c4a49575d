#include <doctest/doctest.h>

#include <boost/hana/count_if.hpp>
#include <string>
#include <string_view>
#include <tenon/tenon.hpp>

namespace {

using namespace tenon;
namespace hana = boost::hana;

constexpr Dim<"frames"> frames;
constexpr Dim<"width"> width;

template <class Expected, class Actual>
constexpr void has_type(const Actual&) {
  static_assert(std::same_as<Actual, Expected>);
}

struct Typed {
  template <class T, auto... D>
  using Of = Tensor<Typed, T, D...>;

  static constexpr void define(Graph<Typed>& g) {
    using X = Of<float, batch, 4>;
    using W = Of<float, 4, 3>;
    using B = Of<float, 3>;
    using Y = Of<float, batch, 3>;
    auto x = input<float, batch, 4U>(g, "x");
    auto w = parameter<float, std::size_t{4}, 3>(g, "w");
    auto b = parameter<float, 3>(g, "b");
    has_type<X>(x);

    auto h = relu(matmul(x, w) + b);
    has_type<Expr<Relu, Expr<Add, Expr<MatMul, X, W>, B>>>(h);
    has_type<Expr<Tanh, Y>>(tanh(h));  // Deeper operands collapse.
    has_type<Expr<Mul, Of<float>, X>>(0.5F * x);
    has_type<Expr<Less, Of<float>, X>>(x > 0);
    has_type<Expr<Neg, X>>(-x);
    has_type<Expr<LogSoftmax, X>>(log(softmax(x)));
    has_type<Expr<Reduction<Sum, 0b10, true>, X>>(sum<-1>(x, keepdim));
    has_type<Y>(dense<3>("fc", x));
    for (int i = 0; i < 2; ++i) h = tanh(h) + h;
    h += 1;

    const auto is = []<class Expected, class E>(const E&) {
      static_assert(std::same_as<typename E::tensor_type, Expected>);
    };
    is.operator()<Of<bool, batch, 4>>(x == x * 2);
    is.operator()<Of<std::int64_t, batch>>(argmax<1>(x));
    is.operator()<Of<std::int64_t>>(sum(x > 0));
    is.operator()<Of<double, batch, 4>>(cast<double>(x));
    is.operator()<Of<float, batch, 4>>(where(x > 0, 1, 0.5));
    is.operator()<Of<float, 1, 3>>(reshape<1, 1>(sum(b)) + b);

    auto s = input<std::uint8_t, frames, batch, width>(g, "s");
    is.operator()<Of<std::uint8_t, batch * frames, width>>(reshape<frames * batch, width>(s));
    is.operator()<Of<std::uint8_t, frames - 1, batch, width>>(slice<0, 1, frames>(s));
    is.operator()<Of<std::uint8_t, frames, width, batch>>(transpose(s));
    has_type<Of<float, batch, 4 * width>>(dense<2 * width + width * 2>("gates", x));
    has_type<Of<float, batch, width>>(dense<4 * width / 4>("plain", x));
    static_assert(X::rank == 2 && X::extent<-1> == 4);

    const Of<float, batch, 4U> respelled = x;
    output("y", respelled + x);
  }
};
static_assert(records<Typed>());
static_assert(!std::convertible_to<Typed::Of<float, 3>, Typed::Of<float, 4>>);
static_assert(!std::convertible_to<Typed::Of<float, batch>, Typed::Of<float, frames>>);

struct Small {
  static constexpr unsigned first_line = __LINE__ + 2;
  static constexpr void define(Graph<Small>& g) {
    auto x = input<float, batch, 4>(g, "x");
    auto w = parameter<float, 4, 3>(g, "w");
    auto product = matmul(x, w);
    auto scaled = 2 * product;
    output("y", relu(scaled));
  }
};

static_assert(
    std::same_as<
        graph_t<Small>,
        hana::tuple<
            Node<detail::Input, Shape<float, batch, 4>>, Node<detail::Variable, Shape<float, 4, 3>>,
            Node<MatMul, Shape<float, batch, 3>, 0, 1>, Node<detail::Literal, Shape<float>>,
            Node<Mul, Shape<float, batch, 3>, 3, 2>, Node<Relu, Shape<float, batch, 3>, 4>>>);

static_assert(hana::count_if(graph_t<Small>{}, []<class N>(N) {
                return std::same_as<typename N::op, MatMul>;
              }) == 1U);

static_assert(hana::count_if(graph_t<Small>{}, []<class N>(N) {
                return std::string_view(N::op::name) == "variable";
              }) == 1U);

TEST_CASE("each node knows the user's line") {
  const auto& nodes = detail::result_of<detail::Recording<Small>>.code.nodes;
  const unsigned offsets[] = {0, 1, 2, 3, 3, 4};
  REQUIRE(nodes.size == 7);
  for (int i = 1; i < nodes.size; ++i) {
    CHECK(nodes[i].site.line == Small::first_line + offsets[i - 1]);
    CHECK(std::string(nodes[i].site.file).ends_with("types_test.cpp"));
  }
}

struct Scoped {
  static constexpr void define(Graph<Scoped>& g) {
    auto h = input<float, 2>(g, "x");
    for (int i = 9; i < 11; ++i) {
      const Scope block(g, {"block", i});
      h = dense<2>("fc", h, {.bias = i == 10});
    }
    for (int i = 0; i < 2; ++i) h = dense<2>(shared("tied"), h, {.bias = false});
    output("tied.weight", h + parameter<float, 2>(g, {"shift.", 0}));
  }
};

TEST_CASE("scopes prefix names, and a shared name is one parameter") {
  std::string names;
  for (const VariableInfo& variable : Model<Scoped>().variables())
    names += std::string(variable.name) + " ";
  CHECK(names == "block9.fc.weight block10.fc.weight block10.fc.bias tied.weight shift.0 ");
}

}  // namespace
