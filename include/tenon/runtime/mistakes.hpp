// The mistakes that show when a graph meets a Model.
#pragma once

#include <tenon/compile/stages.hpp>
#include <tenon/core/show.hpp>
#include <type_traits>

namespace tenon::detail {

template <class... Policy>
struct NotADevice {
  static_assert(never<Policy...>, "tenon: Model's second argument is not a Device, such as Cpu");
};
template <class... Net>
struct NotANetwork {
  static_assert(never<Net...>,
                "tenon: Model needs a type with static constexpr void define(Graph<Net>&)");
};
template <class... NameAndLine>
struct RepeatedName {
  static_assert(never<NameAndLine...>,
                "tenon: this name is declared twice; to share a parameter, use shared(name)");
};
template <class... NameAndLine>
struct SharedButDifferent {
  static_assert(never<NameAndLine...>,
                "tenon: this name is shared, but with another shape, element type or role");
};
template <class... ActionAndLine>
struct LossReachesNoParameter {
  static_assert(never<ActionAndLine...>,
                "tenon: this action's loss depends on no parameter, so there is nothing to train");
};
template <class... KernelAndLine>
struct NoGradient {
  static_assert(never<KernelAndLine...>,
                "tenon: the run needs this opaque kernel's gradient, that of a carry with six "
                "axes, or a second derivative of ctc_loss; use custom_gradient or stop_gradient");
};
template <class... NameAndLine>
struct NotAssignable {
  static_assert(never<NameAndLine...>, "tenon: only state and parameters can be assigned");
};
template <class... NameAndLine>
struct TwoWrites {
  static_assert(never<NameAndLine...>,
                "tenon: the run writes this tensor twice; it may use a stateful layer only once, "
                "and all uses but one of a shared batch_norm need {.update = false}");
};
template <class... NameAndLine>
struct LeavesScan {
  static_assert(never<NameAndLine...>,
                "tenon: values leave a scan's cell only as its carry or its output; no layer there "
                "can be stateful, and a batch_norm needs {.update = false}");
};
template <class... NameAndLine>
struct UnknownScope {
  static_assert(never<NameAndLine...>,
                "tenon: this is not the whole name of a parameter, or of a scope that has any");
};
template <class... NameAndLine>
struct ScopesDiffer {
  static_assert(never<NameAndLine...>,
                "tenon: the source scope lacks this variable, or has it in another shape or type");
};
template <class... NameAndLine>
struct UnwrappedOptimizer {
  static_assert(never<NameAndLine...>,
                "tenon: this optimizer needs DataParallel, since another has it; otherwise the "
                "ranks' weights would drift apart");
};
template <class... NameAndLine>
struct SparseRows {
  static_assert(never<NameAndLine...>,
                "tenon: a sparse embedding's weight can only be looked up, and its gradient can't "
                "be accumulated");
};
template <class... SubjectAndLine>
struct OutOfRange {
  static_assert(never<SubjectAndLine...>, "tenon: this value is out of range");
};
template <class... Key>
struct UnknownOutput {
  static_assert(never<Key...>, "tenon: the graph has no output or action of this name");
};
template <class... Key>
struct UnknownInput {
  static_assert(never<Key...>, "tenon: the graph has no input of this name to feed");
};
template <class... Key>
struct UnknownVariable {
  static_assert(never<Key...>, "tenon: the graph has no parameter or state of this name");
};
template <class... Key>
struct UnknownDimension {
  static_assert(never<Key...>, "tenon: the graph has no dimension of this name");
};
template <class... Key>
struct RepeatedFeed {
  static_assert(never<Key...>, "tenon: this input is fed twice");
};
template <class... Key>
struct RepeatedArgument {
  static_assert(never<Key...>, "tenon: the run names this twice");
};
template <class... InputAndLine>
struct MissingFeed {
  static_assert(never<InputAndLine...>, "tenon: the run needs this input, which is not fed");
};
template <class... Dimension>
struct MissingExtent {
  static_assert(never<Dimension...>,
                "tenon: nothing binds this dimension; pass extent<dimension>(n)");
};
template <class... Dimension>
struct ExtentBelongsToRun {
  static_assert(never<Dimension...>,
                "tenon: no variable uses this dimension; bind it in the run instead");
};
template <class... Data>
struct NotHostData {
  static_assert(
      never<Data...>,
      "tenon: data must be an xtensor expression, a flat range such as std::span, or a number");
};
template <class... NameModelsArrays>
struct OnAnotherDevice {
  static_assert(never<NameModelsArrays...>,
                "tenon: this array is on another device than the model; use its to_host()");
};
template <class... NameWantedGiven>
struct WrongElementType {
  static_assert(never<NameWantedGiven...>, "tenon: the data has the wrong element type");
};
template <class... NameWantedGiven>
struct WrongShape {
  static_assert(never<NameWantedGiven...>, "tenon: the shape of the data does not fit");
};
template <class... Key>
struct NotWritable {
  static_assert(never<Key...>,
                "tenon: into needs memory that it can write, and that outlives the call");
};
template <class... Key>
struct OutputNeedsInto {
  static_assert(
      never<Key...>,
      "tenon: run_into takes actions in its template list, and outputs as into<name>(memory)");
};
template <class... Argument>
struct UnexpectedArgument {
  static_assert(never<Argument...>,
                "tenon: a run takes feed<name>(data), extent<dimension>(n) and a mode; run_into "
                "also into<name>(memory)");
};
template <class... NameWantedGiven>
struct WeightsDiffer {
  static_assert(never<NameWantedGiven...>,
                "tenon: the source model lacks this weight, or has it in another shape or type");
};

template <Name Key>
struct KeyWords {
  static constexpr Text text = text_of(Key.text);
};
template <Name Key>
using ShownKey = Show<KeyWords<Key>>;

template <const Tables& Of, int At>
struct ShownEntry {
  struct NameWords {
    static constexpr Text text = text_of(Of.name(At));
  };
  struct SiteWords {
    static constexpr Text text = describe(Of.entries[At].site);
  };
  struct EntryTypeWords {
    static constexpr Text text = describe(Of.type(At));
  };
  using name = Show<NameWords>;
  using site = Show<SiteWords>;
  using type = Show<EntryTypeWords>;
};

template <const Tables& Of, const Mistake& Recorded>
struct ShownMistake {
  struct SubjectWords {
    static constexpr Text text =
        text_of(Recorded.entry < 0 ? Recorded.subject : Of.name(Recorded.entry));
  };
  struct SiteWords {
    static constexpr Text text = describe(Recorded.site);
  };

