// What distributed_costs.py measures.
//
//     distributed_costs plain|parallel SECONDS    microseconds for a cnn_step, on 64 items a rank
//     distributed_costs clients COUNT WORKERS     the peak kilobytes after a round of all clients
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>
#include <string>
#include <tenon/data.hpp>
#include <tenon/distributed.hpp>
#include <tenon/federated.hpp>
#include <vector>

#include "../workloads/cnn.hpp"

namespace {

using namespace tenon;
using Plain = workloads::Convolutional<Adam>;

struct ParallelAdam {
  static constexpr auto minimize(AnyTensor auto loss) {
    return DataParallel(Adam{}).minimize(loss);
  }
};

auto made_up_batch(std::size_t items, std::uint64_t seed) {
  RecordRandom random(seed);
  std::vector<float> pixels(items * 28 * 28);
  std::vector<int> labels(items);
  std::ranges::generate(pixels, [&] { return static_cast<float>(random.uniform(-1.7, 1.7)); });
  std::ranges::generate(labels, [&] { return static_cast<int>(random.below(10)); });
  return record(feed<"x">(std::move(pixels)), feed<"label">(std::move(labels)));
}

/// The median over blocks of ten steps, as the peer takes it.
template <class Net>
void time_steps(double seconds) {
  using Clock = std::chrono::steady_clock;
  constexpr int block = 10;
  Model<Net> model({.seed = 1});
  const auto own = made_up_batch(64, static_cast<std::uint64_t>(world().rank()));
  const auto step = [&] {
    return model.template run<"loss", "train">(feed<"x">(get<"x">(own)),
                                               feed<"label">(get<"label">(own)));
  };
  const float first_loss = step();
  std::vector<double> times;
  for (double total = 0; world().broadcast(total < seconds);) {
    const auto started = Clock::now();
    for (int i = 0; i < block; ++i) step();
    times.push_back(std::chrono::duration<double>(Clock::now() - started).count());
    total += times.back();
  }
  if (const bool has_learned = step() < first_loss; !has_learned)
    throw std::runtime_error("the loss did not fall");
  std::ranges::sort(times);
  if (world().rank() == 0) std::printf("%.1f\n", times.at(times.size() / 2) / block * 1e6);
}

void measure_round(std::int64_t count, int workers) {
  const Clients clients(count, [](ClientId client) {
    return std::vector{made_up_batch(10, static_cast<std::uint64_t>(client))};
  });
  FederatedAveraging<Plain> process({.workers = workers});
  if (process.next(process.initialize(), clients).report.completed != count)
    throw std::runtime_error("a client did not complete");
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  std::printf("%ld\n", usage.ru_maxrss);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  if (argc == 3 && words[1] == "plain") {
    time_steps<Plain>(std::stod(words[2]));
  } else if (argc == 3 && words[1] == "parallel") {
    time_steps<workloads::Convolutional<ParallelAdam>>(std::stod(words[2]));
  } else if (argc == 4 && words[1] == "clients") {
    measure_round(std::stoll(words[2]), std::stoi(words[3]));
  } else {
    throw std::runtime_error(
        "usage: distributed_costs plain|parallel SECONDS, or clients COUNT WORKERS");
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
