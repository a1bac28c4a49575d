// Saves and loads agents, replay buffers and vector environments, in the format of checkpoints.
#pragma once

#include <tenon/core/error.hpp>
#include <tenon/rl/archive.hpp>

namespace tenon {
namespace detail {

inline constexpr int agent_format = 1;
inline constexpr const char* agent_format_key = "state.rl.format";
inline constexpr std::string_view agent_key_prefix = "state.rl.";

using ArchiveLister = std::function<void(Archive&)>;

inline Archive saving_archive(const ArchiveLister& list, Metadata& numbers) {
  numbers[agent_format_key] = exact_text(agent_format);
  Archive archive(StateAccess::saving(numbers), false);
  list(archive);
  return archive;
}

inline Archive restoring_archive(const ArchiveLister& list, const Metadata& numbers) {
  Archive archive(StateAccess::restoring(numbers), true);
  list(archive);
  return archive;
}

inline void save_archive(const ArchiveLister& list, const std::filesystem::path& path,
                         Metadata metadata) {
  for (const auto& [key, value] : metadata) {
    if (key.starts_with(agent_key_prefix))
      fail("the metadata key ", in_quotes(key), " starts with the agent's own prefix");
  }
  const Archive archive = saving_archive(list, metadata);
  std::vector<StoredVariable> variables;
  for (const Archive::Array& array : archive.arrays()) {
    if (std::ranges::count(variables, array.name, &StoredVariable::name) > 0)
      fail("the network's variable ", in_quotes(array.name), " has a name that the agent needs");
    variables.push_back(array.described());
    variables.back().entry = static_cast<int>(variables.size() - 1);
  }
  HostBuffer copy;
  const auto read = [&](const StoredVariable& variable) {
    return archive.arrays()[static_cast<std::size_t>(variable.entry)].read(copy);
  };
  write_checkpoint(path, variables, read, {.metadata = std::move(metadata)});
}

inline void require_agent_format(const CheckpointFile& file) {
  const auto format = parse_exact<int>(value_of_key(file.metadata(), agent_format_key));
  if (!format) file.source().reject("it holds no agent; a model's file loads into agent.model()");
  if (*format != agent_format) {
    file.source().reject("it has the agent format ", *format, ", and this version of Tenon reads ",
                         agent_format);
  }
}

/// `keep` passes over a number that is missing, which would be no exact resume.
inline void require_same_keys(const Metadata& held, const Metadata& own) {
  for (const auto& [key, value] : own) {
    if (!held.contains(key)) fail("it lacks ", in_quotes(key), "; is it of another environment?");
  }
  for (const auto& [key, value] : held) {
    if (key.starts_with(agent_key_prefix) && !own.contains(key))
      fail("it has ", in_quotes(key), ", which nothing keeps; is it of another environment?");
  }
}

inline Archive restore_numbers(const ArchiveLister& list, const CheckpointFile& file) try {
  Archive archive = restoring_archive(list, file.metadata());
  Metadata restored;
  saving_archive(list, restored);
  require_same_keys(file.metadata(), restored);
  return archive;
} catch (const Error& error) {
  file.source().reject(without_library_name(error.what()));
}

/// In the order of the archive's arrays.
inline std::vector<HostBuffer> stage_arrays(const Archive& archive, const CheckpointFile& file) {
  std::map<std::string_view, const CheckpointFile::Tensor*> unused;
  for (const CheckpointFile::Tensor& tensor : file.tensors()) unused.emplace(tensor.name, &tensor);
  std::vector<HostBuffer> staged;
  for (const Archive::Array& array : archive.arrays()) {
    const auto found = unused.extract(array.name);
    if (!found)
      file.source().reject("it lacks ", in_quotes(array.name), "; is it of another network?");
    const TensorRecord& record = *found.mapped()->record;
    const std::string_view dtype = dtype_name(array.variable.element);
    if (record.dtype != dtype || record.shape != array.variable.shape) {
      file.source().reject("tensor ", in_quotes(array.name), " is ",
                           printable_excerpt(record.dtype), shape_text(record.shape),
                           " but must be ", dtype, shape_text(array.variable.shape));
    }
    staged.push_back(stage_variable(file, {array.described(), found.mapped()}));
    array.make_room();
  }
  if (!unused.empty()) {
    file.source().reject("it has ", in_quotes(unused.begin()->first),
                         ", which nothing takes; is it of another network?");
  }
  return staged;
}

/// The numbers go first, since they give the arrays' sizes. An environment may not be copyable, so
/// after an error they are restored once more, from what they were.
inline Metadata load_archive(const ArchiveLister& list, const std::filesystem::path& path) {
  const CheckpointFile file{ByteSource(path)};
  require_agent_format(file);
  Metadata users = file.metadata();
  std::erase_if(users, [](const auto& pair) { return pair.first.starts_with(agent_key_prefix); });
  Metadata before;
  saving_archive(list, before);
  try {
    const Archive archive = restore_numbers(list, file);
    const std::vector<HostBuffer> staged = stage_arrays(archive, file);
    for (std::size_t i = 0; i < staged.size(); ++i) archive.arrays()[i].write(staged[i].data());
  } catch (...) {
    restoring_archive(list, before);
    throw;
  }
  return users;
}

template <Archivable T>
ArchiveLister lister_of(T& piece) {
  return [&piece](Archive& archive) { ArchiveAccess::list(piece, archive); };
}

}  // namespace detail

namespace rl {

/// Writes all that an agent, a ReplayBuffer or a VectorEnvironment needs to go on exactly as it
/// would have. If this throws or the process dies, `path` has the old file or all of the new.
template <detail::Archivable T>
void save(const T& piece, const std::filesystem::path& path, Metadata metadata = {}) {
  detail::report(detail::SavingMistake<T>{});
  // `persist` isn't const, since it also restores.
  detail::save_archive(detail::lister_of(const_cast<T&>(piece)), path, std::move(metadata));
}

/// Returns the metadata that `save` was given. If this throws, `piece` is as it was.
template <detail::Archivable T>
Metadata load(T& piece, const std::filesystem::path& path) {
  detail::report(detail::SavingMistake<T>{});
  return detail::load_archive(detail::lister_of(piece), path);
}

}  // namespace rl
}  // namespace tenon