  template <template <class...> class As>
  using as = Found<As<Show<SubjectWords>, Show<SiteWords>>>;
};

template <const Code& Of>
inline constexpr Mistake first_mistake = Of.mistakes[0];

/// The first mistake that a pass left in the code.
template <const Tables& Names, const Code& Of>
constexpr auto recorded_mistake() {
  if constexpr (Of.mistakes.size == 0) {
    return Found<Fine>{};
  } else {
    using Shown = ShownMistake<Names, first_mistake<Of>>;
    constexpr Problem problem = first_mistake<Of>.problem;
    if constexpr (problem == Problem::repeated_name) {
      return typename Shown::template as<RepeatedName>{};
    } else if constexpr (problem == Problem::shared_differs) {
      return typename Shown::template as<SharedButDifferent>{};
    } else if constexpr (problem == Problem::no_parameter) {
      return typename Shown::template as<LossReachesNoParameter>{};
    } else if constexpr (problem == Problem::no_gradient) {
      return typename Shown::template as<NoGradient>{};
    } else if constexpr (problem == Problem::not_assignable) {
      return typename Shown::template as<NotAssignable>{};
    } else if constexpr (problem == Problem::two_writes) {
      return typename Shown::template as<TwoWrites>{};
    } else if constexpr (problem == Problem::leaves_scan) {
      return typename Shown::template as<LeavesScan>{};
    } else if constexpr (problem == Problem::unknown_scope) {
      return typename Shown::template as<UnknownScope>{};
    } else if constexpr (problem == Problem::scopes_differ) {
      return typename Shown::template as<ScopesDiffer>{};
    } else if constexpr (problem == Problem::unwrapped_optimizer) {
      return typename Shown::template as<UnwrappedOptimizer>{};
    } else if constexpr (problem == Problem::sparse_rows) {
      return typename Shown::template as<SparseRows>{};
    } else {
      return typename Shown::template as<OutOfRange>{};
    }
  }
}

/// A call to this is an error only if the file has no other, which would be the better explanation.
[[gnu::error(
    "tenon: define can't run at compile time. It and all that it calls must be constexpr, and "
    "within the compiler's limits. For the compiler's reason, write "
    "static_assert(tenon::records<Net>())")]] void
define_is_not_constant() noexcept;

}  // namespace tenon::detail
