// One Adam step of a small convolutional network, on a batch of 64.
#include <tenon/tenon.hpp>

#include "cnn.hpp"
#include "training_step.hpp"

namespace workloads {
namespace {

struct Pictures {
  static auto features() { return normal({64, 1, 28, 28}, 1); }
  static auto labels() { return classes({64}, 0, 10); }
};

const Registered<TrainingStep<Convolutional<tenon::Adam>, Pictures>> cnn_step("cnn_step");

}  // namespace
}  // namespace workloads
