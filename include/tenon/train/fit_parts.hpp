// The compile-time side of `fit`: sorts its arguments by kind, and finds what is wrong with them.
#pragma once

#include <boost/hana/front.hpp>
#include <tenon/train/evaluate.hpp>
#include <tenon/train/hook.hpp>
#include <tenon/train/training.hpp>
#include <tenon/train/validation.hpp>

namespace tenon::detail {

template <class T>
struct IsHook : std::bool_constant<!IsMetric<T>::value && !IsValidation<T>::value &&
                                   !IsRunArgument<T>::value> {};

/// A fixed mode is for the training steps.
template <class T>
struct IsValidationArgument : IsRunArgument<T> {};
template <Mode Fixed>
struct IsValidationArgument<InMode<Fixed>> : std::false_type {};

template <class T>
struct IsTrainingMetric : std::false_type {};
template <class Metric, auto... Reads>
struct IsTrainingMetric<NamedMetric<Metric, true, Reads...>> : std::true_type {};

/// Empty unless exactly one of these actions has an optimizer.
template <class Net, auto... Keys>
std::string rate_name(Names<Keys...>) {
  const auto trains = [](const char* key) {
    return tables_of<Net>.entries[tables_of<Net>.find(Space::results, key)].trains;
  };
  std::string action;
  const int count = ((trains(Keys.text) ? (action = Keys.text, 1) : 0) + ... + 0);
  return count == 1 ? join(action, ".learning_rate") : "";
}

template <class Net, class D, class Named, class Data, class... Extras>
struct FitParts {
  template <template <class> class Test>
  using Picked = decltype(pick<Test>(std::declval<Extras&>()...));
  template <template <class> class Test>
  static constexpr int count = (int{Test<std::remove_const_t<Extras>>::value} + ... + 0);

  using Keys = TrainingKeys<Net, Named>;
  using Outputs = decltype(with_role<Net, Role::output>(Keys{}));
  using AllHooks = Hooks<Training<Net, D>, Picked<IsHook>>;
  static constexpr bool validates = count<IsValidation> > 0;
  static constexpr bool is_parallel = has_parallel_action<Net>(Keys{});

  /// Validation may come within an epoch, so training then needs metrics of its own.
  static auto training_metrics(Extras&... extras) {
    const auto chosen = pick<IsTrainingMetric>(extras...);
    if constexpr (validates) {
      return detail::metrics_apart(Outputs{}, chosen);
    } else {
      return detail::metrics_in_place(Outputs{}, chosen);
    }
  }
  using TrainingMetrics = decltype(training_metrics(std::declval<Extras&>()...));
  using ValidationMetrics = decltype(detail::metrics_in_place(Outputs{}, Picked<IsMetric>{}));

  /// A batch's fields, and then the hooks' feeds.
  template <class Source, class Supplier = AllHooks>
  using Fields = decltype(detail::joined(
      std::declval<FieldsOf<BatchOf<Source>>>(),
      detail::fields_of(std::declval<Supplier&>().feeds(std::declval<Training<Net, D>&>()))));

  template <class Given>
  using StepOn =
      MeasuredRun<Net, D, decltype(Keys{} | typename AllHooks::Fetched{}), TrainingMetrics, Given,
                  Picked<IsRunArgument>, typename ValidationMetrics::Read>;
  template <class Source = Data>
  using Step = StepOn<Fields<Source>>;

  template <class Extra>
  static constexpr auto validation_mistake() {
    if constexpr (!IsValidation<std::remove_const_t<Extra>>::value) {
      return Found<Fine>{};
    } else {
      using Source = std::remove_reference_t<decltype((std::declval<Extra&>().data))>;
      if constexpr (!is_fine<decltype(source_mistake<Source>())>) {
        return source_mistake<Source>();
      } else {
        return MeasuredRun<Net, D, Names<>, ValidationMetrics, Fields<Source>,
                           Picked<IsValidationArgument>>::mistake();
      }
    }
  }

  static constexpr auto mistake() {
    constexpr auto first = detail::first_of(source_mistake<Data>(), AllHooks::mistake());
    if constexpr (!is_fine<decltype(first)>) {
      return first;
    } else if constexpr (count<IsValidation> > 1 ||
                         (!validates && count<IsMetric> != count<IsTrainingMetric>)) {
      return Found<NeedsOneValidation<Data>>{};
    } else if constexpr (!is_fine<decltype(Step<>::mistake())>) {
      return Step<>::mistake();
    } else if constexpr (none_has_role<Net, Role::action, Keys>) {
      return Found<NothingTrains<Keys>>{};
    } else {
      using Uncombined = decltype(ValidationMetrics::combine_mistake());
      using Unsaved = decltype(TrainingMetrics::resume_mistake());
      return detail::first_of(AllHooks::template step_mistake<typename Step<>::template Values<>>(),
                              std::conditional_t<AllHooks::may_resume, Unsaved, Found<Fine>>{},
                              std::conditional_t<is_parallel, Uncombined, Found<Fine>>{},
                              validation_mistake<Extras>()...);
    }
  }
};

}  // namespace tenon::detail
