// Sets of the names that a run asks for, at compile time.
#pragma once

#include <concepts>
#include <tenon/runtime/model.hpp>
#include <type_traits>

namespace tenon::detail {

template <auto Key>
struct OneName {};

template <auto... Keys, auto Key>
constexpr auto operator+(Names<Keys...>, OneName<Key>) {
  return std::conditional_t<(same_text(Keys.text, Key.text) || ...), Names<Keys...>,
                            Names<Keys..., Key>>{};
}

/// The union.
template <auto... A, auto... B>
constexpr auto operator|(Names<A...>, Names<B...>) {
  return (Names<A...>{} + ... + OneName<B>{});
}

template <bool Wanted, auto Key>
using NameIf = std::conditional_t<Wanted, Names<Key>, Names<>>;

template <class Net>
constexpr bool has_result(const char* name, Role role) {
  const int entry = tables_of<Net>.find(Space::results, name);
  return entry >= 0 && tables_of<Net>.entries[entry].role == role;
}

template <class Net, Role Wanted, auto... Keys>
constexpr auto with_role(Names<Keys...>) {
  return (Names<>{} | ... | NameIf<has_result<Net>(Keys.text, Wanted), Keys>{});
}

template <class Net, Role Wanted, class Keys>
inline constexpr bool none_has_role =
    std::same_as<decltype(with_role<Net, Wanted>(Keys{})), Names<>>;

template <class Net, auto... Keys>
constexpr bool has_parallel_action(Names<Keys...>) {
  [[maybe_unused]] const auto is_parallel = [](const char* name) {
    const int entry = tables_of<Net>.find(Space::results, name);
    return entry >= 0 && tables_of<Net>.entries[entry].parallel;
  };
  return (is_parallel(Keys.text) || ...);
}

template <class Net>
using LossIfAny = NameIf<has_result<Net>("loss", Role::output), Name("loss")>;

template <class Net, class Named>
using TrainingKeys = std::conditional_t<std::same_as<Named, Names<>>,
                                        decltype(LossIfAny<Net>{} | Names<Name("train")>{}), Named>;

}  // namespace tenon::detail
