// Cuda on several GPUs, with a thread for each rank. One GPU still makes a communicator of one.
#include <doctest/doctest.h>

#include <cuda/tested.hpp>
#include <support/thread_ranks.hpp>
#include <tenon/distributed.hpp>
#include <tenon/federated.hpp>

using namespace tenon;
using cuda_tests::Tested;

/// Each step is w -= 0.1 * (w - mean(y)), in each of three columns.
struct Columns {
  static constexpr void define(Graph<Columns>& g) {
    auto miss = parameter<float, 3>(g, "w") - broadcast<batch, 3>(input<float, batch, 1>(g, "y"));
    auto loss = mean(miss * miss) * 1.5F;
    output("loss", loss);
    action(g, "train", DataParallel(Sgd{.learning_rate = 0.1}, {.bucket_bytes = 0}).minimize(loss));
  }
};

TEST_CASE("ranks with a GPU each take the steps of one process") {
  const auto failures = support::on_ranks(std::min(Cuda::count(), 4), [](const Group& group) {
    Model<Columns, Tested> model({.group = group});
    double w = 0;
    for (const std::size_t items : {5U, 5U, 5U, 1U, 5U}) {  // A size that repeats is replayed.
      const Share share = group.share_of(items);
      std::vector<float> own(share.size());
      std::iota(own.begin(), own.end(), static_cast<float>(share.first));
      const double middle = static_cast<double>(items - 1) / 2;
      const double spread = items == 1 ? 0 : 2;
      CHECK(model.run<"loss", "train">(feed<"y">(own)) ==
            doctest::Approx(1.5 * ((w - middle) * (w - middle) + spread)));
      w -= 0.1 * (w - middle);
    }
    CHECK(model.get<"w">()[2] == doctest::Approx(w));
  });
  for (const std::string& failure : failures) CHECK_MESSAGE(failure.empty(), failure);
}

TEST_CASE("federated clients are spread over all GPUs") {
  std::vector<int> gpus(static_cast<std::size_t>(Cuda::count()));
  std::iota(gpus.begin(), gpus.end(), 0);
  FederatedAveraging<Columns, Tested> process({.workers = 3, .device_indices = gpus});
  const Clients clients(9, [](ClientId client) {
    return std::vector{record(feed<"y">(std::vector{static_cast<float>(client)}))};
  });
  const FederatedState state = process.next(process.initialize(), clients).state;
  CHECK(process.model(state).get<"w">()[2] == doctest::Approx(0.4));
}
