// A model's memory, and the plans that are bound to it. Nothing here depends on the graph's type.
#pragma once

#include <tenon/runtime/attach.hpp>
#include <tenon/runtime/queued_run.hpp>

namespace tenon::detail {

template <Device D>
class Workspace {
 public:
  struct Run {
    const Executable<D>* executable;
    BoundPlan bound;
    [[no_unique_address]] QueuedRun<D> queued{};
  };

  Workspace(const Tables& tables, const ModelOptions& options, Span<Port> extents,
            std::shared_ptr<Exchange<D>> exchange = {})
      : replays_(options.replay), exchange_(std::move(exchange)), state_(tables, options, extents) {
    arena_ = state_.device().allocate(0);
  }

  /// A copy is as well prepared as the original.
  Workspace(const Workspace& other)
      : replays_(other.replays_),
        exchange_(other.exchange_),
        runs_(other.runs_),
        state_(other.state()) {
    grow_arena(std::max(other.arena_bytes_, Index{0}), state_.dimensions());
  }
  Workspace(Workspace&&) noexcept = default;
  Workspace& operator=(const Workspace& other) {
    if (this != &other) *this = Workspace(other);
    return *this;
  }
  /// Swaps, so that what it held goes in the order of the destructor.
  Workspace& operator=(Workspace&& moved) noexcept {
    Workspace other(std::move(moved));
    std::swap(arena_, other.arena_);
    std::swap(arena_bytes_, other.arena_bytes_);
    std::swap(replays_, other.replays_);
    std::swap(exchange_, other.exchange_);
    std::swap(runs_, other.runs_);
    std::swap(state_, other.state_);
    state_.edits().any_tensor = true;
    return *this;
  }
  ~Workspace() = default;

  State<D>& state() {
    require_state();
    return state_;
  }
  const State<D>& state() const {
    require_state();
    return state_;
  }

  /// Null for a model that is on its own.
  Exchange<D>* exchange() const { return exchange_.get(); }

  /// Checks the ports, and makes the run ready for data of their shapes.
  Run& bind(const Executable<D>& executable, Span<Port> ports) {
    if (state_.take_moved()) invalidate_runs();
    for (Run& run : runs_) {
      if (run.executable == &executable && run.bound.matches(ports)) return run;
    }
    return rebind(executable, ports);
  }

  void prepare(Run& run) {
    for (Attachment& attachment : run.bound.attachments) run.bound.reserve_staging(attachment);
    state_.device().prepare();
    if constexpr (QueuedDevice<D>)
      with_stepper(run, {}, [&](const Stepper<D>& stepper) { run.queued.prepare(stepper); });
  }

  /// `ports` has all feeds and outputs, in the shapes that the run is bound for.
  void execute(Run& run, Span<Port> ports, const Watcher& watcher = {}) {
    if (exchange_for(run) == nullptr) {
      take_steps(run, ports, watcher);
    } else {
      take_steps_with_others(run, ports, watcher);
    }
  }

 private:
  Exchange<D>* exchange_for(const Run& run) const {
    return run.bound.has_offers() ? exchange_.get() : nullptr;
  }

  [[gnu::noinline]] void take_steps_with_others(Run& run, Span<Port> ports,
                                                const Watcher& watcher) try {
    exchange_->begin(state_, *run.executable->plan, run.bound);
    take_steps(run, ports, watcher);
    exchange_->end();
  } catch (...) {
    exchange_->give_up();
    throw;
  }

  void take_steps(Run& run, Span<Port> ports, const Watcher& watcher) {
    D& device = state_.device();
    bool staged = attach(run.bound, ports);
    if constexpr (D::shares_host_memory) staged = point_kernels_outside(run.bound) || staged;
    with_stepper(run, watcher, [&](const Stepper<D>& stepper) {
      if constexpr (QueuedDevice<D>) {
        run.queued.execute(stepper, replays_);
      } else if constexpr (D::shares_host_memory) {
        stepper.take_all();
      } else {
        detail::send_feeds(device, run.bound);
        stepper.take_all();
        detail::fetch_outputs(device, run.bound);
      }
      detail::finish_transfers(device);
    });
    if (staged) deliver_staged(run.bound, ports);
  }

  void require_state() const {
    if (state_.is_moved_from()) fail("the model has been moved from");
  }

  template <std::invocable<const Stepper<D>&> Work>
  void with_stepper(Run& run, const Watcher& watcher, const Work& work) {
    [[maybe_unused]] const auto scope = state_.device().enter();
    try {
      work(Stepper<D>{state_, *run.executable, run.bound, watcher, exchange_for(run)});
    } catch (...) {
      run.bound.invalidate();  // A loop may have moved its arguments.
      throw;
    }
  }

  [[gnu::noinline]] Run& rebind(const Executable<D>& executable, Span<Port> ports) {
    require_state();
    int index = 0;
    while (index < runs_.size && runs_[index].executable != &executable) ++index;
    if (index == runs_.size) add_run(executable);
    try {
      fit_to(ports, runs_[index]);
    } catch (...) {
      if (Exchange<D>* exchange = exchange_for(runs_[index])) exchange->give_up();
      throw;
    }
    return runs_[index];
  }

  [[gnu::cold, gnu::noinline]] void add_run(const Executable<D>& executable) {
    state_.settings().give_up_written(*executable.plan);
    runs_.push({&executable, BoundPlan(*executable.plan, state_.tables(), !D::shares_host_memory)});
  }

  void fit_to(Span<Port> ports, Run& run) {
    const Executable<D>& executable = *run.executable;
    BoundPlan& bound = run.bound;
    bound.measure(state_.dimensions(), ports, executable.needed, exchange_ != nullptr,
                  [&](Index bytes) {
                    run.queued.forget();
                    if (bytes > arena_bytes_) grow_arena(bytes, bound.dimensions);
                  });
    if (bound.arena_bytes() > arena_bytes_) grow_arena(bound.arena_bytes(), bound.dimensions);
    for (const Slot& slot : executable.plan->slots) {
      if (const auto entry = static_cast<int>(slot.attribute);
          slot.kind == Kind::variable && state_.grows(entry))
        state_.reserve_rows(entry, bound.dimensions.extents(slot.shape).extent[0]);
    }
    if (state_.take_moved()) invalidate_runs();
    bound.locate(ports, arena_.get(), state_.addresses());
  }

  /// It holds nothing between runs, so the old one goes first and leaves its room to the new.
  [[gnu::cold]] void grow_arena(Index bytes, const Dimensions& dimensions) {
    state_.device().wait();
    invalidate_runs();
    const Index before = std::exchange(arena_bytes_, -1);
    for (const Index size : {bytes, std::max(before, Index{0})}) {
      arena_ = {};
      arena_ = state_.device().allocate(static_cast<std::size_t>(size));
      if (arena_.get() == nullptr) continue;
      arena_bytes_ = size;
      break;
    }
    if (arena_bytes_ != bytes)
      fail("can't allocate ", bytes, " bytes for a run", dimensions.explain());
  }

  void invalidate_runs() {
    for (Run& run : runs_) {
      run.bound.invalidate();
      run.queued.forget();
    }
  }

  typename D::Memory arena_;
  Index arena_bytes_ = 0;  // -1 if there is none
  bool replays_;
  std::shared_ptr<Exchange<D>> exchange_;
  Vec<Run> runs_;
  State<D> state_;  // Last, so that its device finishes its work before the arena is freed.
};

}  // namespace tenon::detail
