// The training loop.
#pragma once

#include <tenon/train/batch_share.hpp>
#include <tenon/train/epoch_order.hpp>
#include <tenon/train/evened_pass.hpp>
#include <tenon/train/fit_parts.hpp>
#include <tenon/train/fit_together.hpp>
#include <tenon/train/scaled_variables.hpp>

namespace tenon {

struct FitResult {
  /// Finished since the first start.
  std::int64_t epochs = 0;
  std::int64_t steps = 0;
  /// Empty unless a hook ended the training.
  std::optional<std::string> stop_reason;
  /// The latest.
  Figures figures;
  /// After each epoch that this call finished.
  std::vector<Figures> history;
};

namespace detail {

inline FitOptions checked_limits(FitOptions limits) {
  if (limits.epochs.value_or(0) < 0 || limits.steps.value_or(0) < 0)
    fail("fit can't take a negative number of epochs or steps");
  if (!limits.epochs && !limits.steps) limits.epochs = 1;
  return limits;
}

template <class Net, class D, class Named, class Data, class... Extras>
class Fitting final : public Training<Net, D> {
  using Parts = FitParts<Net, D, Named, Data, Extras...>;

 public:
  Fitting(Model<Net, D>& model, Data& data, const FitOptions& limits, Extras&... extras)
      : Training<Net, D>(model, rate_name<Net>(typename Parts::Keys{})),
        data_(data),
        validations_(pick<IsValidation>(extras...)),
        hooks_(pick<IsHook>(extras...)),
        step_arguments_(pick<IsRunArgument>(extras...)),
        validation_arguments_(pick<IsValidationArgument>(extras...)),
        training_metrics_(Parts::training_metrics(extras...)),
        validation_metrics_(
            metrics_in_place(typename Parts::Outputs{}, pick<IsMetric>(extras...))) {
    now_.limits = checked_limits(limits);
    now_.validates = Parts::validates;
    if constexpr (Parts::is_parallel) now_.group = detail::group_of(model);
  }

  FitResult run() && {
    return now_.group.together([&] { return train(); });
  }

 private:
  static constexpr bool has_own_batches = Parts::is_parallel && is_per_rank<Data>;

  FitResult train() {
    validation_metrics_.reset();
    training_metrics_.reset();
    Figures expected;
    training_metrics_.report(expected);
    if (Parts::validates) validation_metrics_.report(expected, validation_prefix);
    call<OnRestore>();
    if constexpr (Parts::is_parallel) resume_with_first_rank(*this, now_);
    align_ranks();
    for (const Figure& figure : expected) this->announce(figure.name, figure.goal);
    expect_step_figures(typename Parts::Outputs{});
    call<OnBegin>();
    agree();

    std::vector<Figures> history;
    while (has_epoch_left() && take_epoch(batches_of(data_, now_.epoch))) {
      evaluate();
      ++now_.epoch;
      now_.step_in_epoch = 0;
      call<AfterEpoch>();
      conclude_figures();
      history.push_back(this->figures());
    }
    if (!stepped_) this->recall_figures();
    if (!this->stopping()) evaluate_within_epoch();  // The limit of steps may have cut it short.
    now_.finished = true;
    align_ranks();
    rest();
    call<OnEnd>();
    return {now_.epoch, now_.step, now_.stop_reason, this->figures(), std::move(history)};
  }

  Training<Net, D>& seen() { return *this; }

  template <class Member>
  void call() {
    hooks_.template call<Member>(seen());
  }

  /// Every hook has had its turn, so model, position and hooks' state agree.
  void rest() {
    agree();
    if (!now_.abandoned) call<AtRest>();
    agree();
  }

  void agree() {
    if constexpr (Parts::is_parallel) agree_on_stopping(now_);
  }
  void align_ranks([[maybe_unused]] Aligned which = Aligned::state) {
    if constexpr (Parts::is_parallel) detail::align_ranks(this->model(), which);
  }

  bool has_step_left() const { return !now_.limits.steps || now_.step < *now_.limits.steps; }
  bool has_epoch_left() const {
    return !this->stopping() && (!now_.limits.epochs || now_.epoch < *now_.limits.epochs) &&
           (has_step_left() || now_.step_in_epoch > 0);
  }

