// A plain Model in the user's own loop, with no agent.
#include <array>
#include <cmath>
#include <support/reference.hpp>
#include <tenon/rl/returns.hpp>
#include <tenon/tenon.hpp>
#include <vector>

namespace {

using namespace tenon;

struct Player {
  static constexpr void define(Graph<Player>& g) {
    output("values", dense<170>("fc", input<float, 224>(g, "observation")));

    auto values = dense<170>(shared("fc"), input<float, batch, 224>(g, "observations"));
    auto taken = gather<1>(values, unsqueeze<1>(input<int, batch>(g, "actions")));
    auto loss = mean(mse(squeeze<1>(taken), input<float, batch>(g, "returns")));
    action(g, "learn", Sgd{.learning_rate = 0.5}.minimize(loss));
  }
};

TEST_CASE("224 numbers in give 170 values out, and acting and learning are two calls of run") {
  Model<Player> model;
  model.set<"fc.weight">(std::vector<float>(std::size_t{170} * 224));
  std::vector<float> bias(170);
  bias[169] = 0.5;
  model.set<"fc.bias">(bias);
  const auto seen_at = [](std::size_t step) {
    std::array<float, 224> observation{};
    observation[223 - step] = 1;
    return observation;
  };

  // Action 169 looks best at first, but it costs 1.
  std::vector<std::vector<int>> played;
  for (const std::size_t length : {2U, 3U}) {
    std::vector<float> observations;
    std::vector<float> rewards;
    std::vector<int>& actions = played.emplace_back();
    for (std::size_t step = 0; step < length; ++step) {
      const std::array<float, 224> observation = seen_at(step);
      const xt::xtensor<float, 1> values = model.run<"values">(feed<"observation">(observation));
      REQUIRE(values.size() == 170);
      actions.push_back(static_cast<int>(std::ranges::max_element(values) - values.begin()));
      rewards.push_back(actions.back() == 169 ? -1 : 0);
      observations.insert(observations.end(), observation.begin(), observation.end());
    }
    model.run<"learn">(feed<"observations">(observations), feed<"actions">(actions),
                       feed<"returns">(rl::discounted_returns(rewards, 0.5)));
  }
  CHECK(played == std::vector<std::vector<int>>{{169, 169}, {0, 0, 0}});
  // The first returns were -1.5 and -1, so the errors were 2 and 1.5. Half of each left its step's
  // weight, and half of both the bias.
  CHECK(model.run<"values">(feed<"observation">(seen_at(0)))(169) == -2.25);
  CHECK(model.run<"values">(feed<"observation">(seen_at(1)))(169) == -2);
}

}  // namespace
