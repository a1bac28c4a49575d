// The product of two square matrices. Both are fed, so any packing is part of the time.
#include <cmath>
#include <cstddef>
#include <tenon/tenon.hpp>

#include "measure.hpp"

namespace workloads {
namespace {

using namespace tenon;

template <int Size>
struct Product {
  static constexpr void define(Graph<Product>& g) {
    auto a = input<float, Size, Size>(g, "a");
    auto b = input<float, Size, Size>(g, "b");
    output("product", matmul(a, b));
  }
};

template <int Size>
class Gemm {
 public:
  Gemm() { model_.template prepare<"product">(); }

  void step() { model_.run_into(into<"product">(product_), feed<"a">(a_), feed<"b">(b_)); }

  /// Checks one element of every row and column.
  bool is_correct() const {
    for (std::size_t row = 0; row < Size; ++row) {
      const std::size_t column = row * 37 % Size;
      double error = product_(row, column);
      for (std::size_t k = 0; k < Size; ++k) error -= double{a_(row, k)} * b_(k, column);
      if (std::isnan(error) || std::abs(error) > 1e-6 * Size) return false;
    }
    return true;
  }

 private:
  Model<Product<Size>> model_{{.seed = 1, .threads = thread_count()}};
  xt::xtensor<float, 2> a_ = normal({Size, Size}, 1);
  xt::xtensor<float, 2> b_ = normal({Size, Size}, 2);
  xt::xtensor<float, 2> product_ = normal({Size, Size}, 3);
};

BENCHMARK(measure<Gemm<256>>)->Name("gemm_256")->UseRealTime();
BENCHMARK(measure<Gemm<1024>>)->Name("gemm_1024")->UseRealTime();

}  // namespace
}  // namespace workloads
