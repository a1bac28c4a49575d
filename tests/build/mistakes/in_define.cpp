// Each branch is a mistake, and the #else the twin that compiles. The comment lists, between bars,
// what the first error says and then what else the diagnostic shows. It must name the next line.
#include <tenon/tenon.hpp>
#include <vector>

using namespace tenon;

inline constexpr Dim<"frames"> frames;

struct Other {};

struct Kernel {
  static constexpr const char* name = "kernel";
  static void cpu(KernelArray<float>, KernelArray<const float>) {}
};

struct Net {
  static constexpr void define(Graph<Net>& g) {
    auto image = input<float, batch, 784>(g, "image");
    auto label = input<int, batch>(g, "label");
    auto clip = input<float, frames, 784>(g, "clip");
    auto w = parameter<float, 784, 10>(g, "w");
    auto logits = dense<10>("fc", image);
    auto picture = input<float, batch, 4, 14, 14>(g, "picture");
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
#elif defined(CONV_RANK)  // in 1d, and | float[batch, 784]
    auto a = conv2d<8, 3>("conv", image);
#elif defined(CONV_WINDOW)  // do not fit the tensor | float[batch, 4, 14, 14]
    auto a = conv2d<8, 8, {.dilation = 2}>("conv", picture);
#elif defined(CONV_GROUPS)  // groups must divide | float[batch, 4, 14, 14]
    auto a = conv2d<6, 3, {.groups = 3}>("conv", picture);
#elif defined(CONV_WEIGHT)  // a weight is | float[batch, 4, 14, 14] | float[784, 10]
    auto a = conv2d(picture, w);
#elif defined(CONV_OPTIONS)  // they are a template argument
    auto a = conv2d<8, 3>("conv", picture, {.padding = 1});
#elif defined(TRANSPOSED_CONV_OPTIONS)  // they are a template argument
    auto a = conv_transpose2d<8, 3>("conv", picture, {.stride = 2});
#elif defined(CONV_OPTIONS_AFTER_WEIGHT)  // they are a template argument
    auto a = conv2d(picture, parameter<float, 8, 4, 3, 3>(g, "k"), {.stride = 2});
#elif defined(POOL_OPTIONS)  // they are a template argument
    auto a = max_pool2d<3>(picture, {.stride = 2});
#elif defined(AXIS_AS_ARGUMENT)  // axes are template arguments | float[batch, 10]
    auto a = sum(logits, 1);
#elif defined(POOL_PADDING)  // at most half its kernel
    auto a = max_pool2d<2, {.padding = 2}>(picture);
#elif defined(CONCAT_SHAPES)  // may differ only along | float[batch, 10] | float[frames, 784]
    auto a = concat<1>(logits, clip);
#elif defined(SPLIT_PARTS)  // make up the whole axis | float[batch, 10]
    auto [a, b, c] = chunk<1, 3>(logits);
#elif defined(FLOAT_INDICES)  // indices must have an integer | float[batch, 10]
    auto a = gather<1>(image, logits);
#elif defined(TOP_TOO_MANY)  // k must be from 1 | float[batch, 10]
    auto [a, b] = top_k<11>(logits);
#elif defined(HEADS_DO_NOT_DIVIDE)  // must divide the width | float[batch, 10]
    auto a = transformer_block<3, 8>("block", logits);
#elif defined(MASK_SHAPE)  // a mask broadcasts | float[batch, 10] | bool[batch, 784]
    auto a = attention(logits, logits, logits, image > 0);
#elif defined(RULE_SHAPE)  // a gradient of the same shape | float[batch, 784] | float[batch, 10]
    auto a = custom_gradient(logits, image, [](auto slope) { return slope; });
#else
    conv2d<6, 7, {.dilation = 2, .groups = 2}>("conv", max_pool2d<2, {.stride = 1, .padding = 1}>(picture));
    gather<1>(concat<1>(logits, image), top_k<10>(logits).second);
    transformer_block<2, 8>("block", std::get<0>(chunk<1, 5>(logits)));
    attention(logits, logits, logits, label > 0);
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
#elif defined(NO_GRADIENT)  // needs this opaque kernel's gradient
    auto loss = opaque<Kernel, float>(logits);
#elif defined(SPARSE_TIED)  // can only be looked up | table.weight
    auto loss = sum(dense<5>(shared("table"), embedding<5, 3>("table", label, {.sparse = true})));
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
#elif defined(UNKNOWN_SCOPE)  // not the whole name of a parameter | "f"
    action(g, "train", Adam{}.minimize(loss, {.only = {"f"}}));
#elif defined(SCOPES_DIFFER)  // source scope lacks this variable | target.weight
    dense<9>("target", image); action(g, "train", copy_scope(g, "fc", "target"));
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
