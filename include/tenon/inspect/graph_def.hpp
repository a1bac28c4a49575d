// A graph for TensorBoard. Unlike the rest of this folder, it needs tenon::io.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <tenon/inspect/nodes.hpp>
#include <tenon/inspect/outline.hpp>
#include <tenon/io/events.hpp>
#include <vector>

namespace tenon {

struct GraphDefOptions {
  /// An output or action: only what its run needs is written, gradients included. By default, the
  /// forward pass of all.
  std::string_view result{};
};

namespace detail {

/// "fc/weight" for "fc.weight". What means something else to TensorBoard becomes '_'.
inline std::string graph_def_path(std::string_view name) {
  constexpr std::string_view reserved = "/:^()'\"\\";
  std::string path = repaired_utf8(name);
  for (std::size_t i = 0; i < path.size(); ++i) {
    if (path[i] == '.') {
      path[i] = i == 0 || i + 1 == path.size() || path[i - 1] == '/' ? '_' : '/';
    } else if (static_cast<unsigned char>(path[i]) < ' ' ||
               reserved.find(path[i]) != std::string_view::npos) {
      path[i] = '_';
    }
  }
  return path;
}

inline std::vector<std::string> graph_def_paths(const GraphOutline& outline) {
  std::vector<std::string> paths;
  std::set<std::string> taken;
  for (const GraphOutline::Box& box : outline.boxes()) {
    std::string path = graph_def_path(box.listed->name);
    while (!taken.insert(path).second) path += '_';
    paths.push_back(path);
  }
  return paths;
}

inline ProtoMessage graph_def_type(ElementType element) {
  namespace type = tensorboard::data_type;
  constexpr int types[] = {type::float32, type::float64, type::int32,
                           type::int64,   type::uint8,   type::boolean};
  return ProtoMessage().integer(tensorboard::attr_value::type, types[static_cast<int>(element)]);
}

inline ProtoMessage graph_def_shapes(const Formulas& shape) {
  ProtoMessage dims;
  for (int axis = 0; axis < shape.rank; ++axis) {
    const Index size = fixed_extent(shape.extent[axis]);
    ProtoMessage dim = ProtoMessage().integer(tensorboard::dim::size, size);
    if (size < 0) dim.text(tensorboard::dim::name, shape.extent[axis].formula);
    dims.message(tensorboard::tensor_shape::dim, dim);
  }
  return ProtoMessage().message(tensorboard::attr_value::list,
                                ProtoMessage().message(tensorboard::list_value::shape, dims));
}

/// A NodeDef without its name and inputs.
inline ProtoMessage graph_def_node(const NamedGraph& graph, const NamedGraph::Listed& listed) {
  const NodeInfo info = node_info(graph, listed);
  ProtoMessage node = ProtoMessage().text(tensorboard::node_def::op, info.op);
  const auto attribute = [&](std::string_view key, const ProtoMessage& value) {
    node.message(tensorboard::node_def::attr, ProtoMessage()
                                                  .text(tensorboard::map_entry::key, key)
                                                  .message(tensorboard::map_entry::value, value));
  };
  const auto words = [](std::string_view value) {
    return ProtoMessage().text(tensorboard::attr_value::s, value);
  };
  attribute("_output_shapes", graph_def_shapes(shape_as_seen(graph, listed)));
  attribute("dtype", graph_def_type(info.element));
  attribute("name", words(info.name));
  attribute("pass", words(pass_name(info.pass)));
  // The page labels edges with `_output_shapes`, but shows no names of dimensions there.
  attribute("shape", words(info.shape));
  attribute("source", words(place(info)));
  return node;
}

inline ProtoMessage encode_graph_def(const NamedGraph& graph, const GraphDefOptions& options) {
  const GraphOutline outline(graph, options.result);
  const std::vector<std::string> paths = graph_def_paths(outline);
  ProtoMessage all;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const GraphOutline::Box& box = outline.boxes()[i];
    ProtoMessage node = graph_def_node(graph, *box.listed);
    node.text(tensorboard::node_def::name, paths[i]);
    for (const std::size_t source : box.sources)
      node.text(tensorboard::node_def::input, paths[source]);
    all.message(tensorboard::graph_def::node, node);
  }
  return all;
}

}  // namespace detail

/// Logs the nodes and edges that `to_dot` draws. TensorBoard shows a folder's last graph.
template <class Net, class D>
void write_graph(EventWriter& writer, const Model<Net, D>&, const GraphDefOptions& options = {}) {
  writer.graph(detail::encode_graph_def(detail::named_graph<Net>(), options).encoded());
}

}  // namespace tenon
