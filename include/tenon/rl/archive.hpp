// Lists what an agent or a buffer is made of. As with `persist`, one function serves to save and to
// restore: numbers pass at once, and arrays are only noted, for checkpoint.hpp to write or to fill.
#pragma once

#include <cstring>
#include <tenon/io/checkpoint.hpp>
#include <tenon/io/saved_state.hpp>
#include <tenon/rl/environment.hpp>

namespace tenon::detail {

class Archive {
 public:
  struct Array {
    std::string name;
    StoredVariable variable;  // which gets its name from `described`
    /// The bytes as they are stored, on the host. They may be in `copy`.
    std::function<const std::byte*(HostBuffer& copy)> read;
    /// After this, `write` needs no more memory.
    std::function<void()> make_room;
    std::function<void(const std::byte*)> write;

    StoredVariable described() const {
      StoredVariable named = variable;
      named.name = name;
      return named;
    }
  };

  Archive(SavedState saved, bool restores) : saved_(std::move(saved)), restores_(restores) {
    enter("");
  }

  bool restores() const { return restores_; }
  SavedState& numbers() { return saved_; }
  const std::vector<Array>& arrays() const { return arrays_; }

  /// Puts `scope` before the names of the numbers that follow.
  void enter(std::string_view scope) { StateAccess::set_prefix(saved_, join("rl.", scope)); }

  /// For what a file can't change.
  template <Keepable T>
  void require_same(std::string_view name, const T& own) {
    T held = own;
    saved_.keep(name, held);
    if (held != own)
      fail("it has ", name, " ", in_quotes(state_text(held)), ", not ", in_quotes(state_text(own)));
  }

  /// Comes first, so that a file of another kind is refused for that. Only the whole counts, and
  /// not the parts that it lists afterwards.
  template <rl::Environment Env>
  void identify(const std::string& kind) {
    if (std::exchange(identified_, true)) return;
    require_same("kind", kind);
    require_same("observation_space", space_name<rl::ObservationSpace<Env>>());
    require_same("action_space", space_name<rl::ActionSpace<Env>>());
  }

  /// `rows` items of the shape `item`. Restoring gives `elements` that size.
  template <Element T>
  void array(std::string name, std::vector<T>& elements, std::size_t rows,
             std::span<const std::size_t> item = {}, Role role = Role::training) {
    StoredVariable variable{{{}, role, element_type<T>, {rows}}, 0, false};
    variable.shape.insert(variable.shape.end(), item.begin(), item.end());
    const std::size_t count = variable.bytes() / sizeof(T);
    arrays_.push_back(
        {std::move(name), std::move(variable),
         [&elements](HostBuffer&) { return reinterpret_cast<const std::byte*>(elements.data()); },
         [&elements, count] { elements.reserve(count); },
         [&elements, count](const std::byte* stored) {
           elements.resize(count);
           if (count > 0) std::memcpy(elements.data(), stored, count * sizeof(T));
         }});
  }

  template <Device D>
  void variables(State<D>& state) {
    for (const StoredVariable& variable : stored_variables(state.tables(), state.all_extents())) {
      if (variable.role == Role::constant) continue;
      const int entry = variable.entry;
      arrays_.push_back(
          {std::string(variable.name), variable,
           [&state, entry](HostBuffer& copy) { return stored_on_host(state, entry, copy); }, [] {},
           [&state, entry](const std::byte* stored) { state.upload(entry, stored); }});
    }
  }

 private:
  SavedState saved_;
  bool restores_;
  bool identified_ = false;
  std::vector<Array> arrays_;
};

struct ArchiveAccess {
  template <class T>
  static auto list(T& piece, Archive& archive) -> decltype(piece.archive(archive)) {
    piece.archive(archive);
  }

  template <class T>
  static typename T::SavingMistake mistake();
};

/// What keeps `T` from being saved, or Fine.
template <class T>
using SavingMistake = decltype(ArchiveAccess::mistake<T>());

template <class T>
concept Archivable = requires(T& piece, Archive& archive) { ArchiveAccess::list(piece, archive); };

}  // namespace tenon::detail
