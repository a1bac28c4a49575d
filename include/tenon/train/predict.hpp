#pragma once

#include <tenon/train/batch_run.hpp>
#include <tenon/train/fresh_state.hpp>
#include <vector>

namespace tenon {
namespace detail {

/// Puts one output's values end to end along its item axis or, if it has none, along a new first.
template <class Net, auto Key>
class Collected {
  static constexpr int entry = tables_of<Net>.find(Space::results, Key.text);
  static constexpr ItemAxis where = item_axis(tables_of<Net>, {entry});
  static constexpr std::size_t added = where.shape < 0 ? 1 : 0;
  static constexpr auto axis = static_cast<std::size_t>(where.axis);
  static constexpr std::size_t rank =
      static_cast<std::size_t>(tables_of<Net>.shapes[tables_of<Net>.entries[entry].shape].rank) +
      added;
  using Part = HostValue<tables_of<Net>, entry>;
  using Whole = xt::xtensor<HostElement<Part>, rank>;

 public:
  void add(const Part& part) {
    typename Whole::shape_type shape{1};
    if constexpr (!Number<Part>) std::ranges::copy(part.shape(), shape.begin() + added);
    if (parts_.empty()) shape_ = shape, shape_[axis] = 0;
    const std::size_t length = std::exchange(shape[axis], shape_[axis]);
    if (shape != shape_) {
      fail("output '", Key.text, "' has another shape in batch ", parts_.size(),
           " than in the first, so they can't be joined; run the batches one by one");
    }
    shape_[axis] += length;
    parts_.push_back(part);
  }

  Whole whole() const {
    Whole all(shape_);
    std::size_t slices = 1;
    for (std::size_t outer = 0; outer != axis; ++outer) slices *= shape_[outer];
    auto* next = all.data();
    for (std::size_t slice = 0; slice < slices; ++slice) {
      for (const Part& part : parts_) {
        if constexpr (Number<Part>) {
          *next++ = part;
        } else {
          const std::size_t length = part.size() / slices;
          next = std::copy_n(part.data() + slice * length, length, next);
        }
      }
    }
    return all;
  }

 private:
  std::vector<Part> parts_;
  typename Whole::shape_type shape_{};
};

template <class Net, class D, class Keys, class Data, class... A>
constexpr auto prediction_mistake() {
  constexpr auto first = detail::first_of(
      source_mistake<Data>(),
      Found<std::conditional_t<IsRunArgument<A>::value, Fine, BelongsToFit<A>>>{}...);
  if constexpr (!is_fine<decltype(first)>) {
    return first;
  } else if constexpr (std::same_as<Keys, Names<>> || !none_has_role<Net, Role::action, Keys>) {
    return Found<OnlyOutputs<Keys>>{};
  } else {
    return BatchRun<Net, D, Keys, FieldsOf<BatchOf<Data>>, hana::tuple<const A*...>>::mistake();
  }
}

}  // namespace detail

/// The outputs `Keys` for all batches, each joined along its batch axis: one array, or a tuple.
/// `arguments` go to every run.
template <Name... Keys, class Net, Device D, class Data, class... A>
auto predict(Model<Net, D>& model, Data&& batches, const A&... arguments) {
  using Source = std::remove_reference_t<Data>;
  using Wrong = typename decltype(detail::prediction_mistake<Net, D, detail::Names<Keys...>, Source,
                                                             A...>())::type;
  if constexpr (std::same_as<Wrong, detail::Fine>) {
    using Run =
        detail::BatchRun<Net, D, detail::Names<Keys...>, detail::FieldsOf<detail::BatchOf<Source>>,
                         boost::hana::tuple<const A*...>>;
    const detail::FreshState<D> fresh(model);
    return [&](auto... collected) {
      bool empty = true;
      for (const auto& each : detail::batches_of(batches, 0)) {
        const auto computed =
            Run::run(model, detail::fields_of(each), boost::hana::make_tuple(&arguments...));
        (collected.add(get<Keys>(computed.outputs)), ...);
        empty = false;
      }
      if (empty) detail::fail("there are no batches to predict");
      return detail::unwrap(std::tuple{collected.whole()...});
    }(detail::Collected<Net, Keys>()...);
  } else {
    detail::report(Wrong{});
    return detail::guess_results<detail::tables_of<Net>, Keys...>();
  }
}

}  // namespace tenon
