// Writes variables as a checkpoint.
#pragma once

#include <tenon/io/checkpoint_format.hpp>
#include <tenon/io/stored_variable.hpp>

namespace tenon {

struct SaveOptions {
  /// Leaves out what only training needs: optimizers' rates, counts and slots, and random state.
  bool weights_only = false;
  /// Keys that start with "tenon." are the format's own.
  Metadata metadata{};
};

namespace detail {

/// Gives a variable's bytes as they are stored, on the host. They last until the next call.
using VariableReader = std::function<const std::byte*(const StoredVariable&)>;

/// Returns the checksum.
inline std::uint32_t append_variable(AtomicFile& file, const StoredVariable& variable,
                                     const std::byte* stored) {
  const std::size_t bytes = variable.bytes();
  const std::size_t most = piece_size(bytes);
  std::vector<std::byte> reordered(variable.reversed ? most : 0);
  std::uint32_t crc = 0;
  for (std::size_t offset = 0; offset < bytes; offset += most) {
    const std::span piece(variable.reversed ? reordered.data() : stored + offset,
                          std::min(most, bytes - offset));
    if (variable.reversed)
      variable.layout().fetch(reordered.data(), stored, variable.run(offset, piece.size()));
    crc = crc32c(piece, crc);
    file.append(piece);
  }
  return crc;
}

constexpr char role_letter(Role role) {
  if (role == Role::parameter) return parameter_letter;
  return role == Role::state ? state_letter : training_letter;
}

inline void write_checkpoint(const std::filesystem::path& path,
                             const std::vector<StoredVariable>& variables,
                             const VariableReader& read, const SaveOptions& options) {
  AtomicFile file(path);
  for (const auto& [key, value] : options.metadata) {
    if (key.starts_with(reserved_prefix))
      file.reject("the metadata key ", in_quotes(key), " starts with the format's own prefix");
  }
  std::map<std::string_view, const StoredVariable*> by_name;
  for (const StoredVariable& variable : variables) {
    if (variable.role != Role::constant &&
        (variable.role != Role::training || !options.weights_only))
      by_name.emplace(variable.name, &variable);
  }

  SafetensorsHeader header{{}, options.metadata};
  header.metadata[format_key] = std::to_string(checkpoint_format);
  std::string& roles = header.metadata[roles_key];
  // Wider elements go first, so that every tensor is aligned for readers that map the file.
  std::multimap<std::size_t, std::pair<const StoredVariable*, std::size_t>, std::greater<>> placed;
  for (const auto& [name, variable] : by_name) {
    placed.insert({variable->element_bytes(), {variable, roles.size()}});
    roles += role_letter(variable->role);
  }
  std::size_t end = 0;
  for (const auto& [width, place] : placed) {
    const StoredVariable& variable = *place.first;
    header.tensors[std::string(variable.name)] = {
        std::string(dtype_name(variable.element)), variable.shape, {end, end + variable.bytes()}};
    end += variable.bytes();
  }

  // Checksums have a fixed length, so the header is written again once they are known.
  std::string& checksums = header.metadata[tensor_checksums_key];
  checksums.assign(roles.size() * checksum_digits, '0');
  header.metadata[checksum_key] = checksum_text(0);
  file.append(bytes_of(encode_header(header, file)));
  for (const auto& [width, place] : placed) {
    const auto [variable, position] = place;
    checksum_text(append_variable(file, *variable, read(*variable)))
        .copy(&checksums[position * checksum_digits], checksum_digits);
  }
  header.metadata[checksum_key] = header_checksum(header, checkpoint_format);
  file.overwrite(0, bytes_of(encode_header(header, file)));
  file.commit();
}

}  // namespace detail
}  // namespace tenon
