// A training step of a network that sorts "image" into ten classes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <random>
#include <tenon/tenon.hpp>
#include <vector>

#include "measure.hpp"

namespace workloads {

template <class Net, std::size_t Batch, std::size_t... Image>
class ClassifierStep {
 public:
  ClassifierStep() {
    std::mt19937 generator(2);
    std::ranges::generate(labels_, [&] { return std::uniform_int_distribution(0, 9)(generator); });
    model_.template prepare<"loss", "train">(tenon::extent<tenon::batch>(Batch));
    step();
    first_loss_ = loss_;
  }

  void step() {
    model_.template run_into<"train">(tenon::into<"loss">(loss_), tenon::feed<"image">(images_),
                                      tenon::feed<"label">(labels_));
  }

  bool is_correct() const { return loss_ < first_loss_; }

 private:
  tenon::Model<Net> model_{{.seed = 1, .threads = thread_count()}};
  xt::xtensor<float, 1 + sizeof...(Image)> images_ = normal({Batch, Image...}, 1);
  std::vector<int> labels_ = std::vector<int>(Batch);
  float loss_ = 0;
  float first_loss_ = 0;
};

}  // namespace workloads
