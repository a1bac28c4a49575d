// What is checked when a Model is named and made.
#pragma once

#include <tenon/runtime/call.hpp>

namespace tenon::detail {

/// These stand in after a mistake, so that one mistake gives one error.
struct BlankNetwork {
  static constexpr void define(Graph<BlankNetwork>&) {}
};
struct NoWorkspace {
  NoWorkspace(const Tables&, const ModelOptions&, Span<Port>) {}
};

template <class D>
struct WorkspaceFor {
  using type = NoWorkspace;
};
template <Device D>
struct WorkspaceFor<D> {
  using type = Workspace<D>;
};

/// Says why a type is no Device. cpu/ adds its own reason under nvcc.
template <class D>
struct WhyNoDevice {
  using type = NotADevice<D>;
};

template <class Net>
inline constexpr Code expanded_code = result_of<Expanding<Net>>.code;

template <class Net, class D>
constexpr auto model_mistake() {
  if constexpr (!Device<D>) {
    return Found<typename WhyNoDevice<D>::type>{};
  } else if constexpr (!Network<Net>) {
    return Found<NotANetwork<Net>>{};
  } else if constexpr (recording_size<Net> == 0) {
    return Found<AlreadyReported>{};
  } else {
    return recorded_mistake<full_tables<Net>, expanded_code<Net>>();
  }
}

template <class Net, class... A>
constexpr auto construction_mistake() {
  constexpr DimensionSet used = tables_of<Net>.variable_dimensions();
  constexpr DimensionSet given = given_dimensions<tables_of<Net>, A...>;
  return detail::first_of(Found<Fine>{}, ArgumentOf<tables_of<Net>, A>::mistake()...,
                          dimension_mistake<tables_of<Net>, used & ~given, MissingExtent>(),
                          dimension_mistake<tables_of<Net>, given & ~used, ExtentBelongsToRun>());
}

}  // namespace tenon::detail
