// The sizes and costs of a run, layer by layer.
#pragma once

#include <cstddef>
#include <map>
#include <ostream>
#include <string>
#include <tenon/inspect/nodes.hpp>
#include <tenon/inspect/table.hpp>
#include <tenon/ops/order.hpp>
#include <vector>

namespace tenon {

/// A scope, or outside all scopes a product, a pooling, or a run of other ops on one line.
struct LayerSummary {
  std::string name;
  std::vector<std::size_t> shape;  ///< of its last tensor
  std::size_t parameters;
  /// Two for a multiply-add, and one for each element of any other op. Its gradient counts too, if
  /// the run computes that.
  double flops;
};

struct Summary {
  std::vector<LayerSummary> layers;
  std::size_t parameters;  ///< that the run uses
  double flops;
  std::size_t arena_bytes;     ///< for the run's intermediate results
  std::size_t variable_bytes;  ///< for all weights and state

  friend std::ostream& operator<<(std::ostream& out, const Summary& summary) {
    const auto number = [](auto value) { return detail::with_commas(static_cast<double>(value)); };
    std::vector<detail::TableRow> rows{{"layer", "shape", "parameters", "FLOPs"}};
    for (const LayerSummary& layer : summary.layers) {
      detail::Extents shape{};
      for (const std::size_t extent : layer.shape) shape.push(static_cast<detail::Index>(extent));
      rows.push_back(
          {layer.name, detail::describe(shape), number(layer.parameters), number(layer.flops)});
    }
    rows.push_back({"total", "", number(summary.parameters), number(summary.flops)});
    detail::print_table(out, "<<>>", rows);
    return out << "arena: " << number(summary.arena_bytes)
               << " bytes; variables: " << number(summary.variable_bytes) << " bytes\n";
  }
};

namespace detail {

class Summing {
 public:
  Summing(const NamedGraph& graph, const Dimensions& dimensions)
      : graph_(graph), dimensions_(dimensions) {}

  /// `simplified` is the run's code, whose nodes say which of the graph's they stem from.
  Summary run(const Request& request, const Code& simplified) {
    const Vec<bool> needed = find_needed(graph_.program(), request);
    for (int id = 1; id < needed.size; ++id) {
      const Node& node = graph_.node(id);
      if (node.origin != 0) continue;
      if (needed[id] && starts_layer(id)) place(id);
      row_of_[id] = latest_;
    }
    for (int id = 1; id < simplified.nodes.size; ++id) {
      const Node& node = simplified.nodes[id];
      if (node.kind == Kind::variable &&
          graph_.program().tables.entries[static_cast<int>(node.attribute)].role ==
              Role::parameter) {
        const auto count = static_cast<std::size_t>(dimensions_.elements(node.shape));
        layer(node.origin).parameters += count;
        summary_.parameters += count;
      } else if (const double count = flops(simplified, id); count > 0) {
        layer(node.origin).flops += count;
        summary_.flops += count;
      }
    }
    return summary_;
  }

 private:
  /// Views mostly serve the op that follows them.
  bool starts_layer(int id) const {
    const Node& node = graph_.node(graph_.maker(id));
    const Kind behind = graph_.node(graph_.program().code.storage(graph_.maker(id))).kind;
    return node.count > 0 && is_tensor(node.kind) && behind != Kind::variable &&
           !has_no_memory(behind) && (node.kind != Kind::axes || node.scope != 0);
  }

  std::size_t row(const std::string& name) {
    const auto [at, is_new] = rows_.try_emplace(name, summary_.layers.size());
    if (is_new) summary_.layers.push_back({name, {}, 0, 0});
    return at->second;
  }

  void describe_row(std::size_t at, int id) {
    const Extents shape = dimensions_.extents(graph_.node(graph_.shown(id)).shape);
    summary_.layers[at].shape.assign(shape.extent, shape.extent + shape.rank);
  }

  void place(int id) {
    const Node& node = graph_.node(id);
    const bool is_small = node.scope == 0 && !takes_epilogue(graph_.node(graph_.maker(id)).kind);
    if (is_small && open_line_ == node.site.line) {
      summary_.layers[latest_].name = graph_.name(id);
    } else {
      latest_ = row(node.scope != 0 ? graph_.scope(node.scope) : graph_.name(id));
    }
    open_line_ = is_small ? node.site.line : 0;
    describe_row(latest_, id);
  }

