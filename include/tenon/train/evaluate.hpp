#pragma once

#include <tenon/train/batch_ranges.hpp>
#include <tenon/train/fresh_state.hpp>
#include <tenon/train/metric_set.hpp>
#include <tenon/train/model_group.hpp>
#include <tenon/train/per_rank.hpp>
#include <tenon/train/same_batches.hpp>

namespace tenon {
namespace detail {

/// A field that is no input is a mistake, unless a metric reads it.
template <class Net, auto... Read, auto Key, class Data>
auto unless_only_read(Names<Read...>, const Feed<Key, Data>& field) {
  if constexpr (tables_of<Net>.find(Space::inputs, Key.text) < 0 &&
                (same_text(Read.text, Key.text) || ...)) {
    return Record<>{};
  } else {
    return detail::record_of(field);
  }
}

/// A run for `Keys` and for what the metrics read. `Read` is what these or any other metrics read.
template <class Net, class D, class Keys, class Metrics, class Fields, class Arguments,
          class Read = typename Metrics::Read>
struct MeasuredRun {
  static auto fed(const Fields& fields) {
    return hana::unpack(fields.fields, [](const auto&... field) {
      return detail::joined(Record<>{}, detail::unless_only_read<Net>(Read{}, field)...);
    });
  }
  using Run = BatchRun<Net, D, decltype(Keys{} | typename Metrics::template Fetched<Net, Fields>{}),
                       decltype(fed(std::declval<Fields>())), Arguments>;

  static auto values(const auto& computed, const Fields& fields) {
    return detail::joined(detail::fields_of(computed.outputs), fields);
  }

  /// Named only once the run is known to be right.
  template <class Later = Run>
  using Values = decltype(values(Later::run(std::declval<Model<Net, D>&>(),
                                            fed(std::declval<Fields>()), std::declval<Arguments>()),
                                 std::declval<Fields>()));

  static constexpr auto mistake() {
    if constexpr (!is_fine<decltype(Run::mistake())>) {
      return Run::mistake();
    } else {
      return Metrics::template mistake<Values<>>();
    }
  }
};

/// Runs `Keys`, and adds the results to the metrics. Returns the batch's items.
template <class Keys, class Net, class D, class Metrics, class Fields, class Arguments>
std::size_t measure_batch(Model<Net, D>& model, const Fields& fields, Metrics& metrics,
                          const Arguments& arguments) {
  using Measured = MeasuredRun<Net, D, Keys, Metrics, Fields, Arguments>;
  const auto computed = Measured::Run::run(model, Measured::fed(fields), arguments);
  metrics.add(Measured::values(computed, fields), computed.items);
  return computed.items;
}

/// Whole batches go to the ranks in turn, so each figure is what one process would find. With
/// carried state they must follow each other, and all go to rank 0.
template <class Net>
std::int64_t take_turns(const Group& group, std::ranges::range auto&& batches, const auto& take) {
  constexpr bool is_stateful = tables_of<Net>.has_carried_state();
  auto next = std::ranges::begin(batches);
  const auto end = std::ranges::end(batches);
  if (next == end) return 0;
  const auto& first = *next;
  detail::require_same_batch(group, first);
  if (group.rank() == 0) take(first);
  ++next;
  for (std::int64_t index = 1;; ++index) {
    if ((is_stateful ? 0 : index % group.size()) != group.rank()) {
      if (!detail::pass_over_one(next, end)) return index;
    } else {
      if (next == end) return index;
      take(*next);
      ++next;
    }
  }
}

/// `supply` gives a record of further feeds for each batch.
template <bool IsParallel, class Net, class D, class Data, class Metrics, class Arguments>
void measure(Model<Net, D>& model, Data& data, std::int64_t epoch, Metrics& metrics,
             const Arguments& arguments, const std::invocable auto& supply) {
  metrics.reset();
  const Group group = IsParallel ? detail::group_of(model) : Group();
  if constexpr (IsParallel) detail::align_ranks(model);
  const FreshState<D> fresh(model);
  const auto take = [&](const auto& each) {
    const auto supplied = supply();
    detail::measure_batch<Names<>>(
        model, detail::joined(detail::fields_of(each), detail::fields_of(supplied)), metrics,
        arguments);
  };
  std::int64_t count = 0;
  if constexpr (IsParallel && !is_per_rank<Data>) {
    count = detail::take_turns<Net>(group, detail::batches_of(data, epoch), take);
  } else {
    for (const auto& each : detail::batches_of(data, epoch)) take(each), ++count;
  }
  if constexpr (IsParallel) {
    count = group.sum(count);
    detail::combine_over(group, metrics);
  }
  if (count == 0) fail("there are no batches to evaluate");
}

template <class Net, class D, class Keys, class Data, class... Extras>
struct Evaluation {
  using Outputs = std::conditional_t<std::same_as<Keys, Names<>>, LossIfAny<Net>, Keys>;

  static constexpr bool is_parallel = tables_of<Net>.has_parallel_action();

  static auto metrics(Extras&... extras) {
    return detail::metrics_in_place(Outputs{}, pick<IsMetric>(extras...));
  }
  using Metrics = decltype(metrics(std::declval<Extras&>()...));
  using Arguments = decltype(pick<IsRunArgument>(std::declval<Extras&>()...));

  template <class Extra>
  using Misplaced = Found<std::conditional_t<IsMetric<Extra>::value || IsRunArgument<Extra>::value,
                                             Fine, BelongsToFit<Extra>>>;

  static constexpr auto mistake() {
    constexpr auto first =
        detail::first_of(source_mistake<Data>(), Misplaced<std::remove_const_t<Extras>>{}...);
    if constexpr (!is_fine<decltype(first)>) {
      return first;
    } else if constexpr (!none_has_role<Net, Role::action, Keys> ||
                         std::same_as<Metrics, MetricSet<>>) {
      return Found<OnlyOutputs<Keys>>{};
    } else {
      return detail::first_of(
          MeasuredRun<Net, D, Outputs, Metrics, FieldsOf<BatchOf<Data>>, Arguments>::mistake(),
          std::conditional_t<is_parallel, decltype(Metrics::combine_mistake()), Found<Fine>>{});
    }
  }
};

}  // namespace detail

/// The mean over all items of each output that `Keys` names, by default "loss", and the value of
/// each metric. `extras` are metrics, and arguments for every run.
///
///     Figures test = evaluate(model, batches, metric<"logits", "label">("accuracy", Accuracy{}));
template <Name... Keys, class Net, Device D, class Data, class... Extras>
Figures evaluate(Model<Net, D>& model, Data&& batches, Extras&&... extras) {
  using Checked = detail::Evaluation<Net, D, detail::Names<Keys...>, std::remove_reference_t<Data>,
                                     std::remove_reference_t<Extras>...>;
  using Wrong = typename decltype(Checked::mistake())::type;
  Figures figures;
  if constexpr (std::same_as<Wrong, detail::Fine>) {
    auto metrics = Checked::metrics(extras...);
    detail::group_of(model).together([&] {
      detail::measure<Checked::is_parallel>(model, batches, 0, metrics,
                                            detail::pick<detail::IsRunArgument>(extras...),
                                            [] { return detail::Record<>{}; });
    });
    metrics.report(figures);
  } else {
    detail::report(Wrong{});
  }
  return figures;
}

}  // namespace tenon
