// Calls the hooks of a `fit`. A member that a hook has but that can't be called is a mistake, since
// it would otherwise be passed over in silence.
#pragma once

#include <optional>
#include <tenon/io/saved_state.hpp>
#include <tenon/train/batch_run.hpp>
#include <tenon/train/hook_members.hpp>

namespace tenon {

/// A hook with `using fetches = Fetches<"logits">;` adds these outputs or actions to each step.
template <Name... Keys>
using Fetches = detail::Names<Keys...>;

namespace detail {

/// An empty std::optional is a hook that is switched off.
template <class Hook>
Hook* hook_in(Hook* hook) {
  return hook;
}
template <class Hook>
Hook* hook_in(std::optional<Hook>* hook) {
  return *hook ? &**hook : nullptr;
}
template <class Hook>
const Hook* hook_in(const std::optional<Hook>* hook) {
  return *hook ? &**hook : nullptr;
}

/// `Seen` is the Training, and `Given` are the hooks as they were passed.
template <class Seen, class Given>
class Hooks;

template <class Seen, class... Given>
class Hooks<Seen, hana::tuple<Given*...>> {
  template <class Each>
  using HookOf = std::remove_pointer_t<decltype(detail::hook_in(std::declval<Each*>()))>;

  template <class Hook>
  static constexpr auto fetches_of() {
    if constexpr (requires { typename Hook::fetches; }) {
      return typename Hook::fetches{};
    } else {
      return Names<>{};
    }
  }

  template <class Member, class Hook>
  static constexpr bool takes =
      Calls<Member, Hook, std::conditional_t<std::same_as<Member, ToPersist>, SavedState, Seen>>;

  template <class Member, class Hook, bool Callable = takes<Member, Hook>>
  using Uncallable = Found<std::conditional_t<Declares<Member, Hook> && !Callable,
                                              UncallableHook<ShownKey<Member::name>, Hook>, Fine>>;

  /// `AfterStep` is checked later, since it needs the type of a step's values.
  template <class Each, class... Members>
  static constexpr auto hook_mistake() {
    using Hook = HookOf<Each>;
    if constexpr (std::ranges::range<Hook> ||
                  !(Declares<AfterStep, Hook> || std::is_final_v<Hook> ||
                    (Declares<Members, Hook> || ...) || requires { typename Hook::fetches; })) {
      return Found<NotAHook<Hook>>{};
    } else if constexpr (!takes<ForFeeds, Hook>) {
      return detail::first_of(Uncallable<Members, Hook>{}...);
    } else {
      using Supplied = decltype(ForFeeds::call(std::declval<Hook&>(), std::declval<Seen&>()));
      return detail::first_of(
          Found<std::conditional_t<AnyRecord<Supplied>, Fine, NotARecord<Supplied>>>{},
          Found<std::conditional_t<std::same_as<Hook, Each>, Fine, OptionalFeeds<Hook>>>{},
          Uncallable<Members, Hook>{}...);
    }
  }

 public:
  using Fetched = decltype((Names<>{} | ... | fetches_of<HookOf<Given>>()));
  static constexpr bool may_resume = (takes<OnRestore, HookOf<Given>> || ...);

  static constexpr auto mistake() {
    return detail::first_of(
        Found<Fine>{},
        hook_mistake<Given, OnRestore, OnBegin, BeforeStep, ForFeeds, AfterEvaluation, AfterEpoch,
                     AfterFigures, AtRest, OnEnd, ToPersist>()...);
  }

  template <class Values>
  static constexpr auto step_mistake() {
    return detail::first_of(Found<Fine>{},
                            Uncallable<AfterStep, HookOf<Given>,
                                       (Calls<AfterStep, HookOf<Given>, Seen, const Values> ||
                                        takes<AfterStep, HookOf<Given>>)>{}...);
  }

  explicit Hooks(const hana::tuple<Given*...>& given) : given_(given) {}

  /// Each hook in order gets `first` and the `rest` if it takes them, or else `first` alone.
  template <class Member, class First, class... Rest>
  void call(First& first, Rest&... rest) const {
    hana::for_each(given_, [&]<class Each>(Each* each) {
      auto* hook = detail::hook_in(each);
      if (hook == nullptr) return;
      if constexpr (Calls<Member, HookOf<Each>, First, Rest...>) {
        Member::call(*hook, first, rest...);
      } else if constexpr (Calls<Member, HookOf<Each>, First>) {
        Member::call(*hook, first);
      }
    });
  }

  /// One record that owns all that the hooks supply.
  auto feeds(Seen& training) const {
    return hana::fold_left(given_, Record<>{}, [&]<class Hook>(auto earlier, Hook* hook) {
      if constexpr (takes<ForFeeds, Hook>) {
        return detail::joined(std::move(earlier), as_record(hook->feeds(training)));
      } else {
        return earlier;
      }
    });
  }

 private:
  template <class... Feeds>
  static Record<Feeds...> as_record(Record<Feeds...> whole) {
    return whole;
  }
  template <class Struct>
    requires hana::Struct<Struct>::value
  static auto as_record(const Struct& whole) {
    return hana::unpack(detail::fields_of(whole).fields,
                        [](auto... feeds) { return record(feeds...); });
  }

  hana::tuple<Given*...> given_;
};

}  // namespace detail
}  // namespace tenon
