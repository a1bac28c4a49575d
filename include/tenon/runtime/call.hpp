// The compile-time side of a call to a Model: which run it means, and what is wrong with it.
#pragma once

#include <algorithm>
#include <bit>
#include <tenon/runtime/argument_traits.hpp>
#include <tenon/runtime/workspace.hpp>
#include <utility>

namespace tenon::detail {

/// Entries, without the -1 of the arguments that have none.
template <int Capacity>
struct EntryList {
  int at[static_cast<std::size_t>(Capacity) + 1]{};
  int size = 0;

  constexpr EntryList(std::initializer_list<int> entries) {
    for (const int entry : entries) {
      if (entry >= 0) at[size++] = entry;
    }
  }
  constexpr bool has(int entry) const { return std::find(at, at + size, entry) != at + size; }
  /// One that is listed twice, or -1.
  constexpr int repeated() const {
    for (int i = 0; i < size; ++i) {
      if (std::find(at, at + i, at[i]) != at + i) return at[i];
    }
    return -1;
  }
  /// The entry that has `position` smaller ones.
  constexpr int sorted(int position) const {
    for (int i = 0; i < size; ++i) {
      if (std::count_if(at, at + size, [&](int other) { return other < at[i]; }) == position)
        return at[i];
    }
    return -1;
  }
};

template <const Tables& Of, int Dimension>
struct DimensionWords {
  static constexpr Text text = text_of(Of.text(Of.dimensions[Dimension].name));
};

template <const Tables& Of, DimensionSet Dimensions, template <class...> class As>
constexpr auto dimension_mistake() {
  if constexpr (Dimensions == 0) {
    return Found<Fine>{};
  } else {
    return Found<As<Show<DimensionWords<Of, std::countr_zero(Dimensions)>>>>{};
  }
}

template <const Tables& Of, class... A>
inline constexpr DimensionSet given_dimensions =
    ((ArgumentOf<Of, A>::dimension < 0 ? 0 : dimension_bit(ArgumentOf<Of, A>::dimension)) | ... |
     0U);

template <Device D, class Kernel>
void launch_kernel(D& device, const Launch& launch) {
  device.launch(Kernel{}, launch);
}

template <Device D, const Plan& Of, int... Form>
inline constexpr typename Executable<D>::Launcher launchers[] = {
    &launch_kernel<D, KernelOf<Of, Form>>..., nullptr};

template <Device D, const Plan& Of, int... Form>
constexpr const typename Executable<D>::Launcher* launchers_for(
    std::integer_sequence<int, Form...>) {
  return launchers<D, Of, Form...>;
}

template <const Plan& Of, const Tables& Names>
inline constexpr DimensionSet needed_by = needed_dimensions(Of, Names);

template <Device D, const Plan& Of, const Tables& Names>
inline constexpr Executable<D> executable{
    &Of, launchers_for<D, Of>(std::make_integer_sequence<int, Of.forms.size>()),
    needed_by<Of, Names>};

enum class Verb : std::uint8_t { run, run_into, prepare, inspect };

template <auto... Keys>
struct Names {};

template <class Net, Device D, Verb Does, class Keys, class... A>
struct Call;

template <class Net, Device D, Verb Does, auto... Keys, class... A>
struct Call<Net, D, Does, Names<Keys...>, A...> {
  template <class Argument>
  using Traits = ArgumentOf<tables_of<Net>, Argument>;
  template <Name Key>
  static constexpr int entry = tables_of<Net>.find(Space::results, Key.text);
  template <Name Key>
  static constexpr bool is_action =
      entry<Key> >= 0 && tables_of<Net>.entries[entry<Key>].role == Role::action;

  using List = EntryList<sizeof...(Keys) + sizeof...(A)>;
  static constexpr List fed{Traits<A>::fed...};
  static constexpr List asked{entry<Keys>..., Traits<A>::asked...};
  static constexpr List returned{(is_action<Keys> ? -1 : entry<Keys>)...};
  static constexpr int returned_count = ((is_action<Keys> ? 0 : 1) + ... + 0);
  static constexpr int port_count = ((Traits<A>::has_port ? 1 : 0) + ... + 0);

  static constexpr bool training() {
    if (((Traits<A>::mode != Mode::automatic) || ...))
      return ((Traits<A>::mode == Mode::training) || ...);
    return ((is_action<Keys> && tables_of<Net>.entries[entry<Keys>].trains) || ...);
  }

