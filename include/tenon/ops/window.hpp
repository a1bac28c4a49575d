// The primitives that slide a window over images. Their gradients are again among them.
//
// Images are [batch, height, width, channels], and weights are PyTorch's with the axes reversed:
// [width, height, inputs of a group, outputs]. With one axis to slide over, there is no height. The
// attribute is where the Slides lie in the table of numbers. "Fine" images are those that windows
// lie over, and "coarse" ones have an element for each window.
#pragma once

#include <cstdint>
#include <limits>
#include <tenon/ops/compare.hpp>

namespace tenon::detail {

template <PrimitiveOp Op>
constexpr Value slide(std::int64_t slides, int shape, Value a, Value b = {}) {
  return {a.graph, a.graph->add(info<Op>, a.type(), shape, slides, a.id, b.id)};
}

/// A gradient with the window of the node that is differentiated, and the shape of its operand.
template <PrimitiveOp Op>
constexpr Value slide_back(const Backward& back, int operand, Value a, Value b = {}) {
  return slide<Op>(back.result.node().attribute, back[operand].shape(), a, b);
}

struct ConvolutionOp : Primitive {
  static constexpr Kind kind = Kind::convolution;
};

/// From fine images and weights to coarse images.
struct Convolve : ConvolutionOp {
  static constexpr const char* name = "conv";
  static constexpr Value gradient(const Backward& back, int operand);
};

/// From coarse images and weights to fine images.
struct ConvolveTransposed : ConvolutionOp {
  static constexpr const char* name = "conv_transpose";
  static constexpr Value gradient(const Backward& back, int operand);
};

/// From fine and coarse images to weights.
struct Correlate : ConvolutionOp {
  static constexpr const char* name = "correlate";

  static constexpr Value gradient(const Backward& back, int operand) {
    return operand == 0 ? slide_back<ConvolveTransposed>(back, 0, back[1], back.gradient)
                        : slide_back<Convolve>(back, 1, back[0], back.gradient);
  }
};

constexpr Value Convolve::gradient(const Backward& back, int operand) {
  return operand == 0 ? slide_back<ConvolveTransposed>(back, 0, back.gradient, back[1])
                      : slide_back<Correlate>(back, 1, back[0], back.gradient);
}

constexpr Value ConvolveTransposed::gradient(const Backward& back, int operand) {
  return operand == 0 ? slide_back<Convolve>(back, 0, back.gradient, back[1])
                      : slide_back<Correlate>(back, 1, back.gradient, back[0]);
}

/// What a pooling's second operand holds, if it has one.
enum class Beside : std::uint8_t { nothing, windows, taps };

/// Each result starts as `first<T>`, and `step(result, a, b, tap)` takes in each element `a` that a
/// window joins to it. Padding is passed over. A window's taps are numbered, and come, in row-major
/// order.
struct PoolingOp : Primitive {
  static constexpr Kind kind = Kind::pooling;
  /// Whether it goes from coarse images to fine ones.
  static constexpr bool spreads = false;
  static constexpr Beside second = Beside::nothing;
  template <class T>
  static constexpr T first = 0;
};

template <bool Spreads>
struct WindowSum : PoolingOp {
  static constexpr const char* name = Spreads ? "spread_sum" : "sum_pool";
  static constexpr bool spreads = Spreads;

  template <class V>
  TENON_DETAIL_SHARED static V step(V result, V a, V, V) {
    return result + a;
  }
  static constexpr Value gradient(const Backward& back, int) {
    return slide_back<WindowSum<!Spreads>>(back, 0, back.gradient);
  }
};

/// Moves elements between each window and the tap of it that the second operand names.
template <bool Spreads>
struct WindowRoute : PoolingOp {
  static constexpr const char* name = Spreads ? "unpool" : "route_pool";
  static constexpr bool spreads = Spreads;
  static constexpr Beside second = Beside::windows;

  template <class V>
  TENON_DETAIL_SHARED static V step(V result, V a, V chosen, V tap) {
    return result + V::select(chosen.equals(tap), a, V(0));
  }
  static constexpr Value gradient(const Backward& back, int operand) {
    if (operand == 1) return {};
    return slide_back<WindowRoute<!Spreads>>(back, 0, back.gradient, back[1]);
  }
};

/// The first tap of each window whose element isn't less than the second operand.
struct WindowFind : PoolingOp {
  static constexpr const char* name = "find_in_window";
  static constexpr Beside second = Beside::windows;
  template <class T>
  static constexpr T first = std::numeric_limits<T>::max();

  template <class V>
  TENON_DETAIL_SHARED static V step(V result, V a, V greatest, V tap) {
    return V::select(a < greatest, result, V::select(tap < result, tap, result));
  }
};

struct WindowMax : PoolingOp {
  static constexpr const char* name = "max_pool";
  template <class T>
  static constexpr T first = -std::numeric_limits<T>::infinity();

  template <class V>
  TENON_DETAIL_SHARED static V step(V result, V a, V, V) {
    return result.maximum(a);
  }
  static constexpr Value gradient(const Backward& back, int) {
    const Node node = back.result.node();
    const Value winner = slide<WindowFind>(node.attribute, node.shape, back[0], back.result);
    return slide_back<WindowRoute<true>>(back, 0, back.gradient, winner);
  }
};

}  // namespace tenon::detail
