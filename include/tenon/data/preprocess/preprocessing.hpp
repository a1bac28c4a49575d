// A model's transforms, which go into its checkpoints.
#pragma once

#include <tenon/data/preprocess/stored.hpp>
#include <tenon/io/messages.hpp>
#include <tenon/io/saved_state.hpp>

namespace tenon {

/// Transforms by name. As a hook of `fit` it goes into each checkpoint; for `save`, pass its
/// `metadata()`.
///
///     fit(model, batches, Checkpointing("run"), Preprocessing().add("words", vocabulary));
///     auto words = Preprocessing(checkpoint_info(file).metadata).get<Vocabulary<>>("words");
class Preprocessing {
 public:
  Preprocessing() = default;

  /// Those of a checkpoint.
  explicit Preprocessing(const Metadata& metadata) {
    for (const auto& [key, text] : metadata) {
      if (key.starts_with(key_prefix)) texts_[key.substr(key_prefix.size())] = text;
    }
  }

  /// Takes a copy of a Vocabulary, LookupTable, Normalizer, Bucketizer or Alphabet.
  template <detail::AnyTransform T>
  Preprocessing& add(const std::string& name, const T& transform) & {
    if (contains(name)) detail::fail("there is a transform ", detail::in_quotes(name), " already");
    try {
      std::string text = detail::transform_text(transform);
      texts_[name] = std::move(text);
    } catch (const Error& error) {
      detail::fail("can't store the transform ", detail::in_quotes(name), ": ",
                   detail::without_library_name(error.what()));
    }
    return *this;
  }
  template <detail::AnyTransform T>
  [[nodiscard]] Preprocessing add(const std::string& name, const T& transform) && {
    return std::move(add(name, transform));
  }

  bool contains(std::string_view name) const { return texts_.contains(name); }

  /// It is built anew on each call.
  template <detail::AnyTransform T>
  [[nodiscard]] T get(std::string_view name) const {
    if (!contains(name)) {
      const auto quoted_name = [](const auto& each) { return detail::in_quotes(each.first); };
      detail::fail("there is no transform ", detail::in_quotes(name), "; there are ",
                   detail::names_or_none(texts_, quoted_name));
    }
    try {
      return detail::transform_from<T>(detail::value_of_key(texts_, name));
    } catch (const Error& error) {
      detail::fail("can't read the transform ", detail::in_quotes(name), " as this type of ",
                   detail::StoredTransform<T>::kind, ": ",
                   detail::without_library_name(error.what()));
    }
  }

  [[nodiscard]] Metadata metadata() const { return state_of(*this); }

  /// The weights make sense only with the transforms that they were trained with, so a run doesn't
  /// resume with others.
  void persist(SavedState& saved) const {
    for (const auto& [name, text] : texts_) {
      std::string kept = text;
      saved.keep(detail::join(key_prefix.substr(key_prefix.find('.') + 1), name), kept);
      if (kept != text) {
        detail::fail("the checkpoint was trained with another transform ", detail::in_quotes(name),
                     "; use the same data, or take the transforms from the checkpoint");
      }
    }
  }

 private:
  static constexpr std::string_view key_prefix = detail::transform_key_prefix;

  Metadata texts_;
};

}  // namespace tenon
