// Checks an op of two operands: its value against xtensor, and its first and second gradients
// against finite differences.
#pragma once

#include <support/reference.hpp>
#include <tenon/tenon.hpp>

namespace support {

/// The shape of an operand. `batch` takes each size in turn.
template <auto... D>
struct Of {
  template <class Net>
  static constexpr auto declare(tenon::Graph<Net>& g, const char* name) {
    return tenon::input<double, D...>(g, name);
  }
  static Sizes sizes(std::size_t size) {
    return {tenon::detail::is_run_time(tenon::Derived(D))
                ? size
                : static_cast<std::size_t>(tenon::detail::fixed_extent(tenon::Derived(D)))...};
  }
};

template <class A, class B, class Op, bool SecondOrder>
struct OpNet {
  static constexpr void define(tenon::Graph<OpNet>& g) {
    auto a = A::declare(g, "a");
    auto b = B::declare(g, "b");
    auto y = Op{}(a, b);
    auto loss = sum(y * y + y);
    if constexpr (SecondOrder) {
      auto slope = gradient(loss, a);
      loss = sum(slope * slope);
    }
    output("y", y);
    output("loss", loss);
    output("da", gradient(loss, a));
    output("db", gradient(loss, b));
  }
};

template <class A, class B, bool SecondOrder = false, class Op, class Reference>
void check_op(Op, Reference reference, double low = -2) {
  tenon::Model<OpNet<A, B, Op, SecondOrder>> model;
  for (const std::size_t size : vector_edges) {
    CAPTURE(size);
    Array a = random_array(A::sizes(size), 1, low);
    Array b = random_array(B::sizes(size), 2, low);
    const auto run = [&] {
      return model.template run<"y", "loss", "da", "db">(tenon::feed<"a">(a), tenon::feed<"b">(b));
    };
    const auto loss = [&] { return std::get<1>(run()); };
    const auto [y, total, da, db] = run();
    const double tolerance = 1e-6 + 1e-8 * std::abs(total);
    CHECK_CLOSE(y, Array(reference(a, b)), 1e-12);
    CHECK_CLOSE(da, numeric_gradient(a, loss), tolerance);
    CHECK_CLOSE(db, numeric_gradient(b, loss), tolerance);
  }
}

}  // namespace support
