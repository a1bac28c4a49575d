// Lets a pass over other data leave a stateful model's own streams alone.
#pragma once

#include <tenon/runtime/reset_state.hpp>
#include <vector>

namespace tenon::detail {

/// While it lives, the carried state starts from its initial value. Then it is as before. It covers
/// both modes, since either the pass or the training around it may have fixed its own.
template <Device D>
class FreshState {
 public:
  template <class Net>
  explicit FreshState(Model<Net, D>& model) : state_(&ModelAccess::state(model)) {
    for_carried(state_->tables(), {}, [&](int entry) {
      const Index rows = state_->grows(entry) ? state_->extents(entry).extent[0] : -1;
      kept_.push_back({entry, rows, state_->scratch(state_->bytes(entry))});
      state_->download(entry, kept_.back().values.data());
    });
    reset_state(model);
  }

  FreshState(const FreshState&) = delete;
  FreshState& operator=(const FreshState&) = delete;

  ~FreshState() {
    for (const Kept& each : kept_) state_->upload(each.entry, each.values.data(), each.rows);
  }

 private:
  struct Kept {
    int entry;
    Index rows;
    HostBuffer values;
  };

  State<D>* state_;
  std::vector<Kept> kept_;
};

}  // namespace tenon::detail
