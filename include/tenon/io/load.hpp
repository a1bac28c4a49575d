// Reads variables from a checkpoint. All are read and verified before the first is handed over.
#pragma once

#include <tenon/io/matching.hpp>

namespace tenon::detail {

/// Takes a variable's bytes as they are stored.
using VariableWriter = std::function<void(const StoredVariable&, const std::byte*)>;

/// The tensor in the variable's element type and layout.
inline HostBuffer stage_variable(const CheckpointFile& file, const Matching::Pair& pair) {
  const StoredVariable& variable = pair.variable;
  HostBuffer staged;
  if (!staged.reserve(static_cast<Index>(variable.bytes())))
    file.source().reject("there is not enough memory for tensor ", in_quotes(pair.tensor->name));
  const StoredType own = stored_type(variable.element);
  const StoredType type = type_named(pair.tensor->record->dtype).value_or(own);
  std::vector<std::byte> converted;
  std::optional<std::size_t> misfit;
  file.read(*pair.tensor, [&](std::size_t offset, std::span<const std::byte> piece) {
    const std::size_t first = offset / stored_size(type);
    if (type != own || type == StoredType::boolean) {
      const std::size_t count = piece.size() / stored_size(type);
      converted.resize(count * variable.element_bytes());
      const std::size_t fitted = with_element(variable.element, [&]<class T>(T) {
        return convert_stored(type, piece.data(), count, reinterpret_cast<T*>(converted.data()));
      });
      if (fitted != count && !misfit) misfit = first + fitted;
      piece = converted;
    }
    const std::size_t place = first * variable.element_bytes();
    if (variable.reversed) {
      variable.layout().store(staged.data(), piece.data(), variable.run(place, piece.size()));
    } else {
      std::ranges::copy(piece, staged.data() + place);
    }
  });
  // Only now, since corruption is the better explanation.
  if (misfit) {
    file.source().reject("element ", *misfit, " of tensor ", in_quotes(pair.tensor->name),
                         " does not fit in the model's ", element_name(variable.element));
  }
  return staged;
}

/// `make_room` is called for the variables that grow, before any is written.
inline LoadReport read_checkpoint(
    ByteSource source, const std::vector<StoredVariable>& variables, bool trains,
    const VariableWriter& write, const LoadOptions& options,
    const std::function<void(const StoredVariable&)>& make_room = {}) {
  const CheckpointFile file(std::move(source));
  const Matching matching(file, variables, trains, options);
  for (const CheckpointFile::Tensor& tensor : file.tensors()) {
    if (!matching.uses(tensor)) file.verify(tensor);
  }
  std::vector<HostBuffer> staged;
  staged.reserve(matching.pairs().size());
  for (const Matching::Pair& pair : matching.pairs()) staged.push_back(stage_variable(file, pair));
  LoadReport report = matching.report();
  for (const Matching::Pair& pair : matching.pairs()) {
    if (pair.variable.grows) make_room(pair.variable);
  }

  for (std::size_t i = 0; i < staged.size(); ++i)
    write(matching.pairs()[i].variable, staged[i].data());
  return report;
}

}  // namespace tenon::detail