  bool take_epoch(std::ranges::range auto&& batches) {
    if constexpr (has_own_batches) {
      return take_steps(EvenedPass(now_.group, batches));
    } else {
      return take_steps(batches);
    }
  }

  /// Whether the epoch's steps are all taken. Whatever was due but not done when an earlier run
  /// stopped is done first.
  bool take_steps(std::ranges::range auto&& batches) {
    detail::note_order(now_, batches, has_own_batches ? now_.group.size() : 0);
    // At the limit, nothing more is read: it would be lost, and may take long to come.
    const auto is_complete = [&] { return now_.step_in_epoch == now_.steps_per_epoch; };
    if (!has_step_left()) return is_complete();
    auto next = std::ranges::begin(batches);
    const auto end = std::ranges::end(batches);
    for (std::int64_t done = 0; done < now_.step_in_epoch; ++done) {
      if (!detail::pass_over_one(next, end))
        fail("can't resume after batch ", now_.step_in_epoch, ", since the data now has fewer");
    }
    if (now_.step_in_epoch == 0 && next == end) {
      fail("epoch ", now_.epoch + 1, " has no batches",
           now_.epoch > 0 ? "; for data that can be read only once, pass a function of the epoch"
                          : "");
    }
    for (bool is_first = true; next != end; ++next) {
      if (is_validation_due()) evaluate_within_epoch();
      if (this->stopping()) return false;
      take_step(*next, std::exchange(is_first, false));
      rest();
      if (this->stopping()) return false;
      if (!has_step_left()) return is_complete();
    }
    return true;
  }

  void take_step(const auto& each, [[maybe_unused]] bool is_first) {
    if (now_.step_in_epoch == 0) training_metrics_.reset();
    now_.preparing_step = stepped_ = true;
    call<BeforeStep>();
    now_.preparing_step = false;
    const auto supplied = hooks_.feeds(seen());
    const auto with_supplied = [&](const auto& whole) {
      return detail::joined(detail::fields_of(whole), detail::fields_of(supplied));
    };
    if constexpr (has_own_batches) {
      const auto fields = with_supplied(*each.batch);
      const BatchCutter<Net> cutter(fixed_dimensions(), fields, step_arguments_);
      const std::size_t items = each.is_idle ? 0 : cutter.layout().items();
      const auto own = cutter.cut(fields, {0, items, 1});
      run_step(own, static_cast<std::size_t>(now_.group.sum(static_cast<std::int64_t>(items))));
    } else if constexpr (Parts::is_parallel) {
      if (is_first) detail::require_same_batch(now_.group, each);
      const auto fields = with_supplied(each);
      const BatchCutter<Net> cutter(fixed_dimensions(), fields, step_arguments_);
      const std::size_t items = cutter.layout().items();
      run_step(cutter.cut(fields, picks_of(now_.group, items, tables_of<Net>.has_carried_state())),
               items);
    } else {
      run_step(with_supplied(each), 0);
    }
  }

  const Dimensions& fixed_dimensions() { return ModelAccess::state(this->model()).dimensions(); }

  template <class Fields>
  void run_step(const Fields& fields, std::size_t items_of_all_ranks) {
    using Measured = typename Parts::template StepOn<Fields>;
    now_.items_of_step = items_of_all_ranks;
    // What a hook has set must arrive before it is scaled.
    if (!now_.scalings.empty()) align_ranks(Aligned::nothing);
    const auto computed = detail::with_scaled_variables(*this, now_.scalings, [&] {
      return Measured::Run::run(this->model(), Measured::fed(fields), step_arguments_);
    });
    ++now_.step;
    ++now_.step_in_epoch;

    const auto values = Measured::values(computed, fields);
    if constexpr (Parts::is_parallel) {
      training_metrics_.template add_together<Net>(now_.group, values,
                                                   {computed.items, items_of_all_ranks});
    } else {
      training_metrics_.add(values, computed.items);
    }
    now_.figures_are_stale = true;
    note_step_figures(typename Parts::Outputs{}, values);
    hooks_.template call<AfterStep>(seen(), values);
  }

