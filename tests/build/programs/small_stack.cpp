// P22: large fixed shapes don't live on the stack. This runs with 1 MiB of it.
#include <algorithm>
#include <tenon/io/checkpoint.hpp>
#include <tenon/tenon.hpp>
#include <vector>

namespace {

using namespace tenon;

struct Wide {
  static constexpr void define(Graph<Wide>& g) {
    auto weight = parameter<float, 1024, 4096>(g, "fc.weight", init::constant(0x1p-12));
    parameter<float, 1024>(g, "fc.bias", init::zeros);
    auto y = dense<1024>(shared("fc"), input<float, 4096>(g, "x"));
    output("y", y);
    output("slope", gradient(sum(y), weight));
    action(g, "train", Adam{}.minimize(sum(y)));
  }
};

}  // namespace

int main() try {
  Model<Wide> model;
  const auto [y, slope] = model.run<"y", "slope", "train">(feed<"x">(std::vector<float>(4096, 1)));
  save(model, "wide.safetensors");
  Model<Wide> loaded;
  load(loaded, "wide.safetensors");
  const Model<Wide> copy = loaded;
  const auto weight = copy.get<"fc.weight">();
  const auto is_one = [](float value) { return value == 1; };
  const auto has_moved = [](float value) { return std::abs(value - (0x1p-12F - 1e-3F)) < 1e-8F; };
  return std::all_of(y.begin(), y.end(), is_one) &&
                 std::all_of(slope.begin(), slope.end(), is_one) &&
                 std::all_of(weight.begin(), weight.end(), has_moved)
             ? 0
             : 1;
} catch (...) {
  return 2;
}
