#pragma once

#include <doctest/doctest.h>

#include <cstdint>
#include <initializer_list>
#include <string>
#include <support/process.hpp>
#include <support/reference.hpp>
#include <support/scratch.hpp>
#include <tenon/rl/checkpoint.hpp>

namespace toys {

/// All that a checkpoint holds, so that two agents can be compared bit for bit.
template <class Piece>
std::string saved_bytes(const Piece& piece) {
  const support::Scratch folder;
  tenon::rl::save(piece, folder / "saved");
  return support::read_file(folder / "saved");
}

/// `make(seed)` gives an agent. One process trains it to each stop and dies, and an agent of
/// another seed and history must go on from its file to where an unbroken run ends.
template <class Make>
void check_resuming(const Make& make, std::initializer_list<std::int64_t> stops, std::int64_t end) {
  auto unbroken = make(1U);
  REQUIRE(unbroken.train(end).updates > 0);
  const std::string expected = saved_bytes(unbroken);
  for (const std::int64_t stop : stops) {
    INFO("stopped at ", stop);
    const support::Scratch folder;
    REQUIRE(-SIGKILL == support::in_process([&] {
      auto first = make(1U);
      first.train(stop);
      tenon::rl::save(first, folder / "agent");
      std::raise(SIGKILL);
    }));
    auto second = make(2U);
    second.train(end);
    CHECK((saved_bytes(second) != expected));
    tenon::rl::load(second, folder / "agent");
    CHECK(second.steps() == stop);
    second.train(end - stop);
    CHECK((saved_bytes(second) == expected));
  }
}

/// The file was saved after `steps` steps, and the version that saved it had `next_loss` over as
/// many more.
template <class Agent>
void check_committed(const std::string& name, Agent agent, std::int64_t steps, double next_loss) {
  INFO(name);
  const std::string file = TENON_REFERENCE_FOLDER "/agent_1_" + name + ".safetensors";
  tenon::rl::load(agent, file);
  CHECK(agent.steps() == steps);
  CHECK((saved_bytes(agent) == support::read_file(file)));
  CHECK_CLOSE(agent.train(steps).mean_loss, next_loss, 1e-4);
}

}  // namespace toys