  template <auto... Outputs>
  void expect_step_figures(Names<Outputs...>) {
    (now_.step_figures.set(Outputs.text, RunningMean().value()), ...);
  }

  template <auto... Outputs>
  void note_step_figures(Names<Outputs...>, [[maybe_unused]] const auto& values) {
    [[maybe_unused]] const auto note = [&](const char* name, const auto& value) {
      RunningMean mean;
      mean.add(value);
      now_.step_figures.set(name, mean.value());
    };
    (note(Outputs.text, get<Outputs>(values)), ...);
  }

  bool is_validation_due() const {
    if constexpr (Parts::validates) {
      const std::int64_t every = hana::front(validations_)->options.every_steps;
      return every > 0 && now_.step % every == 0;
    }
    return false;
  }

  void evaluate_within_epoch() {
    if (now_.step_in_epoch == 0 || now_.evaluated_at == now_.step) return;
    evaluate();
    conclude_figures();
  }

  void evaluate() {
    if (!stepped_) this->recall_figures();
    if constexpr (Parts::validates) {
      now_.evaluating = true;
      detail::measure<Parts::is_parallel>(this->model(), hana::front(validations_)->data,
                                          now_.epoch, validation_metrics_, validation_arguments_,
                                          [&] { return hooks_.feeds(seen()); });
      now_.evaluating = false;
      validation_metrics_.report(now_.figures, validation_prefix);
      call<AfterEvaluation>();
    }
  }

  void conclude_figures() {
    now_.evaluated_at = now_.step;
    call<AfterFigures>();
    rest();
  }

  void report_metrics() override { training_metrics_.report(now_.figures); }

  void persist(SavedState& saved) override {
    now_.persist(saved);
    training_metrics_.persist(saved);
    if (Parts::validates) validation_metrics_.persist(saved, validation_prefix);
    hooks_.template call<ToPersist>(saved);
  }

  LoopRecord& now_ = this->loop();
  Data& data_;
  typename Parts::template Picked<IsValidation> validations_;
  typename Parts::AllHooks hooks_;
  typename Parts::template Picked<IsRunArgument> step_arguments_;
  typename Parts::template Picked<IsValidationArgument> validation_arguments_;
  typename Parts::TrainingMetrics training_metrics_;
  typename Parts::ValidationMetrics validation_metrics_;
  bool stepped_ = false;  // in this call
};

}  // namespace detail

/// Runs `Keys`, by default "loss" and "train", on each batch of each epoch, and reports the means
/// of those that are outputs. `batches` is a range of records, or a function from an epoch's number
/// to one. `extras` are hooks, metrics, a `validation`, and arguments for every run.
///
///     fit(model, training.shuffled_batches(128), {.epochs = 10},
///         validation(held_out.batches(500)), ShowProgress(), Checkpointing("run"));
template <Name... Keys, class Net, Device D, class Data, class... Extras>
FitResult fit(Model<Net, D>& model, Data&& batches, const FitOptions& limits, Extras&&... extras) {
  using Source = std::remove_reference_t<Data>;
  using Named = detail::Names<Keys...>;
  using Wrong =
      typename decltype(detail::FitParts<Net, D, Named, Source,
                                         std::remove_reference_t<Extras>...>::mistake())::type;
  if constexpr (std::same_as<Wrong, detail::Fine>) {
    return detail::Fitting<Net, D, Named, Source, std::remove_reference_t<Extras>...>(
               model, batches, limits, extras...)
        .run();
  } else {
    detail::report(Wrong{});
    return {};
  }
}

/// The same for one epoch.
template <Name... Keys, class Net, Device D, class Data, class... Extras>
  requires(!std::same_as<std::remove_cvref_t<Extras>, FitOptions> && ...)
FitResult fit(Model<Net, D>& model, Data&& batches, Extras&&... extras) {
  return tenon::fit<Keys...>(model, batches, FitOptions{}, extras...);
}

}  // namespace tenon