  static constexpr DimensionSet bound_dimensions() {
    DimensionSet bound =
        tables_of<Net>.variable_dimensions() | given_dimensions<tables_of<Net>, A...>;
    for (int i = 0; i < fed.size; ++i)
      bound |= tables_of<Net>.dimensions_of(tables_of<Net>.entries[fed.at[i]].shape);
    return bound;
  }

  static constexpr bool inspects = Does == Verb::inspect;
  static constexpr List requested = inspects ? fed : asked;
  static constexpr Probing probing =
      inspects ? Probing::everything : std::max({Probing::nothing, Traits<A>::probing...});

  template <int... I>
  static RunOf<Net, training(), probing, inspects ? bound_dimensions() : 0, requested.sorted(I)...>
      spell_run(std::integer_sequence<int, I...>);

  /// Instantiated only once the names are known to be right.
  struct Compiled {
    using Run = decltype(spell_run(std::make_integer_sequence<int, requested.size>()));

    static constexpr const Executable<D>& get() {
      return executable<D, plan_of<Run, D::epilogues>, tables_of<Net>>;
    }

    static constexpr int missing_feed() {
      for (const Slot& slot : plan_of<Run, D::epilogues>.slots) {
        if (slot.kind == Kind::input && !fed.has(static_cast<int>(slot.attribute))) {
          return static_cast<int>(slot.attribute);
        }
      }
      return -1;
    }

    static constexpr DimensionSet unbound() {
      return needed_by<plan_of<Run, D::epilogues>, tables_of<Net>> & ~bound_dimensions();
    }

    static constexpr auto mistake() {
      constexpr int missing = Does == Verb::prepare ? -1 : missing_feed();
      if constexpr (missing >= 0) {
        using Wanted = ShownEntry<tables_of<Net>, missing>;
        return Found<MissingFeed<typename Wanted::name, typename Wanted::site>>{};
      } else {
        return detail::first_of(
            recorded_mistake<tables_of<Net>, result_of<typename Run::Lowering>>(),
            dimension_mistake<tables_of<Net>, unbound(), MissingExtent>());
      }
    }
  };

  template <Name Key>
  static constexpr auto key_mistake() {
    if constexpr (entry<Key> < 0) {
      return Found<UnknownOutput<ShownKey<Key>>>{};
    } else {
      constexpr bool misplaced = Does == Verb::run_into && !is_action<Key>;
      return Found<std::conditional_t<misplaced, OutputNeedsInto<ShownKey<Key>>, Fine>>{};
    }
  }

  template <class Argument>
  static constexpr auto argument_mistake() {
    if constexpr ((Does == Verb::run || inspects) && Traits<Argument>::asked >= 0) {
      return Found<
          UnexpectedArgument<typename ShownEntry<tables_of<Net>, Traits<Argument>::asked>::name>>{};
    } else {
      return detail::first_of(Found<typename Traits<Argument>::template DeviceMistake<D>>{},
                              Traits<Argument>::mistake());
    }
  }

  static constexpr auto mistake() {
    constexpr auto first =
        detail::first_of(Found<Fine>{}, key_mistake<Keys>()..., argument_mistake<A>()...);
    if constexpr (!is_fine<decltype(first)>) {
      return first;
    } else if constexpr (fed.repeated() >= 0) {
      return Found<RepeatedFeed<typename ShownEntry<tables_of<Net>, fed.repeated()>::name>>{};
    } else if constexpr (asked.repeated() >= 0) {
      return Found<RepeatedArgument<typename ShownEntry<tables_of<Net>, asked.repeated()>::name>>{};
    } else if constexpr (((Traits<A>::mode != Mode::automatic ? 1 : 0) + ... + 0) > 1) {
      return Found<RepeatedArgument<Mode>>{};
    } else if constexpr (((Traits<A>::watches ? 1 : 0) + ... + int{inspects}) > 1) {
      return Found<RepeatedArgument<Probing>>{};
    } else {
      return Compiled::mistake();
    }
  }

  static Watcher watcher(const A&... arguments) {
    Watcher found;
    [[maybe_unused]] const auto take = [&]<class Argument>(const Argument& argument) {
      if constexpr (Traits<Argument>::watches)
        found = Traits<Argument>::template watcher<Net>(argument);
    };
    (take(arguments), ...);
    return found;
  }

  /// Returns the place after the last port.
  static Port* fill(Port* next, const A&... arguments) {
    (Traits<A>::add(next, arguments), ...);
    return next;
  }
};

}  // namespace tenon::detail
