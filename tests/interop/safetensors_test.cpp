#include <doctest/doctest.h>

#include <io/networks.hpp>
#include <support/scratch.hpp>
#include <support/variables.hpp>
#include <tenon/io/checkpoint.hpp>

#include "python.hpp"

namespace {

TEST_CASE("Python's safetensors opens a checkpoint, and writes one from the specification") {
  const support::Scratch folder;
  tenon::Model<support::Sampler<true>> model({.seed = 1});
  std::vector<float> counting(24);
  std::iota(counting.begin(), counting.end(), 0.0F);
  model.set<"conv.weight">(counting);
  model.set<"train.conv.weight.exp_avg">(counting);
  tenon::save(model, folder / "tenon.safetensors", {.metadata = {{"note", "caf\xC3\xA9"}}});

  REQUIRE(support::python("checkpoint_files.py", "rewrite", folder.path()));

  model.set<"fc.bias">(std::array{3.0F, 4.0F});
  for (const char* name : {"python.safetensors", "python_bare.safetensors"}) {
    tenon::Model<support::Sampler<true>> other({.seed = 2});
    tenon::load(other, folder / name);
    CHECK(support::bits_of(other) == support::bits_of(model));
  }
}

}  // namespace
