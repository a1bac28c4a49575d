// Mistakes in the use of a Model, in the form that in_define.cpp explains.
#include <array>
#include <iostream>
#include <tenon/tenon.hpp>
#include <vector>

using namespace tenon;

inline constexpr Dim<"width"> width;

struct Net {
  static constexpr void define(Graph<Net>& g) {
    auto logits = dense<10>("fc", dense<width>("hidden", input<float, batch, 784>(g, "image")));
    auto loss = mean(cross_entropy(logits, input<int, batch>(g, "label")));
    output("logits", logits);
    output("loss", loss);
    action(g, "train", Sgd{}.minimize(loss));
  }
};

struct Narrow {
  static constexpr void define(Graph<Narrow>& g) { parameter<float, 9>(g, "fc.bias"); }
};

int main() {
  const std::vector<float> images(784);
  const std::vector<int> labels(1);
#if defined(NOT_A_DEVICE)  // not a Device | Narrow
  Model<Net, Narrow> model({.seed = 1}, extent<width>(8));
#elif defined(UNBOUND_WIDTH)  // nothing binds this dimension | width
  Model<Net> model({.seed = 1});
#else
  Model<Net, Cpu> model({.seed = 1}, extent<width>(8));
#endif

#if defined(MISSING_FEED)  // not fed | label | in_calls.cpp:14
  auto [loss, logits] = model.run<"loss", "logits", "train">(feed<"image">(images));
#elif defined(UNKNOWN_FEED)  // no input of this name | lable
  auto [loss, logits] = model.run<"loss", "logits">(feed<"image">(images), feed<"lable">(labels));
#elif defined(REPEATED_FEED)  // fed twice | image
  auto logits = model.run<"logits">(feed<"image">(images), feed<"image">(images));
#elif defined(UNKNOWN_OUTPUT)  // no output or action of this name | los
  auto [loss, logits] = model.run<"los", "logits">(feed<"image">(images), feed<"label">(labels));
#elif defined(UNKNOWN_PRINTED)  // no output or action of this name | los
  std::cout << model.run<"los", "train">(feed<"image">(images)); const std::vector<float> logits;
#elif defined(FEED_POINTER)  // a flat range such as std::span | image | const float
  auto logits = model.run<"logits">(feed<"image">(images.data()));
#elif defined(FEED_TYPE)  // wrong element type | image | float[batch, 784] | int32
  auto logits = model.run<"logits">(feed<"image">(labels));
#elif defined(FEED_RANK)  // shape of the data does not fit | float[batch, 784] | float[?, ?, ?]
  auto logits = model.run<"logits">(feed<"image">(xt::xtensor<float, 3>()));
#elif defined(FEED_SIZE)  // shape of the data does not fit | float[batch, 784] | float x 783
  auto logits = model.run<"logits">(feed<"image">(std::array<float, 783>()));
#else
  auto [loss, logits] = model.run<"loss", "logits", "train">(feed<"image">(images), feed<"label">(labels));
#endif

  std::vector<float> scores(10);
#if defined(INTO_TEMPORARY)  // outlives the call | logits
  model.run_into(into<"logits">(std::vector<float>(10)), feed<"image">(images));
#elif defined(PREPARE_UNBOUND)  // nothing binds this dimension | batch
  model.prepare<"logits">();
#elif defined(UNKNOWN_VARIABLE)  // no parameter or state of this name | train.rate
  model.set<"train.rate">(0.1);
#elif defined(EVALUATE_RAW_ARRAY)  // host array is no tensor | vector
  auto product = evaluate(view(scores) * scores);
#elif defined(COPY_DIFFERS)  // lacks this weight | fc.bias | float[9] | float[10]
  Model<Narrow> narrow; copy_weights(model, narrow);
#else
  model.prepare<"logits">(extent<batch>(1));
  model.run_into(into<"logits">(scores), feed<"image">(images));
  model.set<"train.learning_rate">(0.1);
  std::cout << evaluate(view(scores) * view(scores)).size();
#endif
  return logits.size() == 10 ? 0 : 1;
}
