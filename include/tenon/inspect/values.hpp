// The value of any node, by a name that is known only at run time.
#pragma once

#include <algorithm>
#include <string_view>
#include <tenon/inspect/nodes.hpp>
#include <tenon/kernel/scalar.hpp>
#include <vector>

namespace tenon {
namespace detail {

/// Collects what a run shows of one node.
template <Element T>
class Capture {
 public:
  Capture(const NamedGraph& graph, std::string_view name) : graph_(graph) {
    const auto& all = graph.listed();
    const auto found =
        std::find_if(all.begin(), all.end(), [&](const auto& each) { return each.name == name; });
    if (found == all.end()) fail("the graph has no node '", name, "'; nodes(model) lists them");
    wanted_ = &*found;
  }

  void take(const RunPoint& now) {
    if (now.step < 0) find_shape(now);
    if (now.step < 0 || !shows_node(now.plan.steps[now.step])) return;
    const Index count = now.elements();
    T* to = elements_.data() + steps_before(now) * count;
    with_element(graph_.node(wanted_->node).type, [&]<class Held>(Held) {
      const Held* first = static_cast<const Held*>(now.value);
      for (Index i = 0; i < count; ++i) to[i] = Scalar<T>::from(Scalar<Held>(first[i])).value;
    });
  }

  xt::xarray<T> result(bool training) const {
    const bool exists = wanted_->mode != (training ? Mode::evaluation : Mode::training);
    std::vector<std::size_t> shape(axes_.size());
    std::transform(axes_.begin(), axes_.end(), shape.begin(),
                   [](const Axis& axis) { return axis.extent; });
    auto values = xt::xarray<T>::from_shape(shape);
    for (std::size_t i = 0; i < values.size(); ++i) {
      std::size_t rest = i;
      std::size_t at = 0;
      for (auto axis = axes_.rbegin(); axis != axes_.rend(); rest /= axis++->extent) {
        at += rest % axis->extent * axis->stride;
      }
      values.data()[i] = exists ? elements_(at) : T{};
    }
    return values;
  }

 private:
  /// An axis of the result, and how it walks the elements as they are stored.
  struct Axis {
    std::size_t extent;
    std::size_t stride;
  };

  bool shows_node(const Step& step) const {
    return step.kind == StepKind::probe && step.origin == wanted_->node;
  }

  /// In row-major order of the loops around the probe.
  static Index steps_before(const RunPoint& now) {
    Index steps = 0;
    const LoopState* blocks = nullptr;
    for (int i = 0; i < now.step; ++i) {
      if (now.plan.steps[i].kind != StepKind::loop || now.plan.steps[i].target < now.step) continue;
      const LoopState& loop = now.bound.loops[i];
      if (blocks != nullptr) {
        steps = steps * blocks->whole + blocks->position() * blocks->full + loop.position();
      } else if (loop.traits.block < 0) {
        steps = steps * loop.length + loop.position();
      }
      blocks = loop.traits.block < 0 ? nullptr : &loop;
    }
    return steps;
  }

  void find_shape(const RunPoint& now) {
    if (std::none_of(now.plan.steps.begin(), now.plan.steps.end(),
                     [&](const Step& step) { return shows_node(step); })) {
      fail("node '", wanted_->name,
           "' needs an input or an extent that inspect was not given, or a gradient that no rule "
           "gives");
    }
    const Node& node = graph_.node(wanted_->node);
    const Extents shape = now.bound.dimensions.extents(node.shape);
    std::size_t stride = 1;
    const auto prepend = [&](Index extent) {
      axes_.insert(axes_.begin(), {static_cast<std::size_t>(extent), stride});
      stride *= static_cast<std::size_t>(extent);
    };
    for (int axis = shape.rank - 1; axis >= 0; --axis) prepend(shape.extent[axis]);
    const std::vector<Axis> stored = axes_;
    for (int axis = 0; axis < shape.rank; ++axis) {
      axes_[static_cast<std::size_t>(axis)] =
          stored[static_cast<std::size_t>(graph_.order(*wanted_).source(axis))];
    }
    for (int loop = node.region; loop != 0; loop = graph_.node(loop).region) {
      if (LoopTraits::of(graph_.node(loop).attribute).block >= 0) continue;
      prepend(now.bound.dimensions.compute(
          steps_as_written(graph_.program().code, graph_.program().tables, loop)));
    }
    elements_ = xt::zeros<T>({stride});  // Steps may be skipped.
  }

  const NamedGraph& graph_;
  const NamedGraph::Listed* wanted_ = nullptr;
  std::vector<Axis> axes_;
  xt::xtensor<T, 1> elements_;
};

}  // namespace detail

/// The value of the node `name`, converted to `T`. The arguments are feeds, extents and a mode, as
/// for `run`. A node of a scan's cell gets a leading axis for the steps. The model stays as it is.
template <Element T = float, class Net, class D, class... A>
xt::xarray<T> inspect(Model<Net, D>& model, std::string_view name, const A&... arguments) {
  using Call = detail::Call<Net, D, detail::Verb::inspect, detail::Names<>, A...>;
  using Wrong = typename decltype(Call::mistake())::type;
  if constexpr (std::same_as<Wrong, detail::Fine>) {
    detail::Capture<T> capture(detail::named_graph<Net>(), name);
    detail::Port ports[sizeof...(A) + 1]{};
    Call::fill(ports, arguments...);
    const detail::Span<detail::Port> all{ports, Call::port_count};
    auto& workspace = detail::ModelAccess::workspace(model);
    workspace.execute(workspace.bind(Call::Compiled::get(), all), all,
                      [&](const detail::RunPoint& now) { capture.take(now); });
    return capture.result(Call::training());
  } else {
    detail::report(Wrong{});
    return {};
  }
}

}  // namespace tenon
