// Convolutions and poolings on Cpu against their definitions, at seeded sizes and windows that
// reach every edge of its tiles. Launches are made here, since a graph fixes its windows at compile
// time.
#include <limits>
#include <random>
#include <support/plain_device.hpp>
#include <support/reference.hpp>
#include <tenon/cpu/policy.hpp>

namespace {

using namespace tenon;
using namespace tenon::detail;

/// Dense floats, with the extents from the inside.
struct Operand4 {
  Extents shape;
  xt::xarray<float> values;

  Operand4(Index a, Index b, Index c, Index d)
      : shape{4, {a, b, c, d, 1, 1}},
        values(support::random_array<float>({static_cast<std::size_t>(a * b * c * d)},
                                            static_cast<unsigned>(a + d), -1, 1)) {}

  Argument argument() {
    const Index* extent = shape.extent;
    return {reinterpret_cast<std::byte*>(values.data()),
            0,
            {1, extent[0], extent[0] * extent[1], extent[0] * extent[1] * extent[2]}};
  }
};

/// The result has the shape of `like`.
template <template <class, class, class> class Kernel, class Op>
xt::xarray<float> launched(const auto& device, const Slides& slides, Operand4 like, Operand4 a,
                           Operand4 b) {
  like.values.fill(77);
  const Extents shapes[] = {a.shape, b.shape, like.shape};
  const Argument arguments[] = {a.argument(), b.argument(), like.argument()};
  Launch launch{arguments, 3};
  std::copy_n(like.shape.extent, 4, launch.extent);
  launch.shapes = shapes;
  launch.slides = slides;
  device.launch(Kernel<Op, float, Storing>{}, launch);
  return like.values;
}

/// Returns the result.
template <template <class, class, class> class Kernel, class Op>
Operand4 check_kernel(const Slides& slides, Operand4 like, const Operand4& a, const Operand4& b) {
  CAPTURE(std::string(Op::name));
  const xt::xarray<float> alone = launched<Kernel, Op>(Cpu({}), slides, like, a, b);
  CHECK(launched<Kernel, Op>(Cpu({.threads = 3}), slides, like, a, b) == alone);
  like.values = launched<Kernel, Op>(support::PlainDevice<>({}), slides, like, a, b);
  CHECK_CLOSE(alone, like.values, 2e-4);
  return like;
}

struct Sizes4 {
  Index images, height, width, groups, inputs, outputs;
};

Index windows(const Slide& slide, Index extent) {
  return floor_divide(extent + 2 * slide.padding - slide.span(), slide.stride) + 1;
}

void check_windows(const Sizes4& sizes, const Slides& slides) {
  const Index down = windows(slides.height, sizes.height);
  const Index across = windows(slides.width, sizes.width);
  REQUIRE(std::min(down, across) > 0);
  const Operand4 fine(sizes.groups * sizes.inputs, sizes.width, sizes.height, sizes.images);
  const Operand4 coarse(sizes.groups * sizes.outputs, across, down, sizes.images);
  const Operand4 weights(sizes.groups * sizes.outputs, sizes.inputs, slides.height.taps,
                         slides.width.taps);
  check_kernel<ConvolutionKernel, Convolve>(slides, coarse, fine, weights);
  check_kernel<ConvolutionKernel, ConvolveTransposed>(slides, fine, coarse, weights);
  check_kernel<ConvolutionKernel, Correlate>(slides, weights, fine, coarse);

  const Operand4 pooled(sizes.groups * sizes.inputs, across, down, sizes.images);
  const Operand4 greatest = check_kernel<PoolingKernel, WindowMax>(slides, pooled, fine, fine);
  const Operand4 winners = check_kernel<PoolingKernel, WindowFind>(slides, pooled, fine, greatest);
  check_kernel<PoolingKernel, WindowRoute<true>>(slides, fine, pooled, winners);
  check_kernel<PoolingKernel, WindowSum<true>>(slides, fine, pooled, pooled);
}

TEST_CASE("windows of seeded sizes") {
  std::mt19937 engine(3);
  const auto from_one_to = [&](Index most) { return 1 + static_cast<Index>(engine()) % most; };
  const auto slide = [&] {
    return Slide{from_one_to(4), from_one_to(3), from_one_to(4) - 1, from_one_to(2)};
  };
  for (int trial = 0; trial < 150; ++trial) {
    CAPTURE(trial);
    const Slides slides{slide(), slide()};
    Sizes4 sizes{from_one_to(3),
                 slides.height.span() + from_one_to(4) - 1,
                 slides.width.span() + from_one_to(9) - 1,
                 from_one_to(2),
                 from_one_to(19),
                 from_one_to(19)};
    if (trial % 5 == 0) sizes.inputs = 1;
    if (trial % 10 == 0) sizes.outputs = 1, sizes.groups = from_one_to(70);
    check_windows(sizes, slides);
  }
}

TEST_CASE("3 x 3 windows, which go by Winograd's method") {
  const auto padded = [](Index down, Index across) {
    return Slides{{3, 1, down, 1}, {3, 1, across, 1}};
  };
  check_windows({4, 15, 14, 1, 75, 73}, padded(1, 1));
  check_windows({3, 9, 12, 2, 17, 33}, padded(0, 3));
  check_windows({9, 2, 8, 1, 64, 16}, padded(1, 1));
  check_windows({2, 50, 45, 1, 16, 16}, padded(2, 0));
  check_windows({1, 7, 7, 1, 130, 70}, padded(1, 1));  // the fewest tiles
}

TEST_CASE("the few frames of a stream, whose weights are read in place") {
  check_windows({1, 1, 640, 1, 1, 66}, {{}, {256, 128, 0, 1}});  // The last outputs are packed.
  check_windows({2, 1, 3, 2, 250, 48}, {{}, {3, 1, 1, 1}});      // groups, and two parts of depth
  check_windows({1, 1, 2, 1, 20, 32}, {{3, 1, 1, 1}, {3, 2, 1, 1}});  // Taps meet only padding.
  check_windows({1, 1, 5, 1, 20, 32}, {{3, 1, 1, 1}, {3, 1, 1, 1}});  // The others lie apart.
}

TEST_CASE("low images, where whole rows of taps meet only padding") {
  const Slide three{3, 1, 1, 1};
  check_windows({2, 1, 9, 1, 130, 5}, {three, three});        // So do whole parts of the depth.
  check_windows({2, 2, 9, 1, 50, 5}, {{7, 1, 3, 1}, three});  // Others begin or end there.
  check_windows({2, 1, 6, 2, 3, 4}, {{2, 1, 1, 2}, three});   // All taps miss the image.
  check_windows({2, 1, 9, 33, 1, 1}, {{5, 1, 2, 1}, three});  // a depthwise one
}

TEST_CASE("depthwise windows, with every remainder of pixels") {
  for (Index width = 5; width <= 10; ++width) {
    CAPTURE(width);
    check_windows({1, 3, width, 49, 1, 1}, {{3, 1, 1, 1}, {3, 1, 1, 1}});
    check_windows({1, 5, 2 * width, 33, 1, 1}, {{5, 1, 2, 1}, {5, 2, 2, 1}});  // taps in two turns
  }
}

/// A device that only asks whether Cpu would skip zeros.
struct SparseChoice {
  bool* is_made;

