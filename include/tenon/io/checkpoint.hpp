// Saves and loads a model as one safetensors file. It needs nlohmann-json, and nothing to link.
#pragma once

#include <tenon/io/load.hpp>
#include <tenon/io/save.hpp>
#include <tenon/runtime/model.hpp>

namespace tenon {

/// What a file's header says.
struct CheckpointInfo {
  struct Tensor {
    std::string dtype;  ///< as safetensors names it, such as "F32"
    std::vector<std::size_t> shape;
  };

  int format;  ///< 0 for a safetensors file from elsewhere
  std::map<std::string, Tensor, std::less<>> tensors;
  Metadata metadata;
};

namespace detail {

/// A variable as it is stored: where it lies if the host can read it there, or else in `copy`.
template <Device D>
const std::byte* stored_on_host(const State<D>& state, int entry, HostBuffer& copy) {
  if constexpr (D::shares_host_memory) {
    return state.addresses()[entry];
  } else {
    copy = HostBuffer();  // Two at once could be twice the model.
    copy = state.scratch(state.bytes(entry));
    state.download(entry, copy.data());
    return copy.data();
  }
}

template <Device D>
void save_variables(const State<D>& state, const std::filesystem::path& path,
                    const SaveOptions& options) {
  HostBuffer copy;
  const auto read = [&](const StoredVariable& variable) {
    return stored_on_host(state, variable.entry, copy);
  };
  write_checkpoint(path, stored_variables(state.tables(), state.all_extents()), read, options);
}

inline Index rows_of(const StoredVariable& variable) {
  return static_cast<Index>(variable.shape[0]);
}

template <Device D>
LoadReport load_variables(State<D>& state, ByteSource source, const LoadOptions& options) {
  const auto write = [&](const StoredVariable& variable, const std::byte* stored) {
    state.upload(variable.entry, stored, variable.grows ? rows_of(variable) : -1);
  };
  const auto make_room = [&](const StoredVariable& variable) {
    state.reserve_rows(variable.entry, rows_of(variable));
  };
  return read_checkpoint(std::move(source), stored_variables(state.tables(), state.all_extents()),
                         std::ranges::any_of(state.tables().entries, &Entry::trains), write,
                         options, make_room);
}

inline CheckpointInfo describe_checkpoint(ByteSource source) {
  const CheckpointFile file(std::move(source));
  CheckpointInfo info{file.format(), {}, file.metadata()};
  for (const auto& tensor : file.tensors())
    info.tensors[std::string(tensor.name)] = {tensor.record->dtype, tensor.record->shape};
  return info;
}

}  // namespace detail

/// Writes all that the model needs to go on exactly as it would have. When this returns, the file
/// is on disk. If it throws or the process dies, `path` has the old file or all of the new.
template <class Net, Device D>
void save(const Model<Net, D>& model, const std::filesystem::path& path,
          const SaveOptions& options = {}) {
  detail::save_variables(detail::ModelAccess::state(model), path, options);
}

/// Sets the model's variables from a checkpoint, or from any safetensors file. Without options,
/// model and file must have the same ones. If this throws, the model is as it was.
template <class Net, Device D>
LoadReport load(Model<Net, D>& model, const std::filesystem::path& path,
                const LoadOptions& options = {}) {
  return detail::load_variables(detail::ModelAccess::state(model), detail::ByteSource(path),
                                options);
}

/// The same, from a file's bytes.
template <class Net, Device D>
LoadReport load(Model<Net, D>& model, std::span<const std::byte> file,
                const LoadOptions& options = {}) {
  return detail::load_variables(detail::ModelAccess::state(model), detail::ByteSource(file),
                                options);
}

/// Reads only the header, so that a model can be sized before it is loaded.
inline CheckpointInfo checkpoint_info(const std::filesystem::path& path) {
  return detail::describe_checkpoint(detail::ByteSource(path));
}
inline CheckpointInfo checkpoint_info(std::span<const std::byte> file) {
  return detail::describe_checkpoint(detail::ByteSource(file));
}

}  // namespace tenon
