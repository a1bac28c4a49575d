// Each branch is a mistake, and the #else the twin that compiles. The comment lists, between bars,
// what the first error says and then what else the diagnostic shows. It must name the next line.
#include <tenon/tenon.hpp>
#include <vector>

using namespace tenon;

inline constexpr Dim<"frames"> frames;

struct Other {};

struct Net {
  static constexpr void define(Graph<Net>& g) {
    auto image = input<float, batch, 784>(g, "image");
    auto label = input<int, batch>(g, "label");
    auto clip = input<float, frames, 784>(g, "clip");
    auto w = parameter<float, 784, 10>(g, "w");
    auto logits = dense<10>("fc", image);
#if defined(TWO_GRAPHS)  // different graphs | Net | Other
    Graph<Other> h; auto a = logits + input<float, batch, 10>(h, "x");
#elif defined(SHAPES_DIFFER)  // shapes do not fit | float[batch, 10] | float[batch, 784]
    auto a = logits + image;
#elif defined(MATMUL_SHAPES)  // shapes do not fit | float[batch, 10] | float[784, 10]
    auto a = matmul(logits, w);
#elif defined(NAMED_DIMENSIONS)  // different named dimensions | float[batch, 10] | float[frames, 10]
    auto a = logits * matmul(clip, w);
#elif defined(BOTH_ENLARGED)  // enlarges both operands | float[batch, 1] | float[batch]
    auto a = sum<1>(logits, keepdim) - sum<1>(logits);
#elif defined(HOST_XARRAY)  // host array is no tensor | xarray
    auto a = logits + *static_cast<xt::xarray<float>*>(nullptr);
#elif defined(HOST_VECTOR)  // host array is no tensor | vector
    auto a = matmul(image, std::vector<float>());
#elif defined(ELEMENT_TYPES)  // element types differ | float[batch] | int32[batch]
    auto a = sum<1>(logits) + label;
#elif defined(FRACTION_FOR_INTEGER)  // element types differ | int32[batch] | a fraction
    auto a = label * 0.5;
#elif defined(NOT_FLOATING)  // needs float or double | int32[batch]
    auto a = exp(label);
#elif defined(NO_SUCH_AXIS)  // no such axis | float[batch, 10]
    auto a = sum<2>(logits);
#elif defined(RESHAPE_COUNT)  // keep the number of elements | float[batch, 10] | float[batch, 3, 3]
    auto a = reshape<batch, 3, 3>(logits);
#elif defined(REASSIGNED_SHAPE)  // shapes do not fit | float[batch, 10] | float[batch, 784]
    auto a = logits = image;
#elif defined(RANK_SEVEN)  // at most 6 extents
    auto a = input<float, 1, 1, 1, 1, 1, 1, 1>(g, "x");
#elif defined(CARRY_CHANGES)  // changes the shape or type of the carry | float[784, 10] | float[784]
    auto a = scan([](auto, auto x) { return std::pair{x, x}; }, w, clip).first;
#elif defined(REPEATED_PARAMETER)  // declared twice | fc.weight
    auto a = dense<10>("fc", image);
#elif defined(INITIALIZER_RANGE)  // out of range | the initializer
    auto a = state<std::uint8_t>(g, "s", init::constant(300));
#elif defined(SHARED_DIFFERS)  // shared, but with another shape | fc.weight
    auto a = dense<9>(shared("fc"), image);
#else
    auto a = logits + matmul(image, w) + dense<10>(shared("fc"), image) + sum<1>(logits, keepdim);
    state<std::uint8_t>(g, "s", init::constant(255));
    output("b", broadcast<batch, batch>(sum<1>(logits, keepdim)) - sum<1>(logits));
    output("c", exp(cast<float>(label * 2)) + sum<1, 2>(reshape<batch, 2, 5>(logits)));
    output("d", scan([](auto h, auto x) { return std::pair{h, x}; }, w, clip).first);
#endif
    output("a", relu(a));

#if defined(FLOAT_LABELS)  // labels must have an integer | float[batch]
    auto loss = mean(cross_entropy(logits, cast<float>(label)));
#elif defined(LOSS_SHAPES)  // shapes do not fit | float[batch, 10] | float[10]
    auto loss = mean(mse(logits, sum<0>(logits)));
#else
    auto loss = mean(cross_entropy(logits, label)) + mean(mse(logits, logits));
#endif
    output("loss", loss);

#if defined(LOSS_NO_SCALAR)  // must be a scalar | float[batch]
    action(g, "train", Adam{}.minimize(cross_entropy(logits, label)));
#elif defined(NO_PARAMETER)  // depends on no parameter | train
    action(g, "train", Adam{}.minimize(mean(image) + stop_gradient(loss)));
#elif defined(BAD_BETA)  // out of range | beta2
    action(g, "train", Adam{.beta2 = 1}.minimize(loss));
#elif defined(ASSIGNED_INPUT)  // only state and parameters
    action(g, "train", assign(image, image * 2));
#elif defined(TWO_WRITES)  // writes this tensor twice | "w"
    action(g, "train", assign(w, w * 2), assign(w, w * 3));
#elif defined(LEAVES_SCAN)  // leave a scan's cell only
    scan([&](auto h, auto x) { loss = sum(x); return std::pair{h, x}; }, w, clip); output("e", -loss);
    action(g, "train", Adam{}.minimize(mean(logits)));
#else
    action(g, "train", Adam{}.minimize(loss));
#endif
  }
};

int main() {
  const std::vector<float> images(784);
  const std::vector<int> labels(1);
  Model<Net> model({.seed = 1});
  const float loss = model.run<"loss", "train">(feed<"image">(images), feed<"label">(labels));
  return loss > 0 ? 0 : 1;
}
