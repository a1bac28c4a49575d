// Mistakes in the use of the trainer, in the form that in_define.cpp explains.
#include <tenon/tenon.hpp>
#include <tenon/train/fit.hpp>
#include <tenon/train/predict.hpp>
#include <vector>

using namespace tenon;

struct Net {
  static constexpr void define(Graph<Net>& g) {
    auto logits = dense<3>("fc", input<float, batch, 4>(g, "image"));
    auto loss = mean(cross_entropy(logits, input<int, batch>(g, "label")));
    output("logits", logits);
    output("loss", loss);
    action(g, "train", Sgd{}.minimize(loss));
  }
};

struct Counts { void after_epoch(TrainingStatus&) {} };
struct Unreachable { void after_epoch(int) {} };
struct Resumes { void restore(TrainingStatus&) {} };
struct Forgets { void add(float) {} void reset() {} };

int main() {
  Model<Net> model;
  const std::vector<float> images(4);
  const std::vector<int> labels(1);
  const std::vector right{record(feed<"image">(images), feed<"label">(labels))};
#if defined(FIELD_UNKNOWN)  // no input of this name | lable
  fit(model, std::vector{record(feed<"image">(images), feed<"lable">(labels))});
#elif defined(FIELD_MISSING)  // not fed | label | in_training.cpp:12
  fit(model, right, {}, validation(std::vector{record(feed<"image">(images))}));
#elif defined(FIELD_TYPE)  // wrong element type | image | float[batch, 4] | int32
  predict<"logits">(model, std::vector{record(feed<"image">(labels))});
#elif defined(NOT_A_RECORD)  // must be record( | float
  evaluate(model, images);
#elif defined(HOOK_UNCALLABLE)  // can't be called | after_epoch | Unreachable
  fit(model, right, {}, Unreachable{});
#elif defined(METRIC_READS_UNKNOWN)  // no output or action of this name | logit
  evaluate(model, right, metric<"logit", "label">("accuracy", Accuracy{}));
#elif defined(METRIC_FORGETS)  // this metric needs persist | Forgets
  fit(model, right, {}, Resumes{}, metric<"loss">("forgets", Forgets{}));
#else
  fit(model, right, {}, validation(right), Counts{}, Resumes{}, validation_metric<"loss">("forgets", Forgets{}));
  evaluate(model, right, metric<"logits", "label">("accuracy", Accuracy{}));
  predict<"logits">(model, std::vector{record(feed<"image">(images))});
#endif
}
