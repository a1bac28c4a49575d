#include <doctest/doctest.h>

#include <string>
#include <tenon/core/philox.hpp>
#include <tenon/core/shape.hpp>

namespace {

using namespace tenon;

constexpr Dim<"frames"> frames;
constexpr Dim<"width"> width;

constexpr Derived convolved(auto extent, int kernel, int stride, int padding) {
  return (extent + 2 * padding - kernel) / stride + 1;
}

static_assert(batch * frames == frames * batch);
static_assert(2 * width + 2 * width == 4 * width);
static_assert((frames + 1) * (frames - 1) == frames * frames - 1);
static_assert(convolved(convolved(frames, 2, 2, 0), 2, 2, 0) == convolved(frames, 4, 4, 0));
static_assert(2 * (frames / 2) != Derived(frames));

static_assert(std::same_as<detail::TypeOf<detail::canonical<784U>>, int>);
static_assert(detail::canonical<frames - frames + 3> == 3);
static_assert(
    std::same_as<detail::TypeOf<detail::canonical<convolved(frames, 3, 1, 1)>>, Dim<"frames">>);

struct AtFrames {
  using Value = detail::Index;
  Value value;
  static Value number(Value n) { return n; }
  Value name(std::string_view) const { return value; }
  static Value add(Value a, Value b) { return a + b; }
  static Value multiply(Value a, Value b) { return a * b; }
  static Value divide(Value a, Value b) { return detail::floor_divide(a, b); }
};

TEST_CASE("derived dimensions read as formulas") {
  CHECK(std::string((4 * width).formula) == "4*width");
  CHECK(std::string((frames * batch - 1).formula) == "batch*frames-1");
  CHECK(std::string(((frames + 1) / 2).formula) == "floor((frames+1)/2)");
}

TEST_CASE("the normal form has the value of what was written") {
  using detail::floor_divide;
  for (int scale = -3; scale <= 6; ++scale) {
    for (int shift = -4; shift <= 4; ++shift) {
      for (int first = 1; first <= 4; ++first) {
        const Derived formula = ((scale * frames + shift) / first - 1) / 3 * frames;
        for (detail::Index n = 0; n < 14; ++n) {
          REQUIRE(detail::read_formula(formula.formula, AtFrames{n}) ==
                  floor_divide(floor_divide(scale * n + shift, first) - 1, 3) * n);
        }
      }
    }
  }
}

TEST_CASE("a dimension can't be divided by 0") { CHECK_THROWS_AS(frames / 0, Error); }

TEST_CASE("Philox gives the known answers of its authors") {
  const auto zeros = detail::philox<std::uint64_t>(0, 0, 0);
  CHECK((zeros.w0 == 0x6627E8D5 && zeros.w1 == 0xE169C58D && zeros.w2 == 0xBC57AC4C &&
         zeros.w3 == 0x9B00DBD8));
  const auto pi =
      detail::philox<std::uint64_t>(0x299F31D0A4093822, 0x85A308D3243F6A88, 0x0370734413198A2E);
  CHECK((pi.w0 == 0xD16CFE09 && pi.w1 == 0x94FDCCEB && pi.w2 == 0x5001E420 && pi.w3 == 0x24126EA1));
}

}  // namespace
