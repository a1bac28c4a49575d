// tanh(a * b + c) * sigmoid(a) + 0.5 * c on 65,536 elements, which fuses into one kernel.
#include <cmath>
#include <cstddef>
#include <tenon/tenon.hpp>

#include "measure.hpp"

namespace workloads {
namespace {

using namespace tenon;

constexpr int elements = 65'536;

struct Chain {
  static constexpr void define(Graph<Chain>& g) {
    auto a = input<float, elements>(g, "a");
    auto b = input<float, elements>(g, "b");
    auto c = input<float, elements>(g, "c");
    output("y", tanh(a * b + c) * sigmoid(a) + 0.5 * c);
  }
};

class ElementwiseChain {
 public:
  ElementwiseChain() { model_.prepare<"y">(); }

  void step() { model_.run_into(into<"y">(y_), feed<"a">(a_), feed<"b">(b_), feed<"c">(c_)); }

  bool is_correct() const {
    for (std::size_t i = 0; i < elements; ++i) {
      const double a = a_(i);
      const double error = std::tanh(a * b_(i) + c_(i)) / (1 + std::exp(-a)) + 0.5 * c_(i) - y_(i);
      if (std::isnan(error) || std::abs(error) > 1e-6) return false;
    }
    return true;
  }

 private:
  Model<Chain> model_{{.seed = 1, .threads = thread_count()}};
  xt::xtensor<float, 1> a_ = normal({elements}, 1);
  xt::xtensor<float, 1> b_ = normal({elements}, 2);
  xt::xtensor<float, 1> c_ = normal({elements}, 3);
  xt::xtensor<float, 1> y_ = normal({elements}, 4);
};

BENCHMARK(measure<ElementwiseChain>)->Name("elementwise_chain")->UseRealTime();

}  // namespace
}  // namespace workloads
