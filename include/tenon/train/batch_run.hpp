// One run on a batch, with names and arguments that were put together from several parts.
#pragma once

#include <boost/hana/concat.hpp>
#include <boost/hana/filter.hpp>
#include <boost/hana/for_each.hpp>
#include <boost/hana/transform.hpp>
#include <boost/hana/tuple.hpp>
#include <ranges>
#include <tenon/data/record.hpp>
#include <tenon/graph/items.hpp>
#include <tenon/runtime/model.hpp>
#include <tenon/train/mistakes.hpp>
#include <tenon/train/run_names.hpp>

namespace tenon::detail {

namespace hana = boost::hana;

/// Pointers to those of the `extras` whose type `Test` accepts.
template <template <class> class Test, class... Extras>
auto pick(Extras&... extras) {
  return hana::filter(hana::make_tuple(std::addressof(extras)...), []<class Extra>(Extra*) {
    return hana::bool_c<Test<std::remove_const_t<Extra>>::value>;
  });
}

template <class A>
struct IsRunArgument
    : std::bool_constant<!std::same_as<decltype(ArgumentOf<tables_of<BlankNetwork>, A>::mistake()),
                                       Found<UnexpectedArgument<A>>>> {};

/// A range may be one too, as a lazy dataset is.
template <class Data>
concept GivesEpochs = requires(Data& data) {
  requires !XExpression<Data>;
  { data(std::int64_t{}) } -> std::ranges::range;
};

// Not input_range: nvcc fails to test that on a transform_view whose elements own memory.
template <std::ranges::range Data>
  requires(!GivesEpochs<Data>)
Data& batches_of(Data& data, std::int64_t) {
  return data;  // NOLINT(bugprone-return-const-ref-from-parameter): `data` is never a temporary.
}
template <GivesEpochs Data>
decltype(auto) batches_of(Data& data, std::int64_t epoch) {
  return data(epoch);
}

template <class Data>
concept BatchSource = requires(Data& data) {
  { detail::batches_of(data, 0) } -> std::ranges::range;
};

template <BatchSource Data>
using BatchOf = std::remove_cvref_t<
    std::ranges::range_reference_t<decltype(detail::batches_of(std::declval<Data&>(), 0))>>;

template <class Data>
constexpr auto source_mistake() {
  if constexpr (!BatchSource<Data>) {
    return Found<NotBatches<Data>>{};
  } else {
    return Found<std::conditional_t<AnyRecord<BatchOf<Data>>, Fine, NotARecord<BatchOf<Data>>>>{};
  }
}

template <class Outputs>
struct Computed {
  Outputs outputs;  // a record
  std::size_t items;
};

/// `Fields` is a record, and `Arguments` a tuple of pointers to further arguments of the run.
template <class Net, class D, class Keys, class Fields, class Arguments>
struct BatchRun;

template <class Net, class D, auto... Keys, class... Feeds, class... A>
struct BatchRun<Net, D, Names<Keys...>, Record<Feeds...>, hana::tuple<A*...>> {
  using Checked = Call<Net, D, Verb::run, Names<Keys...>, Feeds..., std::remove_const_t<A>...>;

  static constexpr auto mistake() { return Checked::mistake(); }

  static auto run(Model<Net, D>& model, const Record<Feeds...>& batch,
                  const hana::tuple<A*...>& arguments) {
    return hana::unpack(batch.fields, [&](const Feeds&... feeds) {
      return hana::unpack(arguments, [&](A*... more) {
        return run_with(model, with_role<Net, Role::output>(Names<Keys...>{}), feeds..., *more...);
      });
    });
  }

 private:
  static std::size_t count_items(Model<Net, D>& model, const auto&... arguments) {
    constexpr ItemAxis where =
        item_axis(tables_of<Net>, {ArgumentOf<tables_of<Net>, Feeds>::fed...});
    if constexpr (where.shape < 0) {
      return 1;
    } else {
      Port ports[sizeof...(arguments) + 1]{};
      Checked::fill(ports, arguments...);
      const auto& bound = ModelAccess::workspace(model).bind(Checked::Compiled::get(),
                                                             {ports, Checked::port_count});
      return static_cast<std::size_t>(
          bound.bound.dimensions.extents(where.shape).extent[where.axis]);
    }
  }

  template <auto... Outputs, class... Values, std::size_t... At>
  static auto named(Names<Outputs...>, std::index_sequence<At...>, std::tuple<Values...> values) {
    return detail::record_of(Feed<Outputs, Values>{std::move(std::get<At>(values))}...);
  }

  template <auto... Outputs>
  static auto run_with(Model<Net, D>& model, [[maybe_unused]] Names<Outputs...> names,
                       const auto&... arguments) {
    const std::size_t items = count_items(model, arguments...);
    if constexpr (sizeof...(Outputs) == 0) {
      model.template run<Keys...>(arguments...);
      return Computed<Record<>>{{}, items};
    } else {
      auto outputs = named(names, std::make_index_sequence<sizeof...(Outputs)>(),
                           std::tuple(model.template run<Keys...>(arguments...)));
      return Computed<decltype(outputs)>{std::move(outputs), items};
    }
  }
};

}  // namespace tenon::detail
