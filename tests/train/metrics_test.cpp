#include <doctest/doctest.h>

#include <support/reference.hpp>
#include <tenon/train/metrics.hpp>

namespace {

using namespace tenon;
using support::Array;
using Labels = std::vector<int>;

constexpr float nan = std::numeric_limits<float>::quiet_NaN();

TEST_CASE("a mean weighs batches by their items") {
  RunningMean mean;
  CHECK(std::isnan(mean.value()));
  mean.add(1.0F, 3);
  mean.add(nan, 0);
  mean.add(std::vector{5.0, 7.0});
  CHECK(mean.value() == 3);
}

TEST_CASE("accuracy and top-k, with ties, NaN and padding") {
  const xt::xtensor<float, 2> scores{{3, 2, 1}, {3, 2, 1}, {3, 2, 1},
                                     {1, 1, 1}, {1, 1, 1}, {nan, 0, 0}};
  const Labels labels{0, 1, 2, 0, 1, 0};
  for (const auto& [k, hits] : {std::pair{1, 2}, {2, 4}, {3, 5}, {9, 5}}) {
    TopKAccuracy top(k);
    top.add(scores, labels);
    CHECK(top.value() == hits / 6.0);
  }
  Accuracy accuracy({.ignore_index = -1});
  accuracy.add(std::vector<float>{0, 1, 0, 1, 0, 1}, Labels{1, -1, 0});
  accuracy.add(Labels{4, 5}, Labels{4, 5});
  CHECK(accuracy.value() == 0.75);

  CHECK_ERROR("label 3, which is out of range for 3",
              accuracy.add(scores, Labels{0, 0, 0, 0, 0, 3}));
  CHECK_ERROR("18 scores for 2 labels", accuracy.add(scores, Labels{0, 0}));
  CHECK_ERROR("two or more classes", accuracy.add(std::vector<float>{1, 2}, Labels{0, 1}));
  CHECK_ERROR("1 predicted classes for 2 labels", accuracy.add(Labels{1}, Labels{0, 1}));
  CHECK(accuracy.value() == 0.75);
  CHECK_ERROR("need floating-point scores", TopKAccuracy(2).add(Labels{1}, Labels{1}));
}

TEST_CASE("a confusion matrix has a row for each label") {
  ConfusionMatrix matrix(3);
  matrix.add(xt::xtensor<float, 2>{{0, 0, 1}, {1, 1, 0}}, Labels{0, 1});
  matrix.add(Labels{2, 1}, Labels{0, 1});
  CHECK_CLOSE(matrix.counts(), Array{{0, 0, 2}, {1, 1, 0}, {0, 0, 0}});
  CHECK_ERROR("predicted class 3", matrix.add(Labels{3}, Labels{0}));
  CHECK_ERROR("of 3 classes has 2 scores", matrix.add(std::vector<float>{1, 2}, Labels{0}));
}

TEST_CASE("metrics are saved and restored exactly") {
  RunningMean first;
  RunningMean second;
  ConfusionMatrix matrix(2);
  first.add(0.1);
  second.add(nan);
  matrix.add(Labels{1}, Labels{0});
  Metadata saved = state_of(first, second, matrix);
  first.reset(), second.reset(), matrix.reset();
  second.add(1);
  restore_state(saved, first, second, matrix);
  CHECK(first.value() == 0.1);
  CHECK(std::isnan(second.value()));
  CHECK_CLOSE(matrix.counts(), Array{{0, 1}, {0, 0}});

  ConfusionMatrix larger(3);
  CHECK_ERROR("not one of 3 classes", restore_state(saved, larger));
  saved["state.total"] = "1x";
  CHECK_ERROR("'state.total' is '1x'", restore_state(saved, first));
}

}  // namespace
