// A layer that isn't constexpr must not give a model that silently does nothing.
#include <tenon/tenon.hpp>

#ifndef MAYBE_CONSTEXPR
#define MAYBE_CONSTEXPR constexpr
#endif

namespace {

MAYBE_CONSTEXPR auto layer(tenon::AnyTensor auto x) { return relu(x); }

struct Net {
  static constexpr void define(tenon::Graph<Net>& g) {
    for (int i = 0; i < 2; ++i) output({"y", i}, layer(tenon::parameter<float>(g, {"w", i})));
  }
};

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage)
float first_output() { return tenon::Model<Net>().run<"y0">(); }
