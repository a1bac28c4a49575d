// Cpu has a loop for one exact body, which a change to the scheduler could silently bypass.
#include <support/plain_device.hpp>
#include <support/reference.hpp>
#include <tenon/tenon.hpp>

namespace {

using namespace tenon;

struct CopyCountingDevice : support::PlainDevice<> {
  using PlainDevice::launch;
  using PlainDevice::PlainDevice;
  static inline int copies = 0;

  static void launch(detail::MapKernel<detail::StridedCopy<double>> kernel,
                     const detail::Launch& given) {
    ++copies;
    PlainDevice::launch(kernel, given);
  }
};

struct Turned {
  static constexpr Dim<"across"> across{};

  static constexpr void define(Graph<Turned>& g) {
    output("turned", transpose(input<double, batch, across>(g, "x")));
  }
};

TEST_CASE("a transposed output is a strided copy, also when tasks split its rows") {
  const auto x = support::random_array<double>({5000, 67}, 1);
  const xt::xarray<double> expected = xt::transpose(x);
  CHECK(Model<Turned>({.threads = 3}).run<"turned">(feed<"x">(x)) == expected);
  Model<Turned, CopyCountingDevice>({.seed = 1}).run<"turned">(feed<"x">(x));
  CHECK(CopyCountingDevice::copies == 1);
}

}  // namespace
