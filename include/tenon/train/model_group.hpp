// The ranks that train a model together.
#pragma once

#include <tenon/runtime/exchange.hpp>
#include <tenon/runtime/model.hpp>

namespace tenon::detail {

template <class Net, class D>
Group group_of(const Model<Net, D>& model) {
  const auto* exchange = ModelAccess::workspace(model).exchange();
  return exchange == nullptr ? Group() : exchange->group();
}

/// Gives all ranks these variables of rank 0. Between steps only the state differs, such as batch
/// statistics, and that of rank 0 is what is evaluated and saved.
template <class Net, class D>
void align_ranks(Model<Net, D>& model, Aligned which = Aligned::state) {
  auto& workspace = ModelAccess::workspace(model);
  if (auto* exchange = workspace.exchange()) exchange->align(workspace.state(), which);
}

}  // namespace tenon::detail
