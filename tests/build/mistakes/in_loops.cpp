// Mistakes in loops and branches, in the form that in_define.cpp explains.
#include <tenon/tenon.hpp>

using namespace tenon;

inline constexpr Dim<"steps"> steps;

template <class H>
struct Held {
  H h;
};

struct Net {
  static constexpr void define(Graph<Net>& g) {
    auto xs = input<float, steps, batch, 4>(g, "xs");
    auto n = input<int, batch>(g, "n");
    auto h = constant<float, batch, 4>(g, 0);
    const auto add = [](auto carry, auto x) { return carry + x; };
#if defined(STRUCT_CARRY_CHANGES)  // changes the shape or type of the carry | float[batch, 4] | float[4]
    auto a = fold([](auto, auto x) { return std::tuple{sum<0>(x)}; }, Held<decltype(h)>{h}, xs);
#elif defined(CARRY_IS_A_NUMBER)  // must be a tensor, or a tuple
    auto a = fold(add, 0.0F, xs);
#elif defined(LENGTHS_NOT_PER_ITEM)  // must start with their axes | int32[batch] | float[4]
    auto a = fold(add, constant<float, 4>(g, 0), xs, Lengths{n});
#elif defined(LENGTHS_ARE_FLOATS)  // integer element type | float[batch]
    auto a = fold(add, h, xs, Lengths{cast<float>(n)});
#elif defined(WHILE_ON_MANY_BOOLS)  // must be one bool | bool[batch, 4]
    auto a = while_loop<9>([](auto y) { return y < 1; }, [](auto y) { return y + 1; }, h);
#elif defined(WHILE_CARRY_CHANGES)  // changes the shape or type of the carry | float[batch, 4] | float[4]
    auto a = while_loop<9>([](auto y) { return any(y < 1); }, [](auto y) { return sum<0>(y); }, h);
#elif defined(BRANCHES_DIFFER)  // must return the same shapes | float[batch, 4] | int32[batch]
    auto a = cond(any(n > 0), [&] { return h; }, [&] { return n; });
#elif defined(MAP_NOTHING_LIVE)  // at least one item
    auto a = map<0>([](auto x) { return x; }, xs);
#else
    auto a = fold(add, h, map<2>([](auto x) { return x * x; }, xs), Lengths{n});
    output("a", cond(any(n > 0), [&] { return a; }, [&] { return h; }));
#endif
  }
};

int main() { const Model<Net> model; }