  void launch(ConvolutionKernel<ConvolveTransposed, float, Storing>, const Launch& launch) const {
    *is_made = SparseTransposed<float>(launch).suits(0.6);
  }
  void launch(ConvolutionKernel<Correlate, float, Storing>, const Launch& launch) const {
    const Images<float> coarse(launch, 1);
    const Patches<float> patches{{launch, 0},
                                 Walk::forwards(launch.slides.height, coarse.extent[height_axis]),
                                 Walk::forwards(launch.slides.width, coarse.extent[width_axis]),
                                 launch.extent[input_axis]};
    *is_made = SparseCorrelation<float, 384>::suits(patches, coarse, 32, 0.6);
  }
};

/// Also that an infinity, at this place in the operand that is dense, isn't lost among the zeros.
template <class Op>
void check_sparse(const Slides& slides, const Operand4& like, Operand4 a, Operand4 b, Index place) {
  bool is_made = false;
  launched<ConvolutionKernel, Op>(SparseChoice{&is_made}, slides, like, a, b);
  CHECK(is_made);
  check_kernel<ConvolutionKernel, Op>(slides, like, a, b);

  constexpr bool first_is_dense = std::same_as<Op, Correlate>;
  (first_is_dense ? a : b).values(place) = std::numeric_limits<float>::infinity();
  (first_is_dense ? b : a).values.fill(0);
  CHECK(xt::any(xt::isnan(launched<ConvolutionKernel, Op>(Cpu({}), slides, like, a, b))));
}

TEST_CASE("both gradients where most of the coarse images is 0") {
  const auto check = [](const Sizes4& sizes, const Slides& slides) {
    const Operand4 fine(sizes.groups * sizes.inputs, sizes.width, sizes.height, sizes.images);
    Operand4 coarse(sizes.groups * sizes.outputs, windows(slides.width, sizes.width),
                    windows(slides.height, sizes.height), sizes.images);
    for (float& value : coarse.values.storage()) value = value > 0.9F ? value : 0;
    const Operand4 weights(sizes.groups * sizes.outputs, sizes.inputs, slides.height.taps,
                           slides.width.taps);
    check_sparse<Correlate>(slides, weights, fine, coarse,
                            (sizes.width + 2) * fine.shape.extent[0]);
    // On an image of one row, the first row of taps reaches no result.
    const Index tap = sizes.height == 1 ? sizes.outputs * sizes.inputs : 0;
    if (sizes.groups == 1) check_sparse<ConvolveTransposed>(slides, fine, coarse, weights, tap + 7);
  };
  check({8, 11, 13, 1, 32, 33}, {{3, 1, 1, 1}, {3, 1, 1, 1}});
  check({9, 12, 14, 1, 16, 70}, {{2, 2, 1, 3}, {5, 2, 2, 1}});
  check({8, 1, 40, 1, 32, 33}, {{3, 1, 1, 1}, {3, 1, 1, 1}});
  check({1, 17, 16, 2, 96, 33}, {{2, 1, 1, 1}, {3, 1, 1, 1}});
}

TEST_CASE("windows larger than the tiles, and no images") {
  const Slide three{3, 1, 1, 1};
  check_windows({2, 15, 14, 1, 75, 73}, {three, {3, 1, 2, 2}});  // the depth, and the outputs
  check_windows({1, 1, 1500, 1, 33, 5}, {{}, {5, 2, 0, 1}});     // a row
  check_windows({6, 20, 21, 130, 1, 1}, {three, three});         // the channels of a depthwise one
  check_windows({2, 9, 70, 1, 3, 2}, {{5, 5, 2, 1}, {6, 6, 1, 1}});  // the taps, and the phases
  check_windows({3, 1, 2, 1, 5, 9}, {three, {5, 1, 2, 1}});          // Some taps meet only padding.
  check_windows({1, 6, 40, 1, 130, 3}, {{5, 1, 2, 1}, {}});          // parts that split a line
  check_windows({0, 3, 3, 1, 2, 2}, {three, three});
}

}  // namespace
