// What a model that trains on several ranks does beside its kernels. distributed/ has the one
// implementation, so other programs compile none of it.
#pragma once

#include <memory>
#include <tenon/runtime/bound_plan.hpp>
#include <tenon/runtime/state.hpp>

namespace tenon::detail {

enum class Aligned : std::uint8_t { nothing, state, everything };

/// Copies of a model share one, as they share their group.
template <Device D>
class Exchange {
 public:
  Exchange() = default;
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  virtual ~Exchange() = default;

  virtual const Group& group() const = 0;

  /// Gives all ranks these variables of rank 0; and all of them, if any rank's were set from
  /// outside.
  virtual void align(State<D>& state, Aligned which) = 0;

  // The rest is for a run that has `offer` steps.
  virtual void begin(State<D>& state, const Plan& plan, const BoundPlan& bound) = 0;
  virtual void offer(D& device, std::byte* data, Index bytes, ElementType type,
                     Index bucket_bytes) = 0;
  virtual void poll() = 0;
  virtual void await(D& device) = 0;
  /// Around a check of data.
  virtual void pause() = 0;
  virtual void resume() = 0;
  virtual void end() = 0;
  /// In a handler, when this rank can't finish the run.
  virtual void give_up() = 0;
};

/// While one lives, the models that this thread makes join its group rather than the world. Ranks
/// that run different trials would otherwise sum their gradients.
class DefaultGroup {
 public:
  explicit DefaultGroup(Group group) : outer_(std::exchange(current(), group)) {}
  DefaultGroup(const DefaultGroup&) = delete;
  DefaultGroup& operator=(const DefaultGroup&) = delete;
  ~DefaultGroup() { current() = outer_; }

  static std::optional<Group>& current() {
    thread_local std::optional<Group> group;
    return group;
  }

 private:
  std::optional<Group> outer_;
};

/// Each rank of a host takes the next GPU. A launcher that shows each only one has chosen already.
template <Device D>
int device_of_rank(const ModelOptions& options, [[maybe_unused]] const Group& group) {
  if constexpr (requires { D::count(); }) {
    if (D::count() > 1) return options.device_index + group.local_rank();
  }
  return options.device_index;
}

/// `join(options)` chooses the group of a model with a DataParallel optimizer, fits the options to
/// this rank, and returns the exchange, or null for a process alone.
template <class Net, Device D>
struct Joining;

}  // namespace tenon::detail
