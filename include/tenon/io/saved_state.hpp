// The state of hooks and metrics, as a checkpoint's metadata.
#pragma once

#include <tenon/io/excerpt.hpp>
#include <tenon/io/metadata.hpp>
#include <tenon/io/number_text.hpp>
#include <vector>

namespace tenon {
namespace detail {

template <class T>
  requires std::is_arithmetic_v<T>
std::string state_text(T number) {
  return exact_text(number);
}
inline std::string state_text(const std::string& text) { return text; }
template <class T>
  requires std::is_arithmetic_v<T>
std::string state_text(const std::vector<T>& numbers) {
  std::string text;
  for (const T number : numbers) (text += exact_text(number)) += ' ';
  return text;
}

template <class T>
  requires std::is_arithmetic_v<T>
bool read_state(std::string_view text, T& number) {
  const std::optional<T> parsed = parse_exact<T>(text);
  number = parsed.value_or(number);
  return parsed.has_value();
}
inline bool read_state(std::string_view text, std::string& value) {
  value = text;
  return true;
}
template <class T>
bool read_state(std::string_view text, std::vector<T>& numbers) {
  std::vector<T> parsed;
  while (!text.empty()) {
    const std::size_t space = text.find(' ');
    T number{};
    if (space == std::string_view::npos || !read_state(text.substr(0, space), number)) return false;
    parsed.push_back(number);
    text.remove_prefix(space + 1);
  }
  numbers = std::move(parsed);
  return true;
}

template <class T>
concept Keepable = requires(T& value) {
  detail::state_text(value);
  detail::read_state("", value);
};

struct StateAccess;

inline constexpr std::string_view transform_key_prefix = "state.preprocessing.";

}  // namespace detail

/// What a hook's or metric's `persist` is given. The one function both saves and restores:
///
///     void persist(SavedState& saved) { saved.keep("my_hook.count", count); }
class SavedState {
 public:
  /// `value` is a number, a UTF-8 string or a vector of numbers. It stays as it is if the
  /// checkpoint lacks the name. Repeats of a name are told apart by their order.
  template <detail::Keepable T>
  void keep(std::string_view name, T& value) {
    std::string key = detail::join("state.", prefix_, name);
    if (const int use = ++uses_[key]; use > 1) key += detail::join("#", use);
    if (to_ != nullptr) {
      (*to_)[key] = detail::state_text(value);
    } else if (const auto found = from_->find(key);
               found != from_->end() && !detail::read_state(found->second, value)) {
      detail::fail("the checkpoint's ", detail::in_quotes(key), " is ",
                   detail::in_quotes(found->second),
                   ", which is not of the type that is kept there");
    }
  }

 private:
  friend detail::StateAccess;
  SavedState(const Metadata* from, Metadata* to) : from_(from), to_(to) {}

  const Metadata* from_;
  Metadata* to_;
  std::string prefix_;
  std::map<std::string, int> uses_;
};

namespace detail {

struct StateAccess {
  static SavedState saving(Metadata& to) { return {nullptr, &to}; }
  static SavedState restoring(const Metadata& from) { return {&from, nullptr}; }
  static void set_prefix(SavedState& saved, std::string prefix) {
    saved.prefix_ = std::move(prefix);
  }
};

template <class T>
concept Persistent = requires(T& piece, SavedState& saved) { piece.persist(saved); };

}  // namespace detail

/// For a hand-written loop: the state of these hooks and metrics, to save with the model.
Metadata state_of(detail::Persistent auto&... pieces) {
  Metadata metadata;
  SavedState saved = detail::StateAccess::saving(metadata);
  (pieces.persist(saved), ...);
  return metadata;
}

void restore_state(const Metadata& metadata, detail::Persistent auto&... pieces) {
  SavedState saved = detail::StateAccess::restoring(metadata);
  (pieces.persist(saved), ...);
}

}  // namespace tenon
