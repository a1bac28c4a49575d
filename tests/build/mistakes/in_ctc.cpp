// Mistakes in the use of ctc_loss, in the form that in_define.cpp explains.
#include <tenon/nn/ctc.hpp>
#include <tenon/tenon.hpp>

using namespace tenon;

struct Net {
  static constexpr void define(Graph<Net>& g) {
    auto scores = parameter<float, 9, 2, 5>(g, "scores");
    auto targets = state<int, 2, 3>(g, "targets");
    auto lengths = state<int, 2>(g, "lengths");
#if defined(CTC_BATCH_FIRST)  // ctc_loss needs log-probabilities | float[2, 9, 5] | int32[2, 3]
    auto loss = sum(ctc_loss(transpose<0, 1>(scores), targets, lengths, lengths));
#elif defined(CTC_LENGTHS)  // need lengths | float[9, 2, 5] | int32[2, 3]
    auto loss = sum(ctc_loss(scores, targets, lengths, targets));
#elif defined(CTC_BLANK)  // out of range | blank
    auto loss = sum(ctc_loss(scores, targets, {.blank = 5}));
#elif defined(CTC_SECOND_DERIVATIVE)  // a second derivative of ctc_loss
    auto loss = sum(gradient(sum(ctc_loss(scores, targets)), scores));
#else
    auto loss = sum(ctc_loss(scores, targets, lengths, lengths, {.blank = 4}));
#endif
    action(g, "train", Sgd{}.minimize(loss));
  }
};

int main() { Model<Net>().run<"train">(); }