  LayerSummary& layer(int id) {
    while (graph_.node(id).origin > 0) id = graph_.node(id).origin;
    const Node& node = graph_.node(id);
    if (node.scope != 0) return summary_.layers[row(graph_.scope(node.scope))];
    if (node.kind != Kind::variable && !summary_.layers.empty())
      return summary_.layers[row_of_[id]];
    const std::size_t own = row(graph_.name(id));
    describe_row(own, id);
    return summary_.layers[own];
  }

  double flops(const Code& code, int id) const {
    const Node& node = code.nodes[id];
    const auto shape_of = [&](int position) {
      return position < 0 ? node.shape : code.nodes[code.operand(id, position)].shape;
    };
    const auto elements = [&](int position, Axes axes = ~Axes{0}) {
      return static_cast<double>(dimensions_.elements(shape_of(position), axes));
    };
    const Axes last = axis_bit(std::max(graph_.program().tables.shapes[node.shape].rank - 1, 0));
    double count = 0;
    if (node.kind == Kind::map) count = elements(-1);
    if (node.kind == Kind::reduce || is<RunningSum>(node) || is<ScatterAdd>(node))
      count = elements(0);
    if (node.kind == Kind::matmul) count = 2 * elements(0) * elements(-1, last);
    if (node.kind == Kind::convolution) {
      // Each element of the coarse images meets the weights of one output.
      const int coarse = is<ConvolveTransposed>(node) ? 0 : 1;
      count = 2 * elements(is<Convolve>(node) ? -1 : coarse) *
              elements(is<Correlate>(node) ? -1 : 1, ~last);
    }
    if (node.kind == Kind::pooling) {
      const Slides slides =
          Slides::read(&graph_.program().tables.numbers[static_cast<int>(node.attribute)]);
      count = std::min(elements(-1), elements(0)) *
              static_cast<double>(slides.height.taps * slides.width.taps);
    }
    for (int loop = node.region; loop != 0; loop = code.nodes[loop].region) {
      count *= static_cast<double>(
          dimensions_.compute(steps_as_written(code, graph_.program().tables, loop)));
    }
    return count;
  }

  const NamedGraph& graph_;
  const Dimensions& dimensions_;
  Summary summary_{};
  std::map<std::string, std::size_t> rows_;
  Vec<std::size_t> row_of_{graph_.program().code.nodes.size};
  std::size_t latest_ = 0;
  unsigned open_line_ = 0;  // whose further ops join the latest row
};

template <class Run>
inline constexpr Code simplified_code = result_of<typename Run::AsWritten>;

}  // namespace detail

/// The summary of the run of the outputs and actions `Keys`. The arguments give its sizes and mode,
/// as for `prepare`. Nothing is run.
template <Name... Keys, class Net, class D, class... A>
Summary summary(const Model<Net, D>& model, const A&... arguments) {
  using Call = detail::Call<Net, D, detail::Verb::prepare, detail::Names<Keys...>, A...>;
  using Wrong = typename decltype(Call::mistake())::type;
  if constexpr (std::same_as<Wrong, detail::Fine>) {
    using Run = typename Call::Compiled::Run;
    const auto& state = detail::ModelAccess::state(model);
    detail::Port ports[sizeof...(A) + 1]{};
    Call::fill(ports, arguments...);
    detail::BoundPlan bound(detail::plan_of<Run, D::epilogues>, state.tables(),
                            !D::shares_host_memory);
    detail::Index arena_bytes = 0;
    bound.measure(state.dimensions(), {ports, Call::port_count},
                  detail::needed_by<detail::plan_of<Run, D::epilogues>, detail::tables_of<Net>>,
                  false, [&](detail::Index bytes) { arena_bytes = bytes; });
    Summary result =
        detail::Summing(detail::named_graph<Net>(), bound.dimensions)
            .run(Run::request,
                 detail::result_of<detail::Trimmed<detail::Code, detail::simplified_code<Run>>>);
    result.arena_bytes = static_cast<std::size_t>(arena_bytes);
    result.variable_bytes = static_cast<std::size_t>(state.total_bytes());
    return result;
  } else {
    detail::report(Wrong{});
    return {};
  }
}

}  // namespace tenon
