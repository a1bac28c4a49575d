// Mistakes with recurrent layers, in the form that in_define.cpp describes.
#include <tenon/tenon.hpp>

using namespace tenon;

inline constexpr Dim<"frames"> frames;
inline constexpr RecurrentOptions stateful{.stateful = true};

struct Net {
  static constexpr void define(Graph<Net>& g) {
    auto x = input<float, frames, batch, 8>(g, "x");
    auto n = input<int, batch>(g, "n");
    auto h = input<float, 1, batch, 4>(g, "h");
    auto step = input<float, batch, 8>(g, "step");
#if defined(LSTM_OF_RANK_FOUR)  // a recurrent layer takes | float[1, frames, batch, 8]
    auto a = lstm<4>("r", unsqueeze<0>(x)).output;
#elif defined(LSTM_OF_INTEGERS)  // needs float or double | int32[frames, batch, 8]
    auto a = lstm<4>("r", cast<int>(x)).output;
#elif defined(STATEFUL_IN_BOTH_DIRECTIONS)  // both stateful and bidirectional
    auto a = gru<4, RecurrentOptions{.bidirectional = true, .stateful = true}>("r", x).output;
#elif defined(GRU_WITH_RELU)  // choice of nonlinearity
    auto a = gru<4, RecurrentOptions{.cell = {.nonlinearity = Nonlinearity::relu}}>("r", x).h;
#elif defined(RECURRENT_OPTIONS_AS_ARGUMENT)  // its options are a template argument
    auto a = lstm<4>("r", x, stateful).output;
#elif defined(RESET_WITHOUT_STATE)  // if stateful, Reset
    auto a = rnn<4>("r", x, Reset{n == 0}).output;
#elif defined(INITIAL_WITHOUT_RESET)  // only where Reset says so
    auto a = gru<4, stateful>("r", x, Initial{h}).output;
#elif defined(LSTM_INITIAL_WITHOUT_C)  // shapes do not fit | float[1, batch, 4]
    auto a = lstm<4>("r", x, Initial{h}).output;
#elif defined(LENGTHS_OF_THE_OTHER_AXIS)  // shapes do not fit | int32[batch] | float[1, frames, 4]
    auto a = gru<4, RecurrentOptions{.batch_first = true}>("r", x, Lengths{n}).output;
#elif defined(CELL_STATE_SHAPE)  // a cell takes x | float[batch, 8] | float[1, batch, 4]
    auto a = lstm_cell("r", step, LstmState{h, h}).h;
#elif defined(DROPOUT_OF_ONE_LAYER)  // two for dropout
    auto a = gru<4, RecurrentOptions{.dropout = 0.5}>("a", input<float, 5, batch, 2>(g, "a")).output;
#elif defined(CARRIED_BATCH_NOT_FIRST)  // must be the first axis | float[2, batch, 3]
    auto a = carried<float, 2, batch, 3>(g, "a");
#else
    auto a = lstm<4, stateful>("r", x, Lengths{n}, Initial{h, h}, Reset{n == 0}).output;
    output("b", gru_cell("cell", step, squeeze<0>(h)));
#endif
    output("a", relu(a));
  }
};

int main() { const Model<Net> model; }
