// Mistakes in data-parallel and federated training, in the form that in_define.cpp explains.
#define TENON_NO_MPI
#include <tenon/distributed.hpp>
#include <tenon/federated.hpp>
#include <vector>

using namespace tenon;

struct Net {
  static constexpr void define(Graph<Net>& g) {
    auto miss = parameter<float>(g, "w") - input<float, batch>(g, "y");
    output("loss", mean(miss));
#if defined(RANKS_OPTIMIZER_UNWRAPPED)  // needs DataParallel | other
    action(g, "other", Sgd{}.minimize(mean(miss))); action(g, "train", DataParallel(Sgd{}).minimize(mean(miss)));
#else
    action(g, "train", DataParallel(FedProx(Sgd{}, 0.1)).minimize(mean(miss)));
#endif
  }
};

struct Bare {
  static constexpr void define(Graph<Bare>& g) {
    auto miss = parameter<float>(g, "w") - input<float, batch>(g, "y");
#if defined(RANKS_LOSS_NO_SCALAR)  // a loss must be a scalar | float[batch]
    action(g, "train", DataParallel(Sgd{}).minimize(miss));
#else
    action(g, "train", DataParallel(Sgd{}).minimize(sum(miss)));
#endif
  }
};

struct Lonely { void add(float) {} void reset() {} };

int main() {
  const Model<Bare> bare;
  Model<Net> model;
  const std::vector right{record(feed<"y">(std::vector<float>(1)))};
  FederatedAveraging<Net> process;
  const FederatedState state = process.initialize();
  const Clients clients(1, [&](ClientId) { return right; });
  const Clients misspelt(1, [](ClientId) { return std::vector{record(feed<"why">(std::vector<float>(1)))}; });
#if defined(RANKS_METRIC_ALONE)  // this metric needs combine | Lonely
  fit(model, right, metric<"loss">("lonely", Lonely{}));
#elif defined(CLIENTS_FIELD_UNKNOWN)  // no input of this name | why
  (void)process.next(state, misspelt);
#elif defined(CLIENTS_DO_NOT_TRAIN)  // needs the name of an action | Names
  (void)process.next<"loss">(state, clients);
#else
  fit(model, right, metric<"loss">("mean", RunningMean{}));
  (void)process.next(state, clients);
#endif
}
