// The members that a hook may have: how each is found, and how it is called.
#pragma once

#include <tenon/core/name.hpp>
#include <type_traits>

namespace tenon::detail {

/// In a class that derives from this and from a hook, the hook's members are ambiguous.
struct HookMembers {
  int restore, begin, before_step, feeds, after_step, after_evaluation, after_epoch, after_figures,
      at_rest, end, persist;
};
template <class Hook>
struct HookProbe : Hook, HookMembers {};

struct OnRestore {
  static constexpr Name name = "restore";
  template <class Probe>
  static constexpr bool is_found = requires { &Probe::restore; };
  static auto call(auto& hook, auto&... with) -> decltype(hook.restore(with...)) {
    return hook.restore(with...);
  }
};

struct OnBegin {
  static constexpr Name name = "begin";
  template <class Probe>
  static constexpr bool is_found = requires { &Probe::begin; };
  static auto call(auto& hook, auto&... with) -> decltype(hook.begin(with...)) {
    return hook.begin(with...);
  }
};

struct BeforeStep {
  static constexpr Name name = "before_step";
  template <class Probe>
  static constexpr bool is_found = requires { &Probe::before_step; };
  static auto call(auto& hook, auto&... with) -> decltype(hook.before_step(with...)) {
    return hook.before_step(with...);
  }
};

struct ForFeeds {
  static constexpr Name name = "feeds";
  template <class Probe>
  static constexpr bool is_found = requires { &Probe::feeds; };
  static auto call(auto& hook, auto&... with) -> decltype(hook.feeds(with...)) {
    return hook.feeds(with...);
  }
};

struct AfterStep {
  static constexpr Name name = "after_step";
  template <class Probe>
  static constexpr bool is_found = requires { &Probe::after_step; };
  static auto call(auto& hook, auto&... with) -> decltype(hook.after_step(with...)) {
    return hook.after_step(with...);
  }
};

struct AfterEvaluation {
  static constexpr Name name = "after_evaluation";
  template <class Probe>
  static constexpr bool is_found = requires { &Probe::after_evaluation; };
  static auto call(auto& hook, auto&... with) -> decltype(hook.after_evaluation(with...)) {
    return hook.after_evaluation(with...);
  }
};

struct AfterEpoch {
  static constexpr Name name = "after_epoch";
  template <class Probe>
  static constexpr bool is_found = requires { &Probe::after_epoch; };
  static auto call(auto& hook, auto&... with) -> decltype(hook.after_epoch(with...)) {
    return hook.after_epoch(with...);
  }
};

struct AfterFigures {
  static constexpr Name name = "after_figures";
  template <class Probe>
  static constexpr bool is_found = requires { &Probe::after_figures; };
  static auto call(auto& hook, auto&... with) -> decltype(hook.after_figures(with...)) {
    return hook.after_figures(with...);
  }
};

struct AtRest {
  static constexpr Name name = "at_rest";
  template <class Probe>
  static constexpr bool is_found = requires { &Probe::at_rest; };
  static auto call(auto& hook, auto&... with) -> decltype(hook.at_rest(with...)) {
    return hook.at_rest(with...);
  }
};

struct OnEnd {
  static constexpr Name name = "end";
  template <class Probe>
  static constexpr bool is_found = requires { &Probe::end; };
  static auto call(auto& hook, auto&... with) -> decltype(hook.end(with...)) {
    return hook.end(with...);
  }
};

struct ToPersist {
  static constexpr Name name = "persist";
  template <class Probe>
  static constexpr bool is_found = requires { &Probe::persist; };
  static auto call(auto& hook, auto&... with) -> decltype(hook.persist(with...)) {
    return hook.persist(with...);
  }
};

template <class Member, class Hook, class... With>
concept Calls = requires(Hook& hook, With&... with) { Member::call(hook, with...); };

/// Of a final class, only members that are neither templates nor overloaded can be seen.
template <class Member, class Hook>
concept Declares =
    std::is_class_v<Hook> &&
    ((std::is_final_v<Hook> && Member::template is_found<Hook>) ||
     (!std::is_final_v<Hook> && !Member::template is_found<HookProbe<std::remove_const_t<Hook>>>));

}  // namespace tenon::detail
