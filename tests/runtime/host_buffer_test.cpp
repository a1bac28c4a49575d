#include <doctest/doctest.h>

#include <tenon/runtime/host_buffer.hpp>
#include <utility>

TEST_CASE("a host buffer that was moved from allocates again") {
  tenon::detail::HostBuffer first;
  REQUIRE(first.reserve(64));
  const tenon::detail::HostBuffer second(std::move(first));
  // NOLINTBEGIN(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
  REQUIRE(first.reserve(8));
  CHECK(first.data() != nullptr);
  CHECK(first.data() != second.data());
  // NOLINTEND(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
}
